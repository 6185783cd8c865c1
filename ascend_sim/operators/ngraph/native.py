"""The nGraph quantizers on the C reference."""

from typing import Any

from ascend_sim.native._c_ref import lib
from ascend_sim.native.binding import call_quantizer, constant, output, readable, struct
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import Format
from ascend_sim.operators.ngraph.model import NgraphPlan


def _ngraph(
    function: Any, plan: NgraphPlan, source: Format, target: Format, x: Array, scale: Array, zero_point: Array
) -> Array:
    round_mode = constant("ngraph", plan.round_mode) if plan.round_mode else 0
    config = struct("asim_ngraph_config", real=plan.real, quantized=plan.quantized, round_mode=round_mode, x86=plan.x86)
    y, y_buffer = output(x.shape, target)
    layout = x.ndim, x.shape, sum(1 << axis for axis in plan.axes)
    inputs = readable(x, source), readable(scale, plan.real), readable(zero_point, plan.quantized)
    call_quantizer(function, x.shape, config, *layout, *inputs, y_buffer)
    return y


def quantize(plan: NgraphPlan, x: Array, scale: Array, zero_point: Array) -> Array:
    return _ngraph(lib.asim_ngraph_quantize, plan, plan.real, plan.quantized, x, scale, zero_point)


def dequantize(plan: NgraphPlan, x: Array, scale: Array, zero_point: Array) -> Array:
    return _ngraph(lib.asim_ngraph_dequantize, plan, plan.quantized, plan.real, x, scale, zero_point)
