"""`check`: a set against the model, or a dump against a set."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ascend_sim.chips import Chip
from ascend_sim.dtypes import codes_of
from ascend_sim.errors import InvalidArgument, InvalidFile
from ascend_sim.evaluate import evaluate
from ascend_sim.generate import run
from ascend_sim.ops import Call, backend_named
from ascend_sim.ops.operator import Tensors
from ascend_sim.profiles import ChipLike, load_chip
from ascend_sim.progress import Advance, Meter, Progress
from ascend_sim.vectors.hex_file import Bus
from ascend_sim.vectors.reader import Case, open_set
from ascend_sim.verify.dumps import Dump, dump_files, has_dump, read_dump, require_dump_folder
from ascend_sim.verify.explaining.causes import Lead, rank
from ascend_sim.verify.explaining.repro import minimal_call
from ascend_sim.verify.judging import judge
from ascend_sim.verify.results import CaseResult, Report


@dataclass(frozen=True)
class CheckSettings:
    got: Path | None
    chip: Chip | None
    backend: str
    settled_only: bool
    explain: bool
    bus: Bus


def check(
    vector_set: str | os.PathLike[str],
    got: str | os.PathLike[str] | None = None,
    *,
    explain: bool = False,
    settled_only: bool = False,
    repro: str | os.PathLike[str] | None = None,
    lanes: int | None = None,
    chip: ChipLike | None = None,
    op: str | Sequence[str] = (),
    case: str | Sequence[str] = (),
    backend: str | None = None,
    progress: Progress | None = None,
) -> Report:
    """Verify a set's hashes, then compare the dumps in `got` with it or, with no `got`, recompute every case.

    With `explain`, each failing case is replayed under every fault and reading. `repro` implies that, and names a
    folder for a one-case set with the first failure at its smallest.
    With `settled_only`, an unsettled element need only lie within its bounds.
    With `chip`, the expected bits and the masks are recomputed under that profile.
    """
    opened = open_set(vector_set)
    if not opened.manifest.cases:
        raise InvalidFile(f"{opened.folder}: the set has no case, so there is nothing to check")
    settings = CheckSettings(
        None if got is None else Path(got),
        None if chip is None else load_chip(chip),
        backend_named(backend),
        settled_only,
        explain or repro is not None,
        Bus(opened.manifest.lanes if lanes is None else lanes, opened.manifest.first_lane),
    )
    if settings.got is not None:
        require_dump_folder(settings.got, opened.folder)
    if repro is not None and Path(repro).resolve() in (
        opened.folder.resolve(),
        settings.got and settings.got.resolve(),
    ):
        raise InvalidArgument(f"repro is {os.fspath(repro)}, which is being checked; name another folder")
    subjects = [subject for each in opened.select(op, case) for subject in _subjects(each, settings.got)]
    weights = [sum(math.prod(tensor.shape) for tensor in each.case.entry.outputs.values()) for each in subjects]
    meter = Meter(sum(weights), progress)
    checked = [check_subject(s, settings, meter.part(s.name, w)) for s, w in zip(subjects, weights, strict=True)]
    rank([(result, leads) for result, leads in checked if result.explanations is not None])
    failing = [(each, *pair) for each, pair in zip(subjects, checked, strict=True) if pair[0].explanations is not None]
    written = _write_repro(*failing[0], Path(repro), settings) if repro is not None and failing else None
    results = [result for result, _ in checked]
    if got is None and (altered := opened.altered_files()):
        results.append(CaseResult("(the set)", "testbench", altered_files=altered))
    return Report(results, written)


class Subject(NamedTuple):
    """A case's outputs, or one of its taps, which is reported as a case of its own."""

    case: Case
    tap: str | None = None

    @property
    def name(self) -> str:
        return f"{self.case.name}/{self.tap}" if self.tap else self.case.name

    def call(self, chip: Chip | None) -> Call[Any]:
        call = self.case.call() if chip is None else self.case.call().under(chip)
        if self.tap is None:
            return call
        tap, entry = call.op.taps(call).get(self.tap), self.case.entry.taps[self.tap]
        if tap is None or (tap.outputs["y"].format.name, list(tap.outputs["y"].shape)) != (entry.dtype, entry.shape):
            raise InvalidFile(f"{self.case.path_of(entry.file)}: {self.case.op} has no such tap")
        return tap

    def stored(self) -> Tensors:
        tensors = {"y": self.case.taps[self.tap]} if self.tap else self.case.outputs
        return {name: codes_of(tensor) for name, tensor in tensors.items()}


def _subjects(case: Case, got: Path | None) -> list[Subject]:
    """A tap comes before the outputs, as it does in the datapath. A dump need not have it."""
    return [*(Subject(case, tap) for tap in case.entry.taps if got is None or has_dump(got, case, tap)), Subject(case)]


def check_subject(subject: Subject, settings: CheckSettings, advance: Advance) -> tuple[CaseResult, list[Lead]]:
    """A case that cannot be compared is recorded as such, and does not stop the others."""
    case, result = subject.case, CaseResult(subject.name, subject.case.op)
    try:
        call, stored = subject.call(settings.chip), subject.stored()
        result.altered_files = [] if subject.tap else case.altered_files()
        if settings.got is not None and result.altered_files:
            raise InvalidFile(f"{case.path_of(result.altered_files[0])}: altered since the set was written")
        if settings.got is None or settings.chip is not None:
            expected = evaluate(call, settings.backend, advance)
        else:
            expected = stored
            advance(1.0)
    except InvalidArgument as error:
        result.errors.append(str(error))
        return result, []
    found = {}
    for name, output in call.outputs.items():
        try:
            if settings.got is None:
                found[name] = {str(case.folder / case.name / f"{subject.tap or name}.bin"): Dump(stored[name])}
            else:
                files = dump_files(settings.got, case, subject.tap or name)
                found[name] = {str(file): read_dump(file, output, settings.bus) for file in files}
        except InvalidFile as error:
            result.errors.append(str(error))
    return result, judge(result, call, expected, found, settings.settled_only, settings.explain)


def _write_repro(subject: Subject, result: CaseResult, leads: list[Lead], out: Path, settings: CheckSettings) -> Path:
    output = next(output for output in result.outputs if output.failures)
    place, fault = (leads[0].place, leads[0].fault) if leads else ((output.name, output.first[0].index), None)
    call, case = minimal_call(subject.call(settings.chip), *place, fault), subject.case
    return run(case.op, call.inputs, call.attrs, out=out, name=case.name, taps=bool(subject.tap), chip=call.chip).folder
