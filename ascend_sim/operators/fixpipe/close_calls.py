"""Random Fixpipe inputs on which one wrong gate shows.

A narrow output hides most of the product's bits, unless the product lies next to a rounding boundary. So products are
put as near to one as they can be and stay settled. The operands' bits stay varied, which sets every partial product
and runs every carry, and so do their exponents, which takes every shifter through its distances.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ascend_sim.calls.call import Call
from ascend_sim.datapath.fixpipe.model import FixpipePlan
from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.numbers.formats import FLOAT32, HIFLOAT8, INT32
from ascend_sim.numbers.rounding import leading_power, spacing
from ascend_sim.numbers.scale_word import OFFSET, OFFSET_RANGE
from ascend_sim.numbers.values import sign_bit
from ascend_sim.operators.fixpipe.aiming import accumulators, exponent_of, visible_exponents
from ascend_sim.operators.fixpipe.variants import SCALE_FRACTION_BITS, WORD_BITS, Grid, Variant
from ascend_sim.stimulus import corners
from ascend_sim.stimulus.probes import Dice
from ascend_sim.stimulus.random_cases import RandomCases

_TRIES = 40  # ties for each element, of which the one that is hit best is kept
_LEAST, _GREATEST, _FRACTION = 1 - FLOAT32.bias, FLOAT32.bias, FLOAT32.fraction_bits
_LONGEST = INT32.bits - 2  # the fraction bits of an int32
# The exponents of int32 accumulators. The long ones use the whole multiplier, and round on their way to float32.
_LENGTHS = [(0, 31), (0, 31), (-2, 4), (23, 24), (23, 31), (24, 31), (30, 31)]


def close_calls(variant: Variant, dice: Dice, shape: Shape, word_count: int, relu: bool) -> Grid:
    """Under one word, or one for each column. Some elements are unsettled."""
    scales = _scales(variant, dice, (word_count,)) if variant.mode.scaled else np.ones(1)
    middle = 128 * (variant.target.kind == "unsigned")
    moderate = middle + dice.integers(-20, 20, scales.shape)
    offsets = dice.mixed(scales.shape, moderate, dice.patterns(OFFSET.width, scales.shape) + OFFSET_RANGE[0])
    offsets = moderate if word_count == 1 else offsets  # A lone word must not clamp every byte.
    kinds = [_Aim.at_ties] * 5 + [_Aim.beside_ties] * 4 + [_Aim.at_round_values] * 3 + [_Aim.patterned] * 2
    kinds += [_Aim.vanishing if variant.source == FLOAT32 else _Aim.patterned]
    kinds += [_Aim.at_the_ends, _Aim.out_of_range, _Aim.anything]
    kinds += [_Aim.out_of_range] * 16 * relu  # Only ReLU sends a zero through a shifter at every distance.
    picks, acc = dice.integers(0, len(kinds) - 1, shape), np.zeros(shape, np.uint32)
    for kind in dict.fromkeys(kinds):
        chosen = np.take([each is kind for each in kinds], picks)
        own_scales, lifts = (np.broadcast_to(each, shape)[chosen] for each in (scales, offsets - middle))
        acc[chosen] = kind(_Aim(variant, dice, own_scales, lifts))
    high, low = dice.integers(0, 2 ** (WORD_BITS // 2) - 1, (2, len(scales))).astype(np.uint64)
    junk = high << np.uint64(WORD_BITS // 2) | low
    return Grid(acc, variant.words(scales, offsets, junk) if variant.mode.scaled else None)


def _scales(variant: Variant, dice: Dice, shape: Shape) -> Array:
    """Most can bring an accumulator into the output's range. Some bring a subnormal one to its lower end."""
    (low, high), anywhere = visible_exponents(variant), dice.integers(_LEAST, _GREATEST, shape)
    if shape == (1,):  # With no other beside it, it must reach the range.
        exponents = dice.integers(max(low, high - 20), high, shape) - dice.integers(12, _FRACTION, shape)
    elif variant.source == INT32:
        lengths = (dice.integers(*span, shape) for span in _LENGTHS)
        tops = dice.mixed(shape, dice.integers(low, high + 1, shape), dice.integers(max(low, high - 4), high, shape))
        exponents = dice.mixed(shape, anywhere, *[tops - each for each in lengths] * 2)
    else:
        lifting = exponent_of(np.array(_vanishing_point(variant))) - _LEAST + dice.integers(0, _FRACTION, shape)
        exponents = dice.mixed(shape, *[anywhere] * 5, lifting)
    even = dice.integers(0, 2**SCALE_FRACTION_BITS - 1, shape)
    fractions = dice.mixed(shape, even, even, *dice.patterns(SCALE_FRACTION_BITS, (4, *shape)), 0)
    return np.ldexp(dice.signs(shape) * (1 + fractions / 2**SCALE_FRACTION_BITS), exponents.clip(_LEAST, _GREATEST))


