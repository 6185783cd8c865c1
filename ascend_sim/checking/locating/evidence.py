"""What one case says of where its bug strikes, and what it hands on to be pooled with the other cases."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ascend_sim.calls.call import Call, Tensors
from ascend_sim.checking.explaining.search import Search
from ascend_sim.checking.faults.trial import Bench
from ascend_sim.checking.locating.answers import DIVIDERS, Answers, Drift, OddLane, Split, odd_lane
from ascend_sim.checking.locating.clues import clue_of, findings_in
from ascend_sim.checking.locating.examples import examples_of
from ascend_sim.checking.locating.flushing import odd_k_lane
from ascend_sim.checking.locating.likeness import Likeness, likeness_of
from ascend_sim.checking.locating.positions import Lane, positions_of
from ascend_sim.checking.locating.sampling import Sample, sample_of
from ascend_sim.checking.results import CaseResult, Clue
from ascend_sim.chips.questions import ACCUMULATOR_QUESTIONS
from ascend_sim.numbers.chunks import spans
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.rounding import quietly
from ascend_sim.vectors.tensor_file import Dump

_NAMED_FAULTS = 3


@dataclass
class Evidence:
    formats: tuple[str, ...]  # of the inputs and outputs
    facts: tuple[str, ...] = ()  # of the call as a whole; none without `explain`
    samples: list[Sample] = field(default_factory=list)
    likenesses: list[Likeness] = field(default_factory=list)
    splits: list[Split] = field(default_factory=list)
    drifts: dict[str, Drift] = field(default_factory=dict)
    refuted: set[str] = field(default_factory=set)  # the faults that would have changed an element which is right
    confined: dict[str, list[str]] = field(default_factory=dict)  # for a lane, the faults that give its mismatches


def evidence_of(result: CaseResult, call: Call[Any]) -> Evidence:
    formats = (*(each.dtype.name for each in call.inputs.values()), *(str(y.format) for y in call.outputs.values()))
    result.evidence = result.evidence or Evidence(formats)
    return result.evidence


@quietly
def weigh_answers(result: CaseResult, call: Call[Any], expected: Tensors, dumps: Mapping[str, Dump]) -> None:
    """Fails a case in which one lane answers an open question in its own way."""
    is_certain = any(each.settled_mismatches or each.out_of_bounds for each in result.outputs)

    @functools.cache
    def has_known_cause() -> bool:
        """One that is the same in every lane. It is sought even without `explain`, which must change no verdict."""
        got = expected | {name: dump.codes for name, dump in dumps.items()}
        return bool(_faults_within(Search(Bench(call, expected), got, {})))

    for output in [each for each in result.outputs if each.questions and not each.unknown]:
        name, evidence, odd = output.name, evidence_of(result, call), None
        wanted, got = expected[name], dumps[name].codes
        # A few results of a plain bug may match some reading by accident.
        if not is_certain:
            answers = Answers(call, name, wanted, got, list(output.questions))
            if answers.is_consistent:
                continue
            evidence.splits += (splits := [each for each in answers.splits(result.name) if not has_known_cause()])
            odd = next(filter(None, (odd_lane([split]) for split in splits)), None)
            if not odd and max(output.questions.get(each, 0) for each in DIVIDERS) == output.mismatches:
                evidence.drifts |= {name: drift} if (drift := answers.drift()) else {}
        if not odd and not output.settled_mismatches and output.questions.keys() & set(ACCUMULATOR_QUESTIONS):
            sample = sample_of(result.name, call, name, wanted, got, None)
            odd = odd_k_lane(sample, call.chip) if sample else None
        if odd and not has_known_cause():
            condemn(result, odd)


def condemn(result: CaseResult, odd: OddLane) -> None:
    for at, output in enumerate(result.outputs):
        if (count := odd.elements.get((result.name, output.name))) and not output.in_odd_lane:
            result.outputs[at] = replace(output, in_odd_lane=count)
            result.clues.append(
                Clue(str(odd.lane), odd.description, result.op, output.name, odd.chance, (result.name,))
            )


def drift_clue(op: str, output: str, drifts: Mapping[str, Drift]) -> Clue:
    changed, exposed = map(sum, zip(*drifts.values(), strict=True))
    description = (
        f"the dump shows a divider that is an ulp off in only some quotients, which matches no listed reading: it is "
        f"off in {changed:,} of the {exposed:,} elements of {output} where an ulp shows ({changed / exposed:.1%}). "
        "The divider is specified only to one ulp, so this need not be a bug"
    )
    return Clue("some quotients of the divider", description, op, output, None, tuple(drifts))


@quietly
def locate(result: CaseResult, call: Call[Any], expected: Tensors, got: Tensors, judged: Tensors, alone: bool) -> None:
    """Samples each failing output. With `alone` it also seeks the clues that the case gives by itself."""
    evidence = evidence_of(result, call)
    for output in result.outputs:
        name = output.name
        if output.failures <= output.unknown or output.in_odd_lane or name in evidence.drifts:
            continue
        if (sample := sample_of(result.name, call, name, expected[name], got[name], judged.get(name))) is None:
            continue
        evidence.samples.append(sample)
        if not alone:
            continue
        is_accumulator = call.op.role(call, name).kind == "accumulator"
        evidence.likenesses.append(likeness_of(sample, expected[name], got[name], is_accumulator))
        result.specimens += examples_of([(sample, np.flatnonzero(sample.wrong))], None)
        for finding in findings_in([sample]):
            clue, lane = clue_of(finding, [sample], result.op), finding.lane
            if lane and lane.axis != "k" and str(lane) == clue.where and finding.holds[sample.wrong].all():
                inside = judged | {name: _mask(lane, sample) & judged.get(name, np.True_)}
                evidence.confined[clue.where] = _faults_within(Search(Bench(call, expected), got, inside))
                clue = with_faults(clue, evidence.confined[clue.where])
            result.clues.append(clue)


def _mask(lane: Lane, sample: Sample) -> Array:
    axes = {lane.axis: sample.axes[lane.axis]}
    parts = [lane.holds(positions_of(axes, np.arange(*span))) for span in spans(int(np.prod(sample.shape)))]
    return np.concatenate(parts).reshape(sample.shape)


def _faults_within(search: Search) -> list[str]:
    return [each.trial.fault.description for each in search.outcomes() if each.explained == search.mismatches]


def with_faults(clue: Clue, faults: list[str]) -> Clue:
    if not faults:
        return clue
    named = "; or ".join(faults[:_NAMED_FAULTS])
    return replace(clue, description=f"a known fault, confined to this lane: {named}; {clue.description}")
