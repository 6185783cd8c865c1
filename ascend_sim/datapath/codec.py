"""Rounding any value into a format, for the code around the model: stimulus, reports and checks."""

import numpy as np

from ascend_sim.chips.questions import Readings
from ascend_sim.datapath.convert.model import (
    SATURATING,
    Edges,
    hybrid_overflow_from,
    nearest_mode,
    to_float,
    to_integer,
)
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32, FLOAT64, Format
from ascend_sim.numbers.rounding import nearest, patch, quietly, smallest_normal
from ascend_sim.numbers.values import float_codes, sign_bit

_DEFAULTS = Readings()


@quietly
def encode(values: Array | float, fmt: Format, round_mode: str = "rint", *, saturate: bool = False) -> Array:
    """Round each value once into `fmt`, as Cast does under the default readings.

    For HiFloat8 "rint" means "round", and "hybrid" acts on the nearest float32. float32 and float64 never saturate.
    A bare power of two takes the rounded magnitude, where Cast copies the exponent.
    """
    shaped = np.asarray(values, np.float64)
    flat = shaped.ravel()
    if fmt == FLOAT64:
        return float_codes(flat, fmt).reshape(shaped.shape)
    flat = _lift_subnormals(flat)
    if not fmt.is_float:
        return to_integer(flat, fmt, round_mode, saturate).reshape(shaped.shape)
    if round_mode == "rint":
        round_mode = nearest_mode(fmt)
    elif round_mode == "hybrid":
        flat = nearest(flat, FLOAT32)
    edges = Edges(overflow_from=hybrid_overflow_from(round_mode, _DEFAULTS))
    return to_float(flat, fmt, round_mode, SATURATING if saturate and fmt != FLOAT32 else edges).reshape(shaped.shape)


def _lift_subnormals(values: Array) -> Array:
    """The host may read a float64 subnormal as zero. The smallest normal rounds alike in every narrower format."""
    magnitude_bits = values.view(np.uint64) & np.uint64(sign_bit(FLOAT64) - 1)
    subnormal = (magnitude_bits > 0) & (magnitude_bits < 2**FLOAT64.fraction_bits)
    return patch(values, subnormal, np.copysign(smallest_normal(FLOAT64), values))
