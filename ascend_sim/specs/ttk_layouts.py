"""Rows of a TTK case list that store a tensor in a blocked layout.

Such a tensor's `shapes` entry is its storage shape. The operator sees the one in the `ori` columns.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.base.phrases import brief
from ascend_sim.calls.call import Call
from ascend_sim.chips.chip import Chip
from ascend_sim.numbers.dtypes import Shape
from ascend_sim.operators import operator_named
from ascend_sim.specs.ttk_cells import Row
from ascend_sim.specs.ttk_row import operator_of, read_case, shapes_in
from ascend_sim.stimulus.recipe import Recipe
from ascend_sim.vectors.layouts import LAYOUT_NAMES, Layout, Logical, blocking_of_storage
from ascend_sim.vectors.ttk_replay import PLAIN_LAYOUTS

_CHANNELS_SECOND = ("ND", "NCHW", "NCDHW")
_BLOCKED_FILES = (
    "tensors in a blocked layout are written as NAME.LAYOUT.bin beside the row-major NAME.bin; "
    "name a blocked dump in that way too, for"
)


class UnknownStorage(Exception):
    """The row may be sound, so it is skipped and does not spoil its list. The message follows "skipped 1 row"."""


class _Tensor(NamedTuple):
    name: str
    layout: str
    shape: Shape | None
    ori_layout: str
    ori_shape: Shape | None

    @property
    def blocked(self) -> bool:
        return self.layout not in PLAIN_LAYOUTS


def read_stored_case(name: str, row: Row, chip: Chip) -> tuple[Recipe, list[str]]:
    """As `read_case`, for tensors in any layout."""
    op, cells, blocked = operator_named(operator_of(row)), dict(row.cells), []
    for side, names in (("input", op.input_names), ("output", op.output_names)):
        if all(_layout_name(word) in PLAIN_LAYOUTS for word in row.words(f"{side}_formats")):
            continue
        tensors = list(_tensors(row, side, names))
        blocked += [tensor for tensor in tensors if tensor.blocked]
        cells[f"{side}_shapes"] = repr([t.ori_shape if t.blocked else t.shape for t in tensors])
        cells[f"{side}_formats"] = repr([t.ori_layout if t.blocked else t.layout for t in tensors])
    for tensor in blocked:
        _require_described(tensor)
    recipe, remarks = read_case(name, replace(row, cells=cells), chip)
    if not blocked:
        return recipe, remarks
    call = recipe.validate(chip)
    layouts = {tensor.name: str(_layout_of(tensor, call)) for tensor in blocked}
    return replace(recipe, layouts=layouts), [*remarks, _BLOCKED_FILES]


def _layout_name(word: object) -> str:
    return "ND" if word is None else str(word).strip().upper()


def _tensors(row: Row, side: str, names: tuple[str, ...]) -> Iterator[_Tensor]:
    shapes, ori_shapes = (shapes_in(row, f"{side}_{column}") for column in ("shapes", "ori_shapes"))
    while len(shapes) > len(names) and shapes[-1] is None:
        shapes.pop()
    if len(shapes) > len(names):
        raise InvalidArgument(f"{side}_shapes has {len(shapes)} entries; allowed: one for each of {', '.join(names)}")
    layouts, ori_layouts = (
        words * len(names) if len(words := row.words(f"{side}_{column}")) == 1 else words
        for column in ("formats", "ori_formats")
    )
    for at, name in enumerate(names):
        layout, shape, ori_layout, ori_shape = (
            column[at] if at < len(column) else None for column in (layouts, shapes, ori_layouts, ori_shapes)
        )
        absent = side == "input" and shape is None
        yield _Tensor(name, "ND" if absent else _layout_name(layout), shape, _layout_name(ori_layout), ori_shape)


def _require_described(tensor: _Tensor) -> None:
    if tensor.layout not in LAYOUT_NAMES:
        raise UnknownStorage(f"stored as {brief(tensor.layout)}, which is not among {', '.join(LAYOUT_NAMES)}")
    if tensor.shape is None or tensor.ori_shape is None or tensor.ori_layout not in PLAIN_LAYOUTS:
        raise UnknownStorage(
            f"with {tensor.name} in {tensor.layout}, which needs a storage shape, and a plain one in the ori columns"
        )


def _layout_of(tensor: _Tensor, call: Call[Any]) -> Layout:
    """With the C0 of the row's storage shape, all of which must be what the layout gives."""
    assert tensor.shape is not None
    logical = Logical.of(call, tensor.name)
    try:
        if tensor.layout != "FRACTAL_NZ" and not logical.role.axes and tensor.ori_layout not in _CHANNELS_SECOND:
            raise InvalidArgument(f"only a convolution's tensors are blocked from {tensor.ori_layout}")
        return blocking_of_storage(Layout(tensor.layout), logical, tensor.shape).layout
    except InvalidArgument as error:
        raise UnknownStorage(f"whose {tensor.name} cannot be in {tensor.layout} ({error})") from None
