"""What the vector unit's quantizers have in common: their types, and operands that run along one axis of x."""

import math
from abc import ABC
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from ascend_sim.calls.arguments import bad_shape, tensor_format
from ascend_sim.calls.call import Call
from ascend_sim.calls.operator import Operator
from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.alu.model import to_float32
from ascend_sim.numbers.dtypes import Array, Shape, format_of
from ascend_sim.numbers.formats import E4M3, E5M2, HIFLOAT8, Format

MAX_RANK = 8


def is_arch35(chip: Chip) -> bool:
    return chip.features.kernel_family == "arch35"


def float8_types(chip: Chip) -> tuple[Format, ...]:
    return (HIFLOAT8, E5M2, E4M3) if is_arch35(chip) else ()


def check_x(x: Array, allowed: Iterable[Format], target: Format, chip: Chip, least_rank: int = 1) -> Format:
    source = tensor_format("x", x, allowed, f"on {chip.name}")
    if not least_rank <= x.ndim <= MAX_RANK or not x.size:
        raise bad_shape("x", x, f"{least_rank} to {MAX_RANK} dimensions, not empty")
    if (source.is_packed or target.is_packed) and x.shape[-1] % 2:
        raise bad_shape("x", x, "an even last dimension, for int4")
    return source


def shape_along(axis: int | None, shape: Shape) -> Shape:
    """Of an operand that broadcasts to x, with an element for each index of this axis."""
    return tuple(size if at == axis else 1 for at, size in enumerate(shape))


@dataclass(frozen=True)
class AlongPlan:
    target: Format
    axes: dict[str, int | None]  # for each operand but x; None where one element serves the whole tensor


AlongPlanT = TypeVar("AlongPlanT", bound=AlongPlan)


def widened(call: Call[AlongPlanT], name: str) -> Array:
    """An input's float32 values, in a shape that broadcasts to x."""
    values = to_float32(np.ascontiguousarray(call.codes(name)), format_of(call.inputs[name]))
    return values if name == "x" else values.reshape(shape_along(call.plan.axes[name], call.lead_type.shape))


def around_the_scale(call: Call[AlongPlanT]) -> Shape:
    """The elements before the scale's axis, along it, and after it."""
    shape, axis = call.lead_type.shape, call.plan.axes[call.op.input_names[1]]
    return (
        (1, 1, math.prod(shape))
        if axis is None
        else (math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :]))
    )


class AlongAnAxis(Operator[AlongPlanT], ABC):
    """An element-wise operator on x, each of whose other inputs is a vector or one element."""

    def follows(self, call: Call[AlongPlanT], name: str) -> tuple[int | None, ...]:
        shape = call.shape_of(name)
        if name not in call.plan.axes:
            return tuple(range(len(shape)))
        return tuple(call.plan.axes[name] if size > 1 else None for size in shape)

    def granule(self, call: Call[AlongPlanT]) -> Shape:
        x = call.inputs["x"]
        return (*(1,) * (x.ndim - 1), 2 if format_of(x).is_packed or call.plan.target.is_packed else 1)
