"""Pairing each case of a set with what the device gave for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ascend_sim.base.errors import InvalidFile
from ascend_sim.base.phrases import count_of, first_of
from ascend_sim.calls.call import Call, Tensors
from ascend_sim.calls.evaluate import evaluate
from ascend_sim.calls.survey import questions_of
from ascend_sim.checking.dump_folder import DumpFolder, list_dumps
from ascend_sim.checking.dumps import dump_files
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.questions import ACCUMULATOR_QUESTIONS
from ascend_sim.numbers.dtypes import Array, codes_of
from ascend_sim.stimulus.probes import Probe
from ascend_sim.vectors.hex_file import Bus
from ascend_sim.vectors.layouts import Logical
from ascend_sim.vectors.reader import Case, VectorSet, file_sha256


@dataclass(frozen=True, eq=False)
class Observation:
    name: str
    call: Call[Any]
    got: Tensors  # codes
    questions: Sequence[str]  # that the operator's steps ask, whether or not these data reach them
    probe: Probe | None
    backend: str

    @property
    def elements(self) -> int:
        return sum(codes.size for codes in self.got.values())

    @property
    def accumulator(self) -> str | None:
        """The question of its float sums' design."""
        return next((name for name in self.questions if name in ACCUMULATOR_QUESTIONS), None)

    def predicted(self, chip: Chip) -> Tensors:
        return evaluate(self.call.under(chip), self.backend)


def observe(
    opened: VectorSet, probes: Sequence[Probe], got: Path, chip: Chip, backend: str
) -> tuple[list[Observation], list[str]]:
    """The cases that ask a question and whose every output was dumped, each bound to `chip`; and warnings.

    Probes come first, in their own order.
    """
    if not opened.cases:
        raise InvalidFile(f"{opened.folder}: the set has no case, so there is nothing to fit")
    folder, known = list_dumps(got, opened, opened.cases), {probe.name: probe for probe in probes}
    rank = {name: place for place, name in enumerate(known)}
    observations, copied, unasked = [], [], []
    for case in sorted(opened.cases, key=lambda case: rank.get(case.name, len(rank))):
        if names := [name for name in case.entry.outputs if name in folder.cases[case.name].results]:
            stored = _unaltered_call(case)
            dumped = {name: _read_dump(folder, case, name, Logical.of(stored, name)) for name in names}
            if len(dumped) < len(case.entry.outputs):
                continue
            call = stored.under(chip)
            if questions := questions_of(call):
                probe = _probe_of(call, known.get(case.name))
                observations.append(Observation(case.name, call, dumped, questions, probe, backend))
                copied += [case.name] if _looks_copied(folder, case, dumped) else []
            else:
                unasked.append(case.name)
    warnings = [*folder.warnings(), *(warning for case in opened.cases for warning in _unread(folder, case))]
    if unasked:
        warnings.append(f"not used, as they ask no open question: {first_of(unasked)}; `check` judges them")
    if not observations:
        first = opened.cases[0]
        example = got / first.name / f"{next(iter(first.entry.outputs))}.bin"
        refusal = f"{got}: holds no result that bears on an open question; results belong in files such as {example}"
        raise InvalidFile("; ".join([refusal, *warnings[:1]]))
    if copied:
        warnings.append(
            f"{got} looks like a copy of the set in {count_of(len(copied), 'case')} ({first_of(copied)}); "
            "unless the device rewrote those files, the profile calls the model's own guesses measured"
        )
    return observations, warnings


def _looks_copied(folder: DumpFolder, case: Case, dumped: Tensors) -> bool:
    """The set's bits prove nothing, as a device may agree with the model. It takes a trace of the copying too."""
    dumps = folder.cases[case.name]
    own = {name: case.path_of(output.file) for name, output in case.entry.outputs.items()}
    if not all(path.is_file() for path in own.values()):
        return False
    same_time = any(
        (folder.path / dump.file).stat().st_mtime_ns == path.stat().st_mtime_ns
        for name, path in own.items()
        for dump in dumps.results[name]
    )
    if not (folder.has_manifest or dumps.set_files or same_time):
        return False
    return any(np.array_equal(dumped[name], codes_of(tensor)) for name, tensor in case.outputs.items())


def _unread(folder: DumpFolder, case: Case) -> list[str]:
    results = folder.cases[case.name].results
    taps = [dump for name, dumps in results.items() if name not in case.entry.outputs for dump in dumps]
    return [*folder.case_warnings(case), *(f"{folder.path / tap.file}: not judged; fit reads no tap" for tap in taps)]


def _read_dump(folder: DumpFolder, case: Case, output: str, tensor: Logical) -> Array:
    first, *others = dump_files(folder.path, folder.cases[case.name].results[output], case, output)
    codes = first.read_known(tensor, Bus())
    for other in others:
        if not np.array_equal(codes, other.read_known(tensor, Bus())):
            raise InvalidFile(f"{other}: differs from {first.path.name} beside it; keep only the device's")
    return codes


def _unaltered_call(case: Case) -> Call[Any]:
    for tensor in case.entry.inputs.values():
        if file_sha256(path := case.path_of(tensor.file)) != tensor.sha256:
            raise InvalidFile(f"{path}: it was altered after the set was written; write the set again")
    return case.call()


def _probe_of(call: Call[Any], namesake: Probe | None) -> Probe | None:
    """The search relies on what a probe can and cannot see, so a case is one only if it has exactly its inputs."""
    if namesake and _contents(namesake.op.bind(namesake.inputs, namesake.attrs, call.chip)) == _contents(call):
        return namesake
    return None


def _contents(call: Call[Any]) -> tuple[object, ...]:
    tensors = {name: (tensor.dtype, tensor.shape, tensor.tobytes()) for name, tensor in call.inputs.items()}
    return call.op.name, call.attrs, tensors
