"""examples/rtl/dpi_tb.sv, and the examples of docs/dpi.md."""

import re
import shutil

import pytest

import ascend_sim as sim
from tests.commands import REPOSITORY
from tests.rtl.dpi_builds import build, run, verilate
from tests.tools import require_tool

EXAMPLES = REPOSITORY / "examples" / "rtl"
FILES = [EXAMPLES / name for name in ("dpi_tb.sv", "f32_to_hifloat8.sv", "dequant_i32_to_f16.sv")]
PLUSARGS = ["+set=golden", "+cases=cases.txt", "+dump=dump"]


def fenced(language):
    page = (REPOSITORY / "docs" / "dpi.md").read_text()
    return re.findall(f"^```{language}\n(.*?)^```$", page, re.MULTILINE | re.DOTALL)


GENERATE, LIST_CASES, BUILD_WITH_BUG, SIMULATE, EXPLAIN = fenced("sh")[0].splitlines()


@pytest.fixture(scope="module")
def golden(tmp_path_factory):
    require_tool("verilator")
    folder = tmp_path_factory.mktemp("dpi_golden")
    generated = run(GENERATE, folder)
    assert generated.returncode == 0, generated.stdout
    return sim.open_set(folder / "golden")


@pytest.fixture(scope="module")
def sound_bench(tmp_path_factory):
    return verilate(tmp_path_factory.mktemp("dpi_example"), *FILES)


@pytest.fixture
def folder(golden, tmp_path):
    shutil.copytree(golden.folder, tmp_path / "golden")
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    listed = run(LIST_CASES, tmp_path)
    assert listed.returncode == 0, listed.stdout
    return tmp_path


def test_the_blocks_pass_every_case(sound_bench, golden, folder):
    simulated = run([sound_bench, *PLUSARGS], folder)
    assert simulated.returncode == 0, simulated.stdout
    assert f"PASS: {sum(case.outputs['y'].size for case in golden.cases)} elements" in simulated.stdout
    assert sim.check(golden.folder, got=folder / "dump").exit_code == 0


@pytest.mark.parametrize(
    ("bug", "cast_fault", "dequant_fault"),
    [(2, "hybrid_range_too_wide", "subnormal_results_flushed"), (3, "hifloat8_negative_zero", "scale_last_bit_lost")],
)
def test_bugs_fail_the_bench_and_are_named(bug, cast_fault, dequant_fault, golden, folder):
    simulated = run([verilate(folder, *FILES, f"-GCAST_BUG={bug}", f"-GDEQUANT_BUG={bug}"), *PLUSARGS], folder)
    report = sim.check(golden.folder, got=folder / "dump", explain=True)
    assert simulated.returncode != 0
    assert f"FAIL: {report.mismatches} of {report.elements} elements differ" in simulated.stdout
    assert {cause.explanation.name for cause in report.causes} == {cast_fault, dequant_fault}


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("cases.txt", "", "nothing was compared"),
        ("cases.txt", "name cast 1\n", "incomplete"),
        ("golden/fixpipe-int32-to-float16-plain/acc.hex", "00000001\n", "ends after 1 of"),
        ("golden/fixpipe-int32-to-float16-plain/scale.hex", None, "cannot open"),
    ],
)
def test_a_missing_or_short_file_fails_the_bench(sound_bench, folder, file, text, message):
    (folder / file).unlink()
    if text is not None:
        (folder / file).write_text(text)
    simulated = run([sound_bench, *PLUSARGS], folder)
    assert simulated.returncode != 0
    assert message in simulated.stdout


def test_the_pages_commands_for_the_example_name_its_bug(folder):
    build(BUILD_WITH_BUG, folder)
    assert "FAIL" in run(SIMULATE, folder).stdout
    checked = run(EXPLAIN, folder)
    assert checked.returncode == 1
    assert EXPLAIN.partition("# ")[2] in checked.stdout.partition("causes:")[2]


@pytest.mark.parametrize(("file", "session"), [("tb.sv", 0), ("settled.sv", 1), ("main.c", 2)])
def test_the_pages_programs_print_what_it_shows(file, session, tmp_path):
    require_tool("c++")
    (source,) = (text for text in (*fenced("systemverilog"), *fenced("c")) if file in text.partition("\n")[0])
    (tmp_path / file).write_text(source)
    steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", fenced("console")[session], re.MULTILINE)
    assert len(steps) >= 2
    for line, shown in steps:
        if line.startswith("verilator"):
            build(line, tmp_path)
        else:
            ran = run(line, tmp_path)
            assert (ran.returncode, re.sub(r"(?m)^- .*\n", "", ran.stdout)) == (0, shown)  # less Verilator's notes
