"""The C's masks are those that the steps give, and its kernels give the model's bits under any profile."""

import functools

import numpy as np
import pytest
from hypothesis import given, settings

from ascend_sim.base import threads
from ascend_sim.calls.settling import derived_masks, masks
from ascend_sim.chips.chip import ASCEND950
from ascend_sim.native import sharing
from ascend_sim.native.backends import kernel_of
from ascend_sim.operators import bind
from tests.native.elementwise_calls import (
    KERNELS,
    run_guarded,
)
from tests.native.fitted_calls import (
    FITTED,
    assert_gives_fitted_codes,
    assert_gives_fitted_masks,
    fitted_samples,
    under_a_fitted_profile,
)
from tests.random_calls import assert_same_codes, calls, generators

SEED = 16
TUNED = ["cast", "fixpipe", "dynamic_block_quant", "dynamic_quant", "dynamic_quant_v2", "dynamic_mx_quant"]
TUNED += ["ascend_quant_v2", "quantize", "ascend_anti_quant_v2", "dequant_bias", "anti_mx_quant"]


def assert_tuned_is_plain(call):
    codes, derived = call.run("numpy"), derived_masks(call, "numpy")
    for kernel in KERNELS:
        assert_same_codes(call, call.run(f"c-{kernel}"), codes)
        if not call.lead_type.size:
            continue
        tuned = call.op.tuned_masks(call, kernel_of(f"c-{kernel}"))
        for name, mask in derived.items():
            for index in map(tuple, np.argwhere(tuned[name].open != mask.open)[:1].tolist()):
                inputs = call.op.describe_inputs(call, name, index)
                pytest.fail(f"{kernel} {call.attrs} {name}{index}: open is {mask.open[index]}; {inputs}")
            assert (tuned[name].count, tuned[name].questions) == (mask.count, mask.questions), (name, call.attrs)
    return sum(mask.count for mask in derived.values())


@pytest.mark.parametrize("op", TUNED)
def test_random_calls(op):
    @settings(max_examples=20)
    @given(calls(op), generators)
    def same(call, rng):
        assert_tuned_is_plain(under_a_fitted_profile(rng, call))

    same()


@pytest.mark.parametrize("family", FITTED)
def test_calls_on_which_the_readings_disagree(family):
    unsettled = 0
    for call in family(np.random.default_rng(SEED)):
        unsettled += assert_tuned_is_plain(call)
    assert unsettled > 100


@pytest.mark.parametrize("kernel", KERNELS)
def test_on_misaligned_buffers(kernel):
    assert_gives_fitted_codes(functools.partial(run_guarded, kernel=kernel, skew=1))
    assert_gives_fitted_masks(functools.partial(run_guarded, kernel=kernel, skew=3, as_mask=True))


def test_in_pieces_on_several_threads(monkeypatch):
    monkeypatch.setattr(sharing, "LEAST_PER_THREAD", 50)
    monkeypatch.setattr(threads, "_cap", 3)
    for call, codes, settled in fitted_samples()[::3]:
        assert_same_codes(call, call.run(), codes)
        found, whole = masks(call), derived_masks(call)
        assert_same_codes(call, {name: np.uint8(~mask.open) for name, mask in found.items()}, settled)
        assert [(m.count, m.questions) for m in found.values()] == [(m.count, m.questions) for m in whole.values()]


def test_a_fused_sum_that_double_precision_would_round_twice():
    """24929 * 673 is 2^24 + 1, a tie of float32. The offset is lost in a double, but decides the rounding."""
    chip = ASCEND950.with_readings(multiply_add="fused")
    inputs = {"x": np.float32([24929, 24929]), "scale": np.float32([673 * 2.0**-25] * 2)}
    call = bind("ascend_quant_v2", inputs | {"offset": np.float32([2.0**-59, -(2.0**-59)])}, {}, chip)
    assert call.run("numpy")["y"].tolist() == [1, 0]
    assert_tuned_is_plain(call)
