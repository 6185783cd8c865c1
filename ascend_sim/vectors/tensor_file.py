"""A user's own file, as FILE[#TENSOR][:DTYPE[:SHAPE[:LAYOUT]]] names it, in any format and layout."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeAlias

from ascend_sim.base.errors import InvalidArgument, InvalidFile, reading
from ascend_sim.numbers.dtypes import Array, Shape, codes_of, format_of
from ascend_sim.numbers.formats import Format, format_named
from ascend_sim.vectors import safetensors_file
from ascend_sim.vectors.files import (
    HEX,
    RAW,
    WITH_NAMES,
    FileFormat,
    file_format_of,
    has_named_tensors,
    load_tensor,
    tensor_names,
)
from ascend_sim.vectors.hex_file import Bus, read_with_unknowns
from ascend_sim.vectors.layouts import (
    Blocking,
    Layout,
    Logical,
    blocking_for,
    blocking_of_storage,
    explaining,
    parse_layout,
    unmerged_blocking,
)
from ascend_sim.vectors.unmerged_filters import refuse_unmerged

TensorLike: TypeAlias = Array | str | os.PathLike[str]  # a string has the syntax above, and a path is only a path

ROW_MAJOR = Layout("ND")


class Dump(NamedTuple):
    codes: Array
    unknown: Array | None = None  # the elements with an x or z digit, if there are any

    def unpacked(self, blocking: Blocking) -> "Dump":
        unknown = None if self.unknown is None else blocking.unpack(self.unknown)
        return Dump(blocking.unpack(self.codes), unknown if unknown is not None and unknown.any() else None)


@dataclass(frozen=True)
class TensorFile:
    """None stands for what the user did not say. `shape` is the logical one, whatever the layout."""

    path: Path
    name: str | None = None
    dtype: Format | None = None
    shape: Shape | None = None
    layout: Layout | None = None

    def __str__(self) -> str:
        return str(self.path) if self.name is None else f"{self.path}#{self.name}"

    @property
    def file_format(self) -> FileFormat:
        return file_format_of(self.path)

    def holder(self) -> Path:
        """The file with the tensor's bytes, which for a checkpoint's index is a shard."""
        with reading(self.path):
            return safetensors_file.located(self.path, self.name)[0]

    def is_same_tensor(self, other: "TensorFile") -> bool:
        mine, theirs = self.holder(), other.holder()
        is_same_file = mine.exists() and theirs.exists() and mine.samefile(theirs)  # Reading reports a missing shard.
        return is_same_file and (self.name == other.name or None in (self.name, other.name))

    def load(self, bus: Bus) -> Array:
        """The tensor as it is stored, of the dtype and shape that the user gave."""
        return load_tensor(self.path, self.dtype, self.shape, name=self.name, **vars(bus))

    def stored_format(self) -> Format:
        return self.dtype or format_of(load_tensor(self.path, name=self.name))

    def read_stored(self, fmt: Format, shape: Shape | None, bus: Bus) -> Dump:
        if self.file_format is not HEX or self.name is not None:
            return Dump(codes_of(load_tensor(self.path, fmt, shape, name=self.name)))
        with reading(self.path):
            codes, unknown = read_with_unknowns(self.path, fmt, shape, bus)
        return Dump(codes, unknown if unknown.any() else None)

    def read(self, tensor: Logical, bus: Bus) -> Dump:
        """In logical order, and without a layout's padding."""
        is_undone = self.name is not None and self.file_format is RAW  # A CANN dump says its own layout.
        if (layout := self.layout) is None or layout == ROW_MAJOR or is_undone:
            return self.read_stored(tensor.format, tensor.shape, bus)
        with reading(self.path), explaining(layout, "the tensor"):
            unmerged = unmerged_blocking(layout, tensor)
        if unmerged and (codes := self._codes_if_it_fits(tensor.format, unmerged.storage_shape, bus)) is not None:
            with reading(self.path), explaining(layout, "the tensor"):
                refuse_unmerged(codes, unmerged, tensor, even_in_doubt=True)
        if self.file_format.has_header:
            stored = self.read_stored(tensor.format, None, bus)
            with reading(self.path), explaining(layout, "the tensor"):
                return stored.unpacked(blocking_of_storage(layout, tensor, stored.codes.shape))
        with reading(self.path), explaining(layout, "the tensor"):
            blocking = blocking_for(layout, tensor)
        return self.read_stored(tensor.format, blocking.storage_shape, bus).unpacked(blocking)

    def _codes_if_it_fits(self, fmt: Format, shape: Shape, bus: Bus) -> Array | None:
        """In the header's shape, or flat."""
        try:
            if self.file_format.has_header:
                return self.read_stored(fmt, None, bus).codes
            return self.read_stored(fmt, shape, bus).codes.ravel()
        except InvalidFile:
            return None

    def read_known(self, tensor: Logical, bus: Bus) -> Array:
        """The codes, of which none may have an x or z digit."""
        codes, unknown = self.read(tensor, bus)
        if unknown is not None:
            raise InvalidFile(f"{self.path}: element {int(unknown.argmax()):,} has an x or z digit")
        return codes


def tensor_file(given: str | os.PathLike[str]) -> TensorFile:
    """Paths and tensor names may hold ':' and '#' too, so the longest start that names one is taken."""
    if not isinstance(given, str):
        with reading(given):
            return TensorFile(Path(given))
    text = os.path.expanduser(given)  # The shell does not expand a "~" after "NAME=".
    if not text:
        raise InvalidArgument("a file's name is empty")
    starts = _starts(text, ":#")
    missing = next((start for start in starts if Path(start).suffix), text)
    file = next((start for start in reversed(starts) if os.path.isfile(start)), missing)
    rest, name = text[len(file) :], None
    with reading(file):
        if rest.startswith("#"):
            if not has_named_tensors(Path(file)):
                raise InvalidArgument(f"only {WITH_NAMES} has tensors to name, as {rest!r} does")
            names, starts = tensor_names(Path(file)), _starts(rest[1:], ":")
            name = next((start for start in reversed(starts) if start in names), starts[0])
            rest = rest[1 + len(name) :]
        dtype, shape, layout = (*rest.split(":", 3)[1:], None, None, None)[:3]
        return TensorFile(
            Path(file),
            name,
            format_named(dtype) if dtype else None,
            None if shape is None or (layout and not shape) else _shape(shape),
            None if layout is None else ROW_MAJOR if layout.upper() == ROW_MAJOR.name else parse_layout(layout),
        )


def _starts(text: str, separators: str) -> list[str]:
    return [text[:at] for at, character in enumerate(text) if character in separators] + [text]


def _shape(text: str) -> Shape:
    if text.lower() in ("", "scalar"):
        return ()
    if not re.fullmatch(r"[0-9]{1,18}([xX,][0-9]{1,18})*", text):
        raise InvalidArgument(f"the shape is {text!r}; allowed: sizes as in 465x218, or 'scalar'")
    return tuple(map(int, re.split("[xX,]", text)))
