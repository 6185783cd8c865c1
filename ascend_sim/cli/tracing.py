"""`trace`."""

from pathlib import Path
from typing import Any

import click

import ascend_sim as sim
from ascend_sim.base.errors import InvalidArgument
from ascend_sim.cli import options
from ascend_sim.cli.reporting import REPORTS, conclude, require_report_paths, verdict_options, write_report
from ascend_sim.cli.terminal import progress_bar, warn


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
@verdict_options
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
    files = {kind: file for kind in REPORTS if (file := settings.pop(kind))}
    require_report_paths(list(files.values()), [path, chip])
    for written in (*files.values(), save, settings["repro"]):
        if written and Path(written).resolve().is_relative_to(Path(path).resolve()):
            raise InvalidArgument(f"{written}: it would lie among the dumps; choose a place outside {path}")
    for file in files.values():
        write_report(file, "")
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
    conclude(report, files, settings["repro"])
