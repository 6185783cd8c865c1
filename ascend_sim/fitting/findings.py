"""What `fit` found, and its text."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from ascend_sim.base.phrases import columns, count_of, first_of
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.designs import AccumulatorDesign
from ascend_sim.chips.equivalence import IGNORED_FIELDS

Status: TypeAlias = Literal["decided", "ambiguous", "missing", "no fit", "not on this chip"]

_LISTED_CASES = 3


@dataclass(frozen=True)
class Finding:
    """One question's outcome. Only a decided one is marked as measured."""

    question: str
    status: Status
    answer: str | AccumulatorDesign | None = None  # None: the dumps say nothing, or nothing fits
    notes: tuple[str, ...] = ()  # equivalent or surviving readings; the divider's errors
    missing: tuple[str, ...] = ()  # the question's probes that have no dump
    evidence: tuple[str, ...] = ()  # why nothing fits
    observed: bool = False  # the dumps leave one design for ordinary data
    departs: bool = False  # from the published runs
    least_bits: int | None = None  # the fewest fraction bits that a design which was found to fit keeps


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
        refuted = defaultdict(list)
        for name in self.questions("no fit"):
            refuted[self.findings[name].evidence].append(name)
        for evidence, names in refuted.items():
            lines += ["", f"no reading of {', '.join(names)} fits:", *(f"  {line}" for line in evidence)]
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


def answer_lines(answer: str | AccumulatorDesign) -> list[str]:
    if isinstance(answer, str):
        return [answer]
    ignored = IGNORED_FIELDS.get(answer.join, ())
    block = "" if "block" in ignored else f"block {answer.block}, "
    window = "" if ignored else f"{answer.fraction_bits} fraction bits ({answer.lost_bits}), "
    return [
        f"{answer.join}, {block}{window}{answer.result_bits} result bits ({answer.result_rounding})",
        f"subnormal operands {answer.subnormal_operands}, subnormal results {answer.subnormal_results}",
    ]


def remarks(finding: Finding) -> list[str]:
    """The notes, and the cases that have no dump."""
    if not finding.missing:
        return list(finding.notes)
    return [*finding.notes, f"no dump of {first_of(finding.missing, _LISTED_CASES)}"]


def _rows(finding: Finding) -> Iterator[tuple[str, str, str]]:
    lines = answer_lines(finding.answer) if finding.answer else []
    first, *rest = [*lines, *remarks(finding)] or [""]
    yield finding.question, finding.status, first
    yield from (("", "", line) for line in rest)
