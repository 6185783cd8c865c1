"""TensorFlow Lite's shlo_ref Quantize and Dequantize, defects included. Every float step rounds."""

from dataclasses import dataclass

import numpy as np

from ascend_sim.datapath.stages import stage
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32, INT4, INT8, INT32, Format
from ascend_sim.numbers.rounding import nearest, patch
from ascend_sim.numbers.values import decode, decode_integers, float_codes, integer_codes, wrap
from ascend_sim.operators.shlo.undefined import (
    DIFFERENCE_OVERFLOWS,
    NAN_TO_INTEGER,
    OUT_OF_RANGE,
    outside,
    refuse_undefined,
)


@dataclass(frozen=True)
class ShloPlan:
    """Where the source is undefined, the first such element raises UndefinedResult, unless `x86`."""

    expressed: Format
    storage: Format
    min_value: int
    max_value: int
    x86: bool


def quantize(plan: ShloPlan, x: Array, zero_point: Array, scale_inv: Array) -> Array:
    expressed = plan.expressed
    container = INT8 if plan.storage == INT4 else plan.storage
    values = decode(x.ravel(), expressed)
    product = multiply(values, decode(scale_inv.ravel(), expressed), expressed)
    clamped = clamp_float(add_half(product, values, expressed), plan.min_value, plan.max_value, expressed)
    moved = add_zero_point(truncate(clamped, container), decode_integers(zero_point.ravel(), plan.storage))
    if not plan.x86:
        causes = {
            NAN_TO_INTEGER: np.isnan(clamped),
            OUT_OF_RANGE: outside(np.trunc(clamped), container),
            "adding zero_point overflows int32": outside(moved, INT32),
        }
        refuse_undefined(x.shape, causes)
    y = clamp_integer(narrow(moved, container), plan.min_value, plan.max_value)
    return integer_codes(y, plan.storage).reshape(x.shape)


def dequantize(plan: ShloPlan, x: Array, zero_point: Array, scale: Array) -> Array:
    expressed = plan.expressed
    difference = subtract_zero_point(*(decode_integers(codes.ravel(), plan.storage) for codes in (x, zero_point)))
    if not plan.x86:
        refuse_undefined(x.shape, {DIFFERENCE_OVERFLOWS: outside(difference, INT32)})
    y = multiply(to_expressed(wrap(difference, INT32), expressed), decode(scale.ravel(), expressed), expressed)
    return float_codes(y, expressed).reshape(x.shape)


@stage("shlo.multiply")
def multiply(values: Array, factor: Array, expressed: Format) -> Array:
    """The product, which is exact in float64, rounded."""
    return nearest(values * factor, expressed)


@stage("shlo.add_half")
def add_half(product: Array, x: Array, expressed: Format) -> Array:
    """The half takes the sign of x, not of the product, and the sum is itself rounded."""
    return nearest(product + ((x > 0) - 0.5), expressed)


@stage("shlo.to_expressed")
def to_expressed(integers: Array, expressed: Format) -> Array:
    """An integer becomes a float by way of float32."""
    return nearest(nearest(integers.astype(np.float64), FLOAT32), expressed)


@stage("shlo.clamp_float")
def clamp_float(values: Array, low: int, high: int, expressed: Format) -> Array:
    """The first clamp comes before the zero point, and its limits are rounded. NaN passes."""
    return np.clip(values, *to_expressed(np.array([low, high]), expressed))


@stage("shlo.truncate")
def truncate(values: Array, container: Format) -> Array:
    """Toward zero. Where that is undefined, x86 makes -2^31 of what int32 cannot hold and keeps the low bits."""
    integers = np.trunc(values)
    integers = patch(integers, np.isnan(integers) | outside(integers, INT32), INT32.integer_range[0])
    return wrap(integers.astype(np.int64), container)


@stage("shlo.add_zero_point")
def add_zero_point(integers: Array, zero_point: Array) -> Array:
    """The exact sum."""
    return integers + zero_point


@stage("shlo.narrow")
def narrow(integers: Array, container: Format) -> Array:
    """The sum wraps before the last clamp can catch it. int4 has a whole byte, and so has room."""
    return wrap(integers, container)


@stage("shlo.clamp_integer")
def clamp_integer(integers: Array, low: int, high: int) -> Array:
    """The last clamp."""
    return np.clip(integers, low, high)


@stage("shlo.subtract_zero_point")
def subtract_zero_point(x: Array, zero_point: Array) -> Array:
    """The exact difference."""
    return x - zero_point
