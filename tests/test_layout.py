"""The package keeps the shape that docs/architecture.md gives it."""

import ast
import re

import pytest

from ascend_sim.operators import OPERATORS
from tests.commands import REPOSITORY

PACKAGE = REPOSITORY / "ascend_sim"
SOURCES = sorted(PACKAGE.rglob("*.py"))
LAYERS = [
    *("base", "numbers", "chips", "datapath", "native", "calls", "stimulus", "operators", "vectors", "specs"),
    *("case_writing", "set_writing", "generate", "checking", "traces", "fitting", "sweeping", "showing", "ttk", "cli"),
    *("shlo", "ngraph", "testing", "cocotb", "torch", "__init__", "__main__"),
]


def layer_of(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def imported_layers(path):
    """`import ascend_sim` is left out: its names load only when they are used."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            parts = [(prefix + alias.name).split(".") for alias in node.names]
            yield from (each[1] for each in parts if each[0] == "ascend_sim" and len(each) > 1)


def test_imports_run_downwards():
    pairs = {(layer_of(path), imported) for path in SOURCES for imported in imported_layers(path)}
    assert ("operators", "datapath") in pairs
    assert [pair for pair in pairs if LAYERS.index(pair[1]) > LAYERS.index(pair[0])] == []


def test_the_root_stays_small():
    assert len(list(PACKAGE.glob("*.py"))) <= 12


@pytest.mark.parametrize("name", OPERATORS)
def test_few_files_outside_its_folder_name_an_operator(name):
    """By its name in a string, or by an import from its folder. The Fixpipe and a cast are plain words too."""
    folder = PACKAGE.joinpath(*type(OPERATORS[name].op).__module__.split(".")[1:-1])
    naming = re.compile(rf'"{re.escape(name)}"|operators\.{folder.name}\b' + (rf"|\b{name}\b" if "_" in name else ""))
    families = PACKAGE / "operators"
    outside = [path for path in SOURCES if families not in path.parent.parents and naming.search(path.read_text())]
    assert len(outside) <= 6, outside


def test_a_call_can_be_followed_by_eye():
    hidden = re.compile(r"\blocals\(\)|def __getattr__")
    assert [path for path in SOURCES if hidden.search(path.read_text())] == [PACKAGE / "__init__.py"]
