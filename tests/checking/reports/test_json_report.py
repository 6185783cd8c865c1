import msgspec
import pytest

from ascend_sim.checking.reports import json_report
from ascend_sim.checking.results import Mismatch, Report
from ascend_sim.numbers.formats import UINT64
from tests.checking.reports import samples


def parsed(report):
    """msgspec refuses the NaN and the lone surrogates that Python's own parser lets through."""
    return msgspec.json.decode(json_report.render(report).encode())


def test_a_real_mismatch_has_its_counts_index_and_codes(one_flipped_bit):
    document = parsed(one_flipped_bit)
    assert (document["elements"], document["mismatches"], document["settled_mismatches"]) == (6, 1, 1)
    assert (document["verdict"], document["exit_code"]) == ("fail", 1)
    (case,) = document["cases"]
    assert (case["name"], case["mismatches"], case["explanations"]) == ("cast", 1, [])
    (output,) = case["outputs"]
    assert (output["dtype"], output["shape"], output["distances"]["+1"]) == ("hifloat8", [2, 3], 1)
    (first,) = output["first"]
    assert (first["index"], first["expected"], first["got"], first["got_value"]) == ([1, 0], "0x40", "0x41", "20.0")


def test_every_operator_is_reported(smoke_all_wrong):
    cases = parsed(smoke_all_wrong)["cases"]
    assert [(c["name"], c["mismatches"]) for c in cases] == [(c.name, c.mismatches) for c in smoke_all_wrong.cases]


def test_each_case_has_its_own_verdict():
    document = parsed(samples.mixed_report())
    assert [case["verdict"] for case in document["cases"]] == ["pass", "fail", "fail", "undecided", "fail", "skipped"]
    assert (document["verdict"], document["exit_code"]) == ("undecided", 2)
    assert document["cases"][3]["errors"] == ["dump/missing/y.bin: missing"]


def test_explanations_are_always_a_list():
    document = parsed(Report([samples.failing(), samples.failing("unexplained", []), samples.explained()]))
    unsought, unexplained, explained = document["cases"]
    assert (unsought["explanations"], unsought["explanations_sought"]) == ([], False)
    assert (unexplained["explanations"], unexplained["explanations_sought"]) == ([], True)
    (best,) = explained["explanations"]
    assert (best["name"], best["description"], best["explained"]) == ("lost_sticky", "sticky bit lost", 2)
    assert [step["faulty"] for step in explained["example"]["steps"]] == ["1.0004884", "0x3C00"]
    assert [(cause["name"], cause["cases"]) for cause in document["causes"]] == [("lost_sticky", ["explained"])]


@pytest.mark.parametrize("cases", [[], [samples.empty()]])
def test_comparing_nothing_is_undecided(cases):
    document = parsed(Report(cases))
    assert (document["verdict"], document["exit_code"], document["elements"]) == ("undecided", 2, 0)


def test_an_unjudged_case_gives_its_counts():
    document = parsed(Report([samples.passing(), samples.unjudged()]))
    case = document["cases"][1]
    assert (document["exit_code"], case["verdict"]) == (2, "undecided")
    assert (case["exact"], case["bounded"], case["unjudged"]) == (1, 1, 6)


def test_a_code_of_64_bits_is_exact():
    case = samples.failing(format=UINT64, first=(Mismatch((0, 0), 2**64 - 1, 2**64 - 2),))
    assert parsed(Report([case]))["cases"][0]["outputs"][0]["first"][0]["got"] == "0xFFFFFFFFFFFFFFFE"


def test_users_text_is_kept_but_for_lone_surrogates():
    wrong, unreadable = parsed(samples.awkward_report())["cases"]
    kept = samples.AWKWARD.replace("\udcff", "\\udcff")
    assert [wrong["name"], wrong["outputs"][0]["source"], *wrong["warnings"], *unreadable["errors"]] == [kept] * 4
