"""Scale words for a convolution whose inputs TTK drew.

TTK draws the scale as plain integers. As words they are all but zero, and so would every output be.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ascend_sim.dtypes import Array, format_of, from_codes
from ascend_sim.ops import Call
from ascend_sim.specs.ttk_data import constant_scale
from ascend_sim.stimulus.defaults import Case
from ascend_sim.stimulus.patterns import Values
from ascend_sim.stimulus.recipe import Draw
from ascend_sim.stimulus.source import Source

_SAMPLE = 1024
_EXPONENT_FIELD = 0x7F800000
_WORD_BITS = 47


def with_scale_words(call: Call[Any], context: Mapping[str, Any]) -> Array:
    """The call's scale if it holds words already. Otherwise the words that `gen` would choose for such a row."""
    scale, codes = call.inputs["scale"], call.codes("scale")
    if not (codes >> _WORD_BITS).any() and (codes & _EXPONENT_FIELD).any():
        return scale
    operands = {name: _sample(call, name) for name in call.inputs if name != "scale"}
    source = _constant(call, context.get("input_ranges")) or Case(call, operands).default("scale")
    draw = Draw(0, str(context.get("testcase_name", "")), "scale", format_of(scale), scale.shape, call)
    return from_codes(source.codes(draw, 0, scale.size), draw.format)


def _constant(call: Call[Any], ranges: Any) -> Source | None:
    position = 0 if not ranges or len(ranges) == 1 else call.op.input_names.index("scale")
    bounds = ranges[position] if ranges and position < len(ranges) else None
    if not isinstance(bounds, list | tuple):
        return None
    return constant_scale([None if bound is None else float(bound) for bound in bounds])


def _sample(call: Call[Any], name: str) -> Source:
    codes, fmt = call.codes(name), format_of(call.inputs[name])
    count = min(codes.size, _SAMPLE)
    return Values(tuple(fmt.hex(code) for code in codes.flat[np.arange(count) * codes.size // count]))
