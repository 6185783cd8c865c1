"""The file formats, by name and by suffix: those that hold one tensor, and those that hold a whole case."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ascend_sim.base.errors import InvalidArgument, reading
from ascend_sim.calls.arguments import as_path
from ascend_sim.calls.call import Call, Tensors
from ascend_sim.numbers.dtypes import Array, Shape, to_format
from ascend_sim.numbers.formats import Format
from ascend_sim.vectors import (
    atb_file,
    bin_file,
    cann_file,
    hex_file,
    npy_file,
    pt_file,
    safetensors_file,
    testfloat_file,
    ttk_replay,
)
from ascend_sim.vectors.containers import why_not_raw
from ascend_sim.vectors.declared import as_shape
from ascend_sim.vectors.hex_file import Bus


@dataclass(frozen=True)
class FileFormat:
    """Besides the tensor, both functions take the bus, for hex text, and the tensor's name, for safetensors."""

    suffix: str
    read: Callable[[Path, Format | None, Shape | None, Bus, str | None], Array]
    has_header: bool = field(default=False, kw_only=True)  # which gives the dtype and the shape


@dataclass(frozen=True)
class WrittenFormat(FileFormat):
    encode: Callable[[Array, Format, Bus, str], Iterator[bytes]]


def _read_raw(path: Path, fmt: Format | None, shape: Shape | None, name: str | None) -> Array:
    """The vendor's dumps have no suffix of their own. With no shape to hold its length to, any file would pass."""
    if name is not None or fmt is None or shape is None or bin_file.length_of(fmt, shape) != path.stat().st_size:
        if cann_file.is_dump(path):
            return cann_file.read(path, fmt, shape, name)
        if atb_file.is_dump(path):
            return atb_file.read(path, fmt, shape)
    if shape is None and (reason := why_not_raw(path)):
        raise InvalidArgument(f"{reason}; if it is raw bits after all, give its SHAPE")
    try:
        return bin_file.read(path, fmt, shape)
    except InvalidArgument as error:
        if reason := why_not_raw(path):
            raise InvalidArgument(f"{error}; {reason}") from None
        raise


RAW = WrittenFormat(
    ".bin",
    lambda path, fmt, shape, bus, name: _read_raw(path, fmt, shape, name),
    lambda codes, fmt, bus, name: bin_file.encode(codes, fmt),
)
NPY = WrittenFormat(
    ".npy",
    lambda path, fmt, shape, bus, name: npy_file.read(path, fmt, shape),
    lambda codes, fmt, bus, name: npy_file.encode(codes, fmt),
    has_header=True,
)
HEX = WrittenFormat(
    ".hex",
    lambda path, fmt, shape, bus, name: hex_file.read(path, fmt, shape, bus),
    lambda codes, fmt, bus, name: hex_file.encode(codes, fmt, bus),
)
SAFETENSORS = WrittenFormat(
    ".safetensors",
    lambda path, fmt, shape, bus, name: safetensors_file.read(path, fmt, shape, name),
    lambda codes, fmt, bus, name: safetensors_file.encode(codes, fmt, name),
    has_header=True,
)
PT = FileFormat(".pt", lambda path, fmt, shape, bus, name: pt_file.read(path, fmt, shape), has_header=True)
FILE_FORMATS = {"bin": RAW, "npy": NPY, "memh": HEX, "safetensors": SAFETENSORS}
# Each takes a case's name, call and outputs, and gives its files by their paths in the set.
CASE_FORMATS: dict[str, Callable[[str, Call[Any], Tensors], dict[str, Iterable[bytes]]]] = {
    "testfloat": testfloat_file.case_files,
    "ttk": ttk_replay.case_files,
}
WITH_NAMES = "a .safetensors file or its index, or a CANN operator dump"
_BY_SUFFIX = {each.suffix: each for each in (*FILE_FORMATS.values(), PT)} | {safetensors_file.INDEX_SUFFIX: SAFETENSORS}


def file_format_of(path: Path) -> FileFormat:
    return _BY_SUFFIX.get(path.suffix.lower(), RAW)


def has_named_tensors(path: Path) -> bool:
    return file_format_of(path) is SAFETENSORS or (file_format_of(path) is RAW and cann_file.is_dump(path))


def tensor_names(path: Path) -> Collection[str]:
    return safetensors_file.tensor_names(path) if file_format_of(path) is SAFETENSORS else cann_file.tensor_names(path)


def load_tensor(
    path: str | os.PathLike[str],
    dtype: object = None,
    shape: Sequence[int] | None = None,
    *,
    name: str | None = None,
    lanes: int = 1,
    first_lane: str = "low",
) -> Array:
    """The tensor in a file, never converted. A file with an unknown suffix is raw bits.

    `name` picks one tensor of a .safetensors file, or of a sharded checkpoint's .safetensors.index.json.
    In a CANN operator dump it is "input.0", "output.1" and so on, and a blocked layout is undone.
    A large tensor is a read-only view of its file where possible.
    """
    file, bus = as_path(path, "path"), Bus(lanes, first_lane)
    with reading(file):
        fmt = None if dtype is None else to_format(dtype)
        sizes = None if shape is None else as_shape(shape)
        file_format = file_format_of(file)
        if name is not None and not (isinstance(name, str) and has_named_tensors(file)):
            raise InvalidArgument(f"the tensor's name is {name!r}; allowed: a string, for {WITH_NAMES}")
        return file_format.read(file, fmt, sizes, bus, name)
