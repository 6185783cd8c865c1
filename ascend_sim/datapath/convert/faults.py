"""Faults in the converter."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ascend_sim.datapath.convert import model as stages
from ascend_sim.datapath.fault import UnitFault, Use, after, before, runs, skipped
from ascend_sim.datapath.stages import Replacements, Step
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import E4M3, FLOAT16, FLOAT32, HIFLOAT8, Format
from ascend_sim.numbers.rounding import (
    flush,
    largest_finite,
    leading_power,
    modulo,
    smallest_normal,
    spacing,
    to_multiple,
)

_NEAREST, _DIRECTED = ("rint", "round"), ("floor", "ceil", "trunc", "odd")
_to_integer = runs(stages.zero_nan)
_clamps_floats = runs(stages.limit_range, lambda *arguments: arguments[-1] == stages.SATURATING)
_clamps_integers = runs(stages.fit_integer, lambda _, fmt, clamps: clamps)


def _to_float(steps: Sequence[Step]) -> bool:
    """Not if a value is also rounded to a whole number."""
    return not runs(stages.round_value, lambda _, fmt, *__: not fmt.is_float)(steps)


def _mode(*modes: str) -> Use:
    return runs(stages.round_value, lambda _, __, round_mode, ___: round_mode in modes)


def _writes(*formats: Format) -> Use:
    return runs(stages.write_code, lambda _, fmt: fmt in formats)


def _goes_up(when: Callable[[Array, Array, Array], Array]) -> Replacements:
    """`when` takes whether the lower neighbour is odd, the remainder, and whether the value is negative."""
    return {stages.choose_neighbour: lambda lower, rest, negative, _: when(modulo(lower, 2) == 1, rest, negative)}


def _on_a_tie(when: Callable[[Array, Array], Array | bool]) -> Replacements:
    return _goes_up(lambda odd, rest, negative: np.where(rest == 0.5, when(odd, negative), rest > 0.5))


def _remainder(change: Callable[[Array], Array]) -> Replacements:
    return after(stages.find_neighbours, lambda around, *_: around._replace(remainder=change(around.remainder)))


def with_edges(**changes: Any) -> Replacements:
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


def _range_tested_first() -> Replacements:
    """A value that passes the test and then rounds up out of range is written as it is.

    It lands on the code after the largest: an infinity, a NaN, or past the top of an integer or of a 4-bit float.
    """

    def carried(rounded: Array, values: Array, fmt: Format, *_: object) -> Array:
        if fmt.is_float:
            return rounded
        low, high = map(float, fmt.integer_range)
        return np.where((values < high + 1) & (rounded > high), low, rounded)

    def tested(overflowed: Array, values: Array, _: Array, fmt: Format, *__: object) -> Array:
        return overflowed & (to_multiple(np.abs(values), spacing(values, fmt), "trunc") > largest_finite(fmt))

    def unclamped(ranged: Array, rounded: Array, overflowed: Array, fmt: Format, _: object) -> Array:
        passed = np.isfinite(rounded) & (np.abs(rounded) > largest_finite(fmt)) & ~overflowed
        return np.where(passed, rounded * fmt.has_nan, ranged)

    return {
        **after(stages.round_value, carried),
        **after(stages.detect_overflow, tested),
        **after(stages.limit_range, unclamped),
    }


def with_threshold(change: Callable[[Array, Array], Array]) -> Replacements:
    """`change` takes the threshold and the magnitude, and acts only where hybrid rounding is not ties-away."""
    return after(
        stages.hybrid_threshold,
        lambda at, a, _: np.where((a >= 16) | ((a < 1 / 8) & (a >= 2.0**-23)), change(at, a), at),
    )


FAULTS = (
    UnitFault(
        "truncates",
        "result truncated toward zero instead of rounded",
        _goes_up(lambda odd, rest, negative: rest < 0),
        _mode(*_NEAREST, "floor", "ceil", "odd"),
    ),
    UnitFault(
        "floors",
        "result rounded toward -inf, as by a two's complement shift",
        _goes_up(lambda odd, rest, negative: (rest > 0) & negative),
        _mode(*_NEAREST, "ceil", "trunc", "odd"),
    ),
    UnitFault(
        "ceils",
        "result rounded toward +inf",
        _goes_up(lambda odd, rest, negative: (rest > 0) & ~negative),
        _mode(*_NEAREST, "floor", "trunc", "odd"),
    ),
    UnitFault(
        "ties_away",
        "ties rounded away from zero instead of to even",
        _on_a_tie(lambda odd, negative: True),
        _mode("rint"),
    ),
    UnitFault(
        "ties_to_even",
        "ties rounded to even instead of away from zero",
        _on_a_tie(lambda odd, negative: odd),
        _mode("round"),
    ),
    UnitFault("ties_toward_zero", "ties rounded toward zero", _on_a_tie(lambda odd, negative: False), _mode(*_NEAREST)),
    UnitFault("ties_upward", "ties rounded toward +inf", _on_a_tie(lambda odd, negative: ~negative), _mode(*_NEAREST)),
    UnitFault("ties_to_odd", "ties rounded to odd", _on_a_tie(lambda odd, negative: ~odd), _mode(*_NEAREST)),
    UnitFault(
        "round_mode_ignored",
        "a directed round mode ignored: always nearest even",
        _on_a_tie(lambda odd, negative: odd),
        _mode(*_DIRECTED),
    ),
    UnitFault(
        "direction_ignores_sign",
        "floor and ceil applied to the magnitude",
        {stages.choose_neighbour: lambda lower, rest, negative, mode: (rest > 0) & (mode == "ceil")},
        _mode("floor", "ceil"),
    ),
    UnitFault(
        "sticky_lost",
        "sticky bit lost: only the guard bit is seen",
        _remainder(lambda rest: to_multiple(rest, 0.5, "trunc")),
        _mode("rint", "floor", "ceil", "odd"),
    ),
    UnitFault(
        "sticky_lost_below_round_bit",
        "sticky bit lost: only the guard and round bits are seen",
        _remainder(lambda rest: to_multiple(rest, 0.25, "trunc")),
        _mode("rint", "floor", "ceil", "odd"),
    ),
    UnitFault(
        "sticky_too_short",
        "sticky bit too short: it covers only 8 bits below the result",
        _remainder(lambda rest: to_multiple(rest, 2.0**-8, "trunc")),
        _mode("rint", "floor", "ceil", "odd"),
    ),
    UnitFault(
        "rounds_to_extra_bit_first",
        "double rounding: first to one more bit",
        before(stages.round_value, lambda v, fmt, *_: to_multiple(v, spacing(v, fmt) / 2, "rint")),
        _mode(*_NEAREST),
    ),
    UnitFault(
        "carry_lost",
        "rounding carry lost on its way into the exponent",
        after(stages.round_value, _lost_carry),
        _to_float,
    ),
    UnitFault(
        "subnormal_results_flushed",
        "subnormal results flushed to zero",
        after(stages.round_value, lambda rounded, _, fmt, *__: flush(rounded, fmt)),
        _to_float,
    ),
    UnitFault(
        "tiny_values_flushed",
        "values below the smallest normal flushed to zero before rounding",
        before(stages.round_value, lambda values, fmt, *_: flush(values, fmt)),
        _to_float,
    ),
    UnitFault(
        "subnormal_results_truncated",
        "subnormal results truncated instead of rounded",
        after(stages.round_value, _truncated_subnormals),
        _to_float,
    ),
    UnitFault(
        "overflow_not_saturated",
        "finite overflow not saturated",
        with_edges(clamps_overflow=False),
        _clamps_floats,
    ),
    UnitFault(
        "infinity_not_saturated",
        "an infinity passes through saturation",
        with_edges(clamps_infinity=False),
        _clamps_floats,
    ),
    UnitFault(
        "nan_not_zeroed",
        "a saturated NaN stays NaN instead of becoming 0",
        with_edges(zeroes_nan=False),
        _clamps_floats,
    ),
    UnitFault(
        "e4m3_saturates_at_240",
        "float8_e4m3fn saturates at 240, as if it had infinities",
        after(stages.limit_range, lambda y, *_: np.where(np.isfinite(y), np.clip(y, -240, 240), y)),
        _writes(E4M3),
    ),
    UnitFault(
        "negative_zero_lost",
        "a zero result loses its sign",
        {stages.sign_zero: lambda values, _: values + 0.0},
        _to_float,
    ),
    UnitFault(
        "hifloat8_negative_zero",
        "a negative zero keeps its sign bit, which in HiFloat8 is NaN",
        skipped(stages.sign_zero),
        _writes(HIFLOAT8),
    ),
    UnitFault(
        "integer_wraps",
        "an integer result wraps instead of saturating",
        {stages.fit_integer: lambda whole, fmt, _: stages.fit_integer.correct(whole, fmt, False)},
        _clamps_integers,
    ),
    UnitFault(
        "range_tested_before_rounding",
        "the range tested before rounding, so that the rounding's carry wraps or lands on a special code",
        _range_tested_first(),
        lambda steps: _clamps_integers(steps) or _clamps_floats(steps),
    ),
    UnitFault(
        "symmetric_clamp",
        "a signed integer saturates at -max instead of its least value",
        before(
            stages.fit_integer,
            lambda whole, fmt, saturate: np.maximum(whole, -fmt.integer_range[1]) if saturate else whole,
        ),
        runs(stages.fit_integer, lambda _, fmt, clamps: clamps and fmt.kind == "signed"),
    ),
    UnitFault(
        "nan_to_least_integer",
        "NaN becomes the least integer instead of 0",
        {stages.zero_nan: lambda whole: np.where(np.isnan(whole), -np.inf, whole)},
        _to_integer,
    ),
    UnitFault(
        "hybrid_strict_comparison",
        "hybrid rounding compares with > instead of >=",
        with_threshold(lambda at, _: at + 2.0**-14),
    ),
    UnitFault(
        "hybrid_keeps_exact_values",
        "hybrid rounding leaves exactly representable inputs alone",
        with_threshold(lambda at, _: np.maximum(at, 2.0**-30)),
    ),
    UnitFault(
        "hybrid_range_too_wide",
        "hybrid rounding uses ties-away for exponents up to 4, not 3",
        with_threshold(lambda at, a: np.where((a >= 1 / 16) & (a < 32), 0.5, at)),
    ),
    UnitFault(
        "hybrid_widens_float16",
        "float16 widened to float32 before hybrid rounding",
        {stages.hybrid_threshold: lambda a, _: stages.hybrid_threshold.correct(a, FLOAT32)},
        runs(stages.hybrid_threshold, lambda _, source: source == FLOAT16),
    ),
)
