"""Float sums that use all that is settled, and small ones that touch each open question."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ascend_sim.datapath.accumulate.model import fractal_depth
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32, Format
from ascend_sim.numbers.rounding import largest_finite, smallest_normal
from ascend_sim.operators.mmad.dots import (
    EXACT_SUM_BITS,
    Dots,
    all_values,
    column,
    constant_rows,
    exponent_of,
    pick,
    settled_values,
    short_values,
    significant_bits,
)
from ascend_sim.stimulus.stream import Stream

_TOP, _ONES, _ALTERNATING = 2 ** (EXACT_SUM_BITS - 1), 2**EXACT_SUM_BITS - 1, 2**EXACT_SUM_BITS // 3
_ADDEND_LANES = 16  # so two addends share a block of 8-bit operands
_SPREAD = EXACT_SUM_BITS // 2  # the binades that each operand needs to spell a sum

# Whole numbers to be added in this order. The positive ones and the negative ones each total under 2^14.
_Addends = tuple[int, int, int]


def exponent_range(fmt: Format) -> tuple[int, int]:
    """Of normal operands, any two of which have a normal float32 product."""
    limit = FLOAT32.bias // 2
    return max(exponent_of(smallest_normal(fmt)), -limit), min(exponent_of(largest_finite(fmt)), limit)


def short_products(fmt: Format) -> Dots:
    """For 16-bit operands: every pair of significands that share the settled bits evenly."""
    values = short_values(fmt)
    significands = values[(values >= 1) & (values < 2)]
    signed = np.where(np.arange(len(significands)) % 3, significands, -significands)
    return Dots("every-short-product", column(signed), column(signed).T)


def long_operands(fmt: Format) -> Iterator[Dots]:
    """For 16-bit operands: every significand and exponent, by factors short enough to keep the product settled."""
    values = settled_values(fmt)
    significands = values[(values >= 1) & (values < 2)]
    exponents = np.arange(1 - fmt.bias, fmt.bias + 1)
    count = max(len(significands), 2 * len(exponents))
    signs = np.where(np.arange(count) // len(exponents) % 2, -1.0, 1.0)
    operands = np.ldexp(np.resize(significands, count) * signs, np.resize(exponents, count))
    operands = np.append(operands, [sign * size(fmt) for size in (smallest_normal, largest_finite) for sign in (1, -1)])
    # Small operands take the first lane and large ones the second, whose factors keep the product in range.
    small = np.abs(operands) < 1
    long = np.stack([np.where(small, operands, 0.0), np.where(small, 0.0, operands)], axis=1)
    factors = np.outer([2**fmt.fraction_bits, 1 / 16], [1, -3, 5, -7])
    yield Dots("long-operands-in-a", long, factors)
    yield Dots("long-operands-in-b", factors.T, long.T)


def zero_operands(a: Format, b: Format) -> Dots:
    """Zeros of both signs meet finite codes, subnormal ones too. A last product keeps the sum from being zero."""
    a_values, b_values = _finite_sample(a), _finite_sample(b)
    lanes = len(a_values) + len(b_values)
    left, right = np.zeros((2, lanes + 1)), np.zeros((lanes + 1, 2))
    left[1], right[:, 1] = -0.0, -0.0
    left[:, : len(a_values)], right[len(a_values) : lanes] = a_values, column(b_values)
    left[:, lanes], right[lanes] = (smallest_normal(a), -1), (1, -3)
    return Dots("zero-operands", left, right)


def extremes(a: Format, b: Format) -> Dots:
    """The adder tree is as full as it gets: all lanes but one hold the same product."""
    ends = []
    for fmt in (a, b):
        values = short_values(fmt, 4)
        longest = values[significant_bits(values) == significant_bits(values).max()]
        ends.append((values.max(), values.min(), values[values > 0].min(), longest.max(), -longest[longest < 2].max()))
    return constant_rows("blocks-of-extremes", ends[0], ends[1], 2 * fractal_depth(a) - 1)


def full_width(a: Format, b: Format) -> Dots:
    """Sums of 14 bits, whole in one block or in parts that meet in the accumulator."""
    rows: list[_Addends] = [(_TOP + 1 + (1 << bit & ~1), 0, 0) for bit in range(EXACT_SUM_BITS - 1)]
    for total in (_TOP + 1, _ONES, _ONES - 2, _TOP + _ALTERNATING, _ONES - _ALTERNATING + 1):
        rows += [
            (total - 1, 1, 0),
            (total - 1, 0, 1),
            (1, 0, total - 1),
            (total // 3, total // 3, total % 3 + total // 3),
        ]
    return _spelled("14-bit-sums", rows, a, b)


def cancellation(a: Format, b: Format) -> Dots:
    """Carries and borrows of every length, and large partial sums that come back to their last bits."""
    rows: list[_Addends] = []
    for bit in range(1, EXACT_SUM_BITS):
        rows += [(2**bit - 1, bit % 2, 1 - bit % 2), (2**bit, bit % 2 - 1, -(bit % 2)), (_ONES, 0, 2**bit - 1 - _ONES)]
    rows += [(_TOP, 1, -_TOP), (1, _TOP, -_TOP), (_TOP, -_TOP, 1), (_ONES, 1 - _ONES, 0), (_TOP - 1, 0, -_TOP)]
    return _spelled("carries-and-cancellation", rows, a, b)


def long_bias(a: Format, b: Format) -> Dots:
    """A bias of 14 bits is kept whole, carried into, and cancelled down to its last bit."""
    biases = [_TOP - 1, _TOP + 1, _ONES - _ALTERNATING + 1, _ONES - 2]
    products = [0, 1, -1, 2, *(1 - bias for bias in biases)]
    (low, high), (a_low, a_high) = exponent_range(b), exponent_range(a)
    a_exponent = (a_low + a_high - _SPREAD) // 2
    units = np.array([sign * math.ldexp(1, e) for e in (low, -_SPREAD // 2, high - _SPREAD) for sign in (1, -1)])
    left = _digits([(0, product, 0) for product in products]) * math.ldexp(1, a_exponent)
    right = _place_values() * np.repeat(units, len(biases))
    return Dots("14-bit-bias", left, right, np.outer(units, biases).ravel() * math.ldexp(1, a_exponent))


def bias_alone() -> Iterator[Dots]:
    """Every exponent at which a bias of 14 bits is settled, far beyond what 8-bit products reach; then open ones."""
    exponents = np.arange(1 - FLOAT32.bias, FLOAT32.bias - EXACT_SUM_BITS + 1)
    significands = np.resize([_TOP + 1, -_ONES, _TOP + _ALTERNATING], len(exponents)) * 1.0
    yield Dots("bias-exponents", np.ones((1, 1)), np.zeros((1, len(exponents))), np.ldexp(significands, exponents))
    bias = np.array([math.inf, -math.inf, math.nan, largest_finite(FLOAT32), smallest_normal(FLOAT32) / 2, 1 + 2**-23])
    yield Dots("special-bias-open", column([0, 1, -3]), np.ones((1, len(bias))), bias)


def open_sums(fmt: Format) -> Iterator[Dots]:
    least, largest, values = smallest_normal(fmt), largest_finite(fmt), all_values(fmt)
    yield Dots(
        "zero-sums-open",
        np.array([[1, -1], [0, 0], [-0.0, -0.0], [2, 1]]),
        np.array([[1, -1, 1.0], [1, -1, -2]]),
    )
    sample = _finite_sample(fmt)
    small = np.append(sample[(sample != 0) & (np.abs(sample) < least)], [1, -largest])
    yield Dots("subnormals-open", column(small), column(small).T)
    stream, depth = Stream.named("inexact", fmt.name), 2 * fractal_depth(fmt) + 1
    pool = values[(np.abs(values) >= 2**-6) & (np.abs(values) < 2**6)]
    yield Dots("inexact-sums-open", pick(stream, pool, (6, depth)), pick(stream.fork("b"), pool, (depth, 6)))
    specials = [1, 0, least, largest, -largest, *values[np.isinf(values)], math.nan]
    pairs = np.array([*((special, 0) for special in specials), *((special, -special) for special in specials[3:])])
    yield Dots("inf-and-nan-open", pairs, np.array([specials, np.ones(len(specials))]))


def _finite_sample(fmt: Format) -> Array:
    """Every finite 8-bit code; of a wider format, each subnormal bit and the ends."""
    values = all_values(fmt)
    if fmt.bits == 8:
        return values[np.isfinite(values)]
    positive = np.append(values[2 ** np.arange(fmt.fraction_bits + 1)], [0, 1, largest_finite(fmt)])
    return np.append(positive, -positive)


def _spelled(name: str, rows: Sequence[_Addends], a: Format, b: Format) -> Dots:
    """Each row at the lowest and highest exponents of a, by columns of both signs across the range of b."""
    (a_low, a_high), (b_low, b_high) = exponent_range(a), exponent_range(b)
    digits = _digits(rows)
    left = np.vstack([np.ldexp(digits, a_low), np.ldexp(digits, a_high - _SPREAD + 1)])
    exponents = [b_low + (b_high - _SPREAD - b_low) * step // 2 for step in range(3)]
    return Dots(name, left, _place_values() * [sign * math.ldexp(1, e) for e in exponents for sign in (1, -1)])


def _digits(rows: Sequence[_Addends]) -> Array:
    """A lane for each bit of each addend. Powers of two are all that every format holds at every exponent."""
    addends, bit = np.array(rows)[..., np.newaxis], np.arange(_ADDEND_LANES)
    return np.ldexp((np.abs(addends) >> bit & 1) * np.sign(addends) * 1.0, bit // 2).reshape(len(rows), -1)


def _place_values() -> Array:
    """The column that gives each lane of `_digits` the other half of its weight."""
    bit = np.arange(_ADDEND_LANES)
    return column(np.tile(np.ldexp((bit < EXACT_SUM_BITS) * 1.0, (bit + 1) // 2), 3))
