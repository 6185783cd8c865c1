"""The operators whose outputs each depend on one element, or on one block, split over threads."""

from itertools import pairwise

from ascend_sim.dtypes import Array
from ascend_sim.formats import FLOAT32, UINT64
from ascend_sim.native._c_ref import ffi, lib
from ascend_sim.native.binding import check, chip_struct, constant, output, readable, struct
from ascend_sim.plans import BlockQuantPlan, CastPlan, FixpipePlan, PackPlan
from ascend_sim.threads import over_ranges

_LEAST_PER_THREAD = 1 << 19  # elements; fewer take less time than waking a thread
_GROUP = 64  # the kernels pad a range to a multiple of this


def cast(plan: CastPlan, x: Array, *, kernel: str) -> Array:
    config = struct(
        "asim_cast_config",
        source=plan.source,
        target=plan.target,
        round_mode=constant(plan.round_mode),
        saturate=plan.saturate,
    )
    setup = constant("kernel", kernel), chip_struct(plan.chip), config
    x_buffer, (y, y_buffer) = readable(x, plan.source), output(x.shape, plan.target)

    def run(start: int, stop: int) -> None:
        check(lib.asim_cast_on(*setup, stop - start, x_buffer + start * x.itemsize, y_buffer + start * y.itemsize))

    over_ranges(x.size, _LEAST_PER_THREAD, run, _GROUP)
    return y


def trans_quant_param_v2(plan: PackPlan, scale: Array, offset: Array | None, *, kernel: str) -> Array:
    setup = constant("kernel", kernel), plan.round_mode
    scale_buffer, offset_buffer = readable(scale, FLOAT32), readable(offset, FLOAT32)
    words, words_buffer = output(scale.shape, UINT64)

    def run(start: int, stop: int) -> None:
        at = start * scale.itemsize
        inputs = scale_buffer + at, ffi.NULL if offset is None else offset_buffer + at
        check(lib.asim_trans_quant_param_v2_on(*setup, stop - start, *inputs, words_buffer + start * words.itemsize))

    over_ranges(scale.size, _LEAST_PER_THREAD, run, _GROUP)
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
    setup = constant("kernel", kernel), chip_struct(plan.chip), config
    acc_buffer, (y, y_buffer) = readable(acc, plan.source), output(acc.shape, plan.target)
    word_count, words_buffer = 0 if words is None else words.size, readable(words, UINT64)
    m, n = acc.shape if word_count > 1 else (acc.size, 1)  # columns matter only if each has its word

    def run(start: int, stop: int) -> None:
        rows, y_rows = acc_buffer + start * n * acc.itemsize, y_buffer + start * n * y.itemsize
        check(lib.asim_fixpipe_on(*setup, stop - start, n, rows, word_count, words_buffer, y_rows))

    if acc.size:
        over_ranges(m, -(-_LEAST_PER_THREAD // n), run)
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
    setup = constant("kernel", kernel), chip_struct(plan.chip), config
    batch, m, n = x.shape
    down, across = -(-m // plan.block_rows), -(-n // plan.block_cols)
    x_buffer, (y, y_buffer) = readable(x, plan.source), output(x.shape, plan.target)
    scale, scale_buffer = output((batch, down, across), FLOAT32)

    def first_row(strip: int) -> int:
        """A strip is one row of blocks. Strips and rows are counted through the whole batch."""
        return strip // down * m + strip % down * plan.block_rows

    def run(start: int, stop: int) -> None:
        """The rest of a matrix, then whole matrices, then the top of one."""
        whole_start = min(stop, -(-start // down) * down)
        whole_stop = max(whole_start, stop // down * down)
        for first, end in pairwise(sorted({start, whole_start, whole_stop, stop})):
            matrices, at = max(1, (end - first) // down), first_row(first) * n
            shape = matrices, (first_row(end) - first_row(first)) // matrices, n
            buffers = x_buffer + at * x.itemsize, y_buffer + at, scale_buffer + first * across * scale.itemsize
            check(lib.asim_dynamic_block_quant_on(*setup, *shape, *buffers))

    if x.size:
        over_ranges(batch * down, -(-_LEAST_PER_THREAD * batch * down // x.size), run)
    return y, scale
