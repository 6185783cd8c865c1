"""The Fixpipe: it scales and narrows each accumulator on its way out of the Cube."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ascend_sim.chips.chip import FIXPIPE_MODES, FixpipeMode
from ascend_sim.chips.questions import Readings
from ascend_sim.datapath.convert.model import (
    SATURATING,
    Edges,
    Source,
    hybrid_overflow_from,
    round_value,
    to_float,
    zero_nan,
)
from ascend_sim.datapath.forked import Forked, Signal
from ascend_sim.datapath.paths import Datapath
from ascend_sim.datapath.stages import stage
from ascend_sim.datapath.unsettled import INTERVAL
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import E4M3, FLOAT32, HIFLOAT8, INT8, INT16, INT32, UINT8, Format
from ascend_sim.numbers.rounding import flush, largest_finite, nearest, patch, smallest_normal, toward_zero
from ascend_sim.numbers.scale_word import OFFSET, OFFSET_RANGE, SCALE, SHIFT_COUNT, SHIFT_ENABLE, SIGNED
from ascend_sim.numbers.values import decode, float_codes, integer_codes, wrap

_EXACT_INTEGERS = 2**24


@dataclass(frozen=True)
class FixpipePlan:
    mode: FixpipeMode
    source: Format
    target: Format
    relu: bool = False
    saturate: bool | None = None  # None: as the runtime launches a matrix kernel, which is an open question

    @classmethod
    def nearest(cls, source: Format, target: Format, scaled: bool) -> "FixpipePlan":
        """The mode in which a matrix kernel writes this target."""
        fitting = (
            m for m in FIXPIPE_MODES if (m.source, m.scaled) == (source.name, scaled) and target.name in m.targets
        )
        return cls(next(fitting), source, target)


def scale_and_narrow(dp: Datapath, plan: FixpipePlan, acc: Signal, words: "Signal | None") -> Signal:
    """From the accumulator's codes, and words that broadcast against them, to the output's codes."""
    if plan.mode.name != "NoQuant":
        return _scaled(dp, plan, acc, words)

    def unscaled(readings: Readings, codes: Array) -> Signal:
        if plan.source == INT32 or readings.noquant_float32 == "copy":
            return copy_accumulator(codes, plan.source, plan.relu, readings)
        return _scaled(dp.under(readings), plan, codes, None)

    return dp.each(
        unscaled,
        acc,
        exposed=lambda codes: _is_unusual(decode(codes, plan.source), np.ones(1), plan.relu, infinity_too=True),
    )


def _scaled(dp: Datapath, plan: FixpipePlan, acc: Signal, words: "Signal | None") -> Signal:
    x = dp.each(lambda _, codes: read_accumulator(codes, plan.source), acc)
    if plan.source == INT32:
        if words is not None and dp.features.fixpipe_shift:
            x = dp.each(lambda readings, each, word: shift_accumulator(each, word, readings), x, words)
        x = dp.each(
            lambda readings, each: int_to_float(each, readings.int_to_float),
            x,
            exposed=lambda each: np.abs(each) > _EXACT_INTEGERS,
        )
    scale = (
        np.ones(1) if words is None else dp.each(lambda readings, each: multiplier(select_words(each), readings), words)
    )
    product = dp.each(
        lambda readings, a, b: exact_product(a, b, plan.relu, readings),
        x,
        scale,
        exposed=lambda a, b: _is_unusual(a, b, plan.relu),
    )
    product = dp.each(lambda readings, each: round_product(each, _product_rounding(plan, readings)), product)
    if words is not None and not plan.target.is_float:
        return dp.each(
            lambda readings, each, word: to_byte(each, word, readings),
            product,
            words,
            exposed=lambda each, _: np.isnan(each),
        )
    return _to_float(dp, plan, product, acc)


def _to_float(dp: Datapath, plan: FixpipePlan, product: Signal, acc: Signal) -> Signal:
    def narrow(readings: Readings, each: Array, nans: Array | None = None) -> Array:
        source = None if nans is None else Source(nans, FLOAT32)
        return to_float(each, plan.target, plan.mode.round_mode, choose_edges(plan, readings), source)

    # Only a NaN's code lives on in the output, so the other candidates of the accumulator need not meet the product's.
    nans = [dp.each(lambda _, codes: codes * (codes << 1 > 0xFF000000), acc)] if plan.source == FLOAT32 else []
    # Hybrid rounding moves even the largest finite value up.
    limit = largest_finite(plan.target)
    y = dp.each(narrow, product, *nans, exposed=lambda each, *_: ~(np.abs(each) < limit))
    if isinstance(y, Forked) and plan.target.kind == "finite":
        # This type's overflow is NaN, which hides how far an interval of sums reaches.
        questions = Forked.of(acc).questions()
        hidden = y.anywhere(lambda codes: np.isnan(decode(codes, plan.target))) & (questions != 0)
        for end in (-limit, limit):
            y = y.also(hidden, float_codes(np.array([end]), plan.target), questions | INTERVAL)
    return y


def _is_unusual(x: Array, scale: Array, with_relu: bool, infinity_too: bool = False) -> Array:
    """Where a factor or the product is NaN, zero or subnormal, or ReLU acts."""
    tiny = ~(np.minimum(np.minimum(np.abs(x), np.abs(scale)), np.abs(x * scale)) >= smallest_normal(FLOAT32))
    return tiny | (with_relu & (x < 0)) | (infinity_too & np.isinf(x))


def multiplier(words: Array, readings: Readings) -> Array:
    """A scale with a hidden bit is a normal number however small, so it is never flushed."""
    scale = unpack_scale(words, readings.special_scale)
    return flush_subnormals(scale, readings.float32_subnormals) if readings.special_scale == "ieee" else scale


def exact_product(x: Array, scale: Array, with_relu: bool, readings: Readings) -> Array:
    x = flush_subnormals(x, readings.float32_subnormals)
    product = multiply(x, scale, readings.zero_product_sign)
    return flush_subnormals(relu(x, product, readings) if with_relu else product, readings.float32_subnormals)


def _product_rounding(plan: FixpipePlan, readings: Readings) -> str:
    needs_float32_bits = plan.mode.round_mode == "hybrid"
    return "rint" if needs_float32_bits and readings.product_rounding == "exact" else readings.product_rounding


@stage("dequant.select_words")
def select_words(words: Array) -> Array:
    """The word of each column: its own, or the only one."""
    return np.ascontiguousarray(words)


@stage("dequant.to_byte")
def to_byte(product: Array, words: Array, readings: Readings) -> Array:
    """Round, add the offset and clamp."""
    moved = add_offset(clamp_to_nine_bits(round_to_integer(product)), unpack_offset(words))
    return write_byte(clamp_to_byte(moved, unpack_signed(words)), product, readings.byte_nan)


def _to_float32(values: Array, rounding: str) -> Array:
    if rounding == "exact":
        return values
    return nearest(values, FLOAT32) if rounding == "rint" else toward_zero(values, FLOAT32)


@stage("dequant.copy_accumulator")
def copy_accumulator(acc: Array, fmt: Format, with_relu: bool, readings: Readings) -> Array:
    """NoQuant: the bits that ReLU lets through are copied, NaN payloads too."""
    y = np.array(acc, order="C")
    if with_relu:
        x = decode(acc, fmt)
        changed = (x < 0) | (np.isnan(x) & (readings.relu_nan == "zero"))
        y[changed] = float_codes(relu(x, x, readings)[changed], fmt) if fmt.is_float else 0
    return y


@stage("dequant.unpack_scale")
def unpack_scale(words: Array, special_scale: str) -> Array:
    """M1, from bits 31:13."""
    bits = SCALE.place(SCALE.read(words))
    if special_scale == "ieee":
        return decode(bits.astype(np.uint32), FLOAT32)
    sign_and_field, fraction = np.divmod(bits.astype(np.int64), 2**FLOAT32.fraction_bits)
    sign, field = np.divmod(sign_and_field, 2**FLOAT32.exponent_bits)
    return (1 - 2 * sign) * np.ldexp(1 + fraction / 2**FLOAT32.fraction_bits, field - FLOAT32.bias)


@stage("dequant.unpack_offset")
def unpack_offset(words: Array) -> Array:
    """Bits 45:37, in two's complement."""
    field = OFFSET.read(words)
    return np.where(field > OFFSET_RANGE[1], field - 2**OFFSET.width, field)


