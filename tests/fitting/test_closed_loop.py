"""probe, a device with a hidden profile, fit."""

from dataclasses import replace

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.chips.chip import ASCEND910B, ASCEND950, CHIPS
from ascend_sim.chips.designs import AccumulatorDesign
from ascend_sim.chips.questions import QUESTIONS
from tests.fitting.devices import (
    assert_predicts_sums,
    dump,
    of_type,
    plausible_device,
    probe_calls,
    without_accumulators,
)

HOPPER = AccumulatorDesign("aligned", 32, 13, result_bits=13, subnormal_results="kept")


@pytest.mark.parametrize(("seed", "chip"), list(enumerate([ASCEND950] * 3 + [ASCEND910B] * 2)))
def test_a_random_profile_is_recovered_and_predicts_fresh_data(seed, chip, sets, tmp_path):
    rng = np.random.default_rng(seed)
    device = plausible_device(rng, chip, first_join=3 * seed)
    result = sim.fit(sets[chip.name], dump(device, tmp_path / "got"), tmp_path / "device.toml")
    assert result.exit_code == 0, str(result)
    assert sim.load_chip(tmp_path / "device.toml") == result.chip
    assert result.chip.measured == set(result.questions("decided"))
    assert result.questions("missing") == []
    assert set(result.questions("ambiguous")) <= {"special_scale"}
    for name in result.chip.measured & set(QUESTIONS):
        if not result.findings[name].notes or name == "divider":
            assert getattr(result.chip.readings, name) == getattr(device.readings, name), name
    assert_predicts_sums(rng, result.chip, device)


@pytest.mark.parametrize("chip", CHIPS.values(), ids=CHIPS)
def test_every_reading_is_recovered(chip, sets, tmp_path):
    questions = {probe.question: probe.depends_on for probe, _ in probe_calls(chip.name) if not probe.sight}
    assert len(questions) > 20
    for name, depends_on in questions.items():
        needed = {name, *depends_on}
        for reading in QUESTIONS[name].readings:
            device = chip.with_readings(**{name: reading})
            got = dump(device, tmp_path / name / reading, lambda probe, needed=needed: probe.question in needed)
            fitted = sim.fit(sets[chip.name], got).chip
            assert (fitted.readings, fitted.measured) == (device.readings, needed), (name, reading)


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


def test_designs_that_can_still_differ_stay_assumed(sets, tmp_path):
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
    assert result.findings["accumulators.hifloat8"].status == "missing"
    assert "accumulators.hifloat8" not in result.chip.measured


def test_a_question_whose_dependency_is_missing_may_stay_ambiguous(sets, tmp_path):
    device, question = ASCEND950.with_readings(runtime_saturation="on"), "accumulator_nan_code"
    result = sim.fit(sets["ascend950"], dump(device, tmp_path, lambda probe: probe.question == question))
    assert result.findings[question].notes == ("still possible: all_ones, quiet",)
    assert result.chip.measured == set()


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
