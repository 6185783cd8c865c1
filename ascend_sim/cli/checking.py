"""`check`."""

import sys
from typing import Any

import click

import ascend_sim as sim
from ascend_sim.cli import options
from ascend_sim.cli.terminal import progress_bar, warn


@click.command()
@click.argument("vector_set", metavar="SET")
@click.option("--got", metavar="DIR", help="Your results, as DIR/CASE/OUTPUT.bin or .npy.")
@click.option("--settled-only", is_flag=True, help="An unsettled element need only lie within its bounds.")
@options.selection_options
@click.option("--chip", metavar="CHIP", help="Recompute the expected bits and masks under this chip or TOML profile.")
@options.backend_option
def check(vector_set: str, **settings: Any) -> None:
    """Compare your results with a set, bit for bit.

    Without --got, verify the set's hashes and recompute every case.

    Exit status: 0 every bit is equal, 1 bits differ, 2 something could not be compared.
    """
    with progress_bar() as progress:
        report = sim.check(vector_set, progress=progress, **settings)
    warn(report.warnings)
    click.echo(str(report))
    sys.exit(report.exit_code)
