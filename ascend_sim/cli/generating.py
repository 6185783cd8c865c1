"""`gen` and `run`."""

import math
from typing import TYPE_CHECKING, Any

import click

import ascend_sim as sim
from ascend_sim.base.phrases import count_of
from ascend_sim.cli import options
from ascend_sim.cli.terminal import progress_bar, warn

if TYPE_CHECKING:
    from ascend_sim.vectors.reader import VectorSet


@click.command()
@click.argument("spec")
@options.out_option
@click.option("--seed", type=int, help="Default: the spec's seed, or 0.")
@click.option("--vectors", type=int, help="For the suite random: about how many output elements each operator gets.")
@click.option("--settled", is_flag=True, help="Draw data whose outputs depend on none of the model's guesses.")
@options.format_option
@options.layout_option("Also write this tensor in")
@options.bench_options
@options.selection_options
@options.chip_option
@options.backend_option
@options.threads_option
@options.scheduler_option
def gen(spec: str, out: str, scheduler: str | None, **settings: Any) -> None:
    """Generate a vector set: test inputs, with their expected outputs.

    SPEC is a built-in suite (`ascend-sim show suites`), a TOML spec or a TTK case list (.csv).
    """
    settings["layouts"] = options.parse_layouts(settings["layouts"])
    with options.executor_at(scheduler) as executor, progress_bar() as progress:
        written = sim.gen(spec, out, executor=executor, progress=progress, **settings)
    announce(written)


@click.command()
@click.argument("op")
@options.call_options
@options.out_option
@click.option("--name", help="The case's name. Default: the operator's, numbered if the set has that name.")
@click.option("--append", is_flag=True, help="Add the case to the set, with the set's file formats and benches.")
@options.format_option
@options.layout_option("Also write this tensor in a device layout. An input's file may already be in it. One of")
@options.bench_options
@options.chip_option
@options.backend_option
@options.threads_option
def run(op: str, inputs: tuple[str, ...], attrs: tuple[str, ...], **settings: Any) -> None:
    """Make a one-case set from your own tensors, or add a case to a set.

    `ascend-sim show OP` lists an operator's inputs and attributes.
    """
    settings["layouts"] = options.parse_layouts(settings["layouts"])
    with progress_bar() as progress:
        written = sim.run(op, options.parse_inputs(inputs), options.parse_attrs(attrs), progress=progress, **settings)
    announce(written)
    if settings["append"]:
        click.echo(f"the new case is {written.manifest.cases[-1].name}")


def announce(written: "VectorSet") -> None:
    warn(written.warnings)
    cases = written.manifest.cases
    elements = sum(math.prod(output.shape) for case in cases for output in case.outputs.values())
    unsettled = sum(output.unsettled or 0 for case in cases for output in case.outputs.values())
    click.echo(
        f"wrote {written.folder}: {count_of(len(cases), 'case')}, "
        f"{count_of(elements, 'output element')} "
        f"({f'{unsettled:,} unsettled' if unsettled else 'all settled'}), for {written.chip.name}"
    )
