"""Raw .bin files: little-endian codes in row-major order, with no header. 4-bit codes fill the low nibble first."""

import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.numbers.chunks import flat_chunks
from ascend_sim.numbers.dtypes import Array, Shape, code_dtype, from_codes
from ascend_sim.numbers.formats import Format
from ascend_sim.numbers.nibbles import unpacked
from ascend_sim.vectors.declared import require_possible_shape

_MAP_FROM_BYTES = 1 << 20  # a mapping holds a file descriptor, and a set may have very many small files


def read(path: Path, fmt: Format | None, shape: Shape | None) -> Array:
    """With no shape, the file is one row."""
    if fmt is None:
        raise InvalidArgument("a raw file does not say its dtype; give it as FILE:DTYPE:SHAPE")
    size = path.stat().st_size
    if shape is None:
        shape = (max(1, size * 8 // fmt.bits),)
    return from_codes(codes_at(path, 0, size, fmt, shape), fmt)


def length_of(fmt: Format, shape: Shape) -> int:
    return (math.prod(shape) * fmt.bits + 7) // 8


def codes_at(path: Path, offset: int, size: int, fmt: Format, shape: Shape) -> Array:
    """The tensor that these bytes of a file hold."""
    count = math.prod(shape)
    require_length(size, length_of(fmt, shape), fmt, shape)
    require_possible_shape(shape)
    stored = map_bytes(path, offset, size)
    if fmt.is_packed:
        return unpacked(stored)[:count].reshape(shape)
    return stored.view(code_dtype(fmt).newbyteorder("<")).astype(code_dtype(fmt), copy=False).reshape(shape)


def create(path: Path, fmt: Format, shape: Shape) -> "np.memmap[Any, Any]":
    """A new file as an array to fill, for a format that is not packed."""
    dtype = code_dtype(fmt).newbyteorder("<")
    with path.open("wb") as file:
        # A full disk must be an error here. Under the mapping it would be a signal.
        os.posix_fallocate(file.fileno(), 0, math.prod(shape) * dtype.itemsize)
    return np.memmap(path, dtype, "r+", shape=shape)


def encode(codes: Array, fmt: Format) -> Iterator[bytes]:
    for chunk in flat_chunks(codes):
        yield encode_chunk(chunk, fmt)


def encode_chunk(codes: Array, fmt: Format) -> bytes:
    if fmt.is_packed:
        nibbles = np.pad(codes, (0, codes.size % 2))
        return (nibbles[0::2] | nibbles[1::2] << 4).tobytes()
    return codes.astype(codes.dtype.newbyteorder("<"), copy=False).tobytes()


def require_length(found: int, needed: int, fmt: Format, shape: Shape) -> None:
    if found != needed:
        verdict = "empty" if not found else "too short" if found < needed else "too long"
        hint = ", two elements to a byte" if fmt.is_packed and needed < math.prod(shape) else ""
        raise InvalidArgument(f"{verdict}: {found:,} bytes of data, where {fmt} {list(shape)} takes {needed:,}{hint}")


def map_bytes(path: Path, offset: int, size: int) -> Array:
    """A read-only view of part of a file, memory-mapped when it is large."""
    if size >= _MAP_FROM_BYTES:
        return np.asarray(np.memmap(path, np.uint8, "r", offset, (size,)))
    with path.open("rb") as file:
        file.seek(offset)
        return np.frombuffer(file.read(size), np.uint8)
