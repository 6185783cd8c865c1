"""What users stored with a release opens, whole, and means what it meant."""

import shutil
import tarfile
import tomllib
from pathlib import Path

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.calls.settling import masks
from tests.commands import flip_bit, perfect_dump

RELEASE = Path(__file__).parent / "0589cbc"
PROFILES = {"unsettled": RELEASE / "written.toml", "unsettled-fitted": RELEASE / "fitted.toml"}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(RELEASE / "sets.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.mark.parametrize("name", ["formats", "unsettled", "unsettled-default", "unsettled-fitted", "probes"])
def test_a_set_is_recomputed_to_the_same_bits_and_masks(stored, name, backend):
    report = sim.check(stored / name, backend=backend)
    assert (report.exit_code, report.changed_cases) == (0, [])
    for case in sim.open_set(stored / name).cases if backend == "numpy" else ():
        for output, mask in masks(case.call()).items():
            assert np.array_equal(~mask.open, case.settled[output]), case.name


@pytest.mark.parametrize("suffix", [".bin", ".npy", ".hex", ".safetensors"])
def test_each_file_format_is_read_as_a_dump(stored, tmp_path, suffix):
    for case in sim.open_set(stored / "formats").cases:
        (tmp_path / case.name).mkdir()
        for name in (*case.outputs, *case.taps):
            shutil.copy(stored / "formats" / case.name / f"{name}{suffix}", tmp_path / case.name)
    report = sim.check(stored / "formats", tmp_path)
    assert (report.exit_code, report.elements) == (0, 33 + 33 + 5 + 192 + 192)


def test_the_grouped_filter_keeps_its_stored_layout(stored):
    (case,) = sim.open_set(stored / "formats").select(case="grouped")
    assert case.entry.layouts["filter"].shape == [216, 2, 16, 32]
    assert case.inputs["filter"].shape == (192, 24, 3, 3, 3)
    assert case.altered_files() == []


def test_a_wrong_dump_still_fails(stored, tmp_path):
    got = perfect_dump(sim.open_set(stored / "unsettled"), tmp_path)
    assert sim.check(stored / "unsettled", got, settled_only=True).exit_code == 0
    flip_bit(got / "sum-float16" / "y.bin")
    assert sim.check(stored / "unsettled", got, settled_only=True).exit_code == 1


@pytest.mark.parametrize("name", PROFILES)
def test_a_spec_under_a_stored_profile_gives_the_stored_files(stored, tmp_path, name):
    written = sim.gen(RELEASE / "open.toml", tmp_path / "set", chip=PROFILES[name])
    assert dict(written.manifest.files()) == dict(sim.open_set(stored / name).manifest.files())


def test_a_fitted_profile_keeps_every_answer():
    chip, table = sim.load_chip(RELEASE / "fitted.toml"), tomllib.loads((RELEASE / "fitted.toml").read_text())
    for question, entry in table["readings"].items():
        assert getattr(chip.readings, question) == entry["reading"]
        assert (question in chip.measured) == (entry["status"] == "measured")
    for family, entry in table["accumulators"].items():
        assert entry.pop("status") == "measured"
        assert getattr(chip.accumulators, family) == sim.AccumulatorDesign(**entry)
        assert f"accumulators.{family}" in chip.measured


def test_a_probe_set_and_its_dumps_fit_the_same_answers(stored):
    released, fitted = sim.load_chip(RELEASE / "fitted.toml"), sim.fit(stored / "probes", stored / "dumps").chip
    assert fitted.readings == released.readings
    for family in ("float8", "hifloat8", "float16"):
        assert getattr(fitted.accumulators, family) == getattr(released.accumulators, family)
    assert fitted.measured >= released.measured


def test_a_sweep_gives_the_stored_digests(tmp_path):
    attrs = {"dtype": "hifloat8", "saturate": True}
    sim.sweep("cast", attrs, tmp_path / "now", first=0x3F800000, last=0x3F9FFFFF, chunk=1 << 19)
    assert sim.compare_sweeps(RELEASE / "hifloat8.sweep", tmp_path / "now").exit_code == 0
