"""ATB's tensor dumps: lines of KEY=VALUE up to $End=1, then the bytes."""

import math
import re
from pathlib import Path

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.base.phrases import brief
from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.numbers.formats import Format, format_named
from ascend_sim.vectors import bin_file
from ascend_sim.vectors.declared import as_declared, require_possible_shape
from ascend_sim.vectors.device_formats import blocked_layout, unblocked

_END = b"\n$End=1\n"
_MAX_HEADER_BYTES = 1 << 16


def is_dump(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(16).startswith((b"$Version=", b"dtype="))


def read(path: Path, fmt: Format | None, shape: Shape | None) -> Array:
    try:
        return _read(path, fmt, shape)
    except InvalidArgument as error:
        raise InvalidArgument(f"as an ATB tensor: {error}") from None


def _read(path: Path, fmt: Format | None, shape: Shape | None) -> Array:
    with path.open("rb") as file:
        header, end, _ = file.read(_MAX_HEADER_BYTES).partition(_END)
    if not end:
        raise InvalidArgument("its header has no line $End=1; the file may be cut short")
    keys = dict(line.partition("=")[::2] for line in header.decode(errors="replace").split("\n"))
    if "data" in keys:
        raise InvalidArgument(f"it holds no bytes, and names another file: {brief(keys['data'], 300)}")
    stored, dims = format_named(_numbers(keys, "dtype", 1)[0], "its dtype"), _numbers(keys, "dims")
    require_possible_shape(dims)
    start = len(header) + len(end)
    length = path.stat().st_size - start
    if "$Object.data" in keys:
        offset, claimed = _numbers(keys, "$Object.data", 2)
        total = _numbers(keys, "$Object.Length", 1)[0] if "$Object.Length" in keys else offset + claimed
        if length != total or offset + claimed > length:
            verdict = "too long" if length > total else "too short"
            raise InvalidArgument(f"{verdict}: {length:,} bytes of data, and the header says {total:,}")
        start, length = start + offset, claimed
    codes = bin_file.codes_at(path, start, length, stored, dims)
    if (layout := blocked_layout(_numbers(keys, "format", 1)[0], dims) if "format" in keys else None) is not None:
        if shape is None:
            raise InvalidArgument(f"it is in {layout.name}; give its logical shape, as FILE::SHAPE")
        is_storage = len(shape) >= 4 and (math.prod(shape), shape[-1]) == (codes.size, dims[-1])
        codes = codes.reshape(shape) if is_storage else unblocked(codes, stored, layout, shape)
    return as_declared(codes, stored, fmt, shape)


def _numbers(keys: dict[str, str], key: str, count: int | None = None) -> Shape:
    if key not in keys:
        raise InvalidArgument(f"its header has no {key}")
    words = keys[key].split(",") if keys[key] else []
    if count not in (None, len(words)) or not all(re.fullmatch("[0-9]{1,18}", word) for word in words):
        raise InvalidArgument(f"its {key} is {brief(keys[key])}; allowed: {count or 'some'} integer(s) from 0")
    return tuple(map(int, words))
