"""Bugs of control, of transport and of the accumulator, known by what the wrong values are."""

from dataclasses import replace
from fractions import Fraction
from math import floor, frexp, trunc

import numpy as np
import pytest

import ascend_sim as sim
from tests.checking.dumping import write_dump
from tests.checking.locating.test_clues import BYTES, HALVES, TO_BYTE, TO_HALF, A, B, F, G, X, explained, places

RNG = np.random.default_rng(4)
BIAS = RNG.integers(-(10**6), 10**6, (32, 32), np.int32)
MMAD, Y = ("mmad", {"a": A, "b": B, "bias": BIAS}), sim.mmad(A, B, BIAS)
FIRST = A[:, :32].astype(np.int32) @ B[:32]
STALLED = RNG.random(Y.shape) < 0.1
EITHER_BLOCK = np.where(RNG.random(Y.shape) < 0.5, FIRST, Y - BIAS - FIRST)  # always the first would be a k lane
LOW, HIGH = -(2**31), 2**31 - 1


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        (np.roll(Y, 1), "the right result of 1 element earlier"),
        (np.roll(Y, -4), "the right result of 4 elements later"),
        (np.roll(Y, 3, axis=0), "the right result of 3 rows earlier"),
        (Y - BIAS, "lacks its bias"),
        (Y - EITHER_BLOCK, "lacks one block of 32 products"),
        (Y + EITHER_BLOCK, "one block of 32 products twice"),
        (Y - FIRST - BIAS, "lacks its bias and its first blocks"),
        (Y - BIAS + np.roll(Y, 2), "starts from the output of 2 elements earlier"),
        (Y + np.roll(Y, 8), "the output of 8 elements earlier added"),
    ],
)
def test_a_control_bug_is_known_by_its_wrong_values(wrong, words):
    report = explained(MMAD, np.where(STALLED, wrong, Y))
    assert words in report.clues[0].where
    assert f"of {STALLED.sum()} wrong elements" in report.clues[0].description


def test_a_float_sum_that_is_not_cleared():
    y = sim.mmad(F, G)
    report = explained(("mmad", {"a": F, "b": G}), np.where(STALLED, y + np.roll(y, 1), y))
    assert "the output of 1 element earlier" in report.clues[0].where


def test_beats_that_are_repeated_now_and_then():
    beats = HALVES.reshape(-1, 4)
    late = np.repeat(beats, 1 + (np.random.default_rng(5).random(len(beats)) < 0.05), axis=0)[: len(beats)]
    assert "repeated beat" in explained(TO_HALF, late.ravel()).clues[0].where


def test_failures_that_fit_no_condition_point_to_timing():
    junk = np.random.default_rng(6).integers(LOW, HIGH, Y.shape, np.int32)
    report = explained(MMAD, np.where(STALLED, junk, Y))
    assert report.clues == []
    assert all(
        f"{STALLED.sum()} mismatches in 1 case of mmad fit no condition" in x for x in (str(report), report.html())
    )
    for y in (junk, Y + STALLED, np.where(np.arange(32) % 4 == 1, junk, Y)):
        assert "timing" not in str(explained(MMAD, y))


