""".npy files. The header is parsed here, since NumPy cannot load all that it saves, and so no pickle is ever read."""

import ast
import math
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.numbers.chunks import flat_chunks
from ascend_sim.numbers.dtypes import Array, Shape, code_dtype, numpy_dtype
from ascend_sim.numbers.formats import E5M2, FORMATS, UINT8, Format
from ascend_sim.vectors import bin_file
from ascend_sim.vectors.declared import as_declared, require_possible_shape

MAX_HEADER_BYTES = 1 << 16
MAGIC = b"\x93NUMPY"

_LENGTH_BYTES = {1: 2, 2: 4, 3: 4}  # by major version
_UNKNOWN_TO_NUMPY = [fmt for fmt in FORMATS if fmt.dtype_from != "numpy"]
_TYPE_CODES = {
    fmt: f"{'f' if fmt.is_float else 'i' if fmt.kind == 'signed' else 'u'}{fmt.itemsize}"
    for fmt in FORMATS
    if fmt not in _UNKNOWN_TO_NUMPY
}
# NumPy saves float8_e5m2 as "<f1", and other writers use a type's name.
_FORMAT_OF_CODE = {code: fmt for fmt, code in _TYPE_CODES.items()} | {"f1": E5M2} | {fmt.name: fmt for fmt in FORMATS}


class _Header(NamedTuple):
    descr: object
    fortran_order: bool
    shape: Shape
    data_offset: int


def read(path: Path, fmt: Format | None, shape: Shape | None) -> Array:
    """A declared `fmt` relabels raw or unsigned codes and never converts. A declared `shape` may fold a flat array."""
    header = _read_header(path)
    order, stored = _stored_format(header.descr, fmt)
    require_possible_shape(header.shape)
    size = path.stat().st_size - header.data_offset
    bin_file.require_length(size, math.prod(header.shape) * stored.itemsize, stored, header.shape)
    codes = bin_file.map_bytes(path, header.data_offset, size).view(code_dtype(stored).newbyteorder(order))
    codes = codes.astype(code_dtype(stored), copy=False).reshape(
        header.shape, order="F" if header.fortran_order else "C"
    )
    return as_declared(codes, stored, fmt, shape)


def encode(codes: Array, fmt: Format) -> Iterator[bytes]:
    """Types that NumPy lacks are written as unsigned codes, which any NumPy loads."""
    descr = ("<" if fmt.itemsize > 1 else "|") + _TYPE_CODES.get(fmt, f"u{fmt.itemsize}")
    text = f"{{'descr': {descr!r}, 'fortran_order': False, 'shape': {codes.shape!r}, }}"
    text += " " * (-(len(MAGIC) + 4 + len(text) + 1) % 64) + "\n"
    yield MAGIC + b"\x01\x00" + len(text).to_bytes(2, "little") + text.encode()
    for chunk in flat_chunks(codes):
        yield bin_file.encode_chunk(chunk, UINT8 if fmt.is_packed else fmt)


def _read_header(path: Path) -> _Header:
    with path.open("rb") as file:
        start = file.read(len(MAGIC) + 2)
        if len(start) < len(MAGIC) + 2 or not start.startswith(MAGIC):
            raise InvalidArgument("not a .npy file" if start else "empty")
        if (version := start[len(MAGIC)]) not in _LENGTH_BYTES:
            raise InvalidArgument(f"the .npy version is {version}; allowed: 1 to {max(_LENGTH_BYTES)}")
        length = int.from_bytes(file.read(_LENGTH_BYTES[version]), "little")
        if length > MAX_HEADER_BYTES:
            raise InvalidArgument(f"the header has {length:,} bytes; the limit is {MAX_HEADER_BYTES:,}")
        text, data_offset = file.read(length), file.tell()
    try:
        with warnings.catch_warnings(action="ignore"):  # Python's parser warns of some damage
            fields = ast.literal_eval(text.decode()) if len(text) == length else None
    except (ValueError, SyntaxError, TypeError, MemoryError):
        fields = None
    match fields:
        case {"descr": descr, "fortran_order": bool(fortran_order), "shape": tuple(shape)}:
            if all(type(size) is int and size >= 0 for size in shape):
                return _Header(descr, fortran_order, shape, data_offset)
    raise InvalidArgument("the .npy header is damaged")


def _stored_format(descr: object, declared: Format | None) -> tuple[Literal["<", ">"], Format]:
    """The byte order, and the format that the file gives for its elements."""
    for fmt in FORMATS:
        if fmt.dtype_from == "ascend_sim" and descr == numpy_dtype(fmt).descr:
            return "<", fmt
    order: Literal["<", ">"] = ">" if str(descr).startswith(">") else "<"
    code = descr.lstrip("<>|=") if isinstance(descr, str) else ""
    if raw := re.fullmatch(r"V([12])", code):
        fitting = [fmt for fmt in _UNKNOWN_TO_NUMPY if fmt.itemsize == int(raw[1])]
        if declared is None or declared not in fitting:
            raise InvalidArgument(
                f"the array holds {raw[1]}-byte codes with no dtype"
                + (f", which cannot be {declared}" if declared else "")
                + f"; give it as FILE:DTYPE, one of: {', '.join(fmt.name for fmt in fitting)}"
            )
        return order, declared
    if code == "O":
        raise InvalidArgument("the array holds Python objects, and pickles are never loaded")
    if code not in _FORMAT_OF_CODE:
        raise InvalidArgument(f"the array holds {descr!r:.200}, which is no modelled dtype")
    return order, _FORMAT_OF_CODE[code]
