"""Arrays into the device's layouts and back, with no operator to say what they are."""

from collections.abc import Sequence

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.calls.arguments import as_choice, as_int
from ascend_sim.calls.operator import Role
from ascend_sim.chips.profiles import ChipLike, load_chip
from ascend_sim.numbers.axes import LAYOUTS as DATA_FORMATS
from ascend_sim.numbers.dtypes import Array, Shape, as_tensor, codes_of, format_of, from_codes
from ascend_sim.numbers.formats import Format
from ascend_sim.vectors.declared import as_shape
from ascend_sim.vectors.layouts import (
    FEATURE_LAYOUTS,
    FILTER_LAYOUTS,
    Layout,
    Logical,
    blocking_for,
    blocking_of_storage,
    explaining,
    parse_layout,
    unmerged_blocking,
)
from ascend_sim.vectors.unmerged_filters import refuse_unmerged


def to_layout(
    x: Array, layout: str, *, data_format: str = "NCDHW", groups: int = 1, chip: ChipLike = "ascend950"
) -> Array:
    """`x` as the device stores it, padded with zeros. `layout` is a name, or NAME:C0 as in "FRACTAL_NZ:16".

    `data_format` and `groups` are a convolution's. No layout depends on `chip`.
    """
    tensor, named = as_tensor(x, "x"), parse_layout(layout)
    logical = _logical(format_of(tensor), tensor.shape, named, data_format, groups, chip)
    with explaining(named, "x"):
        return from_codes(blocking_for(named, logical).pack(codes_of(tensor)), logical.format)


def from_layout(
    storage: Array,
    layout: str,
    shape: Sequence[int],
    *,
    data_format: str = "NCDHW",
    groups: int = 1,
    chip: ChipLike = "ascend950",
) -> Array:
    """The tensor of this shape in `storage`, which is flat or has the storage shape. Padding is dropped."""
    tensor, named = as_tensor(storage, "storage"), parse_layout(layout)
    logical = _logical(format_of(tensor), as_shape(shape), named, data_format, groups, chip)
    with explaining(named, "storage"):
        if unmerged := unmerged_blocking(named, logical):
            # Whatever to_layout gave must come back.
            refuse_unmerged(codes_of(tensor), unmerged, logical, even_in_doubt=False)
        return from_codes(blocking_of_storage(named, logical, tensor.shape).unpack(codes_of(tensor)), logical.format)


def _logical(fmt: Format, shape: Shape, layout: Layout, data_format: str, groups: int, chip: ChipLike) -> Logical:
    axes = DATA_FORMATS[as_choice("data_format", data_format, DATA_FORMATS)]
    groups = as_int("groups", groups, 1, max((1, *shape)))
    if len(shape) == 5 and layout.name in FEATURE_LAYOUTS:
        role = Role("features", axes.data)
    elif len(shape) == 5 and layout.name in FILTER_LAYOUTS:
        role = Role("filter", axes.filter, groups)
    elif data_format != "NCDHW":
        raise InvalidArgument(f"data_format is {data_format!r}, which needs five dimensions and a convolution's layout")
    else:
        role = Role("other", groups=groups)
    if groups > 1 and layout.name not in FILTER_LAYOUTS:
        raise InvalidArgument(f"groups is {groups}, but only a filter's layout depends on it")
    return Logical(fmt, shape, role, load_chip(chip))
