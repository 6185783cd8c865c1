"""AscendQuantV2 multiplies by a given scale, and Quantize divides by one."""

from dataclasses import dataclass

from ascend_sim.calls.call import Call
from ascend_sim.calls.quantizers import AlongPlan, is_arch35, widened
from ascend_sim.datapath.alu.instructions import vector_unit
from ascend_sim.datapath.alu.quantizer import quantize
from ascend_sim.datapath.forked import Signal
from ascend_sim.datapath.paths import Datapath
from ascend_sim.datapath.stages import stage


@dataclass(frozen=True)
class StaticQuantPlan(AlongPlan):
    round_mode: str  # as the converter names it
    sqrt_mode: bool = False
    by_row: bool = False  # several scales, each for a row of several elements


@stage("static_quant.squares_first")
def squares_first(call: Call[StaticQuantPlan]) -> bool:
    """Whether sqrt_mode multiplies by the scale's square, and not twice by the scale."""
    return is_arch35(call.chip) and not call.plan.by_row


def multiply_by_scale(dp: Datapath, call: Call[StaticQuantPlan]) -> Signal:
    plan, scale = call.plan, widened(call, "scale")
    factors: list[Signal] = [scale]
    if plan.sqrt_mode:
        factors = [vector_unit(dp).multiply(scale, scale)] if squares_first(call) else [scale, scale]
    offset = widened(call, "offset") if "offset" in call.inputs else None
    return quantize(dp, widened(call, "x"), plan.target, plan.round_mode, factors, offset=offset)


def divide_by_scale(dp: Datapath, call: Call[StaticQuantPlan]) -> Signal:
    plan, x, scales = call.plan, widened(call, "x"), widened(call, "scales")
    offset = widened(call, "zero_points") if "zero_points" in call.inputs else None
    return quantize(dp, x, plan.target, plan.round_mode, divisor=scales, offset=offset, may_wrap=True)
