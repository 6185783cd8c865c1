"""Inputs on which the SHLO and nGraph sources have undefined behaviour."""

from collections.abc import Mapping

import numpy as np

from ascend_sim.dtypes import Array, Shape
from ascend_sim.errors import UndefinedResult
from ascend_sim.formats import Format

NAN_TO_INTEGER = "a NaN is converted to an integer"
OUT_OF_RANGE = "the clamped value does not fit the integer type"
DIFFERENCE_OVERFLOWS = "x - zero_point overflows int32"


def outside(integers: Array, fmt: Format) -> Array:
    low, high = fmt.integer_range
    return (integers < low) | (integers > high)


def refuse_undefined(shape: Shape, causes: Mapping[str, Array]) -> None:
    """Raise for the first element that any mask marks. The masks are flat, in row-major order."""
    firsts = {reason: int(mask.argmax()) for reason, mask in causes.items() if mask.any()}
    if firsts:
        reason = min(firsts, key=firsts.__getitem__)
        raise UndefinedResult(tuple(int(i) for i in np.unravel_index(firsts[reason], shape)), reason)
