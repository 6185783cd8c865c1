"""Storing once an input that several cases have, such as a weight."""

from collections.abc import Collection
from pathlib import Path

from ascend_sim.vectors.manifest import CaseEntry
from ascend_sim.vectors.reader import VectorSet, is_intact

_SHARED_FROM_BYTES = 1024  # Less would save nothing, and a small case is easier to read with its files together.


class SharedInputs:
    """The first case that has these bytes keeps the file, and the entries of later ones point to it."""

    def __init__(self, folder: Path, earlier: VectorSet | None) -> None:
        self._folder = folder
        self._earlier_folder = earlier.folder if earlier else folder
        cases = earlier.manifest.cases if earlier else []
        self._unverified = {tensor.sha256: tensor.file for case in cases for tensor in case.inputs.values()}
        self._files: dict[str, str] = {}  # by hash

    def store_once(self, case: CaseEntry, names: Collection[str]) -> None:
        """Delete the files of those of these inputs that the set already has."""
        large = {n: t for n, t in case.inputs.items() if (self._folder / t.file).stat().st_size >= _SHARED_FROM_BYTES}
        for name, tensor in large.items():
            if name in names and (file := self._file_with(tensor.sha256)):
                (self._folder / tensor.file).unlink()
                tensor.file = file
        self._files |= {tensor.sha256: tensor.file for tensor in large.values()}

    def _file_with(self, sha256: str) -> str | None:
        if (file := self._unverified.pop(sha256, None)) and is_intact(self._earlier_folder, file, sha256):
            self._files[sha256] = file
        return self._files.get(sha256)
