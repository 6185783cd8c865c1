"""Options that several commands share, and the syntax of their values."""

import json
import re
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, TypeVar

import click
from click.core import ParameterSource

import ascend_sim as sim
from ascend_sim.base.errors import InvalidArgument
from ascend_sim.cli.terminal import warn

if TYPE_CHECKING:
    from concurrent.futures import Executor

CommandT = TypeVar("CommandT", bound=Callable[..., Any])

# 1,2,2 and (1, 2, 2) and (1,). The lookahead keeps a lone number a number.
_INTEGERS = re.compile(r"(?=.*,) *\(? *(-?[0-9]+(?: *, *-?[0-9]+)*)[ ,)]*")


def together(*options: Callable[[CommandT], CommandT]) -> Callable[[CommandT], CommandT]:
    def decorate(command: CommandT) -> CommandT:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


out_option = click.option(
    "-o",
    "--out",
    required=True,
    metavar="SET",
    help="The folder to write. An older set there is replaced, or kept as SET.kept-N if its files were changed.",
)
chip_option = click.option(
    "--chip",
    default="ascend950",
    show_default=True,
    metavar="CHIP",
    help="ascend950, ascend910b, a part such as Ascend910B3, or a TOML profile.",
)
backend_option = click.option(
    "--backend", metavar="NAME", help="What computes: numpy, c-portable, c-avx2 or c-avx512. Default: the fastest."
)
threads_option = click.option(
    "--threads",
    type=int,
    metavar="N",
    expose_value=False,
    callback=lambda _context, _option, count: sim.set_threads(count),
    help="Use at most N threads. Default: ASCEND_SIM_THREADS, or every CPU.",
)
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
format_option = click.option(
    "--format",
    "formats",
    multiple=True,
    metavar="FORMAT",
    help="Also write npy, memh, safetensors, testfloat, ttk or c. May be repeated.",
)
bench_options = together(
    click.option("--lanes", default=1, metavar="N", help="Elements on each line of a hex file. Default: 1."),
    click.option("--first-lane", default="low", metavar="low|high", help="Which end of a hex line holds element 0."),
    click.option("--testbench", is_flag=True, help="Also write hex files, and SystemVerilog benches that run them."),
    click.option("--taps", is_flag=True, help="Also write each convolution's accumulator, as CASE/acc.bin."),
)
selection_options = together(
    click.option("--op", multiple=True, metavar="OP", help="Only the cases of this operator. May be repeated."),
    click.option("--case", multiple=True, metavar="GLOB", help="Only the cases whose names match. May be repeated."),
)
attr_option = click.option(
    "--attr",
    "attrs",
    multiple=True,
    metavar="NAME=VALUE",
    help="An operator's attribute: JSON, a bare name, or a list as 1,2,2.",
)
call_options = together(
    click.option(
        "--in",
        "inputs",
        multiple=True,
        metavar="NAME=FILE[:DTYPE[:SHAPE]]",
        help="An input tensor. SHAPE is like 465x218, or 'scalar'. FILE#TENSOR picks a tensor of a .safetensors file.",
    ),
    attr_option,
)


def layout_option(purpose: str) -> Callable[[CommandT], CommandT]:
    return click.option(
        "--layout",
        "layouts",
        multiple=True,
        metavar="NAME=LAYOUT[:C0]",
        help=f"{purpose} FRACTAL_NZ, NC1HWC0, NDC1HWC0, FRACTAL_Z or FRACTAL_Z_3D. May be repeated.",
    )


def executor_at(scheduler: str | None) -> "AbstractContextManager[Executor | None]":
    if scheduler is None:
        return nullcontext()
    from ascend_sim.base.distributing import cluster

    if click.get_current_context().get_parameter_source("threads") == ParameterSource.COMMANDLINE:
        warn(["--threads does not reach the scheduler's workers; start them with ASCEND_SIM_THREADS"])
    return cluster(scheduler, lambda text: warn([text]))


def parse_inputs(arguments: Iterable[str]) -> dict[str, str]:
    return split_pairs("--in", arguments, "NAME=FILE[:DTYPE[:SHAPE]]")


def parse_layouts(arguments: Iterable[str]) -> dict[str, str]:
    return split_pairs("--layout", arguments, "NAME=LAYOUT[:C0]")


def parse_attrs(arguments: Iterable[str]) -> dict[str, Any]:
    return {name: _json_or_text(text) for name, text in split_pairs("--attr", arguments, "NAME=VALUE").items()}


def split_pairs(option: str, arguments: Iterable[str], form: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for argument in arguments:
        name, equals, text = argument.partition("=")
        if not equals or not name.strip():
            raise InvalidArgument(f"{option} is {argument!r}; allowed: {form}")
        if name.strip() in pairs:
            raise InvalidArgument(f"{option} gives {name.strip()} twice")
        pairs[name.strip()] = text
    return pairs


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(f"[{listed[1]}]" if (listed := _INTEGERS.fullmatch(text)) else text)
    except (ValueError, RecursionError):
        return text.strip()
