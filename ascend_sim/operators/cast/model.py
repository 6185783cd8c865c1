"""The Cast instruction."""

from dataclasses import replace

import numpy as np

from ascend_sim.dtypes import Array
from ascend_sim.formats import BFLOAT16, FLOAT16, FLOAT32, HIFLOAT8, INT16, INT64, UINT32, Format
from ascend_sim.model.conversion import (
    SATURATING,
    Edges,
    Source,
    hybrid_overflow_from,
    round_value,
    to_float,
    to_integer,
)
from ascend_sim.model.rounding import add_to_odd, quietly
from ascend_sim.model.stages import Stage
from ascend_sim.model.values import decode, decode_integers, integer_codes
from ascend_sim.plans import CastPlan

_GLOBAL_ONLY_SATURATION = ((FLOAT16, BFLOAT16), (HIFLOAT8, FLOAT16))


@quietly
def cast(plan: CastPlan, x: Array) -> Array:
    return _cast_flat(plan, x.ravel()).reshape(x.shape)


def _cast_flat(plan: CastPlan, x: Array) -> Array:
    source, target = plan.source, plan.target
    if not source.is_float and not target.is_float:
        return resize_integer(read_integer(x, source), target, saturates(plan))
    values = read_source(x, source)
    if not target.is_float:
        return to_integer(values, target, plan.round_mode, saturates(plan))
    if source == target == FLOAT32:
        values = round_to_integral(values, plan.round_mode, plan.chip.readings.integral_zero_sign)
    return to_float(values, target, plan.round_mode, choose_edges(plan), Source(x, source))


@Stage
def saturates(plan: CastPlan) -> bool:
    """Whether the conversion saturates. A few pairs overrule the setting."""
    pair = plan.source, plan.target
    if pair in _GLOBAL_ONLY_SATURATION and plan.chip.readings.global_only_saturation == "ignored":
        return False
    return pair == (INT16, UINT32) or (plan.saturate and plan.target != FLOAT32)


@Stage
def choose_edges(plan: CastPlan) -> Edges:
    """What happens to overflow, infinities and NaN."""
    if saturates(plan):
        return SATURATING
    readings = plan.chip.readings
    edges = Edges(overflow_from=hybrid_overflow_from(plan.round_mode, readings.hybrid_overflow_band))
    if plan.target == FLOAT16:
        edges = replace(edges, inward_overflow=readings.float16_inward_overflow)
    return edges if plan.target.bits == 8 else replace(edges, nan_code=readings.cast_nan_code)


@Stage
def read_source(codes: Array, fmt: Format) -> Array:
    """The input's value. An int64 too long for float64 keeps its lost bits as one sticky bit."""
    if fmt != INT64:
        return decode(codes, fmt)
    high, low = np.divmod(decode_integers(codes, fmt), 2**32)
    return add_to_odd(high * float(2**32), low.astype(np.float64))


@Stage
def round_to_integral(values: Array, round_mode: str, zero_sign: str) -> Array:
    """float32 to float32 rounds to a whole number, and turns -0 into +0."""
    whole = round_value(values + 0.0, INT64, round_mode, FLOAT32)
    return whole + 0.0 if zero_sign == "positive" else whole


@Stage
def read_integer(codes: Array, fmt: Format) -> Array:
    """The input, extended by its sign or by zeros."""
    return decode_integers(codes, fmt)


@Stage
def resize_integer(integers: Array, fmt: Format, saturate: bool) -> Array:
    """Clamp to the range, or keep the low bits."""
    return integer_codes(np.clip(integers, *fmt.integer_range) if saturate else integers, fmt)
