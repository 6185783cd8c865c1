"""Masks and bounds of an output that follows the Cube's sums, without trying every reading on every element.

A screen in C (c_ref/src/masks/screen.c) proves most elements settled, or open. The rest are suspects, and go through
the operator's own steps. A mask also names the questions behind its open elements. The screen says which ones each
could have at most, so open elements go through the steps only until none could add another.
"""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from ascend_sim.base.threads import NUMPY_THREADS, threaded_map
from ascend_sim.calls.call import Call, Piece
from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.accumulate.bounds import Candidates, Interval
from ascend_sim.datapath.fixpipe.model import FixpipePlan, scale_and_narrow, unpack_scale
from ascend_sim.datapath.forked import Forked, Signal
from ascend_sim.datapath.paths import Datapath, Forking, Screen, Work
from ascend_sim.datapath.unsettled import INTERVAL, Mask, question_bits
from ascend_sim.native import sum_masks
from ascend_sim.native._c_ref import lib
from ascend_sim.native.binding import struct
from ascend_sim.numbers.axes import reorder
from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.numbers.formats import FLOAT16, FLOAT32, INT32, Format
from ascend_sim.numbers.rounding import leading_power, quietly
from ascend_sim.numbers.scale_word import SHIFT_ENABLE

SUSPECT, OPEN = lib.ASIM_SCREEN_SUSPECT, lib.ASIM_SCREEN_OPEN
_WIDE, _ZERO, _OVERFLOW = lib.ASIM_SCREEN_INTERVAL, lib.ASIM_SCREEN_ZERO, lib.ASIM_SCREEN_OVERFLOW
# With the sums that the C takes as ordinary, two such factors and an addend stay among float32's normal numbers.
_ORDINARY_FACTOR, _ORDINARY_ADDEND = 2.0**32, 2.0**64
PAST_FLOAT16 = 2.0**17
_EXACT_INTEGERS = 2**24
_PIECE_ELEMENTS, _PIECE_SUMS, _PIECE_PRODUCTS = 1 << 20, 1 << 22, 1 << 32
_FIRST_SAMPLE, _SAMPLE_GROWTH = 128, 16

Finish = Callable[[Datapath, Sequence[Signal]], Signal]  # an operator's steps, from the accumulators' codes on


class Scaling(NamedTuple):
    """What the screen must know of those steps: each output is the sum of its groups' sums times a factor for the row
    and one for the column, plus an addend, in float32. It is then rounded once."""

    source: Format
    target: Format
    rows: Array  # (entries, m, groups)
    columns: Array  # broadcasts to (entries, groups, n)
    addends: Array  # broadcasts to (entries, n)
    # The open questions that may change: the rounding of a step, a zero, and an overflow of float16.
    rounding: int
    zero: int
    overflow: int
    fusings: frozenset[bool] = frozenset()  # of a chain of multiply-adds, with no addend: whether a step may be fused


