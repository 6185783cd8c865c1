"""CANN's operator dumps: a header's length, the header, then the bytes of the inputs, outputs and workspaces."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ascend_sim.base.errors import InvalidArgument, not_one_of
from ascend_sim.base.limits import MAX_DUMP_HEADER_BYTES
from ascend_sim.base.phrases import first_of
from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.numbers.formats import Format, format_named
from ascend_sim.vectors import bin_file
from ascend_sim.vectors.cann_header import parse_header
from ascend_sim.vectors.containers import CANN_START, why_not_raw
from ascend_sim.vectors.declared import as_declared, require_possible_shape
from ascend_sim.vectors.device_formats import PLAIN, blocked_layout, unblocked
from ascend_sim.vectors.layouts import Layout

# These numbers are neither GE's nor torch_npu's: 35 is e4m3 here, and e5m2 there.
_DTYPES = {
    **{1: "float32", 2: "float16", 3: "int8", 4: "uint8", 5: "int16", 6: "uint16", 7: "int32", 8: "int64"},
    **{9: "uint32", 10: "uint64", 12: "float64", 27: "bfloat16", 28: "int4", 33: "hifloat8", 34: "float8_e5m2"},
    **{35: "float8_e4m3fn", 36: "float8_e8m0", 39: "float4_e2m1", 40: "float4_e1m2"},
}
_LENGTH_BYTES = 8


@dataclass(frozen=True, slots=True)
class Entry:
    """One input or output, as the header describes it."""

    name: str  # input.0, output.1
    offset: int
    size: int
    data_type: int  # 0 is raw bytes
    format_number: int
    storage_shape: Shape
    original_shape: Shape
    groups: int
    original_order: str  # of an output's logical axes, if the file says

    @property
    def is_absent(self) -> bool:
        """An optional tensor that keeps its place in the list."""
        return not self.size and (not self.storage_shape or not self.data_type or self.storage_shape == (0,))

    @property
    def has_known_type(self) -> bool:
        return self.data_type in _DTYPES

    @property
    def layout(self) -> Layout | None:
        return blocked_layout(self.format_number, self.storage_shape)

    def stored_type(self, declared: Format | None = None) -> tuple[Format, Shape]:
        """Refuses an entry whose bytes are too few for it."""
        if not self.has_known_type and (self.data_type or declared is None):
            advice = "which is not read" if self.data_type else f"raw bytes; give its dtype, as FILE#{self.name}:DTYPE"
            raise InvalidArgument(f"{self.name} has data type {self.data_type}, {advice}")
        fmt, shape = format_named(_DTYPES[self.data_type]) if self.data_type else declared, self.storage_shape
        assert fmt is not None
        if not shape and self.size > fmt.itemsize:
            shape = (self.size * 8 // fmt.bits,)  # unknown, and so one row
        require_possible_shape(shape)
        if self.size < (needed := bin_file.length_of(fmt, shape)):
            raise InvalidArgument(f"{self.name} has {self.size:,} bytes, where {fmt} {list(shape)} takes {needed:,}")
        return fmt, shape

    def codes(self, path: Path, declared: Format | None = None) -> Array:
        """As they are stored. The entry may own more bytes than its shape needs."""
        fmt, shape = self.stored_type(declared)
        return bin_file.codes_at(path, self.offset, bin_file.length_of(fmt, shape), fmt, shape)


class Contents(NamedTuple):
    inputs: list[Entry]
    outputs: list[Entry]
    attrs: dict[str, str]


def is_dump(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.match(CANN_START, file.read(16), re.DOTALL))


def contents(path: Path) -> Contents:
    """Only the header is read. A file of any other size than it implies is refused."""
    size = path.stat().st_size
    if not is_dump(path) or path.name.startswith("Opdebug."):
        plain = f"it has only {size} bytes" if size < 16 else "it does not start as one"
        raise InvalidArgument(f"not a CANN operator dump: {why_not_raw(path) or plain}")
    with path.open("rb") as file:
        length = int.from_bytes(file.read(_LENGTH_BYTES), "little")
        if _LENGTH_BYTES + length > size:
            raise InvalidArgument(f"too short: its header alone claims {length:,} bytes, and the file has {size:,}")
        if length > MAX_DUMP_HEADER_BYTES:
            raise InvalidArgument(f"its header has {length:,} bytes; the limit is {MAX_DUMP_HEADER_BYTES:,}")
        header = parse_header(file.read(length))
    offset = _LENGTH_BYTES + length
    entries: dict[str, list[Entry]] = {"input": [], "output": []}
    for role, listed in entries.items():
        for index, message in enumerate(getattr(header, role)):
            listed.append(_entry(role, index, offset, message))
            offset += message.size
    if (needed := offset + sum(each.size for each in (*header.buffer, *header.space))) != size:
        verdict = "too short" if size < needed else "too long"
        raise InvalidArgument(f"{verdict}: the file has {size:,} bytes, and its header accounts for {needed:,}")
    attrs = {each.name.decode(errors="replace"): each.value.decode(errors="replace") for each in header.attr}
    return Contents(entries["input"], entries["output"], attrs)


def _entry(role: str, index: int, offset: int, message: Any) -> Entry:
    # An absent format reads as NCHW, so that one tells nothing.
    order = PLAIN.get(message.original_op.format or -1, "") if role == "output" else ""
    shapes = tuple(message.shape.dim), tuple(message.original_shape.dim)
    groups = max(message.sub_format, 1)
    return Entry(f"{role}.{index}", offset, message.size, message.data_type, message.format, *shapes, groups, order)


def tensor_names(path: Path) -> list[str]:
    inputs, outputs, _ = contents(path)
    return [entry.name for entry in (*inputs, *outputs)]


def read(path: Path, fmt: Format | None, shape: Shape | None, name: str | None) -> Array:
    """With its layout undone."""
    inputs, outputs, _ = contents(path)
    entries = {entry.name: entry for entry in (*inputs, *outputs)}
    if name is None:
        raise InvalidArgument(
            f"a CANN operator dump holds several tensors; name one, as FILE#TENSOR: {first_of(list(entries), 12)}"
        )
    if name not in entries:
        raise not_one_of("the tensor's name", name, entries)
    entry = entries[name]
    stored, codes = entry.stored_type(fmt)[0], entry.codes(path, fmt)
    if layout := entry.layout:
        if not (logical := entry.original_shape or shape):
            raise InvalidArgument(f"{name} is in {layout.name}; give its logical shape, as FILE#{name}::SHAPE")
        codes = unblocked(codes, stored, layout, logical, entry.groups, entry.original_order)
    return as_declared(codes, stored, fmt, shape)
