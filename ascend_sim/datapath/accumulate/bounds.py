"""Bounds of Mmad and of the convolution.

Where the accumulator's readings can be listed, each is run. An open float design gives an interval in their place,
of which the two ends go through the Fixpipe: under any one reading it keeps the order of its inputs.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from ascend_sim.chips import ACCUMULATOR_FAMILY, Chip
from ascend_sim.dtypes import Array
from ascend_sim.formats import E4M3, FLOAT32, INT32, Format
from ascend_sim.model import conv, cube
from ascend_sim.model.bounds.candidates import ALL_SETTLED, INTERVAL, Candidates, Unsettled, question_bits
from ascend_sim.model.bounds.dequant import fork_fixpipe, open_nan_code
from ascend_sim.model.bounds.float_sum import LANES, sum_bounds
from ascend_sim.model.codec import decode, encode
from ascend_sim.model.rounding import largest_finite, quietly
from ascend_sim.plans import ConvPlan, MmadPlan
from ascend_sim.questions import Readings

# The accumulator's codes under a profile, by whichever backend is fastest.
Accumulate = Callable[[Chip], Array]

_TILE_OUTPUTS = 2**15
_SPECIAL_VALUE_QUESTIONS = ("runtime_saturation", "accumulator_nan_code", "merged_group_nan")


@quietly
def mmad_bounds(plan: MmadPlan, a: Array, b: Array, bias: Array | None, accumulate: Accumulate) -> Unsettled:
    chip, shape = plan.chip, (1, len(a), b.shape[1])
    if not a.size or not b.size:
        return ALL_SETTLED
    if not plan.a.is_float:
        questions = _overflow_questions(plan.a, len(b), bias)
        return _listed(chip, accumulate, questions).unsettled("acc", INT32) if questions else ALL_SETTLED
    if _design_question(plan.a) in chip.measured:
        rows = _measured_design(chip, accumulate)
    else:
        low, high = _interval_ends(shape, [(slice(None), cube.mmad_matrices(plan, a, b, bias))])
        rows = _float_interval(chip, low.ravel(), high.ravel(), question_bits(_design_question(plan.a)))
    return rows.unsettled("acc", FLOAT32, "accumulator_nan_code")


@quietly
def conv_bounds(
    plan: ConvPlan, x: Array, filter: Array, words: Array | None, bias: Array | None, accumulate: Accumulate
) -> Unsettled:
    """Of y or, with no words, of the accumulator. Elements are numbered in NCDHW order."""
    rows = (_float_conv if plan.operand.is_float else _integer_conv)(plan, x, filter, bias, accumulate)
    if words is None:
        return rows.unsettled("acc", plan.fixpipe.source, "accumulator_nan_code")
    spanning = rows["element"][rows["questions"] != 0]
    rows["word"] = words[rows["element"] // math.prod(plan.output_size) % len(words)]
    fork_fixpipe(plan.fixpipe, rows, "runtime_saturation")
    if plan.fixpipe.target == E4M3:
        # Its overflow is NaN, which hides how far the interval reaches.
        overflowing = np.isnan(decode(rows["y"], E4M3)) & np.isin(rows["element"], spanning)
        limit = largest_finite(E4M3)
        rows.extend([_with_code(rows.take(np.flatnonzero(overflowing)), "y", end, E4M3) for end in (-limit, limit)])
    return rows.unsettled("y", plan.fixpipe.target, open_nan_code(plan.fixpipe))


def _integer_conv(plan: ConvPlan, x: Array, filter: Array, bias: Array | None, accumulate: Accumulate) -> Candidates:
    chip, question = plan.chip, "negative_offset_padding"
    exposed = plan.offset_x < -1
    questions = _overflow_questions(plan.operand, filter[0].size, bias)
    rows = _listed(chip, accumulate, [*questions, question] if exposed and any(plan.pads[:2]) else questions)
    if exposed and (question not in chip.measured or chip.readings.negative_offset_padding != "uniform"):
        # What a window of H or W padding alone then holds depends on the tiling, which is not public.
        shape = (len(x), len(filter), *plan.output_size)
        blind = np.flatnonzero(np.broadcast_to(_sees_no_row_or_column(plan, x, filter), shape))
        for value in (0, *INT32.integer_range):
            rows.extend([_with_code(rows.take(blind), "acc", value, INT32, question_bits(question))])
    return rows


def _sees_no_row_or_column(plan: ConvPlan, x: Array, filter: Array) -> Array:
    """For each (Ho, Wo)."""
    outside = []
    for axis in (1, 2):
        start = np.arange(plan.output_size[axis]) * plan.strides[axis] - plan.pads[2 * axis]
        last = start + (filter.shape[2 + axis] - 1) * plan.dilations[axis]
        outside.append((last < 0) | (start >= x.shape[2 + axis]))
    return outside[0][:, np.newaxis] | outside[1]


def _float_conv(plan: ConvPlan, x: Array, filter: Array, bias: Array | None, accumulate: Accumulate) -> Candidates:
    chip, question = plan.chip, _design_question(plan.operand)
    if question in chip.measured:
        return _measured_design(chip, accumulate)
    widest = replace(plan, chip=_where_open(chip, merged_group_nan="spreads"))
    ends = _interval_ends(conv.accumulator_shape(plan, x, filter), conv.group_matrices(widest, x, filter, bias))
    low, high = (conv.to_ncdhw(end.reshape(len(filter), -1), plan).ravel() for end in ends)
    rows = _float_interval(chip, low, high, question_bits(question))
    if plan.groups > 1 and "merged_group_nan" not in chip.measured and not np.isfinite(decode(x, plan.operand)).all():
        rows["questions"] |= np.isnan(low[rows["element"]]) * question_bits("merged_group_nan")
    return rows


def _design_question(operand: Format) -> str:
    return f"accumulators.{ACCUMULATOR_FAMILY[operand]}"


def _where_open(chip: Chip, **answers: str) -> Chip:
    return chip.with_readings(**{name: answer for name, answer in answers.items() if name not in chip.measured})


def _overflow_questions(operand: Format, products: int, bias: Array | None) -> list[str]:
    reach = products * operand.integer_range[0] ** 2 + (0 if bias is None else np.abs(decode(bias, INT32)).max())
    return ["int32_overflow"] if reach > INT32.integer_range[1] else []


def _listed(chip: Chip, accumulate: Accumulate, questions: Sequence[str]) -> Candidates:
    own = accumulate(chip).ravel()
    rows = Candidates.of(chip, np.arange(own.size))

    def under(rows: Candidates, readings: Readings) -> Array:
        return own if readings == chip.readings else accumulate(replace(chip, readings=readings)).ravel()

    rows.fork("acc", under, *questions)
    return rows


def _measured_design(chip: Chip, accumulate: Accumulate) -> Candidates:
    """Only sums that can be infinite or NaN are still open."""
    revealing = _listed(chip.with_readings(runtime_saturation="off", merged_group_nan="spreads"), accumulate, ())
    if np.isfinite(decode(revealing["acc"], FLOAT32)).all():
        return Candidates(chip, revealing.columns)
    return _listed(chip, accumulate, _SPECIAL_VALUE_QUESTIONS)


def _interval_ends(shape: tuple[int, ...], batches: Iterable[tuple[slice, cube.Matrices]]) -> tuple[Array, Array]:
    low, high = np.empty(shape), np.empty(shape)
    for batch, matrices in batches:
        bias = np.broadcast_to(np.uint32(0) if matrices.bias is None else matrices.bias, matrices.shape)
        for tile in cube.tiles(matrices.shape, _TILE_OUTPUTS):
            start = decode(bias[tile], FLOAT32)
            blocks = cube.blocks_of(matrices, tile, start.shape, LANES)
            low[batch][tile], high[batch][tile] = sum_bounds(start, blocks, matrices.formats)
    return low, high


def _float_interval(chip: Chip, low: Array, high: Array, question: np.uint64) -> Candidates:
    """Rows for the ends of each interval, for a zero inside it, and for NaN where the sum may be anything."""
    anything = np.isnan(low)
    low, high = np.where(anything, -np.inf, low), np.where(anything, np.inf, high)
    rows = Candidates.of(chip, np.arange(low.size), acc=encode(low, FLOAT32))
    wide = np.flatnonzero(low.view(np.uint64) != high.view(np.uint64))
    rows.extend(
        [
            _with_code(rows.take(wide), "acc", high[wide], FLOAT32, question),
            _with_code(rows.take(np.flatnonzero((low < 0) & (high > 0))), "acc", 0.0, FLOAT32, question),
            _with_code(rows.take(np.flatnonzero(anything)), "acc", np.nan, FLOAT32, question),
        ]
    )
    return rows


def _with_code(
    rows: Candidates, column: str, values: Array | float, fmt: Format, question: np.uint64 | int = 0
) -> Candidates:
    rows[column] = encode(np.broadcast_to(values, rows["element"].shape), fmt)
    rows["questions"] = rows["questions"] | np.uint64(question) | INTERVAL
    return rows
