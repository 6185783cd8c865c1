"""`probe` and `fit`."""

import shlex
import sys
from typing import Any

import click

import ascend_sim as sim
from ascend_sim.cli import options
from ascend_sim.cli.generating import announce
from ascend_sim.cli.terminal import progress_bar, warn


@click.command()
@options.out_option
@options.format_option
@click.option("--op", multiple=True, metavar="OP", help="Only the probes of this operator. May be repeated.")
@click.option("--testbench", is_flag=True, help="Also write hex files, and SystemVerilog benches that run them.")
@click.option("--script", metavar="FILE.py", help="Also write one script that runs probes through torch_npu.")
@options.chip_option
@options.backend_option
def probe(out: str, **settings: Any) -> None:
    """Write the vectors that answer a chip's open questions.

    An open question is a detail of the chip that is not public, for which the model uses a guess.
    Run the vectors on your device or RTL, and give the results to `fit`.
    """
    with progress_bar() as progress:
        written = sim.probe(out, progress=progress, **settings)
    announce(written)
    if script := settings["script"]:
        click.echo(f"wrote {script}; on the board, run: python {shlex.quote(script)} dumps")


@click.command()
@click.argument("vector_set", metavar="SET")
@click.option("--got", required=True, metavar="DIR", help="Your results, as DIR/CASE/OUTPUT.bin. Cases may be missing.")
@click.option("-o", "--out", required=True, metavar="CHIP.toml", help="The profile to write, for use with --chip.")
@options.backend_option
def fit(vector_set: str, **settings: Any) -> None:
    """Turn your results for a vector set into a chip profile.

    Any set will do, such as one ordinary matmul. The set that `probe` writes answers every question.

    Exit status: 0 the profile was written, 1 your results match no known answer to some question,
    2 the results could not be used.
    """
    with progress_bar() as progress:
        result = sim.fit(vector_set, progress=progress, **settings)
    warn(result.warnings)
    click.echo(str(result))
    sys.exit(result.exit_code)
