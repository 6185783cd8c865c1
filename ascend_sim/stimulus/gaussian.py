"""The normal distribution from + - * / alone, since log and exp differ in the last bit between CPUs."""

import functools

import numpy as np

from ascend_sim.native._c_ref import lib
from ascend_sim.native.drawing import mapped
from ascend_sim.numbers.dtypes import Array

_BINADES = 53  # the tail probability runs from 2^-54 (8.3 sigma) to 2^-1
_KNOT_BITS = 7  # 128 straight pieces per binade
_WITHIN_BITS = 52 - _KNOT_BITS
_FIRST_KNOT = (1022 - _BINADES) << _KNOT_BITS  # the top bits of the float64 2^-54
_GRID_STEP = 2.0**-10
_GRID_END = 10


def standard_normal(bits: Array) -> Array:
    """One value for each 64 random bits: the top bit is the sign, and the low 52 pick a tail probability."""
    return mapped(lib.asimpy_normal, bits, np.float64, _pieces(), _FIRST_KNOT, _WITHIN_BITS)


@functools.cache
def _pieces() -> Array:
    """The inverse of the upper tail at each knot, and its change up to the next."""
    grid = np.arange(_GRID_END / _GRID_STEP, -1, -1) * _GRID_STEP
    density = _exp(grid * grid / -2)
    area = np.add.accumulate(np.concatenate([[0.0], density[:-1] + density[1:]]))  # adds in order, unlike sum
    tail = area / area[-1] / 2
    knots = (np.arange((_BINADES << _KNOT_BITS) + 1, dtype=np.int64) + _FIRST_KNOT << _WITHIN_BITS).view(np.float64)
    above = np.searchsorted(tail, knots)
    quantiles = grid[above] + _GRID_STEP * (tail[above] - knots) / (tail[above] - tail[above - 1])
    return np.stack([quantiles[:-1], np.diff(quantiles)], axis=1)


def _exp(x: Array) -> Array:
    """The series for exp(x / 256), squared eight times."""
    result = np.ones_like(x)
    for order in range(12, 0, -1):
        result = 1 + result * x / (256 * order)
    for _ in range(8):
        result = result * result
    return result
