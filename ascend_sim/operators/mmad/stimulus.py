"""Matrix products and convolutions that every accumulator design sums exactly.

Float operands are small whole numbers, moved by a power of two for each lane that the other operand undoes. A zero
sum has an open sign, so none may occur: every term is a multiple of a modulus, except for a few markers that are
1 modulo it, and no output sees a multiple of the modulus of them. A bias, where there is one, is the only marker.
"""

import math
from typing import NamedTuple

import numpy as np

from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.numbers.formats import HIFLOAT8, Format
from ascend_sim.operators.mmad.dots import EXACT_SUM_BITS
from ascend_sim.stimulus.defaults import Case, Stimuli
from ascend_sim.stimulus.distributions import Normal
from ascend_sim.stimulus.nearest import nearest_codes
from ascend_sim.stimulus.numbers import magnitudes
from ascend_sim.stimulus.recipe import Stimulus
from ascend_sim.stimulus.sizing import dot_product_rms
from ascend_sim.stimulus.source import Source
from ascend_sim.stimulus.stream import Stream

SIGMAS = 10  # the margin of every statistical bound here; gen then checks each output
_LANE_SHIFTS = Stream.named("lane shifts")


class Operand(Source, frozen=True):
    """Multiples of `step` up to `reach` in size; at the marked taps of each group's first lane, 1 modulo `modulus`."""

    shape: Shape
    lane_axis: int
    lanes: int  # of one group
    reach: int
    step: int
    modulus: int
    density: float
    marked: tuple[tuple[int, tuple[int, ...]], ...] | None  # (axis, coordinates); None for no markers
    undoes_shift: bool

    def at(self, index: Array, stream: Stream, fmt: Format) -> Array:
        def coordinate(axis: int) -> Array:
            return index // math.prod(self.shape[axis + 1 :]) % self.shape[axis]

        lane = coordinate(self.lane_axis) % self.lanes
        whole = _between(stream, index, -(self.reach // self.step), self.reach // self.step) * self.step
        whole = np.where(stream.fork("density").chance(index, self.density), whole, 0)
        if self.marked is not None:
            marker = np.logical_and.reduce([lane == 0, *(np.isin(coordinate(axis), at) for axis, at in self.marked)])
            turns = _between(stream, index, -((self.reach + 1) // self.modulus), (self.reach - 1) // self.modulus)
            whole = np.where(marker, turns * self.modulus + 1, whole)
        low, high = _shift_range(fmt)
        shift = _between(_LANE_SHIFTS, lane, low, high)
        return nearest_codes(np.ldexp(whole * 1.0, low + high - shift if self.undoes_shift else shift), fmt)


class OddBias(Source, frozen=True):
    reach: int
    unit: float

    def at(self, index: Array, stream: Stream, fmt: Format) -> Array:
        return nearest_codes((_between(stream, index, -self.reach, self.reach) | 1) * self.unit, fmt)


class _Sizes(NamedTuple):
    """Of the whole numbers in the data and in the weights, whose non-markers are multiples of the modulus."""

    data: int
    weights: int
    density: float
    modulus: int
    depth: int

    @property
    def rms(self) -> float:
        """Of a sum of products."""
        steps = self.weights // self.modulus
        return self.modulus * math.sqrt(self.depth * self.density * mean_square(self.data) * mean_square(steps))

    @property
    def one_sided_sum(self) -> float:
        """A bound on the sum of the positive terms, with a bias as large as `rms`."""
        mean = self.depth * self.density * (self.data + 1) * (self.weights + self.modulus) / 8
        return mean + (SIGMAS + 1) * self.rms


def _settled(case: Case) -> dict[str, Stimulus]:
    depth = len(case.call.inputs["b"])
    if not case.format("a").is_float or not depth:
        return {}
    sizes = exact_sizes(depth, case.format("a"), case.format("b"), modulus=2)
    return float_operands(case, {"a": 1, "b": 0}, depth, sizes, None if "bias" in case.call.inputs else ())


def float_operands(
    case: Case,
    lane_axes: dict[str, int],
    lanes: int,
    sizes: _Sizes,
    marked: tuple[tuple[int, tuple[int, ...]], ...] | None,
) -> dict[str, Stimulus]:
    (data, data_axis), (weights, weight_axis) = lane_axes.items()
    data_shape, weight_shape, modulus = case.call.inputs[data].shape, case.call.inputs[weights].shape, sizes.modulus
    sources: dict[str, Stimulus] = {
        data: Operand(data_shape, data_axis, lanes, sizes.data, 1, modulus, 1.0, None if marked is None else (), False),
        weights: Operand(
            weight_shape, weight_axis, lanes, sizes.weights, modulus, modulus, sizes.density, marked, True
        ),
        "bias": OddBias(int(sizes.rms), min(product_unit(case.format(name)) for name in lane_axes)),
    }
    return unless_chosen(case, sources)


def unless_chosen(case: Case, sources: dict[str, Stimulus]) -> dict[str, Stimulus]:
    return {name: source for name, source in sources.items() if name not in case.chosen}


def exact_sizes(depth: int, data_format: Format, weight_format: Format, modulus: int) -> _Sizes:
    """The largest numbers, and failing that the densest weights, whose sums stay exact."""
    sizes = _Sizes(_largest_whole(data_format), _largest_whole(weight_format), 1.0, modulus, depth)
    while sizes.one_sided_sum >= 2**EXACT_SUM_BITS:
        if sizes.data > max(sizes.weights // modulus, modulus):
            sizes = sizes._replace(data=sizes.data - 1)
        elif sizes.weights >= 2 * modulus:
            sizes = sizes._replace(weights=sizes.weights - 1)
        else:
            sizes = sizes._replace(density=sizes.density * 0.75)
    return sizes


def _largest_whole(fmt: Format) -> int:
    return min(2 ** ((fmt.fraction_bits or 3) + 1) - 1, 127)


def _shift_range(fmt: Format) -> tuple[int, int]:
    """Exponents that keep every such number exact, and normal unless it has only 4 bits."""
    if fmt.is_packed:
        return -fmt.fraction_bits, -fmt.fraction_bits
    return (-3, 0) if fmt == HIFLOAT8 else (-6, 4)


def product_unit(fmt: Format) -> float:
    """What a product of two ones is worth."""
    return math.ldexp(1, sum(_shift_range(fmt)))


def mean_square(reach: int) -> float:
    return reach * (reach + 1) / 3


def _between(stream: Stream, index: Array, low: int, high: int) -> Array:
    return stream.below(index, high - low + 1).astype(np.int32) + low


def bias_beside(products_rms: float, fmt: Format) -> Source:
    return Normal(std=min(products_rms / 2 or 1.0, magnitudes(fmt)[1] / 16))


def _bias(case: Case, fmt: Format) -> Source:
    return bias_beside(dot_product_rms(case.moments("a"), case.moments("b"), len(case.call.inputs["b"])), fmt)


STIMULI = Stimuli({"bias": _bias}, _settled)
