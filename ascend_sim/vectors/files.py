"""The tensor file formats, by name and by suffix."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ascend_sim.dtypes import Array, Shape, to_format
from ascend_sim.errors import InvalidArgument, reading
from ascend_sim.formats import Format
from ascend_sim.vectors import bin_file, npy_file


@dataclass(frozen=True)
class FileFormat:
    suffix: str
    read: Callable[[Path, Format | None, Shape | None], Array]
    encode: Callable[[Array, Format], Iterator[bytes]]


FILE_FORMATS = {
    "bin": FileFormat(".bin", bin_file.read, bin_file.encode),
    "npy": FileFormat(".npy", npy_file.read, npy_file.encode),
}
_BY_SUFFIX = {file_format.suffix: file_format for file_format in FILE_FORMATS.values()}


def load_tensor(path: str | os.PathLike[str], dtype: object = None, shape: Sequence[int] | None = None) -> Array:
    """The tensor in a file, read-only and never converted. A file with an unknown suffix is raw bits."""
    fmt = None if dtype is None else to_format(dtype)
    if shape is not None and not all(isinstance(size, int) and size >= 0 for size in shape):
        raise InvalidArgument(f"shape is {shape!r}; allowed: integers from 0")
    file = Path(path)
    with reading(file):
        file_format = _BY_SUFFIX.get(file.suffix.lower(), FILE_FORMATS["bin"])
        return file_format.read(file, fmt, None if shape is None else tuple(shape))
