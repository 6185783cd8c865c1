"""The worked examples of MmadMx, its refusals, and the soundness of its intervals."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.calls.settling import bounds
from ascend_sim.chips.chip import ASCEND950
from ascend_sim.chips.questions import QUESTIONS
from ascend_sim.numbers.formats import E2M1, E4M3, E5M2, E8M0, FLOAT32
from ascend_sim.operators import bind
from ascend_sim.operators.mmad_mx.cases import blocks_worth
from ascend_sim.stimulus.probes import bits, numbers
from tests.calls.test_settling import assert_within_bounds

MX_QUESTIONS = [name for name in QUESTIONS if name.startswith("mx_")]


def two_blocks(a_scale=(127, 127), b_scale=(127, 127)):
    a = np.zeros((1, 64))
    a[0, ::32] = 1.5
    operands = {"a": numbers(a, E4M3), "b": numbers(np.ones((64, 1)), E4M3)}
    return operands | {"a_scale": bits([a_scale], E8M0), "b_scale": bits([b_scale], E8M0).T}


@pytest.mark.parametrize(
    ("a_scale", "b_scale", "y"),
    [
        ((0x80, 0x7E), (0x7F, 0x7F), 0x40700000),
        ((0xFE, 0x00), (0x00, 0xFE), 0x40400000),
        ((0x97, 0x7F), (0x7F, 0x7F), 0x4BC00000),
        ((0x00, 0x00), (0x7F, 0x7F), 0),
        ((0x7F, 0xFF), (0x7F, 0x7F), 0x7FFFFFFF),
    ],
)
def test_worked_examples(a_scale, b_scale, y, backend):
    assert sim.mmad_mx(**two_blocks(a_scale, b_scale), backend=backend).view(np.uint32) == y


@pytest.mark.parametrize(
    ("question", "bias", "blocks", "results"),
    [
        ("mx_float4_blocks", 2**24, [1, 1], [0x4B800000, 0x4B800001]),
        ("mx_overflow", 0, [2.0**130, -(2.0**130)], [0x7F800000, 0, 0x7FFFFFFF]),
        ("mx_opposite_signs", 0, [2**24, -1.5], [0x4B800000, 0x4B7FFFFE]),
        ("mx_bias", 2**24, [1, 1], [0x4B800000, 0x4B800001]),
        ("mx_carry", 2**24 - 1, [4], [0x4B800001, 0x4B800002]),
    ],
)
def test_each_reading_and_that_measuring_it_settles_the_sum(question, bias, blocks, results, backend):
    inputs = blocks_worth([blocks], E2M1 if "float4" in question else E4M3) | {"bias": np.float32([bias])}
    chips = [ASCEND950.with_readings(**{question: reading}) for reading in QUESTIONS[question].readings]
    assert [sim.mmad_mx(**inputs, chip=chip, backend=backend).view(np.uint32).item() for chip in chips] == results
    known = frozenset({*MX_QUESTIONS, "runtime_saturation"})
    assert sim.settled("mmad_mx", **inputs, chip=replace(ASCEND950, measured=known))["y"].all()
    assert not sim.settled("mmad_mx", **inputs, chip=replace(ASCEND950, measured=known - {question}))["y"].any()


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"a": np.zeros((1, 64), sim.dtype("hifloat8"))}, "dtype of a "),
        ({"b": numbers(np.ones((64, 1)), E2M1)}, "dtype of b "),
        ({"b": numbers(np.ones((63, 1)), E4M3)}, "shape of b "),
        ({"a_scale": np.ones((1, 2), np.float32)}, "dtype of a_scale"),
        ({"b_scale": bits([[127, 127]], E8M0)}, "shape of b_scale"),
        ({"bias": np.ones((1, 1), np.float32)}, "shape of bias"),
        ({"chip": "ascend910b"}, "chip"),
    ],
)
def test_refusals(change, named):
    with pytest.raises(sim.InvalidArgument, match=named):
        sim.mmad_mx(**two_blocks() | change)


def hard_sums(rng, fmt, k=384):
    """One large product, first or last, beside many of one sign that each lose nearly a whole unit; some cancel."""
    a = np.ldexp(rng.choice([1, 1.5, 1.75], (12, k)), rng.integers(0, 2, (12, k))) * rng.choice([-1, 1], (12, 1))
    b = np.ldexp(rng.choice([1, 1.5], (k, 6)), rng.integers(0, 2, (k, 6)))
    a_scale = np.repeat(rng.integers(96, 106, (12, 1)), k // 32, axis=1)
    for row, place in enumerate(rng.choice([0, 1, k // 32 - 2], 12)):
        a[row, 32 * place : 32 * place + 64] = 0
        a[row, 32 * place], a[row, 32 * place + 32] = rng.choice([-1, 1]), rng.choice([-1, 0, 0, 1])
        a_scale[row, place : place + 2] = 127
    # 1.5 + 3 x 2^-23, and then 1 more: the carry loses half of an odd last place.
    a[0], a[0, :96:32], b[:96:32], a_scale[0, :3] = 0, (1.5, 1.5, 1), 1, (127, 105, 127)
    scales = {"a_scale": bits(a_scale, E8M0), "b_scale": bits(np.full((k // 32, 6), 127), E8M0)}
    return {
        "a": numbers(a, fmt),
        "b": numbers(b, fmt),
        "bias": numbers([0, 1 - 2**-24, -1, 1e-7, 2**-23 - 2, 300.3], FLOAT32),
    } | scales


@pytest.mark.parametrize("fmt", [E4M3, E5M2, E2M1], ids=str)
def test_no_combination_of_readings_takes_a_hard_sum_out_of_its_interval(fmt):
    call = bind("mmad_mx", hard_sums(np.random.default_rng(0), fmt), {})
    found, results = bounds(call), set()
    assert np.isfinite(found["y"].high - found["y"].low).all()
    for answers in itertools.product(*(QUESTIONS[name].readings for name in MX_QUESTIONS)):
        other = call.under(ASCEND950.with_readings(**dict(zip(MX_QUESTIONS, answers, strict=True)))).run()
        assert_within_bounds(call, found, other)
        results.add(other["y"].tobytes())
    assert len(results) >= 8
