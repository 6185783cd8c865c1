"""`diff`: what moved between two vector sets."""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ascend_sim.base.errors import InvalidFile
from ascend_sim.base.phrases import count_of, first_of
from ascend_sim.checking.profile_changes import profile_changes
from ascend_sim.checking.results import ProfileChange
from ascend_sim.chips.profiles import chip_to_table
from ascend_sim.numbers.chunks import flat_chunks
from ascend_sim.numbers.dtypes import Array, codes_of
from ascend_sim.vectors.files import load_tensor
from ascend_sim.vectors.manifest import OutputEntry, TensorEntry
from ascend_sim.vectors.reader import Case, VectorSet, file_sha256, open_set, path_inside


class Change(NamedTuple):
    part: str  # operator, attributes, inputs, outputs, taps, masks or files
    name: str
    detail: str


@dataclass(frozen=True, repr=False)
class SetDifference:
    """From the first set to the second. Cases are matched by name."""

    added: list[str]
    removed: list[str]
    changed: dict[str, list[Change]]  # by case
    unchanged: int
    profile: tuple[ProfileChange, ...]
    notes: list[str]  # on what differs and does not count

    @property
    def equal(self) -> bool:
        return not (self.added or self.removed or self.changed or self.profile)

    @property
    def exit_code(self) -> int:
        return 0 if self.equal else 1

    def __bool__(self) -> bool:
        raise TypeError("a difference is neither true nor false; use its .equal")

    def __repr__(self) -> str:
        return f"<{self._summary()}>"

    def __str__(self) -> str:
        lines = [
            f"profile  {each.field}: {each.recorded or 'absent'} -> {each.current or 'absent'}" for each in self.profile
        ]
        lines += [f"removed  {name}" for name in self.removed] + [f"added    {name}" for name in self.added]
        for name, changes in self.changed.items():
            lines += [f"changed  {name}", *(f"  {each.part}: {each.name} {each.detail}" for each in changes)]
        return "\n".join([*lines, *(f"note: {note}" for note in self.notes), self._summary()])

    def _summary(self) -> str:
        if self.equal:
            return f"EQUAL: {count_of(self.unchanged, 'case')}"
        parts = ["profile"] * bool(self.profile) + [each.part for changes in self.changed.values() for each in changes]
        return (
            f"DIFFERENT: {count_of(len(self.added), 'case')} added, {len(self.removed):,} removed, "
            f"{len(self.changed):,} changed, {self.unchanged:,} the same"
        ) + (f"; moved: {', '.join(dict.fromkeys(parts))}" if parts else "")


def diff(first: str | os.PathLike[str], second: str | os.PathLike[str]) -> SetDifference:
    """Compare two vector sets. A file that is missing, or no longer has its hash, raises InvalidFile."""
    sets = open_set(first), open_set(second)
    files = [_verified_files(each) for each in sets]
    before, after = ({case.name: case for case in each.cases} for each in sets)
    changes = {name: list(_changes(case, after[name])) for name, case in before.items() if name in after}
    changed = {name: found for name, found in changes.items() if found}
    extras = [_extra_files(each, changes) for each in sets]
    notes = [
        f"only {each.folder} has {count_of(len(only), 'file')} of other formats ({first_of(only, 2)})"
        for each, own, others in zip(sets, extras, reversed(files), strict=True)
        if (only := [file for file in own if file not in others])
    ]
    if sets[0].chip.name != sets[1].chip.name:
        notes.append(f"the profiles are named {sets[0].chip.name} and {sets[1].chip.name}")
    return SetDifference(
        [name for name in after if name not in before],
        [name for name in before if name not in after],
        changed,
        len(changes) - len(changed),
        profile_changes(chip_to_table(sets[0].chip), sets[1].chip),
        notes,
    )


def _verified_files(opened: VectorSet) -> set[str]:
    listed = dict.fromkeys(opened.manifest.files())
    for file, sha256 in listed:
        if file_sha256(path := path_inside(opened.folder, file)) != sha256:
            raise InvalidFile(f"{path}: altered since the set was written, so the sets cannot be compared")
    return {file for file, _ in listed}


def _extra_files(opened: VectorSet, common: Mapping[str, object]) -> list[str]:
    of_cases = (file for case in opened.manifest.cases if case.name in common for file in case.other_files)
    return [*of_cases, *opened.manifest.other_files]


def _changes(old: Case, new: Case) -> Iterator[Change]:
    found = list(_changes_of_content(old, new))
    yield from found
    if not found:  # Otherwise they only follow. Here the same tensors were laid out in another way.
        for file, sha256 in old.entry.other_files.items():
            if new.entry.other_files.get(file, sha256) != sha256:
                yield Change("files", file, "has other bytes")


def _changes_of_content(old: Case, new: Case) -> Iterator[Change]:
    if old.op != new.op:
        yield Change("operator", old.op, f"-> {new.op}")
    for name in old.attrs | new.attrs:
        # As text, -0.0 is not 0.0. An attribute that a release did not have yet is null.
        was, now = (json.dumps(case.attrs.get(name)) for case in (old, new))
        if was != now:
            yield Change("attributes", name, f"{was} -> {now}")
    for part, before, after in (
        ("inputs", old.entry.inputs, new.entry.inputs),
        ("outputs", old.entry.outputs, new.entry.outputs),
        ("taps", old.entry.taps, new.entry.taps),
    ):
        for name in {**before, **after}:
            first, second = before.get(name), after.get(name)
            if _type(first) != _type(second):
                yield Change(part, name, f"{_type(first)} -> {_type(second)}")
            elif first and second and first.sha256 != second.sha256:
                yield Change(part, name, _differing(_codes(old, first), _codes(new, second)))
            if isinstance(first, OutputEntry) and isinstance(second, OutputEntry) and _mask(first) != _mask(second):
                counts = ("an unknown number" if e.unsettled is None else f"{e.unsettled:,}" for e in (first, second))
                yield Change("masks", name, f"has other unsettled elements: {' -> '.join(counts)}")


def _type(tensor: TensorEntry | None) -> str:
    return f"{tensor.dtype} {tensor.shape}" if tensor else "absent"


def _mask(output: OutputEntry) -> tuple[object, ...]:
    return output.unsettled, output.settled_sha256


def _codes(case: Case, tensor: TensorEntry) -> Array:
    return codes_of(load_tensor(case.path_of(tensor.file), tensor.dtype, tensor.shape))


def _differing(first: Array, second: Array) -> str:
    count = sum(np.count_nonzero(a != b) for a, b in zip(flat_chunks(first), flat_chunks(second), strict=True))
    return f"differs in {count:,} of {count_of(first.size, 'element')}"
