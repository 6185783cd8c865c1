"""Work on an executor or a Dask cluster gives the bytes of a local run."""

import multiprocessing
import os
import pickle
import socket
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.base import distributing
from ascend_sim.checking.faults.catalogue import all_faults
from ascend_sim.chips.chip import ASCEND950
from ascend_sim.specs import load_spec
from ascend_sim.traces.trace import Trace
from tests.checking.dumping import faulty_outputs, write_dump
from tests.commands import command, contents, perfect_dump, refusal
from tests.dask_cluster import Cluster
from tests.dump_files import write_call

SLOW_CASES = """
[[case]]
op = "dynamic_block_quant"
attrs = { dst_type = [35, 36], col_block_size = [64, 128, 256] }
inputs.x = { dtype = ["bf16", "f16"], shape = [512, 1024] }
"""


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("dask"))
    yield cluster
    cluster.close()


@pytest.fixture
def dask(running, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # not the workers' folder
    running.fill()
    return running


def spoiled_dump(golden, folder):
    """With a fault that can be explained, and a missing file."""
    perfect_dump(golden, folder)
    for case in golden.select("fixpipe", "*float16*"):
        write_dump(folder, case, faulty_outputs(case.call(), all_faults()["truncates"]))
    (folder / golden.cases[0].name / "y.bin").unlink()


def test_the_commands_on_a_scheduler(dask, tmp_path):
    remotely = "--scheduler", dask.address
    assert command("gen", "smoke", "-o", "remote", "--format", "npy", "--taps", *remotely).exit_code == 0
    golden = sim.gen("smoke", "local", formats="npy", taps=True)
    assert contents(tmp_path / "remote") == contents(tmp_path / "local")
    assert sorted(os.listdir()) == ["local", "remote"]
    assert command("check", "remote", *remotely).output == command("check", "remote").output

    spoiled_dump(golden, tmp_path / "dump")
    results = [
        command("check", "local", "--got", "dump", "--json", f"{side}.json", "--repro", "repro", *options)
        for side, options in (("there", remotely), ("here", ()))
    ]
    assert "truncated toward zero" in results[0].output
    assert (results[0].exit_code, results[0].output) == (2, results[1].output)
    assert (tmp_path / "there.json").read_bytes() == (tmp_path / "here.json").read_bytes()


def test_a_trace_on_a_scheduler(dask, tmp_path):
    x = np.arange(-20, 20, dtype=np.float16) + np.float16(0.5)
    for task, y in enumerate([np.rint(x), np.trunc(x), np.rint(x)]):
        write_call(tmp_path / "dumps", "Cast", [x], [y.astype(np.int8)], time=task)
    options = "dumps", "--attr", "cast.round_mode=rint", "--attr", "cast.saturate=true", "--explain", "--json"
    there, here = (
        command("trace", *options, "there.json", "--scheduler", dask.address),
        command("trace", *options, "here.json"),
    )
    assert (there.exit_code, there.output) == (1, here.output)
    assert there.output.startswith("first failing call: Cast.node.7.2.1 ")
    assert (tmp_path / "there.json").read_bytes() == (tmp_path / "here.json").read_bytes()

    trace = Trace()  # as a recording is, with its tensors in a temporary file
    trace.add("recorded", "cast", {"x": x}, {"dtype": "int8", "saturate": True}, {"y": x.astype(np.int8)})
    with distributing.cluster(dask.address, pytest.fail) as executor:
        assert trace.check(True, executor=executor).json() == trace.check(True).json()


def test_a_worker_is_killed_during_gen_and_during_check(dask, tmp_path):
    (tmp_path / "spec.toml").write_text(SLOW_CASES)
    with distributing.cluster(dask.address, pytest.fail) as executor:
        sim.gen("spec.toml", "remote", executor=executor, progress=dask.kill_a_worker_midway)
        assert dask.worker_count == 1
        assert contents(tmp_path / "remote") == contents(sim.gen("spec.toml", "local").folder)
        dask.fill()
        report = sim.check("remote", backend="numpy", executor=executor, progress=dask.kill_a_worker_midway)
        assert dask.worker_count == 1
    assert report.passed
    assert report.json() == sim.check("remote").json()


def test_a_sweep_on_a_scheduler_and_with_a_killed_worker(dask, tmp_path):
    span = {"first": 0x3F000000, "last": 0x3F7FFFFF, "chunk": 1 << 19}
    sim.sweep("cast", {"dtype": "hifloat8", "saturate": True}, "local", **span)
    options = [f"--{name}={value}" for name, value in span.items()]
    attrs = "--attr", "dtype=hifloat8", "--attr", "saturate=true"
    assert command("sweep", "cast", *attrs, *options, "-o", "remote", "--scheduler", dask.address).exit_code == 0
    with distributing.cluster(dask.address, pytest.fail) as executor:
        settings = {"backend": "numpy", "executor": executor, "progress": dask.kill_a_worker_midway}
        sim.sweep("cast", {"dtype": "hifloat8", "saturate": True}, "survived", **span, **settings)
    assert dask.worker_count == 1
    assert len({(tmp_path / name).read_bytes() for name in ("local", "remote", "survived")}) == 1


def test_a_scheduler_that_does_not_answer(tmp_path, monkeypatch):
    monkeypatch.setattr(distributing, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert "no Dask scheduler answers" in refusal("gen", "smoke", "-o", tmp_path / "set", "--scheduler", address)


def test_any_executor_will_do(tmp_path):
    local = sim.gen("smoke", tmp_path / "local", settled=True)
    for executor in (ThreadPoolExecutor(3), ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))):
        with executor:
            assert contents(sim.gen("smoke", tmp_path / "set", settled=True, executor=executor).folder) == contents(
                local.folder
            )
            assert sim.check(local.folder, executor=executor).passed


def test_a_failing_job_leaves_nothing(tmp_path):
    (spec := tmp_path / "spec.toml").write_text(
        SLOW_CASES.replace("[512, 1024]", "[4, 8]")
        + '[[case]]\nop = "shlo.quantize"\nattrs.dtype = "int8"\ninputs.x = { dtype = "f32", values = [nan] }\n'
        + 'inputs.zero_point = { dtype = "int8", shape = [] }\ninputs.scale_inv = { dtype = "f32", shape = [] }\n'
    )
    with ThreadPoolExecutor(2) as executor, pytest.raises(sim.InvalidArgument, match="undefined in the source"):
        sim.gen(spec, tmp_path / "set", executor=executor)
    assert os.listdir(tmp_path) == ["spec.toml"]


def test_directed_cases_can_travel():
    recipes = load_spec("bringup", ASCEND950, ["trans_quant_param_v2", "shlo.quantize"]).recipes
    assert [recipe.name for recipe in pickle.loads(pickle.dumps(recipes))] == [recipe.name for recipe in recipes]


def test_a_worker_of_another_release_is_refused(monkeypatch):
    monkeypatch.setattr(distributing, "_release", iter(["1.0", "0.9"]).__next__)
    with ThreadPoolExecutor(1) as executor, pytest.raises(sim.InvalidArgument, match=r"has ascend-sim 0\.9, not 1\.0"):
        list(distributing.in_order(abs, [1], executor))
