"""Block quantization on the C reference."""

import math
from itertools import pairwise
from typing import Any

from ascend_sim.calls.call import Call
from ascend_sim.calls.in_c import input_buffers, masks_in_c
from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.unsettled import Mask
from ascend_sim.native._c_ref import lib
from ascend_sim.native.binding import check, chip_struct, output, profile_struct, readable, struct
from ascend_sim.native.sharing import share_elements
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32
from ascend_sim.operators.dynamic_block_quant.model import BlockQuantPlan


def masks(call: Call[BlockQuantPlan], kernel: int) -> dict[str, Mask]:
    setup = kernel, profile_struct(call.chip), _config(call.plan)
    return masks_in_c(
        call,
        lib.asim_dynamic_block_quant_settled,
        lambda part: (*setup, *(1, *part.lead_type.shape)[-3:], *input_buffers(part)),
    )


def _config(plan: BlockQuantPlan) -> Any:
    return struct(
        "asim_block_quant_config",
        source=plan.source,
        target=plan.target,
        block_rows=plan.block_rows,
        block_cols=plan.block_cols,
        full_scale=plan.full_scale,
        min_scale=plan.min_scale_bits,
    )


def run(chip: Chip, plan: BlockQuantPlan, x: Array, kernel: int) -> tuple[Array, Array]:
    setup = kernel, chip_struct(chip), _config(plan)
    batch, (m, n) = math.prod(x.shape[:-2]), x.shape[-2:]
    down, across = -(-m // plan.block_rows), -(-n // plan.block_cols)
    x_buffer, (y, y_buffer) = readable(x, plan.source), output(x.shape, plan.target)
    scale, scale_buffer = output((*x.shape[:-2], down, across), FLOAT32)

    def first_row(strip: int) -> int:
        """A strip is one row of blocks. Strips and rows are counted through the whole batch."""
        return strip // down * m + strip % down * plan.block_rows

    def part(start: int, stop: int) -> None:
        """The rest of a matrix, then whole matrices, then the top of one."""
        whole_start = min(stop, -(-start // down) * down)
        whole_stop = max(whole_start, stop // down * down)
        for first, end in pairwise(sorted({start, whole_start, whole_stop, stop})):
            matrices, at = max(1, (end - first) // down), first_row(first) * n
            shape = matrices, (first_row(end) - first_row(first)) // matrices, n
            buffers = x_buffer + at * x.itemsize, y_buffer + at, scale_buffer + first * across * scale.itemsize
            check(lib.asim_dynamic_block_quant_on(*setup, *shape, *buffers))

    share_elements(batch * down, x.size, part)
    return y, scale
