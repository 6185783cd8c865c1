"""What an earlier run left where this one writes must not pass for this one's result.

The words are read here and not by click, which stops at the first that it refuses. As they may be a slip, only a file
that is plainly an earlier result is touched.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path

from ascend_sim.cli.terminal import warn
from ascend_sim.sweeping.marking import mark_unfinished

_REPORT_START = re.compile(
    rb'<\?xml[^>]*>\s*<testsuites name="ascend-sim"'
    rb"|<!DOCTYPE html>.*<title>\w+: ascend-sim check<"
    rb'|\{\s*"verdict": "\w+",\s*"exit_code"'
    rb'|\{\s*"bins": \d+,\s*"bins_hit"',
    re.DOTALL,
)


def retire_earlier_results(command: str | None, words: Sequence[str]) -> None:
    """Empty reports and mark digests. `command` is None if it is misspelt."""
    if command in ("check", "trace", "coverage", None):
        baselines = _files(words, "--baseline")
        for path in _files(words, "--json", "--junit", "--html"):
            if any(map(path.samefile, baselines)):
                continue  # The command refuses that.
            with suppress(OSError), path.open("r+b") as file:
                if _REPORT_START.match(file.read(4096)):
                    file.truncate(0)
    if command in ("sweep", None):
        for path in _files(words, "-o", "--out"):
            mark_unfinished(path)


@contextmanager
def warn_of_earlier_profile(words: Sequence[str]) -> Iterator[None]:
    """A profile is no verdict, and may have been edited or be all that is left of a measurement, so it stays."""
    before = {path: path.stat() for path in _files(words, "-o", "--out") if path.suffix.lower() == ".toml"}
    try:
        yield
    finally:
        for path, status in before.items():
            if os.path.isfile(path) and path.stat().st_ctime_ns == status.st_ctime_ns:
                warn([f"{path} was left as it was: it is not the result of this run"])


def _files(words: Sequence[str], *options: str) -> list[Path]:
    """The existing files that these options name, as `--out FILE`, `--out=FILE` or `-oFILE`."""
    names = [value for word, value in pairwise(words) if word in options]
    for option in options:
        start = f"{option}=" if option.startswith("--") else option
        names += [word.removeprefix(start) for word in words if word.startswith(start)]
    return [Path(name) for name in names if os.path.isfile(name)]
