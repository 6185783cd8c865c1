"""Each path of QuantBatchMatmulV3, as the screen of its mask sees it."""

import numpy as np

from ascend_sim.calls.call import Call
from ascend_sim.datapath.accumulate.bounds import candidates
from ascend_sim.datapath.accumulate.model import accumulator_format
from ascend_sim.datapath.alu.instructions import vector_unit
from ascend_sim.datapath.paths import Forking
from ascend_sim.datapath.unsettled import INTERVAL
from ascend_sim.numbers.dtypes import Array, format_of
from ascend_sim.numbers.formats import FLOAT16
from ascend_sim.numbers.values import decode
from ascend_sim.operators.mmad.screening import (
    PAST_FLOAT16,
    Scaling,
    Screened,
    fixpipe_scaling,
    open_among,
    questions_in,
)
from ascend_sim.operators.quant_batch_matmul import model
from ascend_sim.operators.quant_batch_matmul.plan import GROUP, MatmulPlan


def screened(dp: Forking, call: Call[MatmulPlan]) -> Screened:
    plan, sums = call.plan, [candidates(dp, part) for part in model.parts_of(call)]
    if plan.route.path == "raw":
        return Screened.of_sums(dp, sums[0])
    if plan.route.path in ("block", "vector"):
        scaling = _vector_scaling(dp, call, len(sums))
    else:
        scaling = fixpipe_scaling(dp, model.fixpipe_of(plan), sums[0], model.words_of(dp, call))
    (*_, m, n), groups = plan.shape, len(sums)
    entries = max(map(len, (scaling.rows, scaling.columns, scaling.addends)))
    rows = np.broadcast_to(scaling.rows, (call.lead_type.size // (m * n), m, groups)).reshape(entries, -1, groups)
    return Screened.scaled(
        dp, sums, scaling._replace(rows=rows), lambda on, each: model.after_the_cube(on, call, iter(each))
    )


def _vector_scaling(dp: Forking, call: Call[MatmulPlan], groups: int) -> Scaling:
    plan, (*batch, m, n), addends = call.plan, call.plan.shape, np.zeros((1, 1))
    fusings: frozenset[bool] = frozenset()
    if plan.route.path == "block" and plan.groups:
        t, s = (
            decode(model.untransposed(call, name), format_of(call.inputs[name])) for name in ("pertoken_scale", "scale")
        )
        rows = np.broadcast_to(t[..., np.arange(m) // plan.groups.m, :], (*batch, m, groups)).reshape(-1, m, groups)
        columns = np.broadcast_to(s[..., np.arange(n) // GROUP], (*batch, groups, n)).reshape(-1, groups, n)
        rounding = open_among(dp.chip, "matmul_multiply_add") * (groups > 1)
        rounding |= int(INTERVAL) * bool(rounding)  # as a total keeps only the ends of its results
        if vector_unit(dp).flushes is None:
            fusings = frozenset([True, False] if rounding else [model.fuses(dp.chip.readings)])
    else:
        rows, columns = _values(call, "pertoken_scale").reshape(1, -1, 1), _values(call, "scale").reshape(1, 1, -1)
        if plan.has_late_bias:
            addends = _values(call, "bias").reshape(-1, n)
        if dp.features.kernel_family == "a2":
            rounding = open_among(dp.chip, "token_scale_order") * bool(
                plan.route.order_by_rule and not plan.scale_order
            )
        else:
            rounding = open_among(dp.chip, "matmul_multiply_add") * plan.has_late_bias
    overflow = plan.target == FLOAT16 and questions_in(model.narrow(dp, plan, np.array([PAST_FLOAT16])))
    source = accumulator_format(plan.formats[0])
    return Scaling(source, plan.target, rows, columns, addends, rounding, 0, overflow, fusings)


def _values(call: Call[MatmulPlan], name: str) -> Array:
    return decode(call.codes(name), format_of(call.inputs[name])) if name in call.inputs else np.ones(1)
