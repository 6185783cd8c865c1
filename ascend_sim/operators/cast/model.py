"""The Cast instruction."""

from dataclasses import dataclass, replace

import numpy as np

from ascend_sim.chips.questions import Readings
from ascend_sim.datapath.codec import encode
from ascend_sim.datapath.convert.model import (
    SATURATING,
    Edges,
    Source,
    hybrid_overflow_from,
    round_value,
    to_float,
    to_integer,
)
from ascend_sim.datapath.scale import power
from ascend_sim.datapath.stages import stage
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import BFLOAT16, FLOAT16, FLOAT32, HIFLOAT8, INT16, INT64, UINT32, Format
from ascend_sim.numbers.rounding import add_to_odd, largest_finite, nearest, patch
from ascend_sim.numbers.values import decode, decode_integers, integer_codes, sign_bit

_GLOBAL_ONLY_SATURATION = ((FLOAT16, BFLOAT16), (HIFLOAT8, FLOAT16))


@dataclass(frozen=True)
class CastPlan:
    """`round_mode` has no effect where the pair never rounds."""

    source: Format
    target: Format
    round_mode: str
    saturate: bool
    deq_scale: int | None = None  # a float16 code


def convert(plan: CastPlan, readings: Readings, x: Array) -> Array:
    source, target = plan.source, plan.target
    if not source.is_float and not target.is_float:
        return resize_integer(read_integer(x, source), target, saturates(plan, readings))
    if target.kind == "power":
        return copy_exponent(x, source)
    if source.kind == "power":
        return to_float(power.widen(x), target, plan.round_mode, Edges(nan_code="quiet"))
    values = read_source(x, source)
    if source.kind == "bare":
        return to_float(values, target, plan.round_mode, Edges())
    if target.kind == "bare":
        codes = to_float(values, target, plan.round_mode, SATURATING)
        keeps_sign = np.isnan(values) & (x >= sign_bit(source)) & (readings.float4_nan == "signed")
        return patch(codes, keeps_sign, sign_bit(target))
    if not target.is_float:
        return to_integer(values, target, plan.round_mode, saturates(plan, readings))
    if source == target == FLOAT32:
        values = round_to_integral(values, plan.round_mode, readings.integral_zero_sign)
    return to_float(values, target, plan.round_mode, choose_edges(plan, readings), Source(x, source))


def dequantize(plan: CastPlan, method: str, readings: Readings, x: Array) -> Array:
    """int32 to float16. The chips that have one instruction for it always clamp."""
    assert plan.deq_scale is not None
    scale = decode(np.array([plan.deq_scale], np.uint16), FLOAT16)
    product = scale_integer(
        read_source(x, plan.source), scale, "float32" if method == "two_casts" else readings.deq_scale_product
    )
    return to_float(product, FLOAT16, "rint", SATURATING if plan.saturate or method == "instruction" else Edges())


@stage("casting.scale_integer")
def scale_integer(x: Array, scale: Array, reading: str) -> Array:
    """x times deq_scale. 31 bits times 11 are exact in float64."""
    if reading == "float32":
        return nearest(nearest(x, FLOAT32) * scale, FLOAT32)
    return x * scale if reading == "exact" else nearest(x / 2**17, FLOAT16) * scale * 2**17


def suspects(plan: CastPlan, codes: Array) -> Array:
    """The open questions concern only NaN, magnitudes past the target's range, and the sign of an integral zero."""
    if not (plan.source.has_nan and plan.source.has_sign and plan.target.is_float):
        return np.zeros(0, np.intp)
    if plan.source == plan.target or plan.source.kind == "tapered":
        values = decode(codes, plan.source)
        return np.flatnonzero(~np.isfinite(values) | ((values < 0) & (values > -1)))
    # In the other sources the codes without their sign rise with the magnitude, and end with inf and NaN.
    last_safe = encode(min(largest_finite(plan.source), largest_finite(plan.target)), plan.source, "trunc")
    return np.flatnonzero(codes & codes.dtype.type(sign_bit(plan.source) - 1) >= last_safe)


@stage("casting.copy_exponent")
def copy_exponent(codes: Array, source: Format) -> Array:
    """The exponent field is the code. Nothing is rounded, and the sign is dropped."""
    return (codes % sign_bit(source) >> source.fraction_bits).astype(np.uint8)


@stage("casting.saturates")
def saturates(plan: CastPlan, readings: Readings) -> bool:
    """Whether the conversion saturates. A few pairs overrule the setting."""
    pair = plan.source, plan.target
    if pair in _GLOBAL_ONLY_SATURATION and readings.global_only_saturation == "ignored":
        return False
    return pair == (INT16, UINT32) or (plan.saturate and plan.target != FLOAT32)


@stage("casting.choose_edges")
def choose_edges(plan: CastPlan, readings: Readings) -> Edges:
    """What happens to overflow, infinities and NaN."""
    if saturates(plan, readings):
        return SATURATING
    edges = Edges(overflow_from=hybrid_overflow_from(plan.round_mode, readings))
    if plan.target == FLOAT16:
        edges = replace(edges, inward_overflow=readings.float16_inward_overflow)
    return edges if plan.target.bits == 8 else replace(edges, nan_code=readings.cast_nan_code)


@stage("casting.read_source")
def read_source(codes: Array, fmt: Format) -> Array:
    """The input's value. An int64 too long for float64 keeps its lost bits as one sticky bit."""
    if fmt != INT64:
        return decode(codes, fmt)
    high, low = np.divmod(decode_integers(codes, fmt), 2**32)
    return add_to_odd(high * float(2**32), low.astype(np.float64))


@stage("casting.round_to_integral")
def round_to_integral(values: Array, round_mode: str, zero_sign: str) -> Array:
    """float32 to float32 rounds to a whole number, and turns -0 into +0."""
    whole = round_value(values + 0.0, INT64, round_mode, FLOAT32)
    return whole + 0.0 if zero_sign == "positive" else whole


@stage("casting.read_integer")
def read_integer(codes: Array, fmt: Format) -> Array:
    """The input, extended by its sign or by zeros."""
    return decode_integers(codes, fmt)


@stage("casting.resize_integer")
def resize_integer(integers: Array, fmt: Format, saturate: bool) -> Array:
    """Clamp to the range, or keep the low bits."""
    return integer_codes(np.clip(integers, *fmt.integer_range) if saturate else integers, fmt)
