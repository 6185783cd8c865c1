"""Pairing each probe of a set with what the device gave for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ascend_sim.base.errors import InvalidFile
from ascend_sim.base.phrases import count_of, first_of
from ascend_sim.calls.call import Call, Tensors
from ascend_sim.checking.dump_folder import DumpFolder, list_dumps
from ascend_sim.checking.dumps import dump_files
from ascend_sim.chips.chip import Chip
from ascend_sim.numbers.dtypes import Array, codes_of
from ascend_sim.stimulus.probes import Probe
from ascend_sim.vectors.hex_file import Bus
from ascend_sim.vectors.layouts import Logical
from ascend_sim.vectors.reader import Case, VectorSet


@dataclass(frozen=True)
class Observation:
    probe: Probe
    call: Call[Any]
    got: Tensors  # codes
    backend: str

    def predicted(self, chip: Chip) -> Tensors:
        return self.call.under(chip).run(self.backend)


def observe(
    opened: VectorSet, probes: Sequence[Probe], got: Path, chip: Chip, backend: str
) -> tuple[list[Observation], list[str]]:
    """The probes whose every output was dumped, in their own order, each bound to `chip`; and warnings."""
    cases = {case.name: case for case in opened.cases}
    known = {probe.name for probe in probes}
    if stranger := next((name for name in cases if name not in known), None):
        raise InvalidFile(f"{opened.folder}: {stranger} is no probe; fit needs a set that this release's `probe` wrote")
    if not cases:
        raise InvalidFile(f"{opened.folder}: the set has no case, so there is nothing to fit")
    folder = list_dumps(got, opened, opened.cases)
    observations, copied = [], []
    for probe in probes:
        case = cases.get(probe.name)
        if case and (names := [name for name in case.entry.outputs if name in folder.cases[case.name].results]):
            stored = case.call()
            dumped = {name: _read_dump(folder, case, name, Logical.of(stored, name)) for name in names}
            if len(dumped) == len(case.entry.outputs):
                observations.append(Observation(probe, _checked_call(case, stored, probe, chip), dumped, backend))
                copied += [case.name] if _looks_copied(folder, case, dumped) else []
    warnings = [*folder.warnings(), *(warning for case in cases.values() for warning in _unread(folder, case))]
    if not observations:
        example = got / next(iter(cases)) / "y.bin"
        refusal = f"{got}: holds the results of no probe; they belong in files such as {example}"
        raise InvalidFile("; ".join([refusal, *warnings[:1]]))
    if copied:
        warnings.append(
            f"{got} looks like a copy of the probe set in {count_of(len(copied), 'case')} ({first_of(copied)}); "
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


def _checked_call(case: Case, stored: Call[Any], probe: Probe, chip: Chip) -> Call[Any]:
    """The search relies on what each probe can and cannot see, so the device must have run exactly these inputs."""
    expected = probe.op.bind(probe.inputs, probe.attrs, chip)
    if _contents(stored) != _contents(expected):
        raise InvalidFile(
            f"{case.folder / case.name}: not this release's probe of that name: it was altered, or another release "
            "wrote it; run `probe` again"
        )
    return expected


def _contents(call: Call[Any]) -> tuple[object, ...]:
    tensors = {name: (tensor.dtype, tensor.shape, tensor.tobytes()) for name, tensor in call.inputs.items()}
    return call.op.name, call.attrs, tensors
