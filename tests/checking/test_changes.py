"""`check` of a set that another release or another profile wrote."""

import hashlib
import json

import numpy as np
import pytest

import ascend_sim as sim
from tests.commands import command, flip_bit, perfect_dump

SPEC = """
[[case]]
name = "nan"
op = "cast"
attrs = { dtype = "float16", saturate = false }
inputs.x = { dtype = "float32", values = [1.0, nan] }
[[case]]
name = "plain"
op = "cast"
attrs = { dtype = "float16", saturate = false }
inputs.x = { dtype = "float32", values = [1.0, 2.0] }
"""
QUIET = sim.load_chip("ascend950").with_readings(cast_nan_code="quiet")


@pytest.fixture
def write(tmp_path):
    (tmp_path / "spec.toml").write_text(SPEC)
    return lambda chip="ascend950": sim.gen(tmp_path / "spec.toml", tmp_path / "set", chip=chip)


def edit_manifest(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def test_an_unchanged_set_has_nothing_to_say(write):
    assert str(sim.check(write().folder)).startswith("PASS")


def test_another_profile(write, tmp_path):
    golden = write(QUIET)
    own = command("check", golden.folder)
    assert own.exit_code == 0
    assert "readings.cast_nan_code  quiet -> all_ones" in own.output

    report = sim.check(golden.folder, chip="ascend950")
    assert (report.exit_code, report.changed_cases) == (1, ["nan"])
    assert json.loads(report.json())["profile"]["changes"] == [
        {"field": "readings.cast_nan_code", "recorded": "quiet", "current": "all_ones"}
    ]
    assert "1 case changed from the set's own results: nan" in str(report)
    assert "quiet -&gt; all_ones" in report.html()
    assert sim.check(golden.folder, perfect_dump(golden, tmp_path / "dump"), chip="ascend950").changed_cases == ["nan"]


def test_an_older_release_with_a_wrong_bit_and_one_question_fewer(write):
    folder, old = write().folder, np.array([0x3C00, 0x4001], "<u2").tobytes()
    (folder / "plain/y.bin").write_bytes(old)

    def age(manifest):
        manifest["cases"][1]["outputs"]["y"]["sha256"] = hashlib.sha256(old).hexdigest()
        del manifest["chip"]["readings"]["divider"]

    edit_manifest(folder, age)
    result = command("check", folder)
    assert result.exit_code == 1
    assert "1 case changed under the same profile, so this release computes other bits: plain" in result.output
    assert "not recorded  readings.divider\n" in result.output


def test_a_damaged_file_is_not_blamed_on_the_release(write):
    flip_bit((folder := write().folder) / "plain/y.bin")
    report = sim.check(folder)
    assert (report.exit_code, report.changed_cases) == (1, [])
