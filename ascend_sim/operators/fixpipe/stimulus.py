"""Default and settled data for the Fixpipe."""

from dataclasses import dataclass

import numpy as np

from ascend_sim.calls.settling import masks
from ascend_sim.numbers.dtypes import Array, format_of
from ascend_sim.numbers.formats import Format
from ascend_sim.stimulus.defaults import Case, Stimuli, scale_words
from ascend_sim.stimulus.distributions import Normal
from ascend_sim.stimulus.recipe import Draw, Stimulus
from ascend_sim.stimulus.redrawing import Redrawn
from ascend_sim.stimulus.source import Source
from ascend_sim.stimulus.stream import Stream


def _accumulator(case: Case, fmt: Format) -> Source:
    return Normal(std=100.0 if fmt.is_float else 20_000.0)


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


def _settled(case: Case) -> dict[str, Stimulus]:
    return {"acc": _Accumulator(case.source("acc"), case.source("scale") if "scale" in case.call.inputs else None)}


STIMULI = Stimuli({"acc": _accumulator, "scale": lambda case, _: scale_words(case, case.rms("acc"))}, _settled)
