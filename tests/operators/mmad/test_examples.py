"""Worked examples of the Cube's accumulators, with the probes that tell float designs apart."""

import math

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.chips.designs import AccumulatorDesign
from tests.operators.bits import BF16, E4M3, E5M2, F16, F32, INF, NAN, assert_bits, chip, tensor

L, S = 2.0**16, 2.0**-12
IEEE_RESULT = {"result_rounding": "rint", "subnormal_results": "kept"}
NVIDIA = {"join": "aligned", "subnormal_results": "kept"}
DESIGNS = {
    "exact": AccumulatorDesign(join="exact", **IEEE_RESULT),
    "fma": AccumulatorDesign(join="fma", **IEEE_RESULT),
    "950-mx": AccumulatorDesign(),
    "ada": AccumulatorDesign(block=16, fraction_bits=13, result_bits=13, **NVIDIA),
    "hopper": AccumulatorDesign(block=32, fraction_bits=13, result_bits=13, **NVIDIA),
    "blackwell": AccumulatorDesign(block=32, fraction_bits=25, **NVIDIA),
    "cdna3": AccumulatorDesign(join="halves", block=16, fraction_bits=24, **IEEE_RESULT),
}
EVERY_DESIGN = pytest.mark.parametrize("design", DESIGNS)


def by_design(design, row):
    return dict(zip(DESIGNS, row, strict=True))[design]


def with_design(design):
    return chip().with_accumulators(float8=DESIGNS[design])


@pytest.fixture
def dot(backend):
    def dot(name, a, b, bias=None, **options):
        bias = None if bias is None else tensor([bias], "int32" if "int" in name else F32)
        return sim.mmad(tensor([a], name), tensor([b], name).T, bias, backend=backend, **options)[0, 0, ...]

    return dot


