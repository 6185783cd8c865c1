"""`check`: a set against the model, or a dump against a set."""

import math
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import Any

from ascend_sim.base.errors import InvalidArgument, InvalidFile
from ascend_sim.base.names import MANIFEST_NAME
from ascend_sim.base.progress import Meter, Progress, ignore
from ascend_sim.calls.arguments import as_bool, as_path
from ascend_sim.calls.call import Call
from ascend_sim.checking.closure.standing import Standards
from ascend_sim.checking.dump_folder import DumpFolder, list_dumps
from ascend_sim.checking.explaining.causes import Lead, rank
from ascend_sim.checking.explaining.repro import write_smallest
from ascend_sim.checking.locating.pooling import Allowance
from ascend_sim.checking.profile_changes import profile_changes
from ascend_sim.checking.results import CaseResult, ProfileComparison, Report
from ascend_sim.checking.subjects import CheckSettings, Subject, check_subject, check_subjects, subjects_of
from ascend_sim.chips.profiles import ChipLike, base_of, load_chip
from ascend_sim.native.backends import backend_named
from ascend_sim.vectors.hex_file import Bus
from ascend_sim.vectors.layouts import misfit
from ascend_sim.vectors.manifest import read_manifest
from ascend_sim.vectors.reader import Case, VectorSet, open_set
from ascend_sim.vectors.set_layouts import Layouts, parse_layouts, require_names, tensors_of


