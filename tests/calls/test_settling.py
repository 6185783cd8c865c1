"""Masks must never vouch for an element that a reading changes, and must vouch for enough to be of use."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given

import ascend_sim as sim
from ascend_sim.calls.settling import bounds, masks
from ascend_sim.chips.chip import ASCEND910B, ASCEND950
from ascend_sim.chips.designs import DESIGN_CHOICES
from ascend_sim.chips.questions import QUESTION_NAMES, QUESTIONS
from ascend_sim.datapath.alu import model as divider
from ascend_sim.datapath.codec import encode
from ascend_sim.numbers.formats import format_named
from ascend_sim.operators import OPERATORS, bind
from tests.random_calls import any_profile, calls, generators, knowing_nothing, random_design, random_profile

ASCEND_OPERATORS = ["cast", "trans_quant_param_v2", "mmad", "fixpipe", "dynamic_block_quant", "quant_conv3d"]
ASCEND_OPERATORS += ["mmad_mx", "quant_batch_matmul"]
ONE = np.uint64([0x3F800000])


def assert_within_bounds(call, found, results, own=None):
    own = own or call.run()
    for name, unsettled in found.items():
        got = results[name].ravel()
        changed = got != own[name].ravel()
        changed[unsettled.elements] = False
        vouched = np.flatnonzero(changed)
        escaped = unsettled.elements[~unsettled.allows(got[unsettled.elements], call.outputs[name].format)]
        for flat in [*vouched, *escaped][:1]:
            index = tuple(map(int, np.unravel_index(flat, own[name].shape)))
            raise AssertionError(
                f"{name}{list(index)} {'is settled' if len(vouched) else 'leaves its bounds'}: {own[name][index]:#x} "
                f"became {got[flat]:#x}; {call.attrs} {call.op.describe_inputs(call, name, index)}"
            )


@pytest.mark.parametrize("op", ASCEND_OPERATORS)
def test_no_combination_of_readings_leaves_the_bounds(op):
    @given(calls(op), generators)
    def sound(call, rng):
        if rng.random() < 0.5:
            measured = frozenset(name for name in QUESTION_NAMES if rng.random() < 0.5)
            call = call.under(replace(any_profile(rng, call.chip), measured=measured))
        found = bounds(call)
        for _ in range(8):
            assert_within_bounds(call, found, call.under(random_profile(rng, call.chip)).run())

    sound()


@given(calls("dynamic_block_quant"), generators)
def test_each_quotient_may_err_by_an_ulp_on_its_own(call, rng):
    found, quotient = bounds(call), divider._rounded

    def erratic(numerator, divisor, ratio, reading):
        choices = [quotient(numerator, divisor, ratio, way) for way in ("ulp_below", "nearest", "ulp_above")]
        return np.choose(rng.integers(3, size=ratio.shape), choices)

    for _ in range(4):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(divider, "_rounded", erratic)
            results = call.run("numpy")
        assert_within_bounds(call, found, results)


@pytest.mark.parametrize("operand", ["e4m3", "e5m2", "hifloat8", "float16", "bfloat16"])
def test_sums_near_the_limit_of_exactness_under_the_narrowest_designs(operand):
    rng, dtype = np.random.default_rng(1), format_named(operand)
    a, b = (rng.integers(-2, 8, shape) * 2.0 ** rng.integers(0, 3, shape) for shape in ((24, 600), (600, 24)))
    a *= np.arange(600) < np.linspace(100, 600, 24)[:, np.newaxis]
    inputs = {name: encode(values, dtype).view(sim.dtype(operand)) for name, values in {"a": a, "b": b}.items()}
    call = bind("mmad", inputs | {"bias": np.float32(rng.integers(-999, 999, 24))}, {})
    call = call.under(knowing_nothing(ASCEND950))
    found = bounds(call)
    assert 100 < len(found["y"].elements) < 24 * 24 - 100
    for join, _ in itertools.product(DESIGN_CHOICES["join"], range(8)):
        design = random_design(rng, join=join, fraction_bits=13, result_bits=13)
        chip = ASCEND950.with_accumulators(float8=design, hifloat8=design, float16=design)
        assert_within_bounds(call, found, call.under(chip).run())


def test_saturation_does_not_hide_that_a_nan_may_spread():
    chip = ASCEND950.with_readings(runtime_saturation="on", merged_group_nan="contained")
    chip = replace(chip, measured=frozenset({"runtime_saturation", "accumulators.float8"}))
    x, filter = np.uint8([0x7F, 0x38]).reshape(1, 2, 1, 1, 1), np.full((2, 1, 1, 1, 1), 0x38, np.uint8)
    arguments = x.view(sim.dtype("e4m3")), filter.view(sim.dtype("e4m3")), ONE.repeat(2)
    settled = sim.settled("quant_conv3d", *arguments, dtype=0, strides=[1] * 5, groups=2, chip=chip)
    assert settled["y"].ravel().tolist() == [True, False]


def test_an_element_that_only_two_readings_together_change():
    arguments = np.int32([[25778475]]), np.uint64([0x38DE8000])
    alone = [
        sim.fixpipe(*arguments, dtype="float16", chip=ASCEND950.with_readings(**{name: reading})).tobytes()
        for name in ("product_rounding", "int_to_float")
        for reading in QUESTIONS[name].readings
    ]
    assert len(set(alone)) == 1
    assert not sim.settled("fixpipe", *arguments, dtype="float16")["y"].any()


@pytest.mark.parametrize("op", OPERATORS)
def test_a_profile_with_every_answer_measured_settles_everything(op):
    @given(calls(op))
    def all_settled(call):
        measured = call.under(replace(call.chip, measured=frozenset(QUESTION_NAMES)))
        assert not any(mask.count for mask in masks(measured).values())

    all_settled()


def test_a_measured_answer_settles_only_its_own_elements():
    acc, chip = np.int32([[70000, 8955, 1]]), replace(ASCEND950, measured=frozenset({"deqf16_overflow"}))
    words = np.uint64([0x3F800000, 0x3DF9A000, 0x3F800000])
    assert sim.settled("fixpipe", acc, words, dtype="float16")["y"].tolist() == [[False, False, True]]
    assert sim.settled("fixpipe", acc, words, dtype="float16", chip=chip)["y"].tolist() == [[True, False, True]]


@pytest.mark.parametrize("operand", ["e4m3", "e5m2", "hifloat8"])
def test_small_integers_are_settled_unless_their_sum_is_zero(operand):
    rng = np.random.default_rng(0)
    a, b = rng.integers(-4, 5, (40, 1023)), rng.integers(-4, 5, (1023, 40))
    operands = (sim.cast(np.float32(values), operand, saturate=True) for values in (a, b))
    np.testing.assert_array_equal(sim.settled("mmad", *operands)["y"], a @ b != 0)


@pytest.mark.parametrize("source", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize("dst_type", [2, 34, 35, 36])
def test_over_99_percent_of_normal_block_quantization_is_settled(source, dst_type):
    x = np.random.default_rng(0).normal(size=(256, 512)).astype(np.float32).astype(sim.dtype(source))
    attrs = {"dst_type": dst_type, "round_mode": "round" if dst_type == 34 else "rint"}
    settled = sim.settled("dynamic_block_quant", x, **attrs)
    assert settled["y"].mean() > 0.99
    assert settled["scale"].all() == (dst_type == 34)  # 32768 is a power of two


def test_the_older_chips_scale_does_not_pass_through_the_divider():
    x = np.random.default_rng(0).normal(size=(64, 128)).astype(np.float16)
    assert sim.settled("dynamic_block_quant", x, dst_type=2, chip=ASCEND910B)["scale"].all()


def test_only_the_16_and_32_bit_nan_of_a_cast_is_open():
    x = np.float32([np.nan, 1])
    assert sim.settled("cast", x, dtype="float16", saturate=False)["y"].tolist() == [False, True]
    assert sim.settled("cast", x, dtype="float16", saturate=True)["y"].all()
    assert sim.settled("cast", x, dtype="e4m3", saturate=False)["y"].all()


def test_too_many_inputs_are_refused():
    with pytest.raises(sim.InvalidArgument, match="3 inputs"):
        sim.settled("fixpipe", np.int32([[1]]), ONE, ONE, dtype="float16")
