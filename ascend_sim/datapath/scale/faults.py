"""Faults in packing a scale word, and in the power of two that a block shares."""

from collections.abc import Callable

import numpy as np

from ascend_sim.datapath.fault import UnitFault, Use, after, before, runs, skipped, ties_away
from ascend_sim.datapath.scale import model as stages
from ascend_sim.datapath.scale import power
from ascend_sim.datapath.scale.model import FP19
from ascend_sim.datapath.stages import Replacements
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import BFLOAT16, E8M0, FLOAT32
from ascend_sim.numbers.rounding import flush, leading_power, nearest, spacing
from ascend_sim.numbers.scale_word import SIGNED
from ascend_sim.numbers.values import decode

_ABOVE_OFFSET = np.uint64(2**64 - 2**46)
_ABOVE_SCALE = np.uint64(2**64 - 2**32)
_HAS_OFFSET = runs(stages.round_offset)


def _mode(round_mode: int) -> Use:
    return runs(stages.round_scale, lambda _, its_mode: its_mode == round_mode)


def _scale_by(rounding: Callable[[Array], Array]) -> Replacements:
    """`rounding` takes a count of fp19's last places."""

    def round_scale(scales: Array, _: int) -> Array:
        unit = spacing(scales, FP19)
        return nearest(np.where(np.isinf(scales), scales, rounding(flush(scales, FLOAT32) / unit) * unit), FP19)

    return {stages.round_scale: round_scale}


def _offset_by(rounding: Callable[[Array], Array]) -> Replacements:
    return before(stages.round_offset, lambda offsets: np.where(np.isfinite(offsets), rounding(offsets), offsets))


