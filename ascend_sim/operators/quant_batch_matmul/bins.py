"""The bins of quant_batch_matmul: each path with each of its types, and the corners of shapes and attributes."""

import itertools

from ascend_sim.calls.call import Call
from ascend_sim.chips.chip import Chip
from ascend_sim.numbers.dtypes import format_of
from ascend_sim.numbers.formats import E8M0, INT8, INT32
from ascend_sim.operators.quant_batch_matmul.model import order_of
from ascend_sim.operators.quant_batch_matmul.plan import GROUP, ORDERS, TYPES, WORDS, MatmulPlan

_SHAPES = ("no batch", "x1 is broadcast", "x2 is broadcast", "a bias for each batch entry", "with an offset")


def reachable(chip: Chip) -> list[str]:
    names = [*_SHAPES, *(_transposes(*each) for each in itertools.product((False, True), repeat=2))]
    is_a2 = chip.features.kernel_family == "a2"
    for row in TYPES[chip.features.kernel_family]:
        for operand, target in itertools.product(row.operands, row.targets):
            if target == INT32 or row.scales in (WORDS, (E8M0,)):
                paths = ["raw" if target == INT32 else "packed" if row.scales == WORDS else "mx"]
            else:
                is_cut = operand == INT8 and not is_a2 and not row.pertoken_scale
                paths = ["vector", *["cut"] * is_cut, *["merged", "block"] * operand.is_float]
            names += [f"{path}: {operand} to {target}" for path in paths]
    names += ["int32 bias", "float32 bias", "float16 bias", "bfloat16 bias"]
    names += [f"order {order}" for order in ORDERS] if is_a2 else [f"blocks of {rows} x {GROUP}" for rows in (1, GROUP)]
    return list(dict.fromkeys(names))


def hit(call: Call[MatmulPlan]) -> set[str]:
    plan, inputs, batch = call.plan, call.inputs, call.plan.shape[:-2]
    has_bias = "bias" in inputs
    broadcast = (inputs[name].shape[:-2] != batch for name in ("x1", "x2"))
    shapes = not batch, *broadcast, has_bias and inputs["bias"].ndim == 3, "offset" in inputs
    return {
        f"{plan.route.path}: {plan.formats[0]} to {plan.target}",
        _transposes(*plan.transposes),
        *itertools.compress(_SHAPES, shapes),
        *([f"{format_of(inputs['bias'])} bias"] if has_bias else []),
        *([f"order {order_of(plan, call.chip.readings)}"] if plan.route.order_by_rule else []),
        *([f"blocks of {plan.groups.m} x {GROUP}"] if plan.groups and plan.route.path == "block" else []),
    }


def _transposes(first: bool, second: bool) -> str:
    return f"x1 {'transposed' if first else 'plain'}, x2 {'transposed' if second else 'plain'}"