def check(
    vector_set: str | os.PathLike[str],
    got: str | os.PathLike[str] | None = None,
    *,
    explain: bool = False,
    settled_only: bool = False,
    repro: str | os.PathLike[str] | None = None,
    waive: str | os.PathLike[str] | None = None,
    baseline: str | os.PathLike[str] | None = None,
    layouts: Mapping[str, str] | None = None,
    lanes: int | None = None,
    first_lane: str | None = None,
    chip: ChipLike | None = None,
    op: str | Sequence[str] = (),
    case: str | Sequence[str] = (),
    backend: str | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Report:
    """Verify a set's hashes, then compare the dumps in `got` with it or, with no `got`, recompute every case.

    With `explain`, each failing case is replayed under every fault and reading. `repro` implies that, and names a
    folder for a one-case set with the first failure at its smallest.
    With `settled_only`, an unsettled element need only lie within its bounds.
    A failure that the file `waive` covers, or that the JSON report `baseline` has too, does not fail the check.
    `layouts` says how the dumps are stored: {"y": "FRACTAL_NZ"}.
    With `chip`, the expected bits and the masks are recomputed under that profile.
    With `executor`, each case is a job of its own. The workers must see both folders under the same paths.
    """
    named, standards = parse_layouts(layouts), Standards.read(waive, baseline)
    for argument, value in {"lanes": lanes, "first_lane": first_lane, "a layout": named or None}.items():
        if value is not None and got is None:
            raise InvalidArgument(f"{argument} describes your files, so it needs got, the folder of your results")
    opened = open_set(vector_set)
    if not opened.manifest.cases:
        raise InvalidFile(f"{opened.folder}: the set has no case, so there is nothing to check")
    settings = CheckSettings(
        None if got is None else as_path(got, "got"),
        None if chip is None else load_chip(chip),
        backend and backend_named(backend),  # with none named, each worker takes its own fastest
        as_bool("settled_only", settled_only),
        as_bool("explain", explain) or repro is not None,
        Bus(
            opened.manifest.lanes if lanes is None else lanes,
            opened.manifest.first_lane if first_lane is None else first_lane,
        ),
        named,
    )
    cases = opened.select(op, case)
    folder = None if settings.got is None else list_dumps(settings.got, opened, cases)
    if repro is not None:
        if as_path(repro, "repro").resolve() in (opened.folder.resolve(), settings.got and settings.got.resolve()):
            raise InvalidArgument(f"repro is {os.fspath(repro)}, which is being checked; name another folder")
        require_room_for_repro(Path(repro))
    subjects = [subject for each in cases for subject in subjects_of(each, folder.cases[each.name] if folder else None)]
    if folder is not None:
        _require_fitting(named, cases, folder)
    weights = [sum(math.prod(tensor.shape) for tensor in each.case.entry.outputs.values()) for each in subjects]
    meter = Meter(sum(weights), progress)
    advances = (meter.part(subject.name, weight) for subject, weight in zip(subjects, weights, strict=True))
    checked, allowance = [], Allowance()
    for result, leads in check_subjects(subjects, settings, advances, executor):
        allowance.admit(result)
        checked.append((result, leads))
    rank(checked)
    results = [result for result, _ in checked]
    if folder is not None:
        results[0].warnings[:0] = folder.warnings()
        for subject, result in zip(subjects, results, strict=True):
            result.warnings += [] if subject.tap else folder.case_warnings(subject.case)
    if got is None and (altered := opened.altered_files()):
        results.append(CaseResult("(the set)", "testbench", altered_files=altered))
    report = standards.applied_to(Report(results, profile=_compare_profiles(opened, settings)))
    if repro is None or (at := first_to_reproduce(report)) is None:
        return report
    return replace(report, repro=_write_repro(subjects[at], *checked[at], Path(repro), settings))


def first_to_reproduce(report: Report) -> int | None:
    """The first case that was explained. One that is waived or known comes after all others."""
    explained = [at for at, case in enumerate(report.cases) if case.explanations is not None]
    return min(explained, key=lambda at: bool(report.cases[at].excuse), default=None)


def _require_fitting(layouts: Layouts, cases: Sequence[Case], folder: DumpFolder) -> None:
    """A layout that fits only some cases gets a warning in each of the others."""
    results = {case.name: [*case.entry.outputs, *case.entry.taps, *folder.cases[case.name].results] for case in cases}
    require_names(layouts, (name for names in results.values() for name in names), "(the outputs)")
    for name, layout in layouts.items():
        refusals = []
        for case in (case for case in cases if name in results[case.name]):
            try:
                tensor = tensors_of(case.call(), taps=True).get(name)
            except InvalidFile:
                break  # that case will be reported as undecided
            if tensor is None or not (reason := misfit(layout.name, tensor)):
                break
            refusals.append(f"{name} of {case.name} cannot be in {layout}: {reason}")
        else:
            raise InvalidArgument(refusals[0])


def _compare_profiles(opened: VectorSet, settings: CheckSettings) -> ProfileComparison | None:
    if settings.got is not None and settings.chip is None:
        return None  # nothing was recomputed
    current = settings.chip or base_of(opened.chip)
    changes = profile_changes(opened.manifest.chip, current)
    return ProfileComparison(opened.chip.name, current.name, settings.chip is not None, changes)


def _write_repro(subject: Subject, result: CaseResult, leads: list[Lead], out: Path, settings: CheckSettings) -> Path:
    if leads and leads[0].fault is None:
        _, own = check_subject(subject, settings, ignore)
        leads = [lead for lead in own if lead.explanation == leads[0].explanation]
    call, like = subject.call(settings.chip), open_set(subject.case.folder)
    return write_repro(call, subject.case.name, result, leads, out, bool(subject.tap), like)


def require_room_for_repro(folder: Path) -> None:
    """An earlier repro has one case. A larger set is somebody's goldens."""
    if (folder / MANIFEST_NAME).exists() and (count := len(read_manifest(folder).cases)) > 1:
        raise InvalidArgument(f"repro is {folder}, which holds a set of {count:,} cases; name another folder")


def write_repro(
    call: Call[Any],
    name: str,
    result: CaseResult,
    leads: list[Lead],
    out: Path,
    taps: bool,
    like: VectorSet | None = None,
) -> Path:
    output = next(output for output in result.outputs if output.failures)
    return write_smallest(call, name, output, leads, out, taps, like)
