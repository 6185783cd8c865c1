"""The exact-arithmetic primitives, against rational numbers and the host's own float32."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ascend_sim.chips.questions import Readings
from ascend_sim.datapath.accumulate.exact_sum import ExactSum
from ascend_sim.datapath.alu import model as alu
from ascend_sim.datapath.codec import encode
from ascend_sim.numbers.dtypes import code_dtype
from ascend_sim.numbers.formats import FLOAT32, FLOAT64, FORMATS, HIFLOAT8, INT64
from ascend_sim.numbers.rounding import add_to_odd, quietly
from ascend_sim.numbers.values import decode

terms = st.builds(math.ldexp, st.integers(-(2**22), 2**22), st.integers(-270, 240) | st.integers(-40, 40))


def to_odd(exact: Fraction) -> float:
    near = float(exact)
    if near == exact or int(np.float64(near).view(np.uint64)) % 2:
        return near
    return math.nextafter(near, math.inf if exact > near else -math.inf)


@given(terms, terms)
def test_an_inexact_sum_ends_in_a_sticky_bit(a, b):
    assert quietly(add_to_odd)(np.array([a]), np.array([b]))[0] == to_odd(Fraction(a) + Fraction(b))


@given(st.lists(terms, min_size=1, max_size=8), st.lists(terms, max_size=3))
def test_exact_sum_survives_cancellation(kept, cancelled):
    total = ExactSum((1,))
    for part in (cancelled, kept, [-term for term in cancelled]):
        total.add(np.array(part).reshape(-1, 1))
    assert quietly(total.to_odd)()[0] == to_odd(sum(map(Fraction, kept)))


@pytest.mark.parametrize("fmt", [fmt for fmt in FORMATS if fmt.bits <= 16], ids=str)
def test_every_code_but_nan_comes_back(fmt):
    codes = np.arange(2**fmt.bits).astype(code_dtype(fmt))
    values = decode(codes, fmt)
    numbers = ~np.isnan(values)
    np.testing.assert_array_equal(encode(values[numbers], fmt), codes[numbers], strict=True)


@pytest.mark.parametrize("fmt", FORMATS, ids=str)
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_codec_keeps_the_shape(fmt, shape):
    values = np.broadcast_to(1.0, shape)
    np.testing.assert_array_equal(decode(encode(values, fmt), fmt), values, strict=True)


def test_encode_rounds_once():
    assert encode(1.0625 - 2.0**-40, HIFLOAT8) == 0x08  # by way of float32 it would reach the tie


def test_encode_sees_float64_subnormals():
    tiny = decode(np.array([1, 2**63 + 1], np.uint64), FLOAT64)
    assert encode(tiny, FLOAT32, "ceil").tolist() == [1, 0x80000000]


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_int64_wraps_and_clamps_exactly(value):
    assert encode(value, INT64) == round(value) % 2**64
    assert encode(value, INT64, saturate=True) == min(max(round(value), -(2**63)), 2**63 - 1) % 2**64


@pytest.mark.parametrize(("reading", "step"), [("nearest", 0), ("ulp_below", -1), ("ulp_above", 1)])
def test_divider_steps_from_the_ieee_quotient(reading, step):
    top, bottom = np.random.default_rng(1).integers(0, 0x7F800000, (2, 50_000), dtype=np.uint32) | np.uint32(1)
    with np.errstate(all="ignore"):
        ieee = (top.view(np.float32) / bottom.view(np.float32)).view(np.uint32).astype(np.int64)
        got = alu.quotient(decode(top, FLOAT32), decode(bottom, FLOAT32), False, Readings(divider=reading))
    np.testing.assert_array_equal(encode(got, FLOAT32), ieee + step * ((ieee > 0) & (ieee < 0x7F800000)))
