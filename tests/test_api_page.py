"""docs/api.md has every public name, parameter, default, command and option, and none that is gone."""

import ast
import dataclasses
import inspect
import re

import ascend_sim as sim
import ascend_sim.cocotb
from ascend_sim.checking.coverage import Coverage
from ascend_sim.checking.results import Report
from ascend_sim.checking.set_difference import SetDifference
from ascend_sim.cli.commands import cli
from ascend_sim.fitting.findings import Fit
from ascend_sim.native.library import CLibrary
from ascend_sim.sweeping.narrowing import DigestComparison
from ascend_sim.sweeping.result import Sweep
from ascend_sim.traces.npu import FUNCTIONS
from ascend_sim.vectors.reader import Case, VectorSet
from tests.commands import REPOSITORY

RESULTS = (VectorSet, Case, Report, Coverage, Sweep, DigestComparison, SetDifference, Fit, sim.Chip, CLibrary)
NEVER_CALLED = (sim.Chip, sim.InvalidArgument, sim.InvalidFile)


def plain(parameters):
    """A parameter list in one spelling, with no annotations."""
    arguments = ast.parse(f"def f{parameters}: pass").body[0].args
    for node in ast.walk(arguments):
        if isinstance(node, ast.arg):
            node.annotation = None
    return f"({ast.unparse(arguments)})"


def signature_of(thing):
    if not callable(thing) or thing in NEVER_CALLED:
        return None
    parameters = inspect.signature(thing).parameters.values()
    return plain(inspect.Signature([p.replace(annotation=p.empty) for p in parameters if p.name != "self"]))


def module_signatures(module, prefix):
    found = {}
    for name in module.__all__:
        thing, path = getattr(module, name), f"{prefix}.{name}"
        found |= module_signatures(thing, path) if inspect.ismodule(thing) else {path: signature_of(thing)}
    return found


def torch_signatures():
    """From the source, since importing it needs torch."""
    sources = (REPOSITORY / "ascend_sim" / "torch").glob("*.py")
    body = [node for path in sources for node in ast.parse(path.read_text(encoding="utf-8")).body]
    (names,) = (ast.literal_eval(node.value) for node in body if ast.unparse(node).startswith("__all__ ="))
    functions = {node.name: plain(f"({ast.unparse(node.args)})") for node in body if isinstance(node, ast.FunctionDef)}
    for name, function in FUNCTIONS.items():
        _, *parameters = inspect.signature(function.mapping).parameters.values()
        functions[name] = plain(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))
    return {f"ascend_sim.torch.{name}": functions.get(name) for name in names}


def public_signatures():
    cocotb = module_signatures(ascend_sim.cocotb, "ascend_sim.cocotb")
    return module_signatures(sim, "sim") | cocotb | torch_signatures()


def command_options():
    return {
        name: [word for parameter in command.params for word in parameter.opts if word.startswith("--")]
        for name, command in cli.commands.items()
    }


def rows_under(header):
    page = (REPOSITORY / "docs" / "api.md").read_text(encoding="utf-8")
    tables = re.findall(rf"^\| {header} \|.*\n.*\n((?:\|.*\n)+)", page, re.MULTILINE)
    return [row.strip("|").split("|") for table in tables for row in table.splitlines()]


def entries(cell):
    """Each `name` or `name(parameters)` of a cell."""
    return {name: plain(rest) if rest else None for name, rest in re.findall(r"`([\w.]+)([^`]*)`", cell)}


def test_every_public_name_has_its_signature():
    listed = {name: signature for row in rows_under("Name") for name, signature in entries(row[0]).items()}
    assert listed == public_signatures()


def test_every_command_has_its_options():
    listed = {row[0].split()[0].strip("`"): set(re.findall(r"--[\w-]+", row[2])) for row in rows_under("Command")}
    assert listed == {name: set(options) for name, options in command_options().items()}


def test_the_results_have_the_listed_members():
    listed = {name.strip(" `"): entries(members) for name, members in rows_under("Type")}
    assert set(listed) == {result.__name__ for result in RESULTS}
    for result in RESULTS:
        members = dict.fromkeys(field.name for field in dataclasses.fields(result))
        members |= {name: signature_of(getattr(result, name)) for name in dir(result) if not name.startswith("_")}
        assert listed[result.__name__].items() <= members.items()
