"""Sets that `probe` did not write."""

from dataclasses import replace

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.chips.chip import ASCEND910B, ASCEND950
from ascend_sim.chips.designs import KNOWN_DESIGNS, AccumulatorDesign, exact_block, windowed
from ascend_sim.operators import OPERATORS
from ascend_sim.stimulus.probes import Probe
from tests.commands import command
from tests.fitting.devices import dump
from tests.operators import toy

HOPPER = KNOWN_DESIGNS["hopper_fp8"]


def normal(dtype, *shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(sim.dtype(dtype))


def matmul(dtype, m=48, k=512, n=48, seed=0, **attrs):
    return "mmad", {"a": normal(dtype, m, k, seed=seed), "b": normal(dtype, k, n, seed=seed)}, attrs


def convolution(dtype):
    scale = sim.trans_quant_param_v2(np.full(16, 0.37, np.float32))
    inputs = {"x": normal("e4m3", 1, 32, 3, 6, 6), "filter": normal("e4m3", 16, 32, 3, 3, 3), "scale": scale}
    return "quant_conv3d", inputs, {"dtype": dtype, "strides": [1] * 5, "pads": [1] * 6}


def dumped(folder, call, device, alter=lambda codes: codes, name="layer"):
    """A set of one call on the built-in chip, and the device's results for it."""
    written = sim.run(*call, out=folder / "set", name=name, chip=device.name)
    (folder / "got" / name).mkdir(parents=True)
    for output, codes in written.cases[0].call().under(device).run().items():
        alter(codes).tofile(folder / "got" / name / f"{output}.bin")
    return folder / "set", folder / "got"


def assert_sound(folder, fitted, device, call):
    """Wherever the fitted profile settles an element of fresh data, it has the device's bits."""
    op, inputs, attrs = call
    case = sim.run(op, inputs, attrs, out=folder / "fresh", chip=fitted).cases[0]
    own, real = (case.call().under(chip).run()["y"] for chip in (fitted, device))
    assert np.array_equal(own[case.settled["y"]], real[case.settled["y"]])
    return case.settled["y"].mean(), (own == real).mean()


@pytest.mark.parametrize(
    ("family", "design"),
    [
        ("float16", windowed(16)),
        ("float32", exact_block(4)),
        ("float16", AccumulatorDesign("after", 24, 19, "floor", 23, "rint")),
        ("float16", AccumulatorDesign("windowed", 8, 25, "floor", 17, "trunc")),
    ],
    ids=["published", "exact_block", "after", "narrow"],
)
def test_one_matmul_teaches_the_design(family, design, tmp_path):
    device = ASCEND950.with_accumulators(**{family: design})
    result = sim.fit(*dumped(tmp_path, matmul(family), device), tmp_path / "chip.toml")
    assert result.chip.status(f"accumulators.{family}") == "observed", str(result)
    assert sim.load_chip(tmp_path / "chip.toml") == result.chip
    settled, equal = assert_sound(tmp_path, result.chip, device, matmul(family, 16, 700, 16, seed=1))
    assert (settled > 0.5, equal) == (True, 1)
    is_published = design == windowed(16)
    assert ("departs from the published runs" in str(result)) != is_published
    assert result.chip.is_open("accumulators.hf32") != is_published


def test_a_narrowed_convolution_teaches_a_design_below_the_floor(tmp_path):
    device = ASCEND950.with_accumulators(float8=HOPPER)
    chip = sim.fit(*dumped(tmp_path, convolution(dtype=27), device)).chip
    assert replace(chip.accumulators.float8, subnormal_results="kept") == HOPPER
    assert (chip.measured, chip.least_fraction_bits["float8"]) == (set(), 13)
    assert assert_sound(tmp_path, chip, device, matmul("e4m3", 16, 300, 16))[1] == 1


def test_a_design_and_the_fixpipes_rounding_are_fitted_together(tmp_path):
    device = ASCEND950.with_accumulators(float8=KNOWN_DESIGNS["ada_fp8"]).with_readings(product_rounding="trunc")
    op, inputs, attrs = convolution(dtype=0)
    chip = sim.fit(*dumped(tmp_path, (op, inputs | {"x": inputs["x"][:, :, :1]}, attrs), device)).chip
    assert (chip.readings.product_rounding, chip.accumulators.float8.block) == ("trunc", 16)


@pytest.mark.parametrize(
    ("device", "call"),
    [
        (ASCEND950.with_readings(window_c="whole"), matmul("bfloat16")),
        (ASCEND950.with_readings(float32_split="13_11", float32_window="product"), matmul("float32", 4, 32, 8)),
        (ASCEND950.with_accumulators(hf32=windowed(8, 29)), matmul("float32", 12, 256, 12, hf32="rint")),
        (ASCEND910B, matmul("float32", 12, 64, 12)),
        (ASCEND950, convolution(dtype=27)),
    ],
)
def test_a_device_that_is_as_published_fits(device, call, tmp_path):
    vectors, got = dumped(tmp_path, call, device)
    result = sim.fit(vectors, got, tmp_path / "chip.toml")
    assert "departs" not in str(result)
    assert command("check", vectors, "--got", got, "--chip", tmp_path / "chip.toml").exit_code == 0


@pytest.mark.parametrize("kind", ["exact sums", "few sums", "one block"])
def test_data_that_many_designs_give_settle_nothing_more(kind, tmp_path):
    device = ASCEND950.with_accumulators(float16=windowed(32, 26))
    call = matmul("float16", *{"exact sums": (48, 64, 48), "few sums": (1, 40, 2), "one block": (48, 16, 48)}[kind])
    if kind == "exact sums":
        call = "mmad", {name: np.rint(tensor) for name, tensor in call[1].items()}, {}
        device = ASCEND950
    chip = sim.fit(*dumped(tmp_path, call, device)).chip
    assert chip.measured == set()
    assert chip.status("accumulators.float16") == ("observed" if kind == "exact sums" else "assumed")
    assert_sound(tmp_path, chip, device, matmul("float16", seed=1))


def test_the_floor_falls_to_the_narrowest_design_that_fits(tmp_path):
    device = ASCEND950.with_accumulators(float8=AccumulatorDesign(fraction_bits=21, result_bits=21))
    chip = sim.fit(*dumped(tmp_path, convolution(dtype=27), device)).chip
    assert chip.is_open("accumulators.float8")
    assert chip.least_fraction_bits["float8"] <= 21
    assert_sound(tmp_path, chip, device, matmul("e5m2"))


def test_an_output_beyond_the_sample_is_confirmed_and_the_nearest_is_shown(tmp_path):
    def one_wrong(codes):
        codes[-1, -2] ^= 1 << 20
        return codes

    vectors, got = dumped(tmp_path, matmul("float16", 300, 64, 300), ASCEND950, one_wrong)
    result = command("fit", vectors, "--got", got, "-o", tmp_path / "chip.toml")
    assert (result.exit_code, (tmp_path / "chip.toml").exists()) == (1, False)
    for part in ("nearest: windowed, block 16, 28 fraction bits", "89,999 of 90,000 outputs", "layer: y[299, 298]"):
        assert part in result.output


def test_a_reading_that_shows_only_beyond_the_sample_is_found(tmp_path):
    x = np.append(normal("float32", 1 << 18), np.float32(-np.nan))
    call = "cast", {"x": x}, {"dtype": "float16", "saturate": False}
    chip = sim.fit(*dumped(tmp_path, call, ASCEND950.with_readings(cast_nan_code="quiet"))).chip
    assert (chip.readings.cast_nan_code, chip.measured) == ("quiet", {"cast_nan_code"})
    assert chip.observed == ASCEND950.observed


GARBAGE = {
    "zeros": np.zeros_like,
    "ones": lambda codes: ~np.zeros_like(codes),
    "noise": lambda codes: np.frombuffer(np.random.default_rng(0).bytes(codes.nbytes), codes.dtype),
}


@pytest.mark.parametrize("garbage", GARBAGE.values(), ids=GARBAGE)
def test_garbage_decides_nothing(garbage, sets, tmp_path):
    def spoil(probe, call, outputs):
        return {name: garbage(codes) for name, codes in outputs.items()}

    probes = dump(ASCEND910B, tmp_path / "probes", lambda probe: "accumulator-" not in probe.name, spoil)
    for dumps in (dumped(tmp_path, matmul("float16", 16, 64, 16), ASCEND950, garbage), (sets["ascend910b"], probes)):
        result = sim.fit(*dumps)
        assert (result.exit_code, result.questions("decided")) == (1, [])


def test_a_new_operator_needs_only_its_probes(tmp_path, monkeypatch):
    x = normal("float16", 64, 8)
    kit = replace(toy.KIT, probes=lambda chip: [Probe("divider", "toy", toy.TOY, {"x": x})])
    monkeypatch.setitem(OPERATORS, "toy_quant", kit)
    device = ASCEND950.with_readings(divider="toward_zero")
    for name, measured in (("divider-toy", {"divider"}), ("layer", set())):
        chip = sim.fit(*dumped(tmp_path / name, ("toy_quant", {"x": x}, {}), device, name=name)).chip
        assert (chip.readings.divider, chip.measured) == ("toward_zero", measured)


def test_a_set_that_asks_nothing_is_refused(tmp_path):
    call = "trans_quant_param_v2", {"scale": np.ones(4, np.float32)}, {}
    with pytest.raises(sim.InvalidFile, match="not used, as they ask no open question: layer"):
        sim.fit(*dumped(tmp_path, call, ASCEND950))


def test_a_dump_that_agrees_with_the_published_runs_takes_nothing_away(tmp_path):
    chip = sim.fit(*dumped(tmp_path, matmul("bfloat16"), ASCEND950)).chip
    assert (chip.accumulators, chip.observed) == (ASCEND950.accumulators, ASCEND950.observed)
