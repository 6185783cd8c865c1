"""Faults in the Cube's accumulators."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ascend_sim.chips.chip import Chip
from ascend_sim.chips.designs import AccumulatorDesign
from ascend_sim.datapath.accumulate import float_sum as float_accumulator
from ascend_sim.datapath.accumulate import model as stages
from ascend_sim.datapath.accumulate import scaled_sum
from ascend_sim.datapath.accumulate.model import K0, Matrices, Tile
from ascend_sim.datapath.fault import UnitFault, after, before, runs
from ascend_sim.datapath.stages import Replacements
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import BFLOAT16, FLOAT16, FLOAT32, INT32, Format
from ascend_sim.numbers.rounding import leading_power, nearest

_INTEGERS = runs(stages.write_integer)
_LOW, _HIGH = INT32.integer_range


def wrapped(integers: Array, bits: int) -> Array:
    return (integers + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def _narrow(bits: int) -> UnitFault:
    changed = before(stages.write_integer, lambda c, _: wrapped(c, bits))
    return UnitFault(f"accumulator_{bits}_bits", f"the integer accumulator wraps at {bits} bits", changed)


def _block_sum(change: Callable[[Array, Array], Array]) -> Replacements:
    """`change` takes c and the sum of K0 products, and gives the new c."""

    def add_blocks(c: Array, sums: Array, _: str) -> Array:
        for block_sum in sums:
            c = change(c, block_sum)
        return c.astype(np.int64)

    return {
        stages.sum_integer_block: lambda a, b: np.array(
            [stages.sum_integer_block.correct(a[k : k + K0], b[k : k + K0]) for k in range(0, len(a), K0)]
        ),
        stages.add_integer_block: add_blocks,
    }


def _largest_product_wraps(total: Array, a: Array, b: Array) -> Array:
    return total - 2**15 * stages.sum_integer_block.correct((a == -128) * 1.0, (b == -128) * 1.0)


def _float_step(step: str, stage: Any, fmt: Format) -> UnitFault:
    changed = after(stage, lambda values, *_: nearest(values, fmt))
    return UnitFault(f"{step}_in_{fmt}", f"float {step} rounded to {fmt}", changed)


def _bias_last(c: Array, *arguments: Any) -> Array:
    return nearest(stages.sum_floats.correct(np.zeros(c.shape), *arguments) + c, FLOAT32)


def _chain_then_bias(c: Array, matrices: Matrices, tile: Tile, _: Chip) -> Array:
    total = np.zeros(c.shape)
    for block in stages.blocks_of(matrices, tile, c.shape, K0):
        for products in float_accumulator.multiply(block.a, block.b):
            total = nearest(total + products, FLOAT32)
    return total if matrices.bias is None else nearest(total + c, FLOAT32)


def _split(parts: int) -> UnitFault:
    def summed_apart(c: Array, matrices: Matrices, tile: Tile, chip: Chip) -> Array:
        step, total = -(-matrices.depth // parts), None
        for start in range(0, matrices.depth, step):
            part = stages.sum_floats.correct(
                c if total is None else np.zeros(c.shape), _part(matrices, start, step), tile, chip
            )
            total = part if total is None else nearest(total + part, FLOAT32)
        return c if total is None else total

    description = f"K split in {parts}, and the parts' sums added in float32"
    return UnitFault(f"k_split_in_{parts}", description, {stages.sum_floats: summed_apart}, needs_known_design=True)


def _part(matrices: Matrices, start: int, length: int) -> Matrices:
    first, last = np.searchsorted(matrices.k, [start, start + length])

    def fetch(tile: Tile, lanes: slice) -> tuple[Array, Array]:
        return matrices.fetch(tile, slice(first + lanes.start, first + lanes.stop))

    return matrices._replace(k=matrices.k[first:last] - start, depth=min(length, matrices.depth - start), fetch=fetch)


def _clamp(name: str, description: str, limit: Callable[[Array], Array]) -> UnitFault:
    """`limit` takes the exact sum, wherever the chip clamps."""
    changed = {
        stages.add_integer_block: lambda c, block, mode: limit(c + block) if mode == "clamp_each_block" else c + block,
        **before(stages.write_integer, lambda c, mode: limit(c) if mode == "clamp_at_end" else c),
    }
    return UnitFault(f"accumulator_{name}", f"the integer accumulator {description}", changed, _INTEGERS)


def _overflow_gives(below: int | None, above: int | None) -> Callable[[Array], Array]:
    """None wraps."""
    return lambda c: np.select(
        [c < _LOW, c > _HIGH], [wrapped(c, 32) if end is None else end for end in (below, above)], c
    )


def _floored(design: AccumulatorDesign) -> AccumulatorDesign:
    return replace(design, lost_bits="floor")


def _joined_floored(*terms: str) -> Replacements:
    """Of the two terms that are cut as they join, "c" or the block's sum "g"."""

    def change(total: Array, c: Array, products: Array, _: Any, formats: tuple[Format, Format], chip: Chip) -> Array:
        design, cut = chip.accumulator(formats[0]), float_accumulator.cut
        top = float_accumulator.largest_power(products)
        if design.join not in ("windowed", "separate") or float_accumulator.splits(formats[0], chip):
            return total
        g = float_accumulator.sum_products.correct(products, top, design)
        if design.join == "separate":
            g = cut(g, top := leading_power(g), design)
        top, values = np.maximum(top, leading_power(c)), {"c": c, "g": g}
        lost = sum(cut(values[term], top, design) - cut(values[term], top, _floored(design)) for term in terms)
        return np.where(np.isfinite(total), total - lost, total)

    return after(float_accumulator.add_block, change)


def _sum_floored(products: Array, top: Array, design: AccumulatorDesign) -> Array:
    return float_accumulator.sum_products.correct(products, top, _floored(design))


