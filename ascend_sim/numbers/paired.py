"""The paired layout of MX scales: block j lies at j // 2 on its axis, and at j % 2 on one more axis at the end.

An odd number of blocks leaves a spare slot. `axis` counts from 0, in the tensor that is scaled.
"""

import numpy as np

from ascend_sim.numbers.dtypes import Array, Shape

MX_BLOCK = 32  # the elements that share a scale, unless an attribute says otherwise


def paired_shape(shape: Shape, axis: int, blocksize: int = MX_BLOCK) -> Shape:
    """Of the scales of a tensor of this shape."""
    return (*shape[:axis], -(-shape[axis] // (2 * blocksize)), *shape[axis + 1 :], 2)


def with_spare_slot(plain: Array, axis: int) -> Array:
    """Zeros make the number of blocks even."""
    return np.pad(plain, [(0, size % 2 * (each == axis)) for each, size in enumerate(plain.shape)])


def to_paired(plain: Array, axis: int) -> Array:
    """From one code for each block. A spare slot is 0."""
    even = with_spare_slot(plain, axis)
    split = even.reshape(*even.shape[:axis], even.shape[axis] // 2, 2, *even.shape[axis + 1 :])
    return np.moveaxis(split, axis + 1, -1)


def from_paired(paired: Array, axis: int) -> Array:
    """One code for each block, and last any spare slot."""
    shape = paired.shape
    return np.moveaxis(paired, -1, axis + 1).reshape(*shape[:axis], 2 * shape[axis], *shape[axis + 1 : -1])
