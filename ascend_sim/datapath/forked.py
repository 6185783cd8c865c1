"""A tensor whose elements may each have several results, as the readings of the open questions disagree on them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np

from ascend_sim.datapath.unsettled import INTERVAL, Unsettled, hull
from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.numbers.formats import Format
from ascend_sim.numbers.values import decode

Signal: TypeAlias = "Array | Forked"  # what goes from one step to the next


class Alternatives(NamedTuple):
    """Other results, in any order: whose each is, and which questions were answered otherwise on the way to it."""

    owners: Array
    values: Array
    questions: Array

    @classmethod
    def none(cls, like: Array) -> "Alternatives":
        return cls(np.zeros(0, np.intp), np.zeros(0, like.dtype), np.zeros(0, np.uint64))

    @classmethod
    def joined(cls, *parts: "Alternatives") -> "Alternatives":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: Array) -> "Alternatives":
        return Alternatives(*(column[rows] for column in self))


@dataclass(frozen=True)
class Forked:
    """One result for each entry of a flat table, and the alternatives that differ from it.

    The elements are the entries in their order, unless `entries` gives each element's. So spreading a block's scale
    over its elements copies no alternative.
    """

    shape: Shape
    table: Array
    others: Alternatives
    entries: Array | None = None
    places: Array | None = None  # after `focus`: the flat index of each element in the whole tensor
    nan_questions: int = 0  # the open questions on the code of a NaN, which leave no NaN settled

    @classmethod
    def of(cls, signal: Signal) -> "Forked":
        return signal if isinstance(signal, Forked) else cls(signal.shape, signal.ravel(), Alternatives.none(signal))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def per_element(self, per_entry: Array) -> Array:
        return per_entry if self.entries is None else per_entry.take(self.entries)

    def moved(self, move: Callable[[Array], Array]) -> "Forked":
        if not len(self.others.owners) and self.entries is None:
            moved = move(self.table.reshape(self.shape))
            return replace(self, shape=moved.shape, table=moved.ravel())
        entries = move((np.arange(self.size) if self.entries is None else self.entries).reshape(self.shape))
        return replace(self, shape=entries.shape, entries=entries.ravel())

    def broadcast(self, shape: Shape) -> "Forked":
        return self if shape == self.shape else self.moved(lambda each: np.broadcast_to(each, shape))

    def picked(self, elements: Array) -> "Forked":
        return replace(self, shape=elements.shape, entries=elements if self.entries is None else self.entries[elements])

    def alternatives(self, elements: Array) -> Alternatives:
        """Those of these elements, each owned by its element's position in the list."""
        others = self.others
        if not len(others.owners):
            return others
        entries = elements if self.entries is None else self.entries[elements]
        counts = np.bincount(others.owners, minlength=len(self.table))
        repeats = counts[entries]
        owners = np.repeat(np.arange(len(elements)), repeats)
        rank = np.arange(len(owners)) - (np.cumsum(repeats) - repeats)[owners]
        rows = np.argsort(others.owners, kind="stable")[(np.cumsum(counts) - counts)[entries][owners] + rank]
        return Alternatives(owners, others.values[rows], others.questions[rows])

    def flattened(self) -> "Forked":
        """With an entry for each element."""
        if self.entries is None:
            return self
        others = self.alternatives(np.arange(self.size))
        return replace(self, table=self.per_element(self.table), others=others, entries=None)

    def anywhere(self, holds: Callable[[Array], Array]) -> Array:
        """For each element, flat, whether this holds for one of its results."""
        found = holds(self.table)
        found[self.others.owners[holds(self.others.values)]] = True
        return self.per_element(found)

    def questions(self) -> Array:
        """For each element, flat, the questions behind its alternatives."""
        found = np.zeros(len(self.table), np.uint64)
        np.bitwise_or.at(found, self.others.owners, self.others.questions)
        return self.per_element(found)

    def also(self, where: Array, values: Array, questions: Array | np.uint64) -> "Forked":
        """With one more result for the elements that `where` marks. The other arguments are flat, or broadcast."""
        flat, owners = self.flattened(), np.flatnonzero(where)
        more = Alternatives(owners, *(np.broadcast_to(column, self.size)[owners] for column in (values, questions)))
        return replace(
            flat, others=Alternatives.joined(flat.others, more.take(differ(more.values, flat.table[owners])))
        )

    def merged(self, other: "Forked", questions: np.uint64) -> "Forked":
        """With every result of another tensor of the same shape, which has an entry for each element."""
        found, (owners, values, theirs) = self.also(np.ones(self.size, bool), other.table, questions), other.others
        more = Alternatives(owners, values, theirs | questions).take(differ(values, found.table[owners]))
        return replace(found, others=Alternatives.joined(found.others, more))

    def pruned(self) -> "Forked":
        """Of each element's float64 results only the least, the greatest and a NaN, so that a chain stays linear.

        That loses nothing if each later step keeps their order, and makes a NaN only of an infinity, as a sum does.
        """
        flat = self.flattened()
        owners, values, questions = flat.others
        counts = np.bincount(owners, minlength=self.size)
        forked = np.flatnonzero(counts)
        elements, low, high, may_be_nan, questions = hull(
            np.concatenate([forked, owners]),
            np.concatenate([flat.table[forked], values]),
            np.concatenate([(counts[forked] > 1) * INTERVAL, questions]),
        )
        table = flat.table.copy()
        table[elements] = low
        others = Alternatives.joined(
            Alternatives(elements, high, questions).take(differ(high, low)),
            Alternatives(elements, np.full(len(elements), np.nan), questions).take(may_be_nan),
        )
        return replace(flat, table=table, others=others)

    def unsettled(self, fmt: Format) -> Unsettled:
        """For the codes of an output."""
        flat = self.flattened()
        owners, codes, questions = flat.others
        is_open = np.isnan(decode(flat.table, fmt)) if self.nan_questions else np.zeros(self.size, bool)
        is_open[owners] = True
        elements = np.flatnonzero(is_open)
        values = decode(np.concatenate([flat.table[elements], codes]), fmt)
        questions = np.concatenate([np.zeros(len(elements), np.uint64), questions])
        elements = np.concatenate([elements, owners])
        questions |= np.isnan(values) * np.uint64(self.nan_questions)
        return hull(elements if self.places is None else self.places[elements], values, questions)


def differ(first: Array, second: Array) -> Array:
    """Values differ by their bits, except that every NaN is the same."""
    if first.dtype != np.float64:
        return first != second
    return (first.view(np.uint64) != second.view(np.uint64)) & ~(np.isnan(first) & np.isnan(second))