# Named as causes, but no holes in coverage: they may change only sums that an open question leaves unsettled.
NEAR_MISSES = (
    _clamp("clamps_symmetrically", "clamps an overflow at -(2^31 - 1), not -2^31", _overflow_gives(-_HIGH, _HIGH)),
    _clamp("never_holds_least", "keeps every sum within +-(2^31 - 1)", lambda c: np.clip(c, -_HIGH, _HIGH)),
    _clamp("clamps_one_short", "clamps an overflow at 2^31 - 2, not 2^31 - 1", _overflow_gives(_LOW, _HIGH - 1)),
    _clamp("clamps_only_above", "clamps an overflow upward, but wraps one downward", _overflow_gives(None, _HIGH)),
    _clamp("clamps_only_below", "clamps an overflow downward, but wraps one upward", _overflow_gives(_LOW, None)),
    _clamp("clamps_to_wrong_end", "clamps an overflow to the wrong end", _overflow_gives(_HIGH, _LOW)),
    _clamp("clamps_to_largest", "clamps an overflow of either sign to 2^31 - 1", _overflow_gives(_HIGH, _HIGH)),
    _clamp("clamps_to_least", "clamps an overflow of either sign to -2^31", _overflow_gives(_LOW, _LOW)),
    *(
        UnitFault(f"{name}_floored", f"{what} is floored as it is aligned, and not cut toward zero", changed)
        for name, what, changed in (
            ("products", "each float product", {float_accumulator.sum_products: _sum_floored}),
            ("block_sum", "the sum of a block of float products", _joined_floored("g")),
            ("accumulator", "the float accumulator", _joined_floored("c")),
            ("joined_terms", "each of the float accumulator and a block's sum", _joined_floored("c", "g")),
        )
    ),
)

FAULTS = (
    UnitFault(
        "bias_added_last",
        "the bias added last, in float32, and not as the accumulator's first value",
        {stages.sum_floats: _bias_last},
        needs_known_design=True,
    ),
    UnitFault(
        "script_chain_then_bias",
        "one product at a time added in float32, and the bias last, as in the vendor's golden scripts and CPU model",
        {stages.sum_floats: _chain_then_bias, stages.sum_scaled: _chain_then_bias},
        needs_known_design=True,
    ),
    *map(_split, (2, 4)),
    *map(_narrow, (16, 24, 31)),
    UnitFault(
        "integer_sum_in_float32",
        "integer products summed in float32, as in the vendor's convolution script",
        {
            **_block_sum(lambda c, block: nearest(c + block * 1.0, FLOAT32)),
            **after(stages.initial_accumulator, lambda c, *_: nearest(c, FLOAT32)),
        },
        _INTEGERS,
    ),
    UnitFault(
        "block_sum_19_bits",
        "the sum of a block's 32 products wraps at 19 bits",
        _block_sum(lambda c, block: c + wrapped(block, 19)),
        _INTEGERS,
    ),
    UnitFault(
        "carry_lost_at_bit_16",
        "the integer accumulator loses its carry into bit 16",
        _block_sum(lambda c, block: wrapped(c + block - (c % 2**16 + block % 2**16 >> 16 << 16), 32)),
        _INTEGERS,
    ),
    UnitFault(
        "largest_product_wraps",
        "the product -128 x -128 comes out negative",
        after(stages.sum_integer_block, _largest_product_wraps),
        _INTEGERS,
    ),
    UnitFault(
        "a_read_unsigned",
        "integer A (a convolution's filter) read as unsigned",
        {stages.read_a: lambda codes, _: codes * 1.0},
        _INTEGERS,
    ),
    UnitFault(
        "b_read_unsigned",
        "integer B (a convolution's x) read as unsigned",
        {stages.read_b: lambda codes, _: codes * 1.0},
        _INTEGERS,
    ),
    *(_float_step("products", float_accumulator.multiply, fmt) for fmt in (FLOAT16,)),
    *(_float_step("sums", float_accumulator.round_result, fmt) for fmt in (FLOAT16, BFLOAT16)),
    UnitFault(
        "mx_pair_swapped",
        "the two scales of each pair of blocks swapped",
        before(scaled_sum.unpair, lambda scale, _: scale[..., ::-1]),
    ),
    UnitFault(
        "mx_first_scale_for_pair",
        "both blocks of a pair take the first one's scale",
        before(scaled_sum.unpair, lambda scale, _: scale[..., [0, 0]]),
    ),
    UnitFault(
        "mx_scales_dropped",
        "the scales dropped: the Cube multiplies the bare operands",
        after(scaled_sum.read_scale, lambda scales, _: np.ones_like(scales)),
    ),
    UnitFault(
        "mx_scale_nan_read_as_number",
        "the Cube reads the scale code 0xFF as the number 2^128, and not as NaN",
        after(scaled_sum.read_scale, lambda scales, _: np.nan_to_num(scales, nan=2.0**128)),
        question="runtime_saturation",
    ),
    UnitFault(
        "mx_scale_bias_128",
        "the Cube reads a scale code with a bias of 128",
        after(scaled_sum.read_scale, lambda scales, _: scales / 2),
    ),
    UnitFault(
        "mx_scale_code_0_is_zero",
        "the Cube reads the scale code 0 as zero, as a cast to bfloat16 does, and not as 2^-127",
        after(scaled_sum.read_scale, lambda scales, codes: scales * (codes != 0)),
    ),
    UnitFault(
        "mx_operands_scaled_in_float32",
        "each operand scaled in float32, where it can overflow, as by a script that dequantizes first",
        after(scaled_sum.apply_scale, lambda values, *_: nearest(values, FLOAT32)),
    ),
)
