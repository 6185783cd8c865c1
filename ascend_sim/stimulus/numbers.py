"""Between the numbers that a spec names and the codes of a format."""

import functools
import math
import re
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.datapath.codec import encode
from ascend_sim.numbers.dtypes import Array, code_dtype
from ascend_sim.numbers.formats import Format
from ascend_sim.numbers.rounding import nearest, quietly
from ascend_sim.numbers.values import decode, default_nan

Literal: TypeAlias = int | float | str  # a number, or a code in hex

_HEX_CODE = re.compile(r"0x[0-9a-f][0-9a-f_]*", re.IGNORECASE)


@functools.cache
def magnitudes(fmt: Format) -> tuple[float, float]:
    """The least positive and the greatest finite value. float64's subnormals are left out: a host may flush them."""
    if not fmt.is_float:
        return 1.0, float(fmt.integer_range[1])
    codes = range(1 << fmt.bits) if fmt.bits <= 8 else [1 << 52 if fmt.bits == 64 else 1, _infinity(fmt) - 1]
    values = decode(np.array(codes, code_dtype(fmt)), fmt)
    positive = values[np.isfinite(values) & (values > 0)]
    return float(positive.min()), float(positive.max())


def value_range(fmt: Format) -> tuple[float, float]:
    least, largest = magnitudes(fmt)
    if not fmt.is_float:
        return float(fmt.integer_range[0]), largest
    return -largest if fmt.has_sign else least, largest


def float64_bits(value: float) -> int:
    return int(np.float64(value).view(np.int64))


def low_bits(integers: Array, fmt: Format) -> Array:
    codes = integers.astype(code_dtype(fmt))
    return codes & (1 << fmt.bits) - 1 if fmt.bits < 8 else codes


def literal_codes(literals: Sequence[Literal], fmt: Format, argument: str) -> tuple[int, ...]:
    """A number is rounded to a float format, but never changed into another integer, an infinity or a NaN."""
    numbers = [literal for literal in literals if not isinstance(literal, str)]
    codes = iter(_float_codes(numbers, fmt, argument) if fmt.is_float else _integer_codes(numbers, fmt, argument))
    return tuple(_hex_code(literal, fmt, argument) if isinstance(literal, str) else next(codes) for literal in literals)


@functools.cache
def special_codes(fmt: Format) -> tuple[int, ...]:
    """Zeros, the ends of the range, the smallest steps, and such infinities and NaNs as the format has."""
    if not fmt.is_float:
        low, high = fmt.integer_range
        return tuple(sorted({value % (1 << fmt.bits) for value in (0, 1, -1, low, high)}))
    if not fmt.has_sign:
        return 0, 1, fmt.bias, default_nan(fmt) - 1, default_nan(fmt)
    sign, largest = 1 << fmt.bits - 1, magnitudes(fmt)[1]
    positive = encode(np.array([0.0, largest, math.inf, math.nan]), fmt).tolist()
    return tuple(sorted({code & sign - 1 | bit for code in (*positive, 1) for bit in (0, sign)}))


def _infinity(fmt: Format) -> int:
    return (1 << fmt.exponent_bits) - 1 << fmt.fraction_bits


@quietly
def _float_codes(numbers: list[int | float], fmt: Format, argument: str) -> list[int]:
    try:
        values = np.array(numbers, np.float64)
    except OverflowError:
        raise InvalidArgument(f"{argument} holds an integer that is beyond the range of {fmt}") from None
    codes = encode(values, fmt)
    stored = decode(codes, fmt)
    lost = (np.isnan(stored) != np.isnan(values)) | (np.isinf(stored) != np.isinf(values))
    if not fmt.has_nan:  # Such a format clamps an overflow, which would hide it.
        lost |= np.isinf(nearest(values, fmt))
    if not fmt.has_sign:
        lost |= values <= 0
    if lost.any():
        low, high = value_range(fmt)
        raise InvalidArgument(f"{argument} holds {numbers[lost.argmax()]}; allowed for {fmt}: {low:g} to {high:g}")
    return codes.tolist()


def _integer_codes(numbers: list[int | float], fmt: Format, argument: str) -> list[int]:
    low, high = fmt.integer_range
    for number in numbers:
        if not low <= number <= high or number != int(number):
            raise InvalidArgument(f"{argument} holds {number}; allowed for {fmt}: integers from {low} to {high}")
    return [int(number) % (1 << fmt.bits) for number in numbers]


def _hex_code(text: str, fmt: Format, argument: str) -> int:
    if not _HEX_CODE.fullmatch(text.strip()) or (code := int(text.replace("_", ""), 16)) >> fmt.bits:
        raise InvalidArgument(
            f"{argument} holds {text!r}; allowed for {fmt}: a number without quotes, "
            f'or a code from "{fmt.hex(0)}" to "{fmt.hex((1 << fmt.bits) - 1)}"'
        )
    return code
