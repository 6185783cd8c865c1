"""TOML specs: [[case]] tables, each of which sweeps into one or more cases. docs/spec-file.md is the reference."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ascend_sim.base.errors import InvalidArgument, not_one_of
from ascend_sim.base.limits import MAX_CASE_NAME
from ascend_sim.base.names import check_case_name
from ascend_sim.base.phrases import brief
from ascend_sim.base.toml_text import only_keys, parse_toml
from ascend_sim.calls.operator import Operator
from ascend_sim.chips.chip import Chip
from ascend_sim.numbers.formats import Format, format_named
from ascend_sim.operators import OPERATORS, directed_cases, find_kit, kit_named, operator_named
from ascend_sim.specs.file_input import with_files_placed
from ascend_sim.specs.spec import CaseNames, Spec, check_case_count, safe_name
from ascend_sim.specs.toml_input import InputTable, read_file_input, read_input, typed
from ascend_sim.stimulus.recipe import Recipe
from ascend_sim.stimulus.request import CaseRequest, InputRequest
from ascend_sim.stimulus.source import check_within, located

_DTYPE_ATTRIBUTES = ("dtype", "dst_type")
_TOP_KEYS = ("seed", "settled", "directed", "case")
_CASE_KEYS = ("name", "op", "attrs", "inputs", "settled")
# Words that are too far from ours for a spelling check.
_SYNONYMS = {"attributes": "attrs", "operator": "op", "op_name": "op", "testcase_name": "name"}


@dataclass(frozen=True)
class SameAs:
    """The dtype that this input has in the same case."""

    input: str


@dataclass(frozen=True)
class Axis:
    """The values that one dtype or attribute takes."""

    values: list[Any]
    swept: bool


@dataclass(frozen=True)
class CaseTable:
    """Inputs and attributes are in the operator's order, so that reordering a file renames nothing."""

    place: str
    name: str | None
    op: str
    inputs: dict[str, InputTable]
    dtypes: dict[str, Axis]
    attrs: dict[str, Axis]
    settled: bool

    @property
    def count(self) -> int:
        return math.prod(len(axis.values) for axis in (*self.dtypes.values(), *self.attrs.values()))


class Document(NamedTuple):
    seed: int | None
    directed: list[str]  # the operators whose directed cases come first
    cases: Iterator[tuple[str, CaseRequest]]  # each with the place of its table


def read_toml_spec(text: str, chip: Chip, ops: Collection[str] = (), folder: Path = Path()) -> Spec:
    """Files that the spec names are relative to `folder`."""
    document, names = expand_toml_spec(text, folder), CaseNames()
    recipes = directed_recipes(document, chip, ops)
    for recipe in recipes:
        names.claim(recipe.name, "a directed case")
    for place, case in document.cases:
        with located(f"{place} ({case.name})"):
            names.claim(case.name, place)
            call = case.validate(chip)
            recipes.append(with_files_placed(case, call).recipe(call))
    return Spec(recipes, document.seed)


def directed_recipes(document: Document, chip: Chip, ops: Collection[str]) -> list[Recipe]:
    """These take time to build, so only those of `ops` are, if any is named."""
    return directed_cases([op for op in document.directed if not ops or op in ops], chip)


def expand_toml_spec(text: str, folder: Path = Path()) -> Document:
    document = parse_toml(text)
    only_keys(document, _TOP_KEYS, "a top-level key")
    seed = typed(document, "seed", int, 0)
    check_within("seed", seed, 0, (1 << 63) - 1)
    named = typed(document, "directed", list[str], [])
    directed = list(OPERATORS if named == ["all"] else dict.fromkeys(operator_named(name).name for name in named))
    entries = document.get("case", [])
    entries = [entries] if isinstance(entries, dict) else entries
    if not (entries or directed) or not isinstance(entries, list) or not all(isinstance(e, dict) for e in entries):
        raise InvalidArgument("the spec has no [[case]] table")
    check_case_count(len(entries))
    settled = typed(document, "settled", bool, False)
    tables = [_case_table(entry, f"case {number}", settled, folder) for number, entry in enumerate(entries, 1)]
    check_case_count(sum(table.count for table in tables))
    return Document(seed if "seed" in document else None, directed, _named_cases(tables))


def _case_table(entry: Mapping[str, Any], place: str, settled: bool, folder: Path) -> CaseTable:
    title = entry.get("name")
    is_shown = isinstance(title, str) and 0 < len(title) <= MAX_CASE_NAME and title.isprintable()
    with located(f"{place} ({title})" if is_shown else place):
        _check_case_keys(entry)
        if "op" not in entry:
            raise InvalidArgument("op is missing")
        op = operator_named(typed(entry, "op", str, ""))
        name = check_case_name(typed(entry, "name", str, "")) if "name" in entry else None
        tensors, attrs = (typed(entry, key, dict[str, Any], {}) for key in ("inputs", "attrs"))
        only_keys(tensors, op.input_names, "an input", f"for {op.name}")
        only_keys(attrs, op.attribute_defaults, "an attribute", f"for {op.name}")
        if missing := [key for key in op.required_inputs if key not in tensors]:
            raise InvalidArgument(f"inputs.{missing[0]} is missing; {op.name} needs {', '.join(op.required_inputs)}")
        inputs, dtypes = {}, {}
        for key in filter(tensors.__contains__, op.input_names):
            with located(f"input {key}"):
                inputs[key], dtypes[key] = _input(tensors[key], folder)
        axes = {key: _attribute_axis(op, key, attrs[key]) for key in op.attribute_defaults if key in attrs}
        _check_references(dtypes, axes)
        return CaseTable(place, name, op.name, inputs, dtypes, axes, typed(entry, "settled", bool, settled))


