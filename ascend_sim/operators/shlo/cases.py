"""Directed cases of shlo_ref's Quantize and Dequantize. Inputs on which the source is undefined are left out."""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.codec import encode
from ascend_sim.numbers.dtypes import Array, from_codes
from ascend_sim.numbers.formats import FLOAT16, INT4, INT8, INT32, Format
from ascend_sim.numbers.rounding import largest_finite, nearest, quietly
from ascend_sim.numbers.values import decode, decode_integers, integer_codes, sign_bit
from ascend_sim.operators.shlo import model as shlo
from ascend_sim.operators.shlo.operator import EXPRESSED_TYPES, SHLO_DEQUANTIZE, SHLO_QUANTIZE, STORAGE_TYPES
from ascend_sim.operators.shlo.undefined import outside
from ascend_sim.stimulus import corners as patterns
from ascend_sim.stimulus.given import given_recipe
from ascend_sim.stimulus.recipe import Recipe
from ascend_sim.stimulus.stream import Stream

_PLAIN_VALUES = np.array([0, 1, 2, -1, -2, 0.5, 1.25, -1.75, 0.25])
_TAIL_VALUES = np.array([-2.5, 3.5, -1.25, 2.75, 1.5])
_SCALE_DRAWS = 256
_OVERFLOW = "overflow"


class Parameters(NamedTuple):
    """A case's purpose, its scale as a code, and its integers. Limits of None are the storage type's."""

    purpose: str
    scale: int
    zero_point: int = 0
    limits: tuple[int, int] | None = None


def container_of(storage: Format) -> Format:
    return INT8 if storage == INT4 else storage


def code_of(value: float, fmt: Format) -> int:
    return int(encode(value, fmt))


def with_neighbours(codes: Array, fmt: Format) -> Array:
    """Each float code's magnitude and the two beside it, in both signs."""
    magnitudes = (code % sign_bit(fmt) for code in codes.tolist())
    return patterns.both_signs((magnitude + step for magnitude in magnitudes for step in (-1, 0, 1)), fmt)


def special_numbers(fmt: Format) -> Array:
    codes = patterns.specials(fmt)
    return codes[~np.isnan(decode(codes, fmt))]


def cases(chip: Chip) -> Iterator[Recipe]:
    pairs = list(itertools.product(EXPRESSED_TYPES, STORAGE_TYPES))
    for expressed, storage in pairs:
        plain = Parameters("plain", code_of(2, expressed), 1)
        yield _quantize_case(expressed, storage, plain, encode(_PLAIN_VALUES, expressed).reshape(3, 3))
    for expressed, storage in pairs:
        for parameters, x in _quantize_inputs(expressed, storage):
            x = patterns.with_tail(x, _aimed_at(_TAIL_VALUES, parameters.scale, expressed))
            defined = x[is_defined(x, parameters, expressed, storage)]
            yield _quantize_case(expressed, storage, parameters, defined[1 - len(defined) % 2 :])
    for expressed, storage in pairs:
        for parameters in dequantize_parameters(storage, expressed):
            purpose, scale, zero_point, _ = parameters
            x = dequantize_inputs(storage, expressed, parameters)
            inputs = {"x": from_codes(x, storage), **_scalars(zero_point, storage, "scale", scale, expressed)}
            name = f"shlo.dequantize-{storage}-to-{expressed}-{purpose}"
            yield given_recipe(name, SHLO_DEQUANTIZE, inputs, {}, settled=True)


