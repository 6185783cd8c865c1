"""The modes of an operator that a block implements, and calls that show what those modes can reach."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.calls.call import Call
from ascend_sim.chips.chip import Chip
from ascend_sim.numbers.dtypes import format_of, from_codes, placeholder
from ascend_sim.operators import directed_cases
from ascend_sim.stimulus.recipe import Draw, Recipe

_ABSENT = "none"
_MOST_WORK = 1 << 22  # of a case that lends only its shape


def types_of(call: Call[Any]) -> str:
    sources = (format_of(call.inputs[name]).name for name in call.op.required_inputs)
    return f"{' and '.join(sources)} to {call.lead_type.format}"


def switches_of(call: Call[Any]) -> dict[str, str]:
    """Its optional inputs and its named choices. A number, such as a stride, is data that any block must take."""
    optional = (name for name in call.op.input_names if name not in call.op.required_inputs)
    given = {name: format_of(call.inputs[name]).name if name in call.inputs else _ABSENT for name in optional}
    attrs = {name: call.attrs.get(name) for name in call.op.attribute_help}
    chosen = {name: each for name, each in attrs.items() if each is None or isinstance(each, bool | str)}
    return given | {name: str(each).lower() for name, each in chosen.items() if each != call.lead_type.format.name}


class Scope:
    """For each combination of types that these calls of one operator have, the switches that they set."""

    def __init__(self, calls: Iterable[Call[Any]]) -> None:
        self.modes: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        self.models: dict[str, Call[Any]] = {}
        for call in calls:
            self.models.setdefault(types_of(call), call)
            mode = self.modes[types_of(call)]
            for name, value in switches_of(call).items():
                mode[name].add(value)

    def __contains__(self, call: Call[Any]) -> bool:
        if (mode := self.modes.get(types_of(call))) is None:
            return False
        return all(name not in mode or value in mode[name] for name, value in switches_of(call).items())

    def described(self) -> list[str]:
        return [
            "; ".join([types, *(f"{name} {' or '.join(sorted(values))}" for name, values in mode.items())])
            for types, mode in self.modes.items()
        ]

    def witnesses(self, op: str, chip: Chip) -> Iterator[Call[Any]]:
        """The directed cases in its modes. Then the others, carried over: their data, or else their shape."""
        planned = [(recipe, recipe.validate(chip)) for recipe in directed_cases([op], chip)]
        shapes = set[str]()
        for recipe, call in planned:
            if call in self:
                yield _drawn(recipe, call)
            elif model := self.models.get(types_of(call)):
                yield from self._carried(_drawn(recipe, call), model)
            elif (shape := repr([x.shape for x in call.inputs.values()])) not in shapes and call.work <= _MOST_WORK:
                shapes.add(shape)
                yield from self._carried(call, next(iter(self.models.values())))

    def _carried(self, call: Call[Any], model: Call[Any]) -> Iterator[Call[Any]]:
        """With the model's types and switches, if the operator allows that. An input that changes type is zeros."""
        inputs = {}
        for name, own in model.inputs.items():
            given = call.inputs.get(name)
            shape = own.shape if given is None else given.shape
            inputs[name] = (
                given if given is not None and given.dtype == own.dtype else placeholder(format_of(own), shape)
            )
        is_retyped, switches = types_of(call) != types_of(model), switches_of(model)
        kept = {
            name: each
            for name, each in call.attrs.items()
            if isinstance(each, list) or not (is_retyped or name in switches)
        }
        with suppress(InvalidArgument):
            if (carried := call.op.bind(inputs, model.attrs | kept, call.chip)) in self:
                yield carried


def _drawn(recipe: Recipe, planned: Call[Any]) -> Call[Any]:
    inputs = {}
    for name, source in recipe.inputs.items():
        draw = Draw(0, recipe.name, name, source.format, source.shape, planned)
        codes = source.stimulus.codes(draw, 0, math.prod(source.shape))
        inputs[name] = from_codes(np.reshape(codes, source.shape), source.format)
    return recipe.operator.bind(inputs, recipe.attrs, planned.chip)
