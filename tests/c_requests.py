"""A backend's calls, flattened to the arguments of ascend_sim.h, for programs that run outside Python."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ascend_sim.calls.call import Call, TensorType
from ascend_sim.native.binding import constant
from ascend_sim.numbers.axes import LAYOUTS, inverse
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32, INT32, UINT64
from ascend_sim.operators.quant_conv3d.operator import operands
from tests import layer_requests
from tests.layer_requests import Request


def compute(call: Call[Any], serve: Callable[[Request, Any, tuple], list[Array]]) -> dict[str, Array]:
    """The call's outputs, where serve(request, plan, tensors) stands in for the C."""
    if flatten := layer_requests.OPERATORS.get(call.op.name):
        parts = [serve(request, call.plan, ()) for request in flatten(call.chip, **call.inputs, **call.attrs)]
        wholes = zip(call.outputs, zip(*parts, strict=True), strict=True)
        return {name: np.stack(codes).reshape(call.shape_of(name)) for name, codes in wholes}
    function, tensors, axes = _as_the_c_takes_it(call)
    takes_chip, *arguments = _ARGUMENTS[function](call.plan, *tensors)
    outputs = serve(Request(function, call.chip if takes_chip else None, *arguments), call.plan, tensors)
    outputs = [np.ascontiguousarray(y.transpose(inverse(axes))) for y in outputs] if axes else outputs
    return {name: y.reshape(call.shape_of(name)) for name, y in zip(call.outputs, outputs, strict=True)}


def modelled(call):
    """The NumPy model's outputs, in the C's order of axes."""
    axes = _as_the_c_takes_it(call)[2]
    return [y.transpose(axes) if axes else y for y in call.run("numpy").values()]


def _as_the_c_takes_it(call):
    """The function's name, its tensors, and the transposition of the output, if any."""
    name, tensors = call.op.name.replace(".", "_"), [call.optional_codes(each) for each in call.op.input_names]
    if name == "cast":
        name = "cast_with" if call.plan.deq_scale is None else "cast_deq"
    elif name == "mmad":
        name, tensors = "mmad_with", [call.attrs.get("hf32"), *tensors]
    elif name == "trans_quant_param_v2":
        tensors = [None if each is None else np.broadcast_to(each, call.lead_type.shape) for each in tensors]
    elif name == "dynamic_block_quant":
        tensors = [tensors[0].reshape(-1, *tensors[0].shape[-2:])]
    elif name == "quant_conv3d":
        axes, (words, bias) = LAYOUTS[call.attrs["data_format"]].data, tensors[2:4]
        if call.op.stops_at_the_accumulator:
            return "conv3d_accumulate_with", [*operands(call), bias], axes
        return "quant_conv3d_with", [*operands(call), words, bias], axes
    return name, tensors, ()


def _cast(plan, x):
    config = [plan.source.ge_number, plan.target.ge_number, constant(plan.round_mode), plan.saturate]
    return True, config, [x.size], [x], [TensorType(plan.target, x.shape)]


def _cast_deq(plan, x):
    return True, [], [plan.saturate, plan.deq_scale, x.size], [x], [TensorType(plan.target, x.shape)]


def _pack(plan, scale, offset):
    return False, [], [plan, scale.size], [scale, offset], [TensorType(UINT64, scale.shape)]


def _mmad(plan, hf32, a, b, bias):
    (m, k), n = a.shape, b.shape[1]
    acc = TensorType(FLOAT32 if plan.a.is_float else INT32, (m, n))
    config = [plan.a.ge_number, plan.b.ge_number, constant(hf32) if hf32 else 0, int(np.ndim(bias) == 2)]
    return True, config, [m, k, n], [a, b, bias], [acc]


def _fixpipe(plan, acc, words):
    mode = [plan.mode.scaled, constant(plan.mode.round_mode), plan.relu, plan.saturate]
    config = [plan.source.ge_number, plan.target.ge_number, *mode]
    numbers = [*acc.shape, 0 if words is None else words.size]
    return True, config, numbers, [acc, words], [TensorType(plan.target, acc.shape)]


def _block_quant(plan, x):
    config = [plan.source.ge_number, plan.target.ge_number, plan.block_rows, plan.block_cols]
    batch, m, n = x.shape
    scale = TensorType(FLOAT32, (batch, -(-m // plan.block_rows), -(-n // plan.block_cols)))
    outputs = [TensorType(plan.target, x.shape), scale]
    return True, [*config, plan.full_scale, plan.min_scale_bits], [*x.shape], [x], outputs


def _conv(plan, target, x, filter, *per_channel):
    config = [plan.operand.ge_number, *x.shape[:2], filter.shape[0], plan.groups, *x.shape[2:], *filter.shape[2:]]
    config += [*plan.strides, *plan.dilations, *plan.pads, plan.offset_x]
    y = TensorType(target, (x.shape[0], filter.shape[0], *plan.output_size))
    return True, config, [target.ge_number], [x, filter, *per_channel], [y]


def _shlo(plan, target, x, zero_point, scale):
    config = [plan.expressed.ge_number, plan.storage.ge_number, plan.min_value, plan.max_value, plan.x86]
    return False, config, [x.size, zero_point.item(), scale.item()], [x], [TensorType(target, x.shape)]


def _ngraph(plan, target, x, scale, zero_point):
    round_mode = constant("ngraph", plan.round_mode) if plan.round_mode else 0
    config = [plan.real.ge_number, plan.quantized.ge_number, round_mode, plan.x86]
    numbers = [x.ndim, sum(1 << axis for axis in plan.axes)]
    return False, config, numbers, [np.array(x.shape, np.uint64), x, scale, zero_point], [TensorType(target, x.shape)]


_ARGUMENTS = {
    "cast_with": _cast,
    "cast_deq": _cast_deq,
    "trans_quant_param_v2": _pack,
    "mmad_with": _mmad,
    "fixpipe": _fixpipe,
    "dynamic_block_quant": _block_quant,
    "conv3d_accumulate_with": lambda plan, *tensors: _conv(plan, plan.fixpipe.source, *tensors),
    "quant_conv3d_with": lambda plan, *tensors: _conv(plan, plan.fixpipe.target, *tensors),
    "shlo_quantize": lambda plan, *tensors: _shlo(plan, plan.storage, *tensors),
    "shlo_dequantize": lambda plan, *tensors: _shlo(plan, plan.expressed, *tensors),
    "ngraph_quantize": lambda plan, *tensors: _ngraph(plan, plan.quantized, *tensors),
    "ngraph_dequantize": lambda plan, *tensors: _ngraph(plan, plan.real, *tensors),
}