@stage("dequant.unpack_signed")
def unpack_signed(words: Array) -> Array:
    """Bit 46. It decides the byte's range, whatever the output's type."""
    return SIGNED.read(words) == 1


@stage("dequant.read_accumulator")
def read_accumulator(acc: Array, fmt: Format) -> Array:
    """The accumulator's value."""
    return decode(acc, fmt)


@stage("dequant.shift_accumulator")
def shift_accumulator(x: Array, words: Array, readings: Readings) -> Array:
    """Where bit 36 is set, shift right and make an int16."""
    places = SHIFT_COUNT.read(words) + (readings.shift_rounding != "by_n")
    half = 0.5 if readings.shift_rounding == "half_up" else 0.0
    shifted = np.floor(x * np.ldexp(1.0, -places) + half).astype(np.int64)
    narrowed = np.clip(shifted, *INT16.integer_range) if readings.shift_narrowing == "clamp" else wrap(shifted, INT16)
    return np.where(SHIFT_ENABLE.read(words) == 1, narrowed, x)


@stage("dequant.int_to_float")
def int_to_float(x: Array, rounding: str) -> Array:
    """An int32 accumulator becomes a float32."""
    return _to_float32(x, rounding)


@stage("dequant.flush_subnormals")
def flush_subnormals(values: Array, reading: str) -> Array:
    """Magnitudes below 2^-126 are kept or flushed."""
    return flush(values, FLOAT32) if reading == "flushed" else values