def _quantize_inputs(expressed: Format, storage: Format) -> Iterator[tuple[Parameters, Array]]:
    low, high = storage.integer_range
    one, sign = code_of(1, expressed), sign_bit(expressed)
    ends = patterns.joined(patterns.specials(expressed), patterns.edges(expressed, storage))
    every_tie = [patterns.boundaries(expressed, storage)] if storage.bits <= 8 else []
    yield Parameters("boundaries", one), patterns.joined(*every_tie, ends, patterns.crossings(expressed, storage))

    def swept(parameters: Parameters) -> tuple[Parameters, Array]:
        targets = _targets(storage, parameters.zero_point, parameters.limits)
        near = with_neighbours(_aimed_at(targets, parameters.scale, expressed), expressed)
        return parameters, patterns.joined(near, special_numbers(expressed))

    inexact = _scale_that_shows_fusing(expressed)
    parameters, x = swept(Parameters("rounded-product", inexact))
    yield parameters, patterns.joined(x, _fusing_inputs(inexact, expressed, storage), _dense(expressed, storage))
    yield swept(Parameters("negative-scale", code_of(-1.5, expressed), 3))
    yield swept(Parameters("lowest-zero-point", one, low))
    yield swept(Parameters("highest-zero-point", one, high))
    # Past 2^precision the limits are rounded: the first pair inward, the second outward.
    exact_to = 2 ** (expressed.fraction_bits + 1)
    inward, outward = (4 * exact_to + 1, 4 * exact_to + 7) if 8 * exact_to <= high else (min(high - 2, 1001),) * 2
    yield swept(Parameters("limits-positive-zero-point", one, 3, (-inward, inward)))
    yield swept(Parameters("limits-negative-zero-point", one, -3, (-outward, outward)))
    yield swept(Parameters("limits-above-zero", code_of(0.75, expressed), 0, (2, min(high - 1, 100))))
    # The largest scale brings subnormal inputs up to whole numbers, and the other way round.
    small_limits = (max(low, -100), min(high, 100))
    yield swept(Parameters("subnormal-input", code_of(largest_finite(expressed), expressed), 0, small_limits))
    yield swept(Parameters("subnormal-scale", (1 << expressed.fraction_bits) - 1))
    if storage == INT8:
        yield Parameters("zero-scale", sign, 2), special_numbers(expressed)


def _targets(storage: Format, zero_point: int, limits: tuple[int, int] | None) -> Array:
    """Products worth aiming at: around zero, each power of two, and each place that clamps or wraps."""
    ends = [*(limits or ()), *storage.integer_range, *container_of(storage).integer_range]
    top = max(map(abs, limits or storage.integer_range)).bit_length()
    around = [place + halves / 2 for end in ends for place in (end, end - zero_point) for halves in range(-3, 4)]
    binades = [factor * 2.0**bit + 0.5 for bit in range(2, top) for factor in (1, 1.75)]
    ties = np.arange(min(2**top, 2**7)) + 0.5
    return np.array([*range(1, 8), *ties, *binades, *around])


