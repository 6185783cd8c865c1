"""Working backwards from the products that the Fixpipe should meet to accumulators and scales."""

import math

import numpy as np

from ascend_sim.datapath.codec import encode
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32, HIFLOAT8, INT32, UINT8, Format
from ascend_sim.numbers.rounding import HIFLOAT8_EXPONENTS, smallest_normal, spacing
from ascend_sim.numbers.values import decode
from ascend_sim.operators.fixpipe.variants import SCALE_FRACTION_BITS, Grid, Variant
from ascend_sim.stimulus import corners as patterns

# Four kinds of product, in two signs, above an even and an odd value.
ALL_KINDS = 16
_COLUMN_HEIGHT = 16
_LEAST_EXPONENT, _GREATEST_EXPONENT = 1 - FLOAT32.bias, FLOAT32.bias
_HYBRID_THRESHOLD_BITS = 14


def rounded_to(variant: Variant) -> Format:
    """The format whose boundaries matter. Both signs of uint8 span the nine bits that a byte is rounded to."""
    return UINT8 if variant.to_byte else variant.target


def exponent_of(values: Array) -> Array:
    return np.frexp(values)[1].astype(np.int64) - 1


def visible_exponents(variant: Variant) -> tuple[int, int]:
    """The first and last binade of products that neither vanish nor overflow."""
    target = rounded_to(variant)
    least = max(patterns.gap_at(0.0, target) / 2, smallest_normal(FLOAT32))
    return math.frexp(least)[1] - 1, math.frexp(patterns.largest_magnitude(target))[1] - 1 - variant.to_byte


def accumulators(variant: Variant, products: Array, scales: Array) -> Array:
    """The finite accumulators that come nearest to these products."""
    limit = patterns.largest_magnitude(variant.source)
    return encode(np.clip(products / scales, -limit, limit), variant.source, saturate=True)


def mixed_scales(variant: Variant, purpose: str, count: int) -> Array:
    """Of both signs. Half have a short significand, such as 1.25, under which exact ties exist."""
    low, high = visible_exponents(variant)
    low, high = (max(low - 8, _LEAST_EXPONENT), high - 12) if variant.source == INT32 else (-20, 20)
    exponents = low + variant.draw(f"{purpose} exponent", count, high - low + 1)
    short, negative = np.divmod(variant.draw(f"{purpose} kind", count, 4), 2)
    fractions = variant.draw(f"{purpose} fraction", count, 2**SCALE_FRACTION_BITS) / 2**SCALE_FRACTION_BITS
    return np.ldexp((1 + np.where(short, np.floor(fractions * 8) / 8, fractions)) * (1 - 2 * negative), exponents)


def moderate_offsets(variant: Variant, purpose: str, count: int) -> Array:
    """Around the middle of the byte's range, so that few results are clamped."""
    return variant.draw(f"{purpose} offset", count, 81) - 40 + 128 * (variant.target.kind == "unsigned")


