"""The group of all commands, and how their failures end."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.cli.checking import check, coverage
from ascend_sim.cli.diffing import diff
from ascend_sim.cli.earlier_results import retire_earlier_results, warn_of_earlier_profile
from ascend_sim.cli.fitting import fit, probe
from ascend_sim.cli.generating import gen, run
from ascend_sim.cli.linking import dpi
from ascend_sim.cli.plugging import ttk_plugin
from ascend_sim.cli.showing import show
from ascend_sim.cli.supervising import UNDECIDED
from ascend_sim.cli.sweeping import sweep
from ascend_sim.cli.tracing import trace


@contextmanager
def _failures_undecided() -> Iterator[None]:
    """Status 1 means "bits differ" and nothing else, so every failure here ends with 2."""
    try:
        yield
        return
    except (click.UsageError, click.exceptions.Exit):
        raise
    except BrokenPipeError:
        sys.stdout = None  # or Python fails again as it flushes at exit
        sys.exit(128 + signal.SIGPIPE)
    except KeyboardInterrupt:
        click.echo("interrupted", err=True)
        sys.exit(128 + signal.SIGINT)
    except (InvalidArgument, click.ClickException) as error:
        message = str(error)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except MemoryError:
        message = "not enough memory"
    except ImportError as error:
        reason = str(error).strip().rpartition("\n")[2]  # NumPy puts a page of advice before it
        message = f"a library could not be loaded; is memory short? {reason}"
    except Exception:
        sys.excepthook(*sys.exc_info())
        message = "this is a bug in ascend-sim; nothing was decided"
    click.echo(f"error: {message}", err=True)
    sys.exit(UNDECIDED)


class _Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _failures_undecided():
            if not ctx.resilient_parsing and set(args).isdisjoint(ctx.help_option_names):
                command = next((word for word in args if word in self.commands), None)
                retire_earlier_results(command, args)
                if command == "fit":
                    ctx.with_resource(warn_of_earlier_profile(list(args)))
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _failures_undecided():
            return super().invoke(ctx)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="ascend-sim")
def cli() -> None:
    """Golden vectors and bit-exact checks for the Ascend NPU's quantization numerics.

    `gen` writes a set: test inputs, with the outputs that the model expects. Run the inputs on your device or RTL,
    and give the results to `check`. An output element is settled if it depends on none of the model's guesses about
    rules that are not public.

    Exit status: 0 every bit is equal, 1 bits differ, 2 nothing could be decided.
    """


for _command in (gen, run, check, trace, coverage, diff, probe, fit, sweep, show, dpi, ttk_plugin):
    cli.add_command(_command)
