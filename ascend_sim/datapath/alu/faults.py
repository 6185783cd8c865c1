"""Faults in the vector unit's arithmetic."""

import numpy as np

from ascend_sim.chips.questions import Readings
from ascend_sim.datapath.alu import model as stages
from ascend_sim.datapath.alu import quantizer
from ascend_sim.datapath.codec import encode
from ascend_sim.datapath.fault import UnitFault, before, runs
from ascend_sim.datapath.stages import Replacements
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT16, FLOAT32, INT32
from ascend_sim.numbers.rounding import flush, nearest, toward_zero
from ascend_sim.numbers.values import decode

KEEPS_SUBNORMALS: Replacements = {
    stages.quotient: lambda top, bottom, _, readings: stages.quotient.correct(top, bottom, False, readings)
}


def times_reciprocal(numerator: Array, divisor: Array, flushes: bool, readings: Readings) -> Array:
    """Ordinary operands only: the flushes and special values stay the divider's."""
    quotient = stages.quotient.correct(numerator, divisor, flushes, readings)
    product = nearest(numerator * nearest(1 / divisor, FLOAT32), FLOAT32)
    return np.where((quotient != 0) & np.isfinite(quotient) & np.isfinite(product), product, quotient)


_TRUNCATING = Readings(divider="toward_zero")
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
    UnitFault(
        "precise_divider_truncates",
        "a division in precision mode cut toward zero",
        {stages.precise_quotient: lambda top, bottom, _: stages.quotient.correct(top, bottom, True, _TRUNCATING)},
    ),
    UnitFault(
        "scalar_divider_flushes",
        "the scalar unit's divider flushes subnormal quotients",
        {stages.scalar_quotient: lambda *arguments: flush(stages.scalar_quotient.correct(*arguments), FLOAT32)},
    ),
    UnitFault(
        "int32_widening_truncates",
        "an int32 cut to float32 instead of rounded",
        {stages.widen_int32: lambda codes: toward_zero(decode(codes, INT32), FLOAT32)},
    ),
    UnitFault(
        "int32_add_saturates",
        "the vector unit's int32 sum saturates instead of wrapping",
        {stages.int32_total: lambda a, b: encode(decode(a, INT32) + decode(b, INT32), INT32, saturate=True)},
    ),
    UnitFault(
        "quantizer_via_float16",
        "the scaled element rounded to float16 before it is converted",
        before(quantizer.convert, lambda q, *_: nearest(q, FLOAT16)),
    ),
    UnitFault(
        "quantizer_rounds_before_offset",
        "the scaled element rounded to a whole number before the offset is added",
        before(quantizer.add_offset, lambda q, _: np.rint(q)),
    ),
    UnitFault(
        "quantizer_subtracts_offset",
        "the offset subtracted instead of added",
        {quantizer.add_offset: lambda q, offset: quantizer.add_offset.correct(q, -offset)},
    ),
)
