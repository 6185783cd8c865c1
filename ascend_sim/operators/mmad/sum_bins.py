"""The bins of the Cube, which mmad and the convolution share: operand codes, lanes, and what the sums do."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from ascend_sim.datapath.accumulate.float_sum import Block
from ascend_sim.datapath.accumulate.intervals import LANES, Floor, sum_bounds
from ascend_sim.datapath.accumulate.model import Matrices, accumulator_format, blocks_of, fractal_depth, tiles
from ascend_sim.numbers.chunks import flat_chunks
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32, INT32, Format
from ascend_sim.numbers.rounding import largest_finite, quietly, smallest_normal
from ascend_sim.numbers.values import decode
from ascend_sim.operators.mmad.dots import EXACT_SUM_BITS, all_values, significant_bits
from ascend_sim.operators.mmad.float_cases import exponent_range
from ascend_sim.operators.mmad.integer_cases import SUM_WIDTHS, product_widths, round_trip_widths
from ascend_sim.stimulus.rounding_bins import SIGNS, by_sign

_TILE_OUTPUTS = 2**15
_SMALL_SUM = 2**11  # a float16 shows every bit of a smaller one
_LONG_INTEGER = 2**24  # a float32 drops the last bit of a larger one
_CANCELLED_BITS = EXACT_SUM_BITS - 2
_NOTHING = np.zeros(0)

# A mask for each corner: first those that have a bin for each sign of the sum, then the others.
_Corners = tuple[dict[str, Array], dict[str, Array]]


def operand_reachable(fmt: Format) -> list[str]:
    return [name for name, members in _operand_classes(all_values(fmt), fmt).items() if members.any()]


def operand_hit(codes: Array, fmt: Format) -> set[str]:
    present = np.zeros(2**fmt.bits, bool)
    for chunk in flat_chunks(codes):
        present[chunk] = True
    return {name for name, members in _operand_classes(all_values(fmt)[present], fmt).items() if members.any()}


def sums_reachable(fmt: Format) -> list[str]:
    """Every corner named here has inputs: widths are named only where products can reach them, and a bias is free."""
    lanes = [_lane(lane) for lane in range(fractal_depth(fmt))]
    ends = [_product_of_ends(a_end, b_end) for a_end in _ends(fmt) for b_end in _ends(fmt)]
    if fmt.is_float:
        signed, plain = _float_corners(_NOTHING, _NOTHING, _NOTHING, _NOTHING, (fmt, fmt))
    else:
        signed, plain = _integer_corners(_NOTHING, _NOTHING, _NOTHING, fmt)
    return [*lanes, *dict.fromkeys(ends), *(f"{corner}, {sign}" for corner in signed for sign in SIGNS), *plain]


@quietly
def sums_hit(matrices: Matrices) -> set[str]:
    found: set[str] = set()
    fmt = matrices.formats[0]
    biases = np.broadcast_to(np.uint32(0) if matrices.bias is None else matrices.bias, matrices.shape)
    for tile in tiles(matrices.shape, _TILE_OUTPUTS):
        bias = decode(biases[tile], accumulator_format(fmt))
        blocks = _noting_products(blocks_of(matrices, tile, bias.shape, LANES), matrices.formats, found)
        found |= _float_sums(bias, blocks, matrices.formats) if fmt.is_float else _integer_sums(bias, blocks, fmt)
    return found


def _operand_classes(values: Array, fmt: Format) -> dict[str, Array]:
    if not fmt.is_float:
        low, high = fmt.integer_range
        return {str(value): values == value for value in (low, low + 1, -1, 0, 1, high)}
    sizes, least = np.abs(values), smallest_normal(fmt)
    classes = {
        "zero": sizes == 0,
        "subnormal": (sizes > 0) & (sizes < least),
        "the smallest normal": sizes == least,
        "the largest finite": sizes == largest_finite(fmt),
        "infinite": np.isinf(values),
    }
    sides = tuple(zip(SIGNS, (~np.signbit(values), np.signbit(values)), strict=True))
    signed = {f"{name}, {sign}": members & side for name, members in classes.items() for sign, side in sides}
    return signed | {"NaN": np.isnan(values)}


def _ends(fmt: Format) -> dict[str, float]:
    if fmt.is_float:
        return {"-largest": -largest_finite(fmt), "largest": largest_finite(fmt)}
    return {str(end): end for end in fmt.integer_range}


def _lane(lane: int) -> str:
    return f"non-zero product in lane {lane}"


def _product_of_ends(one: str, other: str) -> str:
    return f"product {min(one, other)} x {max(one, other)}"


def _noting_products(blocks: Iterable[Block], formats: tuple[Format, Format], found: set[str]) -> Iterator[Block]:
    """The blocks as they come. Every row of a lane meets every column, so its operands alone tell its products."""
    for block in blocks:
        busy = ((block.a != 0).any(axis=2) & (block.b != 0).any(axis=2)).any(axis=1)
        found.update(map(_lane, np.unique(block.k[busy] % fractal_depth(formats[0])).tolist()))
        a_ends, b_ends = (
            {name: (operand == end).any(axis=2) for name, end in _ends(fmt).items()}
            for operand, fmt in zip((block.a, block.b), formats, strict=True)
        )
        found.update(_product_of_ends(a, b) for a in a_ends for b in b_ends if (a_ends[a] & b_ends[b]).any())
        yield block


def _dot(a: Array, b: Array) -> Array:
    return a.transpose(1, 2, 0) @ b.transpose(1, 0, 2)


def _names(corners: _Corners, negative: Array) -> set[str]:
    signed, plain = corners
    return by_sign(signed, negative) | {name for name, mask in plain.items() if mask.any()}


def _integer_sums(bias: Array, blocks: Iterable[Block], fmt: Format) -> set[str]:
    """Partial sums are seen once in each block, so a short excursion may go uncounted."""
    products, peak = np.zeros(bias.shape), np.zeros(bias.shape)
    for _, a, b in blocks:
        products += _dot(a, b)
        np.maximum(peak, np.abs(products), out=peak)
    return _names(_integer_corners(bias, products, peak, fmt), bias + products < 0)


def _integer_corners(bias: Array, products: Array, peak: Array, fmt: Format) -> _Corners:
    start, total = bias.astype(np.int64), (bias + products).astype(np.int64)
    (least, greatest), size, moved = INT32.integer_range, np.abs(total), np.abs(products)
    fits, small = (total >= least) & (total <= greatest), size < _SMALL_SUM
    signed = {f"sum past 2^{bits}": fits & (size > 2**bits) for bits in SUM_WIDTHS}
    signed |= {f"products alone past 2^{n}": fits & (np.minimum(size, moved) > 2**n) for n in product_widths(fmt)}
    signed["odd sum past 2^24"] = fits & (size > _LONG_INTEGER) & (total & 1 == 1)
    signed["sum at the end of int32"] = (total == least) | (total == greatest)
    signed["sum overflows"] = ~fits
    plain = {"sum is zero": total == 0, "odd bias past 2^24": (np.abs(start) > _LONG_INTEGER) & (start & 1 == 1)}
    for bits in SUM_WIDTHS:
        ones = 2**bits - 1
        plain[f"carry through {bits} bits of the bias"] = (start & ones == ones) & (products == 1)
        plain[f"borrow through {bits} bits of the bias"] = (start != 0) & (start & ones == 0) & (products == -1)
    for bits in round_trip_widths(fmt):
        plain[f"products past 2^{bits} brought back by the bias"] = small & (moved > 2**bits)
        plain[f"products past 2^{bits} brought back by later ones"] = (moved < _SMALL_SUM) & (peak > 2**bits)
    return signed, plain


def _float_sums(bias: Array, blocks: Iterable[Block], formats: tuple[Format, Format]) -> set[str]:
    magnitude = np.abs(bias)

    def weighed() -> Iterator[Block]:
        for block in blocks:
            np.add(magnitude, _dot(np.abs(block.a), np.abs(block.b)), out=magnitude)
            yield block

    low, high, *_ = sum_bounds(bias, weighed(), formats, Floor())
    return _names(_float_corners(bias, low, high, magnitude, formats), high < 0)


def _float_corners(bias: Array, low: Array, high: Array, magnitude: Array, formats: tuple[Format, Format]) -> _Corners:
    """`low` and `high` bound the sum under every design; `magnitude` adds up the sizes of its terms."""
    settled = (low == high) & (high != 0)
    size, start = np.where(settled, np.abs(high), 0.0), np.where(settled, np.abs(bias), 0.0)
    bits, bias_bits = significant_bits(size), significant_bits(start)
    lowest, highest = (sum(ends) for ends in zip(*map(exponent_range, formats), strict=True))
    full, name = bits == EXACT_SUM_BITS, f"settled sum of {EXACT_SUM_BITS} bits"
    signed = {
        name: full,
        f"{name}, as small as the smallest products": full & (size < math.ldexp(1, lowest + EXACT_SUM_BITS)),
        f"{name}, as large as the largest products": full & (size >= math.ldexp(1, highest)),
        f"settled sum that cancels {_CANCELLED_BITS} bits": settled
        & (magnitude > math.ldexp(2, _CANCELLED_BITS) * size),
        f"settled sum with a bias of {EXACT_SUM_BITS} bits": bias_bits == EXACT_SUM_BITS,
        f"settled sum that carries through {_CANCELLED_BITS} bits of the bias": (
            (bits == 1) & (bias_bits > _CANCELLED_BITS) & (size > start) & (size < 2 * start)
        ),
    }
    plain = {
        "sum is zero": (low == 0) & (high == 0),
        "sum depends on the accumulator's design": low < high,
        "a term is infinite or NaN": ~np.isfinite(magnitude),
    }
    if 2 * math.log2(largest_finite(formats[0])) > FLOAT32.bias:
        plain["products past the range of float32"] = np.isfinite(magnitude) & (magnitude > largest_finite(FLOAT32))
    return signed, plain
