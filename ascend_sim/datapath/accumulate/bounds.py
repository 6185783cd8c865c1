"""The results that the open questions allow a sum.

Where the readings can be listed, each is run. An open float design gives an interval in their place, of which the two
ends go on to the next steps: under any one reading each of those keeps the order of its inputs.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from ascend_sim.chips.chip import ACCUMULATOR_FAMILY, ASCEND950, HF32, Chip
from ascend_sim.chips.designs import FEWEST_FRACTION_BITS
from ascend_sim.chips.questions import QUESTIONS, Readings
from ascend_sim.datapath.accumulate.float_sum import splits
from ascend_sim.datapath.accumulate.intervals import LANES, Ends, Floor, sum_bounds
from ascend_sim.datapath.accumulate.model import Sums, blocks_of, tiles
from ascend_sim.datapath.accumulate.scaled_sum import DESIGN
from ascend_sim.datapath.forked import Forked
from ascend_sim.datapath.paths import Forking
from ascend_sim.datapath.unsettled import INTERVAL, question_bits
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT16, FLOAT32, INT32, Format
from ascend_sim.numbers.rounding import patch, smallest_normal
from ascend_sim.numbers.values import decode, float_codes, sign_bit

_TILE_OUTPUTS, _CHUNK_CODES = 2**15, 2**17
_NEGATIVE_ZERO = 0x80000000
_INFINITY, _NEGATIVE_INFINITY, _NAN = np.array([0x7F800000, 0xFF800000, 0x7FFFFFFF], np.uint32)
# Up to 2^31 products of operands within this factor of 1 neither overflow nor have a bit below 2^-126.
_ORDINARY = 2.0**39
_SPECIAL_VALUE_QUESTIONS = ("runtime_saturation", "accumulator_nan_code")


class Interval(NamedTuple):
    """Sums that are known by their ends alone. Listing their candidates takes time, which a screen can save."""

    ends: Ends
    questions: np.uint64
    unbounded_questions: np.uint64  # those that a sum which may be anything has as well
    nan_questions: int

    def forked(self) -> Forked:
        anything = self.ends.low == _NAN
        found = Forked.of(patch(self.ends.low, anything, _NEGATIVE_INFINITY))
        questions = self.questions | anything.ravel() * self.unbounded_questions
        found = _with_ends(found, self.ends, np.ones(found.size, bool), questions)
        return replace(found, nan_questions=self.nan_questions)

    def picked(self, elements: Array) -> Forked:
        return self._replace(ends=self.ends.mapped(lambda each: each.take(elements))).forked()


Candidates: TypeAlias = Forked | Interval


def candidates(dp: Forking, sums: Sums, roughly: bool = False) -> Candidates:
    """`roughly` is for a mask of the sums themselves, which needs no more than whether an interval's ends differ."""
    chip, operand, asks = dp.chip, sums.formats[0], sums.questions(dp.screens)
    if not operand.is_float:
        return _listed(dp, sums, [*(["int32_overflow"] if not dp.screens or _may_overflow(sums) else []), *asks])
    if sums.is_scaled:
        return _scaled(dp, sums, roughly)
    family, design = ACCUMULATOR_FAMILY[operand], chip.accumulator(operand)
    question = f"accumulators.{family}"
    neighbours = ["window_c"] * (design.join == "windowed") + ["float32_split", "float32_window"] * splits(
        operand, chip
    )
    split = ["split_k"] * sums.may_split()
    nan_questions = dp.note(question, *_SPECIAL_VALUE_QUESTIONS, *neighbours, *split, *asks)
    terms = 9 if operand == FLOAT32 and chip.features.float32_operands == "split" else 1
    floor = Floor(design.kept_bits, terms, restarts=_may_depart(chip, split))
    if chip.is_open(question):
        least = chip.least_fraction_bits.get(family)
        is_coarse = least is None and operand.bits < 32
        floor = floor._replace(bits=min(least or FEWEST_FRACTION_BITS, floor.bits), is_coarse=is_coarse)
    if doubts := [*filter(chip.is_open, [question, *split])]:
        return _interval(dp, sums, floor._replace(is_rough=roughly), doubts, nan_questions)
    found = _known_design(dp, sums, neighbours)
    if chip.status(question) == "observed":
        found = _with_what_was_not_observed(dp, sums, found, floor, question)
    return replace(found, nan_questions=nan_questions)


