"""Moving new cases into a set, and taking them out again if that was cut short.

The set changes in one step, when its manifest is replaced. Until then the new manifest says what to undo.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from ascend_sim.base.errors import InvalidFile
from ascend_sim.base.names import MANIFEST_NAME
from ascend_sim.vectors.manifest import read_manifest
from ascend_sim.vectors.reader import is_intact, path_inside


def join(fresh: Path, target: Path, backup: Path) -> None:
    """`fresh` has the manifest of the whole, the new files, and new versions of files such as the benches."""
    files = sorted({str(path.relative_to(fresh)) for path in fresh.rglob("*") if path.is_file()} - {MANIFEST_NAME})
    # Most cases replace no file, and a large manifest is slow to read.
    before = dict(read_manifest(target).files()) if any(os.path.lexists(target / file) for file in files) else {}
    moving = [file for file in files if file not in before or not is_intact(fresh, file, before[file])]
    for file in moving:
        if os.path.lexists(path := path_inside(target, file)) and not is_intact(target, file, before.get(file, "")):
            state = "was changed since the set was written" if file in before else "is no part of the set"
            raise InvalidFile(f"{path}: {state}, and appending would overwrite it; move it away")
    backup.mkdir()
    for file in moving:
        if (target / file).exists():
            (backup / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(target / file, backup / file)
    for file in (*moving, MANIFEST_NAME):
        (target / file).parent.mkdir(parents=True, exist_ok=True)
        (fresh / file).replace(target / file)


def undo_join(fresh: Path, target: Path, backup: Path) -> None:
    """Only a file that still has the bytes which were moved in is touched: the set may have been edited since."""
    if not all(path.exists() for path in (backup, fresh / MANIFEST_NAME, target / MANIFEST_NAME)):
        return
    before = dict(read_manifest(target).files())
    for file, sha256 in read_manifest(fresh).files():
        if before.get(file) == sha256:
            continue
        if not (fresh / file).exists() and is_intact(target, file, sha256):
            if (backup / file).exists():
                (backup / file).replace(target / file)
            else:
                (target / file).unlink()
        with suppress(OSError, InvalidFile):
            os.removedirs(path_inside(target, file).parent)  # those that are empty, which the set itself is not
