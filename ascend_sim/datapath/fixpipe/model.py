"""The Fixpipe: it scales and narrows each accumulator on its way out of the Cube."""

import math
from dataclasses import replace

import numpy as np

from ascend_sim.dtypes import Array
from ascend_sim.formats import E4M3, FLOAT32, HIFLOAT8, INT8, INT16, INT32, UINT8, Format
from ascend_sim.model.conversion import SATURATING, Edges, Source, hybrid_overflow_from, round_value, to_float, zero_nan
from ascend_sim.model.rounding import flush, largest_finite, nearest, patch, quietly, toward_zero
from ascend_sim.model.scale_word import OFFSET, OFFSET_RANGE, SCALE, SHIFT_COUNT, SHIFT_ENABLE, SIGNED
from ascend_sim.model.stages import Stage
from ascend_sim.model.values import decode, float_codes, integer_codes, wrap
from ascend_sim.plans import FixpipePlan
from ascend_sim.questions import Readings


@quietly
def fixpipe(plan: FixpipePlan, acc: Array, words: Array | None) -> Array:
    readings, acc = plan.chip.readings, np.ascontiguousarray(acc)
    if plan.mode.name == "NoQuant" and (plan.source == INT32 or readings.noquant_float32 == "copy"):
        return copy_accumulator(acc, plan.source, plan.relu, readings)
    if words is not None:
        words = select_words(words, acc.shape[1])
    x = read_accumulator(acc, plan.source)
    if plan.source == INT32:
        if words is not None and plan.chip.features.fixpipe_shift:
            x = shift_accumulator(x, words, readings)
        x = int_to_float(x, readings.int_to_float)
    scale = np.ones(1) if words is None else multiplier(words, readings)
    product = round_product(exact_product(x, scale, plan.relu, readings), product_rounding(plan, readings))
    return narrow(plan, product, acc, words)


def multiplier(words: Array, readings: Readings) -> Array:
    """A scale with a hidden bit is a normal number however small, so it is never flushed."""
    scale = unpack_scale(words, readings.special_scale)
    return flush_subnormals(scale, readings.float32_subnormals) if readings.special_scale == "ieee" else scale


def exact_product(x: Array, scale: Array, with_relu: bool, readings: Readings) -> Array:
    x = flush_subnormals(x, readings.float32_subnormals)
    product = multiply(x, scale, readings.zero_product_sign)
    return flush_subnormals(relu(x, product, readings) if with_relu else product, readings.float32_subnormals)


def product_rounding(plan: FixpipePlan, readings: Readings) -> str:
    needs_float32_bits = plan.mode.round_mode == "hybrid"
    return "rint" if needs_float32_bits and readings.product_rounding == "exact" else readings.product_rounding


def narrow(plan: FixpipePlan, product: Array, acc: Array, words: Array | None) -> Array:
    if words is not None and not plan.target.is_float:
        return _to_byte(product, words, plan.chip.readings)
    source = Source(acc, FLOAT32) if plan.source == FLOAT32 else None
    return to_float(product, plan.target, plan.mode.round_mode, choose_edges(plan), source)


def _to_byte(product: Array, words: Array, readings: Readings) -> Array:
    moved = add_offset(clamp_to_nine_bits(round_to_integer(product)), unpack_offset(words))
    return write_byte(clamp_to_byte(moved, unpack_signed(words)), product, readings.byte_nan)


def _to_float32(values: Array, rounding: str) -> Array:
    if rounding == "exact":
        return values
    return nearest(values, FLOAT32) if rounding == "rint" else toward_zero(values, FLOAT32)


@Stage
def copy_accumulator(acc: Array, fmt: Format, with_relu: bool, readings: Readings) -> Array:
    """NoQuant: the bits that ReLU lets through are copied, NaN payloads too."""
    y = acc.copy()
    if with_relu:
        x = decode(acc, fmt)
        changed = (x < 0) | (np.isnan(x) & (readings.relu_nan == "zero"))
        y[changed] = float_codes(relu(x, x, readings)[changed], fmt) if fmt.is_float else 0
    return y


@Stage
def select_words(words: Array, columns: int) -> Array:
    """The word of each column: its own, or the only one."""
    return np.broadcast_to(words, columns)


@Stage
def unpack_scale(words: Array, special_scale: str) -> Array:
    """M1, from bits 31:13."""
    bits = SCALE.place(SCALE.read(words))
    if special_scale == "ieee":
        return decode(bits.astype(np.uint32), FLOAT32)
    sign_and_field, fraction = np.divmod(bits.astype(np.int64), 2**FLOAT32.fraction_bits)
    sign, field = np.divmod(sign_and_field, 2**FLOAT32.exponent_bits)
    return (1 - 2 * sign) * np.ldexp(1 + fraction / 2**FLOAT32.fraction_bits, field - FLOAT32.bias)


