"""`check` and `coverage`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import ascend_sim as sim
from ascend_sim.base.errors import InvalidArgument
from ascend_sim.cli import options
from ascend_sim.cli.reporting import (
    FILE,
    REPORTS,
    conclude,
    require_report_paths,
    standards,
    verdict_options,
    waive_option,
    write_report,
)
from ascend_sim.cli.terminal import progress_bar, warn

if TYPE_CHECKING:
    from ascend_sim.checking.results import Report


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
@verdict_options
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
    files = {kind: path for kind in REPORTS if (path := settings.pop(kind))}
    require_report_paths(list(files.values()), [*settings["inputs"], *settings["got"], settings["chip"] or ""])
    for path in files.values():
        write_report(path, "")  # so that a check which cannot run leaves no earlier pass behind
    settings |= {"layouts": options.parse_layouts(settings["layouts"]), **standards()}
    # Every operator needs an input, so --in alone decides, and a set may have an operator's name.
    report = _check_operator(target, **settings) if settings["inputs"] else _check_set(target, **settings)
    conclude(report, files, settings["repro"])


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
@click.argument("vector_set", metavar="SET")
@click.argument("more_sets", metavar="[SET]...", nargs=-1)
@click.option("--json", type=FILE, help="Also write the result as JSON.")
@click.option("--all", "whole", is_flag=True, help="List every missed bin and fault, not only the first few.")
@options.selection_options
@waive_option
def coverage(vector_set: str, more_sets: tuple[str, ...], json: Path | None, whole: bool, **settings: Any) -> None:
    """Count the corners (bins) that the sets reach together, and the known bugs (faults) that they would catch.

    With --case, only what a block with those cases' types and modes can reach is counted.
    """
    require_report_paths([json] if json else [])
    with progress_bar() as progress:
        measured = sim.coverage([vector_set, *more_sets], progress=progress, **settings, **standards())
    if json:
        write_report(json, measured.json())
    warn([f"the waiver of {each.covers} covers nothing" for each in measured.unused_waivers])
    click.echo(measured.text(None) if whole else str(measured))
