"""Worked examples of the Fixpipe, under the default reading of each open question and under the others."""

import itertools

import numpy as np
import pytest

import ascend_sim as sim
from tests.operators.bits import BF16, E4M3, F16, F32, HIF8, INF, NAN, assert_bits, chip, tensor, word

I32, I8, U8 = "int32", "int8", "uint8"
MCB = 1 << 36
RELU, SATURATE, HYBRID = {"relu": True}, {"saturate": True}, {"round_mode": "hybrid"}


@pytest.fixture
def check(backend):
    def check(source, acc, scale, target, y, **options):
        """One column under a scalar word, then two under a vector of words: the arithmetic is the same."""
        for n in (1, 2):
            words = None if scale is None else tensor([scale] * n, "uint64")
            got = sim.fixpipe(tensor([[acc] * n], source), words, dtype=target, backend=backend, **options)
            assert_bits(got, [[y] * n], target)

    return check


@pytest.mark.parametrize(
    ("scale", "acts_as"),
    [
        (1 + 2**-10, 1 + 2**-10),
        (1 + 2**-11, 1.0),
        (1.00146484375, 1.0009765625),
        (-1.00146484375, -1.0009765625),
        (2.0**100, 2.0**100),
        (2.0**-100, 2.0**-100),
    ],
)
def test_the_scale_is_cut_to_19_bits(check, scale, acts_as):
    check(F32, 1.0, word(scale), F32, acts_as)


@pytest.mark.parametrize("name", ["ascend950", "ascend910b"])
@pytest.mark.parametrize(
    ("acc", "scale", "target", "y", "options"),
    [
        (1000, 0x3C23D70A, F16, 0x48FF, {}),
        (1, word(0.25), F16, 0.25, {}),
        (1, word(0.25, 5) | 0x1FFFF << 47, F16, 0.25, {}),
        # Bit 46 picks the clamp, whatever the output's type.
        (200, word(1.0, signed=False), I8, -56, {}),
        (200, word(1.0, signed=False), U8, 200, {}),
        (200, word(1.0), U8, 127, {}),
        # ReLU comes before both the scale and the offset.
        (-8, word(1.0, 5), I8, 5, RELU),
        (8, word(-1.0), I8, -8, RELU),
        # Rounding and the 9-bit clamp come before the offset.
        (1, word(0.5), I8, 0, {}),
        (1, word(0.5, 1), I8, 1, {}),
        (300, word(1.0, -200), I8, 55, {}),
        (64, word(0.5, 0), I8, 32, {}),
        (64, word(0.5, 5), I8, 37, {}),
        (64, word(0.5, 100), I8, 127, {}),
        (64, word(0.5, 0x100), I8, -128, {}),
        (64, word(0.5, 0x1FF), I8, 31, {}),
    ],
)
def test_int32_steps(check, name, acc, scale, target, y, options):
    check(I32, acc, scale, target, y, chip=name, **options)


ONE = word(1.0)


