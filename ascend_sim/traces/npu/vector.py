"""The quantizers and dequantizers, which run on the vector unit."""

from dataclasses import replace

from ascend_sim.calls.arguments import as_bool, as_int, tensor_format
from ascend_sim.chips.chip import Chip
from ascend_sim.numbers import formats as f
from ascend_sim.numbers.dtypes import format_of
from ascend_sim.traces.npu.call import Function, NpuCall, or_default, require_none
from ascend_sim.traces.npu.carriers import (
    FLOAT8,
    NUMBERS,
    SIXTEEN_BITS,
    Dtype,
    Held,
    Tensor,
    carrier_of,
    format_numbered,
    optional,
    uncarried,
)
from ascend_sim.traces.npu.casts import widened


def npu_dynamic_quant(
    chip: Chip,
    /,
    input: Tensor,
    *,
    smooth_scales: Tensor | None = None,
    group_index: Tensor | None = None,
    dst_type: Dtype | None = None,
    quant_mode: str = "pertoken",
    dst_type_max: float = 0.0,
) -> NpuCall:
    """y and its float32 scales. y is int8 by default."""
    require_none("group_index", group_index)
    target = format_numbered("dst_type", or_default(dst_type, 1), (f.INT8, f.INT4, *FLOAT8))
    return NpuCall(
        "dynamic_quant_v2",
        {"x": uncarried("input", input), "smooth_scales": optional("smooth_scales", smooth_scales)},
        {"dst_type": target, "is_symmetrical": True, "quant_mode": quant_mode, "dst_type_max": dst_type_max},
    )


def npu_dynamic_quant_asymmetric(
    chip: Chip,
    /,
    input: Tensor,
    *,
    smooth_scales: Tensor | None = None,
    group_index: Tensor | None = None,
    dst_type: Dtype | None = None,
    quant_mode: str = "pertoken",
    dst_type_max: float = 0.0,
) -> NpuCall:
    """y, and its float32 scales and offsets. y is int8 by default."""
    tensors = {"smooth_scales": smooth_scales, "group_index": group_index}
    call = npu_dynamic_quant(
        chip, input, **tensors, dst_type=dst_type, quant_mode=quant_mode, dst_type_max=dst_type_max
    )
    return replace(call, attrs=call.attrs | {"is_symmetrical": False})


def npu_quantize(
    chip: Chip,
    /,
    self: Tensor,
    scales: Tensor,
    zero_points: Tensor | None,
    dtype: Dtype,
    axis: int = 1,
    div_mode: bool = True,
) -> NpuCall:
    """self / scales + zero_points, quantized. Without div_mode the scales multiply."""
    x, scale, offset = uncarried("self", self), uncarried("scales", scales), optional("zero_points", zero_points)
    if as_bool("div_mode", div_mode):
        quantized = {12: f.INT8, 13: f.UINT8, 14: f.INT32}
        target = format_numbered("dtype", dtype, (*quantized.values(), *FLOAT8), also=quantized)
        return NpuCall("quantize", {"x": x, "scales": scale, "zero_points": offset}, {"dtype": target, "axis": axis})
    target = format_numbered("dtype", dtype, (f.INT8, f.INT4, *FLOAT8), "without div_mode", {12: f.INT8, 3: f.INT4})
    if format_of(x) == f.FLOAT32:
        scale, offset = widened(chip, scale), None if offset is None else widened(chip, offset)
    attrs = {"dst_type": target, "axis": min(as_int("axis", axis, -(2**63), 2**63 - 1), -1)}
    return NpuCall("ascend_quant_v2", {"x": x, "scale": scale, "offset": offset}, attrs)


def npu_anti_quant(
    chip: Chip,
    /,
    x: Tensor,
    scale: Tensor,
    *,
    offset: Tensor | None = None,
    dst_dtype: Dtype | None = None,
    src_dtype: Dtype | None = None,
) -> NpuCall:
    """(x + offset) * scale, as float16 by default. An int32 x holds int4, and a uint8 x hifloat8."""
    codes = uncarried("x", x, {f.INT32: f.INT4, f.UINT8: f.HIFLOAT8}.get(carrier_of("x", x)))
    if src_dtype is not None:
        format_numbered("src_dtype", src_dtype, [each for each in NUMBERS if each == format_of(codes)], "for this x")
    inputs = {"x": codes, "scale": uncarried("scale", scale), "offset": optional("offset", offset)}
    target = format_numbered("dst_dtype", or_default(dst_dtype, 5), SIXTEEN_BITS)
    return NpuCall("ascend_anti_quant_v2", inputs, {"dst_type": target})


