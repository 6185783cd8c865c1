"""QuantBatchMatmulV3: the Cube's sums, then the Fixpipe or the vector unit, as the call's path says."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ascend_sim.calls.call import Call
from ascend_sim.chips.questions import Readings
from ascend_sim.datapath.accumulate.model import accumulator_format
from ascend_sim.datapath.accumulate.step import accumulate
from ascend_sim.datapath.alu import instructions
from ascend_sim.datapath.alu.instructions import Alu, float_output, scalar_unit, vector_unit
from ascend_sim.datapath.alu.model import product, widen
from ascend_sim.datapath.fixpipe.model import FixpipePlan, scale_and_narrow
from ascend_sim.datapath.forked import Signal
from ascend_sim.datapath.paths import Datapath
from ascend_sim.datapath.stages import stage
from ascend_sim.numbers.dtypes import Array, format_of
from ascend_sim.numbers.formats import FLOAT32, INT4, INT8, Format
from ascend_sim.numbers.rounding import nearest
from ascend_sim.numbers.scale_word import SCALE
from ascend_sim.numbers.values import decode, float_codes
from ascend_sim.operators.mmad.stack import Stack
from ascend_sim.operators.mmad_mx.model import ScaledStack
from ascend_sim.operators.quant_batch_matmul.plan import GROUP, MatmulPlan

READ_SCALE = widen.as_step("matmul.read_scale", "The scale of x2, as a float32 with all its bits.")
READ_TOKEN_SCALE = widen.as_step("matmul.read_pertoken_scale", "The scale of x1, as a float32 with all its bits.")
READ_BIAS = widen.as_step("matmul.read_late_bias", "A bias that joins after the scales, as a float32.")
MERGE_SCALES = product.as_step("matmul.merge_scales", "The product of the two scales.")
TIMES_SCALE = product.as_step("matmul.times_scale", "The accumulator times the scale of x2, or the merged scales.")
TIMES_TOKEN_SCALE = product.as_step("matmul.times_pertoken_scale", "That product times the scale of x1.")
COPY = instructions.total.as_step("matmul.copy", "A2 copies a value by adding +0, which turns -0 into +0.")
ADD_BIAS = instructions.total.as_step("matmul.add_late_bias", "The bias, after the scales.")
ADD_TERM = instructions.total.as_step("matmul.add_term", "The total so far, plus one group's scaled sum.")
_ZERO = np.zeros(1)


def untransposed(call: Call[MatmulPlan], name: str) -> Array:
    """The codes of an operand, or of its scales in groups, as they are without its transpose flag."""
    side = name in ("x2", "scale")
    last = call.inputs["x2" if side else "x1"].ndim - 1
    return call.codes(name).swapaxes(last - 1, last) if call.plan.transposes[side] else call.codes(name)


def sums_of(call: Call[MatmulPlan]) -> Stack:
    plan, (x1, x2) = call.plan, (untransposed(call, name) for name in ("x1", "x2"))
    bias = None if bias_joins_late(plan) else call.optional_codes("bias")
    if plan.route.path == "mx":
        scales = untransposed(call, "pertoken_scale"), untransposed(call, "scale")
        return ScaledStack.padded(plan.formats, x1, x2, scales, bias, plan.route.may_split)
    if plan.formats[0] == INT4:
        return Stack.of((INT8, INT8), extend_int4(x1), extend_int4(x2), bias, plan.route.may_split)
    return Stack.of(plan.formats, x1, x2, bias, plan.route.may_split)


def parts_of(call: Call[MatmulPlan]) -> list[Stack]:
    """The sums that the call scales one by one."""
    sums = sums_of(call)
    if call.plan.route.path != "block":
        return [sums]
    return [sums.between(start, start + GROUP) for start in range(0, sums.products, GROUP)]


def output(dp: Datapath, call: Call[MatmulPlan]) -> Signal:
    return after_the_cube(dp, call, (accumulate(dp, part) for part in parts_of(call)))


def after_the_cube(dp: Datapath, call: Call[MatmulPlan], accumulators: Iterator[Signal]) -> Signal:
    plan = call.plan
    if plan.route.path == "block":
        return narrow(dp, plan, _block_total(dp, call, accumulators))
    acc = next(accumulators)
    if plan.route.path == "raw":
        return acc
    if plan.route.path == "vector":
        return narrow(dp, plan, _scaled(dp, call, _as_float32(dp, acc, accumulator_format(plan.formats[0]))))
    return scale_and_narrow(dp, fixpipe_of(plan), acc, words_of(dp, call))


def narrow(dp: Datapath, plan: MatmulPlan, values: Signal) -> Signal:
    return float_output(dp, values, plan.target, _saturates)


def fixpipe_of(plan: MatmulPlan) -> FixpipePlan:
    source = accumulator_format(plan.formats[0])
    return replace(FixpipePlan.nearest(source, plan.target, scaled=plan.route.path != "mx"), saturate=False)


def words_of(dp: Datapath, call: Call[MatmulPlan]) -> "Signal | None":
    path = call.plan.route.path
    if path in ("mx", "packed"):
        return call.codes("scale") if path == "packed" else None
    if path == "cut":
        fmt = format_of(call.inputs["scale"])
        return cut_scale(call.codes("scale").astype(np.uint32) << np.uint32(FLOAT32.bits - fmt.bits))
    scales = READ_SCALE(call.codes("scale"), FLOAT32), READ_TOKEN_SCALE(call.codes("pertoken_scale"), FLOAT32)
    return dp.each(
        lambda _, each: cut_scale(float_codes(each, FLOAT32)), scalar_unit(dp).multiply(*scales, MERGE_SCALES)
    )


def _scaled(dp: Datapath, call: Call[MatmulPlan], x: Signal) -> Signal:
    """The vector path, up to its last conversion."""
    plan, alu = call.plan, vector_unit(dp)
    s = READ_SCALE(call.codes("scale"), format_of(call.inputs["scale"]))
    b = READ_BIAS(call.codes("bias"), format_of(call.inputs["bias"])) if bias_joins_late(plan) else None
    tokens = call.optional_codes("pertoken_scale")
    t = None if tokens is None else READ_TOKEN_SCALE(tokens, FLOAT32)[:, np.newaxis]
    if dp.features.kernel_family != "a2":
        p, last, step = (x, s, TIMES_SCALE) if t is None else (alu.multiply(x, s, TIMES_SCALE), t, TIMES_TOKEN_SCALE)
        return alu.multiply(p, last, step) if b is None else alu.multiply_add(p, last, b, fuses, step, ADD_BIAS)
    if t is None:
        is_copied = format_of(call.inputs["scale"]) == FLOAT32 or not plan.route.is_per_channel
        p = alu.multiply(x, alu.add(s, _ZERO, COPY) if is_copied else s, TIMES_SCALE)
        p = p if b is None else alu.add(p, _ZERO, COPY)
    else:
        p = dp.each(
            lambda readings, *each: _in_order(vector_unit(dp.under(readings)), order_of(plan, readings), *each), x, s, t
        )
    return p if b is None else alu.add(p, b, ADD_BIAS)


def order_of(plan: MatmulPlan, readings: Readings) -> str:
    """On A2, with a pertoken_scale."""
    if plan.scale_order or not plan.route.order_by_rule:
        return plan.scale_order or "acc_first"
    is_scales_first = (plan.route.order_by_rule == "scales_first") == (readings.token_scale_order == "by_rule")
    return "scales_first" if is_scales_first else "acc_first"


def _in_order(alu: Alu, order: str, x: Array, s: Array, t: Array) -> Signal:
    if order == "scales_first":
        return alu.multiply(x, alu.multiply(t, s, MERGE_SCALES), TIMES_SCALE)
    return alu.multiply(alu.add(alu.multiply(x, s, TIMES_SCALE), _ZERO, COPY), t, TIMES_TOKEN_SCALE)


def _block_total(dp: Datapath, call: Call[MatmulPlan], accumulators: Iterator[Signal]) -> Signal:
    plan, alu = call.plan, vector_unit(dp)
    t = READ_TOKEN_SCALE(untransposed(call, "pertoken_scale"), FLOAT32)
    s = READ_SCALE(untransposed(call, "scale"), FLOAT32)
    rows_per_scale = plan.groups.m if plan.groups else 1
    rows, columns = np.arange(plan.shape[-2]) // rows_per_scale, np.arange(plan.shape[-1]) // GROUP

    def factors(g: int) -> tuple[Signal, Signal]:
        c = _as_float32(dp, next(accumulators), FLOAT32)
        unit = alu if rows_per_scale == 1 else scalar_unit(dp)
        w = unit.multiply(t[..., g, np.newaxis], s[..., g, np.newaxis, :], MERGE_SCALES)
        return c, dp.moved(w, lambda each: each.take(columns, -1).take(rows, -2))

    total = dp.each(lambda _, term: store_first_term(term), alu.multiply(*factors(0), TIMES_SCALE))
    for g in range(1, t.shape[-1]):
        total = alu.multiply_add(*factors(g), dp.pruned(total), fuses, TIMES_SCALE, ADD_TERM)
    return dp.pruned(total)


def _as_float32(dp: Datapath, acc: Signal, fmt: Format) -> Signal:
    return dp.each(lambda _, codes: read_accumulator(codes, fmt), acc)


def fuses(readings: Readings) -> bool:
    return readings.matmul_multiply_add == "fused"


def _saturates(readings: Readings) -> bool:
    return readings.matmul_cast_overflow == "saturates"


@stage("matmul.bias_joins_late")
def bias_joins_late(plan: MatmulPlan) -> bool:
    """Whether the bias is added after the scales. If not, it starts the sum and is scaled."""
    return plan.has_late_bias


@stage("matmul.store_first_term")
def store_first_term(term: Array) -> Array:
    """The first group's term is stored and not added to +0, so a -0 survives."""
    return term


@stage("matmul.extend_int4")
def extend_int4(codes: Array) -> Array:
    """To int8, with the sign extended."""
    return ((codes & np.uint8(15)) ^ np.uint8(8)) - np.uint8(8)


@stage("matmul.read_accumulator")
def read_accumulator(acc: Array, fmt: Format) -> Array:
    """The accumulator as a float32: an int32 is rounded to nearest even."""
    return decode(acc, fmt) if fmt.is_float else nearest(decode(acc, fmt), FLOAT32)


@stage("matmul.cut_scale")
def cut_scale(codes: Array) -> Array:
    """The word of a float32 scale: its top 19 bits."""
    return SCALE.place(SCALE.read(codes.astype(np.uint64)))
