"""The device's blocked layouts: which tensors they fit, and where each element goes.

Each one pads a tensor with zeros to whole blocks, splits the padded axes into (block, place in it), and reorders them.
"""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ascend_sim.base.errors import InvalidArgument, not_one_of
from ascend_sim.calls.arguments import as_int
from ascend_sim.calls.call import Call
from ascend_sim.calls.operator import Role
from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.accumulate.model import K0, N0
from ascend_sim.numbers.axes import inverse, reorder
from ascend_sim.numbers.dtypes import Array, Shape, format_of
from ascend_sim.numbers.formats import Format
from ascend_sim.vectors.declared import require_possible_shape

MAX_C0 = 1024

_MATRIX = "FRACTAL_NZ"
# With the rank of a tensor that is no convolution's. Those of rank 4 are the others with a depth of 1.
FEATURE_LAYOUTS = {"NC1HWC0": 4, "NDC1HWC0": 5}
FILTER_LAYOUTS = {"FRACTAL_Z": 4, "FRACTAL_Z_3D": 5}
LAYOUT_NAMES = (_MATRIX, *FEATURE_LAYOUTS, *FILTER_LAYOUTS)

_RANKS = FEATURE_LAYOUTS | FILTER_LAYOUTS
_LAYOUTS_OF_KIND = {"features": FEATURE_LAYOUTS, "filter": FILTER_LAYOUTS}
_BLOCK_BITS = 256
_ACCUMULATOR_C0 = 16
_USUAL_C0 = (16, 32, 8, 64)


class Layout(NamedTuple):
    """As a user names one. With no `c0`, it comes from a file's storage shape or from the tensor's type."""

    name: str
    c0: int | None = None

    def __str__(self) -> str:
        return self.name if self.c0 is None else f"{self.name}:{self.c0}"


class Logical(NamedTuple):
    """A tensor as its operator sees it: all that a layout depends on."""

    format: Format
    shape: Shape
    role: Role
    chip: Chip

    @classmethod
    def of(cls, call: Call[Any], name: str) -> "Logical":
        fmt, shape = call.outputs.get(name) or (format_of(call.inputs[name]), call.inputs[name].shape)
        return cls(fmt, shape, call.op.role(call, name), call.chip)


@dataclass(frozen=True)
class Blocking:
    """One tensor in one layout."""

    layout: Layout  # with its C0
    shape: Shape
    storage_shape: Shape
    axes: Shape  # that put the tensor in the order of `padded`
    grouped: Shape  # the tensor in that order, with a filter's groups as an axis in front
    padded: Shape
    split: Shape  # `padded`, with two axes for each one that is cut into blocks
    order: Shape  # of `split` in storage
    groups_per_pack: int = 1

    def pack(self, codes: Array) -> Array:
        padded = np.zeros(self.padded, codes.dtype)
        for logical, place in self._parts(codes, padded):
            place[...] = logical
        return np.ascontiguousarray(padded.reshape(self.split).transpose(self.order)).reshape(self.storage_shape)

    def unpack(self, storage: Array) -> Array:
        """Whatever the padding holds is dropped."""
        split = storage.reshape(reorder(self.split, self.order)).transpose(inverse(self.order))
        codes = np.empty(self.shape, storage.dtype)
        for logical, place in self._parts(codes, split.reshape(self.padded)):
            logical[...] = place
        return codes

    def _parts(self, codes: Array, padded: Array) -> list[tuple[Array, Array]]:
        """Views of the same elements in both. The groups of a pack lie along its diagonal."""
        grouped = codes.transpose(self.axes).reshape(self.grouped)  # a view, as this only splits or adds axes
        if self.groups_per_pack == 1:
            return [(grouped, padded[tuple(map(slice, self.grouped))])]
        _, outputs, inputs, *_ = self.grouped
        parts = []
        for slot in range(self.groups_per_pack):
            members = grouped[slot :: self.groups_per_pack]
            rows, columns = (slice(slot * size, (slot + 1) * size) for size in (outputs, inputs))
            parts.append((members, padded[: len(members), rows, columns]))
        return parts


