"""Reading a vector set."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ascend_sim.base.errors import InvalidArgument, InvalidFile, reading
from ascend_sim.base.names import MANIFEST_NAME
from ascend_sim.calls.arguments import as_path
from ascend_sim.calls.call import Call
from ascend_sim.calls.settling import masks
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.profiles import chip_from_table
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import UINT8
from ascend_sim.operators import bind
from ascend_sim.vectors.files import load_tensor
from ascend_sim.vectors.manifest import CaseEntry, Manifest, TensorEntry, read_manifest
from ascend_sim.vectors.selection import select


@dataclass(frozen=True, repr=False)
class Case:
    """One case of a set. Its tensors are read when they are asked for."""

    folder: Path  # of the set
    entry: CaseEntry
    chip: Chip

    def __repr__(self) -> str:
        return f"<case {self.name} of {self.folder}>"

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def op(self) -> str:
        return self.entry.op

    @property
    def attrs(self) -> dict[str, Any]:
        return dict(self.entry.attrs)

    @property
    def inputs(self) -> dict[str, Array]:
        return self._load(self.entry.inputs)

    @property
    def outputs(self) -> dict[str, Array]:
        return self._load(self.entry.outputs)

    @property
    def taps(self) -> dict[str, Array]:
        return self._load(self.entry.taps)

    @property
    def settled(self) -> dict[str, Array]:
        """For each output, True where no open question matters. Computed if the set does not say."""
        if any(output.unsettled is None for output in self.entry.outputs.values()):
            return {name: np.asarray(~mask.open) for name, mask in masks(self.call()).items()}
        return {
            name: np.asarray(load_tensor(self.path_of(output.settled_file), UINT8, output.shape) == 1)
            if output.settled_file
            else np.broadcast_to(True, output.shape)
            for name, output in self.entry.outputs.items()
        }

    def path_of(self, file: str) -> Path:
        return path_inside(self.folder, file)

    def call(self) -> Call[Any]:
        """The case bound to its operator, which must give exactly the outputs that the manifest lists."""
        inputs = self.inputs
        with reading(self.folder / MANIFEST_NAME):
            call = bind(self.op, inputs, self.attrs, self.chip)
            listed = {name: (tensor.dtype, tensor.shape) for name, tensor in self.entry.outputs.items()}
            given = {name: (tensor.format.name, list(tensor.shape)) for name, tensor in call.outputs.items()}
            if listed != given:
                raise InvalidArgument(f"the case lists the outputs {listed}, but {self.op} gives {given}")
        return call

    def altered_files(self) -> list[str]:
        """The files whose bytes are no longer those that were written."""
        return [file for file, sha256 in self.entry.files() if file_sha256(self.path_of(file)) != sha256]

    def _load(self, tensors: Mapping[str, TensorEntry]) -> dict[str, Array]:
        return {name: load_tensor(self.path_of(t.file), t.dtype, t.shape) for name, t in tensors.items()}


@dataclass(frozen=True)
class VectorSet:
    """A set on disk. `warnings` holds what its generation had to say, and is empty for an opened set."""

    folder: Path
    manifest: Manifest = field(repr=False)
    chip: Chip
    warnings: tuple[str, ...] = ()

    @property
    def cases(self) -> list[Case]:
        return [Case(self.folder, entry, self.chip) for entry in self.manifest.cases]

    def altered_files(self) -> list[str]:
        """Those of the files that belong to no one case, such as the benches."""
        files = self.manifest.other_files
        return [file for file, sha256 in files.items() if file_sha256(path_inside(self.folder, file)) != sha256]

    def select(self, op: str | Sequence[str] = (), case: str | Sequence[str] = ()) -> list[Case]:
        """The cases of these operators whose names match these globs."""
        return select(self.cases, op, case)


def open_set(path: str | os.PathLike[str]) -> VectorSet:
    """The vector set in a folder."""
    folder = as_path(path, "the vector set")
    if folder.name == MANIFEST_NAME:
        folder = folder.parent
    manifest = read_manifest(folder)
    with reading(folder / MANIFEST_NAME):
        return VectorSet(folder, manifest, chip_from_table(manifest.chip))


def path_inside(folder: Path, file: str) -> Path:
    path = folder / file
    if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder)):
        raise InvalidFile(f"{path}: a link that leads outside the set")
    return path


def is_intact(folder: Path, file: str, sha256: str) -> bool:
    try:
        return file_sha256(path_inside(folder, file)) == sha256
    except InvalidFile:
        return False


def file_sha256(path: Path) -> str:
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
