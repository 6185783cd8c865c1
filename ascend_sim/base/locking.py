"""Keeping two runs from writing the same output."""

import fcntl
import os
from pathlib import Path
from typing import IO, Any


def try_lock(file: IO[Any], path: Path) -> bool:
    """Whether this process now holds the lock on `path`, which it has opened as `file`."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # A run that has just ended has deleted the file that this one locked.
        return os.path.samestat(os.fstat(file.fileno()), path.stat())
    except (BlockingIOError, FileNotFoundError):
        return False
