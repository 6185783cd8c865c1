"""The Cube's float32 accumulator, for every AccumulatorDesign.

A product has at most 48 bits, so it is exact in float64. Terms that were cut to a common unit are whole numbers of that
unit, with at most 32 + 7 fraction bits and 12 bits of carries. So their float64 sum is exact in any order.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ascend_sim.chips.chip import Chip
from ascend_sim.chips.designs import AccumulatorDesign
from ascend_sim.datapath.accumulate.exact_sum import ExactSum
from ascend_sim.datapath.stages import stage
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32, Format
from ascend_sim.numbers.rounding import (
    add_to_odd,
    flush,
    largest_finite,
    leading_power,
    patch,
    smallest_normal,
    to_multiple,
)

_EXTRA_SUM_BITS = 7  # what "after" and "halves" keep of the new sum beyond fraction_bits
_OVERFLOW = math.ldexp(1, 128)
_BELOW_EVERY_TERM = math.ldexp(1, -500)  # stands in for the leading power of zero, which is no unit


class Block(NamedTuple):
    """The lanes that are summed in one step: their k, and operand values (lanes, batch, rows or columns)."""

    k: Array
    a: Array
    b: Array


def add_blocks(c: Array, blocks: Iterable[Block], formats: tuple[Format, Format], chip: Chip) -> Array:
    """Add the blocks, in their order, to c (batch, rows, columns)."""
    design = chip.accumulator(formats[0])
    blocks = (
        Block(k, flush_operands(a, formats[0], design), flush_operands(b, formats[1], design)) for k, a, b in blocks
    )
    if design.join == "exact":
        return round_result(sum_exactly(c, blocks), design)
    for block in blocks:
        if design.join == "exact_block":
            c = round_result(sum_exactly(c, [block]) + 0.0, design)
        elif design.join == "fma":
            for product in multiply(block.a, block.b):
                c = round_result(add_fused(c, product), design)
        else:
            c = round_result(add_block(c, multiply(block.a, block.b), block, formats, chip), design)
    return c


def splits(operand: Format, chip: Chip) -> bool:
    """Whether each product is added as the products of its operands' pieces."""
    return (
        operand == FLOAT32
        and chip.features.float32_operands == "split"
        and chip.accumulator(operand).join == "windowed"
    )


@stage("float_accumulator.flush_operands")
def flush_operands(values: Array, fmt: Format, design: AccumulatorDesign) -> Array:
    """Subnormal operands are kept or flushed."""
    return flush(values, fmt) if design.subnormal_operands == "flushed" else values


@stage("float_accumulator.multiply")
def multiply(a: Array, b: Array) -> Array:
    """The exact products (lanes, batch, rows, columns)."""
    return _outer(a, b)


@stage("float_accumulator.add_block")
def add_block(c: Array, products: Array, block: Block, formats: tuple[Format, Format], chip: Chip) -> Array:
    """c plus one block of products, before the result is rounded. A sum that is exactly zero is +0."""
    design = chip.accumulator(formats[0])
    if design.join == "after":
        products = patch(products, np.abs(products) >= _OVERFLOW, products * np.inf)
    if design.join == "separate":
        total = _join_separate(c, products, design)
    elif design.join == "windowed":
        terms = _products_of_pieces(block, chip.readings.float32_split) if splits(formats[0], chip) else products
        top = largest_power(products if chip.readings.float32_window == "product" else terms)
        total = _join_windowed(c, terms, top, design, chip.readings.window_c)
    else:
        powers = _outer(_operand_power(block.a, formats[0]), _operand_power(block.b, formats[1]))
        if design.join == "aligned":
            total = _join_aligned(c, products, powers, design)
        else:
            total = _join_after(c, products, powers, block.k, design)
    # An infinity or NaN among the terms leaves the total no number. It then follows the IEEE sum.
    special = ~(np.isfinite(total) & np.isfinite(c))
    return np.where(special, c + products.sum(axis=0), total + 0.0) if special.any() else total + 0.0


def _join_separate(c: Array, products: Array, design: AccumulatorDesign) -> Array:
    g = sum_products(products, largest_power(products), design)
    g = cut(g, leading_power(g), design)
    top = leading_power(np.maximum(np.abs(c), np.abs(g)))
    return cut(c, top, design) + cut(g, top, design)


def _join_windowed(c: Array, terms: Array, top: Array, design: AccumulatorDesign, window_c: str) -> Array:
    g = sum_products(terms, top, design)
    top = np.maximum(top, leading_power(c))
    # Two terms that were cut to one unit add exactly. A whole c may lie far below it.
    return cut(c, top, design) + cut(g, top, design) if window_c == "cut" else add_to_odd(c, cut(g, top, design))