FAULTS = (
    UnitFault(
        "packed_scale_not_cut",
        "scale not cut to fp19: its low 13 bits are kept",
        {stages.write_scale: lambda _, codes: codes},
    ),
    UnitFault(
        "packed_scale_truncated",
        "round_mode 1 ignored: the scale is truncated",
        {stages.round_scale: lambda scales, _: stages.round_scale.correct(scales, 0)},
        _mode(1),
    ),
    UnitFault(
        "packed_scale_rounded",
        "round_mode 0 ignored: the scale is rounded",
        {stages.round_scale: lambda scales, _: stages.round_scale.correct(scales, 1)},
        _mode(0),
    ),
    UnitFault("packed_scale_ties_away", "the scale's ties rounded away from zero", _scale_by(ties_away), _mode(1)),
    UnitFault(
        "packed_scale_sticky_lost",
        "sticky bit lost in rounding the scale",
        _scale_by(lambda steps: np.rint(np.trunc(2 * steps) / 2)),
        _mode(1),
    ),
    UnitFault(
        "packed_scale_carry_lost",
        "the scale's rounding carry lost on its way into the exponent",
        after(
            stages.round_scale,
            lambda y, x, _: np.where(leading_power(y) > leading_power(x), np.copysign(leading_power(x), x), y),
        ),
        _mode(1),
    ),
    UnitFault(
        "packed_subnormal_kept",
        "a subnormal scale rounded instead of flushed",
        {stages.round_scale: lambda scales, _: nearest(scales, FP19)},
        _mode(1),
    ),
    UnitFault(
        "packed_subnormal_flushed",
        "a subnormal scale flushed in round_mode 0",
        before(stages.round_scale, lambda scales, _: flush(scales, FLOAT32)),
        _mode(0),
    ),
    UnitFault(
        "packed_nan_quieted",
        "a NaN scale quieted instead of only cut",
        after(stages.write_scale, lambda bits, rounded, _: bits | np.isnan(rounded) * np.uint32(1 << 22)),
    ),
    UnitFault(
        "packed_scale_sign_extended",
        "a negative scale sign-extended into the upper half",
        after(stages.assemble_word, lambda words, bits, _: words | (bits >> 31) * _ABOVE_SCALE),
    ),
    UnitFault(
        "packed_offset_ties_away",
        "the offset's ties rounded away from zero",
        _offset_by(ties_away),
    ),
    UnitFault("packed_offset_truncated", "the offset truncated instead of rounded", _offset_by(np.trunc)),
    UnitFault(
        "packed_offset_8_bits",
        "the offset clamped to 8 bits instead of 9",
        before(stages.clamp_offset, lambda offsets: offsets.clip(-128, 127)),
    ),
    UnitFault(
        "packed_offset_wraps",
        "the offset wraps instead of clamping",
        {stages.clamp_offset: lambda offsets: offsets.clip(-(2**31), 2**31 - 1).astype(np.int64)},
    ),
    UnitFault(
        "packed_offset_sign_extended",
        "a negative offset sign-extended past bit 45",
        after(stages.assemble_word, lambda words, _, offsets: words | (offsets < 0) * _ABOVE_OFFSET),
        _HAS_OFFSET,
    ),
    UnitFault(
        "packed_sign_bit_clear",
        "bit 46 of the word left clear",
        after(stages.assemble_word, lambda words, *_: words ^ SIGNED.place(np.array(1))),
    ),
    UnitFault(
        "packed_as_v1",
        "the vendor's V1 host function: low scale bits kept, offset ties away from zero",
        {stages.write_scale: lambda _, codes: codes, **skipped(stages.round_scale), **_offset_by(ties_away)},
        _HAS_OFFSET,
    ),
    UnitFault(
        "e8m0_zero_is_a_power",
        "the float8_e8m0fnu code 0 widened to 2^-127, as by OCP and ml_dtypes, instead of to 0",
        {power.widen: lambda codes: decode(codes, E8M0)},
    ),
    UnitFault(
        "e8m0_nan_is_infinity",
        "the float8_e8m0fnu code 0xFF widened to an infinity instead of NaN",
        after(power.widen, lambda values, _: np.where(np.isnan(values), np.inf, values)),
    ),
    UnitFault(
        "mx_maximum_via_bfloat16",
        "a block's maximum rounded to bfloat16, which doubles the scale just below a power of two",
        before(power.from_exponent, lambda amax, _: nearest(amax, BFLOAT16)),
    ),
    UnitFault(
        "mx_exponent_wraps",
        "a tiny block's scale code wraps instead of stopping at 0",
        after(
            power.from_exponent,
            lambda codes, amax, emax: np.where(codes, codes, (power.fields(amax)[0] - emax).astype(np.uint8)),
        ),
    ),
    UnitFault(
        "mx_scale_not_rounded_up",
        "the scale cut to a power of two instead of rounded up",
        before(power.round_up, lambda scale, _: np.where(np.isfinite(scale), leading_power(scale), scale)),
    ),
    UnitFault(
        "mx_exact_scale_rounded_up",
        "a scale that is a power of two doubled all the same",
        before(power.round_up, lambda scale, _: np.where(scale == leading_power(scale), 1.5 * scale, scale)),
    ),
    UnitFault(
        "mx_threshold_inclusive",
        "the scale doubled at exactly dst_type_max, and not only above it",
        {power.from_threshold: lambda amax, emax, limit: power.from_threshold.correct(amax, emax, limit - 2**-10)},
    ),
    UnitFault(
        "mx_maximum_shortened_otherwise",
        "a float32 maximum rounded to 16 bits on the last axis, or truncated on another",
        {power.shorten_maximum: lambda codes, fmt, cuts: power.shorten_maximum.correct(codes, fmt, not cuts)},
        runs(power.shorten_maximum, lambda _, source, __: source == FLOAT32),
    ),
    UnitFault(
        "script_mx_code_0_scales",
        "the golden script is wrong: like the vendor's and OCP, it scales a block with the code 0, which is cleared",
        {power.invert: lambda codes, _: power.invert.correct(codes, False)},
        runs(power.invert, lambda _, zero_clears: zero_clears),
    ),
)
