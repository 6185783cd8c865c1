"""Comparing two tensors of codes bit for bit, and telling findings from what may be the model's guess."""

import hashlib
import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ascend_sim.calls.call import Call, Piece, Tensors
from ascend_sim.calls.narrow_bounds import is_narrow
from ascend_sim.calls.settling import bound_pieces, bounds_of_each
from ascend_sim.checking.grading import is_bounded, is_telling, is_undecided
from ascend_sim.checking.results import Mismatch, OutputResult
from ascend_sim.checking.spread import spread_of
from ascend_sim.datapath.codec import encode
from ascend_sim.datapath.unsettled import Unsettled, question_names
from ascend_sim.numbers.boxes import Box, crop, whole
from ascend_sim.numbers.chunks import flat_chunks, flat_span, spans
from ascend_sim.numbers.describe import describe_code
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import Format
from ascend_sim.vectors.tensor_file import Dump

DETAILED_MISMATCHES = 5


def compare_output(
    call: Call[Any], name: str, expected: Array, dump: Dump, source: str, settled_only: bool = False
) -> OutputResult:
    return compare_outputs(call, {name: expected}, {name: {source: dump}}, settled_only)[0]


def compare_outputs(
    call: Call[Any], expected: Tensors, found: Mapping[str, Mapping[str, Dump]], settled_only: bool
) -> list[OutputResult]:
    """A result for each source of each output.

    Bounds cost more than comparing, so they are computed only for the pieces that need them, and once for all.
    """
    tallies = [
        _Tally.of(name, call.outputs[name].format, expected[name], source, dump)
        for name, sources in found.items()
        for source, dump in sources.items()
    ]
    waiting = [each for each in tallies if settled_only or each.differs()]

    def in_need(piece: Piece[Any]) -> list[_Tally]:
        return [each for each in waiting if settled_only or each.differs_in(piece.boxes[each.name])]

    for piece, outputs in bounds_of_each(filter(in_need, bound_pieces(call))) if waiting else ():
        for each in in_need(piece):
            each.add(piece.boxes[each.name], outputs[each.name])
    return [_result(call, each, settled_only) for each in tallies]


def _result(call: Call[Any], tally: "_Tally", settled_only: bool) -> OutputResult:
    name, expected, dump = tally.name, tally.expected, tally.dump
    unknown = 0 if dump.unknown is None else int(dump.unknown.sum())
    first = [*sorted(tally.findings, key=_by_index), *sorted(tally.doubts, key=_by_index)][:DETAILED_MISMATCHES]
    return OutputResult(
        name,
        *call.outputs[name],
        tally.source,
        elements=expected.size - tally.unsettled if settled_only else expected.size,
        mismatches=tally.mismatches + unknown,
        first=tuple(replace(m, inputs=tuple(call.op.describe_inputs(call, name, m.index))) for m in first),
        settled_mismatches=tally.settled_mismatches,
        out_of_bounds=tally.out_of_bounds,
        questions=dict(tally.questions.most_common()),
        settled_only=settled_only,
        unknown=unknown,
        spread=spread_of(call, name, expected, dump) if tally.mismatches + unknown else None,
        bounded=tally.bounded,
        unjudged=tally.unjudged,
        undecided=settled_only and tally.is_undecided(),
        digest=_digest(expected, tally.got) if tally.mismatches else "",
    )


def _digest(expected: Array, got: Array) -> str:
    digest = hashlib.sha256()
    for start, stop in spans(expected.size):
        wanted, found = flat_span(expected, start, stop), flat_span(got, start, stop)
        wrong = np.flatnonzero(wanted != found)
        rows = np.stack([each.astype(np.uint64) for each in (start + wrong, wanted[wrong], found[wrong])], axis=1)
        digest.update(rows.astype("<u8").tobytes())
    return digest.hexdigest()[:32]