def _products_of_pieces(block: Block, a_split: str) -> Array:
    b_pieces = _pieces(block.b, "8_8_8")
    return np.concatenate([multiply(a, b) for a in _pieces(block.a, a_split) for b in b_pieces])


def _pieces(values: Array, split: str) -> list[Array]:
    """Runs of the 24-bit significand, from the top. Each keeps its sign and weight, so they add up to the value."""
    unit, pieces = 2 * np.maximum(leading_power(values), smallest_normal(FLOAT32)), []
    for width in map(int, split.split("_")):
        unit = unit * math.ldexp(1, -width)
        pieces.append(to_multiple(values, unit, "trunc"))
        values = values - pieces[-1]
    return pieces


def largest_power(terms: Array) -> Array:
    return leading_power(np.maximum(terms.max(axis=0, initial=0.0), -terms.min(axis=0, initial=0.0)))


def _join_aligned(c: Array, products: Array, powers: Array, design: AccumulatorDesign) -> Array:
    top = np.maximum(powers.max(axis=0, initial=0.0), _operand_power(c, FLOAT32))
    return cut(c, top, design) + sum_products(products, top, design)


def _join_after(c: Array, products: Array, powers: Array, k: Array, design: AccumulatorDesign) -> Array:
    bits, c_top, products_top = design.fraction_bits, _operand_power(c, FLOAT32), powers.max(axis=0, initial=0.0)
    top = np.maximum(products_top, c_top)
    if design.join == "halves":
        even, odd = (
            sum_products(products[half], powers[half].max(axis=0, initial=0.0), design)
            for half in (k % 2 == 0, k % 2 == 1)
        )
        total = _floor(even, products_top, bits) + _floor(odd, products_top, bits)
        c = np.where(c_top < unit_below(top, bits + 1), 0.0, c)
    else:
        total = sum_products(products, products_top, design)
    total = add_to_odd(total, _floor(c, top, bits))
    return _floor(total, _operand_power(total, FLOAT32), bits + _EXTRA_SUM_BITS)


@stage("float_accumulator.sum_products")
def sum_products(products: Array, top: Array, design: AccumulatorDesign) -> Array:
    """Cut each product to fraction_bits below the power of two `top`, and add them."""
    unit = unit_below(top, design.fraction_bits)
    units = products * (1 / unit)
    (np.trunc if design.lost_bits == "trunc" else np.floor)(units, out=units)
    return units.sum(axis=0) * unit


@stage("float_accumulator.add_fused")
def add_fused(c: Array, product: Array) -> Array:
    """c plus one product, with a sticky bit for what float64 cannot hold."""
    return add_to_odd(c, product)


@stage("float_accumulator.sum_exactly")
def sum_exactly(c: Array, blocks: Iterable[Block]) -> Array:
    """c plus every product, with a sticky bit for what float64 cannot hold."""
    total = ExactSum(c.shape)
    total.add(c[np.newaxis])
    for block in blocks:
        total.add(multiply(block.a, block.b))
    return total.to_odd()


@stage("float_accumulator.round_result")
def round_result(total: Array, design: AccumulatorDesign) -> Array:
    """The new c."""
    kept = design.subnormal_results == "kept"
    top = _operand_power(total, FLOAT32) if kept else leading_power(total)
    c = patch(to_multiple(total, unit_below(top, design.result_bits), design.result_rounding), np.isinf(total), total)
    c = patch(c, np.abs(c) > largest_finite(FLOAT32), c * np.inf)
    c = c if kept else flush(c, FLOAT32)
    return c + 0.0 if design.join == "aligned" else c


def _outer(a: Array, b: Array) -> Array:
    return np.multiply(a[..., :, np.newaxis], b[..., np.newaxis, :], order="C")


def _operand_power(values: Array, fmt: Format) -> Array:
    """2 to the exponent that the format stores, and 0 for a zero. HiFloat8 stores a denormal's true exponent."""
    power = leading_power(values)
    return power if fmt.kind == "tapered" else np.maximum(power, smallest_normal(fmt) * (values != 0))


def unit_below(top: Array, bits: int) -> Array:
    return np.maximum(top, _BELOW_EVERY_TERM) * math.ldexp(1, -bits)


def cut(values: Array, top: Array, design: AccumulatorDesign) -> Array:
    return to_multiple(values, unit_below(top, design.fraction_bits), design.lost_bits)


def _floor(values: Array, top: Array, bits: int) -> Array:
    return to_multiple(values, unit_below(top, bits), "floor")
