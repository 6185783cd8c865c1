"""`check`, `trace` and `coverage`."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import ascend_sim as sim
from ascend_sim.base.errors import InvalidArgument
from ascend_sim.cli import options
from ascend_sim.cli.terminal import progress_bar, warn

if TYPE_CHECKING:
    from ascend_sim.checking.results import Report

_REPORTS = ("json", "junit", "html")
_DATA_SUFFIXES = (".bin", ".npy", ".hex", ".safetensors", ".toml", ".csv")
_FILE = click.Path(dir_okay=False, path_type=Path)
_verdict_options = options.together(
    click.option("--explain", is_flag=True, help="Name the known bug, or wrong guess, that gives the mismatches."),
    click.option("--settled-only", is_flag=True, help="Accept an unsettled element within its possible range."),
    click.option(
        "--repro", metavar="DIR", help="As --explain, and write the smallest case that shows the first failure."
    ),
    click.option("--json", type=_FILE, help="Also write the result as JSON."),
    click.option("--junit", type=_FILE, help="Also write it as JUnit XML."),
    click.option("--html", type=_FILE, help="Also write it as one offline page."),
)


@click.command()
@click.argument("target", metavar="SET|OP")
@click.option(
    "--got",
    multiple=True,
    metavar="DIR|NAME=FILE",
    help="Your results. For a set: DIR/CASE/OUTPUT.bin, .npy, .hex or .safetensors. For an operator: each output.",
)
@options.call_options
@click.option("--without", multiple=True, metavar="OUTPUT", help="Do not compare this output of the operator.")
@options.layout_option("Your file of this tensor is in")
@click.option(
    "--lanes", type=int, metavar="N", help="Elements on each line of your hex files. Default: the set's, or 1."
)
@click.option("--first-lane", metavar="low|high", help="Which end of a line has element 0. Default: the set's, or low.")
@_verdict_options
@options.selection_options
@click.option(
    "--chip", metavar="CHIP", help="Compare with this chip or TOML profile, not the one the set was made for."
)
@options.backend_option
@options.threads_option
@options.scheduler_option
def check(target: str, **settings: Any) -> None:
    """Compare your results with a set, or with the model's for your own inputs, bit for bit.

    \b
      ascend-sim check SET               verify the set's hashes and recompute every case
      ascend-sim check SET --got DIR
      ascend-sim check OP --in x=x.npy --attr NAME=VALUE --got y=y.bin

    An element is unsettled if it depends on an open question, a detail of the chip that is not public
    (`ascend-sim show questions`). A correct device may differ from the model there.

    Exit status: 0 every bit is equal, 1 bits differ, 2 something could not be compared.
    """
    files = {kind: path for kind in _REPORTS if (path := settings.pop(kind))}
    _require_report_paths(list(files.values()), [*settings["inputs"], *settings["got"], settings["chip"] or ""])
    for path in files.values():
        _write(path, "")  # so that a check which cannot run leaves no earlier pass behind
    settings["layouts"] = options.parse_layouts(settings["layouts"])
    # Every operator needs an input, so --in alone decides, and a set may have an operator's name.
    report = _check_operator(target, **settings) if settings["inputs"] else _check_set(target, **settings)
    _conclude(report, files, settings["repro"])


def _conclude(report: "Report", files: dict[str, Path], repro: str | None) -> None:
    for kind, path in files.items():
        _write(path, getattr(report, kind)())
    warn(report.warnings)
    if repro and not report.repro:
        warn([f"no case failed with a mismatch, so {repro} was not written"])
    click.echo(str(report))
    sys.exit(report.exit_code)


def _check_set(vector_set: str, got: tuple[str, ...], scheduler: str | None, **settings: Any) -> "Report":
    from ascend_sim.operators import find_kit

    _refuse_options(settings, ("inputs", "attrs", "without"), "is for `check OP`, which needs --in NAME=FILE")
    if find_kit(vector_set) and not os.path.exists(vector_set):
        raise InvalidArgument(f"{vector_set}: no such set; to check that operator, give its inputs as --in NAME=FILE")
    if len(got) > 1:
        raise InvalidArgument("a set takes one --got, the folder of your results")
    with options.executor_at(scheduler) as executor, progress_bar() as progress:
        report = sim.check(vector_set, *got, executor=executor, progress=progress, **settings)
    if not got:
        click.echo("no --got: the set itself was verified and recomputed")
    return report


def _check_operator(
    operator: str, inputs: tuple[str, ...], attrs: tuple[str, ...], got: tuple[str, ...], **settings: Any
) -> "Report":
    _refuse_options(settings, ("op", "case", "scheduler"), "is for `check SET`, which takes no --in")
    tensors, results = options.parse_inputs(inputs), options.split_pairs("--got", got, "NAME=FILE, as in y=y.bin")
    given = {name: value for name, value in settings.items() if value is not None}
    with progress_bar() as progress:
        return sim.check_op(operator, tensors, options.parse_attrs(attrs), got=results, progress=progress, **given)


def _refuse_options(settings: dict[str, Any], names: tuple[str, ...], reason: str) -> None:
    """Takes them out of `settings`."""
    for option in check.params:
        if option.name in names and settings.pop(option.name):
            raise InvalidArgument(f"{option.opts[0]} {reason}")


@click.command()
@click.argument("path")
@click.option(
    "--attr",
    "attrs",
    multiple=True,
    metavar="OP.NAME=VALUE",
    help="An attribute that the dumps do not record. OP may also be a pattern of file names, such as '*.conv1.*'.",
)
@click.option("--save", type=click.Path(path_type=Path), metavar="DIR", help="Also write DIR/set and DIR/got.")
@_verdict_options
@options.selection_options
@options.chip_option
@options.backend_option
@options.threads_option
@options.scheduler_option
def trace(
    path: str, attrs: tuple[str, ...], save: Path | None, chip: str, scheduler: str | None, **settings: Any
) -> None:
    """Judge each call in a device's dumps on its own inputs, and name the first wrong one.

    PATH is a CANN operator dump, a folder of them, or a folder with msprobe's dump.json.
    An attribute that can change bits is never guessed: the report asks for it by name.

    Exit status: 0 every bit is equal, 1 bits differ, 2 there is no modelled call, or one could not be judged.
    """
    files = {kind: file for kind in _REPORTS if (file := settings.pop(kind))}
    _require_report_paths(list(files.values()), [path, chip])
    for written in (*files.values(), save, settings["repro"]):
        if written and Path(written).resolve().is_relative_to(Path(path).resolve()):
            raise InvalidArgument(f"{written}: it would lie among the dumps; choose a place outside {path}")
    for file in files.values():
        _write(file, "")
    by_operator: dict[str, dict[str, Any]] = {}
    for key, value in options.parse_attrs(attrs).items():
        op, _, name = key.rpartition(".")
        if not op:
            raise InvalidArgument(f"--attr gives {key}; allowed: OP.NAME=VALUE, with the operator's name in front")
        by_operator.setdefault(op, {})[name] = value
    loaded = sim.load_trace(path, by_operator, chip)
    if save and loaded.calls:
        loaded.save(save / "set", save / "got")
    with options.executor_at(scheduler) as executor, progress_bar() as progress:
        report = loaded.check(executor=executor, progress=progress, **settings)
    if save and loaded.calls:
        click.echo(f"saved the modelled calls: ascend-sim check {save / 'set'} --got {save / 'got'}", err=True)
    elif save:
        warn([f"there is no modelled call, so {save} was not written"])
    _conclude(report, files, settings["repro"])


@click.command()
@click.argument("vector_set", metavar="SET")
@click.option("--json", type=_FILE, help="Also write the result as JSON.")
@click.option("--all", "whole", is_flag=True, help="List every missed bin and fault, not only the first few.")
@options.selection_options
def coverage(vector_set: str, json: Path | None, whole: bool, **settings: Any) -> None:
    """Count the corners (bins) that a set reaches and the known bugs (faults) that it would catch."""
    _require_report_paths([json] if json else [])
    with progress_bar() as progress:
        measured = sim.coverage(vector_set, progress=progress, **settings)
    if json:
        _write(json, measured.json())
    click.echo(measured.text(None) if whole else str(measured))


def _require_report_paths(paths: list[Path], arguments: Sequence[str] = ()) -> None:
    """A slip on the command line must not cost a set, a dump or a profile."""
    if len({path.resolve() for path in paths}) < len(paths):
        raise InvalidArgument("two reports have the same path; give each its own")
    for path in paths:
        for name in (path, path.resolve()):
            if name.name == "manifest.json" or name.suffix.lower() in _DATA_SUFFIXES:
                raise InvalidArgument(f"{path}: that is the name of a data file, not of a report; choose another")
        for file in (file for argument in arguments for file in _possible_files(argument)):
            if os.path.isfile(file) and path.exists() and path.samefile(file):
                raise InvalidArgument(f"{path}: the check reads that file, so it cannot be a report; choose another")


def _possible_files(argument: str) -> Iterator[str]:
    """Every way to read NAME=FILE:DTYPE, as reports are emptied before the arguments are known to be sound."""
    for text in map(os.path.expanduser, (argument, argument.partition("=")[2])):
        yield from (text[: end.start()] for end in re.finditer("[:#]|$", text))


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
