"""Cases whose inputs already exist."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ascend_sim.base.names import check_case_name
from ascend_sim.calls.operator import Operator
from ascend_sim.numbers.chunks import flat_span
from ascend_sim.numbers.dtypes import Array, codes_of, format_of
from ascend_sim.stimulus.recipe import Draw, InputRecipe, Recipe


@dataclass(frozen=True)
class Given:
    """A stimulus that is a tensor."""

    tensor_codes: Array

    def codes(self, draw: Draw, start: int, stop: int) -> Array:
        return flat_span(self.tensor_codes, start, stop)


def given_recipe(
    name: str, op: Operator[Any], inputs: Mapping[str, Array], attrs: Mapping[str, Any], settled: bool = False
) -> Recipe:
    tensors = {key: InputRecipe(format_of(t), t.shape, Given(codes_of(t))) for key, t in inputs.items()}
    return Recipe(check_case_name(name), op, dict(attrs), tensors, settled)
