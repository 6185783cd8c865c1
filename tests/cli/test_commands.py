import os
import pty
import subprocess
import sys

import numpy as np
import pytest

from ascend_sim.operators import OPERATORS
from tests.commands import command, contents, refusal


def test_run_gives_the_worked_block_quantization_example(tmp_path):
    x = tmp_path / "权重 a:b.npy"
    np.save(x, np.array([[1, -2, 3]], np.float16))
    result = command("run", "dynamic_block_quant", "--in", f"x={x}", "--attr", "dst_type=36", "-o", tmp_path / "set")
    assert result.exit_code == 0
    assert (tmp_path / "set/dynamic_block_quant/y.bin").read_bytes() == bytes([0x71, 0xF9, 0x7E])
    assert (tmp_path / "set/dynamic_block_quant/scale.bin").read_bytes() == (0x3BDB6DB7).to_bytes(4, "little")


def test_run_reads_raw_files_and_scalars(tmp_path):
    for name, value in {"x": np.float32([200, 1]), "zero_point": np.int8(-128), "scale_inv": np.float32(1)}.items():
        value.tofile(tmp_path / f"{name}.bin")
    result = command(
        *("run", "shlo.quantize", "--attr", "dtype=int8", "-o", tmp_path / "set"),
        *("--in", f"x={tmp_path}/x.bin:FP32:1x2", "--in", f"zero_point={tmp_path}/zero_point.bin:s8:scalar"),
        *("--in", f"scale_inv={tmp_path}/scale_inv.bin:float32:"),
    )
    assert result.exit_code == 0
    assert np.fromfile(tmp_path / "set/shlo.quantize/y.bin", np.int8).tolist() == [-1, -127]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run cats --in x=x.bin:f32", "did you mean 'cast'"),
        ("run cast --in x.bin", "NAME=FILE"),
        ("run cast --in x=x.bin", "FILE:DTYPE:SHAPE"),
        ("run cast --in x=gone.bin:f32", "gone.bin: No such file"),
        ("run cast --in x=x.bin:f32:3", "too short"),
        ("run cast --in x=x.bin:f32:two", "465x218"),
        ("run cast --in x=x.bin:f32 --in x=x.bin:f32", "twice"),
        ("run cast --in x=x.bin:f32 --attr dtype=f16", "saturate"),
        ("run cast --in x=x.bin:f32 --attr dtype=f16 --attr saturate=true --name ../up", "case name"),
        ("gen smok", "smoke"),
        ("gen smoke --seed -1", "seed"),
        ("gen smoke --format csv", "npy"),
        ("gen smoke --chip ascend310", "ascend950"),
        ("gen smoke --backend fortran", "numpy"),
    ],
)
def test_bad_arguments_get_one_line_and_write_nothing(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "x.bin").write_bytes(bytes(8))
    message = refusal(*arguments.split(), "-o", "set")
    assert cause in message
    assert message.count("\n") == 1
    assert os.listdir(tmp_path) == ["x.bin"]


@pytest.mark.parametrize(
    ("words", "parts"),
    [
        ("", [*OPERATORS, "smoke", "row_block_size", "product_rounding"]),
        ("hifloat8 0x2F", ["0x2F (15.0)", "dot"]),
        ("HIF8 8'h6F", ["inf"]),
        ("e4m3 -464", ["0xFE (-448.0)"]),
        ("e5m2", ["0x7B (57344.0)"]),
        ("int8 -2", ["0xFE (-2)"]),
        ("word 0x0000_7FE0_BF80_0000", ["-1.0", "0x1ff"]),
        ("word 70369810369741", ["0x000040003F8CCCCD"]),
        ("fixpipe", ["relu", "scale (optional)"]),
        ("ascend910b", ["not on this chip", "assumed"]),
        ("divider", ["nearest (default)"]),
    ],
)
def test_show(words, parts):
    result = command("show", *words.split())
    assert result.exit_code == 0
    for part in parts:
        assert part in result.output


