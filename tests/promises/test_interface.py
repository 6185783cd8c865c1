"""A program that was written against a release keeps working."""

import json
import subprocess
from pathlib import Path

import pytest

import ascend_sim as sim
from tests.promises import interface
from tests.rtl.dpi_builds import run, verilate
from tests.tools import require_tool

RELEASE = Path(__file__).parent / "0589cbc"
RELEASED = json.loads((RELEASE / "interface.json").read_text())
# ReLU makes 0 of NaN, 1 / 3 is cut toward zero, and 2^24 + 2 is exact.
UNDER_THE_FITTED_CHIP = "0000 3eaaaaaa 4b800001"


def test_every_function_takes_what_it_took():
    assert interface.breaks(RELEASED["functions"], interface.functions() | interface.results()) == []


@pytest.mark.parametrize(
    "now",
    [
        lambda x, *, chip="a": None,
        lambda x, b=2, *, chip="a": None,
        lambda x, new=0, b=1, *, chip="a": None,
        lambda x, *, b=1, chip="a": None,
        lambda x, b=1, *, chip="a", new: None,
        lambda x, b=1, *, chip: None,
    ],
)
def test_a_changed_signature_is_a_break(now):
    released = {"f": interface.parameters(lambda x, b=1, *, chip="a": None)}
    assert interface.breaks(released, {"f": interface.parameters(now)}) == ["f"]
    assert interface.breaks(released, {"f": interface.parameters(lambda x, b=1, c=0, *, d=0, chip="a": None)}) == []


def test_every_flag_is_as_it_was():
    now = interface.flags()
    assert {name: now.get(name) for name in RELEASED["flags"]} == RELEASED["flags"]


@pytest.mark.parametrize(
    ("kind", "now"), [("faults", interface.faults), ("c", interface.c_declarations), ("sv", interface.sv_declarations)]
)
def test_every_declaration_is_still_there(kind, now):
    assert sorted(set(RELEASED[kind]) - set(now())) == []


def test_a_c_program_builds_against_its_stored_chip_and_every_constant_has_its_number(tmp_path):
    checks = (f"typedef char is_{name}[{name} == {value} ? 1 : -1];" for name, value in RELEASED["constants"].items())
    (tmp_path / "constants.c").write_text("\n".join(['#include "ascend_sim.h"', *checks, ""]))
    sources, library = [RELEASE / "program.c", tmp_path / "constants.c"], sim.dpi()
    flags = ["-Wall", "-Wextra", "-Werror", *library.cflags, *library.libs]
    subprocess.run([require_tool("cc"), *sources, *flags, "-o", tmp_path / "program"], check=True)
    assert subprocess.check_output(tmp_path / "program", text=True).strip() == UNDER_THE_FITTED_CHIP


def test_a_bench_builds_against_its_stored_chip(tmp_path):
    bench = verilate(tmp_path, f"-I{RELEASE}", "--top-module", "bench", RELEASE / "bench.sv")
    assert run([bench], tmp_path).stdout.splitlines()[0] == UNDER_THE_FITTED_CHIP
