"""Faults in the converter that ends Cast, the Fixpipe and block quantization, and in Cast's own steps."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ascend_sim.chips import Chip
from ascend_sim.dtypes import Array
from ascend_sim.formats import BFLOAT16, E4M3, E5M2, FLOAT16, FLOAT32, HIFLOAT8, INT64, Format
from ascend_sim.model import casting
from ascend_sim.model import conversion as stages
from ascend_sim.model.packing import FP19
from ascend_sim.model.rounding import flush, leading_power, modulo, nearest, smallest_normal, spacing, to_multiple
from ascend_sim.model.values import decode, sign_bit
from ascend_sim.ops import Call
from ascend_sim.verify.faults.fault import (
    Condition,
    Fault,
    Replacements,
    after,
    before,
    has_float8,
    skipped,
    target,
    with_attrs,
    writes,
)

CAST = ("cast",)
ALL = ("cast", "fixpipe", "dynamic_block_quant", "quant_conv3d")
_SATURATING = ("cast", "fixpipe", "dynamic_block_quant")
_HYBRID = ("cast", "fixpipe")
_NEAREST, _DIRECTED = ("rint", "round"), ("floor", "ceil", "trunc", "odd")


def _mode(*modes: str) -> Condition:
    def applies(call: Call[Any]) -> bool:
        rounds = call.op.name in _HYBRID and call.attrs["round_mode"]
        return (rounds or stages.nearest_mode(target(call))) in modes

    return applies


def _to_float(call: Call[Any]) -> bool:
    """A cast from float32 to float32 rounds to an integer instead."""
    return target(call).is_float and not (call.op.name == "cast" and call.plan.source == call.plan.target)


def _to_integer(call: Call[Any]) -> bool:
    return not target(call).is_float


def _rounds_to_a_float(chip: Chip, op: str) -> bool:
    return op != "dynamic_block_quant" or has_float8(chip, op)


def _goes_up(when: Callable[[Array, Array, Array], Array]) -> Replacements:
    """`when` takes whether the lower neighbour is odd, the remainder, and whether the value is negative."""
    return {stages.choose_neighbour: lambda lower, rest, negative, _: when(modulo(lower, 2) == 1, rest, negative)}


def _on_a_tie(when: Callable[[Array, Array], Array | bool]) -> Replacements:
    return _goes_up(lambda odd, rest, negative: np.where(rest == 0.5, when(odd, negative), rest > 0.5))


def _remainder(change: Callable[[Array], Array]) -> Replacements:
    return after(stages.find_neighbours, lambda around, *_: around._replace(remainder=change(around.remainder)))


def _edges(**changes: Any) -> Replacements:
    """For every stage that reads the edges."""

    def altered(correct: Callable[..., Array]) -> Callable[..., Array]:
        return lambda *args: correct(*(replace(a, **changes) if isinstance(a, stages.Edges) else a for a in args))

    return {stage: altered(stage.correct) for stage in (stages.detect_overflow, stages.limit_range, stages.write_nan)}


def _lost_carry(rounded: Array, values: Array, fmt: Format, *_: object) -> Array:
    return np.where(
        (np.abs(values) >= smallest_normal(fmt)) & (leading_power(rounded) > leading_power(values)),
        rounded / 2,
        rounded,
    )


def _truncated_subnormals(rounded: Array, values: Array, fmt: Format, *_: object) -> Array:
    return np.where(np.abs(values) < smallest_normal(fmt), to_multiple(values, spacing(values, fmt), "trunc"), rounded)


def _via(fmt: Format) -> Fault:
    changed = before(stages.round_value, lambda values, *_: nearest(values, fmt))
    return Fault(f"cast_via_{fmt}", f"double rounding, via {fmt}", CAST, changed)


def _threshold(change: Callable[[Array, Array], Array]) -> Replacements:
    """`change` takes the threshold and the magnitude, and acts only where hybrid rounding is not ties-away."""
    return after(
        stages.hybrid_threshold,
        lambda at, a, _: np.where((a >= 16) | ((a < 1 / 8) & (a >= 2.0**-23)), change(at, a), at),
    )


def _normalised_bit(threshold: Array, magnitudes: Array) -> Array:
    return np.where(magnitudes < smallest_normal(FLOAT16), 0.25, threshold)


def _hybrid_from_float16(call: Call[Any]) -> bool:
    return call.plan.round_mode == "hybrid" and call.plan.source == FLOAT16


_ROUNDING = (
    Fault(
        "truncates",
        "result truncated toward zero instead of rounded",
        ALL,
        _goes_up(lambda odd, rest, negative: rest < 0),
        _mode(*_NEAREST, "floor", "ceil", "odd"),
    ),
    Fault(
        "floors",
        "result rounded toward -inf, as by a two's complement shift",
        ALL,
        _goes_up(lambda odd, rest, negative: (rest > 0) & negative),
        _mode(*_NEAREST, "ceil", "trunc", "odd"),
    ),
    Fault(
        "ceils",
        "result rounded toward +inf",
        ALL,
        _goes_up(lambda odd, rest, negative: (rest > 0) & ~negative),
        _mode(*_NEAREST, "floor", "trunc", "odd"),
    ),
    Fault(
        "ties_away",
        "ties rounded away from zero instead of to even",
        ALL,
        _on_a_tie(lambda odd, negative: True),
        _mode("rint"),
    ),
    Fault(
        "ties_to_even",
        "ties rounded to even instead of away from zero",
        ALL,
        _on_a_tie(lambda odd, negative: odd),
        _mode("round"),
        possible=lambda chip, op: op == "cast" or has_float8(chip, op),
    ),
    Fault(
        "ties_toward_zero", "ties rounded toward zero", ALL, _on_a_tie(lambda odd, negative: False), _mode(*_NEAREST)
    ),
    Fault("ties_upward", "ties rounded toward +inf", ALL, _on_a_tie(lambda odd, negative: ~negative), _mode(*_NEAREST)),
    Fault("ties_to_odd", "ties rounded to odd", ALL, _on_a_tie(lambda odd, negative: ~odd), _mode(*_NEAREST)),
    Fault(
        "round_mode_ignored",
        "a directed round mode ignored: always nearest even",
        CAST,
        _on_a_tie(lambda odd, negative: odd),
        _mode(*_DIRECTED),
    ),
    Fault(
        "direction_ignores_sign",
        "floor and ceil applied to the magnitude",
        CAST,
        {stages.choose_neighbour: lambda lower, rest, negative, mode: (rest > 0) & (mode == "ceil")},
        _mode("floor", "ceil"),
    ),
    Fault(
        "sticky_lost",
        "sticky bit lost: only the guard bit is seen",
        ALL,
        _remainder(lambda rest: to_multiple(rest, 0.5, "trunc")),
        _mode("rint", "floor", "ceil", "odd"),
    ),
    Fault(
        "sticky_lost_below_round_bit",
        "sticky bit lost: only the guard and round bits are seen",
        ALL,
        _remainder(lambda rest: to_multiple(rest, 0.25, "trunc")),
        _mode("rint", "floor", "ceil", "odd"),
    ),
    Fault(
        "sticky_too_short",
        "sticky bit too short: it covers only 8 bits below the result",
        _HYBRID,
        _remainder(lambda rest: to_multiple(rest, 2.0**-8, "trunc")),
        _mode("rint", "floor", "ceil", "odd"),
    ),
    Fault(
        "sticky_misses_last_bit",
        "sticky bit misses the input's lowest bit",
        CAST,
        before(casting.read_source, lambda codes, _: codes >> 1 << 1),
        lambda call: call.plan.source == FLOAT32,
    ),
    Fault(
        "rounds_to_extra_bit_first",
        "double rounding: first to one more bit",
        ALL,
        before(stages.round_value, lambda v, fmt, *_: to_multiple(v, spacing(v, fmt) / 2, "rint")),
        _mode(*_NEAREST),
    ),
    *map(_via, (FLOAT16, BFLOAT16, FP19)),
    Fault(
        "int64_via_float64",
        "double rounding: int64 converted via float64",
        CAST,
        {casting.read_source: decode},
        lambda call: call.plan.source == INT64,
    ),
    Fault(
        "carry_lost",
        "rounding carry lost on its way into the exponent",
        ALL,
        after(stages.round_value, _lost_carry),
        _to_float,
        possible=_rounds_to_a_float,
    ),
    Fault(
        "integral_rounding_skipped",
        "float32 to float32 copies instead of rounding to a whole number",
        CAST,
        skipped(casting.round_to_integral),
        lambda call: call.plan.source == call.plan.target,
    ),
)

_RANGE = (
    Fault(
        "subnormal_results_flushed",
        "subnormal results flushed to zero",
        ALL,
        after(stages.round_value, lambda rounded, _, fmt, *__: flush(rounded, fmt)),
        _to_float,
        possible=_rounds_to_a_float,
    ),
    Fault(
        "tiny_values_flushed",
        "values below the smallest normal flushed to zero before rounding",
        ALL,
        before(stages.round_value, lambda values, fmt, *_: flush(values, fmt)),
        _to_float,
        possible=_rounds_to_a_float,
    ),
    Fault(
        "subnormal_results_truncated",
        "subnormal results truncated instead of rounded",
        ALL,
        after(stages.round_value, _truncated_subnormals),
        _to_float,
        possible=_rounds_to_a_float,
    ),
    Fault(
        "subnormal_inputs_flushed",
        "subnormal inputs flushed to zero",
        CAST,
        after(casting.read_source, lambda values, _, fmt: flush(values, fmt)),
        lambda call: call.plan.source.is_float,
    ),
    Fault(
        "saturation_off",
        "saturation off where it should be on",
        _HYBRID,
        applies=lambda call: call.plan.saturate,
        recall=with_attrs(saturate=False),
    ),
    Fault(
        "saturation_on",
        "saturation on where it should be off",
        _HYBRID,
        applies=lambda call: not call.plan.saturate,
        recall=with_attrs(saturate=True),
    ),
    Fault(
        "overflow_not_saturated",
        "finite overflow not saturated",
        _SATURATING,
        _edges(clamps_overflow=False),
        _to_float,
        possible=_rounds_to_a_float,
    ),
    Fault(
        "infinity_not_saturated",
        "an infinity passes through saturation",
        _SATURATING,
        _edges(clamps_infinity=False),
        _to_float,
        possible=_rounds_to_a_float,
    ),
    Fault(
        "nan_not_zeroed",
        "a saturated NaN stays NaN instead of becoming 0",
        _SATURATING,
        _edges(zeroes_nan=False),
        _to_float,
        possible=_rounds_to_a_float,
    ),
    Fault(
        "overflow_before_rounding",
        "overflow judged before rounding",
        CAST,
        {stages.detect_overflow: lambda v, rounded, fmt, *rest: stages.detect_overflow.correct(v, v, fmt, *rest)},
        _to_float,
    ),
    Fault(
        "e4m3_saturates_at_240",
        "float8_e4m3fn saturates at 240, as if it had infinities",
        ALL,
        after(stages.limit_range, lambda y, *_: np.where(np.isfinite(y), np.clip(y, -240, 240), y)),
        writes(E4M3),
        possible=has_float8,
    ),
    Fault(
        "negative_zero_lost",
        "a zero result loses its sign",
        ALL,
        {stages.sign_zero: lambda values, _: values + 0.0},
        _to_float,
        possible=_rounds_to_a_float,
    ),
    Fault(
        "hifloat8_negative_zero",
        "a negative zero keeps its sign bit, which in HiFloat8 is NaN",
        ALL,
        skipped(stages.sign_zero),
        writes(HIFLOAT8),
        possible=has_float8,
    ),
    Fault(
        "float8_nan_keeps_sign",
        "a float8 NaN keeps the input's sign",
        CAST,
        after(
            stages.write_nan,
            lambda y, _, values, fmt, __, source: np.where(
                y == 0x7F, y | (source.codes >= sign_bit(source.fmt)) * np.uint8(0x80), y
            ),
        ),
        writes(E4M3, E5M2),
        possible=has_float8,
    ),
    Fault(
        "e5m2_quiet_nan_code",
        "float8_e5m2's NaN written as 0x7E",
        CAST,
        _edges(nan_code="quiet"),
        writes(E5M2),
        possible=has_float8,
    ),
    Fault(
        "nan_becomes_infinity",
        "a NaN is taken for an infinity",
        CAST,
        after(casting.read_source, lambda values, *_: np.where(np.isnan(values), np.inf, values)),
    ),
    Fault(
        "integer_wraps",
        "an integer result wraps instead of saturating",
        ("dynamic_block_quant",),
        {stages.fit_integer: lambda whole, fmt, _: stages.fit_integer.correct(whole, fmt, False)},
        _to_integer,
    ),
    Fault(
        "symmetric_clamp",
        "a signed integer saturates at -max instead of its least value",
        ("cast", "dynamic_block_quant"),
        before(
            stages.fit_integer,
            lambda whole, fmt, saturate: np.maximum(whole, -fmt.integer_range[1]) if saturate else whole,
        ),
        lambda call: target(call).kind == "signed",
    ),
    Fault(
        "nan_to_least_integer",
        "NaN becomes the least integer instead of 0",
        _SATURATING,
        {stages.zero_nan: lambda whole: np.where(np.isnan(whole), -np.inf, whole)},
        _to_integer,
    ),
    Fault(
        "sign_not_extended",
        "a signed integer input is extended with zeros",
        CAST,
        {casting.read_integer: lambda codes, _: codes.astype(np.int64)},
        lambda call: call.plan.source.kind == "signed",
    ),
)

_HYBRID_ROUNDING = (
    Fault(
        "hybrid_ignored",
        "hybrid rounding done as ties-away",
        _HYBRID,
        applies=_mode("hybrid"),
        recall=with_attrs(round_mode="round"),
        possible=has_float8,
    ),
    Fault(
        "hybrid_strict_comparison",
        "hybrid rounding compares with > instead of >=",
        _HYBRID,
        _threshold(lambda at, _: at + 2.0**-14),
        _mode("hybrid"),
        possible=has_float8,
    ),
    Fault(
        "hybrid_keeps_exact_values",
        "hybrid rounding leaves exactly representable inputs alone",
        _HYBRID,
        _threshold(lambda at, _: np.maximum(at, 2.0**-30)),
        _mode("hybrid"),
        possible=has_float8,
    ),
    Fault(
        "hybrid_range_too_wide",
        "hybrid rounding uses ties-away for exponents up to 4, not 3",
        _HYBRID,
        _threshold(lambda at, a: np.where((a >= 1 / 16) & (a < 32), 0.5, at)),
        _mode("hybrid"),
        possible=has_float8,
    ),
    Fault(
        "hybrid_widens_float16",
        "float16 widened to float32 before hybrid rounding",
        CAST,
        {stages.hybrid_threshold: lambda a, _: stages.hybrid_threshold.correct(a, FLOAT32)},
        _hybrid_from_float16,
        possible=has_float8,
    ),
)

_VENDOR_SCRIPT = (
    Fault(
        "script_hifloat8_underflow",
        "vendor's hif8.py: magnitudes below 1.5 x 2^-23 give zero",
        CAST,
        before(stages.round_value, lambda v, *_: np.where(np.abs(v) < 1.5 * 2.0**-23, 0.0, v)),
        writes(HIFLOAT8),
        possible=has_float8,
    ),
    Fault(
        "script_hifloat8_negative_overflow",
        "vendor's hif8.py: negative float16 overflow gives +inf",
        CAST,
        after(stages.limit_range, lambda y, _, overflowed, *__: np.where(overflowed & np.isinf(y), np.inf, y)),
        lambda call: (call.plan.source, call.plan.target) == (FLOAT16, HIFLOAT8),
        possible=has_float8,
    ),
    Fault(
        "script_hifloat8_subnormal_bit",
        "vendor's hif8.py: hybrid takes a float16 subnormal's last bit after normalising",
        CAST,
        _threshold(_normalised_bit),
        _hybrid_from_float16,
        possible=has_float8,
    ),
)

FAULTS = (*_ROUNDING, *_RANGE, *_HYBRID_ROUNDING, *_VENDOR_SCRIPT)
