"""The numbers by which the vendor's dumps name a layout, and undoing one where no operator says what a tensor is."""

import math

import numpy as np

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.calls.operator import Role
from ascend_sim.chips.profiles import load_chip
from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.numbers.formats import Format
from ascend_sim.vectors.declared import require_possible_shape
from ascend_sim.vectors.layouts import (
    Blocking,
    Layout,
    Logical,
    blocking_for,
    explaining,
)

PLAIN = {0: "NCHW", 1: "NHWC", 2: "ND", 16: "HWCN", 27: "NDHWC", 30: "NCDHW", 31: "DHWCN", 35: "NC", 47: "NCL"}
_BLOCKED = {3: "NC1HWC0", 4: "FRACTAL_Z", 32: "NDC1HWC0", 33: "FRACTAL_Z_3D"}
_BLOCKED |= dict.fromkeys((29, 50, 51, 52, 53, 54), "FRACTAL_NZ")
# The orders in which a blocked tensor's logical shape may be given.
_ORDERS = {
    "NC1HWC0": ("NCHW", "NHWC"),
    "NDC1HWC0": ("NCDHW", "NDHWC"),
    "FRACTAL_Z": ("NCHW", "HWCN", "NHWC"),
    "FRACTAL_Z_3D": ("NCDHW", "DHWCN", "NDHWC"),
}


def blocked_layout(number: int, storage_shape: Shape) -> Layout | None:
    """None for a row-major one."""
    if number in PLAIN:
        return None
    if number not in _BLOCKED:
        raise InvalidArgument(f"its layout is format number {number}, which is not read")
    if len(storage_shape) < 2:
        raise InvalidArgument(f"its shape, {list(storage_shape)}, is not one of {_BLOCKED[number]}")
    return Layout(_BLOCKED[number], storage_shape[-1])


def stored_blocking(layout: Layout, tensor: Logical, storage_shape: Shape) -> Blocking:
    with explaining(layout, "the tensor"):
        blocking = blocking_for(layout, tensor)
        if not _is_same_storage(blocking, storage_shape):
            raise InvalidArgument(
                f"{list(tensor.shape)} would be stored as {list(blocking.storage_shape)}, not {list(storage_shape)}"
            )
    return blocking


def _is_same_storage(blocking: Blocking, shape: Shape) -> bool:
    own = blocking.storage_shape
    if blocking.layout.name in _ORDERS:
        return own == shape
    # Tools may join a matrix's padded rows into one axis, or add axes of size 1. The bytes are the same.
    return _squeezed(shape) in (_squeezed(own), _squeezed((*own[:-3], math.prod(own[-3:-1]), own[-1])))


def _squeezed(shape: Shape) -> Shape:
    return tuple(size for size in shape if size != 1)


def unblocked(storage: Array, fmt: Format, layout: Layout, shape: Shape, groups: int = 1, order: str = "") -> Array:
    """The codes in `shape`. Unless `order` names its axes, every order that fits must give the same tensor."""
    require_possible_shape(shape)
    orders = _ORDERS.get(layout.name, ("",))
    readings: dict[str, Array] = {}
    refusals = []
    for each in [order] if order in orders else orders:
        axes = tuple(each.index(letter) for letter in "NCDHW" if letter in each)
        tensor = Logical(fmt, shape, Role("operand", axes, groups), load_chip("ascend950"))
        try:
            readings[each] = stored_blocking(layout, tensor, storage.shape).unpack(storage)
        except InvalidArgument as error:
            refusals.append(error)
    if not readings:
        raise refusals[0]
    first, *others = readings.values()
    if not all(np.array_equal(first, other) for other in others):
        raise InvalidArgument(
            f"it is in {layout.name}, and the file does not say whether {list(shape)} is {' or '.join(readings)}"
        )
    return first