def near_ties(variant: Variant, purpose: str, scales: Array, rows: int) -> Array:
    """For each scale, a column of accumulators: the nearest to a tie, the codes either side, and an ordinary one."""
    row, shape = np.arange(rows)[:, np.newaxis], (rows, len(scales))
    kind = row + (np.arange(len(scales)) * rows if rows < ALL_KINDS else 0)
    magnitudes = _visible_magnitudes(variant, purpose, scales, shape)
    products = np.where(kind % 4 == 3, magnitudes, _tie_near(magnitudes, scales, kind // 8 % 2, variant.target))
    acc = accumulators(variant, products * (1 - 2 * (kind // 4 % 2)), scales)
    return (acc + np.array([0, 1, -1, 0])[kind % 4]).astype(np.uint32)


def _visible_magnitudes(variant: Variant, purpose: str, scales: Array, shape: tuple[int, int]) -> Array:
    """Random products, as near to the visible binades as an exact accumulator can bring each scale."""
    at = exponent_of(scales)
    low, high = visible_exponents(variant)
    if variant.source == INT32:
        first, last = np.clip(high - 2, at, at + 10), at + FLOAT32.fraction_bits
    else:
        first, last = at + _LEAST_EXPONENT + 2, at + _GREATEST_EXPONENT - 2
    lows, highs = np.clip(low, first, last), np.clip(high, first, last)
    bits = variant.draw(purpose, math.prod(shape), 2**50).reshape(shape)
    return np.ldexp(1 + (bits >> 20) / 2**30, lows + bits % 2**20 % (highs - lows + 1))


def _tie_near(magnitudes: Array, scales: Array, odd: Array, target: Format) -> Array:
    """A tie is an odd number of half gaps. It is an exact product if the scale's odd part divides that number."""
    half_gap = spacing(magnitudes, target) / 2
    significand = np.ldexp(np.abs(scales), SCALE_FRACTION_BITS - exponent_of(scales)).astype(np.int64)
    odd_part = significand // (significand & -significand)

    def tie(divisor: Array | int) -> Array:
        return (np.floor(magnitudes / half_gap / (4 * divisor)) * 4 + (1 + 2 * odd) * divisor % 4) * divisor * half_gap

    exact = tie(odd_part)
    return np.where((spacing(exact, target) == 2 * half_gap) & (np.abs(exact - magnitudes) < magnitudes), exact, tie(1))


def exact_products(variant: Variant, codes: Array) -> Grid:
    """These finite float32 products exactly: like ones share a column, and a power of two as its scale."""
    values = decode(codes, FLOAT32)
    values = values[np.argsort(np.abs(values), kind="stable")]
    products = np.hstack([_columns(values[side]) for side in (values > 0, values < 0)])
    if not variant.mode.scaled:
        return Grid(encode(products, variant.source), None)
    count, least = products.shape[1], exponent_of(np.abs(products).min(axis=0))
    if variant.source == INT32:
        exponents = np.maximum(least - FLOAT32.fraction_bits, _LEAST_EXPONENT)
    else:
        exponents = variant.draw("exact exponent", count, 20) * np.sign(least)
    scales = np.ldexp(1.0 - 2 * variant.draw("exact sign", count, 2), exponents)
    # The offset brings each column's nine-bit values into the byte.
    offsets = moderate_offsets(variant, "exact", count) - np.clip(products[_COLUMN_HEIGHT // 2], -256, 255).astype(int)
    words = variant.words(scales, np.clip(offsets, -256, 255))
    return Grid(accumulators(variant, products, scales), words)


def _columns(values: Array) -> Array:
    """Values by rising magnitude, cut into columns. None spans more binades than an int32 has to spare."""
    bands = exponent_of(values) // (INT32.bits - 1 - FLOAT32.fraction_bits)
    parts = np.split(values, np.flatnonzero(np.diff(bands)) + 1)
    padded = [np.pad(part, (0, -len(part) % _COLUMN_HEIGHT), "symmetric") for part in parts]
    return np.concatenate(padded).reshape(-1, _COLUMN_HEIGHT).T


def hybrid_thresholds() -> Array:
    """float32 codes whose dropped bits begin with their own low bits, and so equal their threshold; and the codes
    that differ from those in one bit. Such a fraction repeats with a period of the difference in length."""
    found: list[int] = []
    for exponent, first, bits, dropped in patterns.binades(FLOAT32, HIFLOAT8):
        if exponent in HIFLOAT8_EXPONENTS:
            period = dropped - _HYBRID_THRESHOLD_BITS
            for seed in (exponent * 37 % 2**period, ~exponent * 59 % 2**period):
                equal = sum(seed << at for at in range(0, bits, period)) % 2**bits
                found += [first + (equal ^ flip) for flip in (0, *(1 << bit for bit in range(dropped)))]
    return patterns.both_signs(found, FLOAT32)
