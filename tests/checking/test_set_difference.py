import json

import numpy as np
import pytest

import ascend_sim as sim
from tests.commands import command, flip_bit, refusal

X = np.float32([1, 2.5, 1e6, 3])
BASE = {"op": "cast", "inputs": {"x": X}, "attrs": {"dtype": "float16", "saturate": True}, "name": "one"}


@pytest.fixture
def first(tmp_path):
    return sim.run(**BASE, out=tmp_path / "first").folder


@pytest.mark.parametrize(
    ("change", "parts"),
    [
        ({"inputs": {"x": np.float32([1, 2.5, 2e6, 3])}}, ["inputs"]),
        ({"inputs": {"x": np.float32([1, 2.5, 1e6, 4])}}, ["inputs", "outputs"]),
        ({"inputs": {"x": X.reshape(2, 2)}}, ["inputs", "outputs"]),
        ({"attrs": BASE["attrs"] | {"round_mode": "trunc"}}, ["attributes"]),
    ],
)
def test_a_change_is_told_by_its_part(tmp_path, first, change, parts):
    second = sim.run(**BASE | change, out=tmp_path / "second").folder
    assert [each.part for each in sim.diff(first, second).changed["one"]] == parts
    result = command("diff", first, second)
    assert (result.exit_code, result.output.splitlines()[-1].partition("moved: ")[2]) == (1, ", ".join(parts))


def test_other_formats_do_not_count_but_other_lanes_do(tmp_path, first):
    second, third = (sim.run(**BASE, out=tmp_path / str(n), formats="memh", lanes=n).folder for n in (1, 2))
    result = command("diff", first, second)
    assert result.exit_code == 0
    assert "2 files of other formats" in result.output
    assert {each.part for each in sim.diff(second, third).changed["one"]} == {"files"}


def test_cases_added_and_removed(tmp_path, first):
    found = sim.diff(first, sim.run(**BASE | {"name": "two"}, out=tmp_path / "second").folder)
    assert (found.added, found.removed, found.changed, found.exit_code) == (["two"], ["one"], {}, 1)


def test_a_profile_alone_is_a_difference(tmp_path, first):
    chip = sim.load_chip("ascend950").with_readings(multiply_add="fused")
    found = sim.diff(first, sim.run(**BASE, out=tmp_path / "second", chip=chip).folder)
    assert ([each.field for each in found.profile], found.changed) == (["readings.multiply_add"], {})
    assert not found.equal
    assert "-> fused" in str(found)


def test_a_mask_alone_is_a_difference(tmp_path):
    inputs = {"x": np.linspace(1, 7, 256).astype(np.float16).reshape(2, 128)}
    first, second = (sim.run("dynamic_block_quant", inputs, out=tmp_path / name).folder for name in "ab")
    manifest = json.loads((second / "manifest.json").read_text())
    scale = manifest["cases"][0]["outputs"]["scale"]
    del scale["settled_file"], scale["settled_sha256"]
    (second / "manifest.json").write_text(json.dumps(manifest))
    assert [each[:2] for each in sim.diff(first, second).changed["dynamic_block_quant"]] == [("masks", "scale")]


@pytest.mark.parametrize("file", ["one/x.bin", "one/y.bin", "one/y.hex", "testbench/cast.cases"])
def test_an_altered_or_missing_file_never_passes(tmp_path, first, file):
    second = sim.run(**BASE, out=tmp_path / "second", testbench=True).folder
    flip_bit(second / file)
    for pair in ((first, second), (second, first), (second, second)):
        assert f"{file}: altered" in refusal("diff", *pair)
    (second / file).unlink()
    assert file in refusal("diff", first, second)
