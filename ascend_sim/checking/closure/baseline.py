"""An earlier JSON report, read for how each of its cases failed."""

import json
import os
from dataclasses import dataclass
from typing import Any

from ascend_sim.base.errors import InvalidArgument, reading
from ascend_sim.base.limits import MAX_MANIFEST_BYTES
from ascend_sim.calls.arguments import as_path
from ascend_sim.checking.results import CaseResult, OutputResult

_VERDICTS = ("pass", "fail", "undecided", "skipped")


@dataclass(frozen=True)
class _Failure:
    """Of one output."""

    digest: str  # empty in a report of a release that wrote none
    mismatches: int
    distances: dict[str, int]
    settled_mismatches: int
    first: frozenset[tuple[tuple[int, ...], str, str]]

    def is_that_of(self, output: OutputResult) -> bool:
        if self.digest:
            return self.digest == output.digest
        first = {(m.index, output.format.hex(m.expected), output.format.hex(m.got)) for m in output.first}
        # Settled mismatches are listed first, so a release that settles other elements lists others.
        listed = self.first == first or (
            self.settled_mismatches != output.settled_mismatches and bool(self.first & first)
        )
        distances = output.spread.distances if output.spread else {}
        return listed and (self.mismatches, self.distances) == (output.mismatches, distances)


@dataclass(frozen=True)
class Baseline:
    path: str
    failures: dict[tuple[str, str], dict[str, _Failure]]  # by operator and case, then by output

    def failed(self, case: CaseResult) -> bool:
        return (case.op, case.name) in self.failures

    def knows(self, case: CaseResult) -> bool:
        """Whether each output that fails now failed then, in just the same way."""
        before = self.failures.get((case.op, case.name), {})
        return all(each.name in before and before[each.name].is_that_of(each) for each in case.outputs if each.failures)


def read_baseline(file: str | os.PathLike[str] | None) -> Baseline | None:
    if file is None:
        return None
    path = as_path(file, "baseline")
    with reading(path, MAX_MANIFEST_BYTES):
        if not (text := path.read_text(encoding="utf-8-sig")).strip():
            raise InvalidArgument("the file is empty, as is the report of a check that could not run")
        try:
            return Baseline(os.fspath(path), _failures(json.loads(text)))
        except (json.JSONDecodeError, KeyError, TypeError) as error:
            fault = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise InvalidArgument(f"not a report that `check --json` wrote: {fault}") from None


def _failures(document: Any) -> dict[tuple[str, str], dict[str, _Failure]]:
    failures = {}
    for each in (document, *_field(document, "cases", list)):
        if _field(each, "verdict", str) not in _VERDICTS:
            raise TypeError(f"a verdict is not one of {', '.join(_VERDICTS)}")
    for case in document["cases"]:
        key, outputs = (_field(case, "op", str), _field(case, "name", str)), _field(case, "outputs", list)
        if case["verdict"] == "fail":
            failures[key] = {_field(output, "name", str): _failure(output) for output in outputs}
    return failures


def _failure(output: dict[str, Any]) -> _Failure:
    return _Failure(
        _field(output, "digest", str) if "digest" in output else "",
        _field(output, "mismatches", int),
        _field(output, "distances", dict),
        _field(output, "settled_mismatches", int),
        frozenset((tuple(m["index"]), m["expected"], m["got"]) for m in _field(output, "first", list)),
    )


def _field(table: Any, key: str, kind: type) -> Any:
    if not isinstance(table, dict):
        raise TypeError(f"a {type(table).__name__} stands where an object with {key!r} belongs")
    if not isinstance(table[key], kind):
        raise TypeError(f"{key!r} is a {type(table[key]).__name__}")
    return table[key]
