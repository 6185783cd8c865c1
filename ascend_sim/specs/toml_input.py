"""One entry of a TOML case's `inputs`, and typed reading of any value of a spec."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from ascend_sim.base.errors import InvalidArgument, not_one_of
from ascend_sim.base.phrases import brief
from ascend_sim.base.toml_text import only_keys
from ascend_sim.numbers.dtypes import Shape
from ascend_sim.numbers.formats import Format, format_named
from ascend_sim.specs.file_input import from_file
from ascend_sim.specs.spec import checked_shape
from ascend_sim.stimulus.distributions import Bits, Integers, LogUniform, Normal, Uniform
from ascend_sim.stimulus.numbers import Literal
from ascend_sim.stimulus.patterns import AllCodes, Constant, Values
from ascend_sim.stimulus.request import InputRequest
from ascend_sim.stimulus.scale_words import ScaleWords
from ascend_sim.stimulus.source import Source

T = TypeVar("T")

KINDS: dict[str, type[Source]] = {
    "normal": Normal,
    "uniform": Uniform,
    "log_uniform": LogUniform,
    "integers": Integers,
    "bits": Bits,
    "all_codes": AllCodes,
    "constant": Constant,
    "values": Values,
    "scale_words": ScaleWords,
}

_FIELDS = {name: msgspec.structs.fields(kind) for name, kind in KINDS.items()}
_COMMON_KEYS = ("dtype", "shape", "stimulus", "specials", "special_values", "file")
_KINDS_TAKING = {
    field.name: [name for name, kind in KINDS.items() if field.name in kind.__struct_fields__]
    for fields in _FIELDS.values()
    for field in fields
}
_IMPLIED_KINDS = {"value": "constant", "values": "values"}
_SHAPE_TEXT = re.compile(r"\d{1,19}(\s*[x,*\N{MULTIPLICATION SIGN}]\s*\d{1,19})*", re.IGNORECASE)


@dataclass(frozen=True)
class InputTable:
    """All but the dtype, which a sweep may vary."""

    shape: Shape | None
    source: Source | None
    specials: float
    special_values: tuple[Literal, ...]

    def request(self, fmt: Format) -> InputRequest:
        shape = self.shape
        if shape is None:
            size = None if self.source is None else self.source.natural_size(fmt)
            if size is None:
                raise InvalidArgument('shape is missing; write it as [465, 218] or "465x218", or [] for a scalar')
            shape = checked_shape([size])
        return InputRequest(fmt, shape, self.source, self.specials, self.special_values)


def read_input(table: Mapping[str, Any]) -> InputTable:
    source = _source(table)
    special_values = typed(table, "special_values", tuple[Literal, ...], ())
    if special_values and "specials" not in table:
        raise InvalidArgument("special_values needs specials, the share of elements to replace")
    shape = _shape(table["shape"]) if "shape" in table else None
    return InputTable(shape, source, typed(table, "specials", float, 0.0), special_values)


def read_file_input(table: Mapping[str, Any], folder: Path) -> tuple[InputTable, Format]:
    only_keys(table, ("file", "dtype", "shape"), where="with file")
    fmt = format_named(table["dtype"]) if "dtype" in table else None
    shape = _shape(table["shape"]) if "shape" in table else None
    source, fmt, shape = from_file(typed(table, "file", str, ""), folder, fmt, shape)
    return InputTable(shape, source, 0.0, ()), fmt


def typed(table: Mapping[str, Any], key: str, kind: type[T], default: T) -> T:
    if key not in table:
        return default
    try:
        return msgspec.convert(table[key], kind)
    except (msgspec.ValidationError, OverflowError) as error:
        raise InvalidArgument(f"{key} is {brief(table[key])}; {str(error).replace('`', '').lower()}") from None


def _shape(value: object) -> Shape:
    if isinstance(value, str):
        if not _SHAPE_TEXT.fullmatch(value.strip()):
            raise InvalidArgument(f'shape is {brief(value)}; allowed: a list such as [465, 218], or "465x218"')
        return checked_shape([int(size) for size in re.findall(r"\d+", value)])
    return checked_shape(value if isinstance(value, list) else [value])


def _source(table: Mapping[str, Any]) -> Source | None:
    implied = next((kind for key, kind in _IMPLIED_KINDS.items() if key in table), "")
    name = typed(table, "stimulus", str, implied).strip().lower()
    if not name:
        only_keys(table, (*_COMMON_KEYS, *_KINDS_TAKING))
        for key in table:
            if owners := _KINDS_TAKING.get(key):
                raise InvalidArgument(f"{key} needs a stimulus that takes it: {', '.join(owners)}")
        return None
    if name not in KINDS:
        raise not_one_of("stimulus", table["stimulus"], KINDS)
    fields = _FIELDS[name]
    only_keys(table, (*_COMMON_KEYS, *(field.name for field in fields)), where=f"with stimulus {name}")
    if missing := [field.name for field in fields if field.required and field.name not in table]:
        raise InvalidArgument(f"stimulus {name} needs {' and '.join(missing)}")
    return KINDS[name](*(typed(table, field.name, field.type, field.default) for field in fields))
