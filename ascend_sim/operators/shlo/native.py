"""The C reference as a backend. Each function follows ascend_sim.plans, and `kernel` is one of kernels()."""

from typing import Any

from ascend_sim.dtypes import Array
from ascend_sim.formats import Format
from ascend_sim.native._c_ref import lib
from ascend_sim.native.binding import call_quantizer, constant, output, readable, struct
from ascend_sim.native.cube import conv3d_accumulate as conv3d_accumulate
from ascend_sim.native.cube import mmad as mmad
from ascend_sim.native.cube import quant_conv3d as quant_conv3d
from ascend_sim.native.elementwise import cast as cast
from ascend_sim.native.elementwise import dynamic_block_quant as dynamic_block_quant
from ascend_sim.native.elementwise import fixpipe as fixpipe
from ascend_sim.native.elementwise import trans_quant_param_v2 as trans_quant_param_v2
from ascend_sim.plans import NgraphPlan, ShloPlan


def kernels() -> list[str]:
    """The kernels that this host can run, slowest first."""
    return [name for name in ("portable", "avx2", "avx512") if lib.asim_has_kernel(_number(name))]


def _number(kernel: str) -> int:
    return constant("kernel", kernel)


def _shlo(function: Any, plan: ShloPlan, source: Format, target: Format, x: Array, *parameters: Array) -> Array:
    config = struct("asim_shlo_config", **vars(plan))
    y, y_buffer = output(x.shape, target)
    codes = (parameter.item() for parameter in parameters)
    call_quantizer(function, x.shape, config, x.size, readable(x, source), *codes, y_buffer)
    return y


def shlo_quantize(plan: ShloPlan, x: Array, zero_point: Array, scale_inv: Array, *, kernel: str) -> Array:
    return _shlo(lib.asim_shlo_quantize, plan, plan.expressed, plan.storage, x, zero_point, scale_inv)


def shlo_dequantize(plan: ShloPlan, x: Array, zero_point: Array, scale: Array, *, kernel: str) -> Array:
    return _shlo(lib.asim_shlo_dequantize, plan, plan.storage, plan.expressed, x, zero_point, scale)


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


def ngraph_quantize(plan: NgraphPlan, x: Array, scale: Array, zero_point: Array, *, kernel: str) -> Array:
    return _ngraph(lib.asim_ngraph_quantize, plan, plan.real, plan.quantized, x, scale, zero_point)


def ngraph_dequantize(plan: NgraphPlan, x: Array, scale: Array, zero_point: Array, *, kernel: str) -> Array:
    return _ngraph(lib.asim_ngraph_dequantize, plan, plan.quantized, plan.real, x, scale, zero_point)
