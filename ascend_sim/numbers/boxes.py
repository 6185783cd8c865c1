"""Cutting a shape into boxes."""

import itertools
import math
from collections.abc import Iterator
from typing import TypeAlias

from ascend_sim.numbers.dtypes import Array, Shape

Box: TypeAlias = tuple[slice, ...]  # one slice per axis, each with a start and a stop, and no step
Index: TypeAlias = tuple[int, ...]


def whole(shape: Shape) -> Box:
    return tuple(slice(0, size) for size in shape)


def crop(tensor: Array, box: Box) -> Array:
    """A view that is an array even at rank 0."""
    return tensor[box] if box else tensor


def box_around(index: Index, shape: Shape, granule: Shape) -> Box:
    """The granule that holds this element."""
    starts = (at - at % step for at, step in zip(index, granule, strict=True))
    return tuple(slice(at, min(at + step, size)) for at, step, size in zip(starts, granule, shape, strict=True))


def box_shape(shape: Shape, granule: Shape, elements: int, first_axis: int | None = None) -> Shape:
    """Of whole granules that hold about this many elements. They fill `first_axis`, then the last axes."""
    steps = [min(step, size) for step, size in zip(granule, shape, strict=True)]
    for axis in sorted(range(len(shape)), key=lambda axis: (axis != first_axis, -axis)):
        steps[axis] = min(shape[axis], steps[axis] * max(1, elements // math.prod(steps)))
        if steps[axis] < shape[axis]:
            break
    return tuple(steps)


def boxes(shape: Shape, steps: Shape) -> Iterator[Box]:
    cuts = (
        [slice(at, min(at + step, size)) for at in range(0, size, step)]
        for size, step in zip(shape, steps, strict=True)
    )
    return itertools.product(*cuts)
