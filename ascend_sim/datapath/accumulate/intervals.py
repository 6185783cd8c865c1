"""How far any accumulator design that keeps W fraction bits can take a float sum from its exact value.

Every design adds exactly, and between additions cuts or rounds a value to a neighbouring multiple of some unit. That
unit is at most 2^-W of a leading bit: that of a product, of a block's sum, or of the running sum. Let U be a power of
two that is at least every such unit in a stretch of blocks, and at least 2^-126, so that a flush is such a step too.

A step of that kind never carries a value past a multiple of U. So if each term, and the incoming sum, is replaced by
the multiples of U on either side of it, the computed sum stays between the two totals, however the terms are grouped
and however many cuts there are. The error of a stretch is thus under U for the incoming sum, and under U for each term
that is not a multiple of U. Most products of short operands are multiples, which is what makes the bounds narrow.

U follows the real partial sums. Blocks have at most 128 lanes, so those that start in one stretch of 128 end by the
next. A design that flushes subnormal operands sums other terms, so the bounds enclose both exact sums.

MmadMx is such a design with W = 23, whose terms are the scaled products: a power of two commutes with every cut, so it
is all one whether a block is scaled before or after it is summed. It flushes no operand.

A sum *restarts* if K is split, anywhere and into any number of parts that are added in rising order, or if the bias
joins late. Those additions round to float32, so they too are steps of the kind above, and belong to the stretch of the
block before them. Three things change. A part's running sum is the difference of two exact partial sums, the first of
which may be the bias alone, so U must also follow the span of all partial sums so far. Two sums come into a stretch,
that of the finished parts and that of the current one, which costs one more U. And a late bias is a term of whichever
stretch it joins in, which costs the largest U once.

c_ref/src/masks/intervals.c gives the same bits, by the same float64 operations in the same order.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ascend_sim.chips.designs import FEWEST_FRACTION_BITS, MAX_ACCUMULATOR_BLOCK
from ascend_sim.datapath.accumulate.float_sum import Block
from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.numbers.formats import FLOAT32, Format
from ascend_sim.numbers.rounding import leading_power, smallest_normal, spacing, to_multiple

LANES = MAX_ACCUMULATOR_BLOCK  # in a stretch; each block given to `sum_bounds` is one
# Operands are split into digits of this many bits. The 128 products of two digits then add exactly in float64, so the
# order in which the BLAS adds them decides nothing.
_DIGIT_BITS, _DIGIT_OFFSET = 23, 12
_NO_BIT = 2**13  # the lowest set bit of a zero: far above every other, and two of them still fit an int16
_TINY, _HUGE = smallest_normal(FLOAT32), math.ldexp(1, FLOAT32.bias)


class Floor(NamedTuple):
    """What is taken for granted of the design."""

    bits: int = FEWEST_FRACTION_BITS  # W
    terms_per_product: int = 1
    is_coarse: bool = False  # no narrower than in release 0.1.0, so that a profile of that release keeps its masks
    restarts: bool = False
    may_flush_operands: bool = True
    is_rough: bool = False  # only saves time: ends that lie apart may be any two that do


class SumBounds(NamedTuple):
    """For each sum (batch, rows, columns)."""

    low: Array  # float32 values; both are NaN where the sum may be anything
    high: Array
    has_subnormal_operand: Array
    leaves_the_range: Array  # a term has a bit below 2^-126, or a sum may overflow


class Ends(SumBounds):
    """The same, with float32 codes for the values. A NaN is 0x7FFFFFFF."""

    @classmethod
    def empty(cls, shape: Shape) -> "Ends":
        return cls(*(np.empty(shape, dtype) for dtype in (np.uint32, np.uint32, bool, bool)))

    def mapped(self, change: Callable[[Array], Array]) -> "Ends":
        return Ends(*map(change, self))


class _Stretch(NamedTuple):
    total: Array
    magnitude: Array  # the sum of the products' sizes
    products: Array  # how many are not zero
    fineness: Array  # the sum of the reciprocals of their lowest bits
    flushed: Array  # the sum of those that have a subnormal operand
    flushable: Array  # their sizes, with that operand as the smallest normal, as alignment may take it

    @property
    def reach(self) -> Array:
        """No sum of some of its products is larger."""
        return (self.magnitude + np.abs(self.total)) / 2 + self.flushable


class _Drift:
    """The bound on the error, a stretch at a time. A stretch is charged once the next one is known."""

    def __init__(self, bias: Array, floor: Floor) -> None:
        self.floor, self.error, self.highest = floor, np.zeros(bias.shape), np.abs(bias)
        self._unit, self._span = np.zeros(bias.shape), (bias, bias)
        self._waiting: tuple[_Stretch, Array] | None = None

    def add(self, stretch: _Stretch, before: _Stretch, after: _Stretch) -> None:
        """With the sums of all that lies before its start, and before its end."""
        peak = (np.abs(before.total) + np.abs(after.total) + stretch.magnitude) / 2
        peak = peak + np.abs(before.flushed) + stretch.flushable  # bounds the exact running sum within the stretch
        if self.floor.restarts:
            middle = (before.total + after.total) / 2
            radius = stretch.magnitude / 2 + np.abs(before.flushed) + stretch.flushable
            low, high = middle - radius, middle + radius
            least, greatest = self._span = np.minimum(self._span[0], low), np.maximum(self._span[1], high)
            peak = np.maximum(peak, np.maximum(high - least, greatest - low))
        self._charge(stretch.reach, peak)
        self._waiting = stretch, peak

    def finish(self) -> Array:
        self._charge(0.0, 0.0)
        return self.error + self._unit_below(self.highest) if self.floor.restarts else self.error

    def _unit_below(self, top: Array) -> Array:
        return np.maximum(leading_power(top) * math.ldexp(1, -self.floor.bits), _TINY)

    def _charge(self, next_reach: Array | float, next_peak: Array | float) -> None:
        if self._waiting is None:
            return
        (stretch, peak), (bits, terms, _, restarts, *_) = self._waiting, self.floor
        # These blocks add at most two stretches of terms, each of which may move the sum by a unit.
        growth = 1 - (2 * LANES * terms + 2 + 2 * restarts) * math.ldexp(1, -bits)
        top = (np.maximum(np.maximum(peak, next_peak), stretch.reach + next_reach) + self.error) / growth
        unit = self._unit_below(top)
        either = np.maximum(unit, self._unit)  # the first lanes may belong to a block of the stretch before
        # A product that is no multiple of the unit has a lowest bit of half the unit or less, and so counts 1 or more.
        cut_products = np.minimum(stretch.products, stretch.fineness * either / 2)
        # One unit is for each incoming sum, and one covers the roundings of float64 here.
        self.error = self.error + either * (cut_products * terms + 2 + restarts)
        self._unit, self.highest = unit, np.maximum(self.highest, top)


def sum_bounds(bias: Array, blocks: Iterable[Block], formats: tuple[Format, Format], floor: Floor) -> SumBounds:
    unbounded = ~np.isfinite(bias)
    bias = np.where(unbounded, 0.0, bias)
    lowest_bit, drift, nothing = _lowest_bits(bias), _Drift(bias, floor), np.zeros(bias.shape)
    so_far = _Stretch(bias, np.abs(bias), nothing, nothing, nothing, nothing)
    is_fine = _power(lowest_bit) < _TINY
    least_normals = [smallest_normal(fmt) * floor.may_flush_operands for fmt in formats]
    for _, a, b in blocks:
        special_row, special_column = (np.asarray(~np.isfinite(operand).all(axis=0)) for operand in (a, b))
        unbounded = unbounded | special_row[:, :, np.newaxis] | special_column[:, np.newaxis]
        a, b = (np.where(np.isfinite(operand), operand, 0.0) for operand in (a, b))
        stretch, start = _stretch_of(a, b, *least_normals), so_far
        so_far = _Stretch(*map(np.add, so_far, stretch))
        drift.add(stretch, start, so_far)
        is_fine = is_fine | _has_a_bit_below_float32(a, b)
        lowest_bit = _lower(lowest_bit, a, b, so_far.magnitude, floor.bits)

    total, error, one_sided = so_far.total, drift.finish(), (so_far.magnitude + np.abs(so_far.total)) / 2
    # If every partial sum, in any order, fits in W + 1 bits, no design loses a bit.
    exact = (so_far.flushable == 0) & (_power(lowest_bit) >= _TINY) & (one_sided < _power(lowest_bit + floor.bits + 1))
    below, above = error + np.maximum(so_far.flushed, 0), error + np.maximum(-so_far.flushed, 0)
    overflows = np.where(exact, one_sided, drift.highest + error) >= _HUGE
    if floor.is_coarse:
        coarse = _coarse_error(one_sided, so_far)
        below, above = np.maximum(below, coarse), np.maximum(above, coarse)
        overflows |= ~exact & (one_sided + coarse >= _HUGE)
    low, high = (
        -_up_to_float32(np.where(exact, 0.0, below) - total),
        _up_to_float32(total + np.where(exact, 0.0, above)),
    )
    unbounded = unbounded | overflows
    return SumBounds(
        np.where(unbounded, np.nan, low),
        np.where(unbounded, np.nan, high),
        np.asarray(so_far.flushable > 0),
        unbounded | is_fine,
    )


def cannot_overflow(floor: Floor, lanes: int, magnitude: float) -> bool:
    """Whether `sum_bounds` is sure to be finite, if the bias and the products add up to no more than this in size.

    A subnormal operand must count as the smallest normal. The peak and the reach are then at most 8 times that, so each
    stretch adds to the error at most a fixed share of the two together.
    """
    steps, last_place = LANES * floor.terms_per_product + 3, math.ldexp(1, -floor.bits)
    share = steps * last_place / (1 - 2 * steps * last_place)
    return math.log2(64 * (magnitude + 1)) + (lanes / LANES + 1) * math.log2(1 + share) < math.log2(_HUGE)


def _coarse_error(one_sided: Array, whole: _Stretch) -> Array:
    """Each of 6 cuts for a product loses 2^-13 of the largest partial sum. Past 681 products it bounded nothing."""
    cuts = (6 * whole.products + 8) * math.ldexp(1, -FEWEST_FRACTION_BITS)
    error = (one_sided + whole.flushable) * cuts / (1 - cuts) + whole.flushable + 4 * (whole.products + 1) * _TINY
    return np.where(cuts < 0.5, error, 0.0)


def _stretch_of(a: Array, b: Array, a_floor: float, b_floor: float) -> _Stretch:
    a_small, b_small = (np.where(np.abs(v) < floor, v, 0.0) for v, floor in ((a, a_floor), (b, b_floor)))
    a_lifted, b_lifted = (a_small != 0) * a_floor, (b_small != 0) * b_floor
    return _Stretch(
        _exact_dot(a, b),
        _exact_dot(np.abs(a), np.abs(b)),
        _dot((a != 0) * 1.0, (b != 0) * 1.0),
        _exact_dot(_power(-_lowest_bits(a)), _power(-_lowest_bits(b))),
        _exact_dot(a_small, b) + _exact_dot(a - a_small, b_small),
        _exact_dot(a_lifted, np.maximum(np.abs(b), b_lifted)) + _exact_dot(np.abs(a), b_lifted),
    )


def _has_a_bit_below_float32(a: Array, b: Array) -> Array:
    """At worst: it takes a row's lowest bit and a column's, whichever lanes they are in."""
    a_bit, b_bit = (_lowest_bits(operand).min(axis=0, initial=_NO_BIT) for operand in (a, b))
    return _power(a_bit[:, :, np.newaxis] + b_bit[:, np.newaxis]) < _TINY


def _up_to_float32(values: Array) -> Array:
    """Also turns -0 into +0, so that a sum of exactly zero is bounded by the two zeros."""
    return -to_multiple(-values, spacing(values, FLOAT32), "floor") + 0.0


def _power(exponents: Array) -> Array:
    """Exponents far from every real one give 0, or a huge number."""
    return np.where(exponents < -1000, 0.0, np.ldexp(1.0, np.clip(exponents, -1000, 1000)))


def _dot(a: Array, b: Array) -> Array:
    return a.transpose(1, 2, 0) @ b.transpose(1, 0, 2)


def _exact_dot(a: Array, b: Array) -> Array:
    """The product of each pair of digits is exact, and the pairs add in a fixed order."""
    pairs = itertools.product(_digits(a), _digits(b)) if a.any() and b.any() else ()
    return functools.reduce(np.add, itertools.starmap(_dot, pairs), np.zeros((*a.shape[1:], b.shape[2])))


def _digits(values: Array) -> Iterator[Array]:
    """Parts that add up to the values. Each has its bits in one of a fixed row of windows."""
    while largest := np.abs(values).max(initial=0.0):
        place = (math.frexp(largest)[1] - 1 + _DIGIT_OFFSET) // _DIGIT_BITS
        yield (digit := to_multiple(values, math.ldexp(1, place * _DIGIT_BITS - _DIGIT_OFFSET), "trunc"))
        values = values - digit


def _lowest_bits(values: Array) -> Array:
    """The exponent of the largest power of two that divides each value."""
    fraction, exponent = np.frexp(values)
    whole = (fraction * 2**24).astype(np.int32)
    return np.where(values == 0, _NO_BIT, np.frexp(whole & -whole)[1] + exponent - 25).astype(np.int16)


def _lower(lowest_bit: Array, a: Array, b: Array, magnitude: Array, bits: int) -> Array:
    """The lowest bit of any term so far. It is not followed further for sums that can no longer be exact."""
    hopeful = magnitude < _power(lowest_bit + bits + 2)
    if not hopeful.any() or not len(a):
        return lowest_bit
    a_bits, b_bits = _lowest_bits(a)[..., np.newaxis], _lowest_bits(b)[:, :, np.newaxis]
    if not (hopeful & (a_bits.min(axis=0) + b_bits.min(axis=0) < lowest_bit)).any():
        return lowest_bit
    for a_lane, b_lane in zip(a_bits, b_bits, strict=True):
        lowest_bit = np.minimum(lowest_bit, a_lane + b_lane)
    return lowest_bit
