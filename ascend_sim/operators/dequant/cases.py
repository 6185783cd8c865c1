"""Directed cases, bins and probes of the two dequantizers."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ascend_sim.calls.call import Call
from ascend_sim.calls.operator import Operator
from ascend_sim.calls.quantizers import float8_types, is_arch35
from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.alu.instructions import narrowed
from ascend_sim.numbers.dtypes import format_of, from_codes
from ascend_sim.numbers.formats import BFLOAT16, FLOAT16, FLOAT32, INT4, INT8, INT32
from ascend_sim.operators.dequant.model import DequantPlan
from ascend_sim.operators.dequant.operator import ASCEND_ANTI_QUANT_V2, BIASES, DEQUANT_BIAS, WEIGHT_SCALES
from ascend_sim.operators.dequant.stimulus import STIMULI
from ascend_sim.stimulus import corners
from ascend_sim.stimulus.probes import Dice, Probe, numbers
from ascend_sim.stimulus.quantizer_cases import Types, by_columns, corner_values, drawn, given, runs_of
from ascend_sim.stimulus.recipe import Recipe
from ascend_sim.stimulus.rounding_bins import rounding_hit, rounding_reachable

_ROWS, _COLUMNS = _SHAPE = (7, 70)
_float32 = partial(numbers, fmt=FLOAT32)


def anti_quant_cases(chip: Chip) -> Iterator[Recipe]:
    op, sources = ASCEND_ANTI_QUANT_V2, (INT8, INT4, *float8_types(chip))
    layouts = {"per-tensor": (1,), "per-column": (_COLUMNS,)} | ({"per-row": (_ROWS, 1)} if is_arch35(chip) else {})
    for source, (turn, target) in itertools.product(sources, enumerate(WEIGHT_SCALES)):
        for step, (layout, shape) in enumerate(layouts.items(), turn):
            scale = (BFLOAT16 if step % 2 and not source.is_float else FLOAT32, shape)
            types = {"x": (source, _SHAPE), "scale": scale, "offset": scale if step else None}
            attrs = {"dst_type": target, "sqrt_mode": step == 2 and not source.is_float}
            yield drawn(op, STIMULI, chip, layout, types, attrs)
    for source, target in itertools.product(sources, WEIGHT_SCALES):
        inputs = {"x": from_codes(corners.every_code(source), source), "scale": _float32([0.3])}
        yield from by_columns(op, chip, "every-code", inputs, {"dst_type": target})
    for target in WEIGHT_SCALES:
        values = corner_values(FLOAT32, target)
        inputs = {"x": numbers(np.ones(len(values)), INT8), "scale": values}
        yield from by_columns(op, chip, "corners", inputs, {"dst_type": target})
    # The order of sqrt_mode's two multiplies shows only next to a tie.
    x, ties = np.arange(3, 128), Dice("sqrt_mode").significands(10, (125,)) + 2.0**-11
    yield given(
        op, chip, "squared-ties", {"x": numbers(x, INT8), "scale": _float32(np.sqrt(ties / x))}, {"sqrt_mode": True}
    )


def bias_cases(chip: Chip) -> Iterator[Recipe]:
    op = DEQUANT_BIAS
    for (target, scale), bias, per_row in itertools.product(WEIGHT_SCALES.items(), (None, *BIASES), (False, True)):
        types: Types = {"x": (INT32, _SHAPE), "weight_scale": (scale, (_COLUMNS,))}
        types["bias"] = (bias, (_COLUMNS,)) if bias else None
        types["activate_scale"] = (FLOAT32, (_ROWS,)) if per_row else None
        what, attrs = f"{bias or 'no'}-bias{'-row-scales' * per_row}", {"output_dtype": target}
        yield drawn(op, STIMULI, chip, what, types, attrs)
        if bias == FLOAT32:
            yield drawn(op, STIMULI, chip, what, types, attrs, settled=False)
    for target, scale in WEIGHT_SCALES.items():
        # 0 x -1 is -0, which leaves every bias as it is.
        values = corner_values(FLOAT32, target)
        inputs = {"x": np.zeros((1, len(values)), np.int32), "weight_scale": numbers(-np.ones(len(values)), scale)}
        yield from by_columns(op, chip, "corners", inputs | {"bias": values}, {"output_dtype": target})
    # Ties of float16 that float32 cannot quite hold, and sums that wrap.
    x = np.array([[sign * (2**25 + 2**14 + rest) for rest in range(-4, 5) for sign in (1, -1)] + [2**31 - 1, -(2**31)]])
    inputs = {"x": x.astype(np.int32), "weight_scale": _float32(np.full(x.size, 2.0**-20))}
    yield given(op, chip, "wide-sums", inputs | {"bias": np.sign(x[0]).astype(np.int32)}, {"output_dtype": FLOAT16})


def reachable(op: Operator[Any], chip: Chip) -> Iterator[str]:
    for target in WEIGHT_SCALES:
        yield from (f"to {target}: {corner}" for corner in rounding_reachable(FLOAT32, target, "rint"))
        if op is DEQUANT_BIAS:
            yield from (f"to {target}: {bias} bias" for bias in ("no", *BIASES))
        else:
            yield from (f"{source} to {target}" for source in (INT8, INT4, *float8_types(chip)))


def hit(call: Call[DequantPlan]) -> set[str]:
    target, bias = call.plan.target, format_of(call.inputs["bias"]) if "bias" in call.inputs else "no"
    found = {f"to {target}: {bias} bias" if call.op is DEQUANT_BIAS else f"{format_of(call.inputs['x'])} to {target}"}
    for step in runs_of(call, narrowed):
        found |= {f"to {target}: {corner}" for corner in rounding_hit(step.arguments[0], target, "rint")}
    return found


def anti_quant_probes(chip: Chip) -> Iterator[Probe]:
    inputs = {"x": numbers([66, -66], INT8), "scale": _float32([1000])}
    yield Probe("dequantizer_overflow", "", ASCEND_ANTI_QUANT_V2, inputs)


def bias_probes(chip: Chip) -> Iterator[Probe]:
    inputs = {"x": numbers([[3]], INT32), "weight_scale": _float32([4096 / 3]), "bias": _float32([-4096])}
    yield Probe("multiply_add", "dequant_bias", DEQUANT_BIAS, inputs, {"output_dtype": FLOAT16.ge_number})
