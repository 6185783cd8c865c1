"""The C's masks are those that the steps give, and its kernels give the model's bits under any profile."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given

from ascend_sim.calls.settling import derived_masks
from ascend_sim.chips.questions import QUESTIONS
from ascend_sim.datapath.codec import encode
from ascend_sim.native.backends import kernel_of
from ascend_sim.numbers.dtypes import from_codes
from ascend_sim.numbers.formats import FLOAT32, format_named
from ascend_sim.operators import bind
from tests.native.elementwise_calls import BOTH, KERNELS, LENGTHS, cast_attributes, fixpipe_modes
from tests.random_calls import any_profile, assert_same_codes, calls, choose, generators, tensor, words

SEED = 16
TUNED = ["cast", "fixpipe"]


def under_a_fitted_profile(rng, call):
    """Any readings, of which none, a few or most are known."""
    share = choose(rng, [0, 0, 0.3, 0.8])
    chip = any_profile(rng, call.chip) if rng.random() < 0.8 else call.chip
    return call.under(replace(chip, measured=frozenset(name for name in QUESTIONS if rng.random() < share)))


def assert_tuned_is_plain(call):
    codes, masks = call.run("numpy"), derived_masks(call, "numpy")
    for kernel in KERNELS:
        assert_same_codes(call, call.run(f"c-{kernel}"), codes)
        if not call.lead_type.size:
            continue
        tuned = call.op.tuned_masks(call, kernel_of(f"c-{kernel}"))
        for name, mask in masks.items():
            for index in map(tuple, np.argwhere(tuned[name].open != mask.open)[:1].tolist()):
                inputs = call.op.describe_inputs(call, name, index)
                pytest.fail(f"{kernel} {call.attrs} {name}{index}: open is {mask.open[index]}; {inputs}")
            assert (tuned[name].count, tuned[name].questions) == (mask.count, mask.questions), (name, call.attrs)


@pytest.mark.parametrize("op", TUNED)
def test_random_calls(op):
    @given(calls(op), generators)
    def same(call, rng):
        assert_tuned_is_plain(under_a_fitted_profile(rng, call))

    same()


def test_casts_at_the_edges_of_each_range():
    rng = np.random.default_rng(SEED)
    for source in map(format_named, ("float32", "float16", "bfloat16", "hifloat8", "e5m2", "e4m3")):
        for attrs in cast_attributes(source):
            x = tensor(rng, source, (choose(rng, LENGTHS[5:-3]),))
            assert_tuned_is_plain(under_a_fitted_profile(rng, bind("cast", {"x": x}, attrs)))


def accumulators_near_ties(rng, source, scales, rows):
    """Their products lie within a few ulps of a number that has 2 to 12 significant bits."""
    shape = rows, len(scales)
    ties = (rng.integers(1 << 11, 1 << 12, shape) >> rng.integers(0, 11, shape) | 1) * rng.choice([-1.0, 1.0], shape)
    values = ties * 2.0 ** rng.integers(-8, 2, shape) / scales
    codes = encode(values, source, saturate=True)
    return from_codes(codes + rng.integers(-2, 3, shape).astype(np.uint32) * (codes << 1 > 4), source)


def test_the_fixpipe_near_ties():
    """A row's questions must be found in that row, since a long call would find them all by chance."""
    rng = np.random.default_rng(SEED)
    for (chip, mode, attrs), relu in itertools.product(fixpipe_modes(), BOTH):
        source, n = format_named(mode.source), choose(rng, LENGTHS[:12])
        scales = rng.integers(1 << 10, 1 << 11, n) * 2.0 ** rng.integers(-32, -12, n) if mode.scaled else np.ones(n)
        upper = words(rng, n) & np.uint64(0xFFFFFFEF00000000 if rng.random() < 0.7 else 0xFFFFFFFF00000000)
        acc = accumulators_near_ties(rng, source, scales, 1 + 1200 // n)
        acc.view(np.uint32)[rng.random(acc.shape) < 0.02] = choose(rng, [0, 1 << 31])
        inputs = {"acc": acc, "scale": upper | encode(scales, FLOAT32) if mode.scaled else None}
        call = bind("fixpipe", inputs, attrs | {"relu": relu, "saturate": choose(rng, BOTH)}, chip)
        call = under_a_fitted_profile(rng, call)
        assert_tuned_is_plain(call)
        assert_tuned_is_plain(call.with_inputs({"acc": acc[:1]}))
