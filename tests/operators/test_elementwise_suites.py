"""What the directed cases of Cast, TransQuantParamV2 and the framework quantizers all promise."""

import functools

import numpy as np
import pytest

from ascend_sim.chips.chip import ASCEND950, CHIPS
from ascend_sim.numbers.dtypes import code_dtype, format_of, from_codes
from ascend_sim.operators import bind, directed_cases
from ascend_sim.operators.cast.cases import pairs
from ascend_sim.operators.cast.operator import round_modes
from ascend_sim.vectors.variety import one_code_warning
from tests.random_calls import hit_bins, reachable_bins

FRAMEWORKS = ("shlo.quantize", "shlo.dequantize", "ngraph.quantize", "ngraph.dequantize")
OPS = ("cast", "trans_quant_param_v2", *FRAMEWORKS)
SUITES = [(op, chip) for op in OPS for chip in CHIPS]


@functools.cache
def suite(chip):
    def bound(recipe):
        inputs = {name: from_codes(i.stimulus.tensor_codes, i.format) for name, i in recipe.inputs.items()}
        return bind(recipe.op, inputs, recipe.attrs, chip)

    return [(recipe, bound(recipe)) for recipe in directed_cases(OPS, CHIPS[chip])]


def calls(op, chip="ascend950"):
    return [call for recipe, call in suite(chip) if recipe.op == op]


@pytest.mark.parametrize(("op", "chip"), SUITES)
def test_the_cases_hit_exactly_the_reachable_bins(op, chip):
    reachable = reachable_bins(op, CHIPS[chip])
    assert len(reachable) == len(set(reachable))
    assert set().union(*map(hit_bins, calls(op, chip))) == set(reachable)


@pytest.mark.parametrize("op", OPS)
def test_random_bits_miss_some_bins_and_find_no_new_one(op):
    rng, found = np.random.default_rng(0), set()
    for call in calls(op):
        shapes = {name: (min(t.size, 256),) if op == "cast" else t.shape for name, t in call.inputs.items()}
        formats = {name: format_of(tensor) for name, tensor in call.inputs.items()}
        inputs = {
            name: from_codes(rng.integers(0, 2**fmt.bits, shapes[name], code_dtype(fmt)), fmt)
            for name, fmt in formats.items()
        }
        found |= hit_bins(call.with_inputs(inputs))
    assert found < set(reachable_bins(op, ASCEND950))


@pytest.mark.parametrize("chip", CHIPS)
def test_every_cast_setting_has_a_settled_case(chip):
    covered = {
        (call.plan.source, call.plan.target, call.plan.round_mode, call.plan.saturate)
        for recipe, call in suite(chip)
        if recipe.op == "cast" and recipe.settled and call.attrs.get("deq_scale") is None
    }
    assert covered == {(*p, m, s) for p in pairs(CHIPS[chip]) for m in round_modes(*p) for s in (True, False)}


def test_names_are_unique_and_say_which_cases_are_open():
    recipes = [recipe for recipe, _ in suite("ascend950")]
    assert len({recipe.name for recipe in recipes}) == len(recipes)
    assert all(recipe.name.endswith("-open") != recipe.settled for recipe in recipes)


def test_outputs_are_defined_and_varied_and_end_in_a_busy_partial_vector():
    for recipe, call in suite("ascend950"):
        y = call.run()["y"]
        assert y.size, recipe.name
        assert one_code_warning(recipe.name, "y", y, call.outputs["y"].format) is None
        if y.size >= 256:
            assert y.size % 2, recipe.name
            assert y.ravel()[-3:].any(), recipe.name
