"""A group is a block of a tensor, with one size for each axis. A row is a block of the sizes (1, ..., 1, n).

No open question concerns this unit.
"""

import numpy as np

from ascend_sim.datapath.forked import Signal
from ascend_sim.datapath.paths import Datapath
from ascend_sim.datapath.stages import Stage, stage
from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.numbers.formats import Format
from ascend_sim.numbers.values import sign_bit


@stage("group.magnitudes")
def magnitudes(codes: Array, fmt: Format) -> Array:
    """The codes without their sign. In their order NaN > inf > every finite value."""
    return codes & codes.dtype.type(sign_bit(fmt) - 1)


@stage("group.maximum")
def maximum(keys: Array, block: Shape) -> Array:
    """The largest in each block. A tail block has only the elements that exist."""
    for axis, step in reversed(list(enumerate(block))):
        if step > 1:
            keys = np.maximum.reduceat(keys, np.arange(0, keys.shape[axis], step), axis=axis)
    return keys


@stage("group.spread")
def repeat(per_block: Array, shape: Shape, block: Shape) -> Array:
    """Give each element the value of its block."""
    for axis, (size, step) in enumerate(zip(shape, block, strict=True)):
        if step > 1:
            per_block = np.repeat(per_block, np.diff(np.arange(0, size, step), append=size), axis=axis)
    return per_block


def spread(dp: Datapath, per_block: Signal, shape: Shape, block: Shape, step: Stage[..., Array] = repeat) -> Signal:
    return dp.moved(per_block, lambda each: step(each, shape, block))
