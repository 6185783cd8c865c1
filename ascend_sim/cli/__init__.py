"""The command line: thin commands over the Python API, which they import only when they run."""

import sys

from ascend_sim.cli.supervising import UNDECIDED, supervise


def main() -> None:
    sys.exit(supervise(_status))


def _status() -> int:
    from ascend_sim.cli.commands import cli  # here, where a failure to import cannot end with 1

    try:
        cli(prog_name="ascend-sim")
    except SystemExit as stop:
        # click ends with 1 when it is interrupted or cannot print. A verdict follows no exception.
        if isinstance(stop.code, int) and (stop.code != 1 or stop.__context__ is None):
            return stop.code
    return UNDECIDED
