"""Running the command in a child process, so that no library can choose the exit status.

OpenBLAS calls exit(1) or raises SIGINT when memory is short, and a mapped file that is truncated raises SIGBUS.
Python can catch neither. The child notes its own status in shared memory, and any other end is status 2.
"""

import mmap
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

UNDECIDED = 2

_NO_STATUS = 255
_INTERRUPTED = 128 + signal.SIGINT
_PR_SET_PDEATHSIG = 1
_ECHO_SECONDS = 0.5


def supervise(command: Callable[[], int]) -> int:
    """The status that `command` returns. SIGINT and SIGTERM reach it, and it does not outlive this process."""
    # A shell starts a background job with SIGINT ignored.
    stops = [signal.SIGTERM, *([] if signal.getsignal(signal.SIGINT) == signal.SIG_IGN else [signal.SIGINT])]
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # or there is no child to wait for
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, stops)  # until each side has its handlers
    try:
        noted, parent = mmap.mmap(-1, 1), os.getpid()
        noted[0] = _NO_STATUS
        child = os.fork()
    except OSError as error:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        return _undecided(f"no process could be started: {error.strerror}")
    received: list[int] = []

    def relay(number: int, _frame: object) -> None:
        received.append(number)
        with suppress(ProcessLookupError):
            os.kill(child, number)

    handler = relay if child else _stopper()
    for number in stops:
        signal.signal(number, handler)
    if not child:
        _work(command, noted, parent, mask)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    ending = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if noted[0] == _INTERRUPTED and not received:
        return _undecided("a library interrupted the run; is memory short?")
    if noted[0] != _NO_STATUS:
        return noted[0]
    return 128 + received[0] if received else _undecided(_cause(ending))


def _work(command: Callable[[], int], noted: mmap.mmap, parent: int, mask: set[int | signal.Signals]) -> NoReturn:
    try:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        _die_with(parent)
        noted[0] = command()
    except Exception:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(UNDECIDED)  # Only the parent returns to the caller. click has flushed each line.


def _die_with(parent: int) -> None:
    """SIGKILL cannot be relayed, so Linux is asked to."""
    import ctypes

    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != parent:
        sys.exit(UNDECIDED)


def _stopper() -> Callable[[int, object], None]:
    """Leaving by an exception lets a half-written set be removed."""
    deaf_until = 0.0

    def stop(number: int, _frame: object) -> None:
        nonlocal deaf_until
        # A signal to the whole group, as Ctrl-C is, comes again from the parent, and must not cut the tidying short.
        if time.monotonic() >= deaf_until:
            deaf_until = time.monotonic() + _ECHO_SECONDS
            raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

    return stop


def _cause(ending: int) -> str:
    if ending == -signal.SIGBUS:
        return "a file was truncated, or its disk failed, while it was being read (SIGBUS)"
    how = f"was killed ({signal.strsignal(-ending)})" if ending < 0 else f"ended early with status {ending}"
    return f"the run {how}; is memory short?"


def _undecided(cause: str) -> int:
    with suppress(OSError):
        os.write(2, f"error: nothing was decided, as {cause}\n".encode())
    return UNDECIDED
