"""`coverage`: which functional bins a set's inputs hit, and which faults its settled outputs would catch."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ascend_sim.base.errors import InvalidFile
from ascend_sim.base.phrases import columns, count_of
from ascend_sim.base.progress import Meter, Progress
from ascend_sim.calls.call import Tensors
from ascend_sim.calls.fault import Fault
from ascend_sim.calls.settling import bounds
from ascend_sim.checking.faults.catalogue import all_faults, faults_of, possible_faults
from ascend_sim.checking.faults.trial import Bench
from ascend_sim.numbers.boxes import crop
from ascend_sim.numbers.dtypes import codes_of
from ascend_sim.numbers.values import decode
from ascend_sim.operators import OPERATORS
from ascend_sim.vectors.reader import open_set

_LISTED = 12


@dataclass
class OperatorCoverage:
    cases: int
    bins: dict[str, bool]  # whether each reachable bin was hit
    faults: dict[str, str | None]  # the first case that catches each fault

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
            for kind, missed in (("bin", each.missed_bins), ("fault", each.missed_faults)):
                if missed:
                    yield f"{op} misses {count_of(len(missed), kind)}:"
                    shown = missed[:listed]
                    yield from (
                        f"  {name}: {all_faults()[name].description}" if kind == "fault" else f"  {name}"
                        for name in shown
                    )
                    if len(shown) < len(missed):
                        yield f"  ... and {len(missed) - len(shown):,} more (--all lists them)"
            rows.append(
                (op, f"{each.cases:,}", _share(each.missed_bins, each.bins), _share(each.missed_faults, each.faults))
            )
        yield from columns(rows, indent="")
        if absent := [op for op in OPERATORS if op not in self.operators]:
            yield f"no case of: {', '.join(absent)}"
        if self.unscored:
            yield f"not scored, as they change only unsettled elements: {', '.join(self.unscored)}"
        yield f"fault score: {_share(self.missed_faults, self.faults)} caught on settled elements"


def coverage(
    vector_set: str | os.PathLike[str],
    *,
    op: str | Sequence[str] = (),
    case: str | Sequence[str] = (),
    progress: Progress | None = None,
) -> Coverage:
    """The functional bins that a set hits, and the faults that would change one of its settled elements."""
    opened = open_set(vector_set)
    if not (cases := opened.select(op, case)):
        raise InvalidFile(f"{opened.folder}: the set has no case")
    operators: dict[str, OperatorCoverage] = {}
    unscored: dict[str, str] = {}
    for name in (name for name in OPERATORS if any(each.op == name for each in cases)):
        possible = possible_faults(name, opened.chip).values()
        apart = {f.name: f.question for f in possible if f.question and opened.chip.is_open(f.question)}
        scored = dict.fromkeys(fault.name for fault in possible if fault.name not in apart)
        operators[name] = OperatorCoverage(0, dict.fromkeys(OPERATORS[name].reachable_bins(opened.chip), False), scored)
        unscored |= apart
    meter = Meter(len(cases), progress)
    for each in cases:
        advance, call, found = meter.part(each.name, 1), each.call(), operators[each.op]
        if altered := each.altered_files():
            raise InvalidFile(f"{each.path_of(altered[0])}: altered since the set was written")
        found.cases += 1
        if call.lead_type.size:
            bench, settled = Bench(call, {name: codes_of(y) for name, y in each.outputs.items()}), each.settled
            found.bins |= dict.fromkeys(OPERATORS[each.op].hit_bins(call) & found.bins.keys(), True)
            for fault in faults_of(call):
                if found.faults.get(fault.name, "") is None and is_caught(bench, fault, settled):
                    found.faults[fault.name] = each.name
        advance(1.0)
    return Coverage(operators, unscored)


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


def _share(missed: Sequence[str], everything: Any) -> str:
    total = len(everything)
    return f"{total - len(missed):,} of {total:,} ({(total - len(missed)) * 1000 // max(total, 1) / 10:g}%)"
