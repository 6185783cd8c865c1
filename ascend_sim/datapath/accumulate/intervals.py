"""How far any accumulator design can take a float sum from its exact value. docs/evidence.md has the argument."""

import functools
import math
from collections.abc import Iterable, Iterator

import numpy as np

from ascend_sim.chips.designs import DESIGN_CHOICES
from ascend_sim.datapath.accumulate.float_sum import Block
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32, Format
from ascend_sim.numbers.rounding import smallest_normal, spacing, to_multiple

# The blocks given to `sum_bounds` have at most this many lanes. With operands that span 22 bits each, their sums
# are exact in float64, so the order in which the BLAS adds them decides nothing.
LANES = 256
_SPAN_BITS = 22

_KEPT_BITS = min(int(DESIGN_CHOICES[name][0]) for name in ("fraction_bits", "result_bits"))
_CUTS_PER_PRODUCT = 6
_CUTS_OF_THE_BIAS = 8
_NO_BIT = 2**13  # the lowest set bit of a zero: far above every other, and two of them still fit an int16


def sum_bounds(bias: Array, blocks: Iterable[Block], formats: tuple[Format, Format]) -> tuple[Array, Array]:
    """The least and greatest float32 of each sum (batch, rows, columns). Both are NaN where it may be anything."""
    finite_bias = np.where(np.isfinite(bias), bias, 0.0)
    unbounded = ~np.isfinite(bias)
    total, magnitude, lowest_bit = finite_bias, np.abs(finite_bias), _lowest_bits(finite_bias)
    flushable, products = np.zeros(bias.shape), np.zeros(bias.shape)
    for _, a, b in blocks:
        special_row, special_column = (np.asarray(~np.isfinite(operand).all(axis=0)) for operand in (a, b))
        unbounded = unbounded | special_row[:, :, np.newaxis] | special_column[:, np.newaxis]
        a, b = (np.where(np.isfinite(operand), operand, 0.0) for operand in (a, b))
        total = total + _exact_dot(a, b, formats)
        magnitude = magnitude + _exact_dot(np.abs(a), np.abs(b), formats)
        products = products + _dot((a != 0) * 1.0, (b != 0) * 1.0)
        flushable = flushable + _subnormal_share(a, b, formats)
        lowest_bit = _lower(lowest_bit, a, b, magnitude)

    largest_partial = (magnitude + np.abs(total)) / 2  # the sum of the positive terms, or of the negative ones
    exact = (
        (flushable == 0)
        & (lowest_bit >= math.log2(smallest_normal(FLOAT32)))
        & (largest_partial < _power(lowest_bit + _KEPT_BITS + 1))
    )
    cuts = (_CUTS_PER_PRODUCT * products + _CUTS_OF_THE_BIAS) * math.ldexp(1, -_KEPT_BITS)
    # Each cut loses under 2^-13 of a partial sum that the earlier ones may have grown: e^cuts - 1 in all.
    error = (
        (largest_partial + flushable) * cuts / (1 - cuts) + flushable + 4 * (products + 1) * smallest_normal(FLOAT32)
    )
    error = np.where(exact, 0.0, error)
    unbounded = unbounded | (~exact & (cuts >= 0.5)) | (largest_partial + error >= math.ldexp(1, FLOAT32.bias))
    low, high = -_up_to_float32(error - total), _up_to_float32(total + error)
    return np.where(unbounded, np.nan, low), np.where(unbounded, np.nan, high)


def _up_to_float32(values: Array) -> Array:
    """Also turns -0 into +0, so that a sum of exactly zero is bounded by the two zeros."""
    return -to_multiple(-values, spacing(values, FLOAT32), "floor") + 0.0


def _power(exponents: Array) -> Array:
    return np.ldexp(1.0, np.minimum(exponents, 1000))


def _dot(a: Array, b: Array) -> Array:
    return a.transpose(1, 2, 0) @ b.transpose(1, 0, 2)


def _exact_dot(a: Array, b: Array, formats: tuple[Format, Format]) -> Array:
    """Operands are split by size, so that each product of matrices is exact. The parts add in a fixed order."""
    b_parts = list(_by_size(b, formats[1]))
    parts = (_dot(a_part, b_part) for a_part in _by_size(a, formats[0]) for b_part in b_parts)
    return functools.reduce(np.add, parts, np.zeros(()))


def _by_size(values: Array, fmt: Format) -> Iterator[Array]:
    binades = _SPAN_BITS - max(fmt.fraction_bits + 1, 4)
    size_class = (np.frexp(values)[1] + binades // 2) // binades
    for size in range(size_class.min(initial=0), size_class.max(initial=0) + 1):
        if (chosen := size_class == size).any():
            yield np.where(chosen, values, 0.0)


def _subnormal_share(a: Array, b: Array, formats: tuple[Format, Format]) -> Array | float:
    """The products that have a subnormal operand, counting it as the smallest normal, as alignment may."""
    floors = [smallest_normal(fmt) for fmt in formats]
    a_small, b_small = (((v != 0) & (np.abs(v) < floor)) * floor for v, floor in zip((a, b), floors, strict=True))
    share: Array | float = 0.0
    if a_small.any():
        share = share + _exact_dot(a_small, np.maximum(np.abs(b), b_small), formats)
    if b_small.any():
        share = share + _exact_dot(np.abs(a), b_small, formats)
    return share


def _lowest_bits(values: Array) -> Array:
    """The exponent of the largest power of two that divides each value."""
    fraction, exponent = np.frexp(values)
    whole = (fraction * 2**24).astype(np.int32)
    return np.where(values == 0, _NO_BIT, np.frexp(whole & -whole)[1] + exponent - 25).astype(np.int16)


def _lower(lowest_bit: Array, a: Array, b: Array, magnitude: Array) -> Array:
    """The lowest bit of any term so far. It is not followed further for sums that can no longer be exact."""
    hopeful = magnitude < _power(lowest_bit + _KEPT_BITS + 2)
    if not hopeful.any() or not len(a):
        return lowest_bit
    a_bits, b_bits = _lowest_bits(a)[..., np.newaxis], _lowest_bits(b)[:, :, np.newaxis]
    if not (hopeful & (a_bits.min(axis=0) + b_bits.min(axis=0) < lowest_bit)).any():
        return lowest_bit
    for a_lane, b_lane in zip(a_bits, b_bits, strict=True):
        lowest_bit = np.minimum(lowest_bit, a_lane + b_lane)
    return lowest_bit
