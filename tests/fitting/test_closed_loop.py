"""probe, a device with a hidden profile, fit."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.chips.chip import ASCEND910B, ASCEND950, CHIPS
from ascend_sim.chips.designs import AccumulatorDesign
from ascend_sim.chips.questions import QUESTIONS
from tests.fitting.devices import (
    RIDERS,
    assert_predicts_sums,
    dump,
    of_type,
    plausible_device,
    probe_calls,
    without_accumulators,
)

HOPPER = AccumulatorDesign("aligned", 32, 13, result_bits=13, subnormal_results="kept")


@pytest.mark.parametrize(("seed", "chip"), list(enumerate([ASCEND950, ASCEND910B])))
def test_a_random_profile_is_recovered_and_predicts_fresh_data(seed, chip, sets, tmp_path):
    rng = np.random.default_rng(seed)
    device = plausible_device(rng, chip, first_join=3 * seed)
    result = sim.fit(sets[chip.name], dump(device, tmp_path / "got"), tmp_path / "device.toml")
    assert result.exit_code == 0, str(result)
    assert sim.load_chip(tmp_path / "device.toml") == result.chip
    assert result.chip.measured == set(result.questions("decided"))
    assert result.questions("missing") == []
    assert set(result.questions("ambiguous")) <= {"special_scale", *RIDERS}
    for name in result.chip.measured & set(QUESTIONS):
        if not result.findings[name].notes or name == "divider":
            assert getattr(result.chip.readings, name) == getattr(device.readings, name), name
    assert_predicts_sums(rng, result.chip, device)


@pytest.mark.parametrize("chip", CHIPS.values(), ids=CHIPS)
def test_every_reading_is_recovered(chip, sets, tmp_path):
    """Each device departs from the default in every third question, so that questions meet in many ways."""
    questions = [name for name in QUESTIONS if any(probe.question == name for probe, _ in probe_calls(chip.name))]
    questions = [name for name in questions if name not in RIDERS]
    assert len(questions) > 20
    recovered = set()
    for turn, third in itertools.product(range(1, 4), range(3)):
        answers = {name: list(QUESTIONS[name].readings)[turn % len(QUESTIONS[name].readings)] for name in questions}
        device = chip.with_readings(**dict(list(answers.items())[third::3]))
        got = dump(device, tmp_path / f"{turn}-{third}", lambda probe: probe.question in questions)
        fitted = sim.fit(sets[chip.name], got).chip
        right = {(name, getattr(device.readings, name)) for name in questions}
        found = {(name, getattr(fitted.readings, name)) for name in fitted.measured}
        hidden = {"accumulator_nan_code"} if device.readings.runtime_saturation == "on" else set()
        assert {name for name, _ in found - right} <= hidden
        recovered |= found & right
    assert recovered == {(name, reading) for name in questions for reading in QUESTIONS[name].readings}


@pytest.mark.parametrize(
    ("chip", "answers"),
    [
        (ASCEND950, {}),
        (ASCEND950, {"window_c": "whole", "float32_split": "12_12", "float32_window": "product"}),
        (ASCEND950, {"float32_split": "13_11", "hf32_tie": "toward_zero"}),
        (ASCEND910B, {"window_c": "whole"}),
    ],
)
def test_the_published_design_and_its_neighbours_are_decided(chip, answers, sets, tmp_path):
    device = chip.with_readings(**answers)
    got = dump(device, tmp_path, lambda probe: of_type("float32")(probe) or of_type("float16")(probe))
    result = sim.fit(sets[chip.name], got)
    assert (result.chip.accumulators, result.chip.readings) == (device.accumulators, device.readings)
    assert result.chip.measured >= {
        *answers,
        "window_c",
        *(f"accumulators.{f}" for f in ("float16", "float32", "hf32")),
    }
    assert result.questions("ambiguous") == []
    assert "departs" not in str(result)


def test_a_chain_of_fmas_is_told_from_exact_blocks_of_one_product(sets, tmp_path):
    device = ASCEND950.with_accumulators(hifloat8=AccumulatorDesign("fma"))
    fitted = sim.fit(sets["ascend950"], dump(device, tmp_path, of_type("hifloat8"))).chip
    assert (fitted.accumulators.hifloat8.join, fitted.status("accumulators.hifloat8")) == ("fma", "measured")


@pytest.mark.parametrize("product", QUESTIONS["product_rounding"].readings)
@pytest.mark.parametrize("conversion", QUESTIONS["int_to_float"].readings)
def test_the_two_roundings_of_the_fixpipe_are_told_apart(product, conversion, sets, tmp_path):
    answers = {"product_rounding": product, "int_to_float": conversion}
    device = ASCEND910B.with_readings(**answers)
    fitted = sim.fit(sets["ascend910b"], dump(device, tmp_path, lambda probe: probe.question in answers)).chip
    assert (fitted.readings, fitted.measured) == (device.readings, set(answers))


def test_one_operand_type_answers_for_its_family_and_the_rest_is_missing(sets, tmp_path):
    device = ASCEND950.with_accumulators(float8=HOPPER, float16=HOPPER).with_readings(divider="ulp_above")
    got = dump(device, tmp_path, lambda probe: of_type("e4m3")(probe) and len(probe.inputs["b"]) % 64 == 0)
    result = sim.fit(sets["ascend950"], got)
    assert result.chip.measured == {"accumulators.float8", "runtime_saturation", "accumulator_nan_code"}
    assert result.chip.accumulators == replace(ASCEND950.accumulators, float8=HOPPER)
    assert result.chip.readings == ASCEND950.readings
    assert {"divider", "accumulators.float16"} <= set(result.questions("missing"))
    assert "accumulator-float8_e5m2-window" in result.findings["accumulators.float8"].missing


def test_equivalent_designs_are_listed_and_measured(sets, tmp_path):
    device = ASCEND950.with_accumulators(hifloat8=replace(HOPPER, result_bits=20, result_rounding="rint"))
    result = sim.fit(sets["ascend950"], dump(device, tmp_path / "got", of_type("hifloat8")), tmp_path / "chip.toml")
    assert result.chip.accumulators.hifloat8 == replace(HOPPER, result_bits=23)
    assert "accumulators.hifloat8" in result.chip.measured
    listing = "equivalent: result_bits 19 to 23; result_rounding trunc or rint"
    assert listing in str(result)
    assert f"# {listing}\n[accumulators.hifloat8]" in (tmp_path / "chip.toml").read_text()


def test_designs_that_can_still_differ_are_not_measured(sets, tmp_path):
    device = ASCEND950.with_accumulators(float8=HOPPER)
    got = dump(device, tmp_path, lambda probe: of_type("e5m2")(probe) and "subnormal" not in probe.name)
    result = sim.fit(sets["ascend950"], got)
    assert result.questions("ambiguous") == ["accumulators.float8"]
    assert "accumulators.float8" not in result.chip.measured
    assert result.chip.accumulators.float8 == replace(HOPPER, subnormal_results="flushed")
    assert "subnormal_operands kept or flushed; subnormal_results flushed or kept" in str(result)


@pytest.mark.parametrize(
    "only", [lambda probe: probe.confirms, lambda probe: not probe.confirms], ids=["random", "directed"]
)
def test_a_design_is_measured_only_by_directed_and_random_data_together(only, sets, tmp_path):
    got = dump(ASCEND950, tmp_path, lambda probe: of_type("hifloat8")(probe) and only(probe))
    result = sim.fit(sets["ascend950"], got)
    assert result.findings["accumulators.hifloat8"].status in ("missing", "ambiguous")
    assert "accumulators.hifloat8" not in result.chip.measured


def test_questions_that_meet_in_one_case_are_fitted_together(sets, tmp_path):
    device = ASCEND910B.with_readings(shift_rounding="by_n", shift_narrowing="wrap")
    result = sim.fit(sets["ascend910b"], dump(device, tmp_path, lambda probe: probe.question == "shift_narrowing"))
    assert result.chip.readings == device.readings
    assert result.chip.measured == {"shift_rounding", "shift_narrowing"}


def test_a_saturating_runtime_makes_the_nan_codes_equivalent(sets, tmp_path):
    device = ASCEND950.with_readings(runtime_saturation="on", accumulator_nan_code="quiet")
    finding = sim.fit(sets["ascend950"], dump(device, tmp_path, without_accumulators)).findings["accumulator_nan_code"]
    assert (finding.status, finding.notes) == ("decided", ("equivalent, as no NaN is left: all_ones, quiet",))


def test_what_the_sets_own_profile_measured_is_not_taken_over(tmp_path):
    earlier = ASCEND910B.with_readings(byte_nan="zero", relu_nan="zero")
    written = sim.probe(tmp_path / "set", chip=replace(earlier, measured=frozenset({"byte_nan", "relu_nan"})))
    fitted = sim.fit(written, dump(ASCEND910B, tmp_path / "got", lambda probe: probe.question == "byte_nan")).chip
    assert fitted.measured == {"byte_nan"}
    assert (fitted.readings.byte_nan, fitted.readings.relu_nan) == ("offset", "zero")
