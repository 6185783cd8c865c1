"""`diff`."""

import sys

import click

import ascend_sim as sim


@click.command()
@click.argument("first", metavar="SET")
@click.argument("second", metavar="OTHER_SET")
def diff(first: str, second: str) -> None:
    """Say what moved between two vector sets.

    Lists the cases added, removed or changed, and whether the profile, attributes, inputs, outputs or masks differ.

    Exit status: 0 equal, 1 different, 2 a set is unreadable or one of its files was altered.
    """
    difference = sim.diff(first, second)
    click.echo(str(difference))
    sys.exit(difference.exit_code)
