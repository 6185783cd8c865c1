"""The command line: thin commands over the Python API, which they import only when they run."""

import signal
import sys
from typing import Any

import click

from ascend_sim.cli.checking import check, coverage
from ascend_sim.cli.fitting import fit, probe
from ascend_sim.cli.generating import gen, run
from ascend_sim.cli.linking import dpi
from ascend_sim.cli.plugging import ttk_plugin
from ascend_sim.cli.showing import show
from ascend_sim.cli.sweeping import sweep
from ascend_sim.errors import InvalidArgument

_UNDECIDED = 2


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """Status 1 means "bits differ" and nothing else, so every failure here ends with 2."""
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except BrokenPipeError:
            sys.stdout = None  # or Python fails again as it flushes at exit
            sys.exit(128 + signal.SIGPIPE)
        except KeyboardInterrupt:
            click.echo("interrupted", err=True)
            sys.exit(128 + signal.SIGINT)
        except InvalidArgument as error:
            message = str(error)
        except OSError as error:
            message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        except MemoryError:
            message = "not enough memory"
        except Exception:
            sys.excepthook(*sys.exc_info())
            message = "this is a bug in ascend-sim; nothing was decided"
        click.echo(f"error: {message}", err=True)
        sys.exit(_UNDECIDED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="ascend-sim")
def cli() -> None:
    """Golden vectors and bit-exact checks for the Ascend NPU's quantization numerics.

    Exit status: 0 every bit is equal, 1 bits differ, 2 nothing could be decided.
    """


for _command in (gen, run, check, coverage, probe, fit, sweep, show, dpi, ttk_plugin):
    cli.add_command(_command)


def main() -> None:
    # A scheduler stops a job with SIGTERM; leaving by an exception lets a half-written set be removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    cli(prog_name="ascend-sim")
