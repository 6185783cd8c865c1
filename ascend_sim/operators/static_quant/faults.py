"""Faults in the two static quantizers."""

from typing import Any

import numpy as np

from ascend_sim.calls.call import Call
from ascend_sim.calls.fault import GIVEN_SCALE_DROPPED, Fault, target, with_attrs, writes
from ascend_sim.calls.quantizers import is_arch35
from ascend_sim.datapath.alu.faults import KEEPS_SUBNORMALS
from ascend_sim.datapath.alu.model import product, quotient
from ascend_sim.datapath.alu.quantizer import convert
from ascend_sim.datapath.convert.faults import with_edges
from ascend_sim.datapath.fault import before
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import E4M3, FLOAT32, HIFLOAT8, INT32
from ascend_sim.numbers.rounding import nearest
from ascend_sim.operators.static_quant.model import squares_first
from ascend_sim.operators.static_quant.operator import QUANTIZE


def _eight_decimals(q: Array, *_: object) -> Array:
    """As NumPy's round does it in float32."""
    return np.where(np.abs(q) < 2**24, nearest(np.rint(nearest(q * 1e8, FLOAT32)) / 1e8, FLOAT32), q)


def spared(call: Call[Any]) -> list[str]:
    """Where it is open whether integers wrap, that is a reading and no fault."""
    if is_arch35(call.chip):
        return ["integer_wraps"]
    return ["integer_wraps", "range_tested_before_rounding"] if call.op is QUANTIZE else []


_UNSATURATED = with_edges(clamps_overflow=False, clamps_infinity=False, zeroes_nan=False)
MULTIPLYING = (
    GIVEN_SCALE_DROPPED,
    Fault(
        "divides_by_scale",
        "x divided by the scale, where this operator multiplies",
        {product: lambda x, scale: nearest(x / scale, FLOAT32)},
    ),
    Fault(
        "older_drops_axis",
        "an older CANN release does this: torch_npu drops the axis, so the scales run along the last",
        applies=lambda call: call.plan.by_row and len(set(call.shape_of("x")[-2:])) == 1,
        recall=with_attrs(axis=-1),
    ),
    Fault(
        "quantizer_ignores_sqrt_mode",
        "sqrt_mode ignored: the scale is applied once",
        applies=lambda call: call.plan.sqrt_mode,
        recall=with_attrs(sqrt_mode=False),
    ),
    Fault(
        "script_squares_scale_first",
        "the vendor's golden script is wrong here: it squares the scale, where this kernel multiplies twice",
        {squares_first: lambda _: True},
        lambda call: not squares_first.correct(call),
    ),
    Fault(
        "quantizer_multiplies_twice",
        "sqrt_mode multiplies twice, where this kernel squares the scale",
        {squares_first: lambda _: False},
        squares_first.correct,
    ),
    Fault(
        "script_hybrid_truncates",
        "the vendor's golden script is wrong here: for hybrid it cuts to a whole number",
        {convert: lambda q, fmt, _, clamps: convert.correct(np.trunc(q), fmt, "round", clamps)},
        lambda call: call.plan.round_mode == "hybrid",
    ),
    Fault(
        "script_ascend_quant_float8",
        "the vendor's golden script is wrong here: it rounds to 8 decimals first, does not saturate, and keeps NaN",
        {**_UNSATURATED, **before(convert, _eight_decimals)},
        lambda call: target(call).is_float,
    ),
)
DIVIDING = (
    GIVEN_SCALE_DROPPED,
    Fault(
        "multiplies_by_scale",
        "x multiplied by the scale, where this operator divides",
        {quotient: lambda x, scale, *_: product.correct(x, scale)},
    ),
    Fault(
        "script_quantize_unsaturated",
        "the vendor's golden script is wrong here: it does not saturate this type, and keeps subnormals",
        {**_UNSATURATED, **KEEPS_SUBNORMALS},
        writes(E4M3, HIFLOAT8),
    ),
    Fault(
        "script_quantize_int32",
        "the vendor's golden script is wrong here: from 2^31 up it gives -2^31",
        before(convert, lambda q, *_: np.where(q >= 2.0**31, -(2.0**31), q)),
        writes(INT32),
    ),
)
