"""Exact arithmetic on float64: where each format's values lie, and rounding onto them.

Every value of the formats up to float32, and every product or quotient of two, is a normal float64. So
scaling by a power of two is exact here, and a process that flushes subnormals gets the same results.
"""

import functools
import math
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import numpy as np

from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT64, Format

P = ParamSpec("P")
R = TypeVar("R")

HIFLOAT8_EXPONENTS = range(-22, 16)
_HIFLOAT8_MIN_NORMAL_EXPONENT = -15
_FLOAT64_EXPONENT_FIELD = np.float64(np.inf).view(np.uint64)
_FLOAT64_TOP_BINADE = math.ldexp(1, FLOAT64.bias)
_TO_INTEGER: dict[str, Callable[[Array], Array]] = {"rint": np.rint, "trunc": np.trunc, "floor": np.floor}


def quietly(function: Callable[P, R]) -> Callable[P, R]:
    """Infinities and NaN are ordinary data, so every entry point of the model is decorated with this."""

    @functools.wraps(function)
    def quiet(*args: P.args, **kwargs: P.kwargs) -> R:
        # A new errstate for each call: in NumPy 1 it holds the state to restore, so calls cannot share one.
        with np.errstate(all="ignore"):
            return function(*args, **kwargs)

    return quiet


def hifloat8_fraction_bits(exponent: int) -> int:
    distance = abs(exponent)
    return 3 if distance < 4 else 2 if distance < 8 else 1 if distance < 16 else 0


_HIFLOAT8_SPACINGS = np.array([math.ldexp(1, e - hifloat8_fraction_bits(e)) for e in HIFLOAT8_EXPONENTS])


def smallest_normal(fmt: Format) -> float:
    return math.ldexp(1, _HIFLOAT8_MIN_NORMAL_EXPONENT if fmt.kind == "tapered" else (fmt.kind != "power") - fmt.bias)


def largest_finite(fmt: Format) -> float:
    if fmt.kind == "tapered":
        return math.ldexp(1, HIFLOAT8_EXPONENTS[-1])
    last_place = math.ldexp(1, -fmt.fraction_bits)
    if fmt.kind == "finite":
        return math.ldexp(2 - 2 * last_place, fmt.bias + 1)
    return math.ldexp(2 - last_place, 2**fmt.exponent_bits - 1 - fmt.bias if fmt.kind == "bare" else fmt.bias)


def patch(values: Array, mask: Array, replacement: Array | float) -> Array:
    """`np.where` for a mask that is seldom set: with nothing to replace, `values` itself comes back."""
    return np.where(mask, replacement, values) if mask.any() else values


def leading_power(values: Array) -> Array:
    """The largest power of two that each magnitude reaches. Zero gives 0; inf and NaN give inf."""
    # Keeping the float64's exponent field alone is several times faster than frexp and ldexp.
    return (values.view(np.uint64) & _FLOAT64_EXPONENT_FIELD).view(np.float64)


def spacing(values: Array, fmt: Format) -> Array:
    """The gap between the two values of `fmt` around each value, as if the exponent had no upper limit."""
    if not fmt.is_float:
        return np.ones(values.shape)
    if fmt.kind == "tapered":
        exponents = np.frexp(values)[1] - 1
        return _HIFLOAT8_SPACINGS.take(exponents - HIFLOAT8_EXPONENTS[0], mode="clip")
    # The upper bound gives an infinity a finite gap, so that it survives rounding.
    return leading_power(values).clip(smallest_normal(fmt), _FLOAT64_TOP_BINADE) * math.ldexp(1, -fmt.fraction_bits)


def to_multiple(values: Array, unit: Array | float, mode: str) -> Array:
    """Round to a multiple of a power of two by "rint", "trunc" or "floor". A zero keeps the value's sign."""
    return _TO_INTEGER[mode](values / unit) * unit


def modulo(integers: Array, modulus: float) -> Array:
    """Whole numbers modulo a power of two up to 2^53. The result is a float64, so the subtraction is exact."""
    return integers - to_multiple(integers, modulus, "floor")


def nearest(values: Array, fmt: Format) -> Array:
    """IEEE 754's default rounding: ties to even, subnormals kept, overflow to infinity.

    A float64 sum or quotient of two values of `fmt` may be given: 53 bits are more than twice 24 plus 2,
    so its own rounding cannot change this one.
    """
    if fmt.bits == 64:
        return values
    rounded = to_multiple(values, spacing(values, fmt), "rint")
    return patch(rounded, np.abs(rounded) > largest_finite(fmt), rounded * np.inf)


def toward_zero(values: Array, fmt: Format) -> Array:
    """IEEE 754's rounding toward zero, under which a finite value stays finite."""
    cut, limit = to_multiple(values, spacing(values, fmt), "trunc"), largest_finite(fmt)
    return patch(np.clip(cut, -limit, limit), np.isinf(values), values)


def flush(values: Array, fmt: Format) -> Array:
    """Magnitudes below the smallest normal become zeros of their sign."""
    return patch(values, np.abs(values) < smallest_normal(fmt), values * 0.0)


def add_to_odd(a: Array, b: Array) -> Array:
    """a + b, where an inexact sum takes the float64 neighbour whose last bit is 1.

    That bit stands for all the lost ones, so rounding the result to 51 bits or fewer equals rounding the exact sum.
    """
    total = a + b
    b_part = total - a
    error = (a - (total - b_part)) + (b - b_part)  # Knuth's two-sum: exactly what the addition lost
    move = (np.abs(error) > 0) & (total.view(np.uint64) & np.uint64(1) == 0)
    return np.where(move, np.nextafter(total, error * np.inf), total) if move.any() else total
