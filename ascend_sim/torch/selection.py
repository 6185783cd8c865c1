"""Which calls a recording keeps."""

import sys
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from ascend_sim.base.errors import InvalidArgument, not_one_of
from ascend_sim.calls.arguments import as_int
from ascend_sim.operators import find_kit
from ascend_sim.torch import aten_calls
from ascend_sim.traces.npu import FUNCTIONS
from ascend_sim.vectors.selection import as_words

OPERATORS_OF = {name: function.ops for name, function in FUNCTIONS.items()} | aten_calls.OPERATORS_OF


class Selection:
    """Each method refuses a call that is left out, with the reason."""

    def __init__(self, op: str | Sequence[str], module: str | Sequence[str], limit: int | None) -> None:
        self._ops = [_pattern_for(name) for name in as_words(op, "op")]
        self._modules = list(as_words(module, "module"))
        self._limit = sys.maxsize if limit is None else as_int("limit", limit, 0, sys.maxsize)
        known = sorted({name for kind, ops in OPERATORS_OF.items() for name in (kind, *ops)})
        for pattern in self._ops:
            if not _matches(known, [pattern]):
                raise not_one_of("op", pattern, known)

    def require_op(self, *names: str) -> None:
        if self._ops and not _matches(names, self._ops):
            raise InvalidArgument("left out by op")

    def require_module(self, path: str) -> None:
        """A module holds the calls of those inside it."""
        parts = path.split(".")
        if self._modules and not _matches((".".join(parts[: n + 1]) for n in range(len(parts))), self._modules):
            raise InvalidArgument("left out by module")

    def require_room(self, kept: int) -> None:
        if kept >= self._limit:
            raise InvalidArgument("left out by limit")


def _pattern_for(name: str) -> str:
    """An operator in any spelling, or a pattern. torch_npu reaches some operators only as their second version."""
    kit = find_kit(name)
    return name if kit is None else (find_kit(f"{kit.op.name}_v2") or kit).op.name


def _matches(names: Iterable[str], patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for name in names for pattern in patterns)
