"""Faults in packing a scale word."""

from collections.abc import Callable

import numpy as np

from ascend_sim.datapath.fault import UnitFault, Use, after, before, runs, skipped, ties_away
from ascend_sim.datapath.scale import model as stages
from ascend_sim.datapath.scale.model import FP19
from ascend_sim.datapath.stages import Replacements
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32
from ascend_sim.numbers.rounding import flush, leading_power, nearest, spacing
from ascend_sim.numbers.scale_word import SIGNED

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
)
