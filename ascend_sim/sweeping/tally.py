"""Counting mismatches, in a form that adds up over blocks, workers and interrupted runs."""

from typing import NamedTuple

import msgspec
import numpy as np

from ascend_sim.calls.narrow_bounds import shuts_out_garbage
from ascend_sim.calls.settling import bounds
from ascend_sim.checking.grading import is_bounded
from ascend_sim.chips.chip import Chip
from ascend_sim.numbers.dtypes import Array
from ascend_sim.sweeping.scope import Scope


class Difference(NamedTuple):
    input: int
    expected: int
    got: int


class Tally(msgspec.Struct, frozen=True):
    compared: int = 0
    mismatches: int = 0
    settled: int = 0
    out_of_bounds: int = 0
    first: Difference | None = None
    first_finding: Difference | None = None  # settled or out of bounds
    unjudged: int = 0  # within bounds that say next to nothing

    @property
    def bounded(self) -> int:
        return self.mismatches - self.settled - self.out_of_bounds - self.unjudged

    def then(self, later: "Tally") -> "Tally":
        return Tally(
            self.compared + later.compared,
            self.mismatches + later.mismatches,
            self.settled + later.settled,
            self.out_of_bounds + later.out_of_bounds,
            self.first or later.first,
            self.first_finding or later.first_finding,
            self.unjudged + later.unjudged,
        )


def tally_of(scope: Scope, chip: Chip, patterns: Array, expected: Array, got: Array) -> Tally:
    """Bounds cost far more than the operator, so only mismatches get them."""
    if np.array_equal(expected, got):
        return Tally(len(patterns))
    wrong = expected != got
    columns = patterns[wrong], expected[wrong], got[wrong]
    (unsettled,) = bounds(scope.call(columns[0], chip)).values()
    allowed = np.zeros(len(columns[0]), bool)
    allowed[unsettled.elements] = unsettled.allows(columns[2][unsettled.elements], scope.output)
    doubts = unsettled.take(allowed[unsettled.elements])
    wanted, found = (column[doubts.elements] for column in columns[1:])
    bounded = is_bounded(doubts, wanted, found, scope.output, shuts_out_garbage(doubts))

    def difference(row: int) -> Difference:
        return Difference(*(int(column[row]) for column in columns))

    return Tally(
        compared=len(patterns),
        mismatches=len(allowed),
        settled=len(allowed) - len(unsettled.elements),
        out_of_bounds=len(unsettled.elements) - int(allowed.sum()),
        first=difference(0),
        first_finding=None if allowed.all() else difference(int(allowed.argmin())),
        unjudged=int((~bounded).sum()),
    )
