"""The directed cases of mmad and the convolution as calls, drawn once for all the tests."""

import functools

from ascend_sim.chips.chip import CHIPS
from ascend_sim.operators import bind, directed_cases
from tests.stimulus.drawing import input_tensor


@functools.cache
def suite(op, chip_name="ascend950"):
    """(recipe, call) by case name."""
    chip, cases = CHIPS[chip_name], {}
    for recipe in directed_cases([op], chip):
        assert recipe.name not in cases
        inputs = {name: input_tensor(recipe, name, chip=chip) for name in recipe.inputs}
        cases[recipe.name] = recipe, bind(op, inputs, recipe.attrs, chip)
    return cases


def call_named(op, name):
    return suite(op)[name][1]
