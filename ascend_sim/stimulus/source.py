"""What every random or literal stimulus has in common."""

from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
import numpy as np

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.numbers.dtypes import Array, code_dtype
from ascend_sim.numbers.formats import Format
from ascend_sim.stimulus.recipe import Draw
from ascend_sim.stimulus.stream import Stream

_BLOCK = 1 << 16  # keeps the 64-bit temporaries in cache


class Source(msgspec.Struct, frozen=True):
    """A Stimulus in which each element is a function of a random stream and its own index."""

    def at(self, index: Array, stream: Stream, fmt: Format) -> Array:
        """The codes at these ascending uint64 indices."""
        raise NotImplementedError

    def check(self, fmt: Format, size: int) -> None:
        """Refuse parameters that cannot fill such a tensor."""

    def natural_size(self, fmt: Format) -> int | None:
        """The length that the source has of itself, if any."""
        return None

    def codes(self, draw: Draw, start: int, stop: int) -> Array:
        stream = draw.stream()
        codes = np.empty(stop - start, code_dtype(draw.format))
        for first in range(start, stop, _BLOCK):
            index = np.arange(first, min(first + _BLOCK, stop), dtype=np.uint64)
            codes[first - start : first - start + _BLOCK] = self.at(index, stream, draw.format)
        return codes


def check_within(argument: str, value: float, low: float, high: float, where: str = "") -> None:
    if not low <= value <= high:
        raise InvalidArgument(f"{argument} is {value}; allowed{where}: {low} to {high}")


def check_order(low: float, high: float) -> None:
    if low > high:
        raise InvalidArgument(f"low is {low}, which is above high ({high})")


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put the place in front of any refusal."""
    try:
        yield
    except InvalidArgument as error:
        raise InvalidArgument(f"{place}: {error}") from None