@stage("dequant.multiply")
def multiply(x: Array, scale: Array, zero_sign: str) -> Array:
    """The exact product: at most 31 bits times 11, which float64 holds."""
    product = x * scale
    return product + 0.0 if zero_sign == "positive" else product


@stage("dequant.relu")
def relu(x: Array, product: Array, readings: Readings) -> Array:
    """A negative accumulator meets the multiplier 0 in place of M1. The product's own sign plays no part."""
    product = np.where(x < 0, 0.0 if readings.relu_negative == "zero" else x * 0.0, product)
    return patch(product, np.isnan(x), 0.0) if readings.relu_nan == "zero" else product


@stage("dequant.round_product")
def round_product(product: Array, rounding: str) -> Array:
    """The product becomes a float32."""
    return _to_float32(product, rounding)


@stage("dequant.choose_edges")
def choose_edges(plan: FixpipePlan, readings: Readings) -> Edges:
    """What a float output makes of overflow, infinities and NaN."""
    target = plan.target
    saturate = readings.runtime_saturation == "on" if plan.saturate is None else plan.saturate
    edges = Edges(overflow_from=hybrid_overflow_from(plan.mode.round_mode, readings))
    if target != HIFLOAT8:  # which has only one NaN
        edges = replace(edges, nan_code=readings.fixpipe_nan_code)
    if target == FLOAT32:
        return SATURATING if saturate and readings.float32_saturation == "clamps" else edges
    if saturate:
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


@stage("dequant.round_to_integer")
def round_to_integer(product: Array) -> Array:
    """To the nearest integer, ties to even. NaN counts as 0."""
    return zero_nan(round_value(product, INT32, "rint", FLOAT32))


@stage("dequant.clamp_to_nine_bits")
def clamp_to_nine_bits(integers: Array) -> Array:
    """The first clamp, before the offset."""
    return np.clip(integers, *OFFSET_RANGE)


@stage("dequant.add_offset")
def add_offset(integers: Array, offsets: Array) -> Array:
    """The offset joins after the rounding."""
    return integers + offsets


@stage("dequant.clamp_to_byte")
def clamp_to_byte(integers: Array, signed: Array) -> Array:
    """The last clamp."""
    low, high = (np.where(signed, *ends) for ends in zip(INT8.integer_range, UINT8.integer_range, strict=True))
    return np.clip(integers, low, high)


@stage("dequant.write_byte")
def write_byte(integers: Array, product: Array, byte_nan: str) -> Array:
    """The byte is stored as it is, for int8 and uint8 alike."""
    codes = integer_codes(integers.astype(np.int64), UINT8)
    return patch(codes, np.isnan(product), 0) if byte_nan == "zero" else codes
