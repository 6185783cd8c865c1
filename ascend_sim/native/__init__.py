"""The C reference as a backend. Each function follows ascend_sim.plans, and `kernel` is one of kernels()."""

from typing import Any

from ascend_sim.dtypes import Array
from ascend_sim.formats import FLOAT32, UINT64, Format
from ascend_sim.native._c_ref import lib
from ascend_sim.native.binding import call_quantizer, check, chip_struct, constant, output, readable, struct
from ascend_sim.native.cube import conv3d_accumulate as conv3d_accumulate
from ascend_sim.native.cube import mmad as mmad
from ascend_sim.native.cube import quant_conv3d as quant_conv3d
from ascend_sim.plans import BlockQuantPlan, CastPlan, FixpipePlan, NgraphPlan, PackPlan, ShloPlan


def kernels() -> list[str]:
    """The kernels that this host can run, slowest first."""
    return [name for name in ("portable", "avx2", "avx512") if lib.asim_has_kernel(_number(name))]


def _number(kernel: str) -> int:
    return constant("kernel", kernel)


def cast(plan: CastPlan, x: Array, *, kernel: str) -> Array:
    config = struct(
        "asim_cast_config",
        source=plan.source,
        target=plan.target,
        round_mode=constant(plan.round_mode),
        saturate=plan.saturate,
    )
    y, y_buffer = output(x.shape, plan.target)
    check(lib.asim_cast_on(_number(kernel), chip_struct(plan.chip), config, x.size, readable(x, plan.source), y_buffer))
    return y


def trans_quant_param_v2(plan: PackPlan, scale: Array, offset: Array | None, *, kernel: str) -> Array:
    words, words_buffer = output(scale.shape, UINT64)
    inputs = readable(scale, FLOAT32), readable(offset, FLOAT32)
    check(lib.asim_trans_quant_param_v2_on(_number(kernel), plan.round_mode, scale.size, *inputs, words_buffer))
    return words


def fixpipe(plan: FixpipePlan, acc: Array, words: Array | None, *, kernel: str) -> Array:
    config = struct(
        "asim_fixpipe_config",
        source=plan.source,
        target=plan.target,
        scaled=plan.mode.scaled,
        round_mode=constant(plan.mode.round_mode),
        relu=plan.relu,
        saturate=plan.saturate,
    )
    y, y_buffer = output(acc.shape, plan.target)
    inputs = readable(acc, plan.source), 0 if words is None else words.size, readable(words, UINT64)
    check(lib.asim_fixpipe_on(_number(kernel), chip_struct(plan.chip), config, *acc.shape, *inputs, y_buffer))
    return y


def dynamic_block_quant(plan: BlockQuantPlan, x: Array, *, kernel: str) -> tuple[Array, Array]:
    config = struct(
        "asim_block_quant_config",
        source=plan.source,
        target=plan.target,
        block_rows=plan.block_rows,
        block_cols=plan.block_cols,
        full_scale=plan.full_scale,
        min_scale=plan.min_scale_bits,
    )
    batch, m, n = x.shape
    y, y_buffer = output(x.shape, plan.target)
    scale, scale_buffer = output((batch, -(-m // plan.block_rows), -(-n // plan.block_cols)), FLOAT32)
    buffers = readable(x, plan.source), y_buffer, scale_buffer
    check(lib.asim_dynamic_block_quant_on(_number(kernel), chip_struct(plan.chip), config, batch, m, n, *buffers))
    return y, scale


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
