"""The Cube's operators on the C reference: Mmad and the convolution."""

from typing import Any

from ascend_sim.dtypes import Array, Shape
from ascend_sim.formats import FLOAT32, INT32, UINT64, Format
from ascend_sim.native._c_ref import lib
from ascend_sim.native.binding import check, chip_struct, constant, output, readable, struct
from ascend_sim.plans import ConvPlan, MmadPlan


def _number(kernel: str) -> int:
    return constant("kernel", kernel)


def _accumulator_format(operand: Format) -> Format:
    return FLOAT32 if operand.is_float else INT32


def mmad(plan: MmadPlan, a: Array, b: Array, bias: Array | None, *, kernel: str) -> Array:
    (m, k), n = a.shape, b.shape[1]
    accumulator = _accumulator_format(plan.a)
    acc, acc_buffer = output((m, n), accumulator)
    dtypes = plan.a.ge_number, plan.b.ge_number
    inputs = readable(a, plan.a), readable(b, plan.b), readable(bias, accumulator)
    check(lib.asim_mmad_on(_number(kernel), chip_struct(plan.chip), *dtypes, m, k, n, *inputs, acc_buffer))
    return acc


def _conv_config(plan: ConvPlan, x: Array, filter: Array) -> Any:
    return struct(
        "asim_conv3d_config",
        operand=plan.operand,
        batch=x.shape[0],
        in_channels=x.shape[1],
        out_channels=filter.shape[0],
        groups=plan.groups,
        input_size=x.shape[2:],
        kernel_size=filter.shape[2:],
        strides=plan.strides,
        dilations=plan.dilations,
        pads=plan.pads,
        offset_x=plan.offset_x,
    )


def _conv_shape(plan: ConvPlan, x: Array, filter: Array) -> Shape:
    return (x.shape[0], filter.shape[0], *plan.output_size)


def conv3d_accumulate(plan: ConvPlan, x: Array, filter: Array, bias: Array | None, *, kernel: str) -> Array:
    accumulator = _accumulator_format(plan.operand)
    acc, acc_buffer = output(_conv_shape(plan, x, filter), accumulator)
    setup = chip_struct(plan.chip), _conv_config(plan, x, filter)
    inputs = readable(x, plan.operand), readable(filter, plan.operand), readable(bias, accumulator)
    check(lib.asim_conv3d_accumulate_on(_number(kernel), *setup, 0, lib.ASIM_ALL_POSITIONS, *inputs, acc_buffer))
    return acc


def quant_conv3d(plan: ConvPlan, x: Array, filter: Array, words: Array, bias: Array | None, *, kernel: str) -> Array:
    y, y_buffer = output(_conv_shape(plan, x, filter), plan.fixpipe.target)
    setup = chip_struct(plan.chip), _conv_config(plan, x, filter), plan.fixpipe.target.ge_number
    operands = readable(x, plan.operand), readable(filter, plan.operand)
    per_channel = readable(words, UINT64), readable(bias, plan.fixpipe.source)
    check(
        lib.asim_quant_conv3d_on(_number(kernel), *setup, 0, lib.ASIM_ALL_POSITIONS, *operands, *per_channel, y_buffer)
    )
    return y
