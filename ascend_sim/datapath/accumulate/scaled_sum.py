"""MmadMx's accumulator. Its operands come scaled: that is exact in float64, and a power of two commutes with a cut."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ascend_sim.chips.designs import AccumulatorDesign
from ascend_sim.chips.questions import Readings
from ascend_sim.datapath.accumulate.float_sum import Block, cut, largest_power, multiply, sum_products, unit_below
from ascend_sim.datapath.stages import stage
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import E8M0, FLOAT32, Format
from ascend_sim.numbers.rounding import flush, leading_power, patch, to_multiple
from ascend_sim.numbers.values import decode

DESIGN = AccumulatorDesign()  # as it was measured; no profile's accumulators reach it
LANES_PER_SCALE = 32
_OVERFLOW = math.ldexp(1, 128)


def lanes_per_block(operand: Format, readings: Readings) -> int:
    return LANES_PER_SCALE * (2 if operand.bits == 4 and readings.mx_float4_blocks == "in_pairs" else 1)


@stage("mx_accumulator.unpair")
def unpair(scale: Array, axis: int) -> Array:
    """Entry (p, e) of a paired scale is that of block 2p + e."""
    moved = np.moveaxis(scale, axis - 1, -2)
    return np.moveaxis(moved.reshape(*moved.shape[:-2], -1), -1, axis)


@stage("mx_accumulator.read_scale")
def read_scale(codes: Array) -> Array:
    """A block's power of two. The code 0 is 2^-127, and 0xFF is NaN."""
    return decode(codes, E8M0)


@stage("mx_accumulator.apply_scale")
def apply_scale(values: Array, scales: Array) -> Array:
    """Exact, and with no limit on the exponent."""
    return values * scales


def add_scaled_blocks(c: Array, blocks: Iterable[Block], readings: Readings) -> Array:
    for block in blocks:
        c = judge_range(add_block(c, multiply(block.a, block.b), readings), readings.mx_overflow != "judged_at_end")
    return _overflowed(c)


@stage("mx_accumulator.add_block")
def add_block(c: Array, products: Array, readings: Readings) -> Array:
    """c plus one block of scaled products, to 24 bits. A sum that is exactly zero is +0."""
    design = replace(DESIGN, lost_bits="floor" if readings.mx_opposite_signs == "floor" else "trunc")
    top, rounds = largest_power(products), readings.mx_carry == "rounded"
    g = sum_products(products, top, design)
    if not rounds:
        g = cut(g, leading_power(g), design)
        top = leading_power(g)
    g = patch(g, ~np.isfinite(g), products.sum(axis=0))  # An infinity or NaN follows the IEEE sum.
    g = _overflowed(g) if readings.mx_overflow == "block_too" else g
    top = np.maximum(top, leading_power(c))
    total = cut(c, top, design) + cut(g, top, design) + 0.0
    total = to_multiple(total, unit_below(leading_power(total), design.result_bits), "rint" if rounds else "trunc")
    return patch(total, ~np.isfinite(c + g), c + g)


@stage("mx_accumulator.judge_range")
def judge_range(c: Array, overflows: bool) -> Array:
    """Below 2^-126, c becomes a zero of its sign. From 2^128 on it becomes an infinity."""
    return flush(_overflowed(c) if overflows else c, FLOAT32)


def _overflowed(values: Array) -> Array:
    return patch(values, np.abs(values) >= _OVERFLOW, values * np.inf)
