"""Fitting a question that has a list of readings: run each one, and keep those that give every bit."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ascend_sim.chips.chip import Chip
from ascend_sim.chips.questions import QUESTIONS
from ascend_sim.fitting.evidence import Trial, refutation
from ascend_sim.fitting.findings import Finding
from ascend_sim.fitting.observations import Observation


class Elimination(NamedTuple):
    survivors: list[str]
    trials: list[Trial]


def fit_reading(
    question: str, observations: Sequence[Observation], chip: Chip, earlier: Mapping[str, Finding]
) -> Finding:
    survivors, trials = eliminate(question, observations, chip, earlier)
    if not survivors:
        unfitted = [name for name in _dependencies(observations) if earlier[name].status == "no fit"]
        if unfitted:
            return Finding(question, "ambiguous", notes=(f"depends on {unfitted[0]}, which no reading fits",))
        return Finding(question, "no fit", evidence=tuple(refutation(trials)))
    answer = preferred(question, survivors, chip)
    if len(survivors) == 1:
        return Finding(question, "decided", answer)
    if question == "accumulator_nan_code" and _decided(earlier["runtime_saturation"]) == "on":
        return Finding(question, "decided", answer, (f"equivalent, as no NaN is left: {', '.join(survivors)}",))
    return Finding(question, "ambiguous", answer, (f"still possible: {', '.join(survivors)}",))


def eliminate(
    question: str, observations: Sequence[Observation], chip: Chip, earlier: Mapping[str, Finding]
) -> Elimination:
    """A reading survives if it fits along with any answers that the questions it depends on may still have."""
    choices = {question: list(QUESTIONS[question].readings)}
    for name in _dependencies(observations):
        answer = _decided(earlier[name])
        choices[name] = [answer] if answer else list(QUESTIONS[name].readings)
    combinations = (dict(zip(choices, answers, strict=True)) for answers in itertools.product(*choices.values()))
    candidates = {_label(answers): answers for answers in combinations}
    # A NaN's code is a question of its own, and an unlisted one must not fail the others.
    any_nan = not any(name.endswith("_nan_code") for name in choices)
    trials = []
    for observation in observations:
        results = {label: observation.predicted(chip.with_readings(**said)) for label, said in candidates.items()}
        for output in observation.got:
            trials.append(Trial(observation, output, {label: r[output] for label, r in results.items()}, any_nan))
    fitting = [said for label, said in candidates.items() if not any(trial.wrong(label).any() for trial in trials)]
    return Elimination(list(dict.fromkeys(said[question] for said in fitting)), trials)


def preferred(question: str, survivors: Sequence[str], chip: Chip) -> str:
    own: str = getattr(chip.readings, question)
    return own if own in survivors else survivors[0]


def _dependencies(observations: Sequence[Observation]) -> list[str]:
    return list(dict.fromkeys(name for observation in observations for name in observation.probe.depends_on))


def _decided(finding: Finding) -> str | None:
    return str(finding.answer) if finding.status == "decided" else None


def _label(answers: Mapping[str, str]) -> str:
    (_, reading), *others = answers.items()
    return " with ".join([reading, *(f"{name} = {answer}" for name, answer in others)])
