"""Rounding drawn numbers to a format: the model's rounding, made several times faster for finite values."""

import functools
import math

import numpy as np

from ascend_sim.datapath.codec import encode
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32, FLOAT64, Format
from ascend_sim.stimulus.numbers import float64_bits, low_bits, magnitudes, value_range

_HIFLOAT8_FRACTION_BITS = 3  # at most
_FLOAT32_NORMAL = 2.0**-126


def nearest_codes(values: Array, fmt: Format) -> Array:
    """The code of the finite value nearest to each float64, none of which may be NaN."""
    if not fmt.is_float:
        low, high = fmt.integer_range
        ceiling = float(high) if fmt.bits < 64 else math.nextafter(float(high), 0)  # float(high) is high + 1 there
        return low_bits(np.clip(np.rint(values), float(low), ceiling).astype(np.int64 if low else np.uint64), fmt)
    if fmt.bits <= 16:
        return _looked_up(values if fmt.has_sign else np.maximum(values, 0.0), fmt)
    values = np.clip(values, *value_range(fmt))
    return values.view(np.uint64) if fmt == FLOAT64 else _float32_codes(values)


def _float32_codes(values: Array) -> Array:
    """IEEE 754 fixes the host's conversion, except that the host may flush a subnormal result."""
    codes = values.astype(np.float32).view(np.uint32)
    if (tiny := np.abs(values) < _FLOAT32_NORMAL).any():
        codes[tiny] = encode(values[tiny], FLOAT32)
    return codes


def _looked_up(values: Array, fmt: Format) -> Array:
    shift, least, greatest, table = _table(fmt)
    bits = values.view(np.int64)
    above = np.clip(bits & (1 << 63) - 1, least, greatest) - least
    # Floor plus ceiling is even on a multiple of half a last place, and odd between two.
    half_steps = (above >> shift) + (above + (1 << shift) - 1 >> shift)
    return table.take(half_steps + half_steps - (bits >> 63))


@functools.cache
def _table(fmt: Format) -> tuple[int, int, int, Array]:
    """The model's code for each multiple of a quarter of a last place, positive then negative."""
    shift = FLOAT64.fraction_bits - (fmt.fraction_bits or _HIFLOAT8_FRACTION_BITS) - 1
    least, greatest = float64_bits(magnitudes(fmt)[0] / 4), float64_bits(magnitudes(fmt)[1])
    steps = np.arange((greatest - least >> shift - 1) + 1, dtype=np.int64)
    points = (least + (steps << shift - 1)).view(np.float64)
    return shift, least, greatest, encode(np.stack([points, -points], axis=1).ravel(), fmt)
