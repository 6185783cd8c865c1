"""Clues from all the cases of an operator together, and what they say of each case's explanations."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import filterfalse
from typing import TypeVar

from ascend_sim.checking.explaining.leads import Lead
from ascend_sim.checking.locating.answers import DIVIDERS, odd_lane
from ascend_sim.checking.locating.clues import clue_of, findings_in, split
from ascend_sim.checking.locating.evidence import condemn, drift_clue, with_faults
from ascend_sim.checking.locating.likeness import direction_clues, likeness_clues
from ascend_sim.checking.locating.sampling import Sample
from ascend_sim.checking.locating.significance import GREATEST_CHANCE
from ascend_sim.checking.locating.whole_cases import shared_by_failures
from ascend_sim.checking.results import CaseResult, Clue
from ascend_sim.chips.questions import ACCUMULATOR_QUESTIONS

T = TypeVar("T")
_POOLED_NUMBERS = 1 << 22  # that one operator's samples may hold
_FEWEST_ROWS = 24
_MOST, _NEARLY_ALL = 0.5, 0.9  # of a case's wrong elements; a k lane may have more triggers than one clue gives
_LITTLE = 0.25  # of the mismatches
_MOST_UNPOOLED = 4  # clues of single cases, where all the cases together give none


class Allowance:
    """Thins the samples of an operator's cases as more arrive, so that their memory stays bounded."""

    def __init__(self) -> None:
        self.kept: dict[str, list[list[Sample]]] = defaultdict(list)
        self.sizes = Counter[str]()

    def admit(self, result: CaseResult) -> None:
        if result.evidence is None or not (samples := result.evidence.samples):
            return
        kept = self.kept[result.op]
        kept.append(samples)
        self.sizes[result.op] += _size(samples)
        while self.sizes[result.op] > _POOLED_NUMBERS and len(kept) > 1:
            largest = max(kept, key=_size)
            self.sizes[result.op] -= _size(largest)
            largest[:] = [each.thinned(len(each.flat) // 2) for each in largest if len(each.flat) >= 2 * _FEWEST_ROWS]
            self.sizes[result.op] += _size(largest)
            kept[:] = filter(None, kept)


def _size(samples: list[Sample]) -> int:
    return sum(sample.size for sample in samples)


def _grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> Iterable[list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups.values()


def pool(checked: Sequence[tuple[CaseResult, list[Lead]]]) -> None:
    """Leaves each operator's clues with its first case, and lets go of the evidence."""
    with_evidence, allowance = [pair for pair in checked if pair[0].evidence], Allowance()
    failing = sum(bool(result.mismatches) for result, _ in with_evidence)
    for result, _ in with_evidence:
        allowance.admit(result)
        # So that a run of a thousand noisy cases is no likelier to get a clue than one case.
        result.clues = [c for c in result.clues if _is_sure(c, result, failing)]
    for group in _grouped(with_evidence, lambda pair: pair[0].op):
        results = [result for result, _ in group]
        clues = [*_odd_lanes(results), *_drifts(group), *_located(group)]
        clues += _of_wrong_values(results, clues)
        clues += _of_whole_cases(group)
        clues.sort(key=_covering_little(results))
        results[0].pooled_clues = list({(clue.output, clue.where, clue.cases): clue for clue in clues}.values())
    for result, _ in with_evidence:
        result.evidence = None
        result.specimens = () if result.clues else result.specimens


def _covering_little(results: list[CaseResult]) -> Callable[[Clue], bool]:
    counts = {result.name: result.mismatches for result in results}
    little = _LITTLE * sum(counts.values())
    return lambda clue: sum(counts[name] for name in set(clue.cases)) < little


def _of_wrong_values(results: list[CaseResult], located: list[Clue]) -> list[Clue]:
    """For the cases with no k lane, which says more than a block of k does; the direction for those with no clue."""
    owners, clues = {result.name: result for result in results}, list[Clue]()
    in_k_lane = {name for clue in located if "k %" in clue.where for name in clue.cases}
    found = (each for r in results if r.evidence and r.name not in in_k_lane for each in r.evidence.likenesses)
    for alike in _grouped(found, lambda each: each.sample.output):
        clues += likeness_clues(alike, results[0].op)
    covered = {name for clue in (*located, *clues) for name in clue.cases}
    left = (r.evidence for r in results if r.evidence and r.evidence.likenesses and r.name not in covered)
    for samples in _grouped((each for evidence in left for each in evidence.samples), lambda each: each.output):
        clues += direction_clues(samples, results[0].op)
    for clue in clues:
        for name in clue.cases:
            owners[name].clues.append(replace(clue, cases=(name,), examples=()))
    return clues


def _is_sure(clue: Clue, result: CaseResult, cases: int) -> bool:
    is_odd_lane = any(output.in_odd_lane for output in result.outputs if output.name == clue.output)
    return is_odd_lane or (clue.chance or 0) * cases < GREATEST_CHANCE


def _odd_lanes(results: list[CaseResult]) -> list[Clue]:
    splits = (each for result in results if result.evidence for each in result.evidence.splits)
    for alike in _grouped(splits, lambda each: (each.output, each.reading, each.other)):
        for result in results if (odd := odd_lane(alike)) else ():
            assert odd is not None
            condemn(result, odd)
    for result in results:
        result.warnings += _unlocated_splits(result)[:1]
    odd_ones = (c for r in results for c in r.clues if any(o.in_odd_lane for o in r.outputs if o.name == c.output))
    return [_merged(alike) for alike in _grouped(odd_ones, lambda clue: (clue.output, clue.where))]


def _unlocated_splits(result: CaseResult) -> list[str]:
    """Dividers and accumulators have more behaviours than are listed, so a mixture of two says little of them."""
    return [
        f"{result.name}: no one answer to {each.question} gives {each.output}: some elements follow {each.reading}, "
        f"and some {each.other}. These data cannot tell whether the lane decides that, or the value"
        for each in (result.evidence.splits if result.evidence else ())
        if each.question not in (*DIVIDERS, *ACCUMULATOR_QUESTIONS) and not any(o.in_odd_lane for o in result.outputs)
    ]


def _merged(clues: list[Clue]) -> Clue:
    return replace(clues[0], cases=tuple(dict.fromkeys(name for clue in clues for name in clue.cases)))


def _drifts(group: list[tuple[CaseResult, list[Lead]]]) -> list[Clue]:
    found = [
        (result, output, drift)
        for result, leads in group
        if result.evidence and result.evidence.facts and not _is_explained(leads)
        for output, drift in result.evidence.drifts.items()
    ]
    for result, output, drift in found:
        result.clues.append(drift_clue(result.op, output, {result.name: drift}))
    return [
        drift_clue(alike[0][0].op, alike[0][1], {result.name: drift for result, _, drift in alike})
        for alike in _grouped(found, lambda each: each[1])
    ]


def _of_whole_cases(group: list[tuple[CaseResult, list[Lead]]]) -> list[Clue]:
    """For the failures that have neither a cause nor another clue."""
    left = {
        r.name: r
        for r, leads in group
        if r.explanations is not None and not (r.clues or _is_explained(_trusted(leads)))
    }
    clues = shared_by_failures(list(left.values()), [result for result, _ in group if not result.mismatches])
    for clue in clues:
        for name in clue.cases:
            left[name].clues.append(replace(clue, cases=(name,)))
    return clues


def _is_explained(leads: list[Lead]) -> bool:
    return any(lead.explanation.complete for lead in leads)


def _located(group: list[tuple[CaseResult, list[Lead]]]) -> list[Clue]:
    """A case with a known cause counts only where an unexplained case of the same types rules that cause out."""
    refuted: dict[Hashable, dict[str, str]] = defaultdict(dict)
    for result, leads in group:
        if result.evidence and result.evidence.samples and not _is_explained(leads):
            refuted[result.evidence.formats] |= dict.fromkeys(result.evidence.refuted, result.name)
    owners, samples = {result.name: (result, leads) for result, leads in group}, list[Sample]()
    for result, leads in group:
        if result.evidence and result.evidence.samples:
            against = refuted[result.evidence.formats]
            leads[:] = [_doubted(lead, against.get(lead.explanation.name, "")) for lead in leads]
            samples += result.evidence.samples if not _is_explained(_trusted(leads)) else []
    clues: list[Clue] = []
    for alike in _grouped(samples, lambda each: (each.output, each.operands and each.operands.formats)):
        clues += _of_samples(alike, owners)
    return clues


def _doubted(lead: Lead, refuted_by: str) -> Lead:
    return replace(lead, explanation=replace(lead.explanation, refuted_by=refuted_by))


def _trusted(leads: list[Lead]) -> list[Lead]:
    return [lead for lead in leads if not lead.explanation.refuted_by]


def _of_samples(samples: list[Sample], owners: dict[str, tuple[CaseResult, list[Lead]]]) -> list[Clue]:
    results, output = [owners[sample.case][0] for sample in samples], samples[0].output
    own = [clue for result in results for clue in result.clues if clue.output == output]
    if len(samples) == 1 and own:
        return own
    clues, covering = [], defaultdict(list)
    for finding in findings_in(samples):
        named = [
            r.evidence.confined[finding.where] for r in results if r.evidence and finding.where in r.evidence.confined
        ]
        faults = [fault for fault in (named[0] if named else []) if all(fault in each for each in named)]
        clues.append(clue := with_faults(clue_of(finding, samples, results[0].op), faults))
        for sample, holds in zip(samples, split(finding.holds, samples), strict=True):
            if holds[sample.wrong].mean() >= (_MOST if finding.lane and finding.lane.axis == "k" else _NEARLY_ALL):
                covering[sample.case].append(replace(clue, cases=(sample.case,), examples=()))
    for name, shared in covering.items():
        result, leads = owners[name]
        # A case alone may fit a narrower or a wider condition than all of them show.
        kept = {clue.where: clue for clue in result.clues if clue.output == output}
        others = [clue for clue in result.clues if clue.output != output]
        result.clues = [*others, *(kept.get(clue.where, clue) for clue in shared)]
        leads[:] = _trusted(leads)
    unpooled = (_merged(alike) for alike in _grouped(own, lambda clue: clue.where))
    return clues or list(filterfalse(_covering_little(results), unpooled))[:_MOST_UNPOOLED]
