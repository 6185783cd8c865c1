"""What a check found. Plain data, small whatever the size of the tensors."""

import importlib
import math
import os
from dataclasses import dataclass, field, replace
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from ascend_sim.base.phrases import brief, count_of
from ascend_sim.numbers.dtypes import Shape
from ascend_sim.numbers.formats import Format

if TYPE_CHECKING:
    from ascend_sim.checking.locating.evidence import Evidence

EQUAL, DIFFERENT, UNDECIDED = 0, 1, 2


@dataclass(frozen=True)
class Mismatch:
    index: tuple[int, ...]
    expected: int  # codes
    got: int
    inputs: tuple[str, ...] = ()
    questions: tuple[str, ...] = ()  # none for a settled element
    bounds: str = ""  # what those questions allow
    within_bounds: bool = False
    unknown: bool = False  # it has an x or z digit, and `got` means nothing


@dataclass(frozen=True)
class Spread:
    """Where an output's mismatches lie, and how large they are."""

    grid: list[list[int]]  # counts, over the output seen as a matrix with rows of `row_length` elements
    row_length: int
    cell: tuple[int, int]  # the rows and columns of that matrix in one cell of the grid
    distances: dict[str, int]  # by distance in codes, from far below the expected value to far above, then NaN
    pattern: tuple[str, ...]  # in words


@dataclass(frozen=True)
class Explanation:
    """A fault or a reading that gives some of a case's mismatches, and changes no element that matches."""

    name: str
    description: str
    explained: int
    complete: bool  # it gives all of them
    question: str = ""  # the open question that allows it, if it need not be a bug
    refuted_by: str = ""  # a case of the same types that it would have changed, and did not

    def among(self, mismatches: int) -> "Explanation":
        return replace(self, complete=self.explained == mismatches)


@dataclass(frozen=True)
class TraceStep:
    stage: str
    meaning: str
    expected: str
    faulty: str


@dataclass(frozen=True)
class Example:
    """One mismatch under the best explanation. It has no steps where that only moves or overwrites results."""

    output: str
    mismatch: Mismatch
    steps: tuple[TraceStep, ...]


@dataclass(frozen=True)
class Cause:
    """The best explanation of some cases."""

    explanation: Explanation
    cases: tuple[str, ...]
    mismatches: int


@dataclass(frozen=True)
class Specimen:
    """One wrong element under a clue, in words."""

    case: str
    output: str
    index: tuple[int, ...]
    expected: str
    got: str
    values: dict[str, str]  # of its inputs and stages
    products: tuple[str, ...]


@dataclass(frozen=True)
class Clue:
    """A condition that separates wrong elements from right ones."""

    where: str
    description: str
    op: str
    output: str
    chance: float | None  # that noise would give it, allowing for all that was tried; None if it is a plain count
    cases: tuple[str, ...]
    examples: tuple[Specimen, ...] = ()
    is_condition: bool = True  # or else it says what the wrong values are


@dataclass(frozen=True)
class OutputResult:
    name: str
    format: Format
    shape: Shape
    source: str  # where the bits that were judged came from
    elements: int  # that had to be equal: with `settled_only`, the settled ones
    mismatches: int
    first: tuple[Mismatch, ...]  # those that no reading explains come first
    settled_mismatches: int = 0
    out_of_bounds: int = 0  # unsettled, and yet no reading gives these bits
    questions: dict[str, int] = field(default_factory=dict)  # each with the mismatches on which it bears
    settled_only: bool = False
    unknown: int = 0  # mismatches with an x or z digit, which are counted as neither settled nor unsettled
    spread: Spread | None = None  # None with no mismatch
    bounded: int = 0  # mismatches within bounds that mean something
    unjudged: int = 0  # mismatches within bounds that say next to nothing
    undecided: bool = False  # garbage would have done as well
    in_odd_lane: int = 0  # elements of a lane that answers an open question differently from the others
    is_garbage: bool = False  # the dump is right no more often than a shuffle of it would be
    digest: str = ""  # of the mismatches' places and codes, by which a later run knows the same failure

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def exact(self) -> int:
        return self.size - self.mismatches

    @property
    def failures(self) -> int:
        certain = self.settled_mismatches + self.out_of_bounds + self.unknown + self.in_odd_lane
        return certain if self.settled_only else self.mismatches


