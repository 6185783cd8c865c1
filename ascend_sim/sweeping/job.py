"""The unit of work that a thread or a worker takes: a span of whole chunks."""

import hashlib
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass

import msgspec
import numpy as np

from ascend_sim.chips.chip import Chip
from ascend_sim.numbers.dtypes import Array
from ascend_sim.sweeping.library import Function, hosted
from ascend_sim.sweeping.scope import Scope
from ascend_sim.sweeping.tally import Tally, tally_of
from ascend_sim.vectors.manifest import Sha256

_BLOCK = 1 << 17  # inputs and results stay in a second-level cache, and the cost of a call is small beside theirs
_SPANS = 256
_LEAST_SPAN = 1 << 18


class SpanResult(msgspec.Struct, frozen=True):
    first: int
    digests: list[Sha256]
    tally: Tally


def spans_of(scope: Scope) -> list[range]:
    """They depend on the scope alone, so any run can resume any other's work."""
    step = scope.chunk * max(1, max(scope.inputs // _SPANS, _LEAST_SPAN) // scope.chunk)
    return [range(start, min(start + step, scope.last + 1)) for start in range(scope.first, scope.last + 1, step)]


@dataclass(frozen=True)
class Job:
    """Digests the results of `function`, or else of `backend`."""

    scope: Scope
    chip: Chip
    backend: str | None
    against: str | None
    function: Function | None

    def __call__(self, span: range) -> SpanResult:
        hasher, tally = _ChunkHasher(self.scope.chunk), Tally()
        for patterns, got, expected in self._blocks(span):
            hasher.add(got)
            if expected is not None:
                tally = tally.then(tally_of(self.scope, self.chip, patterns, expected, got))
        return SpanResult(span.start, hasher.digests(), tally)

    def could_give(self, span: range, result: SpanResult) -> bool:
        """Whether a stored result has the form of this span's. Any other is worked out again."""
        tally, examples = result.tally, filter(None, (result.tally.first, result.tally.first_finding))
        codes = range(1 << self.scope.output.bits)
        return (
            (result.first, len(result.digests)) == (span.start, len(span[:: self.scope.chunk]))
            and tally.compared == (len(span) if self.against or self.function else 0)
            and min(tally.settled, tally.out_of_bounds, tally.unjudged, tally.bounded) >= 0
            and tally.mismatches <= tally.compared
            and bool(tally.mismatches) == (tally.first is not None)
            and bool(tally.settled + tally.out_of_bounds) == (tally.first_finding is not None)
            and all(each.input in span and each.expected in codes and each.got in codes for each in examples)
        )

    def _blocks(self, span: range) -> Iterator[tuple[Array, Array, Array | None]]:
        """Inputs, results and any expected results. One buffer and one validated call serve all full blocks."""
        patterns = np.arange(min(_BLOCK, len(span)), dtype=np.uint32) + np.uint32(span.start)
        call = self.scope.call(patterns, self.chip)
        with hosted(self.function, _BLOCK) if self.function else nullcontext() as host:
            for start in span[::_BLOCK]:
                if span.stop - start < len(patterns):
                    patterns = patterns[: span.stop - start]
                    call = self.scope.call(patterns, self.chip)
                y = call.run(self.backend)[call.lead]
                if host:
                    yield patterns, host.results(patterns, y), y
                else:
                    yield patterns, y, call.run(self.against)[call.lead] if self.against else None
                patterns += np.uint32(_BLOCK)


class _ChunkHasher:
    def __init__(self, chunk: int) -> None:
        self._chunk = chunk
        self._room = 0
        self._hashes: list[hashlib._Hash] = []

    def add(self, codes: Array) -> None:
        codes = codes.astype(codes.dtype.newbyteorder("<"), copy=False)
        while len(codes):
            if not self._room:
                self._hashes.append(hashlib.sha256())
                self._room = self._chunk
            part, codes = codes[: self._room], codes[self._room :]
            self._hashes[-1].update(part.data)
            self._room -= len(part)

    def digests(self) -> list[str]:
        return [each.hexdigest() for each in self._hashes]
