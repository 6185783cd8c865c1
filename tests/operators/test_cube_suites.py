"""What the directed cases of mmad and of the convolution both promise."""

import pytest

from ascend_sim.calls.settling import masks
from ascend_sim.chips.chip import CHIPS
from ascend_sim.vectors.variety import one_code_warning
from tests.operators.cube_suites import suite
from tests.random_calls import hit_bins, knowing_nothing, reachable_bins

OPS = ("mmad", "quant_conv3d")


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("op", OPS)
def test_the_suite_hits_exactly_the_reachable_bins(op, chip):
    reachable = reachable_bins(op, CHIPS[chip])
    assert len(set(reachable)) == len(reachable)
    assert {name for _, call in suite(op, chip).values() for name in hit_bins(call)} == set(reachable)


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("op", OPS)
def test_a_case_is_varied_and_is_open_only_if_its_name_says_so(op, chip):
    for name, (recipe, call) in suite(op, chip).items():
        unsettled = masks(call.under(knowing_nothing(call.chip)))["y"].count
        assert recipe.settled == (unsettled == 0) == (not name.endswith("-open")), name
        assert one_code_warning(name, "y", call.run()["y"], call.outputs["y"].format) is None


def test_a_chip_without_the_convolution_has_neither_cases_nor_bins():
    assert not suite("quant_conv3d", "ascend910b")
    assert not reachable_bins("quant_conv3d", CHIPS["ascend910b"])
