"""The matmul and the convolution, and the scale words that they take."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.calls.arguments import as_int, as_ints, bad_shape, tensor_format
from ascend_sim.calls.call import Call, Tensors
from ascend_sim.chips.chip import Chip
from ascend_sim.numbers import formats as f
from ascend_sim.numbers.dtypes import Array, format_of
from ascend_sim.stimulus.source import located
from ascend_sim.traces.npu.call import Function, NpuCall, or_default, require_none
from ascend_sim.traces.npu.carriers import (
    SIXTEEN_BITS,
    Dtype,
    Held,
    Tensor,
    carried,
    carrier_of,
    format_numbered,
    label,
    optional,
    uncarried,
)


def npu_quant_matmul(
    chip: Chip,
    /,
    x1: Tensor,
    x2: Tensor,
    scale: Tensor,
    *,
    offset: Tensor | None = None,
    pertoken_scale: Tensor | None = None,
    bias: Tensor | None = None,
    output_dtype: Dtype | None = None,
    x1_dtype: Dtype | None = None,
    x2_dtype: Dtype | None = None,
    pertoken_scale_dtype: Dtype | None = None,
    scale_dtype: Dtype | None = None,
    group_sizes: Sequence[int] | None = None,
    y_scale: Tensor | None = None,
) -> NpuCall:
    """x1 [..., M, K] by x2 [..., K, N], scaled. The result is int8 by default."""
    require_none("y_scale", y_scale)
    unlabelled = f.INT4 if carrier_of("x1", x1) == carrier_of("x2", x2) == f.INT32 else None
    target = format_numbered("output_dtype", or_default(output_dtype, 1), (f.INT8, f.INT32, *SIXTEEN_BITS, f.FLOAT32))
    scales, offsets = uncarried("scale", scale, label("scale", scale_dtype)), optional("offset", offset)
    stays_whole = target == f.BFLOAT16 and carrier_of("x1", x1) in (f.INT8, f.INT32) and x1_dtype is None
    if format_of(scales) == f.FLOAT32 and pertoken_scale is None and target != f.INT32 and not stays_whole:
        with located("npu_quant_matmul packs this float32 scale with npu_trans_quant_param"):
            (scales,) = npu_trans_quant_param(chip, scale, offset).bound(chip).results(None)
    groups = as_ints("group_sizes", or_default(group_sizes, [])) or [0, 0, 0]
    gm, gn, gk = (as_int("each of group_sizes", size, 0, 0xFFFF) for size in as_ints("group_sizes", groups, 3))
    inputs = {
        "x1": uncarried("x1", x1, label("x1", x1_dtype) or unlabelled, by_strides=True),
        "x2": uncarried("x2", x2, label("x2", x2_dtype) or unlabelled, by_strides=True),
        "scale": scales,
        "offset": offsets,
        "bias": optional("bias", bias),
        "pertoken_scale": optional("pertoken_scale", pertoken_scale, label("pertoken_scale", pertoken_scale_dtype)),
    }
    call = NpuCall("quant_batch_matmul", inputs, {"dtype": target, "group_size": gm << 32 | gn << 16 | gk})
    stored = _as_stored(_as_stored(call, "x1", x1, "pertoken_scale"), "x2", x2, "scale")
    if stored is not call:
        stored.bound(chip)
        with suppress(InvalidArgument):
            call.bound(chip)
            return call
    return stored


def _as_stored(call: NpuCall, operand: str, tensor: Tensor, its_scale: str) -> NpuCall:
    """A transposed view changes no result, but the kernels' limits on a last axis then hold for the other axis."""
    held, matrix, scale = Held.of(operand, tensor), call.inputs[operand], call.inputs[its_scale]
    if matrix is None or matrix.ndim < 2 or 1 not in held.strides[-2:]:
        return call
    if (held.packed_axis == -1) if format_of(matrix).is_packed else (held.strides[-1] == 1):
        return call
    if scale is not None and scale.ndim > (pair := int(format_of(scale) == f.E8M0)) + 1:
        scale = scale.swapaxes(-1 - pair, -2 - pair)
    inputs = {**call.inputs, operand: matrix.swapaxes(-1, -2), its_scale: scale}
    return replace(call, inputs=inputs, attrs=call.attrs | {f"transpose_{operand}": True})


