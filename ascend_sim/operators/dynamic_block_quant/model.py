"""DynamicBlockQuant: one scale for each block, from its largest magnitude, and each element over that scale."""

import numpy as np

from ascend_sim.dtypes import Array, Shape
from ascend_sim.formats import FLOAT32, Format
from ascend_sim.model.conversion import SATURATING, nearest_mode, to_float, to_integer
from ascend_sim.model.divider import divide, divide_flushing
from ascend_sim.model.rounding import nearest, patch, quietly
from ascend_sim.model.stages import Stage
from ascend_sim.model.values import decode, float_codes, sign_bit
from ascend_sim.plans import BlockQuantPlan
from ascend_sim.questions import Readings


@quietly
def dynamic_block_quant(plan: BlockQuantPlan, x: Array) -> tuple[Array, Array]:
    x = np.ascontiguousarray(x)
    amax_codes = block_maximum(magnitude_bits(x, plan.source), plan.block_rows, plan.block_cols)
    min_scale = decode(np.array([plan.min_scale_bits], np.uint32), FLOAT32)
    method = _by_division if plan.chip.features.block_quant.method == "divide" else _by_reciprocal
    scaled, scale = method(plan, widen(x, plan.source), widen(amax_codes, plan.source), min_scale)
    scale_codes = write_scale(scale, amax_codes, plan.source, plan.chip.readings.scale_nan_code)
    return convert(scaled, plan.target), scale_codes


def _by_division(plan: BlockQuantPlan, x: Array, amax: Array, min_scale: Array) -> tuple[Array, Array]:
    readings = plan.chip.readings
    scale = apply_cap(divide_maximum(amax, plan.full_scale, readings), divide_cap(min_scale, readings))
    spread = spread_over_blocks(scale, x.shape, plan.block_rows, plan.block_cols)
    return divide_elements(x, spread, readings), scale


def _by_reciprocal(plan: BlockQuantPlan, x: Array, amax: Array, min_scale: Array) -> tuple[Array, Array]:
    scale = multiply_maximum(amax, plan.full_scale)
    multiplier = invert_maximum(amax, plan.full_scale, plan.chip.readings)
    scale, multiplier = cap_scale_and_multiplier(scale, multiplier, min_scale)
    return multiply_elements(x, spread_over_blocks(multiplier, x.shape, plan.block_rows, plan.block_cols)), scale


@Stage
def magnitude_bits(codes: Array, fmt: Format) -> Array:
    """The codes without their sign. In their order NaN > inf > every finite value."""
    return codes & codes.dtype.type(sign_bit(fmt) - 1)


@Stage
def block_maximum(magnitudes: Array, block_rows: int, block_cols: int) -> Array:
    """The largest code in each block. A tail block has only the elements that exist."""
    _, rows, cols = magnitudes.shape
    across = np.maximum.reduceat(magnitudes, np.arange(0, cols, block_cols), axis=2)
    return np.maximum.reduceat(across, np.arange(0, rows, block_rows), axis=1)


@Stage
def widen(codes: Array, fmt: Format) -> Array:
    """To float32, exactly."""
    return decode(codes, fmt)


@Stage
def divide_maximum(amax: Array, full_scale: int, readings: Readings) -> Array:
    """amax / F."""
    return divide_flushing(amax, np.array([float(full_scale)]), readings)


@Stage
def divide_cap(min_scale: Array, readings: Readings) -> Array:
    """1 / min_scale: despite its name, min_scale sets an upper limit on the scale."""
    return divide_flushing(np.ones(1), min_scale, readings)


@Stage
def apply_cap(scale: Array, cap: Array) -> Array:
    """Only a finite scale is capped. A NaN cap gives NaN."""
    return np.where(np.isfinite(scale), np.minimum(scale, cap), scale)


@Stage
def spread_over_blocks(per_block: Array, shape: Shape, block_rows: int, block_cols: int) -> Array:
    """Give each element the value of its block."""
    _, rows, cols = shape
    return per_block.take(np.arange(rows) // block_rows, axis=1).take(np.arange(cols) // block_cols, axis=2)


@Stage
def divide_elements(x: Array, scale: Array, readings: Readings) -> Array:
    """x / scale."""
    return divide_flushing(x, scale, readings)


@Stage
def multiply_maximum(amax: Array, full_scale: int) -> Array:
    """amax times the float32 nearest to 1 / F."""
    return nearest(amax * nearest(np.array([1 / full_scale]), FLOAT32), FLOAT32)


@Stage
def invert_maximum(amax: Array, full_scale: int, readings: Readings) -> Array:
    """(1 / amax) x F, in two roundings."""
    return nearest(divide(np.ones(1), amax, readings) * full_scale, FLOAT32)


@Stage
def cap_scale_and_multiplier(scale: Array, multiplier: Array, min_scale: Array) -> tuple[Array, Array]:
    """A positive min_scale caps an infinite scale too. NaN stays NaN."""
    if not min_scale[0] > 0:
        return scale, multiplier
    return np.minimum(scale, nearest(1 / min_scale, FLOAT32)), np.maximum(multiplier, min_scale)


@Stage
def multiply_elements(x: Array, multiplier: Array) -> Array:
    """x times the multiplier, as a float32."""
    return nearest(x * multiplier, FLOAT32)


@Stage
def convert(scaled: Array, fmt: Format) -> Array:
    """One saturating rounding. The kernel's int8 route, by int16 and float16, gives the same."""
    if fmt.is_float:
        return to_float(scaled, fmt, nearest_mode(fmt), SATURATING)
    return to_integer(scaled, fmt, "rint", True)


@Stage
def write_scale(scale: Array, amax_codes: Array, source: Format, nan_code: str) -> Array:
    """The scale's float32 code."""
    codes = float_codes(scale, FLOAT32)
    if nan_code == "all_ones":
        return codes
    payload = amax_codes.astype(np.uint32) % 2**source.fraction_bits
    widened = float_codes(np.array([np.inf]), FLOAT32) + payload * 2 ** (FLOAT32.fraction_bits - source.fraction_bits)
    return patch(codes, np.isnan(decode(amax_codes, source)), widened)
