"""Codes and scale words as text: in hex, as values, and field by field."""

import math
from typing import NamedTuple

import numpy as np

from ascend_sim.base.phrases import count_of
from ascend_sim.numbers.boxes import Index, crop
from ascend_sim.numbers.dtypes import Array, as_tensor, code_dtype, codes_of, format_of
from ascend_sim.numbers.formats import FLOAT32, HIFLOAT8, UINT64, Format
from ascend_sim.numbers.rounding import hifloat8_fraction_bits
from ascend_sim.numbers.scale_word import OFFSET, SCALE, SHIFT_COUNT, SHIFT_ENABLE, SIGNED
from ascend_sim.numbers.values import decode, decode_integers, default_nan

# HiFloat8's dot field by the number of exponent bits that follow it.
_DOT_WIDTHS = (4, 3, 2, 2, 2)
_FIRST_NORMAL_HIFLOAT8 = 0x08


class BitField(NamedTuple):
    name: str
    high: int
    low: int
    raw: int
    meaning: str

    @property
    def bits(self) -> str:
        return str(self.low) if self.high == self.low else f"{self.high}:{self.low}"


def describe_code(code: int, fmt: Format) -> str:
    """Such as "0x3C00 (1.0)"."""
    return f"{fmt.hex(code)} ({value_text(code, fmt)})"


def value_text(code: int, fmt: Format) -> str:
    """Integers are exact. Nine digits tell any two floats of up to 32 bits apart."""
    codes = np.array([code], code_dtype(fmt))
    if not fmt.is_float:
        return str(decode_integers(codes, fmt)[0])
    value = float(decode(codes, fmt)[0])
    return repr(value if fmt.bits == 64 else float(f"{value:.9g}"))


def describe_element(name: str, tensor: Array, index: Index) -> str:
    label = f"{name}{list(index)}" if index else name
    return f"{label} = {describe_code(code_at(tensor, index), format_of(tensor))}"


def describe_word(name: str, words: Array, column: int) -> str:
    """The word of this column: its own, or the only one."""
    at = column if words.size > 1 else 0
    word = code_at(words, (at,))
    fields = {field.name: field.meaning for field in scale_word_fields(word)}
    byte = "signed" if fields["signed"] == "yes" else "unsigned"
    return f"{name}[{at}] = {UINT64.hex(word)} (scale {fields['scale']}, offset {fields['offset']}, {byte} bytes)"


def code_at(tensor: Array, index: Index) -> int:
    return codes_of(crop(tensor, tuple(slice(at, at + 1) for at in index))).item()


def scale_word_fields(word: int) -> list[BitField]:
    def raw(field: tuple[int, int]) -> int:
        return word >> field[0] & (1 << field[1]) - 1

    offset = raw(OFFSET) - (raw(OFFSET) >> OFFSET.width - 1 << OFFSET.width)
    unused_from = SIGNED.lowest_bit + 1
    rows = [
        ("unused", (unused_from, 64 - unused_from), "ignored"),
        ("signed", SIGNED, "yes" if raw(SIGNED) else "no"),
        ("offset", OFFSET, str(offset)),
        ("shift enable", SHIFT_ENABLE, f"{'on' if raw(SHIFT_ENABLE) else 'off'} (ascend910b only)"),
        ("shift count", SHIFT_COUNT, f"{raw(SHIFT_COUNT) + 1}, when enabled"),
        ("scale", SCALE, value_text(raw(SCALE) << SCALE.lowest_bit, FLOAT32)),
        ("unused", (0, SCALE.lowest_bit), "ignored"),
    ]
    return [BitField(name, field[0] + field[1] - 1, field[0], raw(field), meaning) for name, field, meaning in rows]


def code_fields(code: int, fmt: Format) -> list[BitField]:
    """From the top bit down."""
    if not fmt.is_float:
        return [BitField("value", fmt.bits - 1, 0, code, value_text(code, fmt))]
    if fmt.kind == "power":
        return [
            BitField("exponent", fmt.bits - 1, 0, code, "NaN" if code == default_nan(fmt) else f"2^{code - fmt.bias}")
        ]
    sign = ("sign", 1, "negative" if code >> fmt.bits - 1 else "positive")
    fields, top = [], fmt.bits
    for name, width, meaning in [sign, *(_hifloat8_layout(code) if fmt.kind == "tapered" else _ieee_layout(code, fmt))]:
        if width:
            top -= width
            fields.append(BitField(name, top + width - 1, top, code >> top & (1 << width) - 1, meaning))
    return fields


def _ieee_layout(code: int, fmt: Format) -> list[tuple[str, int, str]]:
    exponent, fraction = divmod(code % (1 << fmt.bits - 1), 1 << fmt.fraction_bits)
    power = f"2^{max(exponent, 1) - fmt.bias}{'' if exponent else ', subnormal'}"
    significand = f"{int(exponent > 0)} + {fraction}/{1 << fmt.fraction_bits}"
    if not math.isfinite(value := float(value_text(code, fmt))):
        power, significand = "all ones", "NaN" if math.isnan(value) else "infinity"
    return [("exponent", fmt.exponent_bits, power), ("mantissa", fmt.fraction_bits, significand)]


def _hifloat8_layout(code: int) -> list[tuple[str, int, str]]:
    magnitude = code & 0x7F
    value = float(decode(np.array([magnitude], np.uint8), HIFLOAT8)[0])
    exponent = math.frexp(min(value, 2.0**15))[1] - 1
    if magnitude < _FIRST_NORMAL_HIFLOAT8:
        special = "NaN" if code else "zero"
        return [("dot", 4, "denormal"), ("exponent", 3, f"2^{exponent}" if magnitude else special)]
    exponent_bits, fraction_bits = abs(exponent).bit_length(), hifloat8_fraction_bits(exponent)
    significand = "infinity" if math.isinf(value) else f"1 + {magnitude % (1 << fraction_bits)}/{1 << fraction_bits}"
    return [
        (
            "dot",
            _DOT_WIDTHS[exponent_bits],
            count_of(exponent_bits, "exponent bit") if exponent_bits else "no exponent bits: 2^0",
        ),
        ("exponent", exponent_bits, f"2^{exponent}"),
        ("mantissa", fraction_bits, significand),
    ]


def values(x: Array) -> Array:
    """The numbers that an array's codes stand for, as float64. Only 64-bit integers past 2^53 are rounded."""
    tensor = as_tensor(x, "x")
    return decode(codes_of(tensor), format_of(tensor))
