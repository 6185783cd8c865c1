"""The script that `probe` writes, from the stand-in or a model with a hidden profile through to `fit`."""

import os
import runpy
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch

import ascend_sim as sim
import ascend_sim.torch
from ascend_sim.chips.chip import CHIPS
from ascend_sim.chips.questions import QUESTIONS
from tests.commands import REPOSITORY, command, refusal
from tests.peers.stand_in import kernels, torch_npu


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """Each chip's whole probe set and script."""
    folder = tmp_path_factory.mktemp("probes")
    for chip in CHIPS:
        assert command("probe", "-o", folder / chip, "--chip", chip, "--script", folder / f"{chip}.py").exit_code == 0
    return folder


def run(script, dumps, monkeypatch, module=torch_npu):
    monkeypatch.setitem(sys.modules, "torch_npu", module)
    monkeypatch.setattr(sys, "argv", [str(script), str(dumps), "--device", "cpu"])
    with pytest.raises(SystemExit) as ending:
        runpy.run_path(str(script), run_name="__main__")
    return ending.value.code


def test_alone_on_the_stand_in_and_through_to_fit(written, tmp_path):
    (tmp_path / "ascend_sim.py").write_text("raise ImportError('the board has no ascend_sim')")
    path = os.pathsep.join(map(str, (tmp_path, REPOSITORY / "examples" / "npu")))
    arguments = [sys.executable, written / "ascend950.py", tmp_path / "dumps", "--device", "cpu"]
    done = subprocess.run(arguments, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True, check=True)
    assert "left out divider-by_15: NotImplementedError" in done.stderr
    fit = sim.fit(written / "ascend950", tmp_path / "dumps")
    expected = {"int_to_float": "rint", "deqf16_overflow": "clamp", "int32_overflow": "wrap", "multiply_add": "apart"}
    expected |= {"cast_nan_code": "all_ones", "matmul_cast_overflow": "inf", "mx_bias": "first"}
    assert (fit.exit_code, fit.warnings) == (0, ())
    assert {name: fit.findings[name].answer for name in fit.questions("decided")}.items() >= expected.items()


def test_another_device_gives_another_answer(tmp_path, monkeypatch):
    exact = kernels.npu_quant_matmul
    monkeypatch.setattr(torch_npu, "npu_quant_matmul", lambda *args, **kwargs: exact(*args, **kwargs).nan_to_num())
    probes = sim.probe(tmp_path / "set", op="quant_batch_matmul", script=tmp_path / "run.py")
    assert run(tmp_path / "run.py", tmp_path / "dumps", monkeypatch) == 0
    assert sim.fit(probes, tmp_path / "dumps").findings["matmul_cast_overflow"].answer == "saturates"


@pytest.mark.parametrize(("chip", "least"), [("ascend950", 140), ("ascend910b", 29)])
@pytest.mark.parametrize("choice", [0, -1])
def test_each_dump_is_the_probes_own_result(written, tmp_path, monkeypatch, capsys, chip, least, choice):
    """With every reading changed at once, which the choice of calls does not try."""
    answers = {name: list(question.readings)[choice] for name, question in QUESTIONS.items() if name != "split_k"}
    device = CHIPS[chip].with_readings(**answers)
    settings = SimpleNamespace(allow_hf32=None)

    def addmm(bias, a, b):
        return torch.from_numpy(sim.mmad(a, b, bias, hf32="round" if settings.allow_hf32 else None, chip=device))

    monkeypatch.setattr(torch, "npu", SimpleNamespace(matmul=settings), raising=False)
    monkeypatch.setattr(torch, "addmm", addmm)
    monkeypatch.setattr(torch, "mm", lambda a, b: addmm(None, a, b))
    with ascend_sim.torch.using_chip(device):
        assert run(written / f"{chip}.py", tmp_path, monkeypatch, ascend_sim.torch) == 0
    assert capsys.readouterr().err == ""
    names = os.listdir(tmp_path)
    assert len(names) >= least
    assert sim.check(written / chip, tmp_path, case=names, chip=device).passed


def test_casts_are_left_out_where_they_saturate(written, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(torch_npu, "npu_dtype_cast", lambda x, dtype: x.clamp(-65504, 65504).half())
    assert run(written / "ascend910b.py", tmp_path, monkeypatch) == 0
    assert "left out cast_nan_code-float16: RuntimeError: this device's casts saturate" in capsys.readouterr().err
    assert not list(tmp_path.glob("cast*"))


def test_the_script_refuses_old_dumps_another_chip_and_a_run_of_nothing(written, tmp_path, monkeypatch):
    script, a2 = written / "ascend950.py", SimpleNamespace(get_soc_version=lambda: 220)
    assert run(script, written, monkeypatch) == 2
    assert run(script, tmp_path, monkeypatch, SimpleNamespace()) == 2
    monkeypatch.setattr(torch_npu, "npu", a2, raising=False)
    assert run(script, tmp_path, monkeypatch) == 2
    assert not os.listdir(tmp_path)


def test_only_an_earlier_script_is_replaced(tmp_path):
    start = "probe", "-o", tmp_path / "set", "--op", "quantize", "--script"
    (mine := tmp_path / "mine.py").write_text("mine")
    assert "not replaced" in refusal(*start, mine)
    assert "outside the set" in refusal(*start, tmp_path / "set" / "run.py")
    assert (os.listdir(tmp_path), mine.read_text()) == (["mine.py"], "mine")
    assert [command(*start, tmp_path / "new" / "run.py").exit_code for _ in range(2)] == [0, 0]
