"""Dumps within the open questions' bounds that follow no one reading."""

import numpy as np
import pytest

import ascend_sim as sim
from tests.checking.dumping import write_dump

ACC = (np.random.default_rng(0).normal(size=(16, 128)) * 90000).astype(np.int32)
WORD = np.uint64([0x3F800000])
CHIP = sim.load_chip("ascend950")
CLAMPED = sim.fixpipe(ACC, WORD, dtype="float16")
INFINITE = sim.fixpipe(ACC, WORD, dtype="float16", chip=CHIP.with_readings(deqf16_overflow="inf"))
LANE = np.arange(128) % 16 == 3


def checked(y, acc=ACC, **options):
    return sim.check_op("fixpipe", {"acc": acc, "scale": WORD}, {"dtype": "float16"}, got={"y": y}, **options)


@pytest.mark.parametrize("options", [{"settled_only": True}, {"explain": True}, {}])
@pytest.mark.parametrize("lane", [LANE, ~LANE])
def test_a_lane_with_its_own_answer_is_a_finding(lane, options):
    report = checked(np.where(lane, INFINITE, CLAMPED), **options)
    assert (report.exit_code, report.cases[0].is_finding) == (1, True)
    assert [clue.where for clue in report.clues] == ["column % 16 == 3"]
    assert "a bug under every reading" in str(report)


def test_another_reading_passes_even_if_only_one_lane_meets_the_question():
    assert checked(INFINITE, settled_only=True).passed
    acc = np.where(LANE, ACC, 7)
    report = checked(np.where(LANE, INFINITE, np.float16(7)), acc, settled_only=True, explain=True)
    assert (report.passed, report.clues) == (True, [])


@pytest.mark.parametrize("columns", [16, 32])
@pytest.mark.parametrize("is_transposed", [False, True])
def test_a_line_or_two_cannot_show_a_period_but_get_a_warning(columns, is_transposed):
    acc, y = (
        np.ascontiguousarray(each[:, :columns].T if is_transposed else each[:, :columns])
        for each in (ACC, np.where(LANE, INFINITE, CLAMPED))
    )
    report = checked(y, acc, settled_only=True)
    assert (report.passed, report.clues) == (True, [])
    assert "no one answer to deqf16_overflow" in report.warnings[0]


def test_a_lane_is_not_odd_if_no_neighbour_met_such_inputs():
    acc = np.random.default_rng(3).integers(70000, 90000, ACC.shape, np.int32) + 100000 * LANE.astype(np.int32)
    report = checked(np.where(acc > 150000, np.inf, 65504).astype(np.float16), acc, settled_only=True)
    assert (report.passed, report.clues) == (True, [])


def test_repeated_inputs_count_once():
    acc = np.tile(np.int32([70001, 80002, 90003, 100004, 75005, 85006, 95007, 65608]), (1, 64))
    y = np.where(np.isin(acc, (80002, 85006)), np.inf, 65504).astype(np.float16)
    report = checked(y, acc, settled_only=True)
    assert (report.passed, report.clues) == (True, [])


@pytest.mark.parametrize("explain", [False, True])
def test_a_known_fault_of_every_lane_wins_over_a_lane(explain):
    acc = np.where(LANE, 65520 + ACC % 16, ACC // 16 * 16).astype(np.int32)
    y = np.where(LANE, np.float16(np.inf), sim.fixpipe(acc, WORD, dtype="float16"))
    report = checked(y, acc, explain=explain)
    assert (report.cases[0].is_finding, report.clues, report.warnings) == (False, [], [])
    assert [cause.explanation.name for cause in report.causes] == ["range_tested_before_rounding"] * explain


def test_cases_too_small_to_show_a_lane_show_it_together(tmp_path):
    acc = np.full((1, 16), 70000, np.int32)
    y = np.where(LANE[:16], np.inf, 65504).astype(np.float16)[np.newaxis]
    assert checked(y, acc, settled_only=True).passed
    with sim.SetWriter(tmp_path / "set") as writer:
        for number in range(8):
            writer.add("fixpipe", {"acc": acc + number, "scale": WORD}, {"dtype": "float16"})
    for case in sim.open_set(tmp_path / "set").cases:
        write_dump(tmp_path / "got", case, {"y": y})
    report = sim.check(tmp_path / "set", tmp_path / "got", settled_only=True)
    assert (report.exit_code, [(c.where, len(c.cases)) for c in report.clues]) == (1, [("column % 16 == 3", 8)])


@pytest.mark.parametrize("settled_only", [False, True])
def test_a_divider_that_is_sometimes_an_ulp_off(settled_only):
    rng = np.random.default_rng(1)
    x, off = rng.normal(size=(200, 128)).astype(np.float16), rng.random((200, 1)) < 0.2
    right, high = (
        sim.dynamic_block_quant(x, dst_type=36, chip=c) for c in (CHIP, CHIP.with_readings(divider="ulp_above"))
    )

    def check(rows):
        got = {"y": np.where(rows, high[0].view("u1"), right[0].view("u1")), "scale": np.where(rows, high[1], right[1])}
        return sim.check_op(
            "dynamic_block_quant", {"x": x}, {"dst_type": 36}, got=got, explain=True, settled_only=settled_only
        )

    report = check(off)
    (clue,) = (clue for clue in report.clues if clue.output == "scale")
    assert f"off in {(off & (high[1] != right[1])).sum()} of the 200" in clue.description
    assert report.passed == settled_only
    assert check(off | True).clues == []


@pytest.mark.parametrize(
    ("flushing", "where"),
    [(np.arange(64) % 32 == 20, ["k % 32 == 20"]), (np.arange(64) % 32 != 20, ["k % 32 == 20"]), (True, [])],
)
def test_a_k_lane_that_treats_subnormals_in_its_own_way(flushing, where):
    rng, e4m3 = np.random.default_rng(2), sim.dtype("e4m3")
    a, b = np.abs(rng.normal(size=(32, 64)) / 16).astype(e4m3), (rng.uniform(1, 2, (64, 16))).astype(e4m3)
    flushed = np.where(flushing & (np.abs(a.astype(np.float32)) < 2**-6), 0, a.view(np.uint8)).view(e4m3)
    report = sim.check_op("mmad", {"a": a, "b": b}, got={"y": sim.mmad(flushed, b)}, settled_only=True)
    assert report.bounded + report.unjudged == report.mismatches > 0
    assert ([clue.where for clue in report.clues], report.exit_code == 1) == (where, bool(where))
