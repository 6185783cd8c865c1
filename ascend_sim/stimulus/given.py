"""Cases whose inputs already exist."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ascend_sim.dtypes import Array, codes_of, format_of
from ascend_sim.stimulus.recipe import Draw, InputRecipe, Recipe
from ascend_sim.vectors.chunks import flat_span
from ascend_sim.vectors.names import check_case_name


@dataclass(frozen=True)
class Given:
    """A stimulus that is a tensor."""

    tensor_codes: Array

    def codes(self, draw: Draw, start: int, stop: int) -> Array:
        return flat_span(self.tensor_codes, start, stop)


def given_recipe(
    name: str, op: str, inputs: Mapping[str, Array], attrs: Mapping[str, Any], settled: bool = False
) -> Recipe:
    tensors = {key: InputRecipe(format_of(t), t.shape, Given(codes_of(t))) for key, t in inputs.items()}
    return Recipe(check_case_name(name), op, dict(attrs), tensors, settled)