@pytest.fixture
def probe(dot):
    def probe(chip, products, bias=None):
        """The sum of `products`, a map from k to a value, each made from two normal e4m3 operands."""
        a, b = [0.0] * (max(products) + 1), [0.0] * (max(products) + 1)
        for k, product in products.items():
            a[k] = 2.0 ** ((math.frexp(product)[1] - 1) // 2)
            b[k] = product / a[k]
        return dot(E4M3, a, b, bias, chip=chip)

    return probe


@EVERY_DESIGN
def test_probe_for_fraction_bits(probe, design):
    last = by_design(design, [28, 23, 23, 13, 13, 25, 24])
    for j in range(last, 29):
        assert_bits(probe(with_design(design), {0: L, 2: L / 2**j, 4: -L}), L / 2**j if j == last else 0.0, F32)


@EVERY_DESIGN
def test_probe_for_block_size(probe, design):
    first = by_design(design, [2, 2, 32, 16, 32, 32, 16])
    for k in range(2, first + 1):
        assert_bits(probe(with_design(design), {0: L, 1: -L, k: S}), S if k == first else 0.0, F32)


PROBES = {
    "lost bits": ({0: L, 1: -S, 2: -L}, None, [-S, 0.0, 0.0, 0.0, 0.0, 0.0, -(2.0**-8)]),
    "c aligned with products": ({0: L, 1: -L}, S, [S, 0.0, S, 0.0, 0.0, 0.0, 0.0]),
    "products summed first": (
        dict.fromkeys(range(16), 2.0**-10),
        L,
        [0x47800002, 0x47800000, 0x47800002, 0x47800000, 0x47800000, 0x47800000, 0x47800002],
    ),
    "result rounding": (
        {0: L, 1: L, 2: 3 / 2**7},
        None,
        [0x48000002, 0x48000002, 0x48000001, 0x48000000, 0x48000000, 0x48000001, 0x48000002],
    ),
    "rounding into c": (
        {0: 3 / 2**9},
        L,
        [0x47800001, 0x47800001, 0x47800000, 0x47800000, 0x47800000, 0x47800000, 0x47800001],
    ),
    "order": ({0: L, 32: -L, 64: S}, None, [S] * 7),
}


@EVERY_DESIGN
@pytest.mark.parametrize("name", PROBES)
def test_probes(probe, design, name):
    products, bias, row = PROBES[name]
    assert_bits(probe(with_design(design), products, bias), by_design(design, row), F32)


@pytest.mark.parametrize("name", PROBES)
def test_the_default_design_is_950_mx(probe, name):
    products, bias, row = PROBES[name]
    assert_bits(probe("ascend950", products, bias), by_design("950-mx", row), F32)


@EVERY_DESIGN
def test_probe_for_subnormal_operands(dot, design):
    assert_bits(dot(E4M3, [2.0**-9], [1.0], chip=with_design(design)), 2.0**-9, F32)


def test_flushed_operands(dot):
    flushing = chip().with_accumulators(float8=AccumulatorDesign(subnormal_operands="flushed"))
    assert_bits(dot(E4M3, [2.0**-9], [1.0], chip=flushing), 0.0, F32)


@EVERY_DESIGN
@pytest.mark.parametrize(
    ("a", "b", "bias", "y"),
    [
        ([INF], [0.0], None, 0x7FFFFFFF),
        ([INF, INF], [1.0, -1.0], None, 0x7FFFFFFF),
        ([NAN], [1.0], None, 0x7FFFFFFF),
        ([INF], [-1.0], None, -INF),
        ([2.0**12], [2.0**13], INF, INF),
    ],
)
def test_infinities_and_nan(dot, design, a, b, bias, y):
    assert_bits(dot(E5M2, a, b, bias, chip=with_design(design)), y, F32)


@EVERY_DESIGN
@pytest.mark.parametrize(("k", "operand", "y"), [(16383, 1.0, 16383.0), (1023, 4.0, 16368.0), (72, 1.875, 253.125)])
def test_sums_within_14_bits_are_exact_in_every_design(backend, design, k, operand, y):
    a = np.tile(tensor(operand, E4M3), (1, k))
    assert_bits(sim.mmad(a, a.T, chip=with_design(design), backend=backend), [[y]], F32)


@pytest.mark.parametrize(
    ("name", "a", "b", "bias", "y"),
    [
        # The largest product is 2.25, whose leading bit is 2^1: the window ends at 2^-27.
        (F16, [1.5, -1.5, 2.0**-13], [1.5, 1.5, 2.0**-14], None, 2.0**-27),
        (F16, [1.5, -1.5, 2.0**-14], [1.5, 1.5, 2.0**-14], None, 0.0),
        # A block of 16-bit operands is 16 deep.
        (F16, [256.0, -256.0, *[0.0] * 13, S], [256.0] * 15 + [0.5], None, 0.0),
        (F16, [256.0, -256.0, *[0.0] * 14, S], [256.0] * 16 + [0.5], None, S / 2),
        # Only c has exponent limits.
        (BF16, [2.0**100, -(2.0**100)], [2.0**100] * 2, None, 0.0),
        (BF16, [2.0**64], [2.0**64], None, INF),
        (BF16, [-(2.0**-64)], [2.0**-63], None, -0.0),
        (E4M3, [0.0], [0.0], 2.0**-127, 0.0),
        (E4M3, [-0.0], [1.0], -0.0, 0.0),
    ],
)
def test_edges_of_the_default_design(dot, name, a, b, bias, y):
    assert_bits(dot(name, a, b, bias), y, F32)


def test_float_readings(dot):
    saturating = chip(runtime_saturation="on")
    assert_bits(dot(E5M2, [INF], [-1.0], chip=saturating), 0xFF7FFFFF, F32)
    assert_bits(dot(E5M2, [NAN], [1.0], chip=saturating), 0.0, F32)
    assert_bits(dot(E5M2, [NAN], [1.0], chip=chip(accumulator_nan_code="quiet")), 0x7FC00000, F32)


@pytest.mark.parametrize(
    ("readings", "over", "over_and_back"),
    [
        ({}, 0x7FFFFFFF, 0x7FFFFFFE),
        ({"int32_overflow": "clamp_at_end"}, 0x7FFFFFFF, 0x7FFFFFFF),
        ({"int32_overflow": "wrap"}, -(2**31), 0x7FFFFFFF),
    ],
)
def test_int32_overflow(dot, readings, over, over_and_back):
    assert_bits(dot("int8", [1], [1], 2**31 - 1, chip=chip(**readings)), over, "int32")
    assert_bits(dot("int8", [1, *[0] * 31, -1], [1] * 33, 2**31 - 1, chip=chip(**readings)), over_and_back, "int32")


def test_the_longest_int8_sum_that_cannot_overflow(backend):
    a = np.full((1, 131071), -128, np.int8)
    assert_bits(sim.mmad(a, a.T, backend=backend), [[16384 * 131071]], "int32")


@pytest.mark.parametrize(("name", "acc", "bias"), [("int8", "int32", [3, -4]), (E4M3, F32, [3.0, -4.0])])
def test_no_products_give_the_bias_or_zeros(backend, name, acc, bias):
    a, b = np.zeros((1, 0), sim.dtype(name)), np.zeros((0, 2), sim.dtype(name))
    assert_bits(sim.mmad(a, b, tensor(bias, acc), backend=backend), [bias], acc)
    assert_bits(sim.mmad(a, b, backend=backend), [[0, 0]], acc)
