"""The directed cases of the Fixpipe and of block quantization, built once, and whether they show a bug."""

import functools
from typing import NamedTuple

import numpy as np

from ascend_sim.calls.call import Call
from ascend_sim.calls.settling import masks
from ascend_sim.chips.chip import CHIPS
from ascend_sim.datapath.stages import replacing
from ascend_sim.numbers.dtypes import from_codes
from ascend_sim.operators import bind, directed_cases


class Case(NamedTuple):
    name: str
    settled: bool
    call: Call


@functools.cache
def suite(op, chip="ascend950"):
    def bound(recipe):
        inputs = {name: from_codes(i.stimulus.tensor_codes, i.format) for name, i in recipe.inputs.items()}
        return Case(recipe.name, recipe.settled, bind(op, inputs, recipe.attrs, chip))

    return [bound(recipe) for recipe in directed_cases([op], CHIPS[chip])]


def shows(cases, replacements):
    """Whether the model with these stages replaced differs on a settled element."""
    for case in cases:
        expected = case.call.run()
        with replacing(replacements):
            got = case.call.run("numpy")
        wrong = {name: got[name] != expected[name] for name in expected}
        if any(map(np.any, wrong.values())) and (
            case.settled or any((wrong[name] & ~mask.open).any() for name, mask in masks(case.call).items())
        ):
            return True
    return False
