"""The scale and the final rounding, worked backwards: each output channel gets the sum and the word of one product."""

import functools
import math
from collections.abc import Iterator

import numpy as np

from ascend_sim.datapath.codec import encode
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import E4M3, FLOAT32, Format
from ascend_sim.numbers.rounding import largest_finite, smallest_normal
from ascend_sim.numbers.scale_word import OFFSET, SCALE
from ascend_sim.numbers.values import decode
from ascend_sim.operators.mmad.dots import EXACT_SUM_BITS, Dots, indices, significant_bits
from ascend_sim.operators.quant_conv3d.rows import Row, words_of
from ascend_sim.stimulus import corners as patterns
from ascend_sim.stimulus.recipe import Recipe
from ascend_sim.stimulus.stream import Stream

FLOAT32_BITS = FLOAT32.fraction_bits + 1
SCALE_BITS = SCALE.width - FLOAT32.exponent_bits

_CROSSINGS = 1800  # roughly, for float sums; each costs a whole channel here, and the Fixpipe's own cases have more
# A float sum is spelled in hexadecimal digits. These exponents keep both operands exact in both 8-bit formats.
_DIGIT_BITS, _DIGIT_EXPONENT, _PLACE_EXPONENT = 4, -3, -6
_TINY = math.ldexp(1, -100)


def rounding(row: Row) -> Recipe:
    """Boundaries, ties, sticky bits, carries and subnormals, as far as a settled sum times a scale can reach them."""
    sum_bits = EXACT_SUM_BITS if row.operand.is_float else FLOAT32_BITS
    wanted, sums = _settled_products(row.target, sum_bits)
    # A full-length sum is the harder one, but leaves the tiniest products no normal scale.
    sums = np.where(np.abs(wanted) < _TINY, sums, sums << sum_bits - significant_bits(sums * 1.0))
    sums = np.where(np.arange(len(sums)) % 3, sums, -sums)
    scales = wanted / (sums * _unit(row))
    normal = (np.abs(scales) >= smallest_normal(FLOAT32)) & (np.abs(scales) <= largest_finite(FLOAT32))
    return row.of_dots(_summing_to("rounding", row, sums[normal]), words_of(scales[normal]))