class _Totals:
    """The counts of some outputs, added up."""

    @property
    def _counted(self) -> list[OutputResult]:
        raise NotImplementedError

    @property
    def size(self) -> int:
        return sum(output.size for output in self._counted)

    @property
    def elements(self) -> int:
        """How many elements had to be equal."""
        return sum(output.elements for output in self._counted)

    @property
    def mismatches(self) -> int:
        return sum(output.mismatches for output in self._counted)

    @property
    def settled_mismatches(self) -> int:
        return sum(output.settled_mismatches for output in self._counted)

    @property
    def exact(self) -> int:
        return self.size - self.mismatches

    @property
    def bounded(self) -> int:
        return sum(output.bounded for output in self._counted)

    @property
    def unjudged(self) -> int:
        return sum(output.unjudged for output in self._counted)


@dataclass
class CaseResult(_Totals):
    name: str
    op: str
    outputs: list[OutputResult] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # why something could not be compared
    altered_files: list[str] = field(default_factory=list)  # of the set, by their hashes
    warnings: list[str] = field(default_factory=list)
    explanations: list[Explanation] | None = None  # best first; None if none was sought
    example: Example | None = None
    not_compared: list[str] = field(default_factory=list)  # outputs of which no dump was given
    changed: bool = False  # recomputing it gave other bits than the set was written with
    unconfirmed: str = ""  # why a difference in this call of a trace may be the model's error
    waived: str = ""  # the reason
    baseline: str = ""  # against one: "new", "known" or "fixed"
    clues: list[Clue] = field(default_factory=list)
    specimens: tuple[Specimen, ...] = ()  # of a failure that has neither a cause nor a clue
    pooled_clues: list[Clue] = field(default_factory=list)  # of all its operator's cases; only one of them has these
    evidence: "Evidence | None" = field(default=None, repr=False, compare=False)  # until the cases are pooled

    @property
    def _counted(self) -> list[OutputResult]:
        return self.outputs

    @property
    def set_apart(self) -> str:
        """Why this failure need not be a bug; empty for a finding, and for a case that does not fail."""
        if self.exit_code != DIFFERENT or self.altered_files or any(output.unknown for output in self.outputs):
            return ""
        if any(output.settled_mismatches or output.out_of_bounds or output.in_odd_lane for output in self.outputs):
            return self.unconfirmed and f"unconfirmed: {self.unconfirmed}"
        questions = dict.fromkeys(name for output in self.outputs for name in output.questions)
        vague = f", with bounds too wide to judge {self.unjudged:,} of them" if self.unjudged else ""
        return f"open question{'s' * (len(questions) > 1)}: {', '.join(questions)}{vague}"

    @property
    def is_finding(self) -> bool:
        return self.charged_code == DIFFERENT and not self.set_apart

    @property
    def excuse(self) -> str:
        """Why this failure does not fail the run."""
        return "waived" if self.waived else "known" if self.baseline == "known" else ""

    @property
    def charged_code(self) -> int:
        """What it does to the run. An excuse for wrong bits is none for an output that cannot be judged."""
        if not self.excuse:
            return self.exit_code
        return UNDECIDED if any(output.undecided for output in self.outputs) else EQUAL

    @property
    def exit_code(self) -> int:
        if self.errors:
            return UNDECIDED
        if self.altered_files or any(output.failures for output in self.outputs):
            return DIFFERENT
        return UNDECIDED if any(output.undecided for output in self.outputs) else EQUAL


@dataclass(frozen=True)
class ProfileChange:
    """None stands for a field that one side lacks."""

    field: str
    recorded: str | None
    current: str | None


@dataclass(frozen=True)
class ProfileComparison:
    """The set's profile beside the chip that was asked for or, with none, the built-in chip that it is based on."""

    recorded: str  # their names
    current: str
    applied: bool  # whether the cases were recomputed under the current one
    changes: tuple[ProfileChange, ...]


@dataclass(frozen=True)
class NotJudged:
    """Calls of a trace, or files of a dump, that were left out for one reason."""

    kind: str
    reason: str
    undecided: bool  # they should have been judged, so the run cannot pass
    count: int


@dataclass(frozen=True)
class WaiverUse:
    covers: str  # as the waiver names it
    reason: str
    used_for: tuple[str, ...]


@dataclass(frozen=True)
class Closure:
    waivers: tuple[WaiverUse, ...]
    baseline: str | None  # its path
    not_run: tuple[str, ...]  # the baseline's failures of which this run has no case


