"""Building and running SystemVerilog under Icarus Verilog and Verilator."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.commands import REPOSITORY
from tests.tools import require_tool

EXAMPLES = REPOSITORY / "examples" / "rtl"
HERE = Path(__file__).parent
SIMULATORS = ("icarus", "verilator")


def run(*command, cwd=None, env=None):
    """The finished process, with both streams in `stdout`."""
    arguments = [str(argument) for argument in command]
    return subprocess.run(
        arguments, cwd=cwd, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=600
    )


def succeed(*command, cwd=None):
    done = run(*command, cwd=cwd)
    assert done.returncode == 0, done.stdout
    return done.stdout


@dataclass(frozen=True)
class Simulation:
    command: tuple
    folder: Path

    def __call__(self, *flags, cwd=None, **plusargs):
        options = [*flags, *(f"{name}={value}" for name, value in plusargs.items())]
        return run(*self.command, *(f"+{option}" for option in options), cwd=cwd or self.folder)


class Builder:
    """Builds each design once, and Verilator's runtime library, which takes most of a build, once for them all."""

    def __init__(self, tmp_path_factory):
        self._folders = tmp_path_factory
        self._built = {}
        self._runtime = []

    def __call__(self, simulator, *arguments):
        if (key := (simulator, *arguments)) not in self._built:
            folder = self._folders.mktemp(simulator)
            self._built[key] = Simulation(getattr(self, f"_{simulator}")(folder, arguments), folder)
        return self._built[key]

    def _icarus(self, folder, arguments):
        succeed(require_tool("iverilog"), "-g2012", "-o", folder / "bench", *arguments)
        return require_tool("vvp"), "-n", folder / "bench"

    def _verilator(self, folder, arguments):
        for library in self._runtime:
            shutil.copy(library, folder)
        make = " ".join(["OPT_FAST=-O0", *(f"--old-file={library.name}" for library in self._runtime)])
        succeed(require_tool("verilator"), "--binary", "--Mdir", folder, "-o", "bench", "-MAKEFLAGS", make, *arguments)
        self._runtime = list(folder.glob("verilated*.o"))
        return (folder / "bench",)


def dump_folder(vector_set, folder):
    succeed("sh", vector_set / "testbench" / "make_dump_folders.sh", folder)
    return folder


def assert_passes(done, verdict):
    assert done.returncode == 0, done.stdout
    assert f"PASS: {verdict}\n" in done.stdout


def assert_fails(done, reason):
    assert done.returncode != 0, done.stdout
    assert "PASS" not in done.stdout
    assert any("FAIL: " in line and reason in line for line in done.stdout.splitlines()), done.stdout
