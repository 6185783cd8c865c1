"""What the calls that are largely wrong share, and the calls that pass lack: a mode, a length, a tail."""

import itertools
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from ascend_sim.calls.call import Call
from ascend_sim.checking.closure.scope import switches_of, types_of
from ascend_sim.checking.locating.significance import GREATEST_CHANCE, chance_of
from ascend_sim.checking.results import CaseResult, Clue

_WIDTHS = (2, 4, 8, 16, 32, 64, 128, 256, 1024)
# Noise fails large cases sooner than small ones. It does not fail a third of any but the smallest.
_LARGELY, _FEWEST_ELEMENTS = 1 / 3, 8
_MOST_FACTS, _MOST_PASSING = 2, 0.25


def facts_of(call: Call[Any]) -> tuple[str, ...]:
    """Of two that fit alike, the earlier is named."""
    facts = [f"the call is {types_of(call)}"]
    facts += [f"{name} is {value}" for name, value in switches_of(call).items()]
    lengths = dict(zip(("columns", "rows"), reversed(call.lead_type.shape), strict=False))
    lengths = {"products": call.op.products_per_output(call)} | lengths
    for name, length in ((f"the number of {name}", length) for name, length in lengths.items() if length):
        for width in _WIDTHS:
            facts.append(f"{name} is {'over' if length > width else 'at most'} {width}")
            facts.append(f"{name} is {'no' if length % width else 'a'} multiple of {width}")
    return tuple(map(sys.intern, facts))  # A large set keeps them for each case.


def shared_by_failures(failing: Sequence[CaseResult], passing: Sequence[CaseResult]) -> list[Clue]:
    failing = [case for case in failing if case.size >= _FEWEST_ELEMENTS and case.mismatches >= _LARGELY * case.size]
    passing = [case for case in passing if case.size >= _FEWEST_ELEMENTS]
    if not failing or not passing:
        return []
    facts = [set(case.evidence.facts if case.evidence else ()) for case in (*failing, *passing)]
    wrong, known = np.arange(len(facts)) < len(failing), failing[0].evidence.facts if failing[0].evidence else ()
    holds = {fact: np.array([fact in each for each in facts]) for fact in known}
    shared = [fact for fact, marks in holds.items() if marks[wrong].all()]
    choices = (chosen for count in range(_MOST_FACTS) for chosen in itertools.combinations(shared, count + 1))
    best = min(choices, key=lambda chosen: np.all([holds[x] for x in chosen], axis=0).sum() + len(chosen), default=())
    if not best:
        return []
    marks = np.all([holds[fact] for fact in best], axis=0)
    chance = chance_of(wrong, marks, np.zeros(len(facts), int)) * len(set.union(*facts)) ** len(best)
    if chance >= GREATEST_CHANCE or marks[~wrong].sum() > _MOST_PASSING * marks.sum():
        return []
    description = (
        f"it holds for all {len(failing):,} cases that are largely wrong, "
        f"and for {marks[~wrong].sum():,} of {len(passing):,} that pass"
    )
    output = next(each.name for each in failing[0].outputs if each.mismatches)
    return [Clue(" and ".join(best), description, failing[0].op, output, chance, tuple(case.name for case in failing))]
