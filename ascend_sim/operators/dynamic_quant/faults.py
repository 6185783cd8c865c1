"""Faults in the two dynamic quantizers."""

from typing import Any

import numpy as np

from ascend_sim.calls.call import Call
from ascend_sim.calls.fault import Fault, Site, has, target, with_attrs
from ascend_sim.calls.quantizers import is_arch35
from ascend_sim.chips.chip import ASCEND950
from ascend_sim.datapath.alu.faults import KEEPS_SUBNORMALS
from ascend_sim.datapath.codec import encode
from ascend_sim.datapath.convert.faults import with_edges
from ascend_sim.datapath.fault import after, before, skipped
from ascend_sim.datapath.stages import Replacements
from ascend_sim.numbers.boxes import whole
from ascend_sim.numbers.dtypes import from_codes
from ascend_sim.numbers.formats import FLOAT32, HIFLOAT8
from ascend_sim.numbers.rounding import nearest, quietly
from ascend_sim.operators.dynamic_quant import model as stages
from ascend_sim.operators.dynamic_quant.operator import data_of

_LONG_ROW = 19_000  # about where the 950 starts to work in slices


def spared(call: Call[Any]) -> list[str]:
    """An element never lies far outside its own group's range, and the 950's scalar unit divides only constants."""
    unreached = ["integer_wraps", "overflow_not_saturated", "range_tested_before_rounding"]
    return [*unreached, *(["scalar_divider_flushes"] if is_arch35(call.chip) else [])]


def _on_a2(call: Call[Any]) -> bool:
    return not is_arch35(call.chip)


def _divided(site: Site) -> Replacements:
    plan = site.whole.plan
    top = plan.full_scale if plan.symmetric else plan.span
    return {stages.multiply_extent: lambda extent, _: nearest(extent / top, FLOAT32)}


def _by_first_group(site: Site) -> Replacements:
    first = data_of(site.whole.isolate("y", (0,) * len(site.whole.lead_type.shape)).call)
    return after(
        stages.find_extremes,
        lambda own, dp, _, which: np.full(own.shape, stages.find_extremes.correct(dp, first, which).flat[0]),
    )


@quietly
def _smoothed_in_16_bits(call: Call[Any]) -> Call[Any]:
    x, smooth = data_of(call).widened(whole(call.lead_type.shape))
    return call.op.bind(
        {"x": from_codes(encode(x * smooth, call.plan.source), call.plan.source)}, call.attrs, call.chip
    )


FAULTS = (
    Fault(
        "dynamic_scale_dropped",
        "the scale dropped: the elements are converted as they are",
        after(stages.on_950, lambda scaling, *_: scaling._replace(multiplier=np.ones_like(scaling.scale))),
    ),
    Fault(
        "script_divides_for_dynamic_scale",
        "the vendor's README and test scripts are wrong here: they divide by F or R, where the kernel multiplies",
        _divided,
        lambda call: is_arch35(call.chip),
    ),
    Fault(
        "script_divides_for_dynamic_scale_on_a2",
        "the vendor's README and test scripts are wrong here: they divide by F or R, and then each element by that",
        _divided,
        _on_a2,
        lambda call: call.under(ASCEND950),
    ),
    Fault(
        "older_drops_quant_mode",
        "an older CANN release does this: torch_npu drops quant_mode, so each row has a scale",
        applies=lambda call: call.plan.quant_mode == "perchannel" and len(set(call.shape_of("x")[-2:])) == 1,
        recall=with_attrs(quant_mode="pertoken"),
    ),
    Fault(
        "script_dynamic_quant",
        "the vendor's golden script is wrong here: it keeps subnormals, and NaN in an 8-bit float",
        {**KEEPS_SUBNORMALS, **with_edges(zeroes_nan=False)},
        lambda call: is_arch35(call.chip),
    ),
    Fault(
        "script_dynamic_quant_on_a2",
        "the vendor's golden script is wrong here: it has the 950's arithmetic, not this chip's",
        applies=_on_a2,
        recall=lambda call: call.under(ASCEND950),
    ),
    Fault(
        "dynamic_quant_ignores_dst_type_max",
        "dst_type_max ignored: the vendor's golden script does this, and so does a CANN release before 2026-03-26",
        applies=lambda call: target(call) == HIFLOAT8 and bool(call.attrs.get("dst_type_max")),
        recall=with_attrs(dst_type_max=0.0),
    ),
    Fault(
        "older_short_scale",
        "the scale is 1 over the multiplier: a CANN release before 2026-01-29 is likely to do this",
        applies=lambda call: _on_a2(call) and call.plan.symmetric,
        recall=lambda call: call.under(call.chip.with_readings(short_scale="reciprocal")),
        question="short_scale",
    ),
    Fault(
        "older_extremes_as_scale_and_offset",
        "a long row's largest value is its scale and its smallest the offset: CANN before 2026-07-23 can do this",
        {
            stages.on_950: lambda dp, data: stages.Scaling(
                stages.find_extremes(dp, data, "hi"), stages.find_extremes(dp, data, "lo")
            )
        },
        lambda call: (
            call.plan.quant_mode == "pertoken" and not call.plan.symmetric and call.shape_of("x")[-1] > _LONG_ROW
        ),
    ),
    Fault(
        "scaled_by_first_group",
        "later groups use the extremes of the first, as an Atlas inference kernel did before 2026-04-03",
        _by_first_group,
        lambda call: call.plan.quant_mode != "pertensor",
    ),
    Fault(
        "smoothed_in_16_bits",
        "x times smooth_scales rounded to the type of x",
        applies=has("smooth_scales"),
        recall=_smoothed_in_16_bits,
    ),
    Fault("extremes_before_smoothing", "the extremes taken without smooth_scales", skipped(stages.smoothen)),
    Fault(
        "zero_forced_into_range",
        "a group's range widened to hold zero",
        after(
            stages.find_extremes, lambda found, _, __, which: (np.minimum if which == "lo" else np.maximum)(found, 0)
        ),
        lambda call: not call.plan.symmetric,
    ),
    Fault(
        "offset_rounded", "the offset rounded to a whole number", after(stages.subtract_top, lambda y, *_: np.rint(y))
    ),
    Fault(
        "dynamic_scale_inverted",
        "the scale output is the scale's reciprocal",
        before(stages.write_scale, lambda scale, *_: nearest(1 / scale, FLOAT32)),
    ),
    Fault(
        "zero_group_scale_one",
        "a scale of zero is stored as 1",
        before(stages.write_scale, lambda scale, *_: np.where(scale == 0, 1.0, scale)),
    ),
    Fault("least_scale_ignored", "the scale may fall below 1e-12", skipped(stages.floor_scale)),
    Fault(
        "long_row_keeps_nan",
        "a NaN in any slice of a long row reaches its scale, where the kernel forgets it",
        after(stages.fold_slices, lambda y, slices, _: np.where(np.isnan(slices).any(-1, keepdims=True), np.nan, y)),
    ),
)
