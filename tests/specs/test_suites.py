import numpy as np
import pytest

from ascend_sim.base.errors import InvalidFile
from ascend_sim.chips.chip import ASCEND910B, ASCEND950, CHIPS
from ascend_sim.operators import OPERATORS
from ascend_sim.specs import load_spec
from ascend_sim.specs.suite import suites
from tests.stimulus.drawing import run_recipe

ONLY_ON_THE_950 = {"quant_conv3d", "dynamic_mx_quant", "anti_mx_quant", "mmad_mx"}


def test_smoke_has_every_operator():
    assert suites()["smoke"].startswith("Small random cases")
    assert {recipe.op for recipe in load_spec("smoke", ASCEND950).recipes} == set(OPERATORS)


def test_cases_that_a_chip_lacks_are_named():
    on_950, on_910b = load_spec("smoke", ASCEND950), load_spec("SMOKE", ASCEND910B)
    assert {recipe.op for recipe in on_910b.recipes} == set(OPERATORS) - ONLY_ON_THE_950
    lacking = {recipe.name for recipe in on_950.recipes} - {recipe.name for recipe in on_910b.recipes}
    assert set(on_910b.notices[0].rpartition(": ")[2].split(", ")) == lacking
    assert on_950.notices == []


@pytest.mark.parametrize("chip", CHIPS.values(), ids=CHIPS)
def test_smoke_is_small_and_varied(chip):
    total = 0
    for recipe in load_spec("smoke", chip).recipes:
        call, outputs = run_recipe(recipe, chip)
        total += sum(tensor.nbytes for tensor in (*call.inputs.values(), *outputs.values()))
        counts = np.unique(outputs["y"], return_counts=True)[1]
        assert len(counts) >= 14, recipe.name  # SHLO loses up to 2 of the 16 int4 codes to its zero point
        assert counts.max() < 0.35 * counts.sum(), recipe.name
    assert total < 300_000


def test_a_misspelt_suite_gets_a_suggestion():
    with pytest.raises(InvalidFile, match="did you mean 'smoke'"):
        load_spec("smok", ASCEND950)
