"""Devices that are none of the known readings."""

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.chips.chip import ASCEND910B, ASCEND950, CHIPS
from ascend_sim.datapath.alu.model import quotient
from ascend_sim.datapath.stages import replacing
from tests.commands import command
from tests.fitting.devices import dump, of_type, without_accumulators


def no_fit(sets, got):
    """The text of a fit that must end with status 1 and write nothing."""
    result = command("fit", sets["ascend950"], "--got", got, "-o", got / "chip.toml")
    assert result.exit_code == 1, result.output
    assert not (got / "chip.toml").exists()
    return result.output


def changing(case, index, change):
    def alter(probe, call, outputs):
        if probe.name == case:
            outputs["y"][index] = change(outputs["y"][index])
        return outputs

    return alter


def test_an_accumulator_that_adds_in_falling_order(sets, tmp_path):
    def reversed_sum(probe, call, outputs):
        return call.with_inputs({"a": call.inputs["a"][:, ::-1], "b": call.inputs["b"][::-1]}).run()

    text = no_fit(sets, dump(ASCEND950, tmp_path, of_type("e5m2"), reversed_sum))
    assert "NO FIT for accumulators.float8;" in text
    assert "products that are not zero: k = 0: -32768 x 32768" in text


def test_one_wrong_bit_in_the_last_random_sum(sets, tmp_path):
    alter = changing("accumulator-hifloat8-cancelling", (15, 15), lambda code: code ^ 1)
    text = no_fit(sets, dump(ASCEND950, tmp_path, of_type("hifloat8"), alter))
    assert "accumulator-hifloat8-cancelling: y[15, 15]" in text
    assert "nearest: separate, block 32, 23 fraction bits" in text


def test_a_probe_is_judged_without_the_others_of_its_series(sets, tmp_path):
    alter = changing("accumulator-float16-random", (3, 4), lambda code: 0x7F000000)
    text = no_fit(sets, dump(ASCEND950, tmp_path, lambda probe: probe.name == "accumulator-float16-random", alter))
    assert "it reproduces 255 of 256 outputs in 1 case" in text
    assert "accumulator-float16-random: y[3, 4]" in text


def test_the_evidence_shows_the_input_the_device_and_each_reading(sets, tmp_path):
    alter = changing("deqf16_overflow", (0, 0), lambda code: 0x1234)
    text = no_fit(sets, dump(ASCEND950, tmp_path, without_accumulators, alter))
    for part in ("(70000)", "the device gave 0x1234", "0x7BFF (65504.0) under clamp", "0x7C00 (inf) under inf"):
        assert part in text


def test_readings_that_each_fit_a_part_are_no_fit(sets, tmp_path):
    alter = changing("deqf16_overflow", (0, 1), lambda code: 0xFC00)
    text = no_fit(sets, dump(ASCEND950, tmp_path, without_accumulators, alter))
    assert "deqf16_overflow: y[0, 0]" in text
    assert "deqf16_overflow: y[0, 1]" in text


def test_a_mismatch_on_a_settled_element(sets, tmp_path):
    alter = changing("relu_negative", (0, 1), lambda code: code + 1)
    assert "y[0, 1], a settled element" in no_fit(sets, dump(ASCEND950, tmp_path, without_accumulators, alter))


@pytest.mark.parametrize(
    ("question", "ops"),
    [
        ("fixpipe_nan_code", ("fixpipe", "quant_conv3d")),
        ("accumulator_nan_code", ("mmad",)),
        ("cast_nan_code", ("cast",)),
        ("scale_nan_code", ("dynamic_block_quant",)),
    ],
)
def test_an_unlisted_nan_code_fails_its_own_question_alone(question, ops, sets, tmp_path):
    def other_nan(probe, call, outputs):
        for name, (fmt, _) in call.outputs.items():
            if probe.op.name in ops and fmt.bits > 8:
                outputs[name][np.isnan(sim.values(outputs[name].view(sim.dtype(fmt))))] -= 2
        return outputs

    device = ASCEND950.with_readings(noquant_float32="scale_of_one")
    result = sim.fit(sets["ascend950"], dump(device, tmp_path, without_accumulators, other_nan))
    assert (result.questions("no fit"), result.chip, result.exit_code) == ([question], None, 1)


def erratic_dump(chip, folder, ulps):
    """A divider that is off by `ulps`, either way, in a tenth of the quotients that are not known to be exact."""
    rng, above = np.random.default_rng(0), chip.with_readings(divider="ulp_above").readings

    def erratic(numerator, divisor, flushes, readings):
        correct = quotient.correct(numerator, divisor, flushes, readings)
        free = correct != quotient.correct(numerator, divisor, flushes, above)
        step = rng.choice([-ulps, 0, ulps], correct.shape, p=[0.05, 0.9, 0.05]) * (free & np.isfinite(correct))
        return (correct.astype(np.float32).view(np.int32) + step.astype(np.int32)).view(np.float32).astype(float)

    with replacing({quotient: erratic}):
        return dump(chip, folder, without_accumulators, lambda probe, call, outputs: call.run("numpy"))


@pytest.mark.parametrize("chip", CHIPS.values(), ids=CHIPS)
def test_an_erratic_divider_within_one_ulp_stays_assumed_and_spoils_nothing(chip, sets, tmp_path):
    result = sim.fit(sets[chip.name], erratic_dump(chip, tmp_path, 1))
    # A2's two ways to a short row's scale differ by an ulp, and one of them runs through the divider.
    hidden = ["short_scale"] if chip == ASCEND910B else []
    assert (result.exit_code, result.questions("ambiguous")) == (0, ["divider", *hidden])
    assert result.chip.readings == chip.readings
    assert "scale_nan_code" in result.chip.measured
    assert "within 1 ulp, but none of the listed readings" in str(result)
    assert chip == ASCEND910B or "below by at most 1 ulp" in str(result)


def test_a_divider_beyond_one_ulp(sets, tmp_path):
    text = no_fit(sets, erratic_dump(ASCEND950, tmp_path, 2))
    assert "NO FIT for divider;" in text
    assert "above by at most 2 ulp" in text


def test_the_dividers_departures_are_counted(sets, tmp_path):
    def alter(probe, call, outputs):
        outputs["scale"][1:4] -= 1
        outputs["scale"][5] += 1
        return outputs

    result = sim.fit(sets["ascend950"], dump(ASCEND950, tmp_path, lambda probe: probe.name == "divider-by_127", alter))
    counted = "4 of 1,024 quotients (0.4%) depart from correct rounding: 3 below by at most 1 ulp, 1 above by at most"
    assert counted in str(result)


def test_part_of_the_dividers_probes_measures_nothing(sets, tmp_path):
    device = ASCEND950.with_readings(divider="toward_zero")
    fitted = sim.fit(sets["ascend950"], dump(device, tmp_path, lambda probe: probe.name == "divider-by_127")).chip
    assert (fitted.readings.divider, fitted.measured) == ("toward_zero", set())
