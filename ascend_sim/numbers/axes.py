"""Orders of axes, and those in which a convolution's tensors come."""

from typing import NamedTuple

from ascend_sim.numbers.dtypes import Shape


class Layout(NamedTuple):
    """The transpositions that bring x and y to NCDHW, and the filter to (Cout, Ci, Kd, Kh, Kw)."""

    data: Shape
    filter: Shape


LAYOUTS = {"NCDHW": Layout((0, 1, 2, 3, 4), (0, 1, 2, 3, 4)), "NDHWC": Layout((0, 4, 1, 2, 3), (4, 3, 0, 1, 2))}


def reorder(values: Shape, axes: Shape) -> Shape:
    return tuple(values[axis] for axis in axes)


def inverse(axes: Shape) -> Shape:
    return tuple(axes.index(axis) for axis in range(len(axes)))
