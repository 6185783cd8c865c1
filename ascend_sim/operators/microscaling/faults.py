"""Faults in MX quantization: the departures of the vendor's script, bugs that it shipped, and slips of layout."""

from typing import Any

import numpy as np

from ascend_sim.calls.call import Call, Tensors
from ascend_sim.calls.fault import GIVEN_SCALE_DROPPED, Fault, Site, with_attrs, with_input
from ascend_sim.datapath.fault import after, skipped
from ascend_sim.datapath.scale import power
from ascend_sim.datapath.stages import Replacements
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import BFLOAT16, FLOAT32
from ascend_sim.numbers.paired import from_paired
from ascend_sim.numbers.rounding import nearest, smallest_normal
from ascend_sim.operators.microscaling import model
from ascend_sim.operators.microscaling.model import MxPlan

_SCRIPT = "the golden script is wrong: like the vendor's, it"


def _clears_only_subnormal_blocks(site: Site) -> Replacements:
    seen: dict[str, Array] = {}

    def from_exponent(amax: Array, emax: int) -> Array:
        seen["is_tiny"] = amax < smallest_normal(FLOAT32)
        return power.from_exponent.correct(amax, emax)

    def invert(codes: Array, _: bool) -> Array:
        return np.where(seen["is_tiny"][tuple(map(slice, codes.shape))], 0.0, power.invert.correct(codes, False))

    return {power.from_exponent: from_exponent, power.invert: invert}


def _not_interleaved(call: Call[MxPlan], outputs: Tensors) -> Tensors:
    return {"mxscale": from_paired(outputs["mxscale"], call.plan.axis).reshape(outputs["mxscale"].shape)}


def _spare_slots(call: Call[MxPlan]) -> Any:
    return (*(slice(None),) * call.plan.axis, -1, ..., 1)


def _unwritten_spare(fill: Array | int) -> Fault:
    def garble(call: Call[MxPlan], outputs: Tensors) -> Tensors:
        mxscale = outputs["mxscale"].copy()
        slots = _spare_slots(call)
        # A part of the call, as in a repro, has fewer slots than the dump that the fill came from.
        mxscale[slots] = fill if np.shape(fill) == mxscale[slots].shape else np.max(fill)
        return {"mxscale": mxscale}

    return Fault(
        "mx_spare_slot_unwritten",
        "the spare slot of mxscale, after an odd number of blocks, is not written as 0",
        applies=lambda call: -(-call.lead_type.shape[call.plan.axis] // call.plan.blocksize) % 2 == 1,
        garble=garble,
        tailor=lambda call, _, got: _unwritten_spare(got["mxscale"][_spare_slots(call)]) if "mxscale" in got else None,
    )


QUANTIZER_FAULTS = (
    Fault(
        "mx_scale_dropped",
        "the scale dropped: the elements are converted as they are",
        after(power.invert, lambda multipliers, *_: np.ones_like(multipliers)),
    ),
    Fault(
        "script_mx_ignores_scale_alg_2",
        f"{_SCRIPT} takes scale_alg 2 for 0",
        applies=lambda call: call.attrs["scale_alg"] == 2,
        recall=with_attrs(scale_alg=0),
    ),
    Fault(
        "script_mx_ignores_max_low_bound",
        f"{_SCRIPT} ignores max_low_bound; so does torch_npu with an older CANN release",
        applies=lambda call: call.plan.rule == "ceiling",
        recall=with_attrs(max_low_bound=0.0),
    ),
    Fault(
        "script_mx_never_underflows",
        f"{_SCRIPT} scales in float64, so that floor takes a product which should be -0 below zero",
        {model.multiply_elements: np.multiply, model.multiply_in_bfloat16: np.multiply},
        lambda call: call.plan.round_mode == "floor",
    ),
    Fault(
        "old_mx_drops_dst_type_max",
        "an older CANN release does this: torch_npu drops dst_type_max",
        applies=lambda call: call.attrs["scale_alg"] == 2,
        recall=with_attrs(dst_type_max=0.0),
    ),
    Fault(
        "old_mx_clears_fewer_blocks",
        "an older CANN release does this: only a block whose maximum is subnormal is cleared, not each with the code 0",
        _clears_only_subnormal_blocks,
        lambda call: call.plan.rule == "exponent",
    ),
    Fault(
        "old_mx_bounds_zero_blocks",
        "an older CANN release does this: max_low_bound applies to a block of zeros too",
        {model.raise_maximum: np.maximum},
        lambda call: call.plan.rule == "ceiling",
    ),
    Fault(
        "mx_scale_by_division",
        "the maximum divided by its limit, as the API's page says, where the kernel multiplies by the reciprocal",
        lambda site: {model.multiply_maximum: lambda amax, _: nearest(amax / site.whole.plan.limit, FLOAT32)},
        lambda call: call.plan.rule in ("ceiling", "product"),
    ),
    Fault(
        "mx_elements_via_bfloat16",
        "double rounding: a float32 product goes through bfloat16",
        after(model.multiply_elements, lambda products, *_: nearest(products, BFLOAT16)),
    ),
    Fault(
        "mx_scales_not_interleaved",
        "mxscale holds one row of blocks after another, where two rows should be interleaved",
        applies=lambda call: call.plan.axis < len(call.lead_type.shape) - 1,
        garble=_not_interleaved,
    ),
    _unwritten_spare(0x7F),
)
# A product has at most 4 significant bits.
SPARED_BY_SHORT_PRODUCTS = ("sticky_too_short", "carry_lost", "range_tested_before_rounding")
DEQUANTIZER_FAULTS = (
    GIVEN_SCALE_DROPPED,
    Fault(
        "mx_scale_pair_swapped",
        "the two scales of each pair swapped",
        recall=with_input("mxscale", lambda codes: codes[..., ::-1]),
    ),
    Fault(
        "mx_negative_zero_kept", "-0 kept, where the kernel's last addition makes it +0", skipped(model.merge_registers)
    ),
)
