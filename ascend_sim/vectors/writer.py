"""Writing one case's files."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import asdict

from ascend_sim.dtypes import Array, Shape, codes_of
from ascend_sim.errors import not_one_of
from ascend_sim.formats import UINT8, Format
from ascend_sim.ops import Call
from ascend_sim.ops.operator import Tensors
from ascend_sim.settling import Mask
from ascend_sim.vectors import bin_file
from ascend_sim.vectors.chunks import flat_chunks
from ascend_sim.vectors.files import CASE_FORMATS, FILE_FORMATS
from ascend_sim.vectors.hex_file import Bus
from ascend_sim.vectors.manifest import OutputEntry, TensorEntry
from ascend_sim.vectors.selection import as_words

_FORMAT_NAMES = (*FILE_FORMATS, *CASE_FORMATS)


def other_formats(formats: str | Sequence[str]) -> tuple[str, ...]:
    """The formats to write beside .bin, which every set has, in a fixed order."""
    names = [str(name).lower() for name in as_words(formats)]
    for name in names:
        if name not in _FORMAT_NAMES:
            raise not_one_of("format", name, _FORMAT_NAMES)
    return tuple(name for name in _FORMAT_NAMES if name in names and name != "bin")


class CaseWriter:
    def __init__(self, folder: Path, case: str, formats: Sequence[str], bus: Bus) -> None:
        self._folder = folder
        self._case = case
        self._formats = [FILE_FORMATS[name] for name in formats if name in FILE_FORMATS]
        self._case_formats = [CASE_FORMATS[name] for name in formats if name in CASE_FORMATS]
        self._bus = bus
        self.other_files: dict[str, str] = {}

    def add(self, name: str, fmt: Format, shape: Shape, chunks: Iterable[Array]) -> tuple[TensorEntry, Array]:
        """Write a tensor that arrives as flat chunks of codes. Returns its entry, and the tensor as it is on disk."""
        file = f"{self._case}/{name}.bin"
        sha256 = write_file(self._folder / file, (bin_file.encode_chunk(chunk, fmt) for chunk in chunks))
        tensor = bin_file.read(self._folder / file, fmt, shape)
        for file_format in self._formats:
            other = f"{self._case}/{name}{file_format.suffix}"
            self.other_files[other] = write_file(
                self._folder / other, file_format.encode(codes_of(tensor), fmt, self._bus)
            )
        return TensorEntry(fmt.name, list(shape), file, sha256), tensor

    def add_output(self, name: str, fmt: Format, codes: Array, mask: Mask) -> OutputEntry:
        tensor, _ = self.add(name, fmt, codes.shape, flat_chunks(codes))
        entry = OutputEntry(**asdict(tensor), unsettled=mask.count)
        if mask.count:
            settled = ((~chunk).view(np.uint8) for chunk in flat_chunks(mask.open))
            stored, _ = self.add(f"{name}.settled", UINT8, codes.shape, settled)
            entry.settled_file, entry.settled_sha256, entry.questions = stored.file, stored.sha256, list(mask.questions)
        return entry

    def add_case_files(self, call: Call[Any], outputs: Tensors) -> None:
        for case_files in self._case_formats:
            for file, parts in case_files(self._case, call, outputs).items():
                self.other_files[file] = write_file(self._folder / file, parts)


def write_file(path: Path, parts: Iterable[bytes]) -> str:
    """Returns the SHA-256 of what was written."""
    digest = hashlib.sha256()
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        for part in parts:
            file.write(part)
            digest.update(part)
    return digest.hexdigest()
