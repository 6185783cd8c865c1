"""DynamicQuant and DynamicQuantV2: a scale, and perhaps an offset, from the extremes of each group."""

from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from ascend_sim.chips.questions import Readings
from ascend_sim.datapath.alu import model as alu
from ascend_sim.datapath.alu.instructions import Alu, difference, float_output, narrowed, vector_unit
from ascend_sim.datapath.alu.quantizer import quantize
from ascend_sim.datapath.convert.model import nearest_mode
from ascend_sim.datapath.forked import Signal
from ascend_sim.datapath.group.model import Extreme, extreme
from ascend_sim.datapath.group.tiles import part_of, tiled
from ascend_sim.datapath.paths import Datapath
from ascend_sim.datapath.stages import stage
from ascend_sim.numbers.boxes import Box, box_shape, boxes
from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.numbers.formats import FLOAT32, FLOAT64, HIFLOAT8, Format
from ascend_sim.numbers.rounding import largest_finite, nearest

Kernel: TypeAlias = Literal["short", "middle", "long"]

SLICE = 10_240  # the columns that A2's long kernel reduces at a time
OVERLOOKS_FROM, LANES = 16_448, 64
LEAST_SCALE = nearest(np.array([1e-12]), FLOAT32)  # of A2's asymmetric kernel
_TILE = 16 * SLICE
_LARGEST = largest_finite(FLOAT32)
# A2's longest rows: short, short if symmetric and a multiple of 8, middle. Without smooth_scales, then with them.
_LIMITS = {
    "reserved": ((15_024, 16_320, 17_744), (10_272, 12_736, 11_488)),
    "whole": ((15_040, 16_320, 17_776), (10_288, 12_800, 11_504)),
}

smoothen = alu.product.as_step("dynamic_quant.smoothen", "x times its smooth scale, as a float32.")
multiply_extent = alu.product.as_step("dynamic_quant.multiply_extent", "amax times 1 / F, or hi - lo times 1 / R.")
subtract_top = difference.as_step("dynamic_quant.subtract_top", "The offset: F - hi / scale.")
write_scale = narrowed.as_step("dynamic_quant.write_scale", "The scale's float32 code.")


@dataclass(frozen=True)
class DynamicQuantPlan:
    source: Format
    target: Format
    symmetric: bool
    quant_mode: str
    full_scale: float  # F: what a group's largest element maps to

    @property
    def span(self) -> float:
        """R: from what a group's smallest element maps to, up to F."""
        return 2 * self.full_scale + (not self.target.is_float)

    def long_axis(self, rank: int) -> int:
        """That of smooth_scales."""
        return rank - 1 - (self.quant_mode == "perchannel")

    def group(self, shape: Shape) -> Shape:
        along = self.long_axis(len(shape))
        return tuple(size if axis == along or self.quant_mode == "pertensor" else 1 for axis, size in enumerate(shape))


class Data(NamedTuple):
    plan: DynamicQuantPlan
    x: Array  # codes
    smooth: Array | None  # codes, at the rank of x

    @property
    def tile(self) -> Shape:
        return box_shape(self.x.shape, (1,) * self.x.ndim, _TILE, self.plan.long_axis(self.x.ndim))

    def widened(self, box: Box) -> list[Array]:
        """x, and the smooth scales if there are any."""
        return [alu.widen(part_of(each, box), self.plan.source) for each in (self.x, self.smooth) if each is not None]

    def kernel(self, readings: Readings) -> Kernel:
        """A2's. The buffer's size is asked only for the lengths that it decides."""
        found = {
            size: a2_kernel(self.x.shape[-1], self.smooth is not None, self.plan.symmetric, size) for size in _LIMITS
        }
        return found["reserved" if found["reserved"] == found["whole"] else readings.quantizer_buffer]


class Scaling(NamedTuple):
    scale: Signal
    offset: "Signal | None" = None
    multiplier: "Signal | None" = None  # without one, the elements are divided by the scale


def a2_kernel(length: int, smooth: bool, symmetric: bool, buffer: str = "reserved") -> Kernel:
    short, aligned, middle = _LIMITS[buffer][smooth]
    if length <= (aligned if symmetric and length % 8 == 0 else short):
        return "short"
    return "middle" if length <= middle else "long"


def quantize_groups(dp: Datapath, data: Data) -> dict[str, Signal]:
    target, on_a2 = data.plan.target, dp.features.kernel_family == "a2"
    scaling = (on_950 if not on_a2 else _symmetric_on_a2 if data.plan.symmetric else _asymmetric_on_a2)(dp, data)

    def elements(box: Box) -> Signal:
        scale, offset, multiplier = (
            each if each is None else dp.moved(each, partial(part_of, box=box)) for each in scaling
        )
        x, *smooth = data.widened(box)
        if multiplier is None:
            return quantize(dp, x, target, nearest_mode(target), smooth, scale, offset)
        return quantize(dp, x, target, nearest_mode(target), [*smooth, multiplier], offset=offset)

    outputs = {"y": tiled(data.x.shape, data.tile, elements)}
    outputs["scale"] = float_output(dp, scaling.scale, FLOAT32, step=write_scale)
    return outputs | ({} if scaling.offset is None else {"offset": float_output(dp, scaling.offset, FLOAT32)})