def _check_case_keys(entry: Mapping[str, Any]) -> None:
    """A key in the wrong table is told where it belongs."""
    op = kit.op if (kit := find_kit(entry.get("op"))) else None
    for key in (key for key in entry if key not in _CASE_KEYS):
        if key in _TOP_KEYS:
            hint = "it belongs above the first [[case]]"
        elif key in _SYNONYMS:
            hint = f"did you mean {_SYNONYMS[key]!r}?"
        elif op and key in (*op.input_names, *op.attribute_defaults):
            hint = f"did you mean '{'inputs' if key in op.input_names else 'attrs'}.{key}'?"
        else:
            raise not_one_of("a key", key, _CASE_KEYS)
        raise InvalidArgument(f"a key is {key!r}; allowed: {', '.join(_CASE_KEYS)} ({hint})")


def _input(table: object, folder: Path) -> tuple[InputTable, Axis]:
    if not isinstance(table, dict):
        raise InvalidArgument(f'it is {brief(table)}; allowed: a table such as {{dtype = "float16", shape = [4, 8]}}')
    if "file" in table:
        read, fmt = read_file_input(table, folder)
        return read, Axis([fmt], swept=False)
    read = read_input(table)
    if "dtype" not in table:
        raise InvalidArgument("dtype is missing")
    return read, _dtype_axis("dtype", table["dtype"])


def _dtype_axis(key: str, value: object) -> Axis:
    if isinstance(value, dict):
        only_keys(value, ["same_as"], f"a key of {key}")
        return Axis([SameAs(typed(value, "same_as", str, ""))], swept=False)
    axis = _axis(key, value, isinstance(value, list))
    return Axis([format_named(name, key) for name in axis.values], axis.swept)


def _attribute_axis(op: Operator[Any], key: str, value: object) -> Axis:
    if key in _DTYPE_ATTRIBUTES:
        return _dtype_axis(key, value)
    if key in op.list_attributes:
        return _axis(key, value, isinstance(value, list) and any(isinstance(member, list) for member in value))
    return _axis(key, value, isinstance(value, list))


def _axis(key: str, value: Any, swept: bool) -> Axis:
    if swept and not value:
        raise InvalidArgument(f"{key} is an empty list, which sweeps nothing")
    return Axis(value if swept else [value], swept)


def _check_references(dtypes: dict[str, Axis], attrs: dict[str, Axis]) -> None:
    own = [name for name, axis in dtypes.items() if not isinstance(axis.values[0], SameAs)]
    for axis in (*dtypes.values(), *attrs.values()):
        if isinstance(reference := axis.values[0], SameAs) and reference.input not in own:
            raise not_one_of("same_as", reference.input, own, "(the inputs that name a dtype)")


def _named_cases(tables: list[CaseTable]) -> Iterator[tuple[str, CaseRequest]]:
    names, repeats = CaseNames(), Counter[str]()
    for table in tables:
        with located(f"{table.place} ({table.name})" if table.name else table.place):
            for case in _sweep(table, repeats):
                names.claim(case.name, table.place)
                yield table.place, case


def _sweep(table: CaseTable, repeats: Counter[str]) -> Iterator[CaseRequest]:
    for dtypes in _combinations(table.dtypes):
        formats = _resolved(dtypes, dtypes)
        inputs = {}
        for key, tensor in table.inputs.items():
            with located(f"input {key}"):
                inputs[key] = tensor.request(formats[key])
        for chosen in _combinations(table.attrs):
            attrs = {key: v.name if isinstance(v, Format) else v for key, v in _resolved(chosen, dtypes).items()}
            name = _name(table, inputs, attrs)
            if table.name is None:
                repeats[name.lower()] += 1
                name += f"-{count}" if (count := repeats[name.lower()]) > 1 else ""
            kit = kit_named(table.op)
            yield CaseRequest(safe_name(name), kit.op, kit.stimuli, attrs, inputs, table.settled)


def _combinations(axes: dict[str, Axis]) -> Iterator[dict[str, Any]]:
    return (dict(zip(axes, values, strict=True)) for values in itertools.product(*(a.values for a in axes.values())))


def _resolved(values: dict[str, Any], dtypes: dict[str, Any]) -> dict[str, Any]:
    return {key: dtypes[value.input] if isinstance(value, SameAs) else value for key, value in values.items()}


def _name(table: CaseTable, inputs: Mapping[str, InputRequest], attrs: Mapping[str, Any]) -> str:
    """A name says what its table sweeps. Without one from the user, it also says what the table fixes."""
    unnamed = table.name is None
    first = next(iter(inputs))
    parts = [table.name or table.op]
    for key, tensor in inputs.items():
        if table.dtypes[key].swept or (unnamed and key == first):
            parts.append(tensor.format.name if key == first else f"{key}_{tensor.format}")
        if unnamed and key == first:
            parts.append(_spelled(list(tensor.shape)) if tensor.shape else "scalar")
    parts += [_label(key, value) for key, value in attrs.items() if unnamed or table.attrs[key].swept]
    return "-".join(parts)


def _label(key: str, value: object) -> str:
    if isinstance(value, bool):
        return key if value else f"no_{key}"
    if key in _DTYPE_ATTRIBUTES:
        return f"to_{value}"
    return _spelled(value) if isinstance(value, str) else f"{key}_{_spelled(value)}"


def _spelled(value: object) -> str:
    if isinstance(value, list):
        return "x".join(map(_spelled, value)) or "none"
    return re.sub(r"[^a-z0-9_.]", "", str(value).lower().replace("-", "m"))
