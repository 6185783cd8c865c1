"""The two dynamic quantizers on the C reference."""

import math

from ascend_sim.calls.call import Call
from ascend_sim.calls.in_c import InC
from ascend_sim.datapath.codec import encode
from ascend_sim.native._c_ref import lib
from ascend_sim.native.binding import constant, struct
from ascend_sim.numbers.dtypes import Shape
from ascend_sim.numbers.formats import FLOAT32
from ascend_sim.operators.dynamic_quant.model import DynamicQuantPlan


def quantize(call: Call[DynamicQuantPlan]) -> InC[DynamicQuantPlan]:
    plan, limit = call.plan, call.attrs.get("dst_type_max")
    config = struct(
        "asim_dynamic_quant_config",
        source=plan.source,
        target=plan.target,
        quant_mode=constant("quant_mode", plan.quant_mode),
        has_smooth_scales="smooth_scales" in call.inputs,
        dst_type_max=int(encode(abs(limit), FLOAT32)) if limit else 0,
    )
    if plan.symmetric:
        return InC(call, lib.asim_dynamic_quant, lib.asim_dynamic_quant_settled, config, _sizes)
    return InC(call, lib.asim_dynamic_quant_asymmetric, lib.asim_dynamic_quant_asymmetric_settled, config, _sizes)


def _sizes(call: Call[DynamicQuantPlan]) -> Shape:
    *batch, m, n = call.lead_type.shape
    return math.prod(batch), m, n
