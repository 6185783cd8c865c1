"""Choosing cases by operator and by name."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Protocol, TypeVar

from ascend_sim.base.errors import InvalidArgument, suggestion
from ascend_sim.base.phrases import brief
from ascend_sim.operators import operator_named


class _Named(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def op(self) -> str: ...


CaseT = TypeVar("CaseT", bound=_Named)


def select(cases: Sequence[CaseT], op: str | Sequence[str], glob: str | Sequence[str]) -> list[CaseT]:
    """Every operator and glob must match a case: a typing mistake must not shrink a regression unseen."""
    ops = dict.fromkeys(operator_named(name).name for name in as_words(op, "op"))
    globs = dict.fromkeys(as_words(glob, "case"))
    chosen = [case for case in cases if not ops or case.op in ops]
    if globs:
        names, matched = sorted(case.name for case in chosen), set()
        for pattern in globs:
            if not (matches := _matches(names, pattern)):
                scope, hint = f" of {', '.join(ops)}" if ops else "", suggestion(pattern, (c.name for c in cases))
                raise InvalidArgument(f"no case{scope} matches {pattern!r}{hint}")
            matched.update(matches)
        chosen = [case for case in chosen if case.name in matched]
    for name in ops:
        if not any(case.op == name for case in chosen):
            raise InvalidArgument(f"no {'selected ' if globs else ''}case is of {name}")
    return chosen


def _matches(names: list[str], pattern: str) -> list[str]:
    """Of the sorted `names`, only those that start as the pattern does are tried."""
    start = re.split(r"[*?[]", pattern, maxsplit=1)[0]
    first = bisect_left(names, start)
    if start == pattern:
        return names[first : bisect_right(names, pattern)]
    stop = bisect_right(names, start, key=lambda name: name[: len(start)])
    return [name for name in names[first:stop] if fnmatchcase(name, pattern)]


def as_words(words: object, argument: str) -> list[str]:
    listed = list(words) if isinstance(words, Iterable) and not isinstance(words, str) else [words]
    if len(strings := [word for word in listed if isinstance(word, str)]) < len(listed):
        raise InvalidArgument(f"{argument} is {brief(words)}; allowed: a string, or a list of strings")
    return strings
