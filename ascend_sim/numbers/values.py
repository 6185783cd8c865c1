"""Which value each code stands for, and which code holds each value. Nothing here rounds."""

import functools
import math

import numpy as np

from ascend_sim.numbers.dtypes import Array, code_dtype
from ascend_sim.numbers.formats import Format
from ascend_sim.numbers.rounding import (
    HIFLOAT8_EXPONENTS,
    hifloat8_fraction_bits,
    largest_finite,
    leading_power,
    modulo,
    patch,
    quietly,
    smallest_normal,
    spacing,
)

_HIFLOAT8_NAN = 0x80
_HIFLOAT8_INFINITY = 0x6F
# The normal exponents in the order of their codes, which start at 0x08.
_HIFLOAT8_CODE_ORDER = (0, 1, -1, 2, 3, -2, -3, *range(4, 8), *range(-4, -8, -1), *range(8, 16), *range(-8, -16, -1))


def sign_bit(fmt: Format) -> int:
    return 2 ** (fmt.bits - 1)


def default_nan(fmt: Format) -> int:
    """A format's only NaN, or the positive code with every other bit set. One that has no NaN writes 0."""
    return {"tapered": _HIFLOAT8_NAN, "power": 2**fmt.bits - 1, "bare": 0}.get(fmt.kind, sign_bit(fmt) - 1)


@quietly
def decode(codes: Array, fmt: Format) -> Array:
    """The exact value of each code, as float64. Only a 64-bit integer past 2^53 is rounded, to nearest."""
    codes = np.asarray(codes)
    flat = codes.ravel()
    if fmt.bits <= 16:
        values = _value_table(fmt).take(flat)
    elif not fmt.is_float:
        values = decode_integers(flat, fmt).astype(np.float64)
    elif fmt.bits == 64:
        values = flat.astype(np.uint64).view(np.float64)
        values = patch(values, np.isnan(values), np.nan)
    else:
        values = _ieee_values(flat, fmt)
    return values.reshape(codes.shape)


def decode_integers(codes: Array, fmt: Format) -> Array:
    """The value of each code of an integer format: uint64 for that format, otherwise int64."""
    if fmt.bits == 64:
        return codes.astype(np.int64 if fmt.kind == "signed" else np.uint64)
    return wrap(codes.astype(np.int64), fmt)


def wrap(integers: Array, fmt: Format) -> Array:
    """The value of an integer format of up to 32 bits that is congruent to each int64."""
    low = fmt.integer_range[0]
    return ((integers - low) & (2**fmt.bits - 1)) + low


def integer_codes(integers: Array, fmt: Format) -> Array:
    """The low bits of each integer, which may be held in a finite float64 of any size."""
    if integers.dtype == np.float64:
        low = modulo(integers, 2**32).astype(np.uint64)
        high = modulo(np.floor(integers / 2**32), 2**32).astype(np.uint64) if fmt.bits > 32 else np.uint64(0)
        integers = high * np.uint64(2**32) + low
    dtype = code_dtype(fmt)
    return integers.astype(dtype) & dtype.type(2**fmt.bits - 1)


def float_codes(values: Array, fmt: Format) -> Array:
    """The code of each value, which must be one that `fmt` holds. NaN gives the default code."""
    if fmt.bits == 64:
        codes = values.view(np.uint64).copy()
    elif fmt.kind == "power":
        magnitudes = np.fmin(np.abs(values), _infinity_slot(fmt)).clip(smallest_normal(fmt))
        codes = (np.frexp(magnitudes)[1] + (fmt.bias - 1)).astype(code_dtype(fmt))
    else:
        magnitudes = np.fmin(np.abs(values), largest_finite(fmt) if fmt.kind == "bare" else _infinity_slot(fmt))
        if fmt.kind == "tapered":
            codes = _hifloat8_codes().take(_hifloat8_rank(magnitudes))
        else:
            codes = _rank(magnitudes, 1 - fmt.bias, fmt.fraction_bits).astype(code_dtype(fmt))
        codes += np.signbit(values) * codes.dtype.type(sign_bit(fmt))
    return patch(codes, np.isnan(values), default_nan(fmt))


