"""Finding a design from ordinary data, on which trying them all would take too long.

A design that is partly right makes partly the same errors as the device. So the search changes a few fields at a
time, and keeps what comes closer on a few outputs. A design that gives those is tried on the rest, and the outputs that
it misses join the few.
"""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from ascend_sim.chips.designs import DESIGN_CHOICES, FORMER_DEFAULTS, KNOWN_DESIGNS, UNCUT_JOINS, AccumulatorDesign
from ascend_sim.chips.equivalence import IGNORED_FIELDS, on_ordinary_data
from ascend_sim.chips.profiles import base_of
from ascend_sim.chips.questions import QUESTIONS
from ascend_sim.fitting.evidence import is_beyond_bounds
from ascend_sim.fitting.family import Family, with_any_subnormals
from ascend_sim.fitting.samples import Answers, Sample, answered
from ascend_sim.numbers.dtypes import Array

_USUAL_BLOCKS = (1, 2, 4, 8, 16, 32, 64, 128)
_STEPS = (
    ("result_bits", "result_rounding"),
    ("fraction_bits", "lost_bits"),
    ("join", "lost_bits", "result_rounding"),
    ("block",),
    ("subnormal_operands", "subnormal_results"),
    ("join", "fraction_bits", "lost_bits"),
)
# Where a second design that fits is looked for, if none differs in one field alone.
_SURROUNDINGS = (
    ("join", "fraction_bits", "lost_bits", "result_rounding"),
    ("join", "block"),
    ("fraction_bits", "result_bits"),
)
_FURTHER_PRODUCTS = (1 << 22, 1 << 25, 1 << 28)
_RESTARTS, _ROUNDS, _NEW_MISSES = 3, 32, 4
# In products, of which a call costs as much as the second number. A count, so that every host finds the same design.
_EFFORT, _CALL_COST = 1 << 29, 1 << 15


def likely_designs(family: Family) -> list[AccumulatorDesign]:
    built_in = asdict(base_of(family.chip).accumulators)
    own = [AccumulatorDesign(**built_in[name]) for name in (family.name, *built_in)]
    return list(dict.fromkeys([family.default, *own, *FORMER_DEFAULTS.values(), *KNOWN_DESIGNS.values()]))


