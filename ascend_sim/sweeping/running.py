"""`sweep`: checks the arguments, hands out the spans, and keeps what comes back."""

import functools
import hashlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ascend_sim.base.distributing import in_order
from ascend_sim.base.errors import InvalidArgument, InvalidFile, not_one_of
from ascend_sim.base.progress import Progress, as_progress
from ascend_sim.base.threads import threaded_map
from ascend_sim.calls.arguments import as_bool, as_path
from ascend_sim.chips.profiles import ChipLike, chip_to_table, load_chip
from ascend_sim.native.backends import backend_named, backends
from ascend_sim.numbers.formats import FLOAT32
from ascend_sim.sweeping.digest_file import require_replaceable, write_digests
from ascend_sim.sweeping.job import Job, SpanResult, spans_of
from ascend_sim.sweeping.journal import journal_for
from ascend_sim.sweeping.library import function_in
from ascend_sim.sweeping.marking import mark_unfinished
from ascend_sim.sweeping.result import Sweep
from ascend_sim.sweeping.scope import LAST_PATTERN, scope_of
from ascend_sim.sweeping.tally import Tally


def sweep(
    op: str,
    attrs: Mapping[str, Any] | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    first: int = 0,
    last: int = LAST_PATTERN,
    chunk: int | None = None,
    against: str | None = None,
    library: str | os.PathLike[str] | None = None,
    function: str | None = None,
    settled_only: bool = False,
    chip: ChipLike = "ascend950",
    backend: str | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Sweep:
    """Run the float32 patterns from `first` to `last`, both included, through a cast or the scale packing.

    `against` compares `backend` with another. `library` and `function` compare a C function with the model, and the
    digests are then the function's. With `out`, they go to that file, and the same call resumes an interrupted one.
    """
    path = None if out is None else _claimed(out)
    profile, progress = load_chip(chip), as_progress(progress)
    scope = scope_of(op, {} if attrs is None else attrs, first, last, chunk, profile)
    tested = None if library is None and function is None else function_in(library, function)
    if tested and against is not None:
        raise InvalidArgument("against and library are two comparisons; choose one")
    if as_bool("settled_only", settled_only) and not tested:
        raise InvalidArgument("settled_only needs a library: digests and backends are compared bit for bit")
    job = Job(scope, profile, _backend(backend, against), against, tested)
    spans = spans_of(scope)
    if path is None:
        return _outcome(job, list(_run(job, spans, executor, progress)), settled_only, None, 0)
    require_replaceable(path, scope)
    with journal_for(path, _settings(job), job) as journal:
        resumed = len(journal.done)
        for span_result in _run(job, spans[resumed:], executor, progress):
            journal.add(span_result)
        outcome = _outcome(job, journal.done, settled_only, path, sum(map(len, spans[:resumed])))
        require_replaceable(path, scope)  # again: a file may have been saved there meanwhile
        try:
            write_digests(path, scope, outcome.digests)
        except OSError as error:
            raise InvalidFile(f"{path}: cannot be written: {error.strerror or error}") from None
    return outcome


def _claimed(out: object) -> Path:
    """Before all else, so that no refusal leaves an earlier run's digests to pass for this one's."""
    if not isinstance(out, str | os.PathLike) or not os.fspath(out):
        raise InvalidArgument(f"out is {out!r}; allowed: the path of a file, or None")
    mark_unfinished(path := as_path(out, "out"))
    return path


def _backend(backend: str | None, against: str | None) -> str | None:
    """None stays so where it can, since the workers of a farm differ in their fastest."""
    chosen = backend_named(backend)
    if against is None:
        return backend
    if against not in (others := [name for name in backends() if name != chosen]):
        raise not_one_of("against", against, others, f"beside {chosen} on this host")
    return chosen


def _settings(job: Job) -> dict[str, str]:
    """All that must be the same for two runs to be one sweep."""
    profile = hashlib.sha256(json.dumps(chip_to_table(job.chip), sort_keys=True).encode()).hexdigest()
    return job.scope.fields() | {
        "chip": f"{job.chip.name} ({profile[:16]})",
        "backend": job.backend or "default",
        "against": job.against or "none",
        "function": f"{job.function.name} (build {job.function.sha256[:16]})" if job.function else "none",
        "release": version("ascend-sim"),
    }


def _run(
    job: Job, spans: Sequence[range], executor: Executor | None, progress: Progress | None
) -> Iterator[SpanResult]:
    results = threaded_map(job, spans) if executor is None else in_order(job, spans, executor)
    for span, span_result in zip(spans, results, strict=True):
        yield span_result
        if progress:
            progress(FLOAT32.hex(span[-1]), (span.stop - job.scope.first) / job.scope.inputs)


def _outcome(job: Job, done: Sequence[SpanResult], settled_only: bool, out: Path | None, resumed: int) -> Sweep:
    digests = [digest for span_result in done for digest in span_result.digests]
    tally = functools.reduce(Tally.then, (span_result.tally for span_result in done))
    return Sweep(job, digests, tally, settled_only, out, resumed)
