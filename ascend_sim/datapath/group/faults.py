"""Faults in the search for a block's maximum."""

from collections.abc import Callable

import numpy as np

from ascend_sim.datapath.fault import UnitFault, after, before, runs
from ascend_sim.datapath.group import model as stages
from ascend_sim.datapath.stages import Replacements
from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.numbers.values import decode, sign_bit

SKIPS_SPECIALS = after(stages.magnitudes, lambda bits, codes, fmt: bits * np.isfinite(decode(codes, fmt)))
_HAS_ROWS = runs(stages.maximum, lambda _, block: len(block) > 1 and block[-2] > 1)
_HAS_COLUMNS = runs(stages.maximum, lambda _, block: block[-1] > 1)


def _without(axis: int, left_out: Callable[[Array, int], Array]) -> Replacements:
    """`left_out` takes each place along the axis, and the block's size there. A piece starts at a block's corner."""

    def masked(keys: Array, block: Shape) -> Array:
        dropped = left_out(np.arange(keys.shape[axis]), block[axis])
        return keys * ~dropped.reshape(-1, *(1,) * (-1 - axis))

    return before(stages.maximum, masked)


FAULTS = (
    UnitFault(
        "maximum_skips_last_lane",
        "a block's last column left out of its maximum",
        _without(-1, lambda at, size: (at + 1) % size == 0),
        _HAS_COLUMNS,
    ),
    UnitFault(
        "maximum_skips_first_lane",
        "a block's first column left out of its maximum",
        _without(-1, lambda at, size: at % size == 0),
        _HAS_COLUMNS,
    ),
    UnitFault(
        "maximum_of_first_64_lanes",
        "only a block's first 64 columns enter its maximum",
        _without(-1, lambda at, size: at % size >= 64),
        runs(stages.maximum, lambda _, block: block[-1] > 64),
    ),
    UnitFault(
        "maximum_skips_last_row",
        "a block's last row left out of its maximum",
        _without(-2, lambda at, size: (at + 1) % size == 0),
        _HAS_ROWS,
    ),
    UnitFault(
        "maximum_of_first_row",
        "only a block's first row enters its maximum",
        _without(-2, lambda at, size: at % size > 0),
        _HAS_ROWS,
    ),
    UnitFault(
        "maximum_skips_tail",
        "columns past the last whole 64 left out of the maximum",
        _without(-1, lambda at, _: at >= len(at) // 64 * 64),
        runs(stages.maximum, lambda _, block: block[-1] >= 64),
    ),
    UnitFault(
        "maximum_ignores_negatives",
        "negative elements left out of the maximum",
        after(stages.magnitudes, lambda bits, codes, fmt: bits * (codes < sign_bit(fmt))),
    ),
    UnitFault(
        "maximum_skips_specials",
        "inf and NaN left out of the maximum, as in the vendor's script and older kernels",
        SKIPS_SPECIALS,
    ),
    UnitFault(
        "maximum_skips_nan",
        "NaN left out of the maximum",
        after(stages.magnitudes, lambda bits, codes, fmt: bits * ~np.isnan(decode(codes, fmt))),
    ),
    UnitFault(
        "extremes_skip_nan",
        "NaN left out of the largest and the smallest value",
        after(stages.order, lambda keys, codes, fmt: keys * ~np.isnan(decode(codes, fmt))),
    ),
    UnitFault(
        "extremes_of_magnitudes",
        "the signs ignored in the search for the largest and the smallest value",
        before(stages.order, stages.magnitudes.correct),
    ),
)
