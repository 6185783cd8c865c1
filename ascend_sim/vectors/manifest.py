"""manifest.json: what a vector set holds. docs/vector-sets.md describes the format."""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec

from ascend_sim.base.errors import InvalidArgument, InvalidFile, reading, require_format
from ascend_sim.base.limits import MAX_CASE_NAME, MAX_FILE_PATH, MAX_MANIFEST_BYTES, MAX_RANK
from ascend_sim.base.names import MANIFEST_NAME, check_case_name
from ascend_sim.base.phrases import brief

SET_FORMAT = 1

Sha256 = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{64}\Z")]


class TensorEntry(msgspec.Struct, omit_defaults=True):
    dtype: str
    shape: Annotated[list[Annotated[int, msgspec.Meta(ge=0)]], msgspec.Meta(max_length=MAX_RANK)]
    file: str
    sha256: Sha256


class OutputEntry(TensorEntry, omit_defaults=True):
    unsettled: int | None = None  # None: the set does not say
    settled_file: str | None = None
    settled_sha256: Sha256 | None = None
    questions: list[str] = []


class LayoutEntry(msgspec.Struct):
    name: str
    shape: Annotated[list[int], msgspec.Meta(min_length=1)]  # in storage, so it ends with C0


class CaseEntry(msgspec.Struct, omit_defaults=True):
    name: str
    op: str
    attrs: dict[str, Any]
    inputs: dict[str, TensorEntry]
    outputs: dict[str, OutputEntry]
    taps: dict[str, OutputEntry] = {}  # inner results
    layouts: dict[str, LayoutEntry] = {}  # of the tensors that other_files also has as NAME.LAYOUT.bin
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
    if not os.path.exists(path):
        raise InvalidFile(
            f"{folder}: not a vector set: " + (f"no {MANIFEST_NAME}" if os.path.isdir(folder) else "no such folder")
        )
    with reading(path, max_bytes=MAX_MANIFEST_BYTES):
        text = path.read_text(encoding="utf-8-sig")
        try:
            # The version is read first: a newer manifest may differ in any other way.
            require_format("the set", msgspec.json.decode(text, type=_Versioned).format, SET_FORMAT)
            manifest = msgspec.json.decode(text, type=Manifest)
        except msgspec.DecodeError as error:
            raise InvalidArgument(str(error)) from None
        _check_names(manifest)
    return manifest


def manifest_bytes(manifest: Manifest) -> bytes:
    """One line for each tensor, so that a changed set gives a readable diff."""
    return _within_limit(_layout(msgspec.to_builtins(manifest), depth=0))


def extended_bytes(folder: Path, cases: Sequence[CaseEntry], other_files: dict[str, str]) -> bytes:
    """The folder's manifest with more cases. Its text is kept, and so are keys that this release does not know."""
    raw = msgspec.json.decode((folder / MANIFEST_NAME).read_text("utf-8-sig"), type=dict[str, msgspec.Raw])
    members = {key: bytes(value).decode() for key, value in raw.items()}
    opening = members["cases"].removesuffix("]").rstrip()
    members["cases"] = opening + ("" if opening == "[" else ",") + _layout(msgspec.to_builtins(cases), depth=1)[1:]
    if other_files:
        members["other_files"] = _layout(other_files, depth=1)
    return _within_limit("{\n" + ",\n".join(f" {json.dumps(key)}: {text}" for key, text in members.items()) + "\n}")


def _within_limit(text: str) -> bytes:
    data = (text + "\n").encode()
    if len(data) > MAX_MANIFEST_BYTES:
        raise InvalidArgument(f"the manifest would have {len(data):,} bytes; the limit is {MAX_MANIFEST_BYTES:,}")
    return data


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
        # A tensor's name becomes the name of a dump's file.
        for name in (*case.inputs, *case.outputs, *case.taps):
            if not name.isidentifier() or len(name) > MAX_CASE_NAME:
                raise InvalidArgument(f"{case.name} has a tensor named {brief(name)}, which no operator has")
        for output in (*case.outputs.values(), *case.taps.values()):
            if output.settled_file is not None:
                _check_path(output.settled_file)  # files() has only those with a hash
    for file, _ in manifest.files():
        _check_path(file)


def _check_path(file: str) -> None:
    if len(file) > MAX_FILE_PATH or not file.isprintable() or not {"", ".", ".."}.isdisjoint(file.split("/")):
        raise InvalidArgument(f"the file {brief(file)} is not a plain path inside the set")
