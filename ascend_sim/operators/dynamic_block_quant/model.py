"""DynamicBlockQuant: one scale for each block, from its largest magnitude, and each element over that scale."""

from dataclasses import dataclass

import numpy as np

from ascend_sim.chips.questions import Readings
from ascend_sim.datapath.alu import model as alu
from ascend_sim.datapath.convert.model import quantize, saturate
from ascend_sim.datapath.convert.screen import near_a_boundary
from ascend_sim.datapath.forked import Signal
from ascend_sim.datapath.group import model as group
from ascend_sim.datapath.paths import Datapath
from ascend_sim.datapath.stages import stage
from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.numbers.formats import FLOAT32, Format
from ascend_sim.numbers.rounding import nearest, patch
from ascend_sim.numbers.values import decode, float_codes

magnitude_bits = group.magnitudes.as_step("block_quant.magnitude_bits")
block_maximum = group.maximum.as_step("block_quant.block_maximum", "The largest code in each block.")
spread_over_blocks = group.repeat.as_step("block_quant.spread_over_blocks")
widen = alu.widen.as_step("block_quant.widen")
divide_maximum = alu.quotient.as_step("block_quant.divide_maximum", "amax / F.")
divide_cap = alu.quotient.as_step("block_quant.divide_cap", "1 / min_scale: despite its name, it limits the scale.")
divide_elements = alu.quotient.as_step("block_quant.divide_elements", "x / scale.")
multiply_maximum = alu.product.as_step("block_quant.multiply_maximum", "amax times the float32 nearest to 1 / F.")
multiply_elements = alu.product.as_step("block_quant.multiply_elements", "x times the multiplier, as a float32.")
convert = saturate.as_step("block_quant.convert")


@dataclass(frozen=True)
class BlockQuantPlan:
    source: Format
    target: Format
    block_rows: int
    block_cols: int
    full_scale: int  # F: what a block's largest magnitude is mapped to
    min_scale_bits: int  # float32

    def block(self, rank: int) -> Shape:
        return (1, self.block_rows, self.block_cols)[-rank:]


def quantize_blocks(dp: Datapath, plan: BlockQuantPlan, x: Array) -> dict[str, Signal]:
    divides = dp.features.block_quant.method == "divide"
    amax_codes = block_maximum(magnitude_bits(x, plan.source), plan.block(x.ndim))
    scale, factor = scale_and_factor(dp, plan, widen(amax_codes, plan.source))
    factors = group.spread(dp, factor, x.shape, plan.block(x.ndim), spread_over_blocks)
    codes, near = dp.focus(lambda: near_a_boundary(x, plan.source, factors, divides, plan.target), x, factors)
    scaled = scale_elements(dp, dp.each(lambda _, each: widen(each, plan.source), codes), near)
    return {
        "y": quantize(dp, scaled, plan.target, convert),
        "scale": dp.each(
            lambda readings, s, amax: write_scale(s, amax, plan.source, readings.scale_nan_code), scale, amax_codes
        ),
    }


def scale_and_factor(dp: Datapath, plan: BlockQuantPlan, amax: Array) -> tuple[Signal, Signal]:
    """Each block's scale, and what its elements are divided or multiplied by."""
    min_scale, full_scale = (
        decode(np.array([plan.min_scale_bits], np.uint32), FLOAT32),
        np.array([float(plan.full_scale)]),
    )
    if dp.features.block_quant.method == "divide":
        scale = alu.divide(dp, amax, full_scale, divide_maximum)
        scale = dp.each(lambda _, *both: apply_cap(*both), scale, alu.divide(dp, np.ones(1), min_scale, divide_cap))
        return scale, scale
    scale = alu.multiply(dp, amax, nearest(1 / full_scale, FLOAT32), multiply_maximum)
    multiplier = dp.each(lambda readings, each: invert_maximum(each, full_scale, readings), amax)
    if not min_scale[0] > 0:
        return scale, multiplier
    # A positive min_scale caps an infinite scale too. NaN stays NaN.
    cap = nearest(1 / min_scale, FLOAT32)
    return dp.each(lambda _, each: np.minimum(each, cap), scale), dp.each(
        lambda _, each: np.maximum(each, min_scale), multiplier
    )


def scale_elements(dp: Datapath, x: Signal, factors: Signal) -> Signal:
    if dp.features.block_quant.method == "divide":
        return alu.divide(dp, x, factors, divide_elements)
    return alu.multiply(dp, x, factors, multiply_elements)


@stage("block_quant.apply_cap")
def apply_cap(scale: Array, cap: Array) -> Array:
    """Only a finite scale is capped. A NaN cap gives NaN."""
    return np.where(np.isfinite(scale), np.minimum(scale, cap), scale)


@stage("block_quant.invert_maximum")
def invert_maximum(amax: Array, full_scale: Array, readings: Readings) -> Array:
    """(1 / amax) x F, in two roundings."""
    return nearest(alu.quotient(np.ones(1), amax, False, readings) * full_scale, FLOAT32)


@stage("block_quant.write_scale")
def write_scale(scale: Array, amax_codes: Array, source: Format, nan_code: str) -> Array:
    """The scale's float32 code."""
    codes = float_codes(scale, FLOAT32)
    if nan_code == "all_ones":
        return codes
    payload = amax_codes.astype(np.uint32) % 2**source.fraction_bits
    widened = float_codes(np.array([np.inf]), FLOAT32) + payload * 2 ** (FLOAT32.fraction_bits - source.fraction_bits)
    return patch(codes, np.isnan(decode(amax_codes, source)), widened)
