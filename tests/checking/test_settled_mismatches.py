"""`check` keeps findings apart from mismatches that an open question may explain."""

import json

import numpy as np
import pytest

import ascend_sim as sim
from tests.commands import command

# An overflow, a product whose rounding matters, and a plain element.
ACC, WORDS = np.int32([[70000, 8955, 1]]), np.uint64([0x3F800000, 0x3DF9A000, 0x3F800000])
GOLDEN = [0x7BFF, 0x6444, 0x3C00]


@pytest.fixture
def golden(tmp_path):
    return sim.run("fixpipe", {"acc": ACC, "scale": WORDS}, {"dtype": "float16"}, out=tmp_path / "set").folder


def dump(golden, codes):
    (golden.parent / "got" / "fixpipe").mkdir(parents=True)
    np.uint16(codes).tofile(golden.parent / "got" / "fixpipe" / "y.bin")
    return golden.parent / "got"


def test_the_manifest_marks_each_element(golden):
    y = json.loads((golden / "manifest.json").read_text())["cases"][0]["outputs"]["y"]
    assert (y["unsettled"], y["questions"]) == (2, ["product_rounding", "deqf16_overflow"])
    assert (golden / y["settled_file"]).read_bytes() == bytes([0, 0, 1])
    assert sim.open_set(golden).cases[0].settled["y"].tolist() == [[False, False, True]]


@pytest.mark.parametrize(
    ("codes", "settled_mismatches", "settled_only_status"),
    [
        ([0x7C00, 0x6443, 0x3C00], 0, 0),
        ([0x7BFF, 0x6442, 0x3C00], 0, 1),
        ([0x7BFF, 0x6445, 0x3C00], 0, 1),
        ([0x7FFF, 0x6444, 0x3C00], 0, 1),
        ([0x7BFF, 0x6444, 0x3C01], 1, 1),
    ],
)
def test_settled_only_forgives_what_a_reading_gives_and_no_more(golden, codes, settled_mismatches, settled_only_status):
    got = dump(golden, codes)
    strict = sim.check(golden, got)
    assert (strict.exit_code, strict.settled_mismatches) == (1, settled_mismatches)
    assert command("check", golden, "--got", got, "--settled-only").exit_code == settled_only_status


def test_the_questions_behind_unsettled_mismatches_are_named(golden):
    text = command("check", golden, "--got", dump(golden, [0x7C00, *GOLDEN[1:]])).output
    assert "deqf16_overflow" in text
    assert "product_rounding" not in text
    assert "0 settled, 1 unsettled" in text


def test_a_measured_answer_makes_the_mismatch_a_finding(golden, tmp_path):
    (tmp_path / "chip.toml").write_text('[readings]\ndeqf16_overflow = { reading = "inf", status = "measured" }')
    report = sim.check(golden, dump(golden, GOLDEN), chip=tmp_path / "chip.toml", settled_only=True)
    assert (report.exit_code, report.settled_mismatches, report.elements) == (1, 1, 2)


@pytest.mark.parametrize(("codes", "status"), [(GOLDEN[:2], 0), ([0x7C00, 0x6443], 0), ([0, 0], 1)])
def test_with_nothing_settled_the_bounds_still_decide(tmp_path, codes, status):
    inputs = {"acc": ACC[:, :2], "scale": WORDS[:2]}
    golden = sim.run("fixpipe", inputs, {"dtype": "float16"}, out=tmp_path / "set").folder
    assert sim.check(golden, dump(golden, codes), settled_only=True).exit_code == status
