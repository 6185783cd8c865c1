"""While FILE.partial exists, the digests in FILE are an earlier run's. Marking them needs no NumPy, which may fail."""

import os
from contextlib import suppress
from pathlib import Path

DIGESTS_TITLE = "ascend-sim sweep 1"


def journal_path(out: Path) -> Path:
    return Path(f"{os.path.realpath(out) if os.path.islink(out) else out}.partial")


def mark_unfinished(out: Path) -> None:
    """Put an empty journal beside a digest file that has none. Any other file is left alone."""
    if os.path.isfile(out):
        with suppress(OSError), out.open(encoding="utf-8-sig", errors="replace") as file:
            if file.read(len(DIGESTS_TITLE)) == DIGESTS_TITLE:
                journal_path(out).touch(exist_ok=False)
