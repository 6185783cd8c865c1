"""From TTK's arguments and context to a validated call, and from its results to the arrays that TTK expects."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ascend_sim.base.errors import InvalidArgument, not_one_of
from ascend_sim.calls.call import Call
from ascend_sim.calls.evaluate import evaluate
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.profiles import base_of, load_chip
from ascend_sim.numbers.dtypes import Array, from_codes, to_format
from ascend_sim.numbers.formats import INT64, UINT64, Format
from ascend_sim.operators import operator_named
from ascend_sim.vectors.ttk_replay import PLAIN_LAYOUTS, TTK_OPERATORS, VENDOR_SPELLINGS, with_unwritten

PROFILE_VARIABLE = "ASCEND_SIM_TTK_CHIP"

_CHIP_OF_SOC = {"Ascend950": "ascend950", "Ascend910B": "ascend910b", "Ascend910_93": "ascend910b"}


def golden_of(op_name: str) -> Callable[..., Array | list[Array]]:
    """The function that TTK calls with a row's inputs, its attributes and the context."""

    def golden(*inputs: Array | None, **keywords: Any) -> Array | list[Array]:
        results = _goldens(ttk_call(op_name, inputs, keywords), keywords)
        return results if len(results) > 1 else results[0]

    return golden


def ttk_call(op_name: str, inputs: Sequence[Array | None], keywords: Mapping[str, Any]) -> Call[Any]:
    """A keyword that the operator does not declare is ignored, and so is one that names a tensor in `inputs`."""
    op, ttk = operator_named(op_name), TTK_OPERATORS[op_name]
    arguments = {**keywords, **dict(zip((*op.input_names, *ttk.absent_inputs), inputs, strict=False))}
    for name in ttk.absent_inputs:
        if arguments.get(name) is not None:
            raise InvalidArgument(f"{name} is given, which is not modelled")
    attrs = {name: arguments[name] for name in op.attribute_help if arguments.get(name) is not None}
    # The vendor's rows give a dtype attribute that disagrees with output_dtypes, and its scripts follow the latter.
    if ttk.dtype_attribute and (formats := _output_formats(arguments)):
        attrs[ttk.dtype_attribute] = formats[0]
    tensors = {name: arguments.get(name) for name in op.input_names}
    call = op.bind(tensors, attrs, _chip(arguments.get("short_soc_version")))
    _check_layouts(call, arguments)
    return call


def _goldens(call: Call[Any], context: Mapping[str, Any]) -> list[Array]:
    for caution in call.op.cautions(call):
        warnings.warn(caution, stacklevel=3)
    outputs = with_unwritten(call, evaluate(call))
    for (name, (codes, fmt)), wanted in zip(list(outputs.items()), _output_formats(context), strict=False):
        if wanted != fmt and (fmt, wanted) != (UINT64, INT64):
            raise InvalidArgument(f"output_dtypes has {wanted} for {name}, but {call.op.name} gives {fmt}")
        outputs[name] = codes, wanted
    return [_typed(*output) for output in outputs.values()]


def _entries(cell: Any) -> list[Any]:
    return [] if cell is None else list(cell) if isinstance(cell, list | tuple) else [cell]


def _output_formats(context: Mapping[str, Any]) -> list[Format]:
    return [to_format(entry, "an entry of output_dtypes") for entry in _entries(context.get("output_dtypes"))]


def _chip(soc: object) -> Chip:
    by_lower_case = {name.lower(): chip for name, chip in _CHIP_OF_SOC.items()}
    if soc is not None and str(soc).lower() not in by_lower_case:
        raise not_one_of("short_soc_version", soc, _CHIP_OF_SOC)
    running_on = by_lower_case.get(str(soc).lower())
    chip = load_chip(os.environ.get(PROFILE_VARIABLE) or running_on or "ascend950")
    if running_on not in (None, base_of(chip).name):
        raise InvalidArgument(f"{PROFILE_VARIABLE} names a profile of {base_of(chip).name}, but TTK runs on {soc}")
    return chip


def _check_layouts(call: Call[Any], context: Mapping[str, Any]) -> None:
    """TTK passes tensors as they are stored. Read in another layout, they could give a golden of the right shape."""
    needed = TTK_OPERATORS[call.op.name].layouts(call.attrs)
    for names, column in ((call.op.input_names, "input_formats"), (call.op.output_names, "output_formats")):
        for name, layout in zip(names, _entries(context.get(column)), strict=False):
            allowed = ("ND", needed[name]) if name in needed else PLAIN_LAYOUTS
            if layout is not None and str(layout).upper() not in allowed:
                raise not_one_of(f"the format of {name}", layout, allowed)


def _typed(codes: Array, fmt: Format) -> Array:
    if fmt.dtype_from != "ascend_sim" and fmt not in VENDOR_SPELLINGS:
        return from_codes(codes, fmt)
    try:
        import en_dtypes
    except ImportError:
        raise InvalidArgument(f"TTK takes {fmt} as the type of en_dtypes: pip install en_dtypes") from None
    return codes.view(getattr(en_dtypes, VENDOR_SPELLINGS.get(fmt, fmt.name)))