def npu_dequant_bias(
    chip: Chip,
    /,
    x: Tensor,
    weight_scale: Tensor,
    activation_scale: Tensor | None,
    bias: Tensor | None,
    *,
    output_dtype: Dtype | None = None,
) -> NpuCall:
    """int32 sums, scaled to float16 by default."""
    inputs = {"x": uncarried("x", x), "weight_scale": uncarried("weight_scale", weight_scale)}
    others = {"activate_scale": optional("activation_scale", activation_scale), "bias": optional("bias", bias)}
    target = format_numbered("output_dtype", or_default(output_dtype, 5), SIXTEEN_BITS)
    return NpuCall("dequant_bias", inputs | others, {"output_dtype": target})


def npu_dynamic_block_quant(
    chip: Chip,
    /,
    x: Tensor,
    *,
    min_scale: float = 0.0,
    round_mode: str = "rint",
    dst_type: Dtype = 1,
    row_block_size: int = 1,
    col_block_size: int = 128,
    dst_type_max: float = 0.0,
) -> NpuCall:
    """y and its float32 scales. y is int8 by default."""
    inputs = {"x": uncarried("x", x)}
    targets = [fmt for fmt in NUMBERS if fmt.name in chip.features.block_quant.targets]
    attrs = {"min_scale": min_scale, "round_mode": round_mode, "dst_type_max": dst_type_max}
    attrs |= {"row_block_size": row_block_size, "col_block_size": col_block_size}
    target = format_numbered("dst_type", dst_type, targets, f"on {chip.name}")
    return NpuCall("dynamic_block_quant", inputs, attrs | {"dst_type": target})


def npu_dynamic_mx_quant(
    chip: Chip,
    /,
    input: Tensor,
    *,
    axis: int = -1,
    round_mode: str = "rint",
    dst_type: Dtype = 296,
    block_size: int = 32,
    scale_alg: int | None = 0,
    dst_type_max: float = 0.0,
    max_low_bound: float = 0.0,
) -> NpuCall:
    """y and its e8m0 scales, as uint8. y is float4_e2m1fn by default, two codes to a uint8."""
    target = format_numbered("dst_type", dst_type, (f.E5M2, f.E4M3, f.E2M1, f.E1M2))
    attrs = {"axis": axis, "round_mode": round_mode, "dst_type": target, "blocksize": block_size}
    rule = {"scale_alg": or_default(scale_alg, 0), "dst_type_max": dst_type_max, "max_low_bound": max_low_bound}
    return NpuCall("dynamic_mx_quant", {"x": uncarried("input", input)}, attrs | rule)


def npu_anti_mx_quant(
    chip: Chip,
    /,
    x: Tensor,
    mxscale: Tensor,
    *,
    axis: int | None = -1,
    dst_type: Dtype | None = 15,
    src_type: Dtype | None = 292,
) -> NpuCall:
    """x times its e8m0 scales. src_type is the type of x, and None there is float4_e2m1fn."""
    source = format_numbered("src_type", or_default(src_type, 296), (f.E5M2, f.E4M3, f.E2M1, f.E1M2))
    tensor_format("x", Held.of("x", x).array, [source, f.UINT8], f"when src_type is {source}")
    inputs = {"x": uncarried("x", x, source), "mxscale": uncarried("mxscale", mxscale, f.E8M0)}
    target = format_numbered("dst_type", or_default(dst_type, 15), (*SIXTEEN_BITS, f.FLOAT32))
    return NpuCall("anti_mx_quant", inputs, {"axis": or_default(axis, -1), "dst_type": target})


FUNCTIONS = (
    Function(npu_dynamic_quant, ("dynamic_quant_v2",)),
    Function(npu_dynamic_quant_asymmetric, ("dynamic_quant_v2",)),
    Function(npu_quantize, ("quantize", "ascend_quant_v2")),
    Function(npu_anti_quant, ("ascend_anti_quant_v2",)),
    Function(npu_dequant_bias, ("dequant_bias",)),
    Function(npu_dynamic_block_quant, ("dynamic_block_quant",)),
    Function(npu_dynamic_mx_quant, ("dynamic_mx_quant",)),
    Function(npu_anti_mx_quant, ("anti_mx_quant",)),
)
