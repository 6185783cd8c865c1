"""What `fit` found, and its text."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from ascend_sim.base.phrases import columns, count_of, first_of
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.designs import AccumulatorDesign

Status: TypeAlias = Literal["decided", "ambiguous", "missing", "no fit", "not on this chip"]

_LISTED_CASES = 3


@dataclass(frozen=True)
class Finding:
    """One question's outcome. Only a decided one is marked as measured."""

    question: str
    status: Status
    answer: str | AccumulatorDesign | None = None  # None: the dumps say nothing, or nothing fits
    notes: tuple[str, ...] = ()  # equivalent or surviving readings; the divider's errors
    missing: tuple[str, ...] = ()  # the question's cases that have no dump
    evidence: tuple[str, ...] = ()  # why nothing fits


@dataclass(frozen=True, repr=False)
class Fit:
    """`chip` is the fitted profile, and None if some question has no reading that fits."""

    findings: dict[str, Finding]
    chip: Chip | None
    cases: int
    elements: int
    written: Path | None = None
    warnings: tuple[str, ...] = ()  # about the dumps

    @property
    def exit_code(self) -> int:
        return 1 if self.chip is None else 0

    def questions(self, status: Status) -> list[str]:
        return [name for name, finding in self.findings.items() if finding.status == status]

    def __repr__(self) -> str:
        return f"<{self._verdict()}>"

    def __str__(self) -> str:
        rows = [row for finding in self.findings.values() for row in _rows(finding)]
        lines = columns([("question", "status", "answer"), *rows], indent="")
        for name in self.questions("no fit"):
            lines += ["", f"no reading of {name} fits:", *(f"  {line}" for line in self.findings[name].evidence)]
        return "\n".join([*lines, "", self._verdict()])

    def _verdict(self) -> str:
        counts = Counter(finding.status for finding in self.findings.values())
        tally = (
            f"{counts['decided']} decided, {counts['ambiguous']} ambiguous, {counts['missing']} missing, "
            f"from {count_of(self.elements, 'element')} in {count_of(self.cases, 'case')}"
        )
        if self.chip is None:
            return f"NO FIT for {', '.join(self.questions('no fit'))}; no profile was written; {tally}"
        return f"FITTED: {tally}" + (f"; wrote {self.written}" if self.written else "")


def design_text(design: AccumulatorDesign) -> str:
    window = f"block {design.block}, {design.fraction_bits} fraction bits ({design.lost_bits}), "
    return (
        f"{design.join}, {'' if design.join in ('exact', 'fma') else window}"
        f"{design.result_bits} result bits ({design.result_rounding})"
    )


def remarks(finding: Finding) -> list[str]:
    """The notes, and the cases that have no dump."""
    if not finding.missing:
        return list(finding.notes)
    return [*finding.notes, f"no dump of {first_of(finding.missing, _LISTED_CASES)}"]


def _rows(finding: Finding) -> Iterator[tuple[str, str, str]]:
    answer = finding.answer
    if isinstance(answer, AccumulatorDesign):
        subnormals = f"subnormal operands {answer.subnormal_operands}, subnormal results {answer.subnormal_results}"
        lines = [design_text(answer), subnormals]
    else:
        lines = [answer] if answer else []
    first, *rest = [*lines, *remarks(finding)] or [""]
    yield finding.question, finding.status, first
    yield from (("", "", line) for line in rest)
