"""The public interface as data: names, arguments and their defaults, members, flags, and the names that reports use."""

import dataclasses
import inspect
import re
import tempfile
from pathlib import Path

import numpy as np

import ascend_sim as sim
import ascend_sim.cocotb
from ascend_sim.chips.designs import FORMER_DEFAULTS, windowed
from ascend_sim.cli.commands import cli

MODULES = (sim, sim.shlo, sim.ngraph, sim.testing, ascend_sim.cocotb)


def parameters(function):
    return [
        {"name": p.name, "kind": p.kind.name} | ({} if p.default is p.empty else {"default": repr(p.default)})
        for p in inspect.signature(function).parameters.values()
    ]


def members(thing):
    """Each public member, with its arguments if it is a method."""
    kind = thing if inspect.isclass(thing) else type(thing)
    fields = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    names = sorted(name for name in {*dir(thing), *fields} - set(dir(ValueError)) if not name.startswith("_"))
    return {name: parameters(f) if inspect.isfunction(f := getattr(kind, name, None)) else None for name in names}


def functions(modules=MODULES):
    found = {}
    for module in modules:
        for name in module.__all__:
            thing, path = getattr(module, name), f"{module.__name__}.{name}"
            is_error = inspect.isclass(thing) and issubclass(thing, Exception)
            found[path] = parameters(thing) if callable(thing) and not is_error else None
            if inspect.isclass(thing):
                found |= {f"{path}.{member}": arguments for member, arguments in members(thing).items()}
    return found


def results():
    """The members of what the functions return."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, attrs = Path(scratch), {"dtype": "e4m3", "saturate": True}
        one = sim.run("cast", {"x": np.float32([1])}, attrs, out=folder / "set")
        report = sim.check_op("cast", {"x": np.float32([1])}, attrs, got={"y": np.uint8([0])})
        sweep = sim.sweep("cast", attrs, folder / "a", last=3)
        sim.sweep("cast", attrs, folder / "b", last=3)
        things = {
            "VectorSet": one,
            "Case": one.cases[0],
            "Report": report,
            "Report.cases[]": report.cases[0],
            "Report.outputs[]": report.outputs[0],
            "Coverage": sim.coverage(one.folder),
            "Sweep": sweep,
            "DigestComparison": sim.compare_sweeps(folder / "a", folder / "b"),
            "CLibrary": sim.dpi(),
        }
        return {f"{kind}.{name}": each for kind, thing in things.items() for name, each in members(thing).items()}


def flags():
    return {
        f"{name} {flag}": {"values": 0 if getattr(p, "is_flag", False) else p.nargs, "required": p.required}
        | {"repeats": p.multiple, "default": p.default if isinstance(p.default, str | int) and p.default else None}
        for name, command in cli.commands.items()
        for p in command.params
        for flag in p.opts
    }


def faults():
    return sorted(line.split()[0] for line in sim.show("faults").splitlines()[1:])


def c_declarations():
    """Every struct and prototype of the header, without comments or layout."""
    text = re.sub(r"/\*.*?\*/", " ", sim.dpi().header.read_text(), flags=re.DOTALL)
    found = re.findall(r"typedef struct \{.*?\} \w+;|^\w[\w *]* \**asim_\w+\(.*?\);", text, re.DOTALL | re.MULTILINE)
    return sorted(" ".join(each.split()) for each in found)


def sv_declarations():
    """Every struct of the package, and the signature of every function but its own helpers, asim_dpi_*."""
    text = re.sub(r"//.*", " ", sim.dpi().package.read_text())
    found = re.findall(r"typedef struct.*?\} \w+;|^ *function .*?\);", text, re.DOTALL | re.MULTILINE)
    return sorted(" ".join(each.split()).replace("( ", "(") for each in found if "asim_dpi_" not in each)


def breaks(released, now):
    """The names that are gone, or that some call which was valid can no longer reach with the same meaning."""
    return [name for name, old in released.items() if name not in now or not _accepts(old or [], now[name] or [])]


def _as_released(parameter, old):
    """A record that is a default may have gained fields at its end. Its float16 design is a corrected result."""
    was = next((p.get("default", "") for p in old if p["name"] == parameter["name"]), "")
    corrected = was.replace(f"float16={FORMER_DEFAULTS['float16']!r}", f"float16={windowed(16)!r}")
    grew = was.endswith(")") and parameter.get("default", "").startswith(f"{corrected[:-1]}, ")
    return parameter | {"default": was} if grew else parameter


def _accepts(old, new):
    new = [_as_released(p, old) for p in new]
    positional = [p for p in old if p["kind"].startswith("POSITIONAL")]
    added = [p for p in new if p not in old]
    return (
        new[: len(positional)] == positional
        and all(p in new for p in old)
        and all("default" in p or p["kind"].startswith("VAR") for p in added)
    )