def _scaled(dp: Forking, sums: Sums, roughly: bool) -> Candidates:
    """The readings on MmadMx's cuts stand for every design that fits what was measured, and a split may be anywhere."""
    split, late = ["split_k"] * sums.may_split(), ["mx_bias"] * (sums.bias is not None)
    unlisted = ["mx_opposite_signs", "mx_carry", *split]
    listed = [*late, *["mx_float4_blocks"] * (sums.formats[0].bits == 4)]
    nan_questions = dp.note(*unlisted, *listed, *_SPECIAL_VALUE_QUESTIONS, *sums.questions(dp.screens))
    if any(map(dp.chip.is_open, unlisted)):
        floor = Floor(
            DESIGN.kept_bits, restarts=_may_depart(dp.chip, split + late), may_flush_operands=False, is_rough=roughly
        )
        return _interval(dp, sums, floor, [*filter(dp.chip.is_open, unlisted + listed)], nan_questions)
    return replace(_known_design(dp, sums, listed), nan_questions=nan_questions)


def _may_depart(chip: Chip, questions: list[str]) -> bool:
    """Whether one of these may have another answer than its default."""
    return any(chip.is_open(name) or getattr(chip.readings, name) != QUESTIONS[name].default for name in questions)


def _known_design(dp: Forking, sums: Sums, neighbours: list[str]) -> Forked:
    """The questions on inf and NaN matter only if some sum can be one."""
    asks = sums.questions(dp.screens)
    plain = [name for name, widest in asks.items() if not widest]
    revealing = dp.chip.with_readings(runtime_saturation="off", **{name: each for name, each in asks.items() if each})
    found = _listed(dp, sums, [*neighbours, *plain], revealing)
    if dp.screens and not found.anywhere(lambda codes: codes & _INFINITY == _INFINITY).any():
        return found
    return _listed(dp, sums, [*neighbours, *_SPECIAL_VALUE_QUESTIONS, *asks])


def _with_what_was_not_observed(dp: Forking, sums: Sums, found: Forked, floor: Floor, question: str) -> Forked:
    """Ordinary data show no subnormal, no end of the range and no bias of -0. Such sums get an interval."""
    operand = sums.formats[0]
    design = dp.chip.accumulator(operand)
    is_published = design == ASCEND950.accumulator(operand) and dp.features.float32_operands == "split"
    if is_published and operand == HF32:  # A window of one more bit fits the published run as well.
        wider = dp.chip.with_accumulators(hf32=replace(design, fraction_bits=design.fraction_bits + 1))
        found = found.merged(
            _listed(dp, sums, ["window_c", *sums.questions(dp.screens)], wider), question_bits(question)
        )
    keeps_subnormals = is_published and operand == FLOAT16  # which the published run has
    if dp.screens and _is_ordinary(sums, keeps_subnormals):
        return found
    ends = _ends(dp.chip, sums, floor, dp.kernel)
    unseen = ends.leaves_the_range | (ends.has_subnormal_operand & (not keeps_subnormals))
    if sums.bias is not None:
        is_zero = found.anywhere(lambda codes: codes << 1 == 0).reshape(found.shape)
        unseen |= is_zero & sums.arranged(np.broadcast_to(sums.bias == _NEGATIVE_ZERO, sums.shape))
    return _with_ends(found, ends, unseen.ravel(), question_bits(question))


def _is_ordinary(sums: Sums, keeps_subnormals: bool) -> bool:
    """A quick look at the largest and smallest codes, which saves the interval for most calls."""
    tensors = [*zip(sums.operand_codes(), sums.formats, strict=True)]
    for codes, fmt in tensors + ([] if sums.bias is None else [(sums.bias, FLOAT32)]):
        least, greatest = decode(_extremes(codes, fmt), fmt)
        floor = 0.0 if keeps_subnormals and fmt == FLOAT16 else max(smallest_normal(fmt), 1 / _ORDINARY)
        if fmt.kind == "tapered" or not (greatest <= _ORDINARY and (least >= floor or greatest == 0)):
            return False
    return sums.bias is None or not (sums.bias == _NEGATIVE_ZERO).any()


