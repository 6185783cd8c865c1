"""Where a trace's tensors wait until they are asked for: on disk, so that memory does not grow with the run."""

import hashlib
import math
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np

from ascend_sim.base.errors import InvalidArgument, reading
from ascend_sim.numbers.chunks import flat_chunks
from ascend_sim.numbers.dtypes import Array, Shape, code_dtype, codes_of, format_of, from_codes
from ascend_sim.numbers.formats import Format
from ascend_sim.vectors.bin_file import map_bytes


@runtime_checkable
class Stored(Protocol):
    """A tensor in a file. It holds no element, and pickles."""

    @property
    def format(self) -> Format: ...

    @property
    def shape(self) -> Shape: ...

    def load(self) -> Array: ...


@dataclass(frozen=True, slots=True)
class Extent:
    """Row-major codes in the host's byte order, with a byte for each 4-bit one."""

    path: Path
    offset: int
    format: Format
    shape: Shape
    modified: int | None = None  # of a file that is not the store's own

    def load(self) -> Array:
        size = math.prod(self.shape) * self.format.itemsize
        with reading(self.path):
            status = self.path.stat()
            if status.st_size < self.offset + size or self.modified not in (None, status.st_mtime_ns):
                raise InvalidArgument("the file has changed since the trace was made")
            codes = map_bytes(self.path, self.offset, size).view(code_dtype(self.format))
        return from_codes(codes.reshape(self.shape), self.format)


class StoredTensors(Mapping[str, Array]):
    """Each is read anew whenever it is asked for."""

    __slots__ = ("_owner", "stored")

    def __init__(self, stored: Mapping[str, Stored], owner: object = None) -> None:
        self.stored = stored
        self._owner = owner  # a temporary folder must outlive whatever points into it

    def __getitem__(self, name: str) -> Array:
        return self.stored[name].load()

    def __contains__(self, name: object) -> bool:
        return name in self.stored

    def __iter__(self) -> Iterator[str]:
        return iter(self.stored)

    def __len__(self) -> int:
        return len(self.stored)

    def __repr__(self) -> str:
        return f"<{', '.join(f'{name}: {each.format} {list(each.shape)}' for name, each in self.stored.items())}>"

    def __reduce__(self) -> tuple[object, ...]:
        return StoredTensors, (self.stored,)  # A worker must not remove the folder.


class Store:
    """One temporary file, which holds each distinct run of bytes once."""

    _ALIGNMENT = 64

    def __init__(self) -> None:
        self._offsets: dict[bytes, int] = {}
        self._transposed_offsets: dict[tuple[bytes, Shape], int] = {}

    @cached_property
    def _path(self) -> Path:
        folder = tempfile.mkdtemp(prefix="ascend-sim-trace-")
        weakref.finalize(self, _remove, folder, os.getpid())
        return Path(folder, "tensors")

    def keep(self, tensors: Mapping[str, Array | Stored]) -> StoredTensors:
        kept = {name: each if isinstance(each, Stored) else self._extent(each) for name, each in tensors.items()}
        return StoredTensors(kept, self)

    def _extent(self, tensor: Array) -> Extent:
        if mapped := _mapped(tensor):
            return mapped
        codes = codes_of(tensor)
        if codes.ndim < 2 or codes.flags.c_contiguous or not (stored := codes.swapaxes(-1, -2)).flags.c_contiguous:
            return Extent(self._path, self._offset(codes), format_of(tensor), tensor.shape)
        # A weight is often a transposed view, which takes ten times as long to gather as to recognize.
        if (key := (_digest(stored), stored.shape)) not in self._transposed_offsets:
            self._transposed_offsets[key] = self._offset(codes)
        return Extent(self._path, self._transposed_offsets[key], format_of(tensor), tensor.shape)

    def _offset(self, codes: Array) -> int:
        if (key := _digest(codes)) not in self._offsets:
            with self._path.open("ab") as file:
                file.write(bytes(-file.tell() % self._ALIGNMENT))
                offset = file.tell()
                file.writelines(np.ascontiguousarray(chunk).data for chunk in flat_chunks(codes))
            self._offsets[key] = offset
        return self._offsets[key]


def _digest(codes: Array) -> bytes:
    digest = hashlib.sha256()
    for chunk in flat_chunks(codes):
        digest.update(np.ascontiguousarray(chunk).data)
    return digest.digest()


def _remove(folder: str, maker: int) -> None:
    if os.getpid() == maker:  # A forked child, such as a data loader's worker, has a copy of the store.
        shutil.rmtree(folder, ignore_errors=True)


def _mapped(tensor: Array) -> Extent | None:
    """Its place in a file that is mapped for reading. The mapping is let go, as each holds a file descriptor."""
    whole = tensor
    while isinstance(whole.base, np.ndarray):
        whole = whole.base
    if not (isinstance(whole, np.memmap) and whole.mode == "r" and whole.filename and os.path.isfile(whole.filename)):
        return None
    if not (tensor.size and tensor.flags.c_contiguous and tensor.dtype.isnative):
        return None
    offset = whole.offset + tensor.ctypes.data - whole.ctypes.data
    path = Path(whole.filename).absolute()
    return Extent(path, offset, format_of(tensor), tensor.shape, path.stat().st_mtime_ns)