@dataclass
class _Tally:
    name: str
    format: Format
    expected: Array  # the whole output
    source: str
    dump: Dump
    got: Array  # the dump's codes, with the expected one where it has x or z digits
    unsettled: int = 0
    mismatches: int = 0
    settled_mismatches: int = 0
    out_of_bounds: int = 0
    bounded: int = 0
    unjudged: int = 0
    telling_bounded: int = 0
    telling_exact: int = 0
    questions: Counter[str] = field(default_factory=Counter)
    findings: list[Mismatch] = field(default_factory=list)
    doubts: list[Mismatch] = field(default_factory=list)

    @classmethod
    def of(cls, name: str, fmt: Format, expected: Array, source: str, dump: Dump) -> Self:
        if dump.unknown is None:
            return cls(name, fmt, expected, source, dump, dump.codes)
        places = np.flatnonzero(dump.unknown)[:DETAILED_MISMATCHES]
        indices = (_index_in_whole(whole(expected.shape), flat) for flat in places)
        findings = [Mismatch(at, int(expected[at]), int(dump.codes[at]), unknown=True) for at in indices]
        return cls(name, fmt, expected, source, dump, np.where(dump.unknown, expected, dump.codes), findings=findings)

    def differs(self) -> bool:
        return not all(map(np.array_equal, flat_chunks(self.expected), flat_chunks(self.got)))

    def differs_in(self, box: Box) -> bool:
        return not np.array_equal(crop(self.expected, box), crop(self.got, box))

    def is_undecided(self) -> bool:
        return is_undecided(self.unjudged, self.telling_exact, self.telling_bounded)

    def add(self, box: Box, unsettled: Unsettled) -> None:
        expected, got = crop(self.expected, box).ravel(), crop(self.got, box).ravel()
        wrong = expected != got
        row_of = np.full(wrong.size, -1)
        row_of[unsettled.elements] = np.arange(len(unsettled.elements))
        allowed = np.zeros(wrong.size, bool)
        allowed[unsettled.elements] = unsettled.allows(got[unsettled.elements], self.format)
        wrong_and_open = wrong[unsettled.elements]
        self.unsettled += len(unsettled.elements)
        self.mismatches += int(wrong.sum())
        self.settled_mismatches += int(wrong.sum() - wrong_and_open.sum())
        self.out_of_bounds += int((wrong_and_open & ~allowed[unsettled.elements]).sum())
        self.telling_exact += int(is_telling(expected[~wrong], self.format).sum())
        self._grade(box, expected, got, unsettled.take(wrong_and_open & allowed[unsettled.elements]))
        for bits, count in zip(*np.unique(unsettled.questions[wrong_and_open], return_counts=True), strict=True):
            self.questions.update(dict.fromkeys(question_names(int(bits)), int(count)))
        for examples, chosen in ((self.findings, wrong & ~allowed), (self.doubts, wrong & allowed)):
            for flat in np.flatnonzero(chosen)[:DETAILED_MISMATCHES]:
                mismatch = Mismatch(_index_in_whole(box, flat), int(expected[flat]), int(got[flat]))
                examples.append(self._with_bounds(mismatch, unsettled, row_of[flat], bool(allowed[flat])))

    def _grade(self, box: Box, expected: Array, got: Array, doubts: Unsettled) -> None:
        """`doubts` are the elements that differ and lie within their bounds."""
        places = doubts.elements
        narrow = is_narrow(doubts, self.expected, box, self.format)
        bounded = is_bounded(doubts, expected[places], got[places], self.format, narrow)
        self.bounded += int(bounded.sum())
        self.unjudged += int((~bounded).sum())
        self.telling_bounded += int(is_telling(expected[places][bounded], self.format).sum())

    def _with_bounds(self, mismatch: Mismatch, unsettled: Unsettled, row: int, allowed: bool) -> Mismatch:
        if row < 0:
            return mismatch
        ends = (unsettled.low[row], unsettled.high[row])
        codes = dict.fromkeys(int(encode(end, self.format)) for end in ends if not math.isnan(end))
        numbers = " to ".join(describe_code(code, self.format) for code in codes)
        text = " or ".join(filter(None, [numbers, "any NaN" if unsettled.may_be_nan[row] else ""]))
        return replace(
            mismatch, questions=question_names(int(unsettled.questions[row])), bounds=text, within_bounds=allowed
        )


def _index_in_whole(box: Box, flat: int) -> tuple[int, ...]:
    within = np.unravel_index(flat, [cut.stop - cut.start for cut in box])
    return tuple(cut.start + int(at) for cut, at in zip(box, within, strict=True))


def _by_index(mismatch: Mismatch) -> tuple[int, ...]:
    return mismatch.index