@dataclass
class Screened:
    """One output. `kinds` has its shape. `questions` has, for each open kind, all that such an element may have."""

    dp: Forking
    sums: Sequence[Candidates]
    finish: Finish
    kinds: Array
    questions: dict[int, int]
    axes: Shape | None = None  # that lead from the order of all these to the output's, if it has another

    @classmethod
    def of_sums(cls, dp: Forking, sums: Candidates) -> Self:
        """The output is the accumulator itself."""
        low, high = _ends(sums)
        kinds = (low != high) * np.uint8(OPEN | _WIDE)
        if sums.nan_questions or isinstance(sums, Interval):
            kinds[low << 1 > 0xFF000000] = SUSPECT
        return cls._of(dp, [sums], lambda _, each: each[0], kinds, {})

    @classmethod
    def scaled(cls, dp: Forking, sums: Sequence[Candidates], scaling: Scaling, finish: Finish) -> Self:
        assert dp.kernel is not None
        config = struct(
            "asim_screen_config",
            sum_dtype=scaling.source,
            target=scaling.target,
            rounds_alike=not scaling.rounding,
            overflow_is_open=bool(scaling.overflow),
            may_fuse=True in scaling.fusings,
            may_not_fuse=False in scaling.fusings,
        )
        factors = [_ordinary(each, _ORDINARY_FACTOR) for each in (scaling.rows, scaling.columns)]
        factors.append(np.where(scaling.addends == 0, 0.0, _ordinary(scaling.addends, _ORDINARY_ADDEND)))
        ends = [_ends(each) for each in sums]
        kinds = sum_masks.screen(config, dp.kernel, ends, *factors)
        by_flag = {OPEN: scaling.rounding, _ZERO: scaling.zero, _OVERFLOW: scaling.overflow}
        return cls._of(dp, sums, finish, kinds, by_flag)

    @classmethod
    def _of(
        cls, dp: Forking, sums: Sequence[Candidates], finish: Finish, kinds: Array, by_flag: dict[int, int]
    ) -> Self:
        """`by_flag` has the questions that the steps may add to an element with a flag."""
        wide = 0
        for each in sums:
            if isinstance(each, Interval):
                wide |= int(each.questions | INTERVAL)
            else:
                kinds.reshape(-1)[each.others.owners] = SUSPECT
        questions = {OPEN: by_flag.pop(OPEN, 0)}
        for flag, bits in (by_flag | {_WIDE: wide}).items():
            questions |= {kind | flag: others | bits for kind, others in questions.items()}
        return cls(dp, sums, finish, kinds, questions)

    def forked(self) -> Forked:
        """The results of all that may be open."""
        places: Array = np.flatnonzero(self.kinds)
        if not len(places):
            return Forked.of(np.zeros(0, np.uint32))
        found = self._results(places)
        if self.axes:
            index = np.unravel_index(places, self.kinds.shape)
            places = np.asarray(
                np.ravel_multi_index([index[at] for at in self.axes], reorder(self.kinds.shape, self.axes))
            )
        return replace(found, places=places)

    def _results(self, elements: Array) -> Forked:
        picked = [replace(each.picked(elements).flattened(), places=elements) for each in self.sums]
        return Forked.of(self.finish(_Picking(self.dp, elements, self.kinds.shape), picked))

    def mask(self, fmt: Format, known: int, most: int) -> Mask:
        """`known` are questions that the whole call's mask has already. The steps run on `most` elements at once."""
        kinds = self.kinds.reshape(-1)
        is_open, waiting, sample = kinds >= OPEN, np.flatnonzero(kinds == SUSPECT), _FIRST_SAMPLE
        untried = {
            kind: np.flatnonzero(kinds == kind)
            for kind, bits in self.questions.items()
            if bits & ~known and is_open.any()
        }
        while True:
            for kind, alike in untried.items():
                if len(alike) and self.questions[kind] & ~known:
                    some = slice(None, None, math.ceil(len(alike) / sample))
                    waiting, untried[kind] = np.concatenate([waiting, alike[some]]), np.delete(alike, some)
            if not len(waiting):
                break
            for start in range(0, len(waiting), most):
                found = self._results(waiting[start : start + most]).unsettled(fmt)
                is_open[found.elements] = True
                known |= int(np.bitwise_or.reduce(found.questions))
            waiting, sample = waiting[:0], sample * _SAMPLE_GROWTH
        arranged = is_open.reshape(self.kinds.shape).transpose(self.axes or range(self.kinds.ndim))
        return Mask(arranged, int(np.count_nonzero(is_open)), known)


class _Picking(Forking):
    """Runs steps on some elements of an output. An operand that meets those gives the same ones."""

    def __init__(self, dp: Forking, elements: Array, shape: Shape) -> None:
        super().__init__(dp.chip, dp.kernel)
        self._index, self._shape = np.unravel_index(elements, shape), shape

    def each(self, work: Work, *operands: Signal, exposed: Screen | None = None) -> Signal:
        if any(map(_is_picked, operands)):
            operands = tuple(each if _is_picked(each) else self.moved(each, self._pick) for each in operands)
        return super().each(work, *operands, exposed=exposed)

    def _pick(self, tensor: Array) -> Array:
        return np.broadcast_to(tensor, self._shape)[self._index]


