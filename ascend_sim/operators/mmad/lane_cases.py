"""Products that test each multiplier of the Cube: each lane of k, in each row and column of a 16 x 16 tile."""

from collections.abc import Iterator

import numpy as np

from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.accumulate.model import N0, fractal_depth
from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.numbers.formats import FLOAT32, HIFLOAT8, Format
from ascend_sim.numbers.rounding import largest_finite, leading_power, smallest_normal, spacing, to_multiple
from ascend_sim.numbers.values import decode
from ascend_sim.operators.mmad.dots import Dots, exponent_of, fraction_bits, settled_bits
from ascend_sim.stimulus.numbers import magnitudes
from ascend_sim.stimulus.probes import Dice

_GREATEST_EXPONENT = 30  # of an operand, so that no sum leaves float32
_HIFLOAT8_LONGEST = 3  # the last exponent that has all of its fraction bits


def multiplier_cases(chip: Chip, a: Format, b: Format) -> Iterator[Dots]:
    """Long products are settled only as far as the profile knows the accumulator's design."""
    dice, lanes, is_long = Dice("multipliers", a.name, b.name), fractal_depth(a), a.bits > 8
    yield Dots("every-multiplier" + "-open" * is_long, *every_multiplier(dice, (a, b), lanes, 2 + a.bits // 16))
    if is_long and a.bias > _GREATEST_EXPONENT:  # A quarter of these products leave float32.
        left, right = (tile_pairs(dice, a, 2, lanes, a.bias).reshape(-1, lanes) for _ in "ab")
        yield Dots("all-exponents-in-every-multiplier-open", left, right.T)
    if a.is_float:
        yield subnormals_in_every_multiplier(dice, (a, b), lanes)
    if is_long:
        yield (lone := Dots("lone-partial-products-open", *lone_partial_products(dice, a, lanes)))
        if a == FLOAT32:  # The bias takes the leading bit, and leaves room for bits that a rounding would lose.
            products = lone.a @ lone.b
            yield Dots("low-partial-products-open", lone.a, lone.b, -np.copysign(leading_power(products), products))
    if is_long and settled_bits(chip, a) < FLOAT32.fraction_bits:  # Only these then reach each multiplier.
        for axis, visits in (("row", (N0, 1)), ("column", (1, N0))):
            yield Dots(f"lone-partial-products-in-each-{axis}-open", *lone_partial_products(dice, a, lanes, visits))


def every_multiplier(dice: Dice, formats: tuple[Format, Format], lanes: int, pairs: int) -> tuple[Array, Array]:
    """Pairs of tiles, of which the second has every bit of the first inverted.

    So in each multiplier each bit of a meets each bit of b in all four ways. A row of a, or a column of b, keeps to
    one binade, and so the sums are short. No float sum is zero, whose sign would be open.
    """
    a, b = (tile_pairs(dice, fmt, pairs, lanes) for fmt in formats)
    b = b.reshape(-1, lanes).T
    while formats[0].is_float and (vanishes := (a @ b == 0).any(axis=(1, 3), keepdims=True)).any():
        a = np.where(vanishes, tile_pairs(dice, formats[0], pairs, lanes), a)
    return a.reshape(-1, lanes), b


def tile_pairs(dice: Dice, fmt: Format, pairs: int, lanes: int, top_exponent: int | None = None) -> Array:
    """Values of the shape (pairs, 2, N0, lanes)."""
    shape, is_first = (pairs, 1, N0, lanes), np.arange(pairs).reshape(-1, 1, 1, 1) == 0
    width = fmt.bits if not fmt.is_float or fmt.is_packed else fraction_bits(fmt)
    bits = np.where(is_first, dice.integers(0, 2**width - 1, shape), dice.patterns(width, shape))
    bits = np.concatenate([bits, 2**width - 1 - bits], axis=1)
    if width == fmt.bits:
        return decode(bits.astype(np.uint8), fmt)
    top = np.where(is_first & (fmt == HIFLOAT8), _HIFLOAT8_LONGEST, top_exponent or _top_exponent(fmt))
    exponents, signs = dice.integers(1 - top, top, (pairs, 1, N0, 1)), dice.signs(shape)
    significands = np.concatenate([signs, -signs], axis=1) * (1 + bits / 2**width)
    values = np.ldexp(significands, np.concatenate([exponents, 1 - exponents], axis=1))
    return to_multiple(values, spacing(values, fmt), "trunc")


def _top_exponent(fmt: Format) -> int:
    """An exponent e and its inverse 1 - e are both normal up to this one."""
    return 14 if fmt == HIFLOAT8 else min(fmt.bias, exponent_of(largest_finite(fmt)), _GREATEST_EXPONENT)


def subnormals_in_every_multiplier(dice: Dice, formats: tuple[Format, Format], lanes: int) -> Dots:
    """On each side, a tile of subnormals of every length, one with their bits inverted, and one of large values."""

    def side(fmt: Format) -> Array:
        shape, least, width = (N0, lanes), magnitudes(fmt)[0], fmt.fraction_bits
        if fmt == HIFLOAT8:  # Its subnormals are powers of two.
            small = smallest_normal(fmt) / (2 << dice.integers(0, 6, (2, *shape)))
        else:
            leads = 1 << (np.arange(N0)[:, np.newaxis] + np.arange(lanes)) % width
            bits = leads + dice.integers(0, leads - 1, shape)
            small = least * np.stack([bits, 2**width - 1 - bits])
        large = np.ldexp(dice.significands(width, shape), _top_exponent(fmt))
        return np.vstack([*small, large]) * dice.signs((3 * N0, lanes))

    return Dots("subnormals-in-every-multiplier-open", side(formats[0]), side(formats[1]).T)


def lone_partial_products(dice: Dice, fmt: Format, lanes: int, visits: Shape = (1, 1)) -> tuple[Array, Array]:
    """A row has one lane, and each operand at most one fraction bit, so a wrong output names the lane and both bits.

    No products with these partial products are shorter. With 16 `visits`, each comes to each row or column of a tile.
    """
    count, top = fmt.fraction_bits + 1, _top_exponent(fmt)
    significands = np.append(1, 1 + np.ldexp(1.0, -np.arange(1, count)))

    def operands(shape: Shape, repeats: int) -> Array:
        powers = np.ldexp(dice.signs(shape), dice.integers(1 - top, top, shape))
        return powers * np.repeat(significands, repeats)

    a = operands((lanes, count * visits[0]), visits[0]).reshape(-1, 1)
    only_lane = np.repeat(np.eye(lanes), count * visits[0], axis=0)
    return np.where(only_lane, a, 0.0), operands((lanes, count * visits[1]), visits[1])
