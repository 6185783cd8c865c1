"""Close calls of the two roundings to float32: the int32 accumulator's, and the product's. Both are open questions.

Such a rounding shows in a narrow output only if the output changes between the two float32 values that it chooses
from. So the bits that it keeps lie at a tie of the output, and those that it drops are a tie, or next to one.
"""

from collections.abc import Iterator

import numpy as np

from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32, HIFLOAT8, INT32
from ascend_sim.numbers.rounding import spacing
from ascend_sim.operators.fixpipe.aiming import accumulators, visible_exponents
from ascend_sim.operators.fixpipe.variants import SCALE_FRACTION_BITS, Grid, Variant
from ascend_sim.stimulus.probes import Dice
from ascend_sim.stimulus.recipe import Recipe

_KEPT = FLOAT32.fraction_bits + 1
_SPARE = INT32.bits - 1 - _KEPT  # the most bits that an int32 drops
_REPEATS = 16  # side by side, so that each corner comes to each lane of a fractal
_TIES = 256


def inner_roundings(variant: Variant) -> Iterator[Recipe]:
    dice = Dice("inner roundings", variant.mode.name, variant.target.name)
    kept, units = _last_below_a_step(variant, dice)
    if variant.source == INT32:
        yield variant.open_case("accumulator-close-calls", _grid(variant, dice, _long_accumulators(dice, kept, units)))
    yield variant.open_case("product-close-calls", _grid(variant, dice, _long_products(dice, kept, units)))


def _last_below_a_step(variant: Variant, dice: Dice) -> tuple[Array, Array]:
    """float32 values whose upper neighbour has another output: their significands, and their last places."""
    (low, high), shape = visible_exponents(variant), (_TIES,)
    limit = 3 if variant.target == HIFLOAT8 else 20  # Further out, hybrid rounding has no fixed boundaries.
    bottoms = np.ldexp(1.0, dice.integers(max(low + 1, -limit), min(high - 1, limit), shape))
    values, units = bottoms * dice.significands(_KEPT - 1, shape), spacing(bottoms, FLOAT32)
    if variant.target != FLOAT32:
        gaps = spacing(bottoms, variant.target)
        steps = np.floor(values / gaps)
        values = (steps + 0.5) * gaps - units * ((steps % 2 == 1) | (variant.target == HIFLOAT8))
    return (values / units).astype(np.int64), units


def _endings(dropped: int) -> list[int]:
    """A tie, the value just below it, and the tie with each lone sticky bit."""
    half = 1 << dropped - 1
    return [half, half - 1, *(half + (1 << bit) for bit in range(dropped - 1))]


def _picks(dice: Dice, kept: Array) -> Array:
    """Indices of even values and then of odd ones, as far as there are any."""
    pools = [np.flatnonzero(kept % 2 == parity) for parity in (0, 1)]
    picks = [pool[dice.integers(0, len(pool) - 1, (_REPEATS,))] for pool in pools if len(pool)]
    return np.array(picks, np.int64).ravel()


def _long_accumulators(dice: Dice, kept: Array, units: Array) -> Iterator[tuple[Array, Array]]:
    """Accumulators and their scales. These are powers of two, so that the product rounds no further."""
    for dropped in range(1, _SPARE + 1):
        for ending in _endings(dropped):
            at = _picks(dice, kept)
            yield (kept[at] << dropped) + ending, np.ldexp(units[at], -dropped)


def _long_products(dice: Dice, kept: Array, units: Array) -> Iterator[tuple[Array, Array]]:
    """Each wanted product is split into a scale that divides it, and an accumulator that float32 holds."""
    significands = np.arange(2**SCALE_FRACTION_BITS, 2 ** (SCALE_FRACTION_BITS + 1))
    for dropped in (SCALE_FRACTION_BITS, SCALE_FRACTION_BITS + 1):
        heads = kept[:, np.newaxis] << dropped
        lacking, fits = -heads % significands, heads // significands < 2**_KEPT - 2
        for ending in _endings(dropped):
            ties, scales = np.nonzero(fits & (lacking == ending % significands))
            at = _picks(dice, kept[ties])
            ties, scales, shifts = ties[at], significands[scales[at]], dice.integers(0, _SPARE, at.shape)
            yield (heads[ties, 0] + ending) // scales << shifts, np.ldexp(scales * units[ties], -dropped - shifts)


def _grid(variant: Variant, dice: Dice, parts: Iterator[tuple[Array, Array]]) -> Grid:
    """A column for each, with a row for each sign."""
    sizes, scales = map(np.concatenate, zip(*parts, strict=True))
    scales = scales * dice.signs(scales.shape)
    acc = accumulators(variant, np.array([sizes, -sizes]) * scales, scales)
    return Grid(acc, variant.words(scales, 128 * (variant.target.kind == "unsigned")))