def test_a_clue_of_one_case_among_many_is_no_headline(tmp_path):
    with sim.SetWriter(tmp_path / "set") as writer:
        for _ in range(12):
            writer.add(*TO_BYTE)
    for number, case in enumerate(sim.open_set(tmp_path / "set").cases):
        struck = np.random.default_rng(number).random(BYTES.shape) < 0.05
        struck &= number > 0 or (np.arange(64) // 16 == 1)[:, np.newaxis]
        write_dump(tmp_path / "got", case, {"y": BYTES ^ (6 * struck).astype(np.int8)})
    report = sim.check(tmp_path / "set", tmp_path / "got", explain=True)
    assert ("row" in report.cases[0].clues[0].where, report.clues) == (True, [])


@pytest.mark.parametrize(("toward", "side"), [(-np.inf, "below"), (np.inf, "above")])
def test_small_errors_that_all_go_one_way(toward, side):
    y = HALVES.view(np.float16)
    struck = np.random.default_rng(7).random(len(X)) < 0.005
    report = explained(TO_HALF, np.where(struck, np.nextafter(y, np.float16(toward)), y))
    assert places(report) == [f"the value is just {side} the expected one"]
    assert f"every wrong number lies {side}" in str(report)


def windowed_sums(a, b, floored):
    """The float16 accumulator, by docs/operators/mmad.md, with some of its cuts floored."""

    def cut(name, value, top):
        unit = Fraction(2) ** (frexp(top)[1] - 29)
        return (floor if name in floored else trunc)(value / unit) * unit

    y = np.zeros((len(a), b.shape[1]), np.float32)
    for row, column in np.ndindex(y.shape):
        for block in (np.float64(a[row]) * b[:, column]).reshape(-1, 16):
            top, c = np.abs(block).max(), Fraction(float(y[row, column]))
            g = sum(cut("product", Fraction(each), top) for each in block)
            y[row, column] = float(cut("c", c, max(top, abs(c))) + cut("g", g, max(top, abs(c))))
    return y


WIDE = (F[:16] * 2.0 ** RNG.integers(-4, 4, 64) * np.repeat([2.0**-8, 64, 1, 8], 16)).astype(np.float16)


@pytest.mark.parametrize(
    ("floored", "cause"),
    [
        (["product"], "products_floored"),
        (["g"], "block_sum_floored"),
        (["c"], "accumulator_floored"),
        (["c", "g"], "joined_terms_floored"),
        (["product", "c", "g"], "accumulators.float16.lost_bits=floor"),
    ],
)
def test_a_floored_cut_is_named(floored, cause):
    report = explained(("mmad", {"a": WIDE, "b": G}), windowed_sums(WIDE, G, floored))
    assert [(each.name, each.complete) for each in report.cases[0].explanations][:1] == [(cause, True)]


@pytest.mark.parametrize(
    ("field", "value"), [("fraction_bits", 27), ("fraction_bits", 29), ("block", 15), ("result_rounding", "trunc")]
)
def test_the_own_design_with_one_field_changed_is_named(field, value):
    chip = sim.load_chip("ascend950")
    chip = chip.with_accumulators(float16=replace(chip.accumulators.float16, **{field: value}))
    report = explained(("mmad", {"a": F, "b": G}), sim.mmad(F, G, chip=chip))
    assert report.causes[0].explanation.name == f"accumulators.float16.{field}={value}"


def test_a_block_s_sum_is_a_condition():
    struck = ((np.float64(F[:, :16]) @ G[:16]) < 0) | ((np.float64(F[:, 16:32]) @ G[16:32]) < 0)
    y = sim.mmad(F[:, :32], G[:32]).view(np.uint32) ^ (6 * struck).astype(np.uint32)
    assert places(explained(("mmad", {"a": F[:, :32], "b": G[:32]}), y)) == ["a block's sum is negative"]


@pytest.mark.parametrize(
    ("below", "above", "named"),
    [
        (-HIGH, HIGH, "accumulator_clamps_symmetrically"),
        (HIGH, LOW, "accumulator_clamps_to_wrong_end"),
        (LOW, HIGH - 1, "accumulator_clamps_one_short"),
        (LOW + 77, HIGH, "the sum overflows downward"),
        (LOW, 12345, "the sum overflows upward"),
    ],
)
def test_a_wrong_clamp_of_an_integer_sum(below, above, named):
    bias = np.where(BIAS < 0, LOW - BIAS // 30, HIGH - BIAS // 30).astype(np.int32)
    exact = FIRST.astype(np.int64) + bias
    y = np.select([exact < LOW, exact > HIGH], [below, above], exact).astype(np.int32)
    report = explained(("mmad", {"a": A[:, :32], "b": B[:32], "bias": bias}), y)
    assert [*(cause.explanation.name for cause in report.causes), *places(report)] == [named]


def test_a_clue_about_tails_gives_the_lane(tmp_path):
    with sim.SetWriter(tmp_path / "set") as writer:
        for width in (19, 31, 39, 40, 41):
            writer.add("cast", {"x": X[: 24 * width].reshape(24, width)}, TO_HALF[2])
    for case in sim.open_set(tmp_path / "set").cases:
        y = case.outputs["y"].view(np.uint16).copy()
        y[:, -1] ^= 6 * (y.shape[1] % 4 == 3)
        write_dump(tmp_path / "got", case, {"y": y})
    (clue,) = sim.check(tmp_path / "set", tmp_path / "got", explain=True).clues
    assert clue.where == "column is the last"
    assert "19, 31, 39, so length % 4 == 3, and the lane is column % 4 == 2" in clue.description
