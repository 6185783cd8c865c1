"""Random convolutions: any geometry, with a few hundred products in each sum."""

import math
from typing import Any

from ascend_sim.calls.call import Call
from ascend_sim.numbers.dtypes import format_of
from ascend_sim.numbers.formats import INT8, UINT64
from ascend_sim.stimulus.probes import Dice
from ascend_sim.stimulus.random_cases import RandomCases, with_types
from ascend_sim.stimulus.seeking import with_short_scales


def _shaped(call: Call[Any], dice: Dice, size: int) -> Call[Any]:
    operand, groups = format_of(call.inputs["x"]), dice.choice((1, 1, 1, 2, 3))
    inward, outward = dice.integer(1, 40), groups * dice.integer(1, min(size // 16, 40) // groups)
    batch, depth = (dice.integer(1, most if size > 100 * outward else 1) for most in (2, 3))
    plane = max(size // (outward * batch * depth), 1)
    height = dice.integer(1, math.isqrt(plane))
    kernel, strides, dilations = (dice.integers(1, most, (3,)) for most in (3, 2, 2))
    pads = dice.integers(0, kernel[:, None] - 1, (3, 2))
    extents = strides * [depth - 1, height - 1, plane // height - 1] + dilations * (kernel - 1) + 1 - pads.sum(axis=1)
    extents += dice.integers(0, strides - 1, (3,))
    types = {
        "x": (operand, (batch, groups * inward, *extents.clip(1).tolist())),
        "filter": (operand, (outward, inward, *kernel.tolist())),
        "scale": (UINT64, (outward,)),
        "bias": (format_of(call.inputs["bias"]), (outward,)),
    }
    windows = {"strides": [1, 1, *strides.tolist()], "dilations": [1, 1, *dilations.tolist()]}
    offset_x = dice.choice((0, dice.integer(-1, 127))) if operand == INT8 else 0  # A lower one is an open question.
    return with_types(call, types, groups=groups, pads=pads.ravel().tolist(), offset_x=offset_x, **windows)


RANDOM = RandomCases(_shaped, with_short_scales)
