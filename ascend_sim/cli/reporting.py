"""The options and report files of the commands that give a verdict."""

import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.cli import options
from ascend_sim.cli.terminal import warn

if TYPE_CHECKING:
    from ascend_sim.checking.results import Report

REPORTS = ("json", "junit", "html")
_DATA_SUFFIXES = (".bin", ".npy", ".hex", ".safetensors", ".toml", ".csv")
FILE = click.Path(dir_okay=False, path_type=Path)


def _standard(name: str, metavar: str, help: str) -> Callable[[options.CommandT], options.CommandT]:
    """Its value is kept for `standards`, since it bears on the verdict and not on what is computed."""

    def keep(context: click.Context, _: click.Parameter, paths: tuple[str, ...]) -> None:
        if len(paths) > 1:
            raise InvalidArgument(f"--{name} is given {len(paths)} times; it takes one file")
        context.meta.setdefault(__name__, {})[name] = next(iter(paths), None)

    return click.option(f"--{name}", metavar=metavar, multiple=True, expose_value=False, callback=keep, help=help)


def standards() -> dict[str, Any]:
    """--waive and --baseline, as keyword arguments."""
    return dict(click.get_current_context().meta.get(__name__, {}))


waive_option = _standard(
    "waive", "FILE.toml", "Waivers, each with a reason. What they cover is shown and does not count."
)
verdict_options = options.together(
    click.option("--explain", is_flag=True, help="Name the known bug, or wrong guess, that gives the mismatches."),
    click.option("--settled-only", is_flag=True, help="Accept an unsettled element within its possible range."),
    click.option(
        "--repro", metavar="DIR", help="As --explain, and write the smallest case that shows the first failure."
    ),
    waive_option,
    _standard("baseline", "REPORT.json", "An earlier --json report. Only failures that it does not have count."),
    click.option("--json", type=FILE, help="Also write the result as JSON."),
    click.option("--junit", type=FILE, help="Also write it as JUnit XML."),
    click.option("--html", type=FILE, help="Also write it as one offline page."),
)


def conclude(report: "Report", files: dict[str, Path], repro: str | None) -> None:
    if report.closure is None:
        report = report.against(**standards())
    for kind, path in files.items():
        write_report(path, getattr(report, kind)())
    warn(report.warnings)
    if repro and not report.repro:
        warn([f"no case failed with a mismatch, so {repro} was not written"])
    click.echo(str(report))
    sys.exit(report.exit_code)


def require_report_paths(paths: list[Path], arguments: Sequence[str] = ()) -> None:
    """A slip on the command line must not cost a set, a dump or a profile."""
    if len({path.resolve() for path in paths}) < len(paths):
        raise InvalidArgument("two reports have the same path; give each its own")
    arguments = [*arguments, *filter(None, standards().values())]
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


def write_report(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
