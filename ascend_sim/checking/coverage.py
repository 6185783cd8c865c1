"""`coverage`: which functional bins a set's inputs hit, and which faults its settled outputs would catch."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any, TypeAlias

import numpy as np

from ascend_sim.base.errors import InvalidArgument, InvalidFile, UndefinedResult
from ascend_sim.base.phrases import columns, count_of
from ascend_sim.base.progress import Meter, Progress
from ascend_sim.calls.call import Call, Tensors
from ascend_sim.calls.fault import Fault
from ascend_sim.calls.settling import bounds, masks
from ascend_sim.checking.closure.scope import Scope
from ascend_sim.checking.closure.waivers import Waiver, read_waivers
from ascend_sim.checking.faults.catalogue import all_faults, faults_of, possible_faults
from ascend_sim.checking.faults.trial import Bench
from ascend_sim.checking.reports.common import printable
from ascend_sim.checking.results import WaiverUse
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.profiles import base_of
from ascend_sim.numbers.boxes import crop
from ascend_sim.numbers.dtypes import codes_of
from ascend_sim.numbers.values import decode
from ascend_sim.operators import OPERATORS
from ascend_sim.vectors.reader import VectorSet, open_set
from ascend_sim.vectors.selection import select

_LISTED = 12

SetPath: TypeAlias = str | os.PathLike[str]


@dataclass
class OperatorCoverage:
    cases: int
    bins: dict[str, bool]  # whether each reachable bin was hit
    faults: dict[str, str | None]  # the first case that catches each fault
    # What follows is in neither of those two.
    waived_bins: dict[str, str] = field(default_factory=dict)  # with the reasons
    waived_faults: dict[str, str] = field(default_factory=dict)
    scope: list[str] = field(default_factory=list)  # the modes that were counted; empty for all
    bins_out_of_scope: list[str] = field(default_factory=list)
    faults_out_of_scope: list[str] = field(default_factory=list)

    @property
    def missed_bins(self) -> list[str]:
        return [name for name, hit in self.bins.items() if not hit]

    @property
    def missed_faults(self) -> list[str]:
        return [name for name, case in self.faults.items() if case is None]


@dataclass(frozen=True)
class Coverage:
    """Of the operators that the set has. A fault counts as caught only if it is caught in each that it can strike."""

    operators: dict[str, OperatorCoverage]
    unscored: dict[str, str]  # faults that stay within an open question's bounds, with that question
    waivers: tuple[WaiverUse, ...] = ()

    @property
    def unused_waivers(self) -> list[WaiverUse]:
        return [each for each in self.waivers if not each.used_for]

    @property
    def faults(self) -> list[str]:
        return [name for name in all_faults() if any(name in each.faults for each in self.operators.values())]

    @property
    def missed_faults(self) -> list[str]:
        missed = {name for each in self.operators.values() for name in each.missed_faults}
        return [name for name in all_faults() if name in missed]

    def json(self) -> str:
        operators = {
            op: {
                "cases": each.cases,
                "bins": len(each.bins),
                "bins_hit": sum(each.bins.values()),
                "missed_bins": each.missed_bins,
                "faults": each.faults,
                "waived_bins": each.waived_bins,
                "waived_faults": each.waived_faults,
                "scope": each.scope,
                "bins_out_of_scope": each.bins_out_of_scope,
                "faults_out_of_scope": each.faults_out_of_scope,
            }
            for op, each in self.operators.items()
        }
        document = {
            "bins": sum(len(each.bins) for each in self.operators.values()),
            "bins_hit": sum(sum(each.bins.values()) for each in self.operators.values()),
            "faults": len(self.faults),
            "faults_caught": len(self.faults) - len(self.missed_faults),
            "missed_faults": self.missed_faults,
            "unscored_faults": self.unscored,
            "waivers": [asdict(each) for each in self.waivers],
            "unused_waivers": [each.covers for each in self.unused_waivers],
            "operators": operators,
        }
        return json.dumps(document, indent=1) + "\n"

    def text(self, listed: int | None = _LISTED) -> str:
        return "\n".join(self._lines(listed))

    def __str__(self) -> str:
        return self.text()

    def _lines(self, listed: int | None) -> Iterator[str]:
        rows = [("operator", "cases", "bins hit", "faults caught")]
        for op, each in self.operators.items():
            if each.scope:
                bins, faults = (
                    count_of(len(each.bins_out_of_scope), "bin"),
                    count_of(len(each.faults_out_of_scope), "fault"),
                )
                yield f"{op}: {bins} and {faults} are out of scope, as these modes cannot reach them:"
                yield from (f"  {mode}" for mode in _shortened(each.scope, listed))
            for kind, missed in (("bin", each.missed_bins), ("fault", each.missed_faults)):
                if missed:
                    yield f"{op} misses {count_of(len(missed), kind)}:"
                    known = all_faults() if kind == "fault" else {}
                    lines = [f"{name}: {known[name].description}" if known else name for name in missed]
                    yield from (f"  {line}" for line in _shortened(lines, listed))
            rows.append(
                (op, f"{each.cases:,}", _share(each.missed_bins, each.bins), _share(each.missed_faults, each.faults))
            )
        for use in self.waivers:
            count = f"{len(use.used_for):,}" if use.used_for else "nothing"
            yield printable(f"the waiver of {use.covers} covers {count}: {use.reason}")
            yield from (f"  {name}" for name in _shortened(use.used_for, listed))
        yield from columns(rows, indent="")
        if absent := [op for op in OPERATORS if op not in self.operators]:
            yield f"no case of: {', '.join(absent)}"
        if self.unscored:
            yield f"not scored, as they change only unsettled elements: {', '.join(self.unscored)}"
        yield f"fault score: {_share(self.missed_faults, self.faults)} caught on settled elements"


def coverage(
    vector_set: SetPath | Sequence[SetPath],
    *,
    op: str | Sequence[str] = (),
    case: str | Sequence[str] = (),
    waive: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Coverage:
    """The functional bins that a set, or a list of sets, hits, and the faults that would change a settled element.

    With `case`, only what the selected cases' types and modes can reach is counted. `waive` is a file of waivers.
    """
    waivers = read_waivers(waive)
    sets = _opened(vector_set if isinstance(vector_set, list | tuple) else [vector_set])
    if not (cases := select([each for opened in sets for each in opened.cases], op, case)):
        raise InvalidFile(f"{sets[0].folder}: the set has no case")
    operators: dict[str, OperatorCoverage] = {}
    unscored: dict[str, str] = {}
    chip = sets[0].chip
    for name in (name for name in OPERATORS if any(each.op == name for each in cases)):
        scored: dict[str, str | None] = {}
        for profile in {opened.chip.name: opened.chip for opened in sets}.values():
            for fault in possible_faults(name, profile).values():
                if fault.question and profile.is_open(fault.question):
                    unscored[fault.name] = fault.question
                else:
                    scored[fault.name] = None
        operators[name] = OperatorCoverage(0, dict.fromkeys(OPERATORS[name].reachable_bins(chip), False), scored)
    used: dict[Waiver, list[str]] = {waiver: [] for waiver in waivers}
    meter = Meter(len(cases), progress)
    for each in cases:
        advance, found = meter.part(each.name, 1), operators[each.op]
        if altered := each.altered_files():
            raise InvalidFile(f"{each.path_of(altered[0])}: altered since the set was written")
        # A case that may fail catches nothing.
        if waiver := next((waiver for waiver in waivers if waiver.covers_case(each.op, each.name)), None):
            used[waiver].append(each.name)
        else:
            found.cases += 1
            outputs = {name: codes_of(y) for name, y in each.outputs.items()}
            _credit(
                found, str(each.folder / each.name) if len(sets) > 1 else each.name, each.call(), outputs, each.settled
            )
        advance(1.0)
    for name, found in operators.items():
        if case:
            _narrow(found, name, Scope(each.call() for each in cases if each.op == name), chip)
        _waive(found, name, used)
    uses = tuple(WaiverUse(str(waiver), waiver.reason, tuple(names)) for waiver, names in used.items())
    return Coverage(operators, unscored, uses)


def _opened(paths: Sequence[Any]) -> list[VectorSet]:
    if not paths:
        raise InvalidArgument("vector_set is an empty list; allowed: a set's folder, or a list of them")
    sets = list({opened.folder.resolve(): opened for opened in map(open_set, paths)}.values())
    for other in sets:
        if base_of(other.chip).name != base_of(sets[0].chip).name:
            raise InvalidArgument(
                f"{sets[0].folder} is for {sets[0].chip.name} and {other.folder} for {other.chip.name}; "
                "coverage merges only the sets of one chip"
            )
    return sets


def _credit(found: OperatorCoverage, case: str, call: Call[Any], outputs: Tensors, settled: Tensors) -> None:
    if call.lead_type.size:
        bench = Bench(call, outputs)
        found.bins |= dict.fromkeys(OPERATORS[call.op.name].hit_bins(call) & found.bins.keys(), True)
        for fault in faults_of(call):
            if found.faults.get(fault.name, "") is None and is_caught(bench, fault, settled):
                found.faults[fault.name] = case


def _narrow(found: OperatorCoverage, op: str, scope: Scope, chip: Chip) -> None:
    """A hole stays only if some call in the scope is shown to fill it."""
    holes = OperatorCoverage(0, dict.fromkeys(found.missed_bins, False), dict.fromkeys(found.missed_faults))
    for call in scope.witnesses(op, chip) if holes.bins or holes.faults else ():
        with suppress(UndefinedResult):
            _credit(holes, "", call, call.run(), {name: ~mask.open for name, mask in masks(call).items()})
    found.scope, found.bins_out_of_scope, found.faults_out_of_scope = (
        scope.described(),
        holes.missed_bins,
        holes.missed_faults,
    )
    for name in holes.missed_bins:
        del found.bins[name]
    for name in holes.missed_faults:
        del found.faults[name]


def _waive(found: OperatorCoverage, op: str, used: dict[Waiver, list[str]]) -> None:
    """Only a hole can be waived."""
    for kind, holes, counted, waived in (
        ("bin", found.missed_bins, found.bins, found.waived_bins),
        ("fault", found.missed_faults, found.faults, found.waived_faults),
    ):
        for name in holes:
            for waiver in (waiver for waiver in used if waiver.covers(kind, op, name)):
                used[waiver].append(name)
                waived.setdefault(name, waiver.reason)
                counted.pop(name, None)


def is_caught(bench: Bench, fault: Fault, settled: Tensors) -> bool:
    """A NaN's code, or an infinity, is seldom settled. There a result outside the bounds counts too."""
    if (trial := bench.trial(fault)) is None:
        return False
    for piece in trial.pieces():
        for name, codes in trial.outputs(piece).items():
            expected, fmt = crop(bench.expected[name], piece.boxes[name]), bench.call.outputs[name].format
            if ((changed := codes != expected) & crop(settled[name], piece.boxes[name])).any():
                return True
            if changed.any() and (special := changed & ~np.isfinite(decode(expected, fmt))).any() and not fault.recall:
                unsettled = bounds(piece.call)[name]
                if (special.flat[unsettled.elements] & ~unsettled.allows(codes.flat[unsettled.elements], fmt)).any():
                    return True
    return False


def _shortened(lines: Sequence[str], listed: int | None) -> list[str]:
    rest = len(lines) - len(lines[:listed])
    return [*lines[:listed], *([f"... and {rest:,} more (--all lists them)"] if rest else [])]


def _share(missed: Sequence[str], everything: Any) -> str:
    total = len(everything)
    return f"{total - len(missed):,} of {total:,} ({(total - len(missed)) * 1000 // max(total, 1) / 10:g}%)"
