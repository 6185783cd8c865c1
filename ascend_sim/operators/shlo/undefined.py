"""Inputs on which the SHLO and nGraph sources have undefined behaviour."""

from collections.abc import Mapping

import numpy as np

from ascend_sim.base.errors import UndefinedResult
from ascend_sim.calls.arguments import as_choice
from ascend_sim.calls.call import Attrs
from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.numbers.formats import Format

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


UNDEFINED_HELP = {"on_undefined": "raise, or x86 for what g++ -O2 gives where the source has undefined behaviour"}


def wants_x86(attrs: Attrs) -> bool:
    return as_choice("on_undefined", attrs["on_undefined"], ("raise", "x86")) == "x86"


def undefined_attribute(x86: bool) -> Attrs:
    """The default is left out, so that a manifest holds only the framework's own attributes."""
    return {"on_undefined": "x86"} if x86 else {}
