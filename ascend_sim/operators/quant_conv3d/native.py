"""The convolution on the C reference."""

import math
from typing import Any

from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.accumulate.model import accumulator_format
from ascend_sim.native._c_ref import lib
from ascend_sim.native.binding import check, output, profile_struct, readable, struct
from ascend_sim.native.sharing import PACKING_PRODUCTS, advanced, share_sums
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import UINT64
from ascend_sim.operators.quant_conv3d.geometry import ConvPlan


def convolve(
    chip: Chip, plan: ConvPlan, x: Array, filter: Array, words: Array | None, bias: Array | None, kernel: int
) -> Array:
    """With no words, the accumulator."""
    accumulator = accumulator_format(plan.operand)
    target = accumulator if words is None else plan.fixpipe.target
    batch, channels, volume, depth = len(x), len(filter), math.prod(plan.output_size), math.prod(filter.shape[1:])
    y, y_buffer = output((batch, channels, *plan.output_size), target)
    x_buffer, filter_buffer = readable(x, plan.operand), readable(filter, plan.operand)
    words_buffer, bias_buffer = readable(words, UINT64), readable(bias, accumulator)

    def run(start: int, stop: int, first_position: int = 0, count: int = lib.ASIM_ALL_POSITIONS) -> None:
        """These output channels."""
        setup = kernel, profile_struct(chip), _conv_config(plan, x, filter[start:stop])
        inputs = first_position, count, x_buffer, advanced(filter_buffer, start, depth)
        bias_and_y = advanced(bias_buffer, start, 4), advanced(y_buffer, start, volume * y.itemsize)
        if words is None:
            check(lib.asim_conv3d_accumulate_with(*setup, *inputs, *bias_and_y))
        else:
            its_words = advanced(words_buffer, start, words.itemsize)
            check(lib.asim_quant_conv3d_with(*setup, target.ge_number, *inputs, its_words, *bias_and_y))

    def positions(start: int, stop: int) -> None:
        run(0, channels, start, stop - start)

    # Only then is a range of channels a convolution of its own, whose output is one piece of y.
    if batch == plan.groups == 1 and channels > volume:
        share_sums(plan.operand, channels, volume, depth, run)
    else:
        share_sums(plan.operand, batch * volume, channels + PACKING_PRODUCTS * (plan.groups - 1), depth, positions)
    return y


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
