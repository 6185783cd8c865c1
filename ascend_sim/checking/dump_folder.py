"""Which files of a dump folder are the results of which case, and which only look so."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ascend_sim.base.errors import InvalidArgument, InvalidFile
from ascend_sim.base.names import MANIFEST_NAME
from ascend_sim.base.phrases import count_of, first_of
from ascend_sim.operators import operator_named
from ascend_sim.vectors.files import FILE_FORMATS, PT
from ascend_sim.vectors.layouts import LAYOUT_NAMES
from ascend_sim.vectors.reader import Case, VectorSet
from ascend_sim.vectors.ttk_replay import ttk_name

SUFFIXES = tuple(file_format.suffix for file_format in (*FILE_FORMATS.values(), PT))

# What may follow a result's name, in lower case, with the layout that it states.
_ENDINGS: dict[str, str | None] = {
    (f".{layout.lower()}" if layout else "") + suffix: layout for layout in (None, *LAYOUT_NAMES) for suffix in SUFFIXES
}
_ORDER = {ending: position for position, ending in enumerate(_ENDINGS)}
_TTK_OUTPUT = re.compile(
    r"(?P<case>.+?)(?:_(?P<mode>dyn|cst|bin)|_fail)?_output_(?P<index>[0-9]+)(?!.*_output_[0-9])(?P<ending>.*)",
    re.IGNORECASE,
)
_NEVER_A_RESULT = re.compile(r"[^.]+\.(settled|bounds)\.|(.*_)?(input|golden)_[0-9]")


class DumpName(NamedTuple):
    file: str  # within the dump folder
    ending: str

    @property
    def layout(self) -> str | None:
        return _ENDINGS[self.ending]


@dataclass
class CaseDumps:
    results: dict[str, list[DumpName]] = field(default_factory=dict)  # by output or tap
    not_judged: list[str] = field(default_factory=list)  # named like a result, yet not read
    set_files: list[str] = field(default_factory=list)  # named like the set's inputs and masks

    def add(self, result: str, file: str, ending: str) -> None:
        self.results.setdefault(result, []).append(DumpName(file, ending))
        self.results[result].sort(key=lambda name: _ORDER[name.ending])


@dataclass(frozen=True)
class DumpFolder:
    path: Path
    cases: dict[str, CaseDumps]
    strays: list[str]  # named like a result, but of no case
    has_manifest: bool

    def warnings(self) -> list[str]:
        """Those that concern no one case."""
        warnings = []
        if self.has_manifest:
            warnings.append(
                f"{self.path} holds a manifest; if it is a copy of the set, a file that nothing rewrote passes"
            )
        if self.strays:
            files = f"{count_of(len(self.strays), 'file')} of no case in the set"
            warnings.append(f"{self.path}: not judged: {files} ({first_of(self.strays)})")
        return warnings

    def case_warnings(self, case: Case) -> list[str]:
        names = f"{', '.join(case.entry.outputs)}, as one of {', '.join(SUFFIXES)}"
        return [
            f"{self.path / file}: not judged; the results of {case.name} are {names}"
            for file in self.cases[case.name].not_judged
        ]


def list_dumps(got: Path, opened: VectorSet, cases: Sequence[Case]) -> DumpFolder:
    """The dumps of these cases of the set. Names match in any letter case, and each folder is listed once."""
    if not got.is_dir():
        raise InvalidFile(f"{got}: no such folder; it should hold CASE/OUTPUT.bin for each case")
    if got.samefile(opened.folder):
        raise InvalidFile(f"{got}: this is the set itself, which would always pass; name the folder of your results")
    names = [entry.name for entry in opened.manifest.cases]
    owners = {spelling.lower(): name for name in names for spelling in (ttk_name(name), name)}
    owners |= {name: name for name in names}
    outputs = {output.lower() for entry in opened.manifest.cases for output in entry.outputs}

    def owner(spelling: str) -> str | None:
        return owners.get(spelling) or owners.get(spelling.lower())

    files, strays, entries = defaultdict[str, list[str]](list), [], _listed(got)
    selected = {case.name for case in cases}
    for entry in entries:
        ttk = _TTK_OUTPUT.fullmatch(entry)
        if (name := owner(entry)) and os.path.isdir(got / entry):
            files[name] += [f"{entry}/{file}" for file in _listed(got / entry)] if name in selected else []
        elif ttk and (name := owner(ttk["case"])):
            files[name].append(entry)
        elif (ttk or entry.lower().partition(".")[0] in outputs) and not os.path.isdir(got / entry):
            strays.append(entry)
    found = {case.name: _sorted_out(case, files[case.name]) for case in cases}
    return DumpFolder(got, found, strays, MANIFEST_NAME in entries)


def _listed(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError as error:
        raise InvalidFile(f"{folder}: {error.strerror}") from None


def _sorted_out(case: Case, files: Sequence[str]) -> CaseDumps:
    dumps, entry = CaseDumps(), case.entry
    own = {file.rpartition("/")[2].lower() for file, _ in entry.files()}
    inputs = {name.lower() for name in entry.inputs}
    results = {name.lower(): name for name in (*entry.outputs, *entry.taps)}
    others = []
    for file in files:
        name = file.rpartition("/")[2].lower()
        stem = name.partition(".")[0]
        if ttk := _TTK_OUTPUT.fullmatch(name):
            if (output := _ttk_output(case, ttk)) and ttk["ending"] in _ENDINGS:
                dumps.add(output, file, ttk["ending"])
            else:
                dumps.not_judged.append(file)
        elif stem in results and name[len(stem) :] in _ENDINGS:
            dumps.add(results[stem], file, name[len(stem) :])
        elif name in own or stem in inputs or _NEVER_A_RESULT.match(name):
            dumps.set_files += [file] if name in own else []
        else:
            others.append((file, stem, name))
    taps = _tap_names(case) if others else []
    for file, stem, name in others:
        if stem in taps and name[len(stem) :] in _ENDINGS:
            dumps.add(stem, file, name[len(stem) :])
        elif name.endswith(SUFFIXES) or _mentions(name, [*results, *taps]):
            dumps.not_judged.append(file)
    return dumps


def _ttk_output(case: Case, ttk: re.Match[str]) -> str | None:
    """TTK counts the outputs in the operator's order, which a manifest need not keep."""
    if not ttk["mode"] or ttk["case"] not in (case.name.lower(), ttk_name(case.name).lower()):
        return None
    try:
        return dict(enumerate(operator_named(case.op).output_names)).get(int(ttk["index"]))
    except InvalidArgument:
        return None  # that case will be reported as undecided


def _tap_names(case: Case) -> list[str]:
    """Whether or not the set stores them."""
    try:
        call = case.call()
        return list(call.op.taps(call))
    except InvalidArgument:
        return []  # that case will be reported as undecided


def _mentions(name: str, results: Collection[str]) -> bool:
    return any(re.search(f"(?<![a-z]){re.escape(result)}(?![a-z])", name) for result in results)
