"""Making a folder appear whole or not at all, without harming what it replaces."""

import ctypes
import errno
import hashlib
import itertools
import os
import shutil
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ascend_sim.base.errors import InvalidFile
from ascend_sim.base.locking import try_lock
from ascend_sim.base.names import MANIFEST_NAME
from ascend_sim.base.phrases import count_of, first_of
from ascend_sim.vectors.joining import join, undo_join
from ascend_sim.vectors.manifest import read_manifest
from ascend_sim.vectors.reader import is_intact

_LEFTOVERS = ("new", "old", "scratch", "replaced")
# No manifest lists it, so a copy of a set that lost its hidden files is still whole.
_ATTRIBUTES_NAME = ".gitattributes"
_ATTRIBUTES = b"# These files are compared by hash, so git must not convert their line ends.\n* -text\n"
_AT_FDCWD = -100
_RENAME_EXCHANGE = 2


@contextmanager
def staged(destination: Path, warn: Callable[[str], None] = warnings.warn, append: bool = False) -> Iterator[Path]:
    """An empty folder that takes the place of `destination` if the block ends without an error.

    It lies in a hidden sibling, which the next run clears if this one is killed. An old set in which
    somebody has changed a file is kept beside the new one, and `warn` is told.
    With `append`, if `destination` is a set, the folder's files join it instead.
    """
    target = Path(os.path.realpath(destination))
    with writing(destination):
        if not (append and os.path.exists(target / MANIFEST_NAME)) and Path.cwd().is_relative_to(target):
            raise InvalidFile(
                f"{destination}: a set replaces its whole folder, so it cannot be the current one; name a new folder"
            )
        _require_swappable(destination)
        with _parents_made(target), _locked_workspace(destination, target) as workspace:
            # Only now, when what a killed run left is cleared and no other run can write.
            joins = append and os.path.exists(target / MANIFEST_NAME)
            if not joins:
                require_replaceable(destination)
            fresh = workspace / "new"
            fresh.mkdir()
            yield fresh
            if joins:
                join(fresh, target, workspace / "replaced")
                # One that is there stays. The cases are in, so nothing here is a failure.
                with suppress(OSError), (target / _ATTRIBUTES_NAME).open("xb") as file:
                    file.write(_ATTRIBUTES)
                return
            (fresh / _ATTRIBUTES_NAME).write_bytes(_ATTRIBUTES)
            require_replaceable(destination)  # again: a file may have been saved there meanwhile
            if altered := _altered_files(target):
                kept = _swap_in_keeping(fresh, target)
                warn(
                    f"the old {destination} is kept as {kept}, since {count_of(len(altered), 'file')} in it "
                    f"had been changed ({first_of(altered)})"
                )
            else:
                _swap_in(fresh, target, workspace / "old")


@contextmanager
def writing(destination: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidFile(f"{destination}: cannot be written: {error.strerror or error}; nothing was changed") from None


def scratch_beside(fresh: Path) -> Path:
    """A folder beside one from `staged`, which is removed with it."""
    (scratch := fresh.with_name("scratch")).mkdir(exist_ok=True)
    return scratch


@contextmanager
def _parents_made(target: Path) -> Iterator[None]:
    """Those that this run makes are removed again if it fails, unless something else has been put in them."""
    missing = [parent for parent in target.parents if not os.path.lexists(parent)]
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield
    except BaseException:
        for parent in missing:
            with suppress(OSError):
                parent.rmdir()
        raise


@contextmanager
def _locked_workspace(destination: Path, target: Path) -> Iterator[Path]:
    workspace = target.with_name(f".{target.name}.partial")
    lock_path = workspace / "lock"
    if any(path.is_symlink() for path in (workspace, lock_path, *(workspace / name for name in _LEFTOVERS))):
        raise InvalidFile(f"{workspace}: is or holds a link, through which other files could be deleted; remove it")
    workspace.mkdir(parents=True, exist_ok=True)
    with lock_path.open("a") as lock:
        if not try_lock(lock, lock_path):
            raise InvalidFile(f"{destination}: another run is writing this set")
        try:
            _clear(workspace, target)
            yield workspace
        finally:
            _clear(workspace, target)
            shutil.rmtree(workspace, ignore_errors=True)


def _clear(workspace: Path, target: Path) -> None:
    """Remove what a run leaves, first putting the old set back as it was if the run stopped between its renames."""
    if (workspace / "old").exists() and not target.exists():
        (workspace / "old").rename(target)
    undo_join(workspace / "new", target, workspace / "replaced")
    for leftover in _LEFTOVERS:
        # Without its manifest, a partly deleted folder is no set.
        (workspace / leftover / MANIFEST_NAME).unlink(missing_ok=True)
        shutil.rmtree(workspace / leftover, ignore_errors=True)


def _altered_files(folder: Path) -> list[str]:
    """Those that `gen` could not make again. A file that is gone is no loss."""
    files = dict(read_manifest(folder).files()) if (folder / MANIFEST_NAME).exists() else {}
    files.setdefault(_ATTRIBUTES_NAME, hashlib.sha256(_ATTRIBUTES).hexdigest())
    return [file for file, sha in files.items() if os.path.lexists(folder / file) and not is_intact(folder, file, sha)]


def _swap_in_keeping(fresh: Path, target: Path) -> Path:
    """The old folder never enters the workspace, where the run after a kill would delete it."""
    names = (target.with_name(f"{target.name}.kept-{number}") for number in itertools.count(1))
    target.rename(kept := next(name for name in names if not os.path.lexists(name)))
    try:
        fresh.rename(target)
    except OSError:
        kept.rename(target)
        raise
    return kept


def _swap_in(fresh: Path, target: Path, aside: Path) -> None:
    if target.exists():
        if _exchange(fresh, target):
            return
        target.rename(aside)
    fresh.rename(target)


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step. NFS and systems other than Linux cannot."""
    renameat2 = getattr(ctypes.CDLL(None), "renameat2", None)
    return renameat2 is not None and renameat2(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE) == 0


def _is_mount_point(folder: Path) -> bool:
    """ismount() misses a bind mount within one file system. Renaming "." always fails, but across mounts with EXDEV."""
    try:
        os.rename(f"{folder}/.", f"{folder.parent}/.")
    except OSError as error:
        if error.errno == errno.EXDEV:
            return True
    return os.path.ismount(folder)


def _require_swappable(folder: Path) -> None:
    if not os.path.exists(folder):
        return
    if not folder.is_dir():
        raise InvalidFile(f"{folder}: is a file; a set needs a folder")
    if _is_mount_point(folder.resolve()):
        raise InvalidFile(
            f"{folder}: a set replaces its whole folder, so it cannot be a mount point; "
            f"name a folder inside it, such as {folder / 'set'}"
        )


def require_replaceable(folder: Path) -> None:
    """Only nothing, an empty folder, or a set with no file of anybody else's may be replaced."""
    _require_swappable(folder)
    owned: set[str] = set()
    if (folder / MANIFEST_NAME).exists():
        try:
            files = [MANIFEST_NAME, _ATTRIBUTES_NAME, *(file for file, _ in read_manifest(folder).files())]
        except InvalidFile as error:
            raise InvalidFile(f"{folder}: not replaced, as it is no set that this release can read ({error})") from None
        for file in files:
            while file and file not in owned:
                owned.add(file)
                file = file.rpartition("/")[0]
    for path in folder.rglob("*"):
        if str(path.relative_to(folder)) not in owned:
            raise InvalidFile(
                f"{folder}: not replaced, as it holds {path.relative_to(folder)}, which is no part of a vector set; "
                "move that away or name another folder"
            )
