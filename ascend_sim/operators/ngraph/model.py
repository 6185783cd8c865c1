"""nGraph's reference Quantize and Dequantize, defects included. Each float step rounds to the real type.

A process may flush float64 subnormals, so the two steps that can meet one work from the codes.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ascend_sim.datapath.stages import stage
from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.numbers.formats import FLOAT64, INT32, Format
from ascend_sim.numbers.rounding import modulo, nearest, patch
from ascend_sim.numbers.values import decode, decode_integers, float_codes, integer_codes, sign_bit, wrap
from ascend_sim.operators.shlo.undefined import (
    DIFFERENCE_OVERFLOWS,
    NAN_TO_INTEGER,
    OUT_OF_RANGE,
    outside,
    refuse_undefined,
)

_LAST_PLACE = -1074  # a float64 subnormal is a whole number of 2^-1074
_TINY = -1000  # every round mode treats a nonzero quotient below 2^-1000 as it treats 2^-1000
NGRAPH_ROUND_MODES = (
    "ROUND_NEAREST_TOWARD_INFINITY",
    "ROUND_NEAREST_TOWARD_ZERO",
    "ROUND_NEAREST_UPWARD",
    "ROUND_NEAREST_DOWNWARD",
    "ROUND_NEAREST_TOWARD_EVEN",
    "ROUND_TOWARD_INFINITY",
    "ROUND_TOWARD_ZERO",
    "ROUND_UP",
    "ROUND_DOWN",
)


@dataclass(frozen=True)
class NgraphPlan:
    """Where the source is undefined, the first such element raises UndefinedResult, unless `x86`."""

    real: Format
    quantized: Format
    axes: tuple[int, ...]  # ascending, without repeats
    round_mode: str  # one of NGRAPH_ROUND_MODES; "" for dequantize
    x86: bool


def quantize(plan: NgraphPlan, x: Array, scale: Array, zero_point: Array) -> Array:
    real, quantized = plan.real, plan.quantized
    scale, zero_point = (spread_over_axes(parameter, x.shape, plan.axes) for parameter in (scale, zero_point))
    rounded = round_quotient(divide(x.ravel(), scale, real), plan.round_mode, real)
    clamped = clamp(add_zero_point(rounded, decode(zero_point, quantized), real), quantized, real)
    if not plan.x86:
        refuse_undefined(x.shape, {NAN_TO_INTEGER: np.isnan(clamped), OUT_OF_RANGE: outside(clamped, INT32)})
    return write_integer(clamped, quantized).reshape(x.shape)


def dequantize(plan: NgraphPlan, x: Array, scale: Array, zero_point: Array) -> Array:
    scale, zero_point = (spread_over_axes(parameter, x.shape, plan.axes) for parameter in (scale, zero_point))
    difference = subtract_zero_point(*(decode_integers(codes.ravel(), plan.quantized) for codes in (x, zero_point)))
    if not plan.x86:
        refuse_undefined(x.shape, {DIFFERENCE_OVERFLOWS: outside(difference, INT32)})
    return multiply(to_real(wrap(difference, INT32), plan.real), scale, plan.real).reshape(x.shape)


@stage("ngraph.spread_over_axes")
def spread_over_axes(parameter: Array, shape: Shape, axes: tuple[int, ...]) -> Array:
    """For each element, in row-major order, the parameter at its coordinates on the axes."""
    sizes = [size if axis in axes else 1 for axis, size in enumerate(shape)]
    return np.broadcast_to(parameter.reshape(sizes), shape).ravel()


@stage("ngraph.divide")
def divide(x_codes: Array, scale_codes: Array, real: Format) -> Array:
    """A true division. A nonzero float64 quotient below 2^-1000 comes back at about that size."""
    if real != FLOAT64:
        return nearest(decode(x_codes, real) / decode(scale_codes, real), real)
    (top, top_exponent), (bottom, bottom_exponent) = _split(x_codes), _split(scale_codes)
    ratio, exponent = top / bottom, top_exponent - bottom_exponent
    # Up to half of the last place a quotient rounds to zero. The ratio is a power of two only when it is exact.
    underflows = np.ldexp(np.abs(ratio), np.clip(exponent - (_LAST_PLACE - 1), -2, 2)) <= 1
    return np.where(underflows, ratio * 0.0, np.ldexp(ratio, np.maximum(exponent, _TINY)))


@stage("ngraph.round_quotient")
def round_quotient(q: Array, round_mode: str, real: Format) -> Array:
    """The nearest modes add a half and round that sum, so they depart from their names at a few inputs."""

    def up(values: Array) -> Array:
        return np.floor(nearest(values + 0.5, real))

    def down(values: Array) -> Array:
        return np.ceil(nearest(values - 0.5, real))

    formulas: dict[str, Callable[[], Array]] = {
        "ROUND_NEAREST_TOWARD_INFINITY": lambda: np.copysign(up(np.abs(q)), q),
        "ROUND_NEAREST_TOWARD_ZERO": lambda: np.copysign(down(np.abs(q)), q),
        "ROUND_NEAREST_UPWARD": lambda: up(q),
        "ROUND_NEAREST_DOWNWARD": lambda: down(q),
        "ROUND_NEAREST_TOWARD_EVEN": lambda: np.where(modulo(up(q), 2) == 0, up(q), down(q)),
        "ROUND_TOWARD_INFINITY": lambda: np.copysign(np.ceil(np.abs(q)), q),
        "ROUND_TOWARD_ZERO": lambda: np.trunc(q),
        "ROUND_UP": lambda: np.ceil(q),
        "ROUND_DOWN": lambda: np.floor(q),
    }
    return formulas[round_mode]()


@stage("ngraph.add_zero_point")
def add_zero_point(rounded: Array, zero_point: Array, real: Format) -> Array:
    """A float addition, after the rounding and before the clamp."""
    return nearest(rounded + nearest(zero_point, real), real)


@stage("ngraph.clamp")
def clamp(values: Array, quantized: Format, real: Format) -> Array:
    """The limits are rounded too: in float32 int32's upper one is 2^31. NaN passes."""
    return np.clip(values, *nearest(np.array(quantized.integer_range, np.float64), real))


