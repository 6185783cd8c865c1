"""Choosing cases by operator and by name."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Protocol, TypeVar

from ascend_sim.errors import InvalidArgument, suggestion
from ascend_sim.ops import operator_named


class _Named(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def op(self) -> str: ...


CaseT = TypeVar("CaseT", bound=_Named)


def select(cases: Sequence[CaseT], op: str | Sequence[str], glob: str | Sequence[str]) -> list[CaseT]:
    """Every operator and glob must match a case: a typing mistake must not shrink a regression unseen."""
    ops = [operator_named(name).name for name in as_words(op)]
    globs = as_words(glob)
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


def as_words(words: str | Sequence[str]) -> list[str]:
    return [words] if isinstance(words, str) else list(words)