def _dense(expressed: Format, storage: Format) -> Array:
    """From 1/8 to where the half stops mattering: every code of a 16-bit type, or an even spread of float32's."""
    top = min(storage.integer_range[1], 2 ** (expressed.fraction_bits + 2))
    first, last = code_of(1 / 8, expressed), code_of(top, expressed)
    return patterns.both_signs(range(first, last, 1 if expressed.bits == 16 else (last - first) // 1024 | 1), expressed)


@quietly
def _aimed_at(products: Array, scale: int, expressed: Format) -> Array:
    return encode(products / decode(np.array(scale), expressed), expressed, saturate=True)


def fused_differs(x: Array, scale: Array, expressed: Format) -> Array:
    """Where a fused multiply-add would truncate to another integer. The product is exact in float64."""
    stepwise = shlo.add_half(shlo.multiply(x, scale, expressed), x, expressed)
    return np.trunc(stepwise) != np.trunc(nearest(x * scale + ((x > 0) - 0.5), expressed))


@functools.cache
def _scale_that_shows_fusing(expressed: Format) -> int:
    """Below 2^(precision - 1) fusing shows at one product, just under a half, which only some scales can give."""
    noise = Stream.named("shlo", expressed.name).fractions(np.arange(_SCALE_DRAWS, dtype=np.uint64))
    scales = nearest(1.25 + noise / 2, expressed)
    x = nearest(_just_under_half(expressed) / scales, expressed)
    return code_of(scales[fused_differs(x, scales, expressed)][0], expressed)


def _just_under_half(expressed: Format) -> float:
    return 0.5 - 1.25 * patterns.gap_at(0.25, expressed)


def _fusing_inputs(scale: int, expressed: Format, storage: Format) -> Array:
    """That product, and a run from each binade in which the half is at or below the last place."""
    starts = [math.ldexp(1.125, expressed.fraction_bits + bit) for bit in (-1, 0, 1)]
    runs = [start + step / 2 for start in starts if start < storage.integer_range[1] for step in range(24)]
    return with_neighbours(_aimed_at(np.array([_just_under_half(expressed), *runs]), scale, expressed), expressed)


@quietly
def is_defined(x: Array, parameters: Parameters, expressed: Format, storage: Format) -> Array:
    values, scale = decode(x, expressed), decode(np.array([parameters.scale]), expressed)
    summed = shlo.add_half(shlo.multiply(values, scale, expressed), values, expressed)
    whole = np.trunc(shlo.clamp_float(summed, *(parameters.limits or storage.integer_range), expressed))
    return ~(np.isnan(whole) | outside(whole, container_of(storage)) | outside(whole + parameters.zero_point, INT32))


def _quantize_case(expressed: Format, storage: Format, parameters: Parameters, x: Array) -> Recipe:
    purpose, scale, zero_point, limits = parameters
    inputs = {"x": from_codes(x, expressed), **_scalars(zero_point, storage, "scale_inv", scale, expressed)}
    attrs = {"dtype": storage.name, **dict(zip(("min_value", "max_value"), limits or (), strict=False))}
    name = f"shlo.quantize-{expressed}-to-{storage}-{purpose}"
    return given_recipe(name, SHLO_QUANTIZE, inputs, attrs, settled=True)


def _scalars(zero_point: int, storage: Format, scale_name: str, scale: int, expressed: Format) -> dict[str, Array]:
    return {
        "zero_point": from_codes(integer_codes(np.array(zero_point), storage), storage),
        scale_name: from_codes(np.array(scale, f"u{expressed.itemsize}"), expressed),
    }


def dequantize_parameters(storage: Format, real: Format) -> list[Parameters]:
    """nGraph dequantizes by the same rule, and shares these."""
    low, high = storage.integer_range
    middle = (low + high + 1) // 2
    # Three times an odd significand below 4/3 is a tie, and the significand's second bit decides which way it goes.
    dense = code_of(0.15, real) & ~3
    return [
        Parameters("unit-scale", code_of(1, real), middle),
        Parameters("lowest-zero-point", dense | 1, low),
        Parameters("highest-zero-point", dense | 3 | sign_bit(real), high),
        Parameters("subnormal-scale", (1 << real.fraction_bits - 2) + 3, middle + 3),
        Parameters(_OVERFLOW, code_of(largest_finite(real) / 4, real), middle - 1),
    ]


def dequantize_inputs(storage: Format, real: Format, parameters: Parameters) -> Array:
    """Every code of a narrow type. A wide one gets the differences that are hard to round to `real`."""
    zero_point = parameters.zero_point
    if storage.bits <= 8:
        x = decode_integers(patterns.every_code(storage), storage)
    else:
        wide = INT32 if zero_point else storage
        hard = decode_integers(patterns.crossings(wide, real), wide)
        if real == FLOAT16:
            # Beyond these every result is an infinity.
            hard = np.append(hard[np.abs(hard) < 2**17], decode_integers(patterns.edges(INT32, real), INT32))
        differences = hard[:0] if parameters.purpose == _OVERFLOW else hard
        ends = decode_integers(patterns.specials(storage), storage)
        x = patterns.joined(np.arange(-16, 17) + zero_point, differences + zero_point, ends)
        x = x[~outside(x, storage) & ~outside(x - zero_point, INT32)]
    tail = zero_point + np.array([-3, 3, -2, 2, -1, 1])
    return integer_codes(patterns.with_tail(x, tail[~outside(tail, storage)]), storage)
