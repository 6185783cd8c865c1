"""The whole bringup suite: its bits, its size, and what it catches."""

import json

import pytest

import ascend_sim as sim
from ascend_sim.checking.faults.catalogue import all_faults
from ascend_sim.checking.judging import judge
from ascend_sim.checking.results import CaseResult
from ascend_sim.operators import OPERATORS
from ascend_sim.vectors.tensor_file import Dump
from tests.checking.dumping import faulty_outputs, write_dump
from tests.commands import REPOSITORY, command


@pytest.fixture(scope="module")
def measured(bringup):
    return sim.coverage(bringup.folder)


def test_no_bit_has_changed(bringup):
    """After a change that is meant, `make goldens` writes the file anew; name it in the changelog."""
    lines = (REPOSITORY / "vectors" / "bringup.sha256").read_text().splitlines()
    assert dict(bringup.manifest.files()) == {file: digest for digest, file in map(str.split, lines)}


def test_the_numpy_model_gives_the_same_bits(bringup):
    assert sim.check(bringup.folder, backend="numpy").exit_code == 0


def test_it_is_small_and_its_open_cases_come_last(bringup):
    assert sum(path.stat().st_size for path in bringup.folder.rglob("*.bin")) < 32_000_000
    is_open = [case.name.endswith("-open") for case in bringup.cases]
    assert is_open == sorted(is_open)
    for case in bringup.cases[: is_open.index(True)]:
        assert not any(output.unsettled for output in case.entry.outputs.values()), case.name


def test_it_hits_every_bin_and_catches_every_fault(measured):
    assert {op: each.missed_bins for op, each in measured.operators.items()} == {op: [] for op in OPERATORS}
    assert measured.missed_faults == []
    assert set(all_faults()) - set(measured.faults) - set(measured.unscored) == {"script_a2_divides_for_scale"}


def test_every_fault_is_explained_where_it_is_caught(bringup, measured):
    cases = {case.name: case for case in bringup.cases}
    caught = {fault: case for each in measured.operators.values() for fault, case in each.faults.items()}
    for fault, name in caught.items():
        if not all_faults()[fault].tailor:  # those need more evidence than the first, tiny case holds
            result = CaseResult(name, cases[name].op)
            call = cases[name].call()
            found = {key: {"dump": Dump(y)} for key, y in faulty_outputs(call, all_faults()[fault]).items()}
            leads = judge(result, call, call.run(), found, settled_only=False, explain=True)
            assert fault in [lead.fault.name for lead in leads if lead.explanation.complete], name


def test_one_bug_across_many_cases_is_one_cause(bringup, tmp_path):
    selection = {"op": "fixpipe", "case": "fixpipe-int32-to-*int8*"}
    for case in bringup.select(**selection):
        write_dump(tmp_path, case, faulty_outputs(case.call(), all_faults()["unsigned_offset"]))
    (cause,) = sim.check(bringup.folder, tmp_path, explain=True, **selection).causes
    assert cause.explanation.name == "unsigned_offset"
    assert len(cause.cases) > 3


def test_a_small_random_set_is_told_what_it_misses(tmp_path):
    result = command("coverage", REPOSITORY / "vectors" / "smoke", "--op", "mmad", "--json", tmp_path / "c.json")
    document = json.loads((tmp_path / "c.json").read_text())
    assert "accumulator_24_bits" in document["missed_faults"]
    assert "accumulator_16_bits" not in document["missed_faults"]
    assert 0 < document["bins_hit"] < document["bins"]
    assert "accumulator_24_bits: the integer accumulator wraps at 24 bits" in result.output
