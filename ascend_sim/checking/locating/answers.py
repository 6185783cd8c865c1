"""Dumps that stay within the open questions' bounds, and yet follow no one reading of them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ascend_sim.calls.call import Call
from ascend_sim.checking.explaining.hypotheses import other_answers
from ascend_sim.checking.locating.conditions import unpacked, value_conditions
from ascend_sim.checking.locating.positions import LEAST_REPEATS, Lane, axes_of, joined, lanes_of, positions_of
from ascend_sim.checking.locating.quantities import Quantities
from ascend_sim.checking.locating.sampling import flat_indices, known_of, pieces_around
from ascend_sim.checking.locating.significance import chance_of
from ascend_sim.numbers.boxes import crop
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.rounding import quietly

DIVIDERS = ("divider", "scalar_divider")
_PIECES, _MOST_KEPT, _LARGEST_PIECE = 12, 2048, 1 << 22
# No reading gives such a dump, so chance has only the lane to explain.
_GREATEST_CHANCE, _FAMILIES = 1e-3, 16


class Split(NamedTuple):
    """The elements that one reading changes, where some follow it and the rest all follow another."""

    case: str
    output: str
    question: str
    reading: str
    other: str
    positions: dict[str, Array]
    follows: Array
    quantities: Quantities


class OddLane(NamedTuple):
    lane: Lane
    description: str
    chance: float | None
    elements: dict[tuple[str, str], int]  # for each case and output


class Drift(NamedTuple):
    """Of the elements that an ulp in a quotient would change, those that it did."""

    changed: int
    exposed: int


class Answers:
    """One output under the other readings of the questions that bear on its mismatches. Of a large one, a part."""

    def __init__(self, call: Call[Any], output: str, expected: Array, got: Array, questions: Sequence[str]) -> None:
        self.call, self.output, self.questions = call, output, questions
        pieces = pieces_around(call, output, expected, got, _PIECES)
        self.pieces = [piece for piece in pieces if piece.call.lead_type.size <= _LARGEST_PIECE]
        self.expected, self.got = (
            self._gathered(crop(x, p.boxes[output]) for p in self.pieces) for x in (expected, got)
        )
        self.readings = [(each, each.recall(call)) for each in other_answers(call, questions) if each.recall]
        self.results: list[Array] = []
        self.is_consistent = not self.pieces
        for _, other in self.readings if self.pieces else ():
            self.results.append(self._under(other))
            if np.array_equal(self.results[-1], self.got):
                self.is_consistent = True
                break

    def _gathered(self, parts: Iterator[Array]) -> Array:
        return np.concatenate([np.ravel(part) for part in parts] or [np.zeros(0, np.uint8)])

    def _under(self, other: Call[Any]) -> Array:
        return self._gathered(piece.call.under(other.chip).run()[self.output] for piece in self.pieces)

    def splits(self, case: str) -> Iterator[Split]:
        named = [("the model's own reading", self.expected)]
        named += [(reading.name, result) for (reading, _), result in zip(self.readings, self.results, strict=True)]
        for (reading, call), result in zip(self.readings, self.results, strict=True):
            rows = np.flatnonzero(result != self.expected)
            got = self.got[rows]
            if (follows := result[rows] == got).all() or not follows.any():
                continue
            other = next((name for name, each in named if (each[rows] == got)[~follows].all()), None)
            if other is None or any((each[rows] == got).all() for each in self._rivals(call)):
                continue
            kept = np.sort(np.random.RandomState(0).permutation(len(rows))[:_MOST_KEPT])
            positions = positions_of(axes_of(self.call, self.output), self._flat()[rows[kept]])
            known = positions, follows[kept], self._quantities(rows[kept])
            yield Split(case, self.output, reading.question, reading.name, other, *known)

    def _quantities(self, rows: Array) -> Quantities:
        """`rows` rise."""
        starts = np.cumsum([0, *(piece.call.outputs[self.output].size for piece in self.pieces)])
        parts = zip(self.pieces, np.split(rows, np.searchsorted(rows, starts[1:-1])), starts, strict=False)
        return known_of([(piece, at - start) for piece, at, start in parts if len(at)], self.output)[0]

    def _rivals(self, call: Call[Any]) -> Iterator[Array]:
        """One reading, or this one with a second, may give what looks like a split."""
        yield from self.results
        yield from (self._under(each.recall(call)) for each in other_answers(call) if each.recall)

    def _flat(self) -> Array:
        shape, sized = self.call.outputs[self.output].shape, ((p.boxes, p.call.outputs) for p in self.pieces)
        return self._gathered(flat_indices(b[self.output], shape, np.arange(o[self.output].size)) for b, o in sized)

    def drift(self) -> Drift | None:
        """None if no divider bears on the mismatches."""
        pairs = zip(self.readings, self.results, strict=True)
        moved = [result != self.expected for (reading, _), result in pairs if reading.question in DIVIDERS]
        wrong = self.got != self.expected
        return Drift(int(wrong.sum()), int((np.any(moved, axis=0) | wrong).sum())) if moved else None


@quietly
def odd_lane(splits: Sequence[Split]) -> OddLane | None:
    """The lane that holds just the elements which follow a reading, or just those which do not."""
    positions, follows = joined([each.positions for each in splits]), np.concatenate([each.follows for each in splits])
    cases, first = np.repeat(np.arange(len(splits)), [len(each.follows) for each in splits]), splits[0]
    for odd, own, others in ((follows, first.reading, first.other), (~follows, first.other, first.reading)):
        if not (lanes := [each for each in lanes_of(positions, odd) if np.array_equal(each.holds(positions), odd)]):
            continue
        rows = _witnesses(splits, odd)
        of_lines = max(_chance_by_lines(odd[rows], cases[rows], along[rows]) for along in positions.values())
        for lane in lanes:
            if (chance := of_lines * lane.choices * _FAMILIES) < _GREATEST_CHANCE:
                description = (
                    f"this lane answers the open question {first.question} differently from its neighbours, which is "
                    f"a bug under every reading: its {int(odd.sum()):,} elements follow {own}, and "
                    f"{int((~odd).sum()):,} in other lanes follow {others}"
                )
                counts = np.bincount(cases, odd)
                elements = {(each.case, each.output): int(n) for each, n in zip(splits, counts, strict=True)}
                return OddLane(lane, description, chance, elements)
    return None


def _witnesses(splits: Sequence[Split], odd: Array) -> Array:
    """Marks the elements that tell a lane of its own from a bug in every lane that only this lane's data set off.

    A neighbour must meet the narrowest condition that all the odd elements meet. Inputs that come again, and always
    get the same answer, count once.
    """
    conditions = value_conditions([(len(each.follows), each.quantities) for each in splits], odd)
    shared = (holds for each in conditions if (holds := unpacked(each.rows, len(odd)))[odd].all())
    comparable = min(shared, key=np.count_nonzero, default=np.ones(len(odd), bool))
    tables = [np.column_stack([np.zeros(len(each.follows)), *each.quantities.values()]) for each in splits]
    inputs = np.array([row.tobytes() for table in tables for row in table], object)
    _, first, kinds = np.unique(inputs, return_index=True, return_inverse=True)
    is_answered_both_ways = np.isin(kinds, np.intersect1d(kinds[odd], kinds[~odd]))
    return np.asarray(comparable & (is_answered_both_ways | (first[kinds] == np.arange(len(odd)))))


def _chance_by_lines(odd: Array, cases: Array, along: Array) -> float:
    """Where each row or column answers as one, it is one piece of evidence. It takes several to show a period."""
    _, first, lines = np.unique(cases << 40 | along + 1, return_index=True, return_inverse=True)
    if not np.array_equal(odd, odd[first][lines]):
        return 0.0
    return chance_of(odd[first], odd[first], cases[first]) if odd[first].sum() >= LEAST_REPEATS else 1.0
