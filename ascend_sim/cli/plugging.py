"""`ttk-plugin`."""

import click

import ascend_sim as sim


@click.command("ttk-plugin")
def ttk_plugin() -> None:
    """Print the path of the plug-in for TTK, the vendor's operator test kit.

    \b
    python3 -m ttk kernel -i cases.csv --plugin "$(ascend-sim ttk-plugin)" --compare binary
    """
    click.echo(sim.ttk_plugin())
