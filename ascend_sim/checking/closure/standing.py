"""Which of a report's failures are waived, known or new."""

import os
from dataclasses import dataclass, replace

from ascend_sim.checking.closure.baseline import Baseline, read_baseline
from ascend_sim.checking.closure.waivers import Waiver, read_waivers
from ascend_sim.checking.results import DIFFERENT, EQUAL, CaseResult, Closure, Report, WaiverUse

_GARBAGE = "differ: the dump is no better than a shuffle of itself, and may be garbage"


@dataclass(frozen=True)
class Standards:
    """Read before a check runs, so that a slip in either file costs no time."""

    waivers: list[Waiver] | None
    baseline: Baseline | None

    @classmethod
    def read(cls, waive: str | os.PathLike[str] | None, baseline: str | os.PathLike[str] | None) -> "Standards":
        waivers = [each for each in read_waivers(waive) if each.kind == "case"]
        return cls(None if waive is None else waivers, read_baseline(baseline))

    def applied_to(self, report: Report) -> Report:
        if self.waivers is None and self.baseline is None:
            return report
        used: dict[Waiver, list[str]] = {waiver: [] for waiver in self.waivers or ()}
        cases = []
        for case in report.cases:
            covering = [waiver for waiver in used if _is_excusable(case) and _covers(waiver, case)]
            for waiver in covering:
                used[waiver].append(case.name)
            judged = replace(case, waived=covering[0].reason if covering else "", baseline=self._standing(case))
            cases.append(_with_garbage_warning(judged))
        uses = tuple(WaiverUse(str(waiver), waiver.reason, tuple(names)) for waiver, names in used.items())
        here = {(case.op, case.name) for case in cases}
        absent = tuple(key[1] for key in (self.baseline.failures if self.baseline else ()) if key not in here)
        return replace(
            report, cases=cases, closure=Closure(uses, self.baseline.path if self.baseline else None, absent)
        )

    def _standing(self, case: CaseResult) -> str:
        if self.baseline is None:
            return ""
        if case.exit_code == DIFFERENT:
            return "known" if _is_excusable(case) and self.baseline.knows(case) else "new"
        return "fixed" if case.exit_code == EQUAL and case.size and self.baseline.failed(case) else ""


def _with_garbage_warning(case: CaseResult) -> CaseResult:
    warnings = [each for each in case.warnings if not each.endswith(_GARBAGE)]  # from earlier standards
    warnings += [
        f"{case.name} is {case.excuse}, but {each.mismatches:,} of {each.size:,} elements of {each.name} {_GARBAGE}"
        for each in case.outputs
        if case.excuse and each.is_garbage
    ]
    return replace(case, warnings=warnings)


def _is_excusable(case: CaseResult) -> bool:
    """Only bits that were read, and differ. An x or z digit is a result that is missing."""
    return case.exit_code == DIFFERENT and not case.altered_files and not any(each.unknown for each in case.outputs)


def _covers(waiver: Waiver, case: CaseResult) -> bool:
    return waiver.covers_case(case.op, case.name) and case.mismatches <= (waiver.max_mismatches or case.mismatches)