def parse_layout(text: object, argument: str = "the layout") -> Layout:
    """LAYOUT or LAYOUT:C0, in any letter case."""
    name, colon, c0 = (part.strip() for part in text.partition(":")) if isinstance(text, str) else (text, "", "")
    if not isinstance(name, str) or name.upper() not in LAYOUT_NAMES:
        raise not_one_of(argument, name, LAYOUT_NAMES)
    if not colon:
        return Layout(name.upper())
    return Layout(
        name.upper(), as_int(f"C0 of {argument}", int(c0) if re.fullmatch("[0-9]{1,9}", c0) else c0, 1, MAX_C0)
    )


@contextmanager
def explaining(layout: Layout, tensor_name: str) -> Iterator[None]:
    """This module's errors give only the reason."""
    try:
        yield
    except InvalidArgument as error:
        raise InvalidArgument(f"{tensor_name} cannot be in {layout}: {error}") from None


def misfit(name: str, tensor: Logical) -> str | None:
    """Why the tensor cannot have this layout, whatever C0 is."""
    kind, rank = tensor.role.kind, len(tensor.shape)
    if kind in _LAYOUTS_OF_KIND:
        if name not in _LAYOUTS_OF_KIND[kind]:
            return f"a convolution keeps it as {' or '.join(_LAYOUTS_OF_KIND[kind])}"
        if _RANKS[name] == 4 and reorder(tensor.shape, tensor.role.axes)[2] != 1:
            return "its depth is not 1"
    elif rank < 2 if name == _MATRIX else rank != _RANKS[name]:
        return f"it has rank {rank}, and the layout needs {_RANKS.get(name, '2 or more')}"
    return None


def blocking_for(layout: Layout, tensor: Logical) -> Blocking:
    if reason := misfit(layout.name, tensor):
        raise InvalidArgument(reason)
    c0 = as_int("C0", _default_c0(layout.name, tensor) if layout.c0 is None else layout.c0, 1, MAX_C0)
    build = _matrix if layout.name == _MATRIX else _features if layout.name in FEATURE_LAYOUTS else _filter
    blocking = build(Layout(layout.name, c0), tensor)
    require_possible_shape(blocking.storage_shape)
    return blocking


def blocking_of_storage(layout: Layout, tensor: Logical, storage_shape: Shape) -> Blocking:
    """For an array that has a shape of its own. Unless it is flat, its last axis is C0."""
    flat = len(storage_shape) < 2
    if layout.c0 is None and len(storage_shape) >= 4 and 1 <= storage_shape[-1] <= MAX_C0:
        layout = layout._replace(c0=storage_shape[-1])
    blocking = blocking_for(layout, tensor)
    if storage_shape != ((math.prod(blocking.storage_shape),) if flat else blocking.storage_shape):
        raise InvalidArgument(
            f"the array has shape {list(storage_shape)}, where {list(tensor.shape)} in {blocking.layout} "
            f"has {list(blocking.storage_shape)}"
        )
    return blocking


def unmerged_blocking(layout: Layout, tensor: Logical) -> Blocking | None:
    """A filter with each group in a pack of its own, if that is not how the layout stores it."""
    if tensor.role.groups == 1 or (merged := blocking_for(layout, tensor)).groups_per_pack == 1:
        return None
    return _filter(merged.layout, tensor, merge=False)


def may_be_fractals(layout: Layout, shape: Shape) -> bool:
    """Whether an array that passes for a batch of small matrices may be one matrix that is in this layout already."""
    return layout.name == _MATRIX and len(shape) >= 4 and shape[-2] == N0 and shape[-1] in (layout.c0, *_USUAL_C0)


def usual_blockings(tensor: Logical) -> list[Blocking]:
    """Those in which a device may well have left the tensor, the likeliest first."""
    found: dict[Layout, Blocking] = {}
    for c0 in (None, *_USUAL_C0):
        for name in reversed(LAYOUT_NAMES):
            if name not in FILTER_LAYOUTS or tensor.role.kind == "filter":
                try:
                    blocking = blocking_for(Layout(name, c0), tensor)
                except InvalidArgument:
                    continue
                found.setdefault(blocking.layout, blocking)
    return list(found.values())


