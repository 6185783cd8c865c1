"""`sweep`."""

import sys
from typing import Any

import click
from click.core import ParameterSource

import ascend_sim as sim
from ascend_sim.base.errors import InvalidArgument
from ascend_sim.cli import options
from ascend_sim.cli.terminal import progress_bar


def _integer(_context: click.Context, option: click.Parameter, text: str | None) -> int | None:
    try:
        return None if text is None else int(text, 0)
    except ValueError:
        raise InvalidArgument(f"--{option.name} is {text!r}; allowed: an integer, as 4096 or 0x3F800000") from None


@click.command()
@click.argument("op", required=False)
@options.attr_option
@click.option("-o", "--out", metavar="FILE", help="Write the digests here. The same command resumes an unfinished run.")
@click.option("--first", default="0", callback=_integer, metavar="BITS", help="The first pattern. Default: 0.")
@click.option("--last", default="0xFFFFFFFF", callback=_integer, metavar="BITS", help="The last. Default: 0xFFFFFFFF.")
@click.option("--chunk", callback=_integer, metavar="N", help="Inputs in one digest. Default: 1/256 of the range.")
@click.option("--against", metavar="BACKEND", help="Compare --backend with this one.")
@click.option("--library", metavar="FILE", help="Compare --function in this shared library with the model.")
@click.option("--function", metavar="NAME", help="void NAME(const uint32_t *x, uintN_t *y, size_t count)")
@click.option("--settled-only", is_flag=True, help="Accept an unsettled result within its possible range.")
@click.option("--compare", nargs=2, metavar="FILE FILE", help="Run nothing, but compare two digest files.")
@options.chip_option
@options.backend_option
@options.threads_option
@options.scheduler_option
def sweep(
    op: str | None, attrs: tuple[str, ...], compare: tuple[str, str] | None, scheduler: str | None, **settings: Any
) -> None:
    """Run every float32 bit pattern through a cast or the scale packing.

    Each chunk of results is hashed into a digest, so two teams can compare results by exchanging a small file.

    \b
    sweep cast --attr dtype=e4m3 --attr saturate=true -o ours.sweep
    sweep --compare ours.sweep theirs.sweep
    sweep trans_quant_param_v2 --attr round_mode=1 --library ./libdut.so --function pack

    Exit status: 0 every bit is equal or only digests were made, 1 bits differ, 2 nothing could be decided.
    """
    if compare:
        _require_alone("compare")
        comparison = sim.compare_sweeps(*compare)
        click.echo(str(comparison))
        sys.exit(comparison.exit_code)
    if op is None:
        raise InvalidArgument("sweep needs an operator, cast or trans_quant_param_v2, or --compare FILE FILE")
    with options.executor_at(scheduler) as executor, progress_bar() as progress:
        result = sim.sweep(op, options.parse_attrs(attrs), executor=executor, progress=progress, **settings)
    click.echo(str(result))
    sys.exit(result.exit_code)


def _require_alone(name: str) -> None:
    context = click.get_current_context()
    for parameter in context.command.params:
        if parameter.name != name and context.get_parameter_source(str(parameter.name)) == ParameterSource.COMMANDLINE:
            raise InvalidArgument(f"--{name} takes two files and nothing else, but got {parameter.opts[-1]}")
