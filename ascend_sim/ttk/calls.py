"""From TTK's arguments and context to a validated call, and from its results to the arrays that TTK expects."""

import functools
import os
import warnings
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from ascend_sim.base.errors import InvalidArgument, not_one_of
from ascend_sim.calls.call import Call
from ascend_sim.calls.evaluate import evaluate
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.profiles import base_of, load_chip
from ascend_sim.numbers.dtypes import Array, from_codes, to_format
from ascend_sim.numbers.formats import INT64, UINT64, Format
from ascend_sim.operators import bind, operator_named
from ascend_sim.vectors.ttk_replay import PLAIN_LAYOUTS, TTK_OPERATORS

PROFILE_VARIABLE = "ASCEND_SIM_TTK_CHIP"

_CHIP_OF_SOC = {"Ascend950": "ascend950", "Ascend910B": "ascend910b", "Ascend910_93": "ascend910b"}

_Result = TypeVar("_Result")


def taking_input_values(op_name: str) -> Callable[[Callable[..., _Result]], Callable[..., _Result]]:
    """An attribute that names an input would clash with the tensor itself, so it moves to `input_values`."""

    def decorate(function: Callable[..., _Result]) -> Callable[..., _Result]:
        @functools.wraps(function)
        def called(*inputs: Any, **keywords: Any) -> _Result:
            names = operator_named(op_name).input_names[: len(inputs)]
            values = {name: keywords.pop(name) for name in names if name in keywords}
            return function(*inputs, **keywords, input_values=values)

        return called

    return decorate


def ttk_call(op_name: str, arguments: Mapping[str, Any]) -> Call[Any]:
    """`arguments` holds inputs, attributes and context alike. What the operator does not declare is ignored."""
    op = operator_named(op_name)
    attrs = {name: arguments[name] for name in op.attribute_help if arguments.get(name) is not None}
    # The vendor's rows give a dtype attribute that disagrees with output_dtypes, and its scripts follow the latter.
    if (attribute := TTK_OPERATORS[op.name].dtype_attribute) and (formats := _output_formats(arguments)):
        attrs[attribute] = formats[0]
    inputs = {name: arguments.get(name) for name in op.input_names}
    call = bind(op.name, inputs, attrs, _chip(arguments.get("short_soc_version")))
    _check_layouts(call, arguments)
    return call


def goldens(call: Call[Any], context: Mapping[str, Any]) -> list[Array]:
    formats = {name: output.format for name, output in call.outputs.items()}
    for name, wanted in zip(call.outputs, _output_formats(context), strict=False):
        if wanted != formats[name] and (formats[name], wanted) != (UINT64, INT64):
            raise InvalidArgument(f"output_dtypes has {wanted} for {name}, but {call.op.name} gives {formats[name]}")
        formats[name] = wanted
    for caution in call.op.cautions(call):
        warnings.warn(caution, stacklevel=3)
    codes = evaluate(call)
    return [_typed(codes[name], fmt) for name, fmt in formats.items()]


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
    if fmt.dtype_from != "ascend_sim":
        return from_codes(codes, fmt)
    try:
        import en_dtypes
    except ImportError:
        raise InvalidArgument(f"TTK takes {fmt} as the type of en_dtypes: pip install en_dtypes") from None
    return codes.view(getattr(en_dtypes, fmt.name))
