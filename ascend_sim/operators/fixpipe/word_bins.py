"""The bins of the Fixpipe's scale word."""

import itertools
from collections.abc import Iterator

import numpy as np

from ascend_sim.datapath.fixpipe.model import unpack_offset, unpack_signed
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32
from ascend_sim.numbers.scale_word import OFFSET_RANGE, SCALE, SHIFT_COUNT, SHIFT_ENABLE, Field
from ascend_sim.operators.fixpipe.variants import SCALE_FRACTION_BITS, WORD_BITS, Variant

KINDS = ("scalar", "per channel")

_FRACTION = Field(SCALE.lowest_bit, SCALE_FRACTION_BITS)
_EXPONENT = Field(FLOAT32.fraction_bits, FLOAT32.exponent_bits)
_CUT = Field(0, SCALE.lowest_bit)
_TOP_FIELD = 2**_EXPONENT.width - 1

_JUNK = ("low bits that would round the scale up", "junk above the scale")
_BYTE = ("least offset", "greatest offset", "negative offset", "positive offset", "sign bit against the type")
_EXPONENTS = {
    0: "zero or subnormal scale",
    1: "least normal exponent",
    _TOP_FIELD - 1: "greatest exponent",
    _TOP_FIELD: "infinite or NaN scale",
}
_FRACTIONS = {
    0: "no fraction bit",
    **{1 << bit: f"fraction bit {_FRACTION.lowest_bit + bit} alone" for bit in range(_FRACTION.width)},
    2**_FRACTION.width - 1: "every fraction bit",
}
_SHIFTS = {count: f"shift by {count + 1}" for count in range(2**SHIFT_COUNT.width)}


def reachable_in_mode(variant: Variant) -> Iterator[str]:
    yield from (f"{corner}, {kind}" for corner in (*_JUNK, *(_BYTE if variant.to_byte else ())) for kind in KINDS)
    yield from _EXPONENTS.values()


def hit_in_mode(variant: Variant, words: Array, kind: str) -> set[str]:
    junk_above = (words & np.uint64(variant.ignored_bits)) >> np.uint64(FLOAT32.bits)
    corners = dict(zip(_JUNK, (_CUT.read(words) > 2 ** (_CUT.width - 1), junk_above), strict=True))
    if variant.to_byte:
        offsets, against = unpack_offset(words), unpack_signed(words) != (variant.target.kind == "signed")
        masks = (*(offsets == end for end in OFFSET_RANGE), offsets < 0, offsets > 0, against)
        corners |= zip(_BYTE, masks, strict=True)
    return {f"{name}, {kind}" for name, mask in corners.items() if mask.any()} | _among(
        _EXPONENTS, _EXPONENT.read(words)
    )


def reachable_fields(variants: list[Variant]) -> list[str]:
    """The bins that all modes share."""
    scaled = [variant for variant in variants if variant.mode.scaled]
    tables = [_FRACTIONS, *map(_ignored_alone, scaled), *(_SHIFTS for variant in scaled if variant.shifts)]
    return [f"scale word: {name}" for name in itertools.chain.from_iterable(table.values() for table in tables)]


def hit_fields(variant: Variant, words: Array) -> set[str]:
    found = _among(_FRACTIONS, _FRACTION.read(words))
    found |= _among(_ignored_alone(variant), words & np.uint64(variant.ignored_bits))
    if variant.shifts:
        found |= _among(_SHIFTS, SHIFT_COUNT.read(words[SHIFT_ENABLE.read(words) == 1]))
    return {f"scale word: {name}" for name in found}


def _ignored_alone(variant: Variant) -> dict[int, str]:
    return {1 << bit: f"ignored bit {bit} alone" for bit in range(WORD_BITS) if variant.ignored_bits >> bit & 1}


def _among(names: dict[int, str], values: Array) -> set[str]:
    return {names[value] for value in np.unique(values).tolist() if value in names}
