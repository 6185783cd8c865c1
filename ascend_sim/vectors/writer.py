"""Writing one case's files."""

import hashlib
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import asdict

from ascend_sim.base.errors import not_one_of
from ascend_sim.base.threads import threaded_map
from ascend_sim.calls.call import Call, Tensors
from ascend_sim.datapath.unsettled import Mask
from ascend_sim.numbers.chunks import flat_chunks
from ascend_sim.numbers.dtypes import Array, Shape, code_dtype, codes_of
from ascend_sim.numbers.formats import UINT8, Format
from ascend_sim.vectors import bin_file, c_header
from ascend_sim.vectors.files import CASE_FORMATS, FILE_FORMATS, RAW, WrittenFormat
from ascend_sim.vectors.hex_file import Bus
from ascend_sim.vectors.layouts import Blocking
from ascend_sim.vectors.manifest import OutputEntry, TensorEntry
from ascend_sim.vectors.reader import file_sha256
from ascend_sim.vectors.selection import as_words
from ascend_sim.vectors.testbench.bounds import bounds_lines
from ascend_sim.vectors.testbench.ports import BENCHED

_FORMAT_NAMES = (*FILE_FORMATS, *CASE_FORMATS, "c")
_MASK_ENDING = ".settled"
_MAP_FROM_ELEMENTS = 1 << 24


def other_formats(formats: str | Sequence[str]) -> tuple[str, ...]:
    """The formats to write beside .bin, which every set has, in a fixed order."""
    names = [name.lower() for name in as_words(formats, "formats")]
    for name in names:
        if name not in _FORMAT_NAMES:
            raise not_one_of("format", name, _FORMAT_NAMES)
    return tuple(name for name in _FORMAT_NAMES if name in names and name != "bin")


class CaseWriter:
    def __init__(
        self, folder: Path, case: str, formats: Sequence[str], bus: Bus, blockings: Mapping[str, Blocking]
    ) -> None:
        self._folder = folder
        self._case = case
        self._formats = [FILE_FORMATS[name] for name in formats if name in FILE_FORMATS]
        self._case_formats = [CASE_FORMATS[name] for name in formats if name in CASE_FORMATS]
        self._writes_header = "c" in formats
        self._bus = bus
        # A bench that walks an output in storage order needs its mask in that order too.
        self._blockings = {name + ending: each for name, each in blockings.items() for ending in ("", _MASK_ENDING)}
        self._mapped: dict[str, np.memmap[Any, Any]] = {}
        self._stored: dict[str, tuple[TensorEntry, Array]] = {}
        self.other_files: dict[str, str] = {}

    def add(self, name: str, fmt: Format, shape: Shape, chunks: Iterable[Array]) -> tuple[TensorEntry, Array]:
        """Write a tensor that arrives as flat chunks of codes. Returns its entry, and the tensor as it is on disk."""
        return self._register(name, fmt, shape, self._write(name, fmt, chunks))

    def _write(self, name: str, fmt: Format, chunks: Iterable[Array]) -> str:
        """Returns the file's SHA-256. A tensor that was computed in its file is only flushed."""
        path = self._folder / self._bin(name)
        if name not in self._mapped:
            return write_file(path, (bin_file.encode_chunk(chunk, fmt) for chunk in chunks))
        self._mapped.pop(name).flush()
        return file_sha256(path)

    def room_for(self, name: str, fmt: Format, shape: Shape) -> Array:
        """An array in which to compute an output. A large one is its own file, so it need not fit in memory."""
        if fmt.is_packed or math.prod(shape) < _MAP_FROM_ELEMENTS or not hasattr(os, "posix_fallocate"):
            return np.empty(shape, code_dtype(fmt))
        self._mapped[name] = bin_file.create(self._folder / self._bin(name), fmt, shape)
        return np.asarray(self._mapped[name])

    def _bin(self, name: str) -> str:
        return f"{self._case}/{name}.bin"

    def _register(self, name: str, fmt: Format, shape: Shape, sha256: str) -> tuple[TensorEntry, Array]:
        file = self._bin(name)
        tensor = bin_file.read(self._folder / file, fmt, shape)
        for file_format in self._formats:
            self._add_other(name, "", file_format, codes_of(tensor), fmt)
        if blocking := self._blockings.get(name):
            storage = blocking.pack(codes_of(tensor))
            for file_format in (RAW, *self._formats):
                self._add_other(name, f".{blocking.layout.name}", file_format, storage, fmt)
        self._stored[name] = TensorEntry(fmt.name, list(shape), file, sha256), tensor
        return self._stored[name]

    def _add_other(self, name: str, ending: str, file_format: WrittenFormat, codes: Array, fmt: Format) -> None:
        file = f"{self._case}/{name}{ending}{file_format.suffix}"
        self.other_files[file] = write_file(self._folder / file, file_format.encode(codes, fmt, self._bus, name))

    def add_output(self, name: str, fmt: Format, codes: Array, mask: Mask) -> OutputEntry:
        """The codes and the mask are written and hashed side by side, if they are large."""
        settled = ((~chunk).view(np.uint8) for chunk in flat_chunks(mask.open))
        jobs = [(name, fmt, flat_chunks(codes)), *[(name + _MASK_ENDING, UINT8, settled)] * bool(mask.count)]
        digests = list(threaded_map(lambda job: self._write(*job), jobs, 2 if codes.size >= _MAP_FROM_ELEMENTS else 1))
        tensor, _ = self._register(name, fmt, codes.shape, digests[0])
        entry = OutputEntry(**asdict(tensor), unsettled=mask.count)
        if mask.count:
            stored, _ = self._register(name + _MASK_ENDING, UINT8, codes.shape, digests[1])
            entry.settled_file, entry.settled_sha256, entry.questions = stored.file, stored.sha256, list(mask.questions)
        return entry

    def add_bench_bounds(self, call: Call[Any], backend: str | None) -> None:
        """For a case that has unsettled elements, if a bench runs its operator."""
        if call.op.name in BENCHED:
            file = f"{self._case}/y.bounds.hex"
            expected = codes_of(self._stored["y"][1])
            self.other_files[file] = write_file(self._folder / file, bounds_lines(call, expected, backend))

    def add_case_files(self, call: Call[Any], outputs: Tensors) -> None:
        for case_files in self._case_formats:
            for file, parts in case_files(self._case, call, outputs).items():
                self.other_files[file] = write_file(self._folder / file, parts)
        if self._writes_header:
            file = f"{self._case}/vectors.h"
            self.other_files[file] = write_file(self._folder / file, c_header.encode(self._case, call, self._stored))


def write_file(path: Path, parts: Iterable[bytes]) -> str:
    """Returns the SHA-256 of what was written."""
    digest = hashlib.sha256()
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        for part in parts:
            file.write(part)
            digest.update(part)
    return digest.hexdigest()
