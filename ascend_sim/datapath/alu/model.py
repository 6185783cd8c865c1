"""float32 operations on values. Each rounds once."""

import numpy as np

from ascend_sim.chips.questions import Readings
from ascend_sim.datapath.forked import Signal
from ascend_sim.datapath.paths import Datapath
from ascend_sim.datapath.stages import Stage, stage
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32, INT32, Format
from ascend_sim.numbers.rounding import flush, leading_power, nearest, patch, smallest_normal, spacing, toward_zero
from ascend_sim.numbers.values import decode


def divide(dp: Datapath, numerator: Signal, divisor: Signal, step: Stage[..., Array] | None = None) -> Signal:
    flushes = dp.features.divider_flushes
    return dp.each(lambda readings, a, b: (step or quotient)(a, b, flushes, readings), numerator, divisor)


def divide_precisely(dp: Datapath, numerator: Signal, divisor: Signal) -> Signal:
    return dp.each(lambda readings, a, b: precise_quotient(a, b, readings), numerator, divisor)


def divide_scalars(dp: Datapath, numerator: Signal, divisor: Signal) -> Signal:
    return dp.each(lambda readings, a, b: scalar_quotient(a, b, readings), numerator, divisor)


def to_float32(codes: Array, fmt: Format) -> Array:
    return widen_int32(codes) if fmt == INT32 else widen(codes, fmt)


def multiply(dp: Datapath, left: Signal, right: Signal, step: Stage[..., Array] | None = None) -> Signal:
    return dp.each(lambda _, a, b: (step or product)(a, b), left, right)


@stage("alu.widen")
def widen(codes: Array, fmt: Format) -> Array:
    """To float32, exactly."""
    return decode(codes, fmt)


@stage("alu.widen_int32")
def widen_int32(codes: Array) -> Array:
    """To the nearest float32."""
    return nearest(decode(codes, INT32), FLOAT32)


@stage("alu.add_int32")
def int32_total(left: Array, right: Array) -> Array:
    """The low 32 bits of the sum."""
    return left + right


@stage("alu.multiply")
def product(left: Array, right: Array) -> Array:
    """The product, as a float32."""
    return nearest(left * right, FLOAT32)


@stage("alu.divide")
def quotient(numerator: Array, divisor: Array, flushes: bool, readings: Readings) -> Array:
    """The divider's quotient. It is specified only to one ulp."""
    if flushes:
        return _flushed_quotient(numerator, divisor, readings.divider, readings)
    return _rounded(numerator, divisor, numerator / divisor, readings.divider)


@stage("alu.divide_precisely")
def precise_quotient(numerator: Array, divisor: Array, readings: Readings) -> Array:
    """The 950's quotient in precision mode. It is correctly rounded, and flushes as the divider does."""
    return _flushed_quotient(numerator, divisor, "nearest", readings)


@stage("alu.divide_scalars")
def scalar_quotient(numerator: Array, divisor: Array, readings: Readings) -> Array:
    """The scalar unit's quotient. No document gives its accuracy."""
    return _rounded(numerator, divisor, numerator / divisor, readings.scalar_divider)


def _flushed_quotient(numerator: Array, divisor: Array, rounding: str, readings: Readings) -> Array:
    """A subnormal operand or result is a zero."""
    top, bottom = flush(numerator, FLOAT32), flush(divisor, FLOAT32)
    ratio = top / bottom
    judged = ratio if readings.divider_flush_test == "before_rounding" else nearest(ratio, FLOAT32)
    result = _rounded(top, bottom, ratio, rounding)
    tiny = np.minimum(np.abs(judged), np.abs(result)) < smallest_normal(FLOAT32)
    result = patch(result, tiny, ratio * 0.0)
    if readings.divider_flush_sign == "positive":
        return patch(result, tiny & ((ratio != 0) | (top != numerator)), 0.0)
    return result


def _rounded(numerator: Array, divisor: Array, ratio: Array, reading: str) -> Array:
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
