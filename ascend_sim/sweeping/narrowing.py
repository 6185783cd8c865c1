"""Comparing two digest files, and the sweep that narrows their first difference."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ascend_sim.base.errors import InvalidArgument, InvalidFile
from ascend_sim.base.phrases import count_of
from ascend_sim.calls.arguments import as_path
from ascend_sim.checking.results import DIFFERENT, EQUAL
from ascend_sim.numbers.describe import describe_code
from ascend_sim.numbers.formats import FLOAT32, Format
from ascend_sim.sweeping.digest_file import read_digests
from ascend_sim.sweeping.marking import journal_path
from ascend_sim.sweeping.scope import Scope, differences

_NARROWING = 4096  # two more rounds lead from a chunk of 2^24 to one input
_SEARCHABLE_BITS = 16


@dataclass(frozen=True)
class DigestComparison:
    scope: Scope
    paths: tuple[Path, Path]
    differing: dict[int, tuple[str, str]]  # both digests, by the chunk's first input

    @property
    def exit_code(self) -> int:
        return DIFFERENT if self.differing else EQUAL

    @property
    def first_chunk(self) -> range | None:
        """The inputs of the first chunk that differs."""
        if not self.differing:
            return None
        start = min(self.differing)
        return range(start, min(start + self.scope.chunk, self.scope.last + 1))

    @property
    def next_command(self) -> str | None:
        """None once there is nothing to narrow."""
        if not (inputs := self.first_chunk) or len(inputs) == 1:
            return None
        attrs = " ".join(f"--attr {word}" for word in self.scope.attr_words)
        first, last, chunk = FLOAT32.hex(inputs[0]), FLOAT32.hex(inputs[-1]), -(-len(inputs) // _NARROWING)
        return f"ascend-sim sweep {self.scope.op} {attrs} --first {first} --last {last} --chunk {chunk}"

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        if (inputs := self.first_chunk) and self.next_command:
            yield f"first differing chunk: {FLOAT32.hex(inputs[0])} to {FLOAT32.hex(inputs[-1])}"
            yield "next, on both sides, each with a new -o FILE and its own --chip, --backend or --library:"
            yield f"  {self.next_command}"
        elif inputs:
            yield f"first differing input: {describe_code(inputs[0], FLOAT32)}"
            for path, digest in zip(self.paths, self.differing[inputs[0]], strict=True):
                if (code := _code_with(digest, self.scope.output)) is not None:
                    yield f"  {path}: {describe_code(code, self.scope.output)}"
        yield (
            f"{'FAIL' if self.differing else 'PASS'}: {count_of(self.scope.inputs, 'input')} compared by digest, "
            f"{len(self.differing):,} of {count_of(len(self.scope.chunk_starts), 'chunk')} different"
        )


def compare_sweeps(ours: str | os.PathLike[str], theirs: str | os.PathLike[str]) -> DigestComparison:
    """Compare two finished digest files of the same operator, attributes, range and chunk size."""
    (scope, our_digests), (their_scope, their_digests) = _finished(ours), _finished(theirs)
    if os.path.samefile(ours, theirs):
        raise InvalidArgument(f"{ours} and {theirs} are the same file, so comparing them would check nothing")
    if scope != their_scope:
        unlike = differences(scope.fields(), their_scope.fields())
        raise InvalidFile(f"{theirs}: cannot be compared with {ours}, as it is for {unlike}")
    chunks = zip(scope.chunk_starts, our_digests, their_digests, strict=True)
    return DigestComparison(scope, (Path(ours), Path(theirs)), {start: (a, b) for start, a, b in chunks if a != b})


def _finished(path: object) -> tuple[Scope, list[str]]:
    path = as_path(path, "a digest file")
    # Beside a journal, even a whole file is only an earlier run's.
    if os.path.exists(journal := journal_path(path)):
        raise InvalidFile(
            f"{path}: unfinished, as {journal} is still there; run its command again"
            + (f", or delete {journal.name} to use an earlier run's digests" if os.path.exists(path) else " to resume")
        )
    return read_digests(path)


def _code_with(digest: str, fmt: Format) -> int | None:
    """The one result behind a digest, where there are few enough codes to try."""
    codes = range(1 << fmt.bits if fmt.bits <= _SEARCHABLE_BITS else 0)
    return next((c for c in codes if hashlib.sha256(c.to_bytes(fmt.itemsize, "little")).hexdigest() == digest), None)
