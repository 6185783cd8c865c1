"""`dpi`."""

from typing import Any

import click

import ascend_sim as sim
from ascend_sim.base.errors import InvalidArgument

# In the order that a command line needs them.
_PARTS = ("flags", "cflags", "package", "header", "sources", "library", "libs")


@click.command()
@click.option("--flags", is_flag=True, help="Verilator's arguments. Put them before your own files.")
@click.option("--cflags", is_flag=True, help="A C or C++ compiler's flags for the header.")
@click.option("--libs", is_flag=True, help="The linker's flags. Put them after your own files.")
@click.option("--package", is_flag=True, help="The SystemVerilog package.")
@click.option("--header", is_flag=True, help="The C header.")
@click.option("--library", is_flag=True, help="The shared library, for a simulator that loads one.")
@click.option("--sources", is_flag=True, help="The library's C files, to compile with --cflags.")
@click.option("--chip", metavar="CHIP", help="Print a built-in chip or a TOML profile as a constant.")
@click.option("--language", metavar="sv|c", help="The constant's language. Default: sv.")
@click.option("--name", metavar="NAME", help="The constant's name. Default: CHIP.")
@click.option("--profile", is_flag=True, help="Print an asim_profile, which has more readings than asim_chip.")
def dpi(chip: str | None, language: str | None, name: str | None, profile: bool, **wanted: bool) -> None:
    """Print the files and flags for DPI-C benches and C programs.

    \b
    verilator --binary $(ascend-sim dpi --flags) --top-module tb tb.sv
    cc main.c $(ascend-sim dpi --cflags --libs)
    ascend-sim dpi --chip fitted.toml > chip.svh
    """
    parts = [part for part in _PARTS if wanted[part]]
    given: dict[str, Any] = {"language": language, "name": name, "profile": profile or None}
    style = {key: value for key, value in given.items() if value is not None}
    if chip is not None:
        if parts:
            raise InvalidArgument(f"--chip prints a constant for your bench to include; give --{parts[0]} separately")
        click.echo(sim.chip_constant(chip, **style))
    elif style:
        raise InvalidArgument(f"--{next(iter(style))} needs --chip")
    elif parts:
        values = [getattr(sim.dpi(), part) for part in parts]
        click.echo(" ".join(" ".join(value) if isinstance(value, list) else str(value) for value in values))
    else:
        click.echo(str(sim.dpi()))
