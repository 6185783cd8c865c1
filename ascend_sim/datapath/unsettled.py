"""The elements of an output that an open question can change, and their bounds."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ascend_sim.chips.questions import QUESTION_NAMES
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import Format
from ascend_sim.numbers.values import decode

# Beside a row's questions: the row is an end of an interval, and not the result of a listed reading.
INTERVAL = np.uint64(1 << 63)


def question_bits(*names: str) -> np.uint64:
    return np.uint64(sum(1 << QUESTION_NAMES.index(name) for name in set(names)))


def question_names(bits: int) -> tuple[str, ...]:
    return tuple(name for place, name in enumerate(QUESTION_NAMES) if bits >> place & 1)


class Unsettled(NamedTuple):
    """The elements of one output that some reading changes, and what each may be.

    A number is allowed from `low` to `high`, where -0 counts as below +0. Both are NaN where no number is.
    """

    elements: Array  # flat indices
    low: Array
    high: Array
    may_be_nan: Array
    questions: Array  # bits, in the order of QUESTION_NAMES

    @property
    def is_interval(self) -> Array:
        """Whether the ends only enclose the results. Otherwise some listed reading gives each."""
        return self.questions & INTERVAL != 0

    def take(self, rows: Array) -> "Unsettled":
        return Unsettled(*(column[rows] for column in self))

    def allows(self, codes: Array, fmt: Format) -> Array:
        """For a code of each of these elements, whether it lies within the bounds."""
        values = decode(codes, fmt)
        rank = ranks(values)
        within = ~np.isnan(self.low) & (ranks(self.low) <= rank) & (rank <= ranks(self.high))
        return np.where(np.isnan(values), self.may_be_nan, within)


ALL_SETTLED = Unsettled(np.zeros(0, np.intp), np.zeros(0), np.zeros(0), np.zeros(0, bool), np.zeros(0, np.uint64))


def ranks(values: Array) -> Array:
    """Integers in the order of the float64 values, with -0 just below +0. The same mapping leads back."""
    bits = values.view(np.int64)
    return bits ^ (bits >> 63 & np.iinfo(np.int64).max)


def hull(elements: Array, values: Array, questions: Array) -> Unsettled:
    """The least bounds that hold all the values of each element."""
    if not len(elements):
        return ALL_SETTLED
    order = np.argsort(elements, kind="stable")
    elements, values = elements[order], values[order]
    starts = np.flatnonzero(np.diff(elements, prepend=-1))
    nan, rank, limits = np.isnan(values), ranks(values), np.iinfo(np.int64)
    low = np.minimum.reduceat(np.where(nan, limits.max, rank), starts)
    high = np.maximum.reduceat(np.where(nan, limits.min, rank), starts)
    # The two limits are the ranks of NaNs.
    low, high = (ranks(end.view(np.float64)).view(np.float64) for end in (low, high))
    return Unsettled(
        elements[starts],
        low,
        high,
        np.logical_or.reduceat(nan, starts),
        np.bitwise_or.reduceat(questions[order], starts),
    )


@dataclass
class Mask:
    """One output's mask. `open` is True where an element is not settled; untouched zeros take no memory."""

    open: Array
    count: int = 0
    question_bits: int = 0

    @property
    def questions(self) -> tuple[str, ...]:
        return question_names(self.question_bits)