@stage("ngraph.write_integer")
def write_integer(values: Array, quantized: Format) -> Array:
    """The code. Where that is undefined, x86 gives 2^31 - 1 for 2^31, and the low bits of -2^31 for NaN."""
    low, high = INT32.integer_range
    return integer_codes(patch(np.minimum(values, high), np.isnan(values), low).astype(np.int64), quantized)


@stage("ngraph.subtract_zero_point")
def subtract_zero_point(x: Array, zero_point: Array) -> Array:
    """The exact difference."""
    return x - zero_point


@stage("ngraph.to_real")
def to_real(integers: Array, real: Format) -> Array:
    """The difference is rounded before the product."""
    return nearest(integers.astype(np.float64), real)


@stage("ngraph.multiply")
def multiply(difference: Array, scale_codes: Array, real: Format) -> Array:
    """The code of the rounded product."""
    codes = float_codes(nearest(difference * decode(scale_codes, real), real), real)
    if real != FLOAT64:
        return codes
    # The difference is a whole number, so only a subnormal scale can give a subnormal product.
    subnormal, last_places = _subnormals(scale_codes)
    product = difference * last_places
    count = np.abs(product)
    exact = count.astype(np.uint64) + np.signbit(product) * np.uint64(sign_bit(real))
    rescaled = np.where(count < 2**real.fraction_bits, exact, float_codes(np.ldexp(product, _LAST_PLACE), real))
    return np.where(subnormal, rescaled, codes)


def _subnormals(codes: Array) -> tuple[Array, Array]:
    """Which float64 codes are subnormal or zero, and for those the signed number of last places."""
    sign, count = np.divmod(codes, np.uint64(sign_bit(FLOAT64)))
    subnormal = count < 2**FLOAT64.fraction_bits
    return subnormal, (count * subnormal).astype(np.float64) * (1 - 2.0 * sign)


def _split(codes: Array) -> tuple[Array, Array]:
    """Each float64 as a significand in [1/2, 1) and an exponent. Zero, inf and NaN are their own significand."""
    subnormal, last_places = _subnormals(codes)
    significand, exponent = np.frexp(np.where(subnormal, last_places, decode(codes, FLOAT64)))
    return significand, exponent + subnormal * _LAST_PLACE
