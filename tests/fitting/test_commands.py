"""The two commands, their refusals, and the profile file."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.chips.chip import ASCEND910B, ASCEND950, CHIPS
from ascend_sim.chips.profile_file import profile_text, save_chip
from tests.commands import command, flip_bit, refusal
from tests.fitting.devices import dump, without_accumulators
from tests.random_calls import random_profile


@pytest.fixture
def got(tmp_path):
    return dump(ASCEND950, tmp_path / "got", lambda probe: probe.question in ("byte_nan", "scale_nan_code"))


def refused_fit(vector_set, got):
    out = got.parent / "chip.toml"
    message = refusal("fit", vector_set, "--got", got, "-o", out)
    assert not out.exists()
    return message


def test_the_fitted_profile_explains_the_device_and_settles_its_elements(tmp_path):
    vectors, profile = tmp_path / "set", tmp_path / "new folder" / "board.toml"
    assert command("probe", "-o", vectors, "--chip", "ascend910b", "--format", "npy").exit_code == 0
    assert (vectors / "byte_nan" / "acc.npy").exists()
    got = dump(ASCEND910B.with_readings(byte_nan="zero"), tmp_path / "got", without_accumulators)
    result = command("fit", vectors, "--got", got, "-o", profile)
    assert result.exit_code == 0
    rows = [line.split() for line in result.output.splitlines()]
    assert ["byte_nan", "decided", "zero"] in rows
    assert ["accumulators.hf32", "missing"] in [row[:2] for row in rows]
    check = ("check", vectors, "--got", got, "--case", "byte_nan")
    assert (command(*check).exit_code, command(*check, "--chip", profile).exit_code) == (1, 0)
    inputs = sim.open_set(vectors).select(case="byte_nan")[0].inputs
    assert sim.settled("fixpipe", **inputs, dtype="int8", chip=profile)["y"].all()


@pytest.mark.parametrize("size", [0, 1, 3])
def test_an_empty_short_or_long_dump_is_refused(size, sets, got):
    (got / "byte_nan" / "y.bin").write_bytes(bytes(size))
    assert "byte_nan/y.bin" in refused_fit(sets["ascend950"], got)


def test_a_case_that_lacks_one_output_is_missing(sets, got):
    (got / "scale_nan_code" / "scale.bin").unlink()
    assert sim.fit(sets["ascend950"], got).chip.measured == {"byte_nan"}


def test_two_dumps_of_one_output_must_agree(sets, got):
    np.save(got / "byte_nan" / "y.npy", np.array([[0, 6]], np.int8))
    assert "differs from y.bin" in refused_fit(sets["ascend950"], got)


def test_no_usable_dump_is_refused(sets, tmp_path):
    assert "no such folder" in refused_fit(sets["ascend950"], tmp_path / "got")
    (tmp_path / "got").mkdir()
    assert "holds no result that bears on" in refused_fit(sets["ascend950"], tmp_path / "got")
    assert "the set itself" in refused_fit(sets["ascend950"], sets["ascend950"])


@pytest.mark.parametrize("trace", ["manifest", "inputs", "times"])
def test_a_copy_of_the_set_gets_a_warning(sets, got, trace):
    probes = sets["ascend950"]
    assert sim.fit(probes, got).warnings == ()  # though this device agrees with the model
    file = {"manifest": "manifest.json", "inputs": "byte_nan/acc.bin", "times": "byte_nan/y.bin"}[trace]
    shutil.copy2(probes / file, got / file)
    result = command("fit", probes, "--got", got, "-o", got.parent / "chip.toml")
    assert result.exit_code == 0
    assert "looks like a copy of the set" in result.stderr


def test_inputs_beside_a_devices_own_answers_are_no_copy(sets, tmp_path):
    case = shutil.copytree(sets["ascend950"] / "byte_nan", tmp_path / "got" / "byte_nan")
    (case / "y.bin").write_bytes(bytes([0, 6]))
    assert sim.fit(sets["ascend950"], case.parent).warnings == ()


def test_an_altered_set_is_refused(sets, got, tmp_path):
    altered = shutil.copytree(sets["ascend950"], tmp_path / "set")
    flip_bit(altered / "byte_nan" / "acc.bin")
    assert "it was altered" in refused_fit(altered, got)


def test_the_profile_replaces_only_a_profile(sets, got):
    dumped = got / "byte_nan" / "y.bin"
    for out in (dumped, got):
        assert "not replaced" in refusal("fit", sets["ascend950"], "--got", got, "-o", out)
    assert "cannot be written" in refusal("fit", sets["ascend950"], "--got", got, "-o", dumped / "chip.toml")
    assert dumped.read_bytes() == bytes([5, 6])
    (got / "chip.toml").write_text("old")
    assert sim.fit(sets["ascend950"], got, got / "chip.toml").chip == sim.load_chip(got / "chip.toml")


def test_arguments_that_are_no_paths_are_refused(sets, got):
    for arguments in ((3, got), (sets["ascend950"], None), (sets["ascend950"], got, "a\0b")):
        with pytest.raises(sim.InvalidArgument, match="allowed: a path"):
            sim.fit(*arguments)
    with pytest.raises(sim.InvalidArgument, match="allowed: a path"):
        sim.probe(None)


@pytest.mark.parametrize("base", CHIPS.values(), ids=CHIPS)
@pytest.mark.parametrize("name", ["ascend950", 'a "b" \\n # [c] 昇腾 😀'])
def test_a_saved_profile_loads_back_whatever_its_text(base, name, tmp_path):
    chip = replace(
        random_profile(np.random.default_rng(0), base),
        name=name,
        features=replace(base.features, unified_buffer_bytes=4096),
        measured=frozenset({"divider", "accumulators.float16"}),
        observed=frozenset({"accumulators.hf32"}),
    )
    save_chip(chip, tmp_path / "chip.toml", {"divider": ["one\ndivider = 3\r\x00"]})
    assert sim.load_chip(tmp_path / "chip.toml") == chip


def test_a_name_that_would_not_load_is_refused():
    with pytest.raises(sim.InvalidArgument, match="one line of text"):
        profile_text(replace(ASCEND950, name="two\nlines"))
