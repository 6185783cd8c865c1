"""The two static quantizers on the C reference."""

from ascend_sim.calls.call import Call
from ascend_sim.calls.in_c import InC
from ascend_sim.calls.quantizers import around_the_scale
from ascend_sim.native._c_ref import lib
from ascend_sim.native.binding import constant, struct
from ascend_sim.numbers.dtypes import format_of
from ascend_sim.operators.static_quant.model import StaticQuantPlan


def multiply_by_scale(call: Call[StaticQuantPlan]) -> InC[StaticQuantPlan]:
    config = struct(
        "asim_ascend_quant_config",
        source=format_of(call.inputs["x"]),
        target=call.plan.target,
        round_mode=constant(call.plan.round_mode),
        sqrt_mode=call.plan.sqrt_mode,
        by_row=call.plan.by_row,
        has_offset="offset" in call.inputs,
    )
    return InC(call, lib.asim_ascend_quant_v2, lib.asim_ascend_quant_v2_settled, config, around_the_scale)


def divide_by_scale(call: Call[StaticQuantPlan]) -> InC[StaticQuantPlan]:
    types = {name: format_of(tensor) for name, tensor in call.inputs.items()}
    config = struct(
        "asim_quantize_config",
        source=types["x"],
        scale_dtype=types["scales"],
        zero_point_dtype=types.get("zero_points", 0),
        target=call.plan.target,
        has_zero_points="zero_points" in types,
    )
    return InC(call, lib.asim_quantize, lib.asim_quantize_settled, config, around_the_scale)
