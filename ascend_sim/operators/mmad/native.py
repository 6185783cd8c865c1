"""The Cube's operators on the C reference: Mmad and the convolution. Threads share the outputs, never a sum."""

import math
from collections.abc import Callable
from typing import Any

from ascend_sim.chips import Chip
from ascend_sim.dtypes import Array
from ascend_sim.formats import FLOAT32, INT32, UINT64, Format
from ascend_sim.native._c_ref import ffi, lib
from ascend_sim.native.binding import check, chip_struct, constant, output, readable, struct
from ascend_sim.plans import ConvPlan, MmadPlan
from ascend_sim.questions import Accumulators, Readings
from ascend_sim.threads import over_ranges, thread_count

_PANEL = 32  # the kernels' width in outputs
# The products that repay waking a thread: on the integer kernels, on the float ones, and in the general code.
_LEAST_INTEGER_PRODUCTS, _LEAST_FLOAT_PRODUCTS, _LEAST_GENERAL_PRODUCTS = 1 << 25, 1 << 22, 1 << 19
# Packing an operand costs about as much as multiplying it this many times.
_PACKING_PRODUCTS = 32
_DEFAULT_ANSWERS = Readings(), Accumulators()


def has_fast_kernels(chip: Chip) -> bool:
    """A guide to the size of pieces of work. The C decides for itself."""
    return (chip.readings, chip.accumulators) == _DEFAULT_ANSWERS


def _accumulator_format(operand: Format) -> Format:
    return FLOAT32 if operand.is_float else INT32


def _share(chip: Chip, operand: Format, lines: int, across: int, depth: int, work: Callable[[int, int], None]) -> None:
    """Call work(start, stop) on ranges of lines. A line has `across` outputs, each a sum of `depth` products."""
    if not has_fast_kernels(chip):
        products = _LEAST_GENERAL_PRODUCTS
    else:
        products = _LEAST_FLOAT_PRODUCTS if operand.is_float else _LEAST_INTEGER_PRODUCTS
    worth_a_thread = products // ((across + _PACKING_PRODUCTS) * max(depth, 1))
    # Each range packs the other operand again, so a thread takes several only if they are long.
    worth_packing = min(lines // thread_count(), 64 * _PACKING_PRODUCTS)
    least = max(worth_a_thread, worth_packing, 1)
    over_ranges(lines, least, work, _PANEL if least >= _PANEL else 1)


def _from(buffer: Any, index: int, size: int) -> Any:
    """The buffer from this one of its items, which have `size` bytes."""
    return buffer if buffer == ffi.NULL else buffer + index * size


def mmad(plan: MmadPlan, a: Array, b: Array, bias: Array | None, *, kernel: str) -> Array:
    (m, k), n = a.shape, b.shape[1]
    accumulator = _accumulator_format(plan.a)
    acc, acc_buffer = output((m, n), accumulator)
    setup = constant("kernel", kernel), chip_struct(plan.chip), plan.a.ge_number, plan.b.ge_number
    a_buffer, b_and_bias = readable(a, plan.a), (readable(b, plan.b), readable(bias, accumulator))

    def rows(start: int, stop: int) -> None:
        a_rows, acc_rows = _from(a_buffer, start, k * a.itemsize), _from(acc_buffer, start, n * acc.itemsize)
        check(lib.asim_mmad_on(*setup, stop - start, k, n, a_rows, *b_and_bias, acc_rows))

    def columns(start: int, stop: int) -> None:
        check(lib.asim_mmad_columns_on(*setup, m, k, n, start, stop - start, a_buffer, *b_and_bias, acc_buffer))

    _share(plan.chip, plan.a, max(m, n), min(m, n), k, rows if m >= n else columns)
    return acc


def conv3d_accumulate(plan: ConvPlan, x: Array, filter: Array, bias: Array | None, *, kernel: str) -> Array:
    return _convolve(plan, x, filter, None, bias, kernel)


def quant_conv3d(plan: ConvPlan, x: Array, filter: Array, words: Array, bias: Array | None, *, kernel: str) -> Array:
    return _convolve(plan, x, filter, words, bias, kernel)


def _convolve(plan: ConvPlan, x: Array, filter: Array, words: Array | None, bias: Array | None, kernel: str) -> Array:
    """With no words, the accumulator."""
    accumulator = _accumulator_format(plan.operand)
    target = accumulator if words is None else plan.fixpipe.target
    batch, channels, volume, depth = len(x), len(filter), math.prod(plan.output_size), math.prod(filter.shape[1:])
    y, y_buffer = output((batch, channels, *plan.output_size), target)
    x_buffer, filter_buffer = readable(x, plan.operand), readable(filter, plan.operand)
    words_buffer, bias_buffer = readable(words, UINT64), readable(bias, accumulator)

    def run(start: int, stop: int, first_position: int = 0, count: int = lib.ASIM_ALL_POSITIONS) -> None:
        """These output channels."""
        setup = constant("kernel", kernel), chip_struct(plan.chip), _conv_config(plan, x, filter[start:stop])
        inputs = first_position, count, x_buffer, _from(filter_buffer, start, depth)
        bias_and_y = _from(bias_buffer, start, 4), _from(y_buffer, start, volume * y.itemsize)
        if words is None:
            check(lib.asim_conv3d_accumulate_on(*setup, *inputs, *bias_and_y))
        else:
            its_words = _from(words_buffer, start, words.itemsize)
            check(lib.asim_quant_conv3d_on(*setup, target.ge_number, *inputs, its_words, *bias_and_y))

    def positions(start: int, stop: int) -> None:
        run(0, channels, start, stop - start)

    # Only then is a range of channels a convolution of its own, whose output is one piece of y.
    if batch == plan.groups == 1 and channels > volume:
        _share(plan.chip, plan.operand, channels, volume, depth, run)
    else:
        _share(
            plan.chip, plan.operand, batch * volume, channels + _PACKING_PRODUCTS * (plan.groups - 1), depth, positions
        )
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