def _ieee_values(codes: Array, fmt: Format) -> Array:
    steps = 2**fmt.fraction_bits
    binade = (codes // steps).astype(np.intp)
    hidden, unit = _binade_tables(fmt)
    values = (codes - binade * steps + hidden.take(binade)) * unit.take(binade)
    magnitudes = np.abs(values)
    if (special := magnitudes > largest_finite(fmt)).any():
        infinite = (magnitudes == _infinity_slot(fmt)) & (fmt.kind == "ieee")
        return np.where(special, np.where(infinite, values * np.inf, np.nan), values)
    return values


@functools.cache
def _binade_tables(fmt: Format) -> tuple[Array, Array]:
    """For each sign and exponent field: the hidden bit's worth in last places, and the signed last place."""
    field = np.arange(2**fmt.exponent_bits)
    hidden = np.where(field > 0, 2**fmt.fraction_bits, 0)
    unit = np.ldexp(1.0, np.maximum(field, 1) - fmt.bias - fmt.fraction_bits)
    return np.tile(hidden, 2), np.concatenate([unit, -unit])


@functools.cache
def _value_table(fmt: Format) -> Array:
    codes = np.arange(2 ** (8 * fmt.itemsize))
    if not fmt.is_float:
        return wrap(codes, fmt).astype(np.float64)
    if fmt.kind == "power":
        return np.where(codes == default_nan(fmt), np.nan, np.ldexp(1.0, codes - fmt.bias))
    if fmt.kind != "tapered":
        return _ieee_values(codes % 2**fmt.bits, fmt)
    positive = _hifloat8_magnitudes()
    positive[_HIFLOAT8_INFINITY] = np.inf
    table = np.concatenate([positive, -positive])
    table[_HIFLOAT8_NAN] = np.nan
    return table


def _hifloat8_magnitudes() -> Array:
    """The value of codes 0x00 to 0x7F, with 1.5 x 2^15 in the slot of the infinity."""
    magnitudes = [0.0]
    denormal_exponents = [e for e in HIFLOAT8_EXPONENTS if e not in _HIFLOAT8_CODE_ORDER]
    for exponent in (*denormal_exponents, *_HIFLOAT8_CODE_ORDER):
        steps = 2 ** hifloat8_fraction_bits(exponent)
        magnitudes += [math.ldexp(1 + step / steps, exponent) for step in range(steps)]
    return np.array(magnitudes)


@functools.cache
def _hifloat8_codes() -> Array:
    """The codes, indexed by `_hifloat8_rank`."""
    ranks = _hifloat8_rank(_hifloat8_magnitudes())
    table = np.zeros(ranks.max() + 1, np.uint8)
    table[ranks] = np.arange(len(ranks))
    return table


def _hifloat8_rank(magnitudes: Array) -> Array:
    """The place of each magnitude in an even grid that is as fine as HiFloat8's finest binades."""
    return _rank(magnitudes, HIFLOAT8_EXPONENTS[0], hifloat8_fraction_bits(0)).astype(np.intp)


def _rank(magnitudes: Array, min_exponent: int, fraction_bits: int) -> Array:
    """How many values of an IEEE-shaped grid lie below each magnitude. In such a format that is the code."""
    power = np.maximum(leading_power(magnitudes), math.ldexp(1, min_exponent))
    binades_below = np.frexp(power)[1] - (1 + min_exponent)
    return (binades_below + magnitudes / power) * 2**fraction_bits


@functools.cache
def _infinity_slot(fmt: Format) -> float:
    """What the code after the largest finite one would be worth as a number."""
    largest = np.array([largest_finite(fmt)])
    return float((largest + spacing(largest, fmt))[0])
