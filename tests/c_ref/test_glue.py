"""The generated glue is current, and a declaration is all that a new function needs."""

import runpy
import subprocess

import pytest

import ascend_sim as sim
from tests.commands import REPOSITORY
from tests.tools import require_tool

ROOT = REPOSITORY / "c_ref"
HEADER = (ROOT / "include" / "ascend_sim.h").read_text()
generate = runpy.run_path(str(ROOT / "glue.py"))["generate"]

SPLIT = """
typedef struct { int32_t source; uint32_t mask; } asim_split_config;
/* dpi: count = length(x); x: config->source[count]; extra?: ASIM_INT8[count];
 * low: ASIM_INT8[count]; high: config->source[parts(count, 2)]; sum: SUM[1] */
asim_status asim_split(int32_t kernel, const asim_profile *profile, const asim_split_config *config, int64_t count,
                       const void *x, const void *extra, void *low, void *high, void *sum);
"""


def with_declarations(text):
    return HEADER.replace("/* END DECLARATIONS", f"{text}\n/* END DECLARATIONS")


def test_the_glue_is_current():
    stale = [path.name for path, text in generate(HEADER).items() if path.read_text() != text]
    assert stale == [], "run `make glue`"


def test_a_new_declaration_gets_glue_that_compiles(tmp_path):
    header = with_declarations(SPLIT)
    (tmp_path / "ascend_sim.h").write_text(header)
    for path, text in generate(header).items():
        (tmp_path / path.name).write_text(text)
    assert (
        "function automatic void asim_split( asim_profile profile, asim_split_config cfg, asim_codes x, asim_codes "
        "extra, output asim_codes low, output asim_codes high, output asim_codes sum);"
    ) in " ".join((tmp_path / "ascend_sim_pkg.sv").read_text().split())
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-I."]
    flags += [f"-I{ROOT / folder}" for folder in ("include", "dpi")]
    subprocess.run([require_tool("cc"), *flags, "dpi_functions.c"], cwd=tmp_path, check=True)
    subprocess.run([require_tool("verilator"), "--lint-only", "-Wall", "ascend_sim_pkg.sv"], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    ("declarations", "message"),
    [
        (SPLIT.replace("; sum: SUM[1]", ""), "the array sum needs a note"),
        (SPLIT.replace("low:", "lo:"), "is for no argument"),
        (SPLIT.replace("SUM[1]", "SUM"), "malformed"),
        ("enum { ASIM_LEFT, ASIM_RIGHT };", "no field's choices"),
    ],
    ids=["no note", "no argument", "no shape", "no name"],
)
def test_a_declaration_that_says_too_little_is_refused(declarations, message):
    with pytest.raises(ValueError, match=message):
        generate(with_declarations(declarations))


def test_no_two_sources_share_a_name():
    """Verilator and `cc -c` put every object in one folder."""
    names = [path.name for path in sim.dpi().source_files]
    assert len(set(names)) == len(names)
