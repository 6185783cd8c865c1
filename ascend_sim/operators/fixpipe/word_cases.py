"""Fixpipe cases that sweep the fields of the scale word."""

import itertools
from collections.abc import Iterator

import numpy as np

from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32, INT8, INT16, UINT8
from ascend_sim.numbers.scale_word import OFFSET_RANGE, SCALE, SHIFT_COUNT, SHIFT_ENABLE
from ascend_sim.operators.fixpipe.aiming import (
    ALL_KINDS,
    accumulators,
    exponent_of,
    mixed_scales,
    moderate_offsets,
    near_ties,
)
from ascend_sim.operators.fixpipe.variants import SCALE_FRACTION_BITS, WORD_BITS, Grid, Variant
from ascend_sim.stimulus.recipe import Recipe

_STEPS = 2**SCALE_FRACTION_BITS


def word_cases(variant: Variant) -> Iterator[Recipe]:
    yield from (_each_bit(variant), _every_fraction(variant), _every_exponent(variant))
    if variant.to_byte:
        yield _every_offset(variant)
        yield from _scalar_offsets(variant)


def _each_bit(variant: Variant) -> Recipe:
    """Each fraction bit and each ignored bit alone, then the low bits that would make a rounded scale carry."""
    half, every = 1 << SCALE.lowest_bit - 1, 2**WORD_BITS - 1
    columns = [(fraction, 0) for fraction in (0, *(1 << bit for bit in range(SCALE_FRACTION_BITS)), _STEPS - 1)]
    columns += [(0, 1 << bit) for bit in range(WORD_BITS) if variant.ignored_bits >> bit & 1]
    columns += itertools.product((0, 1, _STEPS // 2, _STEPS - 1), (half, half + 1, 2 * half - 1, every))
    fractions, junk = (np.array(part * 2, np.uint64) for part in zip(*columns, strict=True))
    exponents = exponent_of(mixed_scales(variant, "bits", len(junk)))
    scales = np.ldexp((1 + fractions / _STEPS) * np.repeat([1, -1], len(columns)), exponents)
    words = variant.words(scales, moderate_offsets(variant, "bits", len(junk)), junk)
    return variant.case("each-bit-of-the-word", Grid(near_ties(variant, "bits", scales, ALL_KINDS), words))


def _every_fraction(variant: Variant) -> Recipe:
    mixed = mixed_scales(variant, "fractions", _STEPS)
    scales = np.copysign(np.ldexp(1 + np.arange(_STEPS) / _STEPS, exponent_of(mixed)), mixed)
    words = variant.words(scales, moderate_offsets(variant, "fractions", _STEPS), variant.junk(_STEPS))
    return variant.case("every-scale-fraction", Grid(near_ties(variant, "fractions", scales, 4), words))


def _every_exponent(variant: Variant) -> Recipe:
    """An int32 cannot bring every scale back into range; saturation settles the products that it leaves outside."""
    exponents = np.repeat(np.arange(1 - FLOAT32.bias, FLOAT32.bias + 1), 2)
    count = len(exponents)
    significands = 2 * np.abs(np.frexp(mixed_scales(variant, "exponents", count))[0])
    significands[[0, 1, -2, -1]] = np.repeat([1, 2 - 1 / _STEPS], 2)
    scales = np.ldexp(significands * np.resize([1, -1], count), exponents)
    words = variant.words(scales, moderate_offsets(variant, "exponents", count))
    return variant.case("every-scale-exponent", Grid(near_ties(variant, "exponents", scales, 8), words), saturate=True)


def _byte_products(offsets: Array, signed: Array) -> Array:
    """For each offset: two ties, each end of the byte with its neighbours, and each end of the nine bits."""
    low, high = (np.where(signed, *ends) for ends in zip(INT8.integer_range, UINT8.integer_range, strict=True))
    middle = np.clip((low + high) // 2 - offsets, -250, 250)
    near_ends = [end - offsets + step for end in (low, high) for step in (-1, 0, 1)]
    nine_bits = [np.full(len(offsets), end) for end in (-300, -257, -256, 0, 255, 256, 300)]
    return np.array([middle + 0.5, middle + 1.5, *near_ends, *nine_bits])


def _every_offset(variant: Variant) -> Recipe:
    """Under both values of the sign bit, which overrules the type."""
    offsets = np.repeat(np.arange(OFFSET_RANGE[0], OFFSET_RANGE[1] + 1), 2)
    signed, scales = np.arange(len(offsets)) % 2, np.ldexp(1.0, -1 - variant.draw("offsets", len(offsets), 8))
    acc = accumulators(variant, _byte_products(offsets, signed), scales)
    return variant.case("every-offset-and-sign-bit", Grid(acc, variant.words(scales, offsets, signed=signed)))


def _scalar_offsets(variant: Variant) -> Iterator[Recipe]:
    """The scalar word travels by another register, so its fields are tested again."""
    own = variant.target.kind == "signed"
    chosen = {
        "least-offset": (OFFSET_RANGE[0], True),
        "greatest-offset": (OFFSET_RANGE[1], True),
        "sign-bit-against-the-type": (-77, not own),
    }
    scale = np.array([0.25])
    for name, (offset, signed) in chosen.items():
        products = np.concatenate(
            [np.arange(-300, 301, 7.5), _byte_products(np.array([offset]), np.array([signed]))[:, 0]]
        )
        words = variant.words(scale, offset, signed=np.array([signed]))
        yield variant.case(f"scalar-{name}", Grid(accumulators(variant, products, scale).reshape(6, -1), words))


def forbidden_scales() -> Array:
    """The documents forbid these, and nothing checks."""
    tiny = 2.0 ** (1 - FLOAT32.bias - SCALE_FRACTION_BITS)
    return np.array([0.0, -0.0, tiny, tiny * _STEPS / 8, -tiny * (_STEPS - 1), np.inf, -np.inf, np.nan])


def shifts(variant: Variant) -> Recipe:
    """Each shift count, with ties and with results past the ends of an int16."""
    counts = np.arange(2**SHIFT_COUNT.width)
    low, high = INT16.integer_range
    shifted = np.array([0, 3, 3.5, 4.5, -3.5, -4.5, 101, -101, high, high + 1, low, low - 1])[:, np.newaxis]
    acc = accumulators(variant, shifted, np.ldexp(1.0, -1 - counts))
    words = variant.words(np.ones(len(counts)), moderate_offsets(variant, "shifts", len(counts)))
    words |= SHIFT_COUNT.place(counts) | SHIFT_ENABLE.place(np.ones(1))
    return variant.open_case("every-shift", Grid(acc, words))
