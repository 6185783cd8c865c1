"""Checking one case of a set, here or on an executor's worker."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from ascend_sim.base.distributing import in_order
from ascend_sim.base.errors import InvalidArgument, InvalidFile
from ascend_sim.base.progress import Advance, ignore
from ascend_sim.calls.call import Call, Tensors
from ascend_sim.calls.evaluate import evaluate, reevaluate
from ascend_sim.checking.dump_folder import CaseDumps
from ascend_sim.checking.dumps import dump_files, read_dump, shuffle_hints
from ascend_sim.checking.explaining.causes import Lead
from ascend_sim.checking.judging import judge
from ascend_sim.checking.results import CaseResult
from ascend_sim.chips.chip import Chip
from ascend_sim.numbers.dtypes import codes_of
from ascend_sim.vectors.hex_file import Bus
from ascend_sim.vectors.layouts import Logical, misfit
from ascend_sim.vectors.reader import Case
from ascend_sim.vectors.set_layouts import Layouts
from ascend_sim.vectors.tensor_file import Dump


@dataclass(frozen=True)
class CheckSettings:
    got: Path | None
    chip: Chip | None
    backend: str | None
    settled_only: bool
    explain: bool
    bus: Bus
    layouts: Layouts = field(default_factory=dict)  # of the dumps


class Subject(NamedTuple):
    """A case's outputs, or one of its taps, which is reported as a case of its own."""

    case: Case
    dumps: CaseDumps
    tap: str | None = None

    @property
    def name(self) -> str:
        return f"{self.case.name}/{self.tap}" if self.tap else self.case.name

    def call(self, chip: Chip | None) -> Call[Any]:
        call = self.case.call() if chip is None else self.case.call().under(chip)
        if self.tap is None:
            return call
        taps, entry = call.op.taps(call), self.case.entry.taps.get(self.tap)
        if entry is None:
            return taps[self.tap]
        tap = taps.get(self.tap)
        if tap is None or (tap.lead_type.format.name, list(tap.lead_type.shape)) != (entry.dtype, entry.shape):
            raise InvalidFile(f"{self.case.path_of(entry.file)}: {self.case.op} has no such tap (intermediate result)")
        return tap

    def stored(self) -> Tensors:
        """Nothing for a tap that the set was written without."""
        if self.tap and self.tap not in self.case.entry.taps:
            return {}
        tensors = {self.call(None).lead: self.case.taps[self.tap]} if self.tap else self.case.outputs
        return {name: codes_of(tensor) for name, tensor in tensors.items()}


def subjects_of(case: Case, dumps: CaseDumps | None) -> list[Subject]:
    """A tap comes before the outputs, as it does in the datapath. A dump need not have it."""
    taps = case.entry.taps if dumps is None else [name for name in dumps.results if name not in case.entry.outputs]
    return [Subject(case, dumps or CaseDumps(), tap) for tap in (*taps, None)]


def check_subject(subject: Subject, settings: CheckSettings, advance: Advance) -> tuple[CaseResult, list[Lead]]:
    """A case that cannot be compared is recorded as such, and does not stop the others."""
    case, result = subject.case, CaseResult(subject.name, subject.case.op)
    try:
        call, stored = subject.call(settings.chip), subject.stored()
        result.altered_files = [] if subject.tap else case.altered_files()
        if settings.got is not None and result.altered_files:
            raise InvalidFile(f"{case.path_of(result.altered_files[0])}: altered since the set was written")
        if not stored:
            expected = evaluate(call, settings.backend, advance)
        elif settings.got is None or settings.chip is not None:
            expected = reevaluate(call, stored, settings.backend, advance)
            result.changed = not result.altered_files and any(expected[name] is not stored[name] for name in stored)
        else:
            expected = stored
            advance(1.0)
    except InvalidArgument as error:
        result.errors.append(str(error))
        return result, []
    found, row_major = {}, set()
    for name in call.outputs:
        dumped, output = subject.tap or name, Logical.of(call, name)
        if (layout := settings.layouts.get(dumped)) and (reason := misfit(layout.name, output)):
            result.warnings.append(f"{subject.name}: {dumped} is read as row-major, and not as {layout}: {reason}")
            layout = None
        try:
            if settings.got is None:
                found[name] = {str(case.folder / case.name / f"{dumped}.bin"): Dump(stored[name])}
            else:
                files = dump_files(settings.got, subject.dumps.results.get(dumped, []), case, dumped, layout)
                found[name] = {str(file): read_dump(file, dumped, output, settings.bus) for file in files}
                row_major |= {str(file) for file in files if file.layout is None}
        except InvalidFile as error:
            result.errors.append(str(error))
    leads = judge(result, call, expected, found, settings.settled_only, settings.explain)
    for each in result.outputs:
        if each.source in row_major:
            dump, output = found[each.name][each.source], Logical.of(call, each.name)
            result.warnings += shuffle_hints(each, output, expected[each.name], dump, subject.tap or each.name)
    return result, leads


def check_subjects(
    subjects: Sequence[Subject], settings: CheckSettings, advances: Iterable[Advance], executor: Executor | None
) -> Iterator[tuple[CaseResult, list[Lead]]]:
    if executor is None:
        for subject, advance in zip(subjects, advances, strict=True):
            yield check_subject(subject, settings, advance)
        return
    results = in_order(functools.partial(_check_from, Path.cwd(), settings), subjects, executor)
    for advance, checked in zip(advances, results, strict=True):
        advance(1.0)
        yield checked


def _check_from(cwd: Path, settings: CheckSettings, subject: Subject) -> tuple[CaseResult, list[Lead]]:
    """A worker has another working folder, but its report must spell the paths as the user did."""
    folders = [folder for folder in (settings.got, subject.case.folder) if folder is not None]

    def as_given(text: str) -> str:
        for folder in folders:
            text = text.replace(f"{cwd / folder}/", f"{folder}/" if folder.parts else "")
        return text

    there = subject._replace(case=replace(subject.case, folder=cwd / subject.case.folder))
    result, leads = check_subject(there, replace(settings, got=settings.got and cwd / settings.got), ignore)
    result.errors = [as_given(error) for error in result.errors]
    result.warnings = [as_given(warning) for warning in result.warnings]
    result.outputs = [replace(output, source=as_given(output.source)) for output in result.outputs]
    return result, [replace(lead, fault=None) for lead in leads]