@pytest.mark.parametrize(
    ("source", "acc", "scale", "target", "plain", "saturated"),
    [
        *[(F32, INF, scale, F16, INF, 0x7BFF) for scale in (ONE, None)],
        *[(F32, -INF, scale, BF16, -INF, 0xFF7F) for scale in (ONE, None)],
        *[(F32, NAN, scale, target, 0x7FFF, 0) for scale in (ONE, None) for target in (F16, BF16)],
        (F32, -70000.0, ONE, F16, -INF, 0xFBFF),
        (F32, 0x7F7FFFFF, ONE, BF16, INF, 0x7F7F),
        (F32, 131072.0, ONE, BF16, 0x4800, 0x4800),
        (I32, 131072, ONE, BF16, 0x4800, 0x4800),
        (I32, -70000, ONE, F16, -65504.0, -65504.0),
        (I32, 4, word(2.0**127), BF16, INF, 0x7F7F),
        (F32, -INF, ONE, F32, -INF, -INF),
        (F32, 4.0, word(2.0**127), F32, INF, INF),
        (F32, 0x7FC00001, ONE, F32, 0x7FFFFFFF, 0x7FFFFFFF),
        (F32, 0x7FC00001, None, F32, 0x7FC00001, 0x7FC00001),
        (F32, 0x3F800001, word(1.0, 5), F32, 0x3F800001, 0x3F800001),
        (I32, 2**31 - 1, None, I32, 2**31 - 1, 2**31 - 1),
        (F32, INF, ONE, E4M3, 0x7F, 0x7E),
        (F32, 465.0, ONE, E4M3, 0x7F, 0x7E),
        (F32, -465.0, ONE, E4M3, 0x7F, 0xFE),
        (F32, -464.0, ONE, E4M3, 0xFE, 0xFE),
        (F32, NAN, ONE, E4M3, 0x7F, 0x00),
        (F32, -INF, ONE, HIF8, 0xEF, 0xEE),
        (F32, 40960.0, ONE, HIF8, 0x6F, 0x6E),
        (F32, NAN, ONE, HIF8, 0x80, 0x00),
        (F32, INF, ONE, I8, 127, 127),
        (F32, -INF, ONE, I8, -128, -128),
        (F32, INF, word(1.0, signed=False), U8, 255, 255),
        (F32, -INF, word(1.0, signed=False), U8, 0, 0),
        (F32, NAN, word(1.0, 5), I8, 5, 5),
        # Subnormal outputs are kept, and so is the sign of a value that rounds to zero.
        *[(F32, 2.0**e, ONE, target, 1, 1) for e, target in [(-24, F16), (-9, E4M3), (-22, HIF8)]],
        *[(F32, -(2.0**-30), ONE, target, y, y) for target, y in [(F16, 0x8000), (E4M3, 0x80), (HIF8, 0x00)]],
    ],
)
def test_special_values(check, source, acc, scale, target, plain, saturated):
    check(source, acc, scale, target, plain)
    check(source, acc, scale, target, saturated, saturate=True)


def test_hybrid_rounding(check):
    check(F32, 1.0625, ONE, HIF8, 0x09, **HYBRID)
    check(F32, 32768.0, ONE, HIF8, 0x6F, **HYBRID)
    check(F32, 32768.0, ONE, HIF8, 0x6E, **HYBRID, **SATURATE)


@pytest.mark.parametrize("scale", [ONE, None])
def test_relu_of_special_values(check, scale):
    check(F32, -INF, scale, F16, 0x0000, **RELU)
    check(F32, NAN, scale, F16, 0x7FFF, **RELU)
    check(F32, -1.0, scale, F32, 0.0, **RELU)


# The call, its options, its default output, then the question and the output under each other reading.
READINGS = [
    ((I32, 8955, 0x3DF9A000, F16), {}, 0x6444, "product_rounding", {"exact": 0x6443, "trunc": 0x6443}),
    ((I32, 9461, 0x3DEBA000, F16), {}, 0x6440, "product_rounding", {"exact": 0x6441, "trunc": 0x6440}),
    ((F32, 0x3F800001, word(1.5), F32), {}, 0x3FC00002, "product_rounding", {"trunc": 0x3FC00001}),
    ((I32, 16785409, word(2.0**-14), F16), {}, 0x6400, "int_to_float", {"trunc": 0x6400}),
    ((I32, 16801791, word(2.0**-14), F16), {}, 0x6402, "int_to_float", {"trunc": 0x6401}),
    ((I32, 70000, ONE, F16), {}, 0x7BFF, "deqf16_overflow", {"inf": 0x7C00}),
    ((F32, INF, None, BF16), {}, 0x7F80, "f322bf16_overflow", {"clamp": 0x7F7F}),
    ((F32, 70000.0, ONE, F16), {}, 0x7C00, "finite_overflow", {"clamp": 0x7BFF}),
    ((F32, 464.0, ONE, E4M3), {}, 0x7E, "e4m3_overflow", {"before_rounding": 0x7F}),
    ((I32, 0, word(-1.0), F16), {}, 0x8000, "zero_product_sign", {"positive": 0x0000}),
    ((I32, -1, ONE, F16), RELU, 0x0000, "relu_negative", {"times_zero": 0x8000}),
    ((F32, 0xFFC02000, ONE, F16), {}, 0x7FFF, "fixpipe_nan_code", {"quiet": 0x7E00, "payload": 0xFE01}),
    ((F32, NAN, word(1.0, 5), I8), {}, 5, "byte_nan", {"zero": 0}),
    ((F32, INF, ONE, HIF8), SATURATE, 0x6E, "hifloat8_saturation", {"ignored": 0x6F}),
    ((F32, INF, ONE, F32), SATURATE, 0x7F800000, "float32_saturation", {"clamps": 0x7F7FFFFF}),
    ((F32, 2.0**100, 0, F32), {}, 0.0, "special_scale", {"hidden_bit": 2.0**-27}),
    ((F32, 2.0**-100, word(2.0**-30), BF16), {}, 0x0008, "float32_subnormals", {"flushed": 0x0000}),
    ((F32, 0x7FC00001, None, F32), {}, 0x7FC00001, "noquant_float32", {"scale_of_one": 0x7FFFFFFF}),
]


