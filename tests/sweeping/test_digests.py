import hashlib
import re
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import en_dtypes
import ml_dtypes
import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.operators.cast import model
from tests.commands import REPOSITORY, command, refusal
from tests.guides import follow_guide
from tests.sweeping.samples import CAST, COMMAND, sweep
from tests.tools import require_tool


def digests_of(results, chunk):
    return [hashlib.sha256(results[at : at + chunk].tobytes()).hexdigest() for at in range(0, len(results), chunk)]


@pytest.mark.parametrize(
    ("oracle", "first", "count", "chunk"),
    [
        (ml_dtypes.float8_e4m3fn, 0x3F840001, 600_000, 200_003),
        (ml_dtypes.float8_e5m2, 0xBF8E0000, 400_001, 1000),
        (en_dtypes.hifloat8, 0x471E0000, 300_000, 1 << 32),
        (ml_dtypes.bfloat16, 0x7FFE, 5, 1),
    ],
)
def test_cast_digests_are_those_of_an_outside_library(oracle, first, count, chunk, backend):
    x = np.arange(first, first + count, dtype=np.uint32).view(np.float32)
    expected = digests_of(x.astype(oracle), chunk)
    attrs = {"dtype": np.dtype(oracle).name, "saturate": False}
    swept = sweep(attrs=attrs, first=first, last=first + count - 1, chunk=chunk, backend=backend)
    assert swept.digests == expected
    assert swept.overall == hashlib.sha256(bytes.fromhex("".join(expected))).hexdigest()


def test_packing_up_to_the_last_pattern(backend):
    words = (np.arange(2**32 - 140_000, 2**32) & 0xFFFFE000 | 1 << 46).astype("<u8")
    swept = sim.sweep("trans_quant_param_v2", first=2**32 - len(words), backend=backend)
    assert swept.digests == digests_of(words, 547)


def test_the_page_runs_and_its_program_writes_the_same_file(tmp_path):
    require_tool("cc")
    page = REPOSITORY / "docs" / "sweep.md"
    follow_guide(page, tmp_path)
    (program,) = re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
    assert subprocess.check_output([sys.executable, "-c", program]) == Path("ours.sweep").read_bytes()


def test_the_file_does_not_depend_on_how_the_results_were_made(library):
    sweep("plain")
    sweep("function", library=library, function="right")
    sweep("chip", chip="ascend910b", attrs={"saturate": False, "dtype": 27, "round_mode": "rint"})
    assert command(*COMMAND, "--threads", 1, "--backend", "numpy", "-o", "new/folder").exit_code == 0
    assert len({Path(name).read_bytes() for name in ("plain", "function", "chip", "new/folder")}) == 1


def test_an_executor_gives_the_same_file_and_report(library):
    local = sweep("local", library=library, function="one_bug")
    with ProcessPoolExecutor(2, get_context("spawn")) as executor:
        remote = sweep("remote", library=library, function="one_bug", executor=executor)
        with pytest.raises(sim.InvalidFile, match="has no function 'absent'"):
            sweep(library=library, function="absent", executor=executor)
    assert Path("local").read_bytes() == Path("remote").read_bytes()
    assert str(remote).replace("remote", "local") == str(local)


def test_two_backends(monkeypatch):
    arguments = (*COMMAND, "--backend", "c-portable", "--against", "numpy")
    passed = command(*arguments)
    assert passed.exit_code == 0
    assert passed.output.endswith("PASS: c-portable against numpy, 1,048,576 inputs compared, 0 mismatches\n")
    right = model.convert
    monkeypatch.setattr(model, "convert", lambda *args: right(*args) ^ np.isin(args[-1], [0x3F8A0000, 0x3F8FFFFF]))
    failed = command(*arguments)
    assert failed.exit_code == 1
    assert "input 0x3F8A0000 (1.078125)\n  expected 0x3F8B (1.0859375), got 0x3F8A (1.078125)" in failed.output
    assert "2 mismatches" in failed.output


def test_the_chip_decides_the_bits():
    Path("chip.toml").write_text('[readings]\nhybrid_overflow_band = "threshold"\n')
    attrs = {"dtype": "hifloat8", "round_mode": "hybrid", "saturate": False}
    for chip, code in (("ascend950", b"\x6f"), ("chip.toml", b"\x6e")):
        swept = sweep(attrs=attrs, first=0x47203FFF, last=0x47203FFF, chip=chip)
        assert swept.digests == [hashlib.sha256(code).hexdigest()]


def test_progress_rises_to_one():
    shares = []
    sweep(progress=lambda _, share: shares.append(share))
    assert shares == [0.25, 0.5, 0.75, 1.0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("sweep",), "needs an operator"),
        (("sweep", "mmad"), "allowed in a sweep: cast, trans_quant_param_v2"),
        (("sweep", "cast", "--attr", "dtype=e4m3"), "needs the attribute saturate"),
        (("sweep", "cast", "--attr", "dtype=e4m3", "--attr", "saturate=true", "--chip", "ascend910b"), "on ascend910b"),
        ((*CAST, "--first", "1.5"), "allowed: an integer"),
        ((*CAST, "--first", "-1"), "first is -0x1"),
        ((*CAST, "--first", "5", "--last", "4"), "last is 0x4"),
        ((*CAST, "--last", "0x100000000"), "to 0xFFFFFFFF"),
        ((*CAST, "--chunk", "65535"), "at most 65,536 chunks"),
        ((*COMMAND, "--chunk", "0"), "chunk is 0"),
        ((*COMMAND, "--backend", "gpu"), "backend is 'gpu'"),
        ((*COMMAND, "--against", sim.backends()[-1]), "allowed beside"),
        ((*COMMAND, "--settled-only"), "needs a library"),
        ((*COMMAND, "--function", "f"), "library is None"),
        ((*COMMAND, "--library", __file__), "function is None"),
        ((*COMMAND, "--library", __file__, "--function", "f", "--against", "numpy"), "choose one"),
        ((*COMMAND, "-o", "."), "not a regular file"),
        ((*COMMAND, "-o", ""), "out is ''"),
        ((*COMMAND, "--compare", "a", "b"), "two files and nothing else"),
        (("sweep", "--compare", "a", "b", "--settled-only"), "but got --settled-only"),
    ],
)
def test_bad_arguments_get_one_line(arguments, message, tmp_path):
    (line,) = refusal(*arguments).splitlines()
    assert message in line
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("settings", [{"first": 1.0}, {"chunk": True}, {"attrs": [1]}, {"out": 3}, {"executor": "x"}])
def test_python_arguments_of_the_wrong_type(settings):
    with pytest.raises(sim.InvalidArgument, match=f"^{next(iter(settings))} is"):
        sweep(**settings)


@pytest.mark.parametrize("against", [name for name in sim.backends() if name != "c-portable"])
def test_two_c_backends_are_said_to_share_code(against):
    output = command(*COMMAND, "--backend", "c-portable", "--against", against).output
    assert ("run the same code" in output) == against.startswith("c-")
