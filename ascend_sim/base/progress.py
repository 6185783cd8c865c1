"""Reporting how far long work has come."""

from collections.abc import Callable
from typing import TypeAlias

from ascend_sim.base.errors import InvalidArgument

# Called with the name of the case in hand and the share of all the work that is done, from 0 to 1.
Progress: TypeAlias = Callable[[str, float], None]
# Called with the share of one case that has just been done.
Advance: TypeAlias = Callable[[float], None]


def ignore(share: float) -> None:
    """The Advance for work that nobody watches."""


def as_progress(progress: Progress | None) -> Progress | None:
    if progress is not None and not callable(progress):
        raise InvalidArgument(f"progress is {progress!r}; allowed: a function of a name and a share, or None")
    return progress


class Meter:
    """Adds up the shares of cases of different weights."""

    def __init__(self, total_weight: int, progress: Progress | None) -> None:
        self._total = max(total_weight, 1)
        self._progress = as_progress(progress)
        self._done = 0.0

    def part(self, name: str, weight: int) -> Advance:
        def advance(share: float) -> None:
            self._done += share * weight
            if self._progress:
                self._progress(name, min(self._done / self._total, 1.0))

        advance(0.0)
        return advance