@pytest.mark.parametrize(("call", "options", "default", "question", "others"), READINGS, ids=[r[3] for r in READINGS])
def test_readings(check, call, options, default, question, others):
    check(*call, default, **options)
    for reading, y in others.items():
        check(*call, y, chip=chip(**{question: reading}), **options)


def test_a_scale_with_a_hidden_bit_is_not_flushed(check):
    check(F32, 2.0**100, 0, F32, 2.0**-27, chip=chip(special_scale="hidden_bit", float32_subnormals="flushed"))
    check(F32, 2.0**100, word(2.0**-127), F32, 0.0, chip=chip(float32_subnormals="flushed"))


@pytest.mark.parametrize("acc", [16785409, 16801791])
def test_an_accumulator_kept_exact(check, acc):
    check(I32, acc, word(2.0**-14), F16, 0x6401, chip=chip(int_to_float="exact", product_rounding="exact"))


def test_a_short_accumulator_is_the_same_under_all_nine_roundings(check):
    for first, second in itertools.product(["rint", "trunc", "exact"], repeat=2):
        check(I32, 1000, 0x3C23D70A, F16, 0x48FF, chip=chip(int_to_float=first, product_rounding=second))


@pytest.mark.parametrize(
    ("name", "readings", "acc", "y"),
    [
        ("ascend910b", {}, 7, 3.0),
        ("ascend910b", {"shift_rounding": "half_up"}, 7, 4.0),
        ("ascend910b", {"shift_rounding": "by_n"}, 7, 7.0),
        ("ascend950", {}, 7, 7.0),
        ("ascend910b", {}, 80000, 32768.0),
        ("ascend910b", {"shift_narrowing": "wrap"}, 80000, -25536.0),
    ],
)
def test_shift(check, name, readings, acc, y):
    check(I32, acc, ONE | MCB, F16, y, chip=chip(name, **readings))


def test_shift_count_and_reach(check):
    check(I32, 3 << 16, ONE | MCB | 15 << 32, F16, 3.0, chip="ascend910b")
    check(F32, 7.0, ONE | MCB, I8, 7, chip="ascend910b")


@pytest.mark.parametrize("shape", [(0, 3), (3, 0)])
def test_an_empty_matrix(backend, shape):
    y = sim.fixpipe(np.zeros(shape, I32), tensor([ONE], "uint64"), dtype=F16, backend=backend)
    assert (y.shape, y.dtype) == (shape, F16)


@pytest.mark.parametrize(
    ("name", "source", "target"),
    [
        *[("ascend950", I32, target) for target in (F32, E4M3, HIF8)],
        ("ascend950", F32, "float8_e5m2"),
        ("ascend910b", I32, BF16),
        *[("ascend910b", F32, target) for target in (F16, BF16, F32, E4M3, HIF8)],
    ],
)
def test_scaled_modes_that_the_chip_lacks(backend, name, source, target):
    with pytest.raises(sim.InvalidArgument):
        sim.fixpipe(np.zeros((1, 1), source), tensor([ONE], "uint64"), dtype=target, chip=name, backend=backend)
