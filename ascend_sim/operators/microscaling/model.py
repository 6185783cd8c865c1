"""MX quantization: each block shares a power of two, which its largest magnitude decides."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ascend_sim.datapath.alu import model as alu
from ascend_sim.datapath.alu.instructions import Alu, float_output, vector_flushes
from ascend_sim.datapath.convert.model import SATURATING, to_float
from ascend_sim.datapath.forked import Forked, Signal
from ascend_sim.datapath.group import model as group
from ascend_sim.datapath.paths import Datapath
from ascend_sim.datapath.scale import power
from ascend_sim.datapath.stages import stage
from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.numbers.formats import BFLOAT16, FLOAT32, Format
from ascend_sim.numbers.paired import MX_BLOCK, from_paired, to_paired, with_spare_slot
from ascend_sim.numbers.rounding import largest_finite, nearest, smallest_normal
from ascend_sim.numbers.values import decode, sign_bit

_TINY = smallest_normal(FLOAT32)

multiply_maximum = alu.product.as_step("mx.multiply_maximum", "amax times the float32 nearest to 1 / the limit.")
multiply_elements = alu.product.as_step("mx.multiply_elements", "x times its block's power of two, as a float32.")


@dataclass(frozen=True)
class MxPlan:
    source: Format
    target: Format
    axis: int  # from 0
    blocksize: int = MX_BLOCK
    round_mode: str = "rint"
    rule: Literal["exponent", "ceiling", "threshold", "product"] = "exponent"  # how amax gives the scale
    limit: float = 0.0  # what amax may come out as, under all but the first rule
    least_maximum: float = 0.0

    def block(self, rank: int) -> Shape:
        return tuple(self.blocksize if axis == self.axis else 1 for axis in range(rank))

    @property
    def emax(self) -> int:
        return math.frexp(largest_finite(self.target))[1] - 1


def quantize(dp: Datapath, plan: MxPlan, x: Array) -> dict[str, Signal]:
    block = plan.block(x.ndim)
    amax = group.maximum(group.magnitudes(x, plan.source), block)
    # A spare slot holds the code of a block of zeros.
    codes = _scale_codes(dp, plan, with_spare_slot(amax, plan.axis))
    used = dp.moved(codes, lambda each: each[tuple(map(slice, amax.shape))])
    multipliers = dp.each(lambda _, each: power.invert(each, plan.rule in ("exponent", "threshold")), used)
    step = multiply_in_bfloat16 if plan.source == BFLOAT16 else multiply_elements
    spread = group.spread(dp, multipliers, x.shape, block)
    near, factors = dp.focus(lambda: _may_flush(x, plan.source, multipliers, block), x, spread)
    products = Alu(dp, vector_flushes).multiply(_widened(dp, near, plan.source), factors, step)
    return {
        "y": dp.each(lambda _, each: convert(each, plan.target, plan.round_mode), products),
        "mxscale": dp.moved(codes, lambda each: to_paired(each, plan.axis)),
    }


def _scale_codes(dp: Datapath, plan: MxPlan, amax_codes: Array) -> Signal:
    if plan.rule == "threshold":
        short = power.shorten_maximum(amax_codes, plan.source, plan.axis == amax_codes.ndim - 1)
        return power.from_threshold(short, plan.emax, plan.limit)
    amax = alu.widen(amax_codes, plan.source)
    if plan.rule == "exponent":
        return power.from_exponent(amax, plan.emax)
    reciprocal = nearest(np.array([1 / plan.limit]), FLOAT32)
    scale = Alu(dp, vector_flushes).multiply(raise_maximum(amax, plan.least_maximum), reciprocal, multiply_maximum)
    return dp.each(lambda _, each: power.round_up(each, plan.rule == "ceiling"), scale)


def dequantize(dp: Datapath, plan: MxPlan, x: Array, mxscale: Array) -> dict[str, Signal]:
    """The kernel multiplies a 4-bit float in bfloat16. That product is exact, and overflows where float32's does."""
    scales = power.widen(from_paired(mxscale, plan.axis)[..., : -(-x.shape[-1] // MX_BLOCK)])
    spread = group.repeat(scales, x.shape, plan.block(x.ndim))
    products = Alu(dp, vector_flushes).multiply(alu.widen(x, plan.source), spread, multiply_elements)
    if plan.target == FLOAT32 or (plan.target == BFLOAT16 and plan.source.is_packed):
        return {"y": float_output(dp, products, plan.target)}
    y = dp.each(lambda _, each: convert(each, plan.target, "rint"), products)
    return {"y": y if plan.source.is_packed else dp.each(lambda _, each: merge_registers(each, plan.target), y)}


@stage("mx.raise_maximum")
def raise_maximum(amax: Array, least: float) -> Array:
    """To max_low_bound, unless the block is all zeros."""
    return np.where(amax == 0, amax, np.maximum(amax, least))


@stage("mx.multiply_in_bfloat16")
def multiply_in_bfloat16(x: Array, multipliers: Array) -> Array:
    """x times its block's power of two, as a bfloat16."""
    return nearest(x * multipliers, BFLOAT16)


@stage("mx.convert")
def convert(values: Array, fmt: Format, round_mode: str) -> Array:
    """One saturating rounding, in which NaN gives +0."""
    return to_float(values, fmt, round_mode, SATURATING)


@stage("mx.merge_registers")
def merge_registers(codes: Array, fmt: Format) -> Array:
    """An addition of +0, which turns -0 into +0."""
    return codes * (codes != sign_bit(fmt))


def _widened(dp: Datapath, codes: Signal, fmt: Format) -> Signal:
    return dp.each(lambda _, each: alu.widen(each, fmt), codes)


def _may_flush(x: Array, source: Format, multipliers: Signal, block: Shape) -> Array:
    """The flat indices at which an element, its multiplier or their product may be subnormal."""
    forked = Forked.of(multipliers).flattened()
    is_steady = (forked.table >= _TINY) & (forked.questions() == 0)
    least_safe = np.where(is_steady, _TINY / np.minimum(forked.table, 1), np.inf).reshape(forked.shape)
    sizes = np.abs(decode(x, source))
    return np.flatnonzero((sizes != 0) & (sizes < group.repeat.correct(least_safe, x.shape, block)))
