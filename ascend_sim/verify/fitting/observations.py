"""Pairing each probe of a set with what the device gave for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ascend_sim.chips import Chip
from ascend_sim.dtypes import Array
from ascend_sim.errors import InvalidFile
from ascend_sim.ops import Call, bind
from ascend_sim.ops.operator import Tensors
from ascend_sim.vectors.hex_file import Bus
from ascend_sim.vectors.layouts import Logical
from ascend_sim.vectors.reader import Case, VectorSet
from ascend_sim.verify.dumps import dump_files, has_dump, require_dump_folder
from ascend_sim.verify.fitting.probes import Probe


@dataclass(frozen=True)
class Observation:
    probe: Probe
    call: Call[Any]
    got: Tensors  # codes
    backend: str

    def predicted(self, chip: Chip) -> Tensors:
        return self.call.under(chip).run(self.backend)


def observe(opened: VectorSet, probes: Sequence[Probe], got: Path, chip: Chip, backend: str) -> list[Observation]:
    """The probes whose every output was dumped, in their own order, each bound to `chip`."""
    cases = {case.name: case for case in opened.cases}
    known = {probe.name for probe in probes}
    if stranger := next((name for name in cases if name not in known), None):
        raise InvalidFile(f"{opened.folder}: {stranger} is no probe; fit needs a set that this release's `probe` wrote")
    if not cases:
        raise InvalidFile(f"{opened.folder}: the set has no case, so there is nothing to fit")
    require_dump_folder(got, opened.folder)
    observations = []
    for probe in probes:
        case = cases.get(probe.name)
        if case and (names := [name for name in case.entry.outputs if has_dump(got, case, name)]):
            stored = case.call()
            dumped = {name: _read_dump(got, case, name, Logical.of(stored, name)) for name in names}
            if len(dumped) == len(case.entry.outputs):
                observations.append(Observation(probe, _checked_call(case, stored, probe, chip), dumped, backend))
    if not observations:
        example = got / next(iter(cases)) / "y.bin"
        raise InvalidFile(f"{got}: holds the results of no probe; they belong in files such as {example}")
    return observations


def _read_dump(got: Path, case: Case, output: str, tensor: Logical) -> Array:
    first, *others = dump_files(got, case, output)
    codes = first.read_known(tensor, Bus())
    for other in others:
        if not np.array_equal(codes, other.read_known(tensor, Bus())):
            raise InvalidFile(f"{other}: differs from {first.path.name} beside it; keep only the device's")
    return codes


def _checked_call(case: Case, stored: Call[Any], probe: Probe, chip: Chip) -> Call[Any]:
    """The search relies on what each probe can and cannot see, so the device must have run exactly these inputs."""
    expected = bind(probe.op, probe.inputs, probe.attrs, chip)
    if _contents(stored) != _contents(expected):
        raise InvalidFile(
            f"{case.folder / case.name}: not this release's probe of that name: it was altered, or another release "
            "wrote it; run `probe` again"
        )
    return expected


def _contents(call: Call[Any]) -> tuple[object, ...]:
    tensors = {name: (tensor.dtype, tensor.shape, tensor.tobytes()) for name, tensor in call.inputs.items()}
    return call.op.name, call.attrs, tensors
