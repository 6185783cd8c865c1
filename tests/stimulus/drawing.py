"""Drawing from a stimulus or a recipe the way generation does."""

import math

from ascend_sim.chips.chip import ASCEND950
from ascend_sim.numbers.dtypes import from_codes
from ascend_sim.operators import bind
from ascend_sim.stimulus.recipe import Draw


def draw_codes(source, fmt, size, *, start=0, seed=0, case="case", name="x"):
    return source.codes(Draw(seed, case, name, fmt, (size,), None), start, size)


def input_codes(recipe, name, seed=0, chip=ASCEND950):
    tensor = recipe.inputs[name]
    draw = Draw(seed, recipe.name, name, tensor.format, tensor.shape, recipe.validate(chip))
    return tensor.stimulus.codes(draw, 0, math.prod(tensor.shape)).reshape(tensor.shape)


def input_tensor(recipe, name, seed=0, chip=ASCEND950):
    return from_codes(input_codes(recipe, name, seed, chip), recipe.inputs[name].format)


def run_recipe(recipe, chip=ASCEND950, seed=0):
    """The call and its output codes."""
    call = bind(recipe.op, {name: input_tensor(recipe, name, seed, chip) for name in recipe.inputs}, recipe.attrs, chip)
    return call, call.run("numpy")
