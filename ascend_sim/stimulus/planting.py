"""Chosen codes planted among the elements of another stimulus."""

import numpy as np

from ascend_sim.numbers.dtypes import Array, code_dtype
from ascend_sim.numbers.formats import Format
from ascend_sim.stimulus.source import Source
from ascend_sim.stimulus.stream import Stream


class Planted(Source, frozen=True):
    base: Source
    planted: tuple[int, ...]


class PlantedAtRate(Planted, frozen=True):
    """Each element becomes one of the planted codes with this probability."""

    rate: float

    def at(self, index: Array, stream: Stream, fmt: Format) -> Array:
        codes = self.base.at(index, stream, fmt)
        chosen = np.nonzero(stream.fork("planted").chance(index, self.rate))
        which = stream.fork("which").below(index[chosen], len(self.planted))
        codes[chosen] = np.array(self.planted, code_dtype(fmt))[which]
        return codes


class PlantedByCount(Planted, frozen=True):
    """Exactly `places` of `size` elements are planted: one in each of as many equal stretches of the tensor.

    Each run of len(planted) stretches holds every code once.
    """

    places: int
    size: int

    def at(self, index: Array, stream: Stream, fmt: Format) -> Array:
        codes = self.base.at(index, stream, fmt)
        stretch = index * self.places // self.size
        first, after = (((stretch + end) * self.size + self.places - 1) // self.places for end in (0, 1))
        chosen = index == first + stream.fork("planted").below(stretch, after - first)
        stretch, kinds = stretch[chosen], len(self.planted)
        which = (stretch + stream.fork("which").below(stretch // kinds, kinds)) % kinds
        codes[chosen] = np.array(self.planted, code_dtype(fmt))[which]
        return codes