@Stage
def unpack_offset(words: Array) -> Array:
    """Bits 45:37, in two's complement."""
    field = OFFSET.read(words)
    return np.where(field > OFFSET_RANGE[1], field - 2**OFFSET.width, field)


@Stage
def unpack_signed(words: Array) -> Array:
    """Bit 46. It decides the byte's range, whatever the output's type."""
    return SIGNED.read(words) == 1


@Stage
def read_accumulator(acc: Array, fmt: Format) -> Array:
    """The accumulator's value."""
    return decode(acc, fmt)


@Stage
def shift_accumulator(x: Array, words: Array, readings: Readings) -> Array:
    """Where bit 36 is set, shift right and make an int16."""
    places = SHIFT_COUNT.read(words) + (readings.shift_rounding != "by_n")
    half = 0.5 if readings.shift_rounding == "half_up" else 0.0
    shifted = np.floor(x * np.ldexp(1.0, -places) + half).astype(np.int64)
    narrowed = np.clip(shifted, *INT16.integer_range) if readings.shift_narrowing == "clamp" else wrap(shifted, INT16)
    return np.where(SHIFT_ENABLE.read(words) == 1, narrowed, x)


@Stage
def int_to_float(x: Array, rounding: str) -> Array:
    """An int32 accumulator becomes a float32."""
    return _to_float32(x, rounding)


@Stage
def flush_subnormals(values: Array, reading: str) -> Array:
    """Magnitudes below 2^-126 are kept or flushed."""
    return flush(values, FLOAT32) if reading == "flushed" else values


@Stage
def multiply(x: Array, scale: Array, zero_sign: str) -> Array:
    """The exact product: at most 31 bits times 11, which float64 holds."""
    product = x * scale
    return product + 0.0 if zero_sign == "positive" else product


@Stage
def relu(x: Array, product: Array, readings: Readings) -> Array:
    """A negative accumulator meets the multiplier 0 in place of M1. The product's own sign plays no part."""
    product = np.where(x < 0, 0.0 if readings.relu_negative == "zero" else x * 0.0, product)
    return patch(product, np.isnan(x), 0.0) if readings.relu_nan == "zero" else product


@Stage
def round_product(product: Array, rounding: str) -> Array:
    """The product becomes a float32."""
    return _to_float32(product, rounding)


@Stage
def choose_edges(plan: FixpipePlan) -> Edges:
    """What a float output makes of overflow, infinities and NaN."""
    readings, target = plan.chip.readings, plan.target
    edges = Edges(
        overflow_from=hybrid_overflow_from(plan.mode.round_mode, readings.hybrid_overflow_band),
        nan_code=readings.fixpipe_nan_code,
    )
    if target == FLOAT32:
        return SATURATING if plan.saturate and readings.float32_saturation == "clamps" else edges
    if plan.saturate:
        unclamped = target == HIFLOAT8 and readings.hifloat8_saturation == "ignored"
        return replace(edges, zeroes_nan=True) if unclamped else SATURATING
    if target == E4M3 and readings.e4m3_overflow == "before_rounding":
        return replace(edges, overflow_from=math.nextafter(largest_finite(E4M3), math.inf))
    if plan.mode.name == "DEQF16":
        clamps = readings.deqf16_overflow == "clamp"
        return replace(edges, clamps_overflow=clamps, clamps_infinity=clamps)
    if plan.mode.name == "F322BF16" and readings.f322bf16_overflow == "clamp":
        return replace(edges, clamps_overflow=True, clamps_infinity=True)
    return replace(edges, clamps_overflow=target.bits == 16 and readings.finite_overflow == "clamp")


@Stage
def round_to_integer(product: Array) -> Array:
    """To the nearest integer, ties to even. NaN counts as 0."""
    return zero_nan(round_value(product, INT32, "rint", FLOAT32))


@Stage
def clamp_to_nine_bits(integers: Array) -> Array:
    """The first clamp, before the offset."""
    return np.clip(integers, *OFFSET_RANGE)


@Stage
def add_offset(integers: Array, offsets: Array) -> Array:
    """The offset joins after the rounding."""
    return integers + offsets


@Stage
def clamp_to_byte(integers: Array, signed: Array) -> Array:
    """The last clamp."""
    low, high = (np.where(signed, *ends) for ends in zip(INT8.integer_range, UINT8.integer_range, strict=True))
    return np.clip(integers, low, high)


@Stage
def write_byte(integers: Array, product: Array, byte_nan: str) -> Array:
    """The byte is stored as it is, for int8 and uint8 alike."""
    codes = integer_codes(integers.astype(np.int64), UINT8)
    return patch(codes, np.isnan(product), 0) if byte_nan == "zero" else codes
