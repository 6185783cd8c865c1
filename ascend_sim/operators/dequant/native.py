"""The two dequantizers on the C reference."""

from ascend_sim.calls.call import Call, Tensors
from ascend_sim.calls.quantizers import around_the_scale, in_c
from ascend_sim.native._c_ref import lib
from ascend_sim.native.binding import struct
from ascend_sim.numbers.dtypes import format_of
from ascend_sim.operators.dequant.model import DequantPlan


def anti_quantize(call: Call[DequantPlan], kernel: int) -> Tensors:
    config = struct(
        "asim_anti_quant_config",
        source=format_of(call.inputs["x"]),
        scale_dtype=format_of(call.inputs["scale"]),
        target=call.plan.target,
        sqrt_mode=call.plan.sqrt_mode,
        has_offset="offset" in call.inputs,
    )
    return in_c(call, kernel, lib.asim_ascend_anti_quant_v2, config, around_the_scale)


def dequantize(call: Call[DequantPlan], kernel: int) -> Tensors:
    types = {name: format_of(tensor) for name, tensor in call.inputs.items()}
    config = struct(
        "asim_dequant_bias_config",
        weight_dtype=types["weight_scale"],
        bias_dtype=types.get("bias", 0),
        target=call.plan.target,
        has_activate_scale="activate_scale" in types,
        has_bias="bias" in types,
    )
    return in_c(call, kernel, lib.asim_dequant_bias, config, lambda part: part.lead_type.shape)
