"""The example blocks under cocotb on Icarus Verilog."""

import os
import sys
from importlib.util import find_spec

import pytest

import ascend_sim as sim
from tests.rtl.simulators import EXAMPLES, run
from tests.tools import require_tool


def run_cocotb(*arguments):
    require_tool("iverilog")
    assert find_spec("cocotb"), "the test extra installs cocotb"
    # Under pytest, cocotb's runner checks the results itself, which would hide an example that does not.
    environment = {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
    return run(sys.executable, EXAMPLES / "run_cocotb.py", *arguments, env=environment)


@pytest.mark.parametrize(("block", "op"), [("f32_to_hifloat8", "cast"), ("dequant_lanes", "fixpipe")])
def test_a_block_passes_the_bringup_cases_and_the_live_model(block, op, example_set, tmp_path):
    done = run_cocotb(block, "--set", example_set.folder, "-o", tmp_path)
    assert done.returncode == 0, done.stdout
    assert sim.check(example_set.folder, tmp_path / "dump", op=op).passed
    live = sim.check(tmp_path / "live_set", tmp_path / "live_dump")
    assert (live.passed, live.elements) == (True, 2000)


def test_the_cube_passes_the_short_bringup_cases_and_the_live_model(short_cube_set, tmp_path):
    done = run_cocotb("cube_lane_group", "--set", short_cube_set.folder, "-o", tmp_path)
    assert done.returncode == 0, done.stdout
    assert sim.check(short_cube_set.folder, tmp_path / "dump").passed
    live = sim.check(tmp_path / "live_set", tmp_path / "live_dump")
    assert (live.passed, len(live.cases)) == (True, 10)


@pytest.mark.parametrize(("case", "status"), [("mmad-int8-k-tail-2", 0), ("mmad-bfloat16-k-tail-2", 1)])
def test_a_set_needs_only_one_of_the_cubes_types(case, status, tmp_path):
    vectors = sim.gen("bringup", tmp_path / "set", op="mmad", case=case)
    done = run_cocotb("cube_lane_group", "--set", vectors.folder, "-o", tmp_path / "out")
    assert done.returncode == status, done.stdout
    assert ("no case of mmad matches" in done.stdout) == bool(status)


def test_a_bug_fails_the_run_and_leaves_what_explains_it(tmp_path):
    done = run_cocotb("dequant_i32_to_f16", "--bug", 5, "-o", tmp_path)
    assert done.returncode == 1, done.stdout
    assert "FAIL: 2,000 elements compared exactly in 4 cases" in done.stdout
    report = sim.check(tmp_path / "live_set", tmp_path / "live_dump", explain=True)
    assert [cause.explanation.name for cause in report.causes] == ["negative_zero_lost"]
