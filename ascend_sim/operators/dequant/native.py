"""The two dequantizers on the C reference."""

from ascend_sim.calls.call import Call
from ascend_sim.calls.in_c import InC
from ascend_sim.calls.quantizers import around_the_scale
from ascend_sim.native._c_ref import lib
from ascend_sim.native.binding import struct
from ascend_sim.numbers.dtypes import format_of
from ascend_sim.operators.dequant.model import DequantPlan


def anti_quantize(call: Call[DequantPlan]) -> InC[DequantPlan]:
    config = struct(
        "asim_anti_quant_config",
        source=format_of(call.inputs["x"]),
        scale_dtype=format_of(call.inputs["scale"]),
        target=call.plan.target,
        sqrt_mode=call.plan.sqrt_mode,
        has_offset="offset" in call.inputs,
    )
    return InC(call, lib.asim_ascend_anti_quant_v2, lib.asim_ascend_anti_quant_v2_settled, config, around_the_scale)


def dequantize(call: Call[DequantPlan]) -> InC[DequantPlan]:
    types = {name: format_of(tensor) for name, tensor in call.inputs.items()}
    config = struct(
        "asim_dequant_bias_config",
        weight_dtype=types["weight_scale"],
        bias_dtype=types.get("bias", 0),
        target=call.plan.target,
        has_activate_scale="activate_scale" in types,
        has_bias="bias" in types,
    )
    return InC(call, lib.asim_dequant_bias, lib.asim_dequant_bias_settled, config, lambda part: part.lead_type.shape)
