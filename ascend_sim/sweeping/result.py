"""The outcome of a sweep, and its text."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ascend_sim.base.phrases import count_of
from ascend_sim.checking.compare import compare_output
from ascend_sim.checking.reports.common import VERDICTS
from ascend_sim.checking.results import DIFFERENT, EQUAL, UNDECIDED
from ascend_sim.numbers.describe import describe_code
from ascend_sim.numbers.dtypes import code_dtype
from ascend_sim.numbers.formats import FLOAT32
from ascend_sim.sweeping.digest_file import overall_digest
from ascend_sim.sweeping.job import Job
from ascend_sim.sweeping.tally import Difference, Tally
from ascend_sim.vectors.tensor_file import Dump


@dataclass(frozen=True)
class Sweep:
    job: Job
    digests: list[str]  # of each chunk
    tally: Tally
    settled_only: bool
    out: Path | None
    resumed: int  # inputs that an earlier run had done

    @property
    def overall(self) -> str:
        return overall_digest(self.digests)

    @property
    def compared(self) -> int:
        """0 for a sweep that only made digests."""
        return self.tally.compared

    @property
    def mismatches(self) -> int:
        return self.tally.mismatches

    @property
    def settled_mismatches(self) -> int:
        return self.tally.settled

    @property
    def first(self) -> Difference | None:
        return self.tally.first

    @property
    def exit_code(self) -> int:
        if not (self.job.function or self.job.against):
            return EQUAL
        if self.tally.first_finding or (self.mismatches and not self.settled_only):
            return DIFFERENT
        return EQUAL if self.compared > self.mismatches and not self.tally.unjudged else UNDECIDED

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        scope, tally = self.job.scope, self.tally
        yield f"{scope.op} {' '.join(scope.attr_words)}, {FLOAT32.hex(scope.first)} to {FLOAT32.hex(scope.last)}"
        if self.resumed:
            yield f"resumed after {count_of(self.resumed, 'input')}"
        yield f"overall digest {self.overall}"
        if self.out:
            yield f"wrote {self.out}: {count_of(len(self.digests), 'chunk')} of {count_of(scope.chunk, 'input')}"
        if tally.first:
            yield from self._difference_lines("first mismatch", tally.first)
        if tally.first_finding and tally.first_finding != tally.first:
            yield from self._difference_lines("first that no open question excuses", tally.first_finding)
        if self.job.against and "numpy" not in (self.job.backend, self.job.against):
            yield "C backends run the same code where no tuned kernel serves a call; --against numpy checks those"
        yield self._verdict()

    def _difference_lines(self, title: str, difference: Difference) -> Iterator[str]:
        scope = self.job.scope
        call = scope.call(np.array([difference.input], np.uint32), self.job.chip)
        expected, got = (np.array([code], code_dtype(scope.output)) for code in (difference.expected, difference.got))
        (mismatch,) = compare_output(call, call.lead, expected, Dump(got), "").first
        yield f"{title}: input {describe_code(difference.input, FLOAT32)}"
        yield (
            f"  expected {describe_code(difference.expected, scope.output)}, "
            f"got {describe_code(difference.got, scope.output)}"
        )
        if mismatch.questions:
            place = "within" if mismatch.within_bounds else "but outside"
            yield f"  unsettled by {', '.join(mismatch.questions)}; {place} the bounds {mismatch.bounds}"
        else:
            yield "  settled"

    def _verdict(self) -> str:
        job, tally = self.job, self.tally
        if not (job.function or job.against):
            return f"digested {count_of(job.scope.inputs, 'input')}; nothing was compared"
        sides = f"{job.function.name} against the model" if job.function else f"{job.backend} against {job.against}"
        counts = f"{count_of(tally.compared, 'input')} compared, {count_of(tally.mismatches, 'mismatch', 'mismatches')}"
        if tally.mismatches:
            unsettled = tally.mismatches - tally.settled
            beyond = (
                f", {tally.out_of_bounds:,} of those out of bounds" if tally.out_of_bounds else " and within bounds"
            )
            counts += f" ({tally.settled:,} settled, {unsettled:,} unsettled{beyond if unsettled else ''})"
        if self.settled_only:
            counts += f"; {tally.compared - tally.mismatches:,} exact, {tally.bounded:,} bounded, "
            counts += f"{tally.unjudged:,} unjudged"
        if self.exit_code == UNDECIDED:
            why = "the bounds say too little" if tally.unjudged else "no result is exactly equal"
            counts += f", and {why}; to get a verdict, give the profile from `fit` as --chip"
        return f"{VERDICTS[self.exit_code].upper()}: {sides}, {counts}"
