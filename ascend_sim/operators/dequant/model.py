"""AscendAntiQuantV2 and DequantBias: float32 steps, then one conversion to 16 bits."""

from dataclasses import dataclass

from ascend_sim.calls.call import Call
from ascend_sim.calls.quantizers import AlongPlan, is_arch35, widened
from ascend_sim.datapath.alu import model as alu
from ascend_sim.datapath.alu.instructions import float_output, total, vector_unit
from ascend_sim.datapath.alu.quantizer import fuses
from ascend_sim.datapath.forked import Signal
from ascend_sim.datapath.paths import Datapath
from ascend_sim.datapath.stages import stage
from ascend_sim.numbers.dtypes import format_of
from ascend_sim.numbers.formats import INT32

add_offset = total.as_step("dequant.add_offset", "x plus the offset, as a float32.")
add_bias = total.as_step("dequant.add_bias", "The scaled element plus the bias, as a float32.")
multiply = alu.product.as_step("dequant.multiply")


@dataclass(frozen=True)
class DequantPlan(AlongPlan):
    sqrt_mode: bool = False


@stage("dequant.squares_first")
def squares_first(call: Call[DequantPlan]) -> bool:
    """Whether sqrt_mode multiplies by the scale's square, and not twice by the scale."""
    return is_arch35(call.chip)


def anti_quantize(dp: Datapath, call: Call[DequantPlan]) -> Signal:
    unit = vector_unit(dp)
    p: Signal = widened(call, "x")
    scale: Signal = widened(call, "scale")
    if "offset" in call.inputs:
        p = unit.add(p, widened(call, "offset"), add_offset)
    if call.plan.sqrt_mode and squares_first(call):
        scale = unit.multiply(scale, scale, multiply)
    elif call.plan.sqrt_mode:
        p = unit.multiply(p, scale, multiply)
    return _narrowed(dp, call, unit.multiply(p, scale, multiply))


def has_float_bias(call: Call[DequantPlan]) -> bool:
    return "bias" in call.inputs and format_of(call.inputs["bias"]).is_float


def dequantize(dp: Datapath, call: Call[DequantPlan]) -> Signal:
    unit, x = vector_unit(dp), call.codes("x")
    if "bias" in call.inputs and not has_float_bias(call):
        x = alu.int32_total(x, call.codes("bias"))
    p: Signal = alu.to_float32(x, INT32)
    last = widened(call, "weight_scale")
    if "activate_scale" in call.inputs:
        p, last = unit.multiply(p, last, multiply), widened(call, "activate_scale")
    if has_float_bias(call):
        return _narrowed(dp, call, unit.multiply_add(p, last, widened(call, "bias"), fuses, multiply, add_bias))
    return _narrowed(dp, call, unit.multiply(p, last, multiply))


def _narrowed(dp: Datapath, call: Call[DequantPlan], p: Signal) -> Signal:
    return float_output(dp, p, call.plan.target, lambda readings: readings.dequantizer_overflow == "saturates")
