"""Running the shell sessions that a guide shows.

In a ```console fence, `$ ` starts a command, a closing backslash continues it, and the other lines are all that it
prints. `...` stands for any text within a line or, on a line of its own, for any lines. A command must exit with 0,
unless `$ echo $?` follows and shows its status. Each command has a shell of its own, so `cd` does not last.
"""

import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass, field

from tests.commands import REPOSITORY

_FENCE = re.compile(r"^```console\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_PROGRAMS = {"python": [sys.executable], "ascend-sim": [sys.executable, "-m", "ascend_sim"]}


@dataclass
class Step:
    command: str
    shown: list[str] = field(default_factory=list)
    status: int = 0


def steps_of(page_text):
    steps = []
    for session in _FENCE.findall(page_text):
        before, *entries = re.split(r"^\$ ", session, flags=re.MULTILINE)
        assert not before, f"a session starts with output: {before!r}"
        for entry in entries:
            command, output = re.split(r"(?<!\\)\n", entry, maxsplit=1)
            if command == "echo $?":
                steps[-1].status = int(output)
            else:
                steps.append(Step(command, output.splitlines()))
    return steps


def shows(shown, output):
    """Whether the output is what the guide shows, spaces at the ends of lines apart."""
    pattern = "".join(
        r"(?:.*\n)*" if line.strip() == "..." else ".*".join(map(re.escape, line.rstrip().split("..."))) + r"\n"
        for line in shown
    )
    return re.fullmatch(pattern, "".join(f"{line.rstrip()}\n" for line in output.splitlines())) is not None


def follow_guide(page, folder):
    """Run a page's commands in `folder`, which stands in for a checkout: it gets a link to examples/."""
    steps = steps_of(page.read_text(encoding="utf-8"))
    assert steps, f"{page.name} has no command"
    (folder / "examples").symlink_to(REPOSITORY / "examples")
    programs = folder / ".bin"
    programs.mkdir()
    for name, words in _PROGRAMS.items():
        (programs / name).write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
        (programs / name).chmod(0o755)
    environment = {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
    environment["PATH"] = f"{programs}{os.pathsep}{os.environ['PATH']}"
    for step in steps:
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", step.command],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )
        transcript = f"$ {step.command}\n{done.stdout}"
        assert done.returncode == step.status, f"exit status {done.returncode}, not {step.status}:\n{transcript}"
        assert shows(step.shown, done.stdout), f"{page.name} shows other output:\n{transcript}"
