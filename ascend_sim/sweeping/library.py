"""A user's C function, `void f(const uint32_t *x, T *y, size_t count)`.

It runs in a process of its own. In this one, its exit(0) would read as a pass, its globals would be shared between
threads, and a rebuilt library would not be loaded again.
"""

import hashlib
import mmap
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ascend_sim.base.errors import InvalidArgument, InvalidFile, reading
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32

_HOST = Path(__file__).with_name("library_host.py")
_WIDEST_OUTPUT = 8  # y has room for it, so that a wrong type is reported and is no crash
_GUARD = np.frombuffer(hashlib.sha512().digest(), np.uint8)  # bytes that no function writes by chance
_STANDARD_ERROR = 2
_EXIT_SECONDS = 10
_SYSTEM_LIBRARIES = (b"/lib/", b"/lib64/", b"/usr/lib/", b"/usr/lib64/")  # they differ among a farm's workers


@dataclass(frozen=True)
class Function:
    library: Path
    name: str
    sha256: str  # of the library, and of those that it links


def function_in(library: object, name: object) -> Function:
    if not isinstance(library, str | os.PathLike):
        raise InvalidArgument(f"library is {library!r}; allowed: the path of the shared library that has the function")
    if not isinstance(name, str) or not name.isidentifier():
        raise InvalidArgument(f"function is {name!r}; allowed: the name of a C function in {library}")
    return Function(Path(library).absolute(), name, _build_digest(Path(library)))


def _build_digest(library: Path) -> str:
    """A wrapper stays the same when the model behind it is rebuilt, so the libraries that it links count too."""
    digests = [_sha256(library)]
    listing = subprocess.run(["ldd", library.absolute()], capture_output=True, check=False).stdout
    for linked in re.findall(rb"^\t(?:.* => )?(.*/.*) \(0x", listing, re.MULTILINE):
        if not linked.startswith(_SYSTEM_LIBRARIES):
            digests.append(_sha256(Path(os.fsdecode(linked))))
    return hashlib.sha256("".join(digests).encode()).hexdigest()


def _sha256(library: Path) -> str:
    with reading(library), library.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Host:
    """The process that has the function loaded."""

    def __init__(
        self, function: Function, process: "subprocess.Popen[bytes]", channel: socket.socket, x: Array, y: Array
    ) -> None:
        self._function, self._process, self._channel, self._x, self._y = function, process, channel, x, y
        self._await_answer("as it was loaded")

    def results(self, patterns: Array, expected: Array) -> Array:
        """Each byte of y starts out wrong. One that stays so, and also stays right in a second call, is unwritten."""
        right = expected.view(np.uint8)
        wrong = ~right
        got = self._call(patterns, wrong)
        if (kept := got == wrong).any() and (unwritten := kept & (self._call(patterns, right) == right)).any():
            pattern = patterns[unwritten.argmax() // expected.itemsize]
            raise InvalidArgument(
                f"{self._function.name} left all or part of its result for {FLOAT32.hex(pattern)} unwritten; "
                f"it must fill y with {len(patterns):,} of uint{8 * expected.itemsize}_t"
            )
        return got.view(expected.dtype)

    def _call(self, patterns: Array, filling: Array) -> Array:
        y, guard = self._y[: len(filling)], self._y[len(filling) : len(filling) + len(_GUARD)]
        self._x[: len(patterns)], y[:], guard[:] = patterns, filling, _GUARD
        with suppress(ConnectionError):  # The missing answer tells of it.
            self._channel.sendall(b"%d\n" % len(patterns))
        self._await_answer(f"on the inputs {FLOAT32.hex(patterns[0])} to {FLOAT32.hex(patterns[-1])}")
        if not np.array_equal(guard, _GUARD):
            raise InvalidArgument(
                f"{self._function.name} wrote past the end of y, whose type is uint{8 * len(y) // len(patterns)}_t"
            )
        return y.copy()

    def _await_answer(self, when: str) -> None:
        try:
            answer = self._channel.recv(1 << 16)
        except ConnectionError:
            answer = b""
        if answer == b"\n":
            return
        if answer:
            raise InvalidFile(f"{self._function.library}: {answer.decode(errors='replace').strip()}")
        status = self._process.wait()
        ending = f"exited with status {status}" if status >= 0 else f"was killed ({signal.strsignal(-status)})"
        raise InvalidArgument(f"the process of {self._function.name} {ending} {when}")


@contextmanager
def hosted(function: Function, most_inputs: int) -> Iterator[Host]:
    y_offset = most_inputs * FLOAT32.itemsize
    ours, theirs = socket.socketpair()
    with ours, theirs, tempfile.TemporaryFile() as shared:
        shared.truncate(y_offset + most_inputs * _WIDEST_OUTPUT + len(_GUARD))
        memory = np.frombuffer(mmap.mmap(shared.fileno(), 0), np.uint8)
        arguments = (_HOST, function.library, function.name, shared.fileno(), y_offset, theirs.fileno())
        process = subprocess.Popen(
            [sys.executable, "-I", "-S", *map(str, arguments)],
            stdin=subprocess.DEVNULL,
            stdout=_STANDARD_ERROR,
            pass_fds=(shared.fileno(), theirs.fileno()),
        )
        try:
            theirs.close()
            host = Host(function, process, ours, memory[:y_offset].view(np.uint32), memory[y_offset:])
            if _build_digest(function.library) != function.sha256:
                raise InvalidFile(f"{function.library}: not the build with which the sweep began")
            yield host
            ours.close()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_EXIT_SECONDS)  # so that the library can flush its own files
        finally:
            process.kill()
            process.wait()