def _extremes(codes: Array, fmt: Format) -> Array:
    """The least code that is not zero, and the greatest, without their signs."""
    least, greatest, one = sign_bit(fmt), 0, codes.dtype.type(1)
    axis = int(np.argmax(np.abs(codes.strides) * (np.array(codes.shape) > 1)))
    for chunk in np.array_split(codes, min(codes.shape[axis], 1 + codes.size // _CHUNK_CODES), axis):
        sizes = chunk & codes.dtype.type(sign_bit(fmt) - 1)
        # One below zero wraps to the top, so zeros do not count as the smallest.
        least, greatest = min(least, int((sizes - one).min()) + 1), max(greatest, int(sizes.max()))
    return np.array([min(least, greatest), greatest], codes.dtype)


def _may_overflow(sums: Sums) -> bool:
    start = 0 if sums.bias is None else np.abs(decode(sums.bias, INT32)).max()
    return bool(start + sums.products * sums.formats[0].integer_range[0] ** 2 > INT32.integer_range[1])


def _listed(dp: Forking, sums: Sums, questions: Sequence[str], chip: Chip | None = None) -> Forked:
    """The questions are asked here, since the C cannot be watched."""

    def computed(readings: Readings) -> Array:
        answers = {name: getattr(readings, name) for name in questions}
        return sums.computed((chip or dp.chip).with_readings(**answers), dp.kernel)

    return dp.whole(computed)


def _interval(dp: Forking, sums: Sums, floor: Floor, doubts: list[str], nan_questions: int) -> Candidates:
    chip, asks = dp.chip, {name: each for name, each in sums.questions(dp.screens).items() if dp.chip.is_open(name)}
    widest = {name: answer for name, answer in asks.items() if answer}
    floor = floor if asks.keys() == widest.keys() else floor._replace(is_rough=False)
    ends = _ends(chip.with_readings(**widest), sums, floor, dp.kernel)
    interval = Interval(ends, question_bits(*doubts), question_bits(*widest), nan_questions)
    if asks.keys() == widest.keys():
        return interval
    found = interval.forked()
    for name in asks.keys() - widest.keys():
        for answer in QUESTIONS[name].readings.keys() - {getattr(chip.readings, name)}:
            other = _ends(chip.with_readings(**widest, **{name: answer}), sums, floor, dp.kernel)
            moved = (other.low != ends.low) | (other.high != ends.high)
            found = _with_ends(found, other, moved.ravel(), question_bits(*doubts, name))
    return found


def _with_ends(found: Forked, ends: Ends, where: Array, questions: Array | np.uint64) -> Forked:
    """The two ends of each interval, the zeros between them, and NaN where the sum may be anything."""
    anything = ends.low.ravel() == _NAN
    low, high = patch(ends.low.ravel(), anything, _NEGATIVE_INFINITY), patch(ends.high.ravel(), anything, _INFINITY)
    for chosen, codes in (
        (where, low),
        (where, high),
        (where & (low.view(np.int32) <= 0) & (high.view(np.int32) > 0), np.zeros(1, np.uint32)),
        (where & (low > _NEGATIVE_ZERO) & (high <= _NEGATIVE_ZERO), np.full(1, _NEGATIVE_ZERO, np.uint32)),
        (where & anything, np.full(1, _NAN)),
    ):
        found = found.also(chosen, codes, questions | INTERVAL)
    return found


def _ends(chip: Chip, sums: Sums, floor: Floor, kernel: int | None) -> Ends:
    if kernel is not None and (whole := sums.native_ends(chip, floor, kernel)) is not None:
        return whole
    whole = Ends.empty(sums.shape)
    for batch, matrices in sums.batches(chip):
        bias = np.broadcast_to(np.uint32(0) if matrices.bias is None else matrices.bias, matrices.shape)
        for tile in tiles(matrices.shape, _TILE_OUTPUTS):
            start = decode(bias[tile], FLOAT32)
            low, high, *flags = sum_bounds(
                start, blocks_of(matrices, tile, start.shape, LANES), matrices.formats, floor
            )
            for column, part in zip(
                whole, (float_codes(low, FLOAT32), float_codes(high, FLOAT32), *flags), strict=True
            ):
                column[batch][tile] = part
    return whole.mapped(sums.arranged)
