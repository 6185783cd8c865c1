"""Hex files with several lanes, through the simulators' own $readmemh and $writememh."""

import numpy as np
import pytest

import ascend_sim as sim
from tests.rtl.simulators import HERE

CODES = np.arange(0x3C00, 0x3C00 + 78, dtype=np.uint16)  # 19 words and a half


@pytest.fixture
def negate(simulator, build, tmp_path):
    """Run lanes.sv on CODES, and check its dump against a set whose y is their negation."""

    def run(first_lane="low", **plusargs):
        layout = {"formats": "memh", "lanes": 4, "first_lane": first_lane, "name": "c"}
        halves = CODES.view(np.float16)
        sim.run("cast", {"x": halves}, {"dtype": "float32", "saturate": False}, out=tmp_path / "in", **layout)
        negated = -halves.astype(np.float32)
        sim.run("cast", {"x": negated}, {"dtype": "float16", "saturate": False}, out=tmp_path / "out", **layout)
        (tmp_path / "dump" / "c").mkdir(parents=True)
        files = {"in": "in/c/x.hex", "out": "dump/c/y.hex"}
        done = build(simulator, HERE / "lanes.sv")(cwd=tmp_path, **files, **plusargs)
        assert done.returncode == 0, done.stdout
        lanes = [line.split()[1:] for line in done.stdout.splitlines() if line.startswith("lanes ")]
        return lanes, sim.check(tmp_path / "out", tmp_path / "dump")

    return run


@pytest.mark.parametrize(("first_lane", "step"), [("low", 1), ("high", -1)])
def test_lanes_load_as_documented_and_a_dump_of_them_passes(negate, first_lane, step):
    lanes, report = negate(first_lane)
    assert lanes[0] == ["3c00", "3c01", "3c02", "3c03"][::step]
    assert lanes[19] == ["3c4c", "3c4d", "0000", "0000"][::step]
    assert report.passed, str(report)
    assert report.elements == 78


def test_words_that_were_never_written_are_mismatches(simulator, negate):
    _, report = negate(written=18)
    assert (report.exit_code, report.mismatches) == (1, 6)
    assert report.outputs[0].unknown == (6 if simulator == "icarus" else 0)