class Descent:
    def __init__(self, family: Family) -> None:
        self._family, self._effort = family, _EFFORT
        self.near_misses: list[Answers] = []
        self._parts = sorted((part for each in family.samples for part in each.growing), key=lambda part: part.size)
        # Wide outputs show the most of a sum, and dense data the most of a design.
        main = max(family.samples, key=lambda each: (each.call.lead_type.format.bits, each.call.work)).case
        self._few = [Sample.first(main, 48 if main.call.lead_type.format.bits >= 32 else 256, 1 << 17)]
        # More of a large case can tell apart designs that agree on its sample.
        self._parts += [Sample.first(main, most, most) for most in _FURTHER_PRODUCTS if main.call.work > most // 8]
        self._fewest = Sample.first(main, 4)
        self._distances: dict[tuple[Any, ...], int] = {}
        asked = dict.fromkeys(name for sample in family.samples for name in sample.case.questions)
        self._readings = [name for name in asked if name in QUESTIONS and name not in family.all_riders]

    def find(self, start: AccumulatorDesign) -> Answers | None:
        """A design and readings that give every sample."""
        likely = [each for d in (start, *likely_designs(self._family)) for each in self._family.variants(d)]
        for _ in range(_ROUNDS):
            first = self._closest([*likely, *self.near_misses])[0]
            best = self._explore(first)
            self.near_misses += [first, best]
            if self._distance(best):
                return None
            if not (misses := self._misses(best)):
                return self._plainest(best)
            self._few = misses + self._few
        return None

    def company(self, found: Answers) -> tuple[list[AccumulatorDesign], list[AccumulatorDesign]]:
        """The design with those that fit and treat only subnormals otherwise; or else a few rivals that fit too."""
        design, name = self._design(found), self._family.name
        # Another design may make up for another reading.
        backgrounds = [found, *(other for other in self._other_readings(found) if self._distance(other, 1))]

        cuts_c = answered(self._family.chip, found).readings.window_c == "cut"

        def fits(variants: Iterable[Answers]) -> bool:
            return any(self._fits(background | variant) for variant in variants for background in backgrounds)

        def is_worth_trying(variant: Answers, most_riders: float) -> bool:
            riders = sum(found.get(rider, answer) != answer for rider, answer in variant.items() if rider in QUESTIONS)
            both_cut = cuts_c and variant.get("window_c") == "cut"
            other, own = (on_ordinary_data(each, name, both_cut) for each in (self._design(variant), design))
            return other != own and riders <= most_riders

        def first_rival(*fields: str) -> list[AccumulatorDesign]:
            most_riders = math.inf if len(fields) == 1 else 1
            for other in _varied(design, fields):
                if fits(variant for variant in self._family.variants(other) if is_worth_trying(variant, most_riders)):
                    return [other]
            return []

        rivals = [rival for field in DESIGN_CHOICES for rival in first_rival(field)]
        rivals = rivals or next(filter(None, itertools.starmap(first_rival, _SURROUNDINGS)), [])
        others = [] if rivals else with_any_subnormals(design)[1:]
        return [design, *(each for each in others if fits(self._family.variants(each)))], rivals

    def _explore(self, start: Answers) -> Answers:
        """Descend, and while that ends short of the device, start again from the best points of a wider grid."""
        best = self._descend(start)
        if self._distance(best) and any(map(is_beyond_bounds, self._few[:_NEW_MISSES])):
            return best
        grids: list[tuple[tuple[str, ...], dict[str, Any]]] = [
            (("block", "result_bits", "result_rounding"), {"block": _USUAL_BLOCKS}),
            (("join", "block", "fraction_bits", "lost_bits"), {"block": _USUAL_BLOCKS}),
            (("block", "lost_bits", "result_rounding"), {}),
            (("block", "result_bits", "result_rounding"), {"join": ["exact_block"]}),
            (("join", "block", "lost_bits", "result_rounding"), {}),
            (("block", "fraction_bits", "lost_bits"), {}),
        ]
        for fields, only in grids:
            if not self._distance(best):
                break
            grid = (best | {self._family.question: d} for d in _varied(self._design(best), fields, **only))
            for point in self._closest(grid)[:_RESTARTS]:
                best = min(best, self._descend(point), key=self._distance) if self._distance(best) else best
        return best

    def _descend(self, point: Answers) -> Answers:
        before = None
        while point != before and self._distance(point):
            before = point
            riders = (point | variant for variant in self._family.variants(self._design(point)))
            point = self._closest([point, *riders, *self._other_readings(point)])[0]
            for fields in _STEPS:
                designs = _varied(self._design(point), fields)
                point = self._closest([point, *(point | {self._family.question: each} for each in designs)])[0]
        return point

    def _closest(self, points: Iterable[Answers]) -> list[Answers]:
        """The nearest first, and the earlier of two that are as near. It stops at one that is exact."""
        ranked: list[tuple[int, Answers]] = []
        for point in points:
            ranked.append((self._distance(point, ranked[-1][0] if len(ranked) == _RESTARTS else None), point))
            ranked = sorted(ranked, key=lambda pair: pair[0])[:_RESTARTS]
            if not ranked[0][0] or self._effort < 0:
                break
        return [point for _, point in ranked]

    def _other_readings(self, point: Answers) -> Iterator[Answers]:
        return (point | {name: answer} for name in self._readings for answer in self._family.choices[name])

    def _plainest(self, found: Answers) -> Answers:
        """With the default's value in each field where that fits too."""
        for name, value in asdict(self._family.default).items():
            other = found | {self._family.question: replace(self._design(found), **{name: value})}
            found = other if other != found and self._fits(other) else found
        return found

    def _design(self, point: Answers) -> AccumulatorDesign:
        design = point[self._family.question]
        assert isinstance(design, AccumulatorDesign)
        return design

    def _fits(self, point: Answers) -> bool:
        chip = answered(self._family.chip, point)
        return all(part.is_given_by(part.predicted(chip)) for part in (self._fewest, *self._few, *self._parts))

    def _misses(self, point: Answers) -> list[Sample]:
        chip = answered(self._family.chip, point)
        return next(filter(None, (part.misses(part.predicted(chip), _NEW_MISSES) for part in self._parts)), [])

    def _distance(self, point: Answers, enough: int | None = None) -> int:
        total, chip = 0, None
        for sample in self._few:
            if (key := (sample, *point.items())) not in self._distances:
                chip = chip or answered(self._family.chip, point)
                self._distances[key] = sum(_gap(y, sample.got[name]) for name, y in sample.predicted(chip).items())
                self._effort -= sample.call.work + _CALL_COST
            total += self._distances[key]
            if enough is not None and total >= enough:
                break
        return total


def _gap(predicted: Array, got: Array) -> int:
    """The bits in which the codes differ, and how unlike they are in trailing zeros, which show a design's width."""
    codes = np.array([predicted.ravel(), got.ravel()], np.int64)
    zeros = np.frexp(codes & -codes)[1].sum(axis=1)
    return int(np.frexp(codes[0] - codes[1])[1].sum() + abs(zeros[0] - zeros[1]))


def _varied(design: AccumulatorDesign, fields: Iterable[str], **only: Any) -> Iterator[AccumulatorDesign]:
    """Every value of these fields. A join that cuts nothing is left by way of the designs that are most like it."""
    start = asdict(design)
    if design.join in UNCUT_JOINS:
        start["fraction_bits"] = DESIGN_CHOICES["fraction_bits"][-1]
        start["block"] = {"fma": 1, "exact": _USUAL_BLOCKS[-1]}.get(design.join, design.block)
    choices, seen = {name: DESIGN_CHOICES[name] for name in fields} | only, set()
    for values in itertools.product(*choices.values()):
        changed: dict[str, Any] = start | dict(zip(choices, values, strict=True))
        changed |= {name: start[name] for name in IGNORED_FIELDS.get(changed["join"], ())}
        if (key := tuple(changed.values())) not in seen:
            seen.add(key)
            yield AccumulatorDesign(**changed)
