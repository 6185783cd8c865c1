"""Scale words for a call whose inputs TTK drew.

TTK draws the scale as plain integers. As words they are all but zero, and so would every output be.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ascend_sim.calls.call import Call
from ascend_sim.numbers.dtypes import Array, format_of, from_codes
from ascend_sim.operators import kit_named
from ascend_sim.specs.ttk_data import constant_scale, drawn_span, given
from ascend_sim.stimulus.defaults import Case
from ascend_sim.stimulus.patterns import Values
from ascend_sim.stimulus.recipe import Draw
from ascend_sim.stimulus.source import Source, located
from ascend_sim.ttk.calls import ttk_call
from ascend_sim.vectors.ttk_replay import holds_words

_SAMPLE = 1024
_EXPONENT_FIELD = 0x7F800000
_WORD_BITS = 47


def hook_of(op_name: str) -> Callable[..., list[Array | None]]:
    """The function to which TTK gives a row's inputs before it uses them."""

    def hook(*inputs: Array | None, **keywords: Any) -> list[Array | None]:
        call, hooked = ttk_call(op_name, inputs, keywords), list(inputs)
        if holds_words(op_name, "scale", format_of(call.inputs["scale"])):
            hooked[call.op.input_names.index("scale")] = _with_scale_words(call, keywords, keywords.get("scale"))
        return hooked

    return hook


def _with_scale_words(call: Call[Any], context: Mapping[str, Any], values: object = None) -> Array:
    """The call's scale if it holds words already. Otherwise the words that `gen` would choose for such a row.

    `values` is the row's attribute `scale`. TTK may pass it on, or only fill the tensor with it.
    """
    scale, codes = call.inputs["scale"], call.codes("scale")
    if values is None and not (codes >> _WORD_BITS).any() and (codes & _EXPONENT_FIELD).any():
        return scale
    bounds, integers = _range(call, context.get("input_ranges")), codes.view(np.int64)
    if values is None and not _may_be_drawn(integers, bounds):
        values = integers
    if values is not None:
        with located("input scale"):
            source = given(np.asarray(values, object).tolist(), scale.size, as_words=True)
    else:
        operands = {name: _sample(call, name) for name in call.inputs if name != "scale"}
        source = constant_scale(bounds) or Case(call, operands, kit_named(call.op.name).stimuli).default("scale")
    draw = Draw(0, str(context.get("testcase_name", "")), "scale", format_of(scale), scale.shape, call)
    return from_codes(source.codes(draw, 0, scale.size), draw.format)


def _range(call: Call[Any], ranges: Any) -> list[float | None] | None:
    position = 0 if not ranges or len(ranges) == 1 else call.op.input_names.index("scale")
    bounds = ranges[position] if ranges and position < len(ranges) else None
    if not isinstance(bounds, list | tuple):
        return None
    return [None if bound is None else float(bound) for bound in bounds]


def _may_be_drawn(integers: Array, bounds: object) -> bool:
    """A draw stays in its range and has both ends planted. A 0 counts as drawn too: truncation makes many."""
    low, high = drawn_span(bounds)
    if not (math.isfinite(low) and math.isfinite(high)):
        return True
    low, high, least, most = math.trunc(low), math.trunc(high), int(integers.min()), int(integers.max())
    return low <= least and most <= high and ((least, most) == (low, high) or not integers.all())


def _sample(call: Call[Any], name: str) -> Source:
    codes, fmt = call.codes(name), format_of(call.inputs[name])
    count = min(codes.size, _SAMPLE)
    return Values(tuple(fmt.hex(code) for code in codes.flat[np.arange(count) * codes.size // count]))
