"""The file formats, by name and by suffix: those that hold one tensor, and those that hold a whole case."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ascend_sim.dtypes import Array, Shape, to_format
from ascend_sim.errors import InvalidArgument, reading
from ascend_sim.formats import Format
from ascend_sim.ops import Call
from ascend_sim.ops.operator import Tensors
from ascend_sim.vectors import bin_file, hex_file, npy_file, testfloat_file, ttk_replay
from ascend_sim.vectors.hex_file import Bus


@dataclass(frozen=True)
class FileFormat:
    suffix: str
    read: Callable[[Path, Format | None, Shape | None, Bus], Array]
    encode: Callable[[Array, Format, Bus], Iterator[bytes]]


def _without_bus(suffix: str, module: Any) -> FileFormat:
    return FileFormat(
        suffix,
        lambda path, fmt, shape, _: module.read(path, fmt, shape),
        lambda codes, fmt, _: module.encode(codes, fmt),
    )


FILE_FORMATS = {
    "bin": _without_bus(".bin", bin_file),
    "npy": _without_bus(".npy", npy_file),
    "memh": FileFormat(".hex", hex_file.read, hex_file.encode),
}
# Each takes a case's name, call and outputs, and gives its files by their paths in the set.
CASE_FORMATS: dict[str, Callable[[str, Call[Any], Tensors], dict[str, Iterable[bytes]]]] = {
    "testfloat": testfloat_file.case_files,
    "ttk": ttk_replay.case_files,
}
_BY_SUFFIX = {file_format.suffix: file_format for file_format in FILE_FORMATS.values()}


def load_tensor(
    path: str | os.PathLike[str],
    dtype: object = None,
    shape: Sequence[int] | None = None,
    *,
    lanes: int = 1,
    first_lane: str = "low",
) -> Array:
    """The tensor in a file, read-only and never converted. A file with an unknown suffix is raw bits."""
    fmt, bus = None if dtype is None else to_format(dtype), Bus(lanes, first_lane)
    if shape is not None and not all(isinstance(size, int) and size >= 0 for size in shape):
        raise InvalidArgument(f"shape is {shape!r}; allowed: integers from 0")
    file = Path(path)
    with reading(file):
        file_format = _BY_SUFFIX.get(file.suffix.lower(), FILE_FORMATS["bin"])
        return file_format.read(file, fmt, None if shape is None else tuple(shape), bus)