@stage("dynamic_quant.scaling_on_950")
def on_950(dp: Datapath, data: Data) -> Scaling:
    """The scale is a product with the float32 nearest to 1 / F or 1 / R."""
    plan, unit = data.plan, vector_unit(dp)
    top = np.array([plan.full_scale if plan.symmetric else plan.span])
    inverse = alu.divide_scalars(dp, np.ones(1), top) if plan.target == HIFLOAT8 else nearest(1 / top, FLOAT32)
    if plan.symmetric:
        return Scaling(unit.multiply(_extremes(dp, data, "amax"), inverse, multiply_extent))
    hi, lo = _extremes(dp, data, "hi"), _extremes(dp, data, "lo")
    scale = unit.multiply(unit.subtract(hi, lo), inverse, multiply_extent)
    return Scaling(scale, unit.subtract(np.array([plan.full_scale]), alu.divide_precisely(dp, hi, scale), subtract_top))


def _symmetric_on_a2(dp: Datapath, data: Data) -> Scaling:
    amax, top = _extremes(dp, data, "amax"), np.array([data.plan.full_scale])

    def invert(readings: Readings, each: Array) -> Array:
        if data.kernel(readings) == "long":
            return alu.scalar_quotient(top, each, readings)
        return alu.quotient(top, each, False, readings)

    def stored(readings: Readings, each: Array, multiplier: Array) -> Signal:
        if data.kernel(readings) == "short" and readings.short_scale == "product":
            return vector_unit(dp.under(readings)).multiply(each, nearest(1 / top, FLOAT32), multiply_extent)
        return alu.scalar_quotient(np.ones(1), multiplier, readings)

    multiplier = dp.each(invert, amax)
    return Scaling(dp.each(stored, amax, multiplier), multiplier=multiplier)


def _asymmetric_on_a2(dp: Datapath, data: Data) -> Scaling:
    plan, ieee, hi, lo = data.plan, Alu(dp), _extremes(dp, data, "hi"), _extremes(dp, data, "lo")
    scale = dp.each(lambda _, t: floor_scale(t), alu.divide_scalars(dp, ieee.subtract(hi, lo), np.array([plan.span])))
    offset = ieee.subtract(np.array([plan.full_scale]), alu.divide_scalars(dp, hi, scale), subtract_top)
    return Scaling(scale, offset, alu.divide_scalars(dp, np.ones(1), scale))


def _extremes(dp: Datapath, data: Data, which: Extreme) -> Signal:
    return dp.whole(lambda readings: find_extremes(dp.under(readings), data, which))


@stage("dynamic_quant.find_extremes")
def find_extremes(dp: Datapath, data: Data, which: Extreme) -> Array:
    """Each group's amax, hi or lo, as its kernel finds it."""
    plan, shape, readings = data.plan, data.x.shape, dp.chip.readings
    kernel, group = data.kernel(readings) if dp.features.kernel_family == "a2" else None, plan.group(shape)
    block = (*group[:-1], SLICE) if kernel == "long" else tuple(map(min, group, data.tile))
    overlooks = kernel == "middle" and plan.symmetric and shape[-1] >= OVERLOOKS_FROM
    found = np.empty(_blocks(shape, block))
    for box in boxes(shape, data.tile):
        codes, fmt = data.x[box], plan.source
        if data.smooth is not None:
            x, smooth = data.widened(box)
            codes, fmt = np.asarray(vector_unit(dp).multiply(x, smooth, smoothen)).view(np.uint64), FLOAT64
        if overlooks and readings.overlooked_group == "present":
            codes = codes * (np.arange(shape[-1]) // LANES != shape[-1] // LANES - 1)
        within = tuple(slice(cut.start // step, -(-cut.stop // step)) for cut, step in zip(box, block, strict=True))
        found[within] = extreme(which, codes, fmt, block)
    if kernel == "long":
        return fold_slices(found, which)
    if block != group:
        found = extreme(which, found.view(np.uint64), FLOAT64, _blocks(group, block))
    if plan.quant_mode == "pertensor" and not plan.symmetric:  # its search starts from the far end of float32
        return np.maximum(found, -_LARGEST) if which == "hi" else np.minimum(found, _LARGEST)
    return found


def _blocks(shape: Shape, block: Shape) -> Shape:
    return tuple(-(-size // step) for size, step in zip(shape, block, strict=True))


@stage("dynamic_quant.fold_slices")
def fold_slices(slices: Array, which: Extreme) -> Array:
    """A row's extreme from those of its slices, by plain comparisons. So a NaN is forgotten, unless it comes last."""
    kept = np.full(slices.shape[:-1], _LARGEST if which == "lo" else -_LARGEST)
    for each in np.moveaxis(slices, -1, 0):
        kept = np.where(kept > each, each, kept) if which == "lo" else np.where(kept > each, kept, each)
    return kept[..., np.newaxis]


@stage("dynamic_quant.floor_scale")
def floor_scale(scale: Array) -> Array:
    """At least 1e-12, which NaN becomes too."""
    return np.where(scale > LEAST_SCALE, scale, LEAST_SCALE)
