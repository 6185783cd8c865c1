"""The bounds of a float sum hold every design that keeps the floor, on data made to break them."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.calls.settling import bounds
from ascend_sim.chips.designs import FAMILIES
from ascend_sim.datapath.codec import encode
from ascend_sim.numbers.dtypes import from_codes
from ascend_sim.numbers.formats import BFLOAT16, E4M3, E5M2, FLOAT16, FLOAT32, HIFLOAT8
from ascend_sim.numbers.rounding import largest_finite, smallest_normal
from ascend_sim.operators import bind
from tests.calls.test_settling import assert_within_bounds
from tests.random_calls import choose, random_profile

M, N = 6, 5


def _normal(rng, k, fmt):
    return rng.normal(size=(M, k)), rng.normal(size=(k, N))


def _one_sign(rng, k, fmt):
    """Every cut errs the same way."""
    return choose(rng, [1, -1]) * rng.uniform(1, 2, (M, k)), rng.uniform(1, 2, (k, N))


def _cancellation(rng, k, fmt):
    """The second half undoes the first, at a distance of one lane, one block or half the sum."""
    a, b = (each * 2.0 ** rng.integers(-4, 6, each.shape) for each in _one_sign(rng, k, fmt))
    span = max(1, min(choose(rng, [1, 16, 127, k // 2]), k // 2))
    late = np.flatnonzero(np.arange(k) // span % 2)
    a[:, late], b[late] = -a[:, late - span], b[late - span]
    return a, b


def _one_huge_product(rng, k, fmt):
    """Beside the edge of a stretch, where a block may straddle two; and perhaps cancelled at once."""
    a, b = (each / 8 for each in _one_sign(rng, k, fmt))
    at, huge = min(choose(rng, [0, 127, 128, 129, 255, k]), k - 2), min(largest_finite(fmt), 2.0**20)
    a[:, at], b[at : at + 2] = huge, huge
    a[::2, at + 1] = -huge
    return a, b


def _subnormals(rng, k, fmt):
    a, b = _one_sign(rng, k, fmt)
    large = min(largest_finite(fmt) / 2, 1 / smallest_normal(fmt))
    is_small = rng.random(k) < choose(rng, [0.02, 0.5, 1])
    a[:, is_small] *= smallest_normal(fmt) / choose(rng, [2, 8])
    b[is_small] *= choose(rng, [1, large])
    return a, b


KINDS_OF_DATA = [_normal, _one_sign, _cancellation, _one_huge_product, _subnormals]


def bounded_call(rng, kind, fmt, k, bits, base="ascend950"):
    chip = replace(sim.load_chip(base).reopened(), least_fraction_bits=dict.fromkeys(FAMILIES, bits))
    a, b = (from_codes(encode(each, fmt, saturate=True), fmt) for each in kind(rng, k, fmt))
    bias = np.float32(rng.normal(size=(M, N)) * 2.0 ** rng.integers(-30, 20, (M, N)) * rng.integers(2))
    return bind(
        "mmad", {"a": a, "b": b, "bias": bias}, {"hf32": choose(rng, [None, "round"]) if fmt == FLOAT32 else None}, chip
    )


@pytest.mark.parametrize("kind", KINDS_OF_DATA)
@pytest.mark.parametrize("fmt", [E4M3, E5M2, HIFLOAT8, FLOAT16, BFLOAT16, FLOAT32], ids=str)
def test_no_design_leaves_them(kind, fmt):
    rng = np.random.default_rng([fmt.ge_number, len(kind.__name__)])
    for k, bits in itertools.product((3, 130, 700), (13, 18, 23)):
        call = bounded_call(rng, kind, fmt, k, bits)
        found = bounds(call)
        assert not found["y"].may_be_nan.any()
        for _ in range(12):
            assert_within_bounds(call, found, call.under(random_profile(rng, call.chip)).run())


@pytest.mark.parametrize("k", [4096, 40_000])
def test_they_are_finite_at_any_depth_and_hold_the_worst_design(k):
    call = bounded_call(np.random.default_rng(0), _one_sign, FLOAT16, k, 13)
    found = bounds(call)
    assert np.isfinite([found["y"].low, found["y"].high]).all()
    for lost_bits in ("trunc", "floor"):
        worst = sim.AccumulatorDesign("aligned", 1, 13, lost_bits, 13)
        assert_within_bounds(call, found, call.under(call.chip.with_accumulators(float16=worst)).run())


def test_they_follow_the_partial_sums():
    """The same terms give narrower bounds in an order that keeps the running sum small."""
    a, b = np.float16([np.resize([1.001, -1.001], 4096)]), np.full((4096, 1), 1.001, np.float16)
    mixed, ordered = (bounds(bind("mmad", {"a": row, "b": b}, {}, "ascend910b"))["y"] for row in (a, np.sort(a)))
    assert 4 * (mixed.high - mixed.low) < ordered.high - ordered.low


def test_a_design_below_the_floor_widens_them():
    call = bounded_call(np.random.default_rng(1), _one_sign, E4M3, 512, 23)
    narrow = call.under(call.chip.with_accumulators(float8=sim.AccumulatorDesign("aligned", 32, 13, result_bits=13)))
    assert_within_bounds(narrow, bounds(narrow), narrow.run())
    assert_within_bounds(narrow, bounds(narrow), call.run())