@dataclass(frozen=True, repr=False)
class Report(_Totals):
    """The result of `check`. It is true only when it passed, and prints as the command does."""

    cases: list[CaseResult]
    repro: Path | None = None  # where a minimal set was written
    profile: ProfileComparison | None = None
    not_judged: tuple[NotJudged, ...] | None = None  # None unless the cases are the calls of a trace
    closure: Closure | None = None  # None with neither waivers nor a baseline

    def against(
        self, *, waive: str | os.PathLike[str] | None = None, baseline: str | os.PathLike[str] | None = None
    ) -> "Report":
        """The same results, under a file of waivers and an earlier JSON report, as `check` takes them."""
        from ascend_sim.checking.closure.standing import Standards  # which imports this module

        return Standards.read(waive, baseline).applied_to(self)

    @property
    def waived(self) -> list[CaseResult]:
        return [case for case in self.cases if case.waived]

    @property
    def unused_waivers(self) -> list[WaiverUse]:
        return [each for each in (self.closure.waivers if self.closure else ()) if not each.used_for]

    @property
    def changes(self) -> dict[str, list[str]]:
        """Against the baseline, the names of the cases that are "new", "known" and "fixed". A waived one is none."""
        counted = [case for case in self.cases if not case.waived]
        return {kind: [case.name for case in counted if case.baseline == kind] for kind in ("new", "known", "fixed")}

    @property
    def is_trace(self) -> bool:
        return self.not_judged is not None

    @property
    def unit(self) -> str:
        return "call" if self.is_trace else "case"

    @property
    def first_failure(self) -> CaseResult | None:
        return next((case for case in self.cases if case.charged_code == DIFFERENT), None)

    @property
    def first_finding(self) -> CaseResult | None:
        """The first failure that is not set apart."""
        return next((case for case in self.cases if case.is_finding), None)

    @property
    def changed_cases(self) -> list[str]:
        return [case.name for case in self.cases if case.changed]

    @property
    def _counted(self) -> list[OutputResult]:
        return self.outputs

    @property
    def outputs(self) -> list[OutputResult]:
        return [output for case in self.cases for output in case.outputs]

    @property
    def causes(self) -> list[Cause]:
        """The most widespread first."""
        by_name: dict[str, list[tuple[str, Explanation]]] = {}
        for case in self.cases:
            for best in [each for each in case.explanations or [] if not each.refuted_by][:1]:
                by_name.setdefault(best.description, []).append((case.name, best))
        causes = (
            Cause(found[0][1], tuple(name for name, _ in found), sum(best.explained for _, best in found))
            for found in by_name.values()
        )
        return sorted(causes, key=lambda cause: -len(cause.cases))

    @property
    def clues(self) -> list[Clue]:
        """Pooled over each operator's cases."""
        return [clue for case in self.cases for clue in case.pooled_clues]

    @property
    def warnings(self) -> list[str]:
        unused = [f"the waiver of {each.covers} covers nothing" for each in self.unused_waivers]
        return [*(warning for case in self.cases for warning in case.warnings), *unused]

    @property
    def is_all_excused(self) -> bool:
        """No case passes: each that was compared is waived or known."""
        return bool(self.size) and all(case.excuse for case in self.cases if case.size)

    @property
    def is_excused_garbage(self) -> bool:
        """Such a run shows nothing of the design."""
        return self.is_all_excused and all(output.is_garbage for output in self.outputs if output.size)

    @property
    def exit_code(self) -> int:
        """0: it passed. 1: bits differ. 2: something could not be compared, or could not be judged."""
        left_out = any(each.undecided for each in self.not_judged or ())
        if left_out or not self.size or self.is_excused_garbage or any(case.errors for case in self.cases):
            return UNDECIDED
        codes = {case.charged_code for case in self.cases}
        return DIFFERENT if DIFFERENT in codes else max(codes)

    @property
    def passed(self) -> bool:
        return self.exit_code == EQUAL

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return self._rendered("text")

    def __repr__(self) -> str:
        verdict = {EQUAL: "PASS", DIFFERENT: "FAIL", UNDECIDED: "UNDECIDED"}[self.exit_code]
        counts = count_of(len(self.cases), self.unit)
        first = f", first in {brief(failure.name)}" if (failure := self.first_failure) else ""
        return f"<Report {verdict}: {counts}, {count_of(self.mismatches, 'mismatch', 'mismatches')}{first}>"

    def _repr_html_(self) -> str:
        """For a notebook. The frame keeps the page's styles to itself."""
        style = "width: 100%; height: 560px; border: 0; resize: vertical"
        page = self.html().replace("<head>", '<head><base href="about:srcdoc">', 1)  # or its links leave the frame
        return f'<iframe title="ascend-sim report" sandbox style="{style}" srcdoc="{escape(page)}"></iframe>'

    def json(self) -> str:
        return self._rendered("json")

    def junit(self) -> str:
        return self._rendered("junit")

    def html(self) -> str:
        return self._rendered("html")

    def _rendered(self, kind: str) -> str:
        # Those modules import this one.
        return importlib.import_module(f"ascend_sim.checking.reports.{kind}_report").render(self)
