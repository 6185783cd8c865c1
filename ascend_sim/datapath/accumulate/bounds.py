"""The results that the open questions allow a sum.

Where the readings can be listed, each is run. An open float design gives an interval in their place, of which the two
ends go on to the next steps: under any one reading each of those keeps the order of its inputs.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ascend_sim.chips.chip import ACCUMULATOR_FAMILY, Chip
from ascend_sim.chips.questions import Readings
from ascend_sim.datapath.accumulate.intervals import LANES, sum_bounds
from ascend_sim.datapath.accumulate.model import Sums, blocks_of, tiles
from ascend_sim.datapath.forked import Forked
from ascend_sim.datapath.paths import Forking
from ascend_sim.datapath.unsettled import INTERVAL, question_bits
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32, INT32
from ascend_sim.numbers.values import decode, float_codes

_TILE_OUTPUTS = 2**15
_SPECIAL_VALUE_QUESTIONS = ("runtime_saturation", "accumulator_nan_code")


def candidates(dp: Forking, sums: Sums) -> Forked:
    operand, asks = sums.formats[0], sums.questions(dp.screens)
    if not operand.is_float:
        return _listed(dp, sums, [*(["int32_overflow"] if not dp.screens or _may_overflow(sums) else []), *asks])
    design = f"accumulators.{ACCUMULATOR_FAMILY[operand]}"
    nan_questions = dp.note(design, *_SPECIAL_VALUE_QUESTIONS, *asks)
    if dp.chip.is_open(design):
        return replace(_interval(dp.chip, sums, design, asks), nan_questions=nan_questions)
    revealing = sums.computed(dp.chip.with_readings(runtime_saturation="off", **asks), dp.kernel)
    if dp.screens and np.isfinite(decode(revealing, FLOAT32)).all():
        return Forked.of(revealing)
    return _listed(dp, sums, [*_SPECIAL_VALUE_QUESTIONS, *asks])


def _may_overflow(sums: Sums) -> bool:
    start = 0 if sums.bias is None else np.abs(decode(sums.bias, INT32)).max()
    return bool(start + sums.products * sums.formats[0].integer_range[0] ** 2 > INT32.integer_range[1])


def _listed(dp: Forking, sums: Sums, questions: Sequence[str]) -> Forked:
    """The questions are asked here, since the C cannot be watched."""

    def computed(readings: Readings) -> Array:
        return sums.computed(dp.chip.with_readings(**{name: getattr(readings, name) for name in questions}), dp.kernel)

    return dp.whole(computed)


def _interval(chip: Chip, sums: Sums, design: str, asks: Mapping[str, str]) -> Forked:
    """The two ends, a zero between them, and NaN where the sum may be anything."""
    widest = {name: answer for name, answer in asks.items() if chip.is_open(name)}
    low, high = (sums.arranged(end) for end in _ends(chip.with_readings(**widest), sums))
    shape, anything = low.shape, np.isnan(low).ravel()
    low, high = np.where(anything, -np.inf, low.ravel()), np.where(anything, np.inf, high.ravel())
    questions = question_bits(design) | INTERVAL | anything * question_bits(*widest)
    ends = Forked.of(float_codes(low, FLOAT32).reshape(shape))
    for where, values in (
        (np.ones(len(low), bool), high),
        ((low < 0) & (high > 0), np.zeros(1)),
        (anything, np.full(1, np.nan)),
    ):
        ends = ends.also(where, float_codes(values, FLOAT32), questions)
    return ends


def _ends(chip: Chip, sums: Sums) -> tuple[Array, Array]:
    low, high = np.empty(sums.shape), np.empty(sums.shape)
    for batch, matrices in sums.batches(chip):
        bias = np.broadcast_to(np.uint32(0) if matrices.bias is None else matrices.bias, matrices.shape)
        for tile in tiles(matrices.shape, _TILE_OUTPUTS):
            start = decode(bias[tile], FLOAT32)
            blocks = blocks_of(matrices, tile, start.shape, LANES)
            low[batch][tile], high[batch][tile] = sum_bounds(start, blocks, matrices.formats)
    return low, high
