"""Faults in Cast's own steps and settings, and the departures of the vendor's HiFloat8 script."""

import numpy as np

from ascend_sim.calls.fault import Fault, target, with_attrs, writes
from ascend_sim.datapath.codec import encode
from ascend_sim.datapath.convert import model as stages
from ascend_sim.datapath.convert.faults import with_edges, with_threshold
from ascend_sim.datapath.fault import after, before, skipped
from ascend_sim.datapath.scale.model import FP19
from ascend_sim.datapath.special_codes import reading_numbers
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import BFLOAT16, E4M3, E5M2, E8M0, FLOAT16, FLOAT32, HIFLOAT8, INT64, Format
from ascend_sim.numbers.rounding import flush, nearest, smallest_normal
from ascend_sim.numbers.values import decode, sign_bit
from ascend_sim.operators.cast import model as casting


def _via(fmt: Format) -> Fault:
    changed = before(stages.round_value, lambda values, *_: nearest(values, fmt))
    return Fault(f"cast_via_{fmt}", f"double rounding, via {fmt}", changed)


def _normalised_bit(threshold: Array, magnitudes: Array) -> Array:
    return np.where(magnitudes < smallest_normal(FLOAT16), 0.25, threshold)


def _as_ml_dtypes(codes: Array, source: Format) -> Array:
    values = decode(codes, source)
    return encode(np.where(values > 0, values, np.nan), E8M0)


# The Fixpipe has these settings too.
SETTING_FAULTS = (
    Fault(
        "saturation_off",
        "saturation off where it should be on",
        applies=lambda call: call.plan.saturate,
        recall=with_attrs(saturate=False),
    ),
    Fault(
        "saturation_on",
        "saturation on where it should be off",
        applies=lambda call: not call.plan.saturate,
        recall=with_attrs(saturate=True),
    ),
    Fault(
        "hybrid_ignored",
        "hybrid rounding done as ties-away",
        applies=lambda call: call.attrs["round_mode"] == "hybrid",
        recall=with_attrs(round_mode="round"),
    ),
)
FAULTS = (
    *SETTING_FAULTS,
    Fault("deq_scale_ignored", "deq_scale ignored", skipped(casting.scale_integer)),
    Fault(
        "sticky_misses_last_bit",
        "sticky bit misses the input's lowest bit",
        before(casting.read_source, lambda codes, _: codes >> 1 << 1),
        lambda call: call.plan.source == FLOAT32,
    ),
    *map(_via, (FLOAT16, BFLOAT16, FP19)),
    Fault(
        "int64_via_float64",
        "double rounding: int64 converted via float64",
        {casting.read_source: decode},
        lambda call: call.plan.source == INT64,
    ),
    Fault(
        "integral_rounding_skipped",
        "float32 to float32 copies instead of rounding to a whole number",
        skipped(casting.round_to_integral),
        lambda call: call.plan.source == call.plan.target,
    ),
    Fault(
        "subnormal_inputs_flushed",
        "subnormal inputs flushed to zero",
        after(casting.read_source, lambda values, _, fmt: flush(values, fmt)),
        lambda call: call.plan.source.is_float,
    ),
    Fault(
        "overflow_before_rounding",
        "overflow judged before rounding",
        {stages.detect_overflow: lambda v, rounded, fmt, *rest: stages.detect_overflow.correct(v, v, fmt, *rest)},
        lambda call: target(call).is_float and call.plan.source != call.plan.target,
    ),
    Fault(
        "float8_nan_keeps_sign",
        "a float8 NaN keeps the input's sign",
        after(
            stages.write_nan,
            lambda y, _, values, fmt, __, source: np.where(
                y == 0x7F, y | (source.codes >= sign_bit(source.fmt)) * np.uint8(0x80), y
            ),
        ),
        writes(E4M3, E5M2),
    ),
    Fault(
        "e5m2_quiet_nan_code",
        "float8_e5m2's NaN written as 0x7E",
        with_edges(nan_code="quiet"),
        writes(E5M2),
    ),
    Fault(
        "nan_becomes_infinity",
        "a NaN is taken for an infinity",
        after(casting.read_source, lambda values, *_: np.where(np.isnan(values), np.inf, values)),
    ),
    Fault(
        "cast_reads_specials_as_numbers",
        "a NaN or infinity code is read as a number",
        reading_numbers(casting.read_source),
        lambda call: call.plan.source.has_nan,
    ),
    Fault(
        "sign_not_extended",
        "a signed integer input is extended with zeros",
        {casting.read_integer: lambda codes, _: codes.astype(np.int64)},
        lambda call: call.plan.source.kind == "signed",
    ),
    Fault(
        "script_e8m0_rounds",
        "the golden script is wrong: it rounds to float8_e8m0fnu, as ml_dtypes does, where Cast copies the exponent",
        {casting.copy_exponent: _as_ml_dtypes},
    ),
    Fault(
        "script_hifloat8_underflow",
        "vendor's hif8.py: magnitudes below 1.5 x 2^-23 give zero",
        before(stages.round_value, lambda v, *_: np.where(np.abs(v) < 1.5 * 2.0**-23, 0.0, v)),
        writes(HIFLOAT8),
    ),
    Fault(
        "script_hifloat8_negative_overflow",
        "vendor's hif8.py: negative float16 overflow gives +inf",
        after(stages.limit_range, lambda y, _, overflowed, *__: np.where(overflowed & np.isinf(y), np.inf, y)),
        lambda call: (call.plan.source, call.plan.target) == (FLOAT16, HIFLOAT8),
    ),
    Fault(
        "script_hifloat8_subnormal_bit",
        "vendor's hif8.py: hybrid takes a float16 subnormal's last bit after normalising",
        with_threshold(_normalised_bit),
        lambda call: call.plan.round_mode == "hybrid" and call.plan.source == FLOAT16,
    ),
)
