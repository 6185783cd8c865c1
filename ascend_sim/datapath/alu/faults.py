"""Faults in the vector unit's arithmetic."""

import numpy as np

from ascend_sim.chips.questions import Readings
from ascend_sim.datapath.alu import model as stages
from ascend_sim.datapath.fault import UnitFault, runs
from ascend_sim.datapath.stages import Replacements
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32
from ascend_sim.numbers.rounding import nearest

KEEPS_SUBNORMALS: Replacements = {
    stages.quotient: lambda top, bottom, _, readings: stages.quotient.correct(top, bottom, False, readings)
}


def times_reciprocal(numerator: Array, divisor: Array, flushes: bool, readings: Readings) -> Array:
    """Ordinary operands only: the flushes and special values stay the divider's."""
    quotient = stages.quotient.correct(numerator, divisor, flushes, readings)
    product = nearest(numerator * nearest(1 / divisor, FLOAT32), FLOAT32)
    return np.where((quotient != 0) & np.isfinite(quotient) & np.isfinite(product), product, quotient)


_FLUSHES = runs(stages.quotient, lambda _, __, flushes, ___: flushes)

FAULTS = (
    UnitFault(
        "divider_keeps_subnormals",
        "the divider keeps subnormals, as in the vendor's script",
        KEEPS_SUBNORMALS,
        _FLUSHES,
    ),
    UnitFault(
        "reciprocal_for_both",
        "every division done as a product with the reciprocal",
        {stages.quotient: times_reciprocal},
        _FLUSHES,
        question="divider",
    ),
)
