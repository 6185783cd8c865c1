"""Verilator builds for the DPI tests, which share one compilation of Verilator's own runtime."""

import os
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

import ascend_sim as sim
from tests.tools import require_tool

_runtime_objects: dict[str, Path] = {}


def run(command, folder):
    """Runs a list of words, or a line for the shell. Both streams come back as stdout."""
    tools = folder / "tools"
    if not tools.exists():
        tools.mkdir()
        (tools / "ascend-sim").write_text(f'#!/bin/sh\nexec "{sys.executable}" -m ascend_sim "$@"\n')
        (tools / "ascend-sim").chmod(0o755)
    settings = {"PATH": f"{tools}:{os.environ['PATH']}", "MAKEFLAGS": "OPT_FAST=-O0 OPT_GLOBAL=-O0"}
    return subprocess.run(
        ["bash", "-c", command] if isinstance(command, str) else command,
        cwd=folder,
        env=os.environ | settings,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)),  # $fatal aborts
    )


def build(command, folder):
    """Runs a Verilator command that builds in obj_dir."""
    require_tool("verilator")
    objects = folder / "obj_dir"
    objects.mkdir()
    later = time.time() + 3600  # than the makefile that Verilator is about to write
    for name, path in _runtime_objects.items():
        os.utime(shutil.copy(path, objects / name), (later, later))
    built = run(command, folder)
    assert built.returncode == 0, built.stdout
    _runtime_objects.update({path.name: path for path in objects.glob("verilated*.o")})


def verilate(folder, *arguments):
    """The program for these files and options."""
    build(["verilator", "--binary", *sim.dpi().flags, *arguments, "-o", "bench"], folder)
    return folder / "obj_dir" / "bench"
