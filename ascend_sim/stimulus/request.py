"""An input as a spec asks for it, and the recipe that such requests add up to."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.calls.call import Call
from ascend_sim.calls.operator import Operator
from ascend_sim.chips.chip import Chip
from ascend_sim.numbers.dtypes import Shape
from ascend_sim.numbers.formats import Format
from ascend_sim.stimulus.defaults import Case, Stimuli
from ascend_sim.stimulus.distributions import Bits
from ascend_sim.stimulus.numbers import Literal, literal_codes, special_codes
from ascend_sim.stimulus.planting import PlantedAtRate
from ascend_sim.stimulus.recipe import InputRecipe, Recipe
from ascend_sim.stimulus.scale_words import ScaleWords
from ascend_sim.stimulus.source import Source, check_within, located


@dataclass(frozen=True)
class InputRequest:
    format: Format
    shape: Shape
    source: Source | None = None  # None: the operator's default
    specials: float = 0.0  # the share of elements to replace
    special_values: tuple[Literal, ...] = ()  # by these; or else by the format's own

    @functools.cached_property
    def planted_codes(self) -> tuple[int, ...]:
        """Worked out once for all the cases of a sweep, which share this request."""
        return literal_codes(self.special_values, self.format, "special_values") or special_codes(self.format)


@dataclass(frozen=True)
class CaseRequest:
    name: str
    op: Operator[Any]
    stimuli: Stimuli
    attrs: dict[str, Any]
    inputs: Mapping[str, InputRequest]
    settled: bool = False
    users_inputs: tuple[str, ...] = ()

    def validate(self, chip: Chip) -> Call[Any]:
        return self._with(dict.fromkeys(self.inputs, Bits())).validate(chip)

    def recipe(self, call: Call[Any]) -> Recipe:
        """The case with every default filled in. `call` comes from `validate`."""
        case = Case(
            call,
            {name: request.source for name, request in self.inputs.items() if request.source is not None},
            self.stimuli,
        )
        for name, source in case.chosen.items():
            with located(f"input {name}"):
                source.check(self.inputs[name].format, math.prod(self.inputs[name].shape))
        recipe = self._with({name: _completed(case, name, request) for name, request in self.inputs.items()})
        chosen = [name for name, request in self.inputs.items() if request.source is not None or request.specials]
        return self.stimuli.settled_recipe(recipe, call, chosen) if self.settled else recipe

    def _with(self, sources: Mapping[str, Source]) -> Recipe:
        inputs = {name: InputRecipe(tensor.format, tensor.shape, sources[name]) for name, tensor in self.inputs.items()}
        return Recipe(self.name, self.op, self.attrs, inputs, users_inputs=self.users_inputs)


def _completed(case: Case, name: str, request: InputRequest) -> Source:
    source = case.default(name) if request.source is None else request.source
    with located(f"input {name}"):
        if isinstance(request.source, ScaleWords):
            if not isinstance(default := case.default(name), ScaleWords):
                raise InvalidArgument("scale_words is for an input that holds scale words")
            source = request.source.filled(default)
        check_within("specials", request.specials, 0, 1)
        if not request.specials:
            return source
        return PlantedAtRate(source, request.planted_codes, request.specials)
