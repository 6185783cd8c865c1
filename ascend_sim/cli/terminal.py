"""Progress and warnings. Both go to standard error, so that standard output holds only results."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import click

from ascend_sim.base.progress import Progress


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    """A bar on a terminal, and nothing in a log."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress as bars
    from rich.console import Console

    layout = (
        *(bars.BarColumn(), bars.TaskProgressColumn(), bars.TimeRemainingColumn()),
        bars.TextColumn("{task.description}", markup=False),
    )
    with bars.Progress(*layout, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=1.0)
        yield lambda name, done: bar.update(task, description=name[-48:], completed=done)


def warn(warnings: Sequence[str]) -> None:
    for warning in warnings:
        click.echo(f"warning: {warning}", err=True)