def npu_trans_quant_param(
    chip: Chip, /, scale: Tensor, offset: Tensor | None = None, round_mode: int | None = 0
) -> NpuCall:
    """Scale words, as int64. A round_mode of None is 0."""
    inputs = {"scale": uncarried("scale", scale), "offset": optional("offset", offset)}
    return NpuCall("trans_quant_param_v2", inputs, {"round_mode": or_default(round_mode, 0)})


class _Convolution(NpuCall):
    def bound(self, chip: Chip) -> Call[Any]:
        with located("npu_quant_conv2d is quant_conv3d at depth 1, with input as x and weight as filter"):
            return super().bound(chip)

    def returned(self, name: str, output: Array) -> Array:
        return carried(name, output[:, :, 0])

    def outputs(self, chip: Chip, returned: Sequence[Tensor]) -> Tensors:
        return {name: y[:, :, np.newaxis] if y.ndim == 4 else y for name, y in super().outputs(chip, returned).items()}


def npu_quant_conv2d(
    chip: Chip,
    /,
    input: Tensor,
    weight: Tensor,
    scale: Tensor,
    strides: int | Sequence[int] = 1,
    pads: int | Sequence[int] = 0,
    dilations: int | Sequence[int] = 1,
    groups: int = 1,
    offset_x: int = 0,
    round_mode: str = "rint",
    output_dtype: Dtype | None = None,
    bias: Tensor | None = None,
    offset: Tensor | None = None,
    input_dtype: Dtype | None = None,
    weight_dtype: Dtype | None = None,
) -> NpuCall:
    """An NCHW convolution of 8-bit operands, scaled by one word for each output channel."""
    require_none("offset", offset)
    if (input_dtype is None) != (weight_dtype is None):
        raise InvalidArgument(
            f"input_dtype is {input_dtype} and weight_dtype is {weight_dtype}; allowed: both None or both hifloat8"
        )
    x, filter = _at_depth_1("input", input, input_dtype), _at_depth_1("weight", weight, weight_dtype)
    if format_of(x) == f.INT8:
        targets = [f.FLOAT16]
    else:
        targets = [*SIXTEEN_BITS, f.FLOAT32, *([] if input_dtype is None else [f.HIFLOAT8])]
    target = format_numbered("output_dtype", output_dtype, targets, f"when input is {format_of(x)}")
    words = uncarried("scale", scale)
    tensor_format("scale", words, [f.INT64, f.UINT64], "(npu_trans_quant_param packs a float32 scale)")
    steps, (rows, columns), gaps = _pair("strides", strides), _pair("pads", pads), _pair("dilations", dilations)
    geometry = {
        "strides": (1, 1, 1, *steps),
        "pads": (0, 0, rows, rows, columns, columns),
        "dilations": (1, 1, 1, *gaps),
    }
    attrs = {"dtype": target, "groups": groups, "offset_x": offset_x, "round_mode": round_mode}
    inputs = {"x": x, "filter": filter, "scale": words, "bias": optional("bias", bias)}
    return _Convolution("quant_conv3d", inputs, attrs | geometry)


def _at_depth_1(name: str, tensor: Tensor, declared: Dtype | None) -> Array:
    array = uncarried(name, tensor)
    if array.ndim != 4:
        raise bad_shape(name, array, "four dimensions")
    if declared is None:
        tensor_format(name, array, [f.INT8, f.E4M3], f"when {name}_dtype is not hifloat8")
        return array[:, :, np.newaxis]
    format_numbered(f"{name}_dtype", declared, [f.HIFLOAT8], "besides None")
    tensor_format(name, array, [f.UINT8, f.INT8], f"when {name}_dtype is hifloat8")
    return uncarried(name, tensor, f.HIFLOAT8)[:, :, np.newaxis]


def _pair(name: str, value: object) -> list[int]:
    """For H and W. One integer serves both."""
    return as_ints(name, [value, value] if isinstance(value, Integral) else value, 2)


FUNCTIONS = (
    Function(npu_quant_matmul, ("quant_batch_matmul",)),
    Function(npu_trans_quant_param, ("trans_quant_param_v2",)),
    Function(npu_quant_conv2d, ("quant_conv3d",)),
)
