"""`fit`: a chip profile from a device's results for the probes."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ascend_sim.base.progress import Meter, Progress
from ascend_sim.calls.arguments import as_path
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.designs import AccumulatorDesign
from ascend_sim.chips.profile_file import require_profile_path, save_chip
from ascend_sim.chips.profiles import base_of
from ascend_sim.chips.questions import ACCUMULATOR_QUESTIONS, QUESTION_NAMES
from ascend_sim.fitting.accumulators import fit_accumulator
from ascend_sim.fitting.divider import fit_divider
from ascend_sim.fitting.findings import Finding, Fit, remarks
from ascend_sim.fitting.observations import Observation, observe
from ascend_sim.fitting.probe_set import probes_for
from ascend_sim.fitting.readings import fit_reading
from ascend_sim.native.backends import backend_named
from ascend_sim.stimulus.probes import Probe
from ascend_sim.vectors.reader import VectorSet, open_set


def fit(
    vector_set: VectorSet | str | os.PathLike[str],
    got: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    backend: str | None = None,
    progress: Progress | None = None,
) -> Fit:
    """Answer the open questions from the dumps in `got` of a set that `probe` wrote, and save the profile as `out`.

    If some question has no reading that fits, the result has no chip and nothing is saved.
    """
    folder = vector_set.folder if isinstance(vector_set, VectorSet) else as_path(vector_set, "vector_set")
    destination = None if out is None else require_profile_path(as_path(out, "out"))
    opened = open_set(folder)
    # The set's profile may have been measured on another device. Only these dumps count.
    chip = opened.chip.reopened()
    probes = probes_for(chip)
    observations, warnings = observe(opened, probes, as_path(got, "got"), chip, backend_named(backend))
    findings = _findings(probes, observations, chip, progress)
    elements = sum(codes.size for observation in observations for codes in observation.got.values())
    if any(finding.status == "no fit" for finding in findings.values()):
        return Fit(findings, None, len(observations), elements, warnings=tuple(warnings))
    fitted = _with_answers(replace(chip, name=_name(destination, chip)), findings)
    if destination is not None:
        save_chip(fitted, destination, {name: _comments(finding) for name, finding in findings.items()})
    return Fit(findings, fitted, len(observations), elements, destination, tuple(warnings))


def _findings(
    probes: Sequence[Probe], observations: Sequence[Observation], chip: Chip, progress: Progress | None
) -> dict[str, Finding]:
    dumped, meter = {observation.probe.name for observation in observations}, Meter(len(observations), progress)
    found: dict[str, Finding] = {}
    for question in dict.fromkeys(probe.question for probe in probes):
        own = [observation for observation in observations if observation.probe.question == question]
        missing = tuple(probe.name for probe in probes if probe.question == question and probe.name not in dumped)
        advance = meter.part(question, len(own))
        if not own:
            finding = Finding(question, "missing")
        elif question in ACCUMULATOR_QUESTIONS:
            finding = fit_accumulator(question, own, chip.accumulator(own[0].call.plan.a))
        elif question == "divider":
            finding = fit_divider(own, chip, complete=not missing)
        else:
            finding = fit_reading(question, own, chip, found)
        found[question] = replace(finding, missing=missing)
        advance(1.0)
    return {name: found.get(name, Finding(name, "not on this chip")) for name in QUESTION_NAMES}


def _name(destination: Path | None, chip: Chip) -> str:
    if destination is not None and destination.stem.isprintable():
        return destination.stem
    return f"{base_of(chip).name}-fitted"


def _with_answers(chip: Chip, findings: Mapping[str, Finding]) -> Chip:
    for name, finding in findings.items():
        if isinstance(finding.answer, AccumulatorDesign):
            chip = chip.with_accumulators(**{name.removeprefix("accumulators."): finding.answer})
        elif finding.answer is not None:
            chip = chip.with_readings(**{name: finding.answer})
    return replace(chip, measured=frozenset(name for name, finding in findings.items() if finding.status == "decided"))


def _comments(finding: Finding) -> list[str]:
    return remarks(finding) if finding.status == "decided" else [finding.status, *remarks(finding)]
