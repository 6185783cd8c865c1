"""The SHLO quantizers on the C reference."""

from typing import Any

from ascend_sim.native._c_ref import lib
from ascend_sim.native.binding import call_quantizer, output, readable, struct
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import Format
from ascend_sim.operators.shlo.model import ShloPlan


def _shlo(function: Any, plan: ShloPlan, source: Format, target: Format, x: Array, *parameters: Array) -> Array:
    config = struct("asim_shlo_config", **vars(plan))
    y, y_buffer = output(x.shape, target)
    codes = (parameter.item() for parameter in parameters)
    call_quantizer(function, x.shape, config, x.size, readable(x, source), *codes, y_buffer)
    return y


def quantize(plan: ShloPlan, x: Array, zero_point: Array, scale_inv: Array) -> Array:
    return _shlo(lib.asim_shlo_quantize, plan, plan.expressed, plan.storage, x, zero_point, scale_inv)


def dequantize(plan: ShloPlan, x: Array, zero_point: Array, scale: Array) -> Array:
    return _shlo(lib.asim_shlo_dequantize, plan, plan.storage, plan.expressed, x, zero_point, scale)
