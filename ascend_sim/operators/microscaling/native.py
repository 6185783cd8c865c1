"""MX quantization on the C reference."""

import math

from ascend_sim.calls.call import Call
from ascend_sim.calls.in_c import InC
from ascend_sim.datapath.codec import encode
from ascend_sim.native._c_ref import lib
from ascend_sim.native.binding import constant, struct
from ascend_sim.numbers.dtypes import Shape
from ascend_sim.numbers.formats import FLOAT32
from ascend_sim.operators.microscaling.model import MxPlan


def quantize(call: Call[MxPlan]) -> InC[MxPlan]:
    plan, x = call.plan, call.inputs["x"]
    limits = {name: call.attrs[name] for name in ("dst_type_max", "max_low_bound")}
    config = struct(
        "asim_mx_quant_config",
        source=plan.source,
        target=plan.target,
        round_mode=constant(plan.round_mode),
        blocksize=plan.blocksize,
        scale_alg=call.attrs["scale_alg"],
        last_axis=plan.axis == x.ndim - 1,
        **{name: int(encode(value, FLOAT32)) if value else 0 for name, value in limits.items()},
    )
    return InC(call, lib.asim_dynamic_mx_quant, lib.asim_dynamic_mx_quant_settled, config, _around_the_axis)


def dequantize(call: Call[MxPlan]) -> InC[MxPlan]:
    config = struct("asim_anti_mx_quant_config", source=call.plan.source, target=call.plan.target)
    functions = lib.asim_anti_mx_quant, lib.asim_anti_mx_quant_settled
    return InC(call, *functions, config, lambda part: _around_the_axis(part)[:2])


def _around_the_axis(call: Call[MxPlan]) -> Shape:
    shape, axis = call.lead_type.shape, call.plan.axis
    return math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])
