"""Faults of quant_batch_matmul: its scaling, the vendor's shipped bugs, and its script's departures."""

import math

import numpy as np

from ascend_sim.calls.call import Call
from ascend_sim.calls.fault import Condition, Fault, has, with_input
from ascend_sim.datapath.convert.faults import with_edges
from ascend_sim.datapath.fault import after, skipped
from ascend_sim.datapath.scale.model import FP19
from ascend_sim.numbers.dtypes import Array, format_of
from ascend_sim.numbers.formats import BFLOAT16, FLOAT16, FLOAT32, INT8
from ascend_sim.numbers.rounding import nearest, toward_zero
from ascend_sim.numbers.scale_word import OFFSET, OFFSET_RANGE, SIGNED
from ascend_sim.numbers.values import decode
from ascend_sim.operators.mmad.faults import BIAS_FAULTS
from ascend_sim.operators.quant_batch_matmul import model
from ascend_sim.operators.quant_batch_matmul.plan import ORDERS, MatmulPlan

_SCRIPT = "your golden script is what is wrong: like the vendor's, it"


def _on(*paths: str) -> Condition:
    return lambda call: call.plan.route.path in paths


def _scale_repeated(call: Call[MatmulPlan]) -> Call[MatmulPlan]:
    return call.with_inputs({"scale": np.repeat(call.inputs["scale"], call.plan.shape[-1])})


def _scales_of_previous_token(call: Call[MatmulPlan]) -> Call[MatmulPlan]:
    axis = call.inputs["x1"].ndim - 2 + call.plan.transposes[0] if call.plan.groups else 0
    return with_input("pertoken_scale", lambda scales: np.roll(scales, 1, axis))(call)


def _other_order(call: Call[MatmulPlan]) -> Call[MatmulPlan]:
    return call.with_inputs({}, scale_order=ORDERS[model.order_of(call.plan, call.chip.readings) == ORDERS[0]])


def _x1_by_the_index_of_x2(call: Call[MatmulPlan]) -> Call[MatmulPlan]:
    x1, batch = call.inputs["x1"], call.inputs["x2"].shape[:-2]
    entries = np.broadcast_to(np.arange(math.prod(batch)).reshape(batch), call.plan.shape[:-2])
    return call.with_inputs({"x1": x1.reshape(-1, *x1.shape[-2:]).take(entries, axis=0, mode="wrap")})


def _offset_packed(call: Call[MatmulPlan]) -> Call[MatmulPlan]:
    offsets = np.nan_to_num(np.rint(decode(call.codes("offset"), FLOAT32))).clip(*OFFSET_RANGE).astype(np.int64)
    return call.with_inputs({"scale": _without_offset(call.codes("scale")) | OFFSET.place(offsets)})


def _without_offset(words: Array) -> Array:
    return words & ~OFFSET.place(np.full(1, 2**OFFSET.width - 1, np.uint64))


