"""The operand types and shapes that mmad takes on each chip. float32 and HF32 operands are not modelled."""

import numpy as np
import pytest

import ascend_sim as sim

TYPES = (
    *("int4", "int8", "uint8", "int16", "int32"),
    *("float8_e4m3fn", "float8_e5m2", "hifloat8", "float16", "bfloat16", "float64"),
)
ACCUMULATORS = {
    ("ascend950", "int8", "int8"): "int32",
    ("ascend950", "float8_e4m3fn", "float8_e4m3fn"): "float32",
    ("ascend950", "float8_e4m3fn", "float8_e5m2"): "float32",
    ("ascend950", "float8_e5m2", "float8_e4m3fn"): "float32",
    ("ascend950", "float8_e5m2", "float8_e5m2"): "float32",
    ("ascend950", "hifloat8", "hifloat8"): "float32",
    ("ascend950", "float16", "float16"): "float32",
    ("ascend950", "bfloat16", "bfloat16"): "float32",
    ("ascend910b", "int4", "int4"): "int32",
    ("ascend910b", "int8", "int8"): "int32",
    ("ascend910b", "float16", "float16"): "float32",
    ("ascend910b", "bfloat16", "bfloat16"): "float32",
}


def zeros(dtype, shape):
    return np.zeros(shape, sim.dtype(dtype))


@pytest.mark.parametrize(("chip", "a", "b"), ACCUMULATORS)
def test_a_listed_pair_is_accepted_with_and_without_a_bias(chip, a, b):
    accumulator = ACCUMULATORS[chip, a, b]
    for bias in (None, zeros(accumulator, 4)):
        y = sim.mmad(zeros(a, (2, 3)), zeros(b, (3, 4)), bias, chip=chip)
        assert (y.dtype, y.shape) == (sim.dtype(accumulator), (2, 4))


@pytest.mark.parametrize("a", TYPES)
@pytest.mark.parametrize("chip", ["ascend950", "ascend910b"])
def test_every_other_pair_is_refused(chip, a):
    culprit = "b" if (chip, a, a) in ACCUMULATORS else "a"
    for b in (*TYPES, "float32"):
        if (chip, a, b) not in ACCUMULATORS:
            with pytest.raises(sim.InvalidArgument, match=f"^the dtype of {culprit} "):
                sim.mmad(zeros(a, (2, 3)), zeros(b, (3, 4)), chip=chip)


@pytest.mark.parametrize(("chip", "a", "b"), ACCUMULATORS)
def test_the_bias_must_have_the_accumulators_type(chip, a, b):
    for bias in (*TYPES, "float32", "uint32", "int64"):
        if bias != ACCUMULATORS[chip, a, b]:
            with pytest.raises(sim.InvalidArgument, match=r"^the dtype of bias "):
                sim.mmad(zeros(a, (2, 3)), zeros(b, (3, 4)), zeros(bias, 4), chip=chip)


@pytest.mark.parametrize(
    ("a", "b", "bias", "culprit"),
    [
        ((), (3, 4), (4,), "a"),
        ((3,), (3, 4), (4,), "a"),
        ((1, 2, 3), (3, 4), (4,), "a"),
        ((2, 3), (), (4,), "b"),
        ((2, 3), (3,), (4,), "b"),
        ((2, 3), (3, 4, 1), (4,), "b"),
        ((2, 3), (2, 4), (4,), "b"),
        ((2, 3), (4, 4), (4,), "b"),
        ((2, 3), (1, 4), (4,), "b"),
        ((2, 3), (3, 4), (), "bias"),
        ((2, 3), (3, 4), (1,), "bias"),
        ((2, 3), (3, 4), (2,), "bias"),
        ((2, 3), (3, 4), (5,), "bias"),
        ((2, 3), (3, 4), (1, 4), "bias"),
        ((2, 3), (3, 4), (3, 4), "bias"),
    ],
    ids=str,
)
def test_a_bad_shape_is_refused(a, b, bias, culprit):
    with pytest.raises(sim.InvalidArgument, match=f"^the shape of {culprit} "):
        sim.mmad(zeros("int8", a), zeros("int8", b), zeros("int32", bias))


@pytest.mark.parametrize(("m", "k", "n"), [(0, 3, 4), (2, 0, 4), (2, 3, 0), (4096, 1, 1), (1, 4096, 1), (1, 1, 4096)])
def test_zero_sizes_and_sizes_past_one_instruction_are_accepted(m, k, n):
    y = sim.mmad(np.ones((m, k), np.int8), np.ones((k, n), np.int8), np.full(n, 7, np.int32))
    assert np.array_equal(y, np.full((m, n), k + 7))
