"""Carrying every combination of readings through the stages at once.

A table starts with one row per element, for the chip's own readings. At each stage a row forks, once for every
other reading that gives it another result. Elements on which the readings agree therefore stay one row.
"""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ascend_sim.chips import Chip
from ascend_sim.dtypes import Array
from ascend_sim.formats import Format
from ascend_sim.model.values import decode
from ascend_sim.questions import QUESTION_NAMES, QUESTIONS, Readings

# Beside a row's questions: the row is an end of an interval, and not the result of a listed reading.
INTERVAL = np.uint64(1 << 63)


def question_bits(*names: str) -> np.uint64:
    return np.uint64(sum(1 << QUESTION_NAMES.index(name) for name in set(names)))


def question_names(bits: int) -> tuple[str, ...]:
    return tuple(name for place, name in enumerate(QUESTION_NAMES) if bits >> place & 1)


def other_readings(chip: Chip, questions: Sequence[str]) -> Iterator[tuple[Readings, np.uint64]]:
    """Every other combination of answers to those that are open, fewest changes first, with the questions changed."""
    open_questions = [name for name in questions if name not in chip.measured]
    for count in range(1, len(open_questions) + 1):
        for changed in itertools.combinations(open_questions, count):
            answers = ([r for r in QUESTIONS[name].readings if r != getattr(chip.readings, name)] for name in changed)
            for combination in itertools.product(*answers):
                yield replace(chip.readings, **dict(zip(changed, combination, strict=True))), question_bits(*changed)


@functools.lru_cache(maxsize=256)
def _forks(chip: Chip, questions: tuple[str, ...]) -> tuple[tuple[Readings, np.uint64], ...]:
    """Every piece of a large call asks for the same ones."""
    return tuple(other_readings(chip, questions))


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


class Candidates:
    """Rows of named columns. "element" says whose row it is, and "questions" which readings led to it."""

    def __init__(self, chip: Chip, columns: dict[str, Array]) -> None:
        self.chip = chip
        self.columns = columns

    @classmethod
    def of(cls, chip: Chip, elements: Array, **columns: Array) -> "Candidates":
        """One row for each of these flat indices."""
        return cls(chip, {"element": elements, "questions": np.zeros(len(elements), np.uint64), **columns})

    def __getitem__(self, column: str) -> Array:
        return self.columns[column]

    def __setitem__(self, column: str, values: Array) -> None:
        self.columns[column] = values

    def take(self, rows: Array) -> "Candidates":
        return Candidates(self.chip, {name: column[rows] for name, column in self.columns.items()})

    def drop(self, *columns: str) -> None:
        for name in columns:
            del self.columns[name]

    def extend(self, others: Sequence["Candidates"]) -> None:
        if others:
            self.columns = {name: np.concatenate([self[name], *(o[name] for o in others)]) for name in self.columns}

    def fork(
        self,
        column: str,
        stage: Callable[["Candidates", Readings], Array],
        *questions: str,
        exposed: Array | None = None,
    ) -> None:
        """Set `column` to the stage's result. Other readings are tried on the `exposed` rows, by default all."""
        own = stage(self, self.chip.readings)
        rows = self if exposed is None else self.take(np.flatnonzero(exposed))
        seen, forks = [own if exposed is None else own[exposed]], []
        for readings, changed in _forks(self.chip, questions) if len(seen[0]) else ():
            result = stage(rows, readings)
            new = np.flatnonzero(np.logical_and.reduce([_differ(result, earlier) for earlier in seen]))
            if len(new):
                seen.append(result)
                forks.append(rows.take(new))
                forks[-1][column] = result[new]
                forks[-1]["questions"] |= changed
        self[column] = own
        self.extend(forks)

    def unsettled(self, column: str, fmt: Format, any_nan: str | None = None) -> Unsettled:
        """The elements whose rows end in more than one code. While `any_nan` is open, so is the code of every NaN."""
        element, codes = self["element"], self[column]
        if not len(element):
            return ALL_SETTLED
        first_rows = np.zeros(element.max() + 1, np.intp)
        first_rows[element[::-1]] = np.arange(len(element))[::-1]
        doubtful = codes != codes[first_rows[element]]
        questions = self["questions"] * doubtful
        if any_nan is not None and any_nan not in self.chip.measured:
            nan = np.isnan(decode(codes, fmt))
            doubtful |= nan
            questions |= nan * question_bits(any_nan)
        is_open = np.zeros(len(first_rows), bool)
        is_open[element[doubtful]] = True
        rows = np.flatnonzero(is_open[element])
        return hull(element[rows], decode(codes[rows], fmt), questions[rows])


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


def _differ(first: Array, second: Array) -> Array:
    if first.dtype != np.float64:
        return first != second
    return (first.view(np.uint64) != second.view(np.uint64)) & ~(np.isnan(first) & np.isnan(second))
