"""manifest.json: what a vector set holds. docs/vector-sets.md describes the format."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec

from ascend_sim.errors import InvalidArgument, InvalidFile, reading
from ascend_sim.vectors.names import MANIFEST_NAME, check_case_name

SET_FORMAT = 1
MAX_MANIFEST_BYTES = 512 << 20  # a case takes about 2 kB, and a spec has at most 100,000

Sha256 = Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{64}$")]


class TensorEntry(msgspec.Struct, omit_defaults=True):
    dtype: str
    shape: list[Annotated[int, msgspec.Meta(ge=0)]]
    file: str
    sha256: Sha256


class OutputEntry(TensorEntry, omit_defaults=True):
    unsettled: int | None = None  # None: the set does not say
    settled_file: str | None = None
    settled_sha256: Sha256 | None = None
    questions: list[str] = []


class CaseEntry(msgspec.Struct, omit_defaults=True):
    name: str
    op: str
    attrs: dict[str, Any]
    inputs: dict[str, TensorEntry]
    outputs: dict[str, OutputEntry]
    taps: dict[str, OutputEntry] = {}  # inner results
    other_files: dict[str, Sha256] = {}  # the same tensors in other file formats

    def files(self) -> Iterator[tuple[str, str]]:
        """Each file of the case, with its hash."""
        results = (*self.outputs.values(), *self.taps.values())
        for tensor in (*self.inputs.values(), *results):
            yield tensor.file, tensor.sha256
        for output in results:
            if output.settled_file and output.settled_sha256:
                yield output.settled_file, output.settled_sha256
        yield from self.other_files.items()


class Manifest(msgspec.Struct, omit_defaults=True):
    format: int
    chip: dict[str, Any]
    seed: int
    cases: list[CaseEntry]
    lanes: int = 1  # of the hex files
    first_lane: str = "low"
    other_files: dict[str, Sha256] = {}  # that belong to no one case

    def files(self) -> Iterator[tuple[str, str]]:
        for case in self.cases:
            yield from case.files()
        yield from self.other_files.items()


class _Versioned(msgspec.Struct):
    format: int


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST_NAME
    if not path.exists():
        raise InvalidFile(
            f"{folder}: not a vector set: " + (f"no {MANIFEST_NAME}" if folder.is_dir() else "no such folder")
        )
    with reading(path, max_bytes=MAX_MANIFEST_BYTES):
        text = path.read_text(encoding="utf-8-sig")
        try:
            # The version is read first: a newer manifest may differ in any other way.
            if (version := msgspec.json.decode(text, type=_Versioned).format) != SET_FORMAT:
                raise InvalidArgument(
                    f"the set has format {version}, and this release reads format {SET_FORMAT}"
                    + ("; upgrade ascend-sim" if version > SET_FORMAT else "")
                )
            manifest = msgspec.json.decode(text, type=Manifest)
        except msgspec.DecodeError as error:
            raise InvalidArgument(str(error)) from None
        _check_names(manifest)
    return manifest


def manifest_bytes(manifest: Manifest) -> bytes:
    """One line for each tensor, so that a changed set gives a readable diff."""
    return (_layout(msgspec.to_builtins(manifest), depth=0) + "\n").encode()


def _layout(value: Any, depth: int) -> str:
    # The standard library spells the leaves, since its spelling of floats does not change between versions.
    members = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []
    if not any(isinstance(member, dict) for member in members):
        return json.dumps(value, allow_nan=False)
    keys = [f"{json.dumps(key)}: " for key in value] if isinstance(value, dict) else [""] * len(value)
    lines = ",\n".join(" " * (depth + 1) + key + _layout(m, depth + 1) for key, m in zip(keys, members, strict=True))
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    return f"{opening}\n{lines}\n{' ' * depth}{closing}"


def _check_names(manifest: Manifest) -> None:
    seen: set[str] = set()
    for case in manifest.cases:
        if check_case_name(case.name) in seen:
            raise InvalidArgument(f"two cases are named {case.name!r}")
        seen.add(case.name)
    for file, _ in manifest.files():
        if not file.isprintable() or any(part in ("", ".", "..") for part in file.split("/")):
            raise InvalidArgument(f"the file {file!r} is not a plain path inside the set")
