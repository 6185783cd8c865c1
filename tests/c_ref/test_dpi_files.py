"""The package says what the header says, and `ascend-sim dpi` tells where both are."""

import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

import ascend_sim as sim
from ascend_sim.chips.chip import ASCEND910B
from ascend_sim.native._c_ref import ffi, lib
from ascend_sim.native.binding import chip_struct
from ascend_sim.native.library import CLibrary
from tests.commands import command, refusal
from tests.tools import require_tool

INSTALLED = sim.dpi()
PACKAGE = re.sub(r"//.*", "", INSTALLED.package.read_text())


def test_the_package_has_the_headers_constants():
    constants = {}
    for members in re.findall(r"typedef enum int \{(.*?)\}", PACKAGE, re.DOTALL):
        value = -1
        for member in members.split(","):
            name, _, given = member.partition("=")
            value = constants[name.strip()] = int(given) if given else value + 1
    # The package runs the portable kernel, and always computes every position.
    left_out = {"ASIM_KERNEL_PORTABLE", "ASIM_KERNEL_AVX2", "ASIM_KERNEL_AVX512", "ASIM_ALL_POSITIONS"}
    left_out |= {name for name in dir(lib) if name.startswith("ASIM_SCREEN_")}  # only Python screens sums
    in_header = {name: getattr(lib, name) for name in set(dir(lib)) - left_out if name.startswith("ASIM_")}
    assert constants == in_header


def test_the_package_has_the_headers_structs():
    c_types = {"int": "int32_t", "int unsigned": "uint32_t", "bit [0:2][31:0]": "int32_t[3]"}
    c_types["bit [0:5][31:0]"] = "int32_t[6]"
    structs = {}
    for body, name in re.findall(r"typedef struct packed \{(.*?)\} (\w+);", PACKAGE, re.DOTALL):
        structs[name] = [
            (field.strip().removesuffix("_"), ffi.typeof(c_types.get(kind, kind)))
            for kind, fields in re.findall(r"\s*(int unsigned|bit \S+|\w+) ([^;]+);", body)
            for field in fields.split(",")
        ]
    in_header = {name: ffi.typeof(name) for name in ffi.list_types()[0] if ffi.typeof(name).kind == "struct"}
    for only_for_python in ("asim_matrix", "asim_interval_config", "asim_interval_tensors", "asim_screen_config"):
        del in_header[only_for_python]
    assert structs == {name: [(field, f.type) for field, f in kind.fields] for name, kind in in_header.items()}


def test_the_package_has_the_headers_functions():
    in_header = {name.removesuffix("_on") for name in dir(lib) if name.startswith("asim_")}
    in_header -= {"asim_status_text", "asim_has_kernel"}  # the package has no choice of kernel
    in_header.remove("asim_mmad_columns")  # nor threads to share a product
    assert in_header - set(re.findall(r"function automatic [\w ]+ (\w+)\(", PACKAGE)) == set()


def test_the_package_passes_verilators_strictest_lint(tmp_path):
    (tmp_path / "tb.sv").write_text(
        "module tb;\n  import ascend_sim_pkg::*;\n  initial $display(asim_pack_word(0, 0, 0));\nendmodule\n"
    )
    words = [require_tool("verilator"), "--lint-only", "-Wall", *INSTALLED.flags, "tb.sv"]
    linted = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert (linted.returncode, linted.stderr) == (0, "")


def test_the_library_exports_the_header_and_the_packages_imports_and_needs_no_python():
    listed = subprocess.run([require_tool("nm"), "-D", INSTALLED.library], capture_output=True, text=True, check=True)
    imports = re.findall(r'import "DPI-C" function [\w ]+ (\w+)\(', PACKAGE)
    wanted = {*imports, *(name for name in dir(lib) if name.startswith("asim_"))}
    assert set(re.findall(r" T (asim_\w+)", listed.stdout)) == wanted
    assert not re.search(r" _?Py", listed.stdout)


@pytest.mark.parametrize("compiler", [["cc", "-std=c99", "-pedantic"], ["c++", "-xc++", "-std=c++11", "-pedantic"]])
def test_a_profile_as_a_c_constant_is_the_same_chip(compiler, tmp_path):
    chip = replace(ASCEND910B, name="lab */ 1").with_readings(divider="ulp_above", merged_group_nan="contained")
    chip = chip.with_accumulators(hifloat8=sim.AccumulatorDesign(join="after", block=7, result_bits=15))
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "ascend_sim.h"\n'
        + sim.chip_constant(chip, language="c", name="lab")
        + "\nint main(void) { return !fwrite(&lab, sizeof lab, 1, stdout); }\n"
    )
    require_tool(compiler[0])
    subprocess.run([*compiler, "-Wall", "-Wextra", "-Werror", *INSTALLED.cflags, "main.c"], cwd=tmp_path, check=True)
    assert subprocess.check_output(tmp_path / "a.out") == ffi.buffer(chip_struct(chip))[:]


def test_the_command_lists_files_that_exist():
    listing = command("dpi").stdout
    for option, suffix in [("--package", ".sv"), ("--header", ".h"), ("--library", ".so"), ("--sources", ".c")]:
        paths = [Path(word) for word in command("dpi", option).stdout.split()]
        assert {path.suffix for path in paths} == {suffix}
        assert all(path.is_file() and str(path) in listing for path in paths)


@pytest.mark.parametrize(("folder", "named"), [("my tools", "a space"), ("a,b", "','"), ("v[1]", r"'\['")])
def test_flags_are_refused_under_a_path_that_a_shell_would_misread(folder, named, tmp_path, monkeypatch):
    (tmp_path / folder).symlink_to(INSTALLED.root)
    moved = CLibrary(tmp_path / folder, tmp_path / folder / "libascend_sim.so")
    monkeypatch.setattr(sim, "dpi", lambda: moved)
    for option in ("--flags", "--cflags", "--libs", "--sources"):
        assert re.match(f"error: .*the path has {named}", refusal("dpi", option))
    assert command("dpi", "--header").stdout == f"{tmp_path / folder}/include/ascend_sim.h\n"
    assert f"{tmp_path / folder}/src/operators/cast.c" in command("dpi").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--chip", "ascend950", "--flags"], "give --flags separately"),
        (["--language", "c"], "--language needs --chip"),
        (["--chip", "ascend950", "--language", "vhdl"], "allowed: sv, c"),
        (["--chip", "ascend950", "--name", "1st"], "name is '1st'"),
        (["--chip", "ascend950", "--name", "module"], "a keyword in SystemVerilog"),
        (["--chip", "ascend950", "--language", "c", "--name", "template"], "a keyword in C or C++"),
        (["--chip", "missing.toml"], "missing.toml"),
    ],
)
def test_bad_options_are_refused(arguments, message):
    assert message in refusal("dpi", *arguments)
