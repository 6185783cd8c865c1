"""A group is a block of a tensor, with one size for each axis. A row is a block of the sizes (1, ..., 1, n).

No open question concerns this unit.
"""

from typing import Literal, TypeAlias

import numpy as np

from ascend_sim.datapath.forked import Signal
from ascend_sim.datapath.paths import Datapath
from ascend_sim.datapath.stages import Stage, stage
from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.numbers.formats import Format
from ascend_sim.numbers.values import decode, sign_bit

Extreme: TypeAlias = Literal["amax", "hi", "lo"]  # the largest magnitude, the largest value, the smallest


@stage("group.magnitudes")
def magnitudes(codes: Array, fmt: Format) -> Array:
    """The codes without their sign. In their order NaN > inf > every finite value."""
    return codes & codes.dtype.type(sign_bit(fmt) - 1)


@stage("group.order")
def order(codes: Array, fmt: Format) -> Array:
    """Unsigned keys in the order of the values. -0 is below +0, and a NaN of either sign is above all."""
    sign, ones = codes.dtype.type(sign_bit(fmt)), ~codes.dtype.type(0)
    is_nan = codes & ~sign > sign - codes.dtype.type(2**fmt.fraction_bits)
    return np.where(is_nan, ones, np.where(codes < sign, codes | sign, ~codes))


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


def extreme(which: Extreme, codes: Array, fmt: Format, block: Shape) -> Array:
    """Its value in each block of IEEE codes. Any NaN gives NaN."""
    if which == "amax":
        return decode(maximum(magnitudes(codes, fmt), block), fmt)
    sign = codes.dtype.type(sign_bit(fmt))
    if which == "lo":
        return -extreme("hi", codes ^ sign, fmt, block)
    keys = maximum(order(codes, fmt), block)
    return decode(np.where(keys < sign, ~keys, keys ^ sign), fmt)


def spread(dp: Datapath, per_block: Signal, shape: Shape, block: Shape, step: Stage[..., Array] = repeat) -> Signal:
    return dp.moved(per_block, lambda each: step(each, shape, block))
