"""Matrix products and convolutions that every accumulator design sums exactly.

Float operands are small whole numbers, moved by a power of two for each lane that the other operand undoes. A zero
sum has an open sign, so none may occur: every term is a multiple of a modulus, except for a few markers that are
1 modulo it, and no output sees a multiple of the modulus of them. A bias, where there is one, is the only marker.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from ascend_sim.dtypes import Array, Shape
from ascend_sim.errors import InvalidArgument
from ascend_sim.formats import E4M3, HIFLOAT8, INT8, Format
from ascend_sim.ops.conv import spatial_axes
from ascend_sim.ops.conv_geometry import LAYOUTS, Axis
from ascend_sim.stimulus.defaults import Case
from ascend_sim.stimulus.distributions import Integers
from ascend_sim.stimulus.nearest import nearest_codes
from ascend_sim.stimulus.recipe import Stimulus
from ascend_sim.stimulus.scale_words import ScaleWords
from ascend_sim.stimulus.source import Source
from ascend_sim.stimulus.stream import Stream

_EXACT_SUM_BITS = 14
_SIGMAS = 10  # the margin of every statistical bound here; gen then checks each output
_FLOAT32_BITS, _SCALE_BITS = 24, 11
_OUTPUT_RMS = {E4M3: 16.0, HIFLOAT8: 4.0}
_WIDE_OUTPUT_RMS = 500.0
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
        return self.modulus * math.sqrt(self.depth * self.density * _mean_square(self.data) * _mean_square(steps))

    @property
    def one_sided_sum(self) -> float:
        """A bound on the sum of the positive terms, with a bias as large as `rms`."""
        mean = self.depth * self.density * (self.data + 1) * (self.weights + self.modulus) / 8
        return mean + (_SIGMAS + 1) * self.rms


def mmad_sources(case: Case) -> dict[str, Stimulus]:
    depth = len(case.call.inputs["b"])
    if not case.format("a").is_float or not depth:
        return {}
    sizes = _sizes(depth, case.format("a"), case.format("b"), modulus=2)
    return _float_operands(case, {"a": 1, "b": 0}, depth, sizes, None if "bias" in case.call.inputs else ())


def conv_sources(case: Case) -> dict[str, Stimulus]:
    call, operand = case.call, case.format("x")
    depth, layout = call.op.products_per_output(call), LAYOUTS[call.attrs["data_format"]]
    if operand == INT8:
        return _integer_conv(case, depth)
    marked, modulus = None, 2
    if "bias" not in call.inputs:
        taps, counts = zip(*map(_marker_taps, spatial_axes(call)), strict=True)
        seen = {math.prod(combination) for combination in itertools.product(*counts)}
        marked = tuple(zip(layout.filter[2:], taps, strict=True))
        modulus = next(m for m in itertools.count(2) if all(count % m for count in seen))
    sizes = _sizes(depth, operand, operand, modulus)
    lanes = call.inputs["filter"].shape[layout.filter[1]]
    sources = _float_operands(case, {"x": layout.data[1], "filter": layout.filter[1]}, lanes, sizes, marked)
    words = _words(case, (sizes.rms + sizes.data) * _unit(operand), _FLOAT32_BITS - _EXACT_SUM_BITS, negative=0.25)
    return _unless_chosen(case, {**sources, "scale": words})


def _float_operands(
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
        "bias": OddBias(int(sizes.rms), _unit(case.format(data))),
    }
    return _unless_chosen(case, sources)


def _integer_conv(case: Case, depth: int) -> dict[str, Stimulus]:
    """The sums are exact anyway. Short scales keep their products exact, and positive ones keep a zero +0."""
    data_rms = max(math.sqrt(_mean_square(128)), abs(case.call.plan.offset_x))
    for weights in (128, 64, 32, 16, 8, 4, 2, 1):
        rms = data_rms * math.sqrt(depth * _mean_square(weights))
        sum_bits = int(min((_SIGMAS + 1) * rms, depth * 128 * weights + rms)).bit_length()
        if sum_bits < _FLOAT32_BITS:
            break
    sources = {
        "filter": Integers(-weights, min(weights, 127)),
        "bias": Integers(-int(rms), int(rms)),
        "scale": _words(case, rms, _FLOAT32_BITS - sum_bits, negative=0.0),
    }
    return _unless_chosen(case, dict(sources))


def _unless_chosen(case: Case, sources: dict[str, Stimulus]) -> dict[str, Stimulus]:
    return {name: source for name, source in sources.items() if name not in case.chosen}


def _words(case: Case, accumulator_rms: float, bits: int, negative: float) -> ScaleWords:
    gain = _OUTPUT_RMS.get(case.target, _WIDE_OUTPUT_RMS) / accumulator_rms
    return ScaleWords(gain / 2, gain * 2, negative, (0, 0), True, bits=min(max(bits, 1), _SCALE_BITS))


def _marker_taps(axis: Axis) -> tuple[tuple[int, ...], set[int]]:
    """The fewest taps of which every window sees one in real data, and how many of them a window may see."""
    starts = np.arange(axis.outputs) * axis.stride - axis.front
    first = np.maximum(-(starts // axis.dilation), 0)
    last = np.minimum((axis.size - 1 - starts) // axis.dilation, axis.kernel - 1)
    if (first > last).any():
        raise InvalidArgument("a window holds only padding, and its sum is a zero of open sign; give the case a bias")
    taps: list[int] = []
    for end, start in np.unique(np.stack([last, first], axis=1), axis=0).tolist():
        if not taps or taps[-1] < start:
            taps.append(end)
    return tuple(taps), set((np.searchsorted(taps, last, "right") - np.searchsorted(taps, first)).tolist())


def _sizes(depth: int, data_format: Format, weight_format: Format, modulus: int) -> _Sizes:
    """The largest numbers, and failing that the densest weights, whose sums stay exact."""
    sizes = _Sizes(_largest_whole(data_format), _largest_whole(weight_format), 1.0, modulus, depth)
    while sizes.one_sided_sum >= 2**_EXACT_SUM_BITS:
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
    """Exponents that keep every such number normal and exact."""
    return (-3, 0) if fmt == HIFLOAT8 else (-6, 4)


def _unit(fmt: Format) -> float:
    """What a product of two ones is worth."""
    return math.ldexp(1, sum(_shift_range(fmt)))


def _mean_square(reach: int) -> float:
    return reach * (reach + 1) / 3


def _between(stream: Stream, index: Array, low: int, high: int) -> Array:
    return stream.below(index, high - low + 1).astype(np.int32) + low