_IN_BFLOAT16 = {
    stage: faulty
    for each in (model.read_accumulator, model.TIMES_SCALE, model.TIMES_TOKEN_SCALE, model.ADD_BIAS)
    for stage, faulty in after(each, lambda result, *_: nearest(result, BFLOAT16)).items()
}
FAULTS = (
    Fault(
        "whole_scale_dropped",
        "the scale of x2 dropped: it is taken as 1",
        after(model.READ_SCALE, lambda scale, *_: np.ones_like(scale)),
    ),
    Fault(
        "whole_scale_cut",
        "the scale cut to fp19 as by a Fixpipe, on a path that uses all 24 bits (on A2, the vendor's script does this)",
        after(model.READ_SCALE, lambda scale, *_: toward_zero(scale, FP19)),
        _on("vector", "block"),
    ),
    Fault("lone_scale_not_cut", "a single scale used whole, where the 950 cuts it", {}, _on("cut"), _scale_repeated),
    Fault(
        "pertoken_scale_ignored", "pertoken_scale ignored", after(model.READ_TOKEN_SCALE, lambda t, *_: np.ones_like(t))
    ),
    Fault(
        "scale_of_previous_token",
        "each row takes the previous row's pertoken_scale",
        applies=lambda call: call.plan.route.is_per_token or bool(call.plan.groups and call.plan.groups.m == 1),
        recall=_scales_of_previous_token,
    ),
    Fault(
        "scale_of_previous_column",
        "each column takes the previous column's scale",
        applies=lambda call: call.plan.route.is_per_channel and call.plan.route.path != "raw",
        recall=with_input("scale", lambda scales: np.roll(scales, 1)),
    ),
    Fault(
        "other_scale_order",
        "A2's two scales applied in the other order; `scale_order` names the one that your kernel uses",
        applies=lambda call: call.plan.route.order_by_rule is not None,
        recall=_other_order,
    ),
    Fault("int4_zero_extended", "int4 operands widened without their sign", skipped(model.extend_int4)),
    *(fault for fault in BIAS_FAULTS if fault.recall),
    Fault(
        "late_bias_scaled",
        "a float32 bias starts the sum and is scaled; an older CANN release does this (before 2026-06-03)",
        {model.bias_joins_late: lambda _: False},
        lambda call: call.plan.has_late_bias and call.plan.formats[0].is_float,
    ),
    Fault(
        "int32_bias_added_late",
        "an int32 bias added after the scales; an older CANN release sent it to such a kernel (before 2026-07-29)",
        {model.bias_joins_late: lambda _: True},
        lambda call: has("bias")(call) and _on("vector")(call) and not call.plan.has_late_bias,
    ),
    Fault(
        "x1_by_batch_index_of_x2",
        "under broadcasting, x1 is read at x2's batch index; an older CANN release does this on A2 (before 2026-04)",
        applies=lambda call: (
            not call.plan.groups and call.inputs["x1"].shape[:-2] not in ((), call.inputs["x2"].shape[:-2])
        ),
        recall=_x1_by_the_index_of_x2,
    ),
    Fault(
        "script_drops_word_offset",
        f"{_SCRIPT} uses the word's offset only if `offset` is given too",
        applies=lambda call: call.plan.target == INT8 and "offset" not in call.inputs,
        recall=with_input("scale", _without_offset),
    ),
    Fault(
        "documented_offset_added",
        "the input `offset` is added, as the documents' formula says; the kernel adds only an offset in the scale word",
        applies=lambda call: call.plan.target == INT8 and "offset" in call.inputs,
        recall=_offset_packed,
    ),
    Fault(
        "script_scales_in_bfloat16",
        f"{_SCRIPT} multiplies and adds in the scale's own type, bfloat16",
        _IN_BFLOAT16,
        lambda call: _on("vector")(call) and format_of(call.inputs["scale"]) == BFLOAT16,
    ),
    Fault(
        "script_ignores_bit_46",
        f"{_SCRIPT} takes every byte as signed, whatever bit 46 of the word says",
        applies=lambda call: call.plan.target == INT8,
        recall=with_input("scale", lambda words: words | SIGNED.place(np.ones(1, np.uint64))),
    ),
    Fault(
        "script_lets_deqf16_overflow",
        f"{_SCRIPT} lets int32 to float16 overflow to an infinity",
        with_edges(clamps_overflow=False, clamps_infinity=False),
        lambda call: _on("packed")(call) and call.plan.target == FLOAT16 and not call.plan.formats[0].is_float,
        question="deqf16_overflow",
    ),
    Fault(
        "script_starts_blocks_from_zero",
        f"{_SCRIPT} adds the first group's term to +0, which loses a -0",
        {model.store_first_term: lambda term: term + 0.0},
    ),
    Fault("script_keeps_negative_zero", f"{_SCRIPT} keeps a -0 that A2 turns into +0", skipped(model.COPY)),
)
