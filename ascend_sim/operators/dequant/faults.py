"""Faults in the two dequantizers."""

from ascend_sim.calls.fault import GIVEN_SCALE_DROPPED, Fault, has, with_attrs, writes
from ascend_sim.datapath.alu.model import widen_int32
from ascend_sim.datapath.fault import after
from ascend_sim.numbers.dtypes import format_of
from ascend_sim.numbers.formats import BFLOAT16, INT8
from ascend_sim.numbers.rounding import nearest
from ascend_sim.operators.dequant.model import add_bias, add_offset, multiply, squares_first

_IN_BFLOAT16 = {
    stage: faulty
    for each in (widen_int32, add_offset, multiply, add_bias)
    for stage, faulty in after(each, lambda result, *_: nearest(result, BFLOAT16)).items()
}
ANTI_QUANT = (
    GIVEN_SCALE_DROPPED,
    Fault(
        "anti_quant_subtracts_offset",
        "the offset subtracted instead of added",
        {add_offset: lambda x, offset: add_offset.correct(x, -offset)},
    ),
    Fault(
        "anti_quant_ignores_sqrt_mode",
        "sqrt_mode ignored: the scale is applied once",
        applies=lambda call: call.plan.sqrt_mode,
        recall=with_attrs(sqrt_mode=False),
    ),
    Fault(
        "script_anti_quant_multiplies_twice",
        "the vendor's golden script is wrong here: it multiplies twice, where this kernel squares the scale",
        {squares_first: lambda _: False},
        squares_first.correct,
    ),
    Fault(
        "anti_quant_squares_scale_first",
        "sqrt_mode squares the scale, where this kernel multiplies twice",
        {squares_first: lambda _: True},
        lambda call: not squares_first.correct(call),
    ),
    Fault(
        "script_anti_quant_in_bfloat16",
        "the vendor's golden script is wrong here: with a bfloat16 scale it computes in bfloat16",
        _IN_BFLOAT16,
        lambda call: (format_of(call.inputs["x"]), format_of(call.inputs["scale"])) == (INT8, BFLOAT16),
    ),
)
WITH_BIAS = (
    GIVEN_SCALE_DROPPED,
    Fault(
        "activate_scale_ignored",
        "activate_scale ignored",
        applies=has("activate_scale"),
        recall=lambda call: call.op.bind(call.inputs | {"activate_scale": None}, call.attrs, call.chip),
    ),
    Fault(
        "script_dequant_bias_in_bfloat16",
        "the vendor's golden script is wrong here: with a bfloat16 weight_scale it computes in bfloat16",
        _IN_BFLOAT16,
        writes(BFLOAT16),
    ),
)