def scale_bits(row: Row) -> Recipe:
    """Each fraction bit of the scale, with the sums either side of a tie, where even an 8-bit output shows it."""
    top = 2 ** (SCALE_BITS - 1)
    lone = [2**bit for bit in range(SCALE_BITS - 1)]
    random = top + Stream.named("scale bits").below(indices((16,)), top).astype(np.int64)
    factors = np.array([*(top + bit for bit in lone), *(2 * top - 1 - bit for bit in lone), 2 * top - 1, *random])
    gap = patterns.gap_at(1.0, row.target)
    ties = [math.ldexp(1 + gap * halves / 2, FLOAT32_BITS - 1) for halves in (1, 3)]
    sums = np.array([int(tie) // factors + above for tie in ties for above in (0, 1)]).ravel()
    scales = np.resize(factors, len(sums)) * math.ldexp(1, 1 - FLOAT32_BITS) / _unit(row)
    signs = np.resize([1, -1, 1], len(sums))
    return row.of_dots(_summing_to("scale-bits", row, sums), words_of(scales * signs))


def junk(row: Row, signed_words: bool = False) -> Recipe:
    """Each ignored bit of the word, and all at once, on products at and just below a tie."""
    ignored = 2**64 - 1 - (2**SCALE.width - 1 << SCALE.lowest_bit)
    words = [2**bit for bit in range(64) if ignored >> bit & 1]
    words += [ignored, 2**SCALE.lowest_bit - 1, 2**OFFSET.width - 1 << OFFSET.lowest_bit]
    one = 2 ** (EXACT_SUM_BITS - 1)
    tie = one + max(int(one * patterns.gap_at(1.0, row.target) / 2), 2)
    sums = np.tile([tie, tie - 1, -tie, 1 - tie], len(words))
    dirty = words_of(np.full(len(sums), 1 / one / _unit(row))) | np.repeat(np.array(words, np.uint64), 4)
    name = "junk-in-int64-scale-word" if signed_words else "junk-in-scale-word"
    return row.of_dots(_summing_to(name, row, sums), dirty.view(np.int64) if signed_words else dirty)


def open_products(row: Row) -> Iterator[Recipe]:
    """The sums come in as the bias, which holds any value."""
    largest, tiny = largest_finite(row.target), smallest_normal(FLOAT32)
    beyond = [largest + patterns.gap_at(largest, row.target) * quarters / 4 for quarters in (-1, 1, 2, 3, 4, 1024)]
    specials: list[tuple[float, float]] = [(1, math.inf), (1, math.nan), (0, 1), (3, 0), (3, tiny / 2)]
    if row.operand.is_float:
        specials += [(2**-4, tiny), (2**-20, tiny), (2**-60, tiny), (tiny / 4, 2**100)]
    yield _through_bias("range-ends-open", row, [*_factored(row, beyond), *specials])
    if row.target == FLOAT32:
        inexact = [2**23 + quarters / 4 for quarters in range(1, 16)] + [2**24 - 0.5]
        yield _through_bias("inexact-products-open", row, _factored(row, inexact))
    elif not row.operand.is_float:
        # Sums that float32 rounds onto a tie of the output, and products that it does.
        long_sums = [(2**24 + 2**13 * halves + step, 2**-14) for halves in (1, 3) for step in (-1, 1)]
        long_products = _factored(row, [2**10 + 0.5 + step * 2**-16 for step in range(-3, 4)])
        yield _through_bias("inexact-products-open", row, long_sums + long_products)


@functools.cache
def _settled_products(target: Format, sum_bits: int) -> tuple[Array, Array]:
    """The wanted products, and for each the odd sum that a scale takes to it."""
    crossings = _in_settled_range(patterns.crossings(FLOAT32, target), target)
    corners = [patterns.edges(FLOAT32, target), *([patterns.boundaries(FLOAT32, target)] if target.bits == 8 else [])]
    step = 1 if sum_bits == FLOAT32_BITS else len(crossings) // _CROSSINGS | 1  # odd, so that signs alternate
    wanted = np.concatenate([crossings[::step], _in_settled_range(np.concatenate(corners), target)])
    wanted = np.where(_odd_sums(wanted, sum_bits) > 0, wanted, _rounded_to_odd(wanted, sum_bits))
    wanted = np.unique(wanted)
    wanted = wanted[np.argsort(np.abs(wanted), kind="stable")]
    return wanted, _odd_sums(wanted, sum_bits)


def _in_settled_range(codes: Array, target: Format) -> Array:
    values = decode(codes, FLOAT32)
    fits = (
        np.abs(values) <= largest_finite(E4M3)
        if target == E4M3
        else np.isfinite(decode(encode(values, target), target))
    )
    return values[fits & (np.abs(values) >= smallest_normal(FLOAT32))]


def _rounded_to_odd(values: Array, bits: int) -> Array:
    """A shorter value on the same side of every tie: its last bit stands for all the lost ones."""
    fraction, exponent = np.frexp(np.abs(values))
    scaled = np.ldexp(fraction, bits)
    kept = scaled.astype(np.int64) | (scaled != np.floor(scaled))
    return np.copysign(np.ldexp(kept * 1.0, exponent - bits), values)


def _odd_sums(products: Array, sum_bits: int) -> Array:
    """The largest odd number of so many bits that some scale takes to each product exactly, or else 0."""
    odd_parts = np.ldexp(np.frexp(np.abs(products))[0], significant_bits(products)).astype(np.int64)
    distinct, which = np.unique(odd_parts, return_inverse=True)
    sums, long = distinct.copy(), distinct >= 2**sum_bits
    # Exact enough: a quotient of numbers this small is whole in float64 only if it is whole.
    quotients = distinct[long, np.newaxis] / np.arange(3, 2**SCALE_BITS, 2)
    sums[long] = np.where((quotients == np.floor(quotients)) & (quotients < 2**sum_bits), quotients, 0).max(axis=1)
    return sums[which]


def _unit(row: Row) -> float:
    """What a sum of 1 is worth in the accumulator."""
    return math.ldexp(1, _DIGIT_EXPONENT + _PLACE_EXPONENT) if row.operand.is_float else 1.0


def _summing_to(name: str, row: Row, sums: Array) -> Dots:
    """One voxel, and a filter for each whole number of units."""
    if not row.operand.is_float:
        low_bits = sums % -row.operand.integer_range[0]
        return Dots(name, np.ones((1, 1)), low_bits[np.newaxis] * 1.0, (sums - low_bits) * 1.0)
    places = np.arange(0, EXACT_SUM_BITS, _DIGIT_BITS)
    digits = (np.abs(sums) >> places[:, np.newaxis]) % 2**_DIGIT_BITS * np.sign(sums)
    return Dots(name, np.ldexp(1.0, places + _PLACE_EXPONENT)[np.newaxis], np.ldexp(digits * 1.0, _DIGIT_EXPONENT))


def _factored(row: Row, products: list[float]) -> list[tuple[float, float]]:
    """A sum and a scale for each product that has them. A float sum takes half of the exponent."""
    pairs = []
    for product, odd in zip(products, _odd_sums(np.array(products), FLOAT32_BITS).tolist(), strict=True):
        if odd:
            total = math.ldexp(odd, math.frexp(product / odd)[1] // 2 * row.operand.is_float)
            pairs.append((total, product / total))
    return pairs


def _through_bias(name: str, row: Row, pairs: list[tuple[float, float]]) -> Recipe:
    sums, scales = np.array([(total, sign * scale) for total, scale in pairs for sign in (1.0, -1.0)]).T
    return row.of_dots(Dots(name, np.ones((1, 1)), np.zeros((1, len(sums))), sums), words_of(scales))