def _default_c0(name: str, tensor: Logical) -> int:
    """A block is 32 bytes. The vendor's scripts disagree on the types that are refused here."""
    bits, kind = tensor.format.bits, tensor.role.kind
    if name == _MATRIX and kind == "accumulator":
        return _ACCUMULATOR_C0
    if bits in (8, 16) or (name == _MATRIX and (bits == 4 or (bits == 32 and kind == "operand"))):
        return _BLOCK_BITS // bits
    raise InvalidArgument(f"no public rule gives C0 for this {tensor.format} tensor; give it, as in {name}:16")


def _blocks(size: int, block: int) -> int:
    return -(-size // block)


def _matrix(layout: Layout, tensor: Logical) -> Blocking:
    assert layout.c0
    (*batch, rows, columns), c0, at = tensor.shape, layout.c0, len(tensor.shape) - 2
    m1, n1 = _blocks(rows, N0), _blocks(columns, c0)
    return Blocking(
        layout,
        tensor.shape,
        storage_shape=(*batch, n1, m1, N0, c0),
        axes=tuple(range(at + 2)),
        grouped=tensor.shape,
        padded=(*batch, m1 * N0, n1 * c0),
        split=(*batch, m1 * N0, n1, c0),
        order=(*range(at), at + 1, at, at + 2),
    )


def _channels_second(tensor: Logical) -> tuple[Shape, Shape]:
    """The axes that give NCDHW or NCHW, and the five sizes."""
    axes = tensor.role.axes or tuple(range(len(tensor.shape)))
    sizes = reorder(tensor.shape, axes)
    return axes, sizes if len(sizes) == 5 else (*sizes[:2], 1, *sizes[2:])


def _features(layout: Layout, tensor: Logical) -> Blocking:
    assert layout.c0
    (axes, (n, c, d, h, w)), c0 = _channels_second(tensor), layout.c0
    c1 = _blocks(c, c0)
    return Blocking(
        layout,
        tensor.shape,
        storage_shape=(n, d, c1, h, w, c0) if _RANKS[layout.name] == 5 else (n, c1, h, w, c0),
        axes=axes,
        grouped=(n, c, d, h, w),
        padded=(n, c1 * c0, d, h, w),
        split=(n, c1, c0, d, h, w),
        order=(0, 3, 1, 4, 5, 2),
    )


def _filter(layout: Layout, tensor: Logical, merge: bool = True) -> Blocking:
    assert layout.c0
    (axes, (all_outputs, inputs, *kernel)), c0, groups = _channels_second(tensor), layout.c0, tensor.role.groups
    outputs, taps, merged = all_outputs // groups, math.prod(kernel), 1
    if groups > 1:
        if all_outputs % groups or not all_outputs * inputs:
            raise InvalidArgument(f"its {all_outputs} by {inputs} channels do not make {groups} groups")
        if (tensor.format.bits, c0) != (8, K0):
            raise InvalidArgument(f"how groups merge is known only for 8-bit filters with C0 {K0}")
        if merge:  # Whether a pack fits the chip's buffer bears on the sum alone, and not on storage.
            merged = min(groups, math.lcm(math.lcm(inputs, c0) // inputs, math.lcm(outputs, N0) // outputs))
    packs, c1, n1 = _blocks(groups, merged), _blocks(merged * inputs, c0), _blocks(merged * outputs, N0)
    return Blocking(
        layout,
        tensor.shape,
        storage_shape=(packs * c1 * taps, n1, N0, c0),
        axes=axes,
        grouped=(groups, outputs, inputs, *kernel),
        padded=(packs, n1 * N0, c1 * c0, *kernel),
        split=(packs, n1 * N0, c1, c0, *kernel),
        order=(0, 4, 2, 5, 6, 1, 3),
        groups_per_pack=merged,
    )