def _is_picked(signal: Signal) -> bool:
    return isinstance(signal, Forked) and signal.places is not None


def _ends(sums: Candidates) -> tuple[Array, Array]:
    """Of listed results only the first. Elements that have others are suspects."""
    return (sums.ends.low, sums.ends.high) if isinstance(sums, Interval) else (sums.table.reshape(sums.shape),) * 2


def _ordinary(values: Array, limit: float) -> Array:
    return np.where((np.abs(values) <= limit) & (np.abs(values) >= 1 / limit), values, np.nan)


def screening(dp: Datapath) -> Forking | None:
    """The datapath, if it asks for bounds and lets the C save time."""
    return dp if isinstance(dp, Forking) and dp.screens and dp.kernel is not None else None


def open_among(chip: Chip, *questions: str) -> int:
    return int(question_bits(*filter(chip.is_open, questions)))


def questions_in(signal: Signal) -> int:
    return int(np.bitwise_or.reduce(Forked.of(signal).others.questions))


def fixpipe_scaling(dp: Forking, plan: FixpipePlan, sums: Candidates, words: "Signal | None") -> Scaling:
    """With a factor for each word, as a column. The caller arranges them, and the rows."""
    scales, rounding = np.ones(1), []
    if words is not None:
        forked = Forked.of(words)
        scales = unpack_scale(forked.table, "ieee")
        scales[forked.others.owners] = np.nan
        if plan.source == INT32 and dp.features.fixpipe_shift:
            scales[SHIFT_ENABLE.read(forked.table) == 1] = np.nan
    if (np.abs(scales) > leading_power(scales)).any():
        rounding.append("product_rounding")
    if plan.source == INT32:
        acc = _ends(sums)[0].view(np.int32)
        if max(-int(acc.min()), int(acc.max())) > _EXACT_INTEGERS:
            rounding = ["product_rounding", "int_to_float"]
    zero = ["zero_product_sign", *["noquant_float32"] * (plan.mode.name == "NoQuant")]
    questions = open_among(dp.chip, *rounding), open_among(dp.chip, *zero), _fixpipe_overflow(dp.chip, plan)
    return Scaling(plan.source, plan.target, np.ones((1, 1, 1)), scales.reshape(1, 1, -1), np.zeros((1, 1)), *questions)


@functools.lru_cache(maxsize=256)
def _fixpipe_overflow(chip: Chip, plan: FixpipePlan) -> int:
    if plan.target != FLOAT16:
        return 0
    acc = np.array([PAST_FLOAT16], np.float32 if plan.source == FLOAT32 else np.int32).view(np.uint32)
    one = np.ones(1, np.float32).view(np.uint32).astype(np.uint64)
    return questions_in(scale_and_narrow(Forking(chip), plan, acc, one if plan.mode.scaled else None))


def screened_masks(
    call: Call[Any],
    kernel: int,
    screen: Callable[[Forking, Call[Any]], Screened],
    groups: int = 1,
) -> dict[str, Mask]:
    """The mask of a call's only output, a piece at a time."""
    whole, y = Mask(np.zeros(call.lead_type.shape, bool)), call.lead_type

    @quietly
    def mask_of(piece: Piece[Any]) -> tuple[Piece[Any], Mask]:
        screened = screen(Forking(call.chip, kernel), piece.call)
        return piece, screened.mask(y.format, whole.question_bits, call.op.bound_piece_elements)

    elements = min(_PIECE_ELEMENTS, _PIECE_SUMS // groups, _PIECE_PRODUCTS * y.size // call.work)
    for piece, mask in threaded_map(mask_of, call.pieces(max(elements, 1)), NUMPY_THREADS):
        if mask.count:
            whole.open[piece.boxes[call.lead]] = mask.open
            whole.count += mask.count
            whole.question_bits |= mask.question_bits
    return {call.lead: whole}