def _vanishing_point(variant: Variant) -> float:
    return corners.gap_at(0.0, variant.target) / 2


@dataclass(frozen=True)
class _Aim:
    """Each public method gives accumulator codes of one kind, one for each scale."""

    variant: Variant
    dice: Dice
    scales: Array
    lifts: Array  # how far each offset moves a byte from the middle of its range

    def at_ties(self) -> Array:
        """The product may be cut or rounded to float32, which widens a tie on the side that it does not go to."""
        bottom, from_above = self._binades(), self.dice.one_in(3, self.scales.shape)
        fractions = self.dice.integers(0, 2**_FRACTION - 1, (_TRIES, len(bottom)))
        steps, gap = self._steps(bottom, fractions)
        if self.variant.target == FLOAT32:  # Cutting and rounding agree in the lower half of each gap.
            return self._beside((steps + 0.5 * ~from_above) * gap, from_above, may_touch=from_above)
        goes_up = (steps % 2 == 1) | (self.variant.target == HIFLOAT8)
        margins = np.where(from_above, 1.0 * ~goes_up, -0.5 * goes_up) * bottom / 2**_FRACTION
        return self._beside((steps + 0.5) * gap + margins, from_above, may_touch=from_above | ~goes_up)

    def beside_ties(self) -> Array:
        """A lone sticky bit at each place, and the runs of ones that carry into it or stop short of the tie."""
        dice, shape, bottom = self.dice, self.scales.shape, self._binades()
        steps, gap = self._steps(bottom, self._fractions())
        places = dice.integers(0, exponent_of(gap / bottom).clip(2 - _FRACTION, 1) + _FRACTION - 2, shape)
        distances = np.ldexp(dice.mixed(shape, 1.0, 1.0, -1.0) * bottom, places - _FRACTION)
        return self._beside((steps + 0.5) * gap + distances[np.newaxis], dice.one_in(2, shape))

    def at_round_values(self) -> Array:
        """Just below one, a rounding carries through all the bits that follow its last."""
        dice, shape, bottom = self.dice, self.scales.shape, self._binades()
        unit = np.ldexp(1.0, dice.integers(0, _FRACTION, shape))
        fractions = dice.mixed(shape, np.ceil(self._fractions() / unit), np.ceil(self._fractions() / unit), 0) * unit
        return self._beside(bottom[np.newaxis] * (1 + fractions / 2**_FRACTION), dice.one_in(4, shape))

    def patterned(self) -> Array:
        """The pattern is in the accumulator's own bits."""
        significands = 1 + self.dice.patterns(_LONGEST, self.scales.shape) / 2**_LONGEST
        return self._codes(significands * self._binades() * np.abs(self.scales) / leading_power(self.scales))

    def at_the_ends(self) -> Array:
        specials = corners.specials(self.variant.source)
        codes = specials[self.dice.integers(0, len(specials) - 1, self.scales.shape)]
        return np.where(self.dice.one_in(3, codes.shape), sign_bit(INT32), codes)  # the one int32 of 32 bits

    def out_of_range(self) -> Array:
        """At every distance that a shifter or a test for overflow must notice."""
        (low, high), shape = visible_exponents(self.variant), self.scales.shape
        distances = self.dice.integers(1, INT32.bits + SCALE_FRACTION_BITS, shape)
        binades = self.dice.mixed(shape, high + distances, high + distances, low - distances)
        return self._codes(np.ldexp(1 + self._fractions() / 2**_FRACTION, binades))

    def vanishing(self) -> Array:
        """The largest products that give zero. Only there is a subnormal accumulator or product settled."""
        limits = np.full((1, len(self.scales)), _vanishing_point(self.variant))
        return self._beside(limits, self.dice.one_in(8, self.scales.shape), may_touch=self.variant.target != HIFLOAT8)

    def anything(self) -> Array:
        return self.dice.patterns(INT32.bits, self.scales.shape)

    def _binades(self) -> Array:
        """Where the products' binades start: all through the output's range, and more often at its two ends."""
        variant, at = self.variant, exponent_of(self.scales)
        low, high = visible_exponents(variant)
        reach = (at, at + _LONGEST) if variant.source == INT32 else (at + _LEAST, at + _GREATEST)
        spans = [(low, high + 1), (low, high + 1), (high - 2, high + 1)]
        spans.append((low - 1, low + variant.target.fraction_bits + 2) if variant.target.is_float else (high - 3, high))
        starts, stops = np.array(spans)[self.dice.integers(0, len(spans) - 1, at.shape)].T
        exponents = self.dice.integers(starts.clip(*reach), stops.clip(*reach), at.shape)
        if variant.source == INT32:
            long = at + self.dice.mixed(at.shape, _FRACTION, self.dice.integers(_FRACTION, _LONGEST, at.shape))
            exponents = np.where((low <= long) & (long <= high) & self.dice.one_in(2, at.shape), long, exponents)
        return np.ldexp(1.0, exponents)

    def _fractions(self) -> Array:
        shape = self.scales.shape
        even, ones = self.dice.integers(0, 2**_FRACTION - 1, shape), 2**_FRACTION - 1
        return self.dice.mixed(shape, even, even, *self.dice.patterns(_FRACTION, (2, *shape)), 0, ones)

    def _steps(self, bottom: Array, fractions: Array) -> tuple[Array, Array]:
        gap = spacing(bottom, self.variant.target)
        return np.floor(bottom * (1 + fractions / 2**_FRACTION) / gap), gap

    def _beside(self, limits: Array, from_above: Array, may_touch: Array | bool = True) -> Array:
        """Of each column of limits, the one that an accumulator brings the product nearest to, from the given side."""
        scales = np.abs(self.scales)
        last_place, dropped = spacing(limits / scales, FLOAT32), np.zeros(1)
        if self.variant.source == INT32:  # A long one has bits that a float32 drops. They must not pass the limit.
            pattern = self.dice.patterns(8, scales.shape) / 2**8
            dropped = np.floor(self.dice.mixed(scales.shape, 0, 0, 0.5, pattern, pattern / 2) * last_place) * scales
            last_place, limits = np.maximum(last_place, 1), limits - dropped * ~from_above
        grain = last_place * scales
        below = np.floor(limits / grain)
        touches = below * grain == limits
        products = (below + np.where(from_above, ~touches, -1 * (touches > may_touch))) * grain
        best = np.abs(products - limits).argmin(axis=0)
        return self._codes((products + dropped)[best, np.arange(len(best))])

    def _codes(self, sizes: Array) -> Array:
        """A product that would be clamped to a byte takes the sign that pulls against its offset."""
        signs = self.dice.signs(sizes.shape)
        if self.variant.to_byte:
            pulls = (np.abs(signs * sizes + self.lifts) > 127) & ~self.dice.one_in(8, sizes.shape)
            signs = np.where(pulls, np.where(self.lifts > 0, -1, 1), signs)
        return accumulators(self.variant, signs * sizes, self.scales)


def _sought(call: Call[FixpipePlan], dice: Dice) -> Call[Any]:
    plan, words = call.plan, call.inputs.get("scale")
    variant, count = Variant(call.chip, plan.mode, plan.target), 1 if words is None else len(words)
    grid = variant.settled(close_calls(variant, dice, call.lead_type.shape, count, plan.relu), call.attrs)
    if not grid.acc.size:
        return call
    columns = np.resize(np.arange(grid.acc.shape[1]), call.lead_type.shape[1])  # Others stand in for those that went.
    return call.with_inputs(
        variant.inputs(Grid(grid.acc[:, columns], None if grid.words is None else np.resize(grid.words, count)))
    )


RANDOM = RandomCases(sought=_sought, choices={"relu": [False]})
