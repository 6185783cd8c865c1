"""What the directed cases of the Fixpipe and of block quantization both promise."""

import numpy as np
import pytest

from ascend_sim.calls.settling import masks
from ascend_sim.chips.chip import ASCEND950, CHIPS
from ascend_sim.numbers.dtypes import code_dtype, format_of, from_codes
from ascend_sim.vectors.variety import one_code_warning
from tests.operators.scaling_suites import suite
from tests.random_calls import hit_bins, reachable_bins

OPS = ("fixpipe", "dynamic_block_quant")
SUITES = [(op, chip) for op in OPS for chip in CHIPS]


@pytest.mark.parametrize(("op", "chip"), SUITES)
def test_the_cases_hit_exactly_the_reachable_bins(op, chip):
    reachable = reachable_bins(op, CHIPS[chip])
    assert len(reachable) == len(set(reachable))
    assert set().union(*(hit_bins(case.call) for case in suite(op, chip))) == set(reachable)


@pytest.mark.parametrize(("op", "chip"), SUITES)
def test_the_cases_are_settled_and_varied(op, chip):
    cases = suite(op, chip)
    assert len({case.name for case in cases}) == len(cases)
    for name, settled, call in cases:
        assert settled != name.endswith("-open")
        outputs = call.run()
        for output, mask in masks(call).items():
            assert not (settled and mask.count), name
            assert one_code_warning(name, output, outputs[output], call.outputs[output].format) is None


@pytest.mark.parametrize(("op", "chip"), SUITES)
def test_random_bits_miss_some_bins_and_find_no_new_one(op, chip):
    rng, found = np.random.default_rng(0), set()
    for case in suite(op, chip):
        if case.call.outputs["y"].size < 1500:
            formats = {name: format_of(tensor) for name, tensor in case.call.inputs.items()}
            inputs = {
                name: from_codes(rng.integers(0, 2**fmt.bits, case.call.inputs[name].shape, code_dtype(fmt)), fmt)
                for name, fmt in formats.items()
            }
            found |= hit_bins(case.call.with_inputs(inputs))
    assert found < set(reachable_bins(op, CHIPS[chip]))


@pytest.mark.parametrize("op", OPS)
def test_bins_do_not_follow_the_readings(op):
    other = ASCEND950.with_readings(special_scale="hidden_bit", float32_subnormals="flushed", divider="ulp_above")
    call = next(case.call for case in suite(op) if not case.settled)
    assert hit_bins(call.under(other)) == hit_bins(call)
