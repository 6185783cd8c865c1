"""Block quantization with no doubtful quotient: each block's maximum is planted, so that its scale is exact."""

import math
from dataclasses import dataclass

import numpy as np

from ascend_sim.calls.settling import masks
from ascend_sim.numbers.dtypes import Array, Shape, from_codes
from ascend_sim.numbers.formats import FLOAT32, Format
from ascend_sim.numbers.values import decode
from ascend_sim.operators.dynamic_block_quant.model import BlockQuantPlan
from ascend_sim.stimulus.defaults import Case, Stimuli
from ascend_sim.stimulus.gaussian import standard_normal
from ascend_sim.stimulus.nearest import nearest_codes
from ascend_sim.stimulus.recipe import Draw, Stimulus
from ascend_sim.stimulus.redrawing import Redrawn
from ascend_sim.stimulus.source import Source
from ascend_sim.stimulus.stream import Stream

_TOP_EXPONENT, _BINADES = 6, 12
_MAXIMUM_IN_SIGMAS = 2.75  # about that of 128 normal values
_SIGNIFICAND_STEPS = 128  # which every source type holds


class PlantedMaxima(Source, frozen=True):
    """Normal blocks, each with its own maximum at its own place. Redrawing an element moves no maximum."""

    shape: Shape
    block: tuple[int, int]
    significand: float | None  # of every maximum; None for any
    top_exponent: int
    maxima_key: int = 0

    def maxima(self, index: Array) -> tuple[Array, Array]:
        """For each element, its block's maximum, and whether it is the one that holds it."""
        rows, cols = self.shape[-2:]
        row, col = index // cols % rows, index % cols
        down, across = row % self.block[0], col % self.block[1]
        corner, stream = index - down * cols - across, Stream(self.maxima_key)
        height, width = np.minimum(self.block[0], rows - (row - down)), np.minimum(self.block[1], cols - (col - across))
        holds = stream.fork("place").below(corner, height * width) == down * width + across
        steps = stream.fork("significand").below(corner, _SIGNIFICAND_STEPS)
        exponent = self.top_exponent - stream.fork("exponent").below(corner, _BINADES).astype(np.int32)
        return np.ldexp(self.significand or 1 + steps / _SIGNIFICAND_STEPS, exponent), holds

    def at(self, index: Array, stream: Stream, fmt: Format) -> Array:
        maximum, holds = self.maxima(index)
        share = np.clip(standard_normal(stream.bits(index)) / _MAXIMUM_IN_SIGMAS, -1, 1)
        return nearest_codes(np.where(holds, np.copysign(1, share), share) * maximum, fmt)


@dataclass(frozen=True)
class _Elements(Redrawn):
    base: PlantedMaxima

    def unsettled(self, draw: Draw, index: Array, elements: Array) -> Array:
        if self.base.significand is not None:
            return np.zeros(len(index), bool)  # the divisor is a power of two
        maxima = from_codes(nearest_codes(self.base.maxima(index)[0], draw.format), draw.format)
        pairs = draw.call.with_inputs({"x": np.stack([maxima, elements], axis=1)}, row_block_size=1)
        return masks(pairs)["y"].open[:, 1]


@dataclass(frozen=True)
class _Blocks:
    def codes(self, draw: Draw, start: int, stop: int) -> Array:
        plan: BlockQuantPlan = draw.call.plan
        significand = 2 * math.frexp(plan.full_scale)[0]
        always_exact = significand == 1 or draw.call.chip.features.block_quant.method != "divide"
        base = PlantedMaxima(
            draw.shape,
            (plan.block_rows, plan.block_cols),
            None if always_exact else significand,
            _top_exponent(plan),
            draw.stream().fork("maxima").key,
        )
        return _Elements(base).codes(draw, start, stop)


def _top_exponent(plan: BlockQuantPlan) -> int:
    """An exact cap bites in the top binade of the maxima; an inexact one is never reached."""
    min_scale = float(decode(np.array(plan.min_scale_bits, np.uint32), FLOAT32))
    if not 0 < min_scale < math.inf:
        return _TOP_EXPONENT
    at_cap = math.frexp(plan.full_scale / min_scale)[1] - 1
    return min(_TOP_EXPONENT, at_cap + 1 if math.frexp(min_scale)[0] == 0.5 else at_cap - 2)


def _settled(case: Case) -> dict[str, Stimulus]:
    return {} if "x" in case.chosen else {"x": _Blocks()}


STIMULI = Stimuli(settled=_settled)