@pytest.mark.parametrize("words", ["hifloat8 0x100", "hifloat8 zz", "int8 200", "word", "0x2F", "fixpip", "cast more"])
def test_show_refuses(words):
    assert refusal("show", *words.split()).startswith("error: ")


def test_help_imports_no_numpy():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "ascend_sim", "--help"], capture_output=True, text=True
    )
    assert "Exit status" in run.stdout
    assert "click" in run.stderr
    assert "numpy" not in run.stderr
    assert "ml_dtypes" not in run.stderr


def test_a_terminal_gets_a_progress_bar_and_a_log_does_not(tmp_path):
    arguments = [sys.executable, "-m", "ascend_sim", "gen", "smoke", "--op", "cast", "-o", tmp_path / "set"]
    assert subprocess.run(arguments, capture_output=True, check=True).stderr == b""
    ours, theirs = pty.openpty()
    subprocess.run(arguments, stdout=subprocess.DEVNULL, stderr=theirs, env={**os.environ, "TERM": "xterm"}, check=True)
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal:
        assert b"%" in terminal.read(1 << 16)


def test_a_report_cannot_overwrite_data_or_another_report(tmp_path):
    command("gen", "smoke", "--op", "mmad", "-o", golden := tmp_path / "set")
    before = contents(golden)
    assert "data file" in refusal("check", golden, "--json", golden / "manifest.json")
    assert "data file" in refusal("check", golden, "--junit", next(golden.glob("*/y.bin")))
    assert "data file" in refusal("coverage", golden, "--json", golden / "manifest.json")
    assert "same path" in refusal("check", golden, "--json", tmp_path / "r", "--html", tmp_path / "r")
    assert contents(golden) == before


def test_a_check_that_saw_no_device_says_so(tmp_path):
    for name in ("set", "copy"):
        command("gen", "smoke", "--op", "mmad", "-o", tmp_path / name)
    assert "no --got: the set itself" in command("check", tmp_path / "set").stdout
    assert "if it is a copy of the set" in command("check", tmp_path / "set", "--got", tmp_path / "copy").stderr
    assert "needs got" in refusal("check", tmp_path / "set", "--lanes", "2")


@pytest.mark.parametrize(
    "words",
    [
        "check set --threads 0 REPORTS",
        "check set --threads x REPORTS",
        "check --nonsense set REPORTS",
        "check REPORTS",
        "check set REPORTS --got",
        "check set REPORTS --json set",
        "check set REPORTS --html set/manifest.json",
        "--threads 1 check set REPORTS",
        "chek set REPORTS",
        "coverage gone --json c.json",
        "coverage --nonsense set --json=c.json",
    ],
)
def test_a_run_that_fails_early_leaves_no_earlier_report(tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    command("gen", "smoke", "--case", "mmad_int8", "-o", "set")
    reports = "--junit r.xml --json=r.json --html r.html"
    good = f"check set {reports}" if "REPORTS" in words else "coverage set --json c.json"
    assert command(*good.split()).exit_code == 0
    assert command(*good.split(), "--help").exit_code == 0
    files = list(tmp_path.glob("?.*"))
    assert {bool(file.read_bytes()) for file in files} == {True}
    refusal(*words.replace("REPORTS", reports).split())
    assert {file.read_bytes() for file in files} == {b""}


@pytest.mark.parametrize("content", [b"\x00\x01", b'{"mine": 1}', b"<!DOCTYPE html><title>notes</title>"])
def test_a_usage_error_harms_no_file_that_is_not_a_report(tmp_path, content):
    (mine := tmp_path / "mine").write_bytes(content)
    for words in ("check --junit", "check --nonsense set --json", "coverage gone --json", "sweep --nonsense -o"):
        refusal(*words.split(), mine)
    assert contents(tmp_path) == {"mine": content}


def test_a_failed_fit_keeps_an_earlier_profile_and_says_so(tmp_path):
    (profile := tmp_path / "chip.toml").write_text("format = 1")
    for slip in ([], ["--nonsense"]):
        assert "not the result of this run" in refusal("fit", *slip, "gone", "--got", tmp_path, "-o", profile)
    assert profile.read_text() == "format = 1"
