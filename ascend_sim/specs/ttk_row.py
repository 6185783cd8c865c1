"""One usable row of a TTK case list as a recipe."""

import math
from collections.abc import Mapping
from typing import Any

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.base.phrases import brief
from ascend_sim.calls.call import Call
from ascend_sim.calls.operator import Operator
from ascend_sim.chips.chip import Chip
from ascend_sim.numbers.dtypes import Shape
from ascend_sim.numbers.formats import INT64, UINT64, Format, format_named
from ascend_sim.operators import find_kit, kit_named
from ascend_sim.specs.spec import checked_shape
from ascend_sim.specs.ttk_cells import Row
from ascend_sim.specs.ttk_data import constant_scale, given, ranged
from ascend_sim.stimulus.recipe import Recipe
from ascend_sim.stimulus.request import CaseRequest, InputRequest
from ascend_sim.stimulus.source import Source, located
from ascend_sim.vectors.ttk_replay import TTK_OPERATORS, holds_words, listed_outputs

_TTK_OWN_KEYS = ("!", "#", "@")
_UNDECLARED_KEYS = ("enable_hf32",)

_SIZED_SCALES = "scale words were drawn to suit the outputs, not from input_data_ranges, for"


def operator_of(row: Row) -> str:
    """Empty if we lack it. op_name is in snake case, but the graph's name in camel case means the same."""
    kit = find_kit(row.cells["op_name"])
    return kit.op.name if kit and kit.op.ttk else ""


def read_case(name: str, row: Row, chip: Chip) -> tuple[Recipe, list[str]]:
    """The recipe, and remarks on what the row left for us to choose."""
    kit = kit_named(operator_of(row))
    op, ttk = kit.op, TTK_OPERATORS[kit.op.name]
    attrs = _attributes(row)
    values = {key: attrs.pop(key) for key in op.input_names if key in attrs}
    inputs = _inputs(row, op.name, op.input_names, values)
    remarks = [_SIZED_SCALES] if any(tensor.source is None for tensor in inputs.values()) else []
    attrs, unstated = ttk.from_row(attrs)
    dtypes = [format_named(word, "an entry of output_dtypes") for word in row.words("output_dtypes")]
    if dtypes and (key := ttk.dtype_attribute):
        attrs[key] = dtypes[0].name
    request = CaseRequest(name, op, kit.stimuli, attrs, inputs)
    call = request.validate(chip)
    _check_outputs(row, call, dtypes)
    _check_layouts(row, op, ttk.layouts(call.attrs))
    return request.recipe(call), remarks + unstated


def _attributes(row: Row) -> dict[str, Any]:
    attrs = row.literal("attributes") or {}
    if not isinstance(attrs, dict) or not all(isinstance(key, str) for key in attrs):
        raise InvalidArgument(f"attributes is {brief(attrs)}; allowed: a dict whose keys are strings")
    return {k: v for k, v in attrs.items() if not k.startswith(_TTK_OWN_KEYS) and k not in _UNDECLARED_KEYS}


def _inputs(row: Row, op: str, names: tuple[str, ...], values: dict[str, Any]) -> dict[str, InputRequest]:
    shapes = shapes_in(row, "input_shapes")
    for name, shape in zip(TTK_OPERATORS[op].absent_inputs, shapes[len(names) :], strict=False):
        if shape is not None:
            raise InvalidArgument(f"input_shapes gives {name}, which is not modelled")
    if not 1 <= len(shapes) <= len(names) + len(TTK_OPERATORS[op].absent_inputs):
        raise InvalidArgument(f"input_shapes has {len(shapes)} entries; {op} takes {', '.join(names)}")
    dtypes = row.words("input_dtypes")
    ranges = _per_tensor(row.literal("input_data_ranges", negative_zero=True)) or [None]
    inputs = {}
    for position, (name, shape) in enumerate(zip(names, shapes, strict=False)):
        if shape is not None:
            with located(f"input {name}"):
                fmt = format_named(_entry(dtypes, position, "input_dtypes"), "its entry of input_dtypes")
                bounds = _entry(ranges, position, "input_data_ranges")
                as_words = holds_words(op, name, fmt)
                inputs[name] = InputRequest(fmt, shape, _source(fmt, shape, bounds, values.get(name), as_words))
    for name, value in values.items():
        if value is not None and name not in inputs:
            raise InvalidArgument(f"the attributes give values to {name}, which input_shapes leaves out")
    return inputs


def _source(fmt: Format, shape: Shape, bounds: object, values: object, as_words: bool) -> Source | None:
    if values is not None:
        return given(values, math.prod(shape), as_words=as_words)
    return constant_scale(bounds) if as_words else ranged(bounds, fmt, math.prod(shape))


def _per_tensor(cell: object) -> list[Any]:
    """A flat tuple of numbers is one tensor's entry."""
    if cell is None:
        return []
    return cell if isinstance(cell, list) and any(isinstance(member, list) for member in cell) else [cell]


def _entry(entries: list[Any], position: int, column: str) -> Any:
    if len(entries) == 1:
        return entries[0]
    if position >= len(entries):
        raise InvalidArgument(f"{column} has no entry for it")
    return entries[position]


def shapes_in(row: Row, column: str) -> list[Shape | None]:
    cell = row.literal(column)
    entries = cell if cell == [None] else _per_tensor(cell)
    with located(column):
        return [None if e is None else checked_shape(e if isinstance(e, list) else [e]) or (1,) for e in entries]


def _check_outputs(row: Row, call: Call[Any], dtypes: list[Format]) -> None:
    shapes = shapes_in(row, "output_shapes")
    outputs = {name: call.outputs[like] for name, like in listed_outputs(call.op.name, call.outputs).items()}
    for column, entries in (("output_shapes", shapes), ("output_dtypes", dtypes)):
        if len(entries) > len(outputs):
            raise InvalidArgument(f"{column} has {len(entries)} entries; {call.op.name} gives {', '.join(outputs)}")
    for (name, output), shape in zip(outputs.items(), shapes, strict=False):
        if shape not in (None, output.shape):
            raise InvalidArgument(f"output_shapes has {shape} for {name}, but the inputs give {output.shape}")
    for (name, output), fmt in zip(outputs.items(), dtypes, strict=False):
        packed = (output.format, fmt) == (UINT64, INT64)  # the same bits
        if fmt != output.format and not packed:
            raise InvalidArgument(f"output_dtypes has {fmt} for {name}, but {call.op.name} gives {output.format}")


def _check_layouts(row: Row, op: Operator[Any], needed: Mapping[str, str]) -> None:
    """The operator knows its layouts from data_format alone, so a row that says otherwise would be misread."""
    for names, column in ((op.input_names, "input_formats"), (op.output_names, "output_formats")):
        for name, layout in zip(names, row.words(column), strict=False) if needed else ():
            if name in needed and layout is not None and str(layout).upper() not in ("ND", needed[name]):
                raise InvalidArgument(
                    f"{name} is stored as {layout}, but data_format {needed[op.input_names[0]]} needs {needed[name]}"
                )
