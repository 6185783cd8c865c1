"""`fit`: a chip profile from a device's results for any vector set."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ascend_sim.base.progress import Meter, Progress
from ascend_sim.calls.arguments import as_path
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.profile_file import require_profile_path, save_chip
from ascend_sim.chips.profiles import base_of
from ascend_sim.chips.questions import QUESTION_NAMES
from ascend_sim.fitting.conclusions import finding_of, profile_of
from ascend_sim.fitting.findings import Finding, Fit, remarks
from ascend_sim.fitting.inquiry import Inquiry
from ascend_sim.fitting.observations import Observation, observe
from ascend_sim.fitting.probe_set import probes_for
from ascend_sim.fitting.samples import Sample, whole_of
from ascend_sim.native.backends import backend_named
from ascend_sim.vectors.reader import VectorSet, open_set

_ROUNDS, _NEW_MISSES = 16, 16


def fit(
    vector_set: VectorSet | str | os.PathLike[str],
    got: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    backend: str | None = None,
    progress: Progress | None = None,
) -> Fit:
    """Answer the open questions from the dumps in `got` of any vector set, and save the profile as `out`.

    If some question has no reading that fits, the result has no chip and nothing is saved.
    """
    folder = vector_set.folder if isinstance(vector_set, VectorSet) else as_path(vector_set, "vector_set")
    destination = None if out is None else require_profile_path(as_path(out, "out"))
    opened = open_set(folder)
    # The set's profile may have been measured on another device, and this one may be any design.
    chip = replace(opened.chip.reopened(), least_fraction_bits={})
    cases, warnings = observe(opened, probes_for(chip), as_path(got, "got"), chip, backend_named(backend))
    findings = _findings(_inquire(cases, chip, progress), cases, opened)
    elements = sum(case.elements for case in cases)
    if any(finding.status == "no fit" for finding in findings.values()):
        return Fit(findings, None, len(cases), elements, warnings=tuple(warnings))
    fitted = replace(profile_of(opened.chip, findings), name=_name(destination, chip))
    if destination is not None:
        save_chip(fitted, destination, {name: _comments(finding) for name, finding in findings.items()})
    return Fit(findings, fitted, len(cases), elements, destination, tuple(warnings))


def _inquire(cases: Sequence[Observation], chip: Chip, progress: Progress | None) -> Inquiry:
    """Search on samples, and confirm on whole cases. The elements that the answers miss join the samples."""
    samples, unlisted_divider = [Sample.first(case) for case in cases], False
    for _ in range(_ROUNDS):
        meter = Meter(2 * len(cases), progress)
        advance, misses = meter.part("searching", len(cases)), []
        inquiry = Inquiry(samples, chip, unlisted_divider)
        if inquiry.bounded and not unlisted_divider:
            inquiry = Inquiry(samples, chip, unlisted_divider := True)
        advance(1.0)
        if inquiry.refuted:
            return inquiry
        for case in cases:
            advance = meter.part(case.name, 1)
            if case not in inquiry.bounded:
                misses += whole_of(case).misses(case.predicted(inquiry.fitted()), _NEW_MISSES)
            advance(1.0)
        if not misses:
            return inquiry
        samples += misses
    inquiry.refute(misses[0], allows_bounds=False)
    return inquiry


def _findings(inquiry: Inquiry, cases: Sequence[Observation], opened: VectorSet) -> dict[str, Finding]:
    probes = probes_for(inquiry.chip)
    undumped = {case.name for case in opened.cases} - {case.name for case in cases}
    asked = {probe.question for probe in probes} | {name for case in cases for name in case.questions}
    findings = {}
    for name in QUESTION_NAMES:
        missing = tuple(probe.name for probe in probes if probe.question == name and probe.name in undumped)
        findings[name] = finding_of(name, inquiry, missing) if name in asked else Finding(name, "not on this chip")
    if 2 * len(inquiry.failed) < len(cases):
        return findings
    # Among garbage, a short dump may match a reading by chance.
    doubt = ("no answer is taken while half of the dumps or more fit nothing",)
    return {
        name: Finding(name, "ambiguous", notes=doubt) if finding.answer else finding
        for name, finding in findings.items()
    }


def _name(destination: Path | None, chip: Chip) -> str:
    if destination is not None and destination.stem.isprintable():
        return destination.stem
    return f"{base_of(chip).name}-fitted"


def _comments(finding: Finding) -> list[str]:
    return remarks(finding) if finding.status == "decided" else [finding.status, *remarks(finding)]
