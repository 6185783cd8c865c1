"""Float sums in which a bit that the accumulator cuts off decides the result, at each distance of alignment."""

import numpy as np

from ascend_sim.datapath.accumulate.model import N0, fractal_depth
from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.numbers.formats import FLOAT32, Format
from ascend_sim.numbers.rounding import leading_power, spacing, to_multiple
from ascend_sim.operators.mmad.dots import Dots, exponent_of, fraction_bits
from ascend_sim.stimulus.corners import gap_at, largest_magnitude
from ascend_sim.stimulus.probes import Dice

_SHAPE = (2 * N0, 4 * N0)
_PLACES = FLOAT32.fraction_bits + 1
_FARTHEST = 36  # past the last bit that any design keeps


def alignments(fmt: Format) -> Dots:
    """One block of products of both signs. Each output has a bias of its own, made to suit its sum."""
    dice, lanes = Dice("alignments", fmt.name), fractal_depth(fmt)
    a, b = _operands(dice, fmt, (_SHAPE[0], lanes)), _operands(dice, fmt, (lanes, _SHAPE[1]))
    sums = np.cumsum(a[:, :, np.newaxis] * b, axis=1)[:, -1]  # in a fixed order, since float32's products round
    sums = np.where(sums == 0, 1.0, sums)
    any_distance = leading_power(sums) * dice.floats(FLOAT32.fraction_bits, -_FARTHEST, _FARTHEST, _SHAPE)
    aimed = _larger(dice, sums), _smaller(dice, sums)
    bias = dice.mixed(_SHAPE, *aimed, *aimed, _cancelling(dice, sums), any_distance)
    return Dots("alignments-open", a, b, to_multiple(bias, spacing(bias, FLOAT32), "trunc"))


def _operands(dice: Dice, fmt: Format, shape: Shape) -> Array:
    """Spread so widely that the lesser products lose bits within the block."""
    spread = 6 if fmt.bits <= 8 else 3
    low, high = max(-spread, exponent_of(gap_at(0.0, fmt))), min(spread, exponent_of(largest_magnitude(fmt)))
    values = dice.floats(fraction_bits(fmt), low, high, shape)
    return to_multiple(values, spacing(values, fmt), "trunc")


def _larger(dice: Dice, sums: Array) -> Array:
    """The block's sum is shifted, by the distance that leaves it nearest to a tie in the bias's last place."""
    last_places = np.ldexp(leading_power(sums), 1 - np.arange(_PLACES).reshape(-1, 1, 1))
    misses = np.abs(sums / last_places % 1 - 0.5)
    best = np.where(misses == 0, 1 / 16, misses).argmin(axis=0)  # An exact tie loses no bit, so few are wanted.
    return np.ldexp(leading_power(sums) * dice.floats(FLOAT32.fraction_bits, 0, 0, sums.shape), _PLACES - best)


def _smaller(dice: Dice, sums: Array) -> Array:
    """The bias is shifted, and brings the total next to a tie."""
    totals = sums + leading_power(sums) * dice.floats(FLOAT32.fraction_bits, -_PLACES, -1, sums.shape)
    gaps = spacing(totals, FLOAT32)
    return (np.floor(totals / gaps) + 0.5 + dice.floats(8, -7, -5, sums.shape)) * gaps - sums


def _cancelling(dice: Dice, sums: Array) -> Array:
    """The bias takes away the sum's leading bits, any number of them, and so bares its last ones."""
    return -to_multiple(sums, np.ldexp(leading_power(sums), -dice.integers(0, _PLACES - 1, sums.shape)), "rint")
