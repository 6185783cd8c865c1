"""Where one input element decides one output, an element whose output is unsettled is simply drawn again."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from ascend_sim.datapath.codec import encode
from ascend_sim.numbers.dtypes import Array, from_codes
from ascend_sim.stimulus.recipe import Draw
from ascend_sim.stimulus.source import Source

_ATTEMPTS = 16


@dataclass(frozen=True)
class Redrawn(ABC):
    """An element that is still unsettled after every attempt, as one of a fixed list is, becomes 1."""

    base: Source

    @abstractmethod
    def unsettled(self, draw: Draw, index: Array, elements: Array) -> Array:
        """For elements at these flat indices, whether the output of each is unsettled."""

    def codes(self, draw: Draw, start: int, stop: int) -> Array:
        stream, index = draw.stream(), np.arange(start, stop, dtype=np.uint64)
        codes, pending = self.base.codes(draw, start, stop), np.arange(stop - start)
        for attempt in range(_ATTEMPTS):
            pending = pending[self.unsettled(draw, index[pending], from_codes(codes[pending], draw.format))]
            if not len(pending):
                return codes
            codes[pending] = self.base.at(index[pending], stream.fork(f"attempt {attempt}"), draw.format)
        codes[pending] = encode(1.0, draw.format)
        return codes
