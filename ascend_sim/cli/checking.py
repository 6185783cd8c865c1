"""`check` and `coverage`."""

import sys
from pathlib import Path
from typing import Any

import click

import ascend_sim as sim
from ascend_sim.cli import options
from ascend_sim.cli.terminal import progress_bar, warn
from ascend_sim.errors import InvalidArgument

_REPORTS = ("json", "junit", "html")
_DATA_SUFFIXES = (".bin", ".npy", ".hex", ".safetensors", ".toml", ".csv")
_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("vector_set", metavar="SET")
@click.option("--got", metavar="DIR", help="Your results, as DIR/CASE/OUTPUT.bin, .npy or .hex.")
@click.option("--lanes", type=int, metavar="N", help="Elements in one word of your hex files. Default: the set's.")
@click.option("--explain", is_flag=True, help="Name the fault or reading that gives the mismatches.")
@click.option("--settled-only", is_flag=True, help="An unsettled element need only lie within its bounds.")
@click.option("--repro", metavar="DIR", help="Explain, and write the first failure as a minimal one-case set.")
@click.option("--json", type=_FILE, help="Also write the result as JSON.")
@click.option("--junit", type=_FILE, help="Also write it as JUnit XML.")
@click.option("--html", type=_FILE, help="Also write it as one offline page.")
@options.selection_options
@click.option("--chip", metavar="CHIP", help="Recompute the expected bits and masks under this chip or TOML profile.")
@options.backend_option
@options.threads_option
@options.scheduler_option
def check(vector_set: str, scheduler: str | None, **settings: Any) -> None:
    """Compare your results with a set, bit for bit.

    Without --got, verify the set's hashes and recompute every case.

    Exit status: 0 every bit is equal, 1 bits differ, 2 something could not be compared.
    """
    files = {kind: path for kind in _REPORTS if (path := settings.pop(kind))}
    _require_report_paths(list(files.values()))
    for path in files.values():
        _write(path, "")  # so that a check which cannot run leaves no earlier pass behind
    with options.executor_at(scheduler) as executor, progress_bar() as progress:
        report = sim.check(vector_set, executor=executor, progress=progress, **settings)
    for kind, path in files.items():
        _write(path, getattr(report, kind)())
    warn(report.warnings)
    if settings["repro"] and not report.repro:
        warn([f"no case failed with a mismatch, so {settings['repro']} was not written"])
    if settings["got"] is None:
        click.echo("no --got: the set itself was verified and recomputed")
    elif Path(settings["got"], "manifest.json").exists():
        warn([f"{settings['got']} holds a manifest; if it is a copy of the set, a file that nothing rewrote passes"])
    click.echo(str(report))
    sys.exit(report.exit_code)


@click.command()
@click.argument("vector_set", metavar="SET")
@click.option("--json", type=_FILE, help="Also write the result as JSON.")
@click.option("--all", "whole", is_flag=True, help="List every miss, not only the first few.")
@options.selection_options
def coverage(vector_set: str, json: Path | None, whole: bool, **settings: Any) -> None:
    """Measure the corners that a set reaches and the faults that it would catch."""
    _require_report_paths([json] if json else [])
    with progress_bar() as progress:
        measured = sim.coverage(vector_set, progress=progress, **settings)
    if json:
        _write(json, measured.json())
    click.echo(measured.text(None) if whole else str(measured))


def _require_report_paths(paths: list[Path]) -> None:
    """A slip on the command line must not cost a set, a dump or a profile."""
    if len({path.resolve() for path in paths}) < len(paths):
        raise InvalidArgument("two reports have the same path; give each its own")
    for path in paths:
        if path.name == "manifest.json" or path.suffix.lower() in _DATA_SUFFIXES:
            raise InvalidArgument(f"{path}: that is the name of a data file, not of a report; choose another")


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
