"""One random case of an operator: a sample call gets other shapes and attributes, then settled data at boundaries."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.calls.call import Attrs, Call, Tensors
from ascend_sim.chips.chip import Chip
from ascend_sim.numbers.chunks import flat_span
from ascend_sim.numbers.dtypes import Array, Shape, codes_of, format_of, from_codes, placeholder
from ascend_sim.numbers.formats import Format
from ascend_sim.stimulus.defaults import Stimuli
from ascend_sim.stimulus.given import given_recipe
from ascend_sim.stimulus.probes import Dice
from ascend_sim.stimulus.recipe import Draw, Recipe
from ascend_sim.stimulus.seeking import to_boundaries

_ATTEMPTS = 100
_RARELY = 5  # one case in this many leaves out an optional input, turns a flag over or has one value for all channels


def matrix_of(size: int, dice: Dice) -> tuple[int, int]:
    """About this many elements. Either side may be the long one, and the columns are often whole fractals."""
    columns = dice.integer(2, min(size // 2, 2 ** dice.integer(size.bit_length() // 2, size.bit_length() // 2 + 3)))
    columns += -columns % dice.choice((1, 2, 16))
    return max(round(size / columns), 2), columns


def with_types(call: Call[Any], types: Mapping[str, tuple[Format, Shape]], **attrs: Any) -> Call[Any]:
    return call.with_inputs({name: placeholder(*each) for name, each in types.items()}, **attrs)


def stretched(call: Call[Any], dice: Dice, size: int) -> Call[Any]:
    """An output of about this size. The inputs follow."""
    old = call.lead_type.shape
    new = (size + dice.integer(0, 16),) if len(old) == 1 else (*(1 for _ in old[2:]), *matrix_of(size, dice))

    def shape_of(name: str) -> Shape:
        pairs = zip(call.op.follows(call, name), call.inputs[name].shape, strict=True)
        return tuple(length if axis is None or length != old[axis] else new[axis] for axis, length in pairs)

    return with_types(call, {name: (format_of(tensor), shape_of(name)) for name, tensor in call.inputs.items()})


@dataclass(frozen=True)
class RandomCases:
    """How an operator's samples become cases of the suite `random`. What the operator refuses is drawn again."""

    shaped: Callable[[Call[Any], Dice, int], Call[Any]] = stretched  # to about this many outputs
    sought: Callable[[Call[Any], Dice], Call[Any]] = to_boundaries  # from settled data, to harder data that are too
    choices: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # of attributes, each used where it is allowed

    def recipe(self, sample: Call[Any], stimuli: Stimuli, dice: Dice, size: int, number: int) -> Recipe:
        """Its name ends in the number."""
        for _ in range(_ATTEMPTS):
            try:
                call = self._varied(self.shaped(sample, dice, size), dice)
                source = format_of(next(iter(call.inputs.values())))
                name = f"{call.op.name}-{source}-to-{call.lead_type.format}-{number}"
                plain = stimuli.settled_recipe(given_recipe(name, call.op, call.inputs, call.attrs), call)
            except InvalidArgument:
                continue
            data = _Sought(plain, self.sought)
            return replace(plain, inputs={key: replace(each, stimulus=data) for key, each in plain.inputs.items()})
        raise AssertionError(f"{sample.op.name} refuses every random case of {sample.attrs}")

    def _varied(self, call: Call[Any], dice: Dice) -> Call[Any]:
        for name, options in self.choices.items():
            call = _if_allowed(call, {}, {name: dice.choice(options)})
        for name, value in call.attrs.items():
            if isinstance(value, bool) and dice.one_in(_RARELY):
                call = _if_allowed(call, {}, {name: not value})
        for name, tensor in list(call.inputs.items())[1:]:
            if tensor.ndim == 1 and dice.one_in(_RARELY):
                call = _if_allowed(call, {name: placeholder(format_of(tensor), (1,))}, {})
            if name not in call.op.required_inputs and dice.one_in(_RARELY):
                call = _if_allowed(call, {name: None}, {})
        return call


def _if_allowed(call: Call[Any], inputs: Mapping[str, Array | None], attrs: Attrs) -> Call[Any]:
    try:
        return call.op.bind({**call.inputs, **inputs}, call.attrs | attrs, call.chip)
    except InvalidArgument:
        return call


@dataclass(frozen=True, eq=False)
class _Sought:
    """The stimulus of all of a case's inputs, which are found together when the first is asked for."""

    plain: Recipe
    sought: Callable[[Call[Any], Dice], Call[Any]]

    def codes(self, draw: Draw, start: int, stop: int) -> Array:
        return flat_span(codes_of(_inputs(self, draw.seed, draw.call.chip)[draw.input]), start, stop)


@functools.lru_cache(maxsize=1)
def _inputs(case: _Sought, seed: int, chip: Chip) -> Tensors:
    name, planned, inputs = case.plain.name, case.plain.validate(chip), {}
    for key, each in case.plain.inputs.items():
        draw = Draw(seed, name, key, each.format, each.shape, planned)
        codes = each.stimulus.codes(draw, 0, math.prod(each.shape))
        inputs[key] = from_codes(codes.reshape(each.shape), each.format)
    return case.sought(planned.with_inputs(inputs), Dice(str(seed), name)).inputs
