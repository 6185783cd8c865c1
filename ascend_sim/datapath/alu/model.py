"""The vector unit's float32 divider, which is specified only to one ulp."""

import numpy as np

from ascend_sim.dtypes import Array
from ascend_sim.formats import FLOAT32
from ascend_sim.model.rounding import flush, leading_power, nearest, patch, smallest_normal, spacing, toward_zero
from ascend_sim.questions import Readings


def divide(numerator: Array, divisor: Array, readings: Readings) -> Array:
    """The divider that keeps subnormals."""
    return _quotient(numerator, divisor, numerator / divisor, readings.divider)


def divide_flushing(numerator: Array, divisor: Array, readings: Readings) -> Array:
    """The divider for which a subnormal operand or result is a zero."""
    top, bottom = flush(numerator, FLOAT32), flush(divisor, FLOAT32)
    ratio = top / bottom
    judged = ratio if readings.divider_flush_test == "before_rounding" else nearest(ratio, FLOAT32)
    quotient = _quotient(top, bottom, ratio, readings.divider)
    tiny = np.minimum(np.abs(judged), np.abs(quotient)) < smallest_normal(FLOAT32)
    quotient = patch(quotient, tiny, ratio * 0.0)
    if readings.divider_flush_sign == "positive":
        return patch(quotient, tiny & ((ratio != 0) | (top != numerator)), 0.0)
    return quotient


def _quotient(numerator: Array, divisor: Array, ratio: Array, reading: str) -> Array:
    """`ratio` is the float64 quotient. It serves as the exact one, which lies further from any float32 that it
    does not equal than float64's rounding can move it."""
    correct = nearest(ratio, FLOAT32)
    if reading == "nearest":
        return correct
    top, bottom = (np.abs(operand) / leading_power(operand) for operand in (numerator, divisor))
    free = np.isfinite(correct) & (correct != 0) & (bottom != 1) & (top != bottom)
    if reading == "toward_zero":
        return np.where(free, toward_zero(ratio, FLOAT32), correct)
    # Just below a power of two the gap is half as wide as above it.
    step = spacing(correct, FLOAT32) if reading == "ulp_above" else -spacing(np.nextafter(correct, 0), FLOAT32)
    return np.where(free, nearest(np.copysign(np.abs(correct) + step, correct), FLOAT32), correct)
