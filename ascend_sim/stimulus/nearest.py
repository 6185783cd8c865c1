"""Rounding drawn numbers to a format: the model's rounding, made several times faster for finite values."""

import functools
import math

import numpy as np

from ascend_sim.datapath.codec import encode
from ascend_sim.native._c_ref import lib
from ascend_sim.native.drawing import mapped
from ascend_sim.numbers.dtypes import Array, code_dtype
from ascend_sim.numbers.formats import FLOAT64, Format
from ascend_sim.stimulus.numbers import float64_bits, low_bits, magnitudes, value_range

_HIFLOAT8_FRACTION_BITS = 3  # at most


def nearest_codes(values: Array, fmt: Format) -> Array:
    """The code of the finite value nearest to each float64, none of which may be NaN."""
    if not fmt.is_float:
        low, high = fmt.integer_range
        ceiling = float(high) if fmt.bits < 64 else math.nextafter(float(high), 0)  # float(high) is high + 1 there
        return low_bits(np.clip(np.rint(values), float(low), ceiling).astype(np.int64 if low else np.uint64), fmt)
    values = np.asarray(values, np.float64)
    if fmt.bits <= 16:
        codes = mapped(lib.asimpy_look_up, values if fmt.has_sign else np.maximum(values, 0.0), np.uint16, *_table(fmt))
        return codes.astype(code_dtype(fmt), copy=False)
    if fmt == FLOAT64:
        return np.clip(values, *value_range(fmt)).view(np.uint64)
    return mapped(lib.asimpy_nearest_float32, values, np.uint32)


@functools.cache
def _table(fmt: Format) -> tuple[int, int, int, Array]:
    """The model's code for each multiple of a quarter of a last place, positive then negative."""
    shift = FLOAT64.fraction_bits - (fmt.fraction_bits or _HIFLOAT8_FRACTION_BITS) - 1
    least, greatest = float64_bits(magnitudes(fmt)[0] / 4), float64_bits(magnitudes(fmt)[1])
    steps = np.arange((greatest - least >> shift - 1) + 1, dtype=np.int64)
    points = (least + (steps << shift - 1)).view(np.float64)
    return shift, least, greatest, encode(np.stack([points, -points], axis=1).ravel(), fmt).astype(np.uint32)
