"""Status 1 comes from a verdict alone, however else the process ends."""

import os
import resource
import signal
import subprocess
import sys

import numpy as np
import pytest

from tests.commands import REPOSITORY

# Runs the command line with a statement before each report of progress.
HOOKED = """
import ctypes, os, signal, sys, time
from ascend_sim.base import progress
from ascend_sim.cli import main
def part(*_):
    {}
    return progress.ignore
progress.Meter.part = part
main()
"""
CAST = "check cast --in x=x.bin:f32 --attr dtype=f16 --attr saturate=true --got y=y.bin"


@pytest.fixture
def start(tmp_path):
    np.zeros(1 << 20, np.float32).tofile(tmp_path / "x.bin")
    np.zeros(1 << 20, np.float16).tofile(tmp_path / "y.bin")

    def started(statement, words=CAST, **settings):
        return subprocess.Popen(
            [sys.executable, "-c", HOOKED.format(statement), *words.split()],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(REPOSITORY)},
            text=True,
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | settings,
        )

    return started


@pytest.mark.parametrize(
    ("statement", "status", "text"),
    [
        ("pass", 0, "PASS"),
        ("open('y.bin', 'r+b').write(b'1')", 1, "FAIL"),
        ("os.truncate('y.bin', 0)", 2, "a file was truncated"),
        ("ctypes.CDLL(None).exit(1)", 2, "ended early with status 1"),
        ("ctypes.CDLL(None).exit(0)", 2, "ended early with status 0"),
        ("signal.raise_signal(signal.SIGINT)", 2, "a library interrupted"),
        ("signal.raise_signal(signal.SIGKILL)", 2, "was killed"),
        ("raise ImportError('failed to map segment')", 2, "could not be loaded"),
    ],
)
def test_every_end_but_a_verdict_is_undecided(start, statement, status, text):
    run = start(statement)
    assert text in "".join(run.communicate())
    assert run.returncode == status


@pytest.mark.parametrize("mebibytes", [40, 100, 130])
def test_too_little_memory_is_no_mismatch(start, mebibytes):
    run = start("pass", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (mebibytes << 20,) * 2))
    out, errors = run.communicate()
    assert (run.returncode == 2 and "error: " in errors) or (run.returncode == 0 and "PASS" in out)


def test_help_into_a_closed_pipe_is_no_mismatch(start):
    reader, writer = os.pipe()
    os.close(reader)
    run = start("pass", "--help", stdout=writer)
    os.close(writer)
    run.communicate()
    assert run.returncode == 128 + signal.SIGPIPE


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_stops_the_work(start, tmp_path, send, number):
    run = start(
        "print(flush=True); time.sleep(600)",
        "gen smoke --op cast -o set",
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    run.stdout.readline()
    send(run.pid, number)
    run.communicate(timeout=60)  # The pipes close only when no process is left.
    assert run.returncode == (-number if number == signal.SIGKILL else 128 + number)
    assert (tmp_path / ".set.partial").exists() == (number == signal.SIGKILL)
