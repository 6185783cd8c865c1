"""Where one input element decides one output, an element whose output is unsettled is simply drawn again."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from ascend_sim.dtypes import Array, format_of, from_codes
from ascend_sim.model.codec import encode
from ascend_sim.settling import masks
from ascend_sim.stimulus.defaults import Case
from ascend_sim.stimulus.recipe import Draw, Stimulus
from ascend_sim.stimulus.source import Source
from ascend_sim.stimulus.stream import Stream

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


class _CastInput(Redrawn):
    def unsettled(self, draw: Draw, index: Array, elements: Array) -> Array:
        return masks(draw.call.with_inputs({"x": elements}))["y"].open


@dataclass(frozen=True)
class _Accumulator(Redrawn):
    words: Source | None

    def unsettled(self, draw: Draw, index: Array, elements: Array) -> Array:
        row = {"acc": elements[np.newaxis]}
        if self.words is not None:
            scale = draw.call.inputs["scale"]
            columns, which = np.unique(index % np.uint64(scale.size), return_inverse=True)
            words = self.words.at(columns, Stream.named(draw.seed, draw.case, "scale"), format_of(scale))
            row["scale"] = words.astype(np.uint64)[which]
        return masks(draw.call.with_inputs(row))["y"].open[0]


def cast_sources(case: Case) -> dict[str, Stimulus]:
    return {"x": _CastInput(case.source("x"))}


def fixpipe_sources(case: Case) -> dict[str, Stimulus]:
    return {"acc": _Accumulator(case.source("acc"), case.source("scale") if "scale" in case.call.inputs else None)}
