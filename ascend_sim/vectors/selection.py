"""Choosing cases by operator and by name."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Protocol, TypeVar

from ascend_sim.errors import InvalidArgument, suggestion
from ascend_sim.ops import operator_named
from ascend_sim.phrases import brief


class _Named(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def op(self) -> str: ...


CaseT = TypeVar("CaseT", bound=_Named)


def select(cases: Sequence[CaseT], op: str | Sequence[str], glob: str | Sequence[str]) -> list[CaseT]:
    """Every operator and glob must match a case: a typing mistake must not shrink a regression unseen."""
    ops = [operator_named(name).name for name in as_words(op, "op")]
    globs = as_words(glob, "case")
    chosen = [
        case
        for case in cases
        if (not ops or case.op in ops) and (not globs or any(fnmatchcase(case.name, pattern) for pattern in globs))
    ]
    for pattern in globs:
        if not any(fnmatchcase(case.name, pattern) for case in chosen):
            scope = f" of {', '.join(ops)}" if ops else ""
            raise InvalidArgument(f"no case{scope} matches {pattern!r}{suggestion(pattern, (c.name for c in cases))}")
    for name in ops:
        if not any(case.op == name for case in chosen):
            raise InvalidArgument(f"no {'selected ' if globs else ''}case is of {name}")
    return chosen


def as_words(words: object, argument: str) -> list[str]:
    listed = list(words) if isinstance(words, Iterable) and not isinstance(words, str) else [words]
    if len(strings := [word for word in listed if isinstance(word, str)]) < len(listed):
        raise InvalidArgument(f"{argument} is {brief(words)}; allowed: a string, or a list of strings")
    return strings
