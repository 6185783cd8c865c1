"""The few conditions that together tell the wrong elements from the right ones."""

import functools
import math
import operator
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ascend_sim.checking.locating.conditions import Condition, packed, unpacked
from ascend_sim.checking.locating.positions import WIDTHS, joined
from ascend_sim.checking.locating.sampling import Sample
from ascend_sim.checking.locating.significance import GREATEST_CHANCE, chance_of, gain
from ascend_sim.numbers.dtypes import Array

_MOST_RULES, _MOST_TERMS, _OPENINGS, _TESTED = 4, 4, 3, 8
_GREATEST_CHANCE_OF_A_FURTHER_TERM = 1e-3
# Of the wrong elements, a rule must hold for the first share and all rules for the second.
_LEAST_SHARE, _LEAST_TOTAL_SHARE = 0.1, 0.6
_MOST_RIGHT_SHARE = 0.35
_LEAST_KEPT, _MOST_LEFT = 0.9, 0.7  # of the wrong and the right elements under a rule, by a further term


class Rule(NamedTuple):
    terms: tuple[Condition, ...]
    rows: int
    chance: float


class Separation:
    def __init__(self, samples: Sequence[Sample], conditions: Sequence[Condition], among: Array) -> None:
        self.marks = np.concatenate([sample.wrong for sample in samples])
        self.cases = np.repeat(np.arange(len(samples)), [len(sample.flat) for sample in samples])
        self.positions = joined([sample.positions for sample in samples])
        self.wrong, self.among = packed(self.marks & among), packed(among)
        least = max(2, _LEAST_SHARE * self.wrong.bit_count())
        simplest: dict[tuple[int, bool], Condition] = {}
        for each in sorted(conditions, key=lambda each: each.tried):
            if (each.rows & self.wrong).bit_count() >= least:
                simplest.setdefault((each.rows & self.among, bool(each.axis)), each)
        self.conditions = list(simplest.values())

    def rules(self) -> list[Rule]:
        """Each is sought among the elements that those before it leave."""
        found: list[Rule] = []
        left, total = self.among, self.wrong.bit_count()
        while len(found) < _MOST_RULES and (left & self.wrong).bit_count() >= max(2, _LEAST_SHARE * total):
            grown = [self._grown(*opening, left) for opening in self._openings(left)]
            if not (fit := [rule for rule in grown if self._separates(rule, left)]):
                break
            found.append(max(fit, key=lambda rule: self._worth(rule.terms, left)))
            left &= ~found[-1].rows
            if any(term.lane and not term.axis for term in found[-1].terms):
                return found  # It stood out from all other k lanes, and may have more triggers than this one.
            self.conditions = [each for each in self.conditions if each.axis or not each.lane]
        return found if (left & self.wrong).bit_count() <= (1 - _LEAST_TOTAL_SHARE) * total else []

    def _separates(self, rule: Rule, left: int) -> bool:
        wrong, right = left & self.wrong, left & ~self.wrong
        share, right_share = ((rule.rows & each).bit_count() / each.bit_count() for each in (wrong, right))
        enough = (rule.rows & wrong).bit_count() >= _LEAST_SHARE * self.wrong.bit_count()
        return enough and right_share <= _MOST_RIGHT_SHARE * share

    def _openings(self, left: int) -> Iterator[tuple[Condition, float]]:
        """The best place, and the best few of the others."""
        ranked = self._ranked(self.conditions, left)
        for is_position, most in ((True, 1), (False, _OPENINGS)):
            candidates = [each for each in ranked if bool(each.axis) == is_position][:_TESTED]
            tested = ((each, self._chance(each, left)) for each in candidates)
            yield from [pair for pair in tested if pair[1] < GREATEST_CHANCE][:most]

    def _grown(self, first: Condition, chance: float, left: int) -> Rule:
        terms = [first]
        while len(terms) < _MOST_TERMS and (inside := _rows(terms) & left) & ~self.wrong:
            wrong, right = inside & self.wrong, inside & ~self.wrong
            axes = {each.axis for each in terms if each.axis}
            further = [
                each
                for each in self.conditions
                if (each.rows & wrong).bit_count() >= _LEAST_KEPT * wrong.bit_count()
                and (each.rows & right).bit_count() <= _MOST_LEFT * right.bit_count()
                and (each.axis not in axes if each.axis else not each.lane)
            ]
            ranked = self._ranked(further, inside)[:_TESTED]
            term = next((c for c in ranked if self._chance(c, inside) < _GREATEST_CHANCE_OF_A_FURTHER_TERM), None)
            if term is None:
                break
            terms.append(term)
        for term in terms[:-1]:
            if self._worth(rest := [each for each in terms if each is not term], left) >= self._worth(terms, left):
                terms = rest
        return Rule(tuple(sorted(terms, key=lambda each: not each.lane)), _rows(terms) & left, chance)

    def _gains(self, rows: Sequence[int], among: int) -> Array:
        wrong, right = among & self.wrong, among & ~self.wrong
        counts = (np.array([(each & side).bit_count() for each in rows], float) for side in (wrong, right))
        return gain(next(counts), next(counts), wrong.bit_count(), right.bit_count())

    def _worth(self, terms: Sequence[Condition], among: int) -> float:
        """What they tell, less what it takes to say them."""
        return float(self._gains([_rows(terms)], among)[0]) - sum(math.log(each.tried) for each in terms)

    def _ranked(self, conditions: Sequence[Condition], among: int) -> list[Condition]:
        worth = self._gains([each.rows for each in conditions], among) - np.log([each.tried for each in conditions])
        return [conditions[at] for at in np.argsort(-worth.round(6), kind="stable") if worth[at] > 0]

    def _chance(self, condition: Condition, among: int) -> float:
        rows = np.flatnonzero(unpacked(among, len(self.marks)))
        wrong, holds, cases = self.marks[rows], unpacked(condition.rows, len(self.marks))[rows], self.cases[rows]
        chance = chance_of(wrong, holds, cases)
        # One wrong column is a lane of a real datapath, but it takes many to show an odd period.
        is_plain = condition.axis and (not condition.lane or condition.lane.period in WIDTHS)
        for axis in () if is_plain else [axis for axis in self.positions if axis != "index"]:
            chance = max(chance, _chance_by_lines(wrong, holds, cases, self.positions[axis][rows]))
        return chance * condition.tried


def _rows(terms: Sequence[Condition]) -> int:
    return functools.reduce(operator.and_, (each.rows for each in terms))


def _chance_by_lines(wrong: Array, holds: Array, cases: Array, along: Array) -> float:
    """What a whole row or column shares, such as its scale, is one piece of evidence however long the line is."""
    _, first, lines = np.unique(cases << 40 | along + 1, return_index=True, return_inverse=True)
    if (along < 0).any() or (holds == holds[first][lines]).mean() < 1:
        return 0.0
    return chance_of(np.bincount(lines, wrong) > 0, holds[first], cases[first])
