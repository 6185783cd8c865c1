"""Directed cases, bins and probes of the two static quantizers."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ascend_sim.calls.call import Call
from ascend_sim.calls.operator import Operator
from ascend_sim.calls.quantizers import is_arch35
from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.alu.quantizer import convert
from ascend_sim.datapath.convert.model import nearest_mode
from ascend_sim.numbers.dtypes import Array, format_of, from_codes
from ascend_sim.numbers.formats import BFLOAT16, FLOAT32, INT8, INT32, Format
from ascend_sim.operators.static_quant.model import StaticQuantPlan
from ascend_sim.operators.static_quant.operator import (
    ASCEND_QUANT_V2,
    QUANTIZE,
    SOURCES,
    round_modes,
    targets,
    zero_point_types,
)
from ascend_sim.operators.static_quant.stimulus import STIMULI
from ascend_sim.stimulus import corners
from ascend_sim.stimulus.probes import Dice, Probe, numbers
from ascend_sim.stimulus.quantizer_cases import by_columns, corner_values, drawn, given, runs_of
from ascend_sim.stimulus.recipe import Recipe
from ascend_sim.stimulus.rounding_bins import rounding_hit, rounding_reachable

_SHAPE = (2, 5, 70)
_LAYOUTS = {"per-tensor": ((1,), -1), "per-column": ((70,), -1), "per-row": ((1, 5, 1), -2)}
_float32 = partial(numbers, fmt=FLOAT32)


def multiplying_cases(chip: Chip) -> Iterator[Recipe]:
    op = ASCEND_QUANT_V2
    for (turn, source), target in itertools.product(enumerate(SOURCES), targets(op, chip)):
        for step, (layout, (shape, axis)) in enumerate(_LAYOUTS.items(), turn):
            types = {"x": (source, _SHAPE), "scale": (source, shape), "offset": (source, shape) if step % 3 else None}
            yield drawn(op, STIMULI, chip, layout, types, {"dst_type": target, "axis": axis, "sqrt_mode": step % 2 > 0})
    for source, target in itertools.product(SOURCES, targets(op, chip)):
        for mode in round_modes(target) if source == FLOAT32 else round_modes(target)[-1:]:
            inputs = {"x": corner_values(source, target), "scale": numbers([1], source)}
            yield from by_columns(op, chip, f"{mode}-corners", inputs, {"dst_type": target, "round_mode": mode})
    yield drawn(
        op, STIMULI, chip, "per-row-of-a-square", {"x": (FLOAT32, (9, 9)), "scale": (FLOAT32, (9,))}, {"axis": 0}
    )
    # The order of sqrt_mode's two multiplies shows only next to a tie.
    scale = np.abs(Dice("sqrt_mode").floats(23, -2, 1, (16, 1)))
    x = (np.arange(16) * 7 - 50.5) / scale**2
    for layout, axis, each in (("per-row", 0, x), ("per-column", 1, x.T)):
        inputs = {"x": _float32(each), "scale": _float32(scale.ravel())}
        yield given(op, chip, f"{layout}-squared-ties", inputs, {"sqrt_mode": True, "axis": axis})
    yield from by_columns(op, chip, "special-operands", _special_triples(op, FLOAT32), {})


def dividing_cases(chip: Chip) -> Iterator[Recipe]:
    op, layouts = QUANTIZE, itertools.cycle((*_LAYOUTS.values(), ((2,), 0)))
    for (turn, target), (step, zero) in itertools.product(*map(enumerate, (targets(op, chip), zero_point_types(chip)))):
        source, (shape, axis) = BFLOAT16 if zero == BFLOAT16 else SOURCES[(turn + step) % 3], next(layouts)
        scales = BFLOAT16 if zero == BFLOAT16 else SOURCES[turn % 2]
        types = {"x": (source, _SHAPE), "scales": (scales, shape), "zero_points": (zero, shape)}
        yield drawn(op, STIMULI, chip, f"{zero}-zero-points", types, {"dtype": target, "axis": axis})
    yield drawn(op, STIMULI, chip, "plain", {"x": (FLOAT32, _SHAPE), "scales": (FLOAT32, (5,))}, {"dtype": INT8})
    for source, target in itertools.product(SOURCES, targets(op, chip)):
        inputs = {"x": corner_values(source, target), "scales": _float32([1])}
        yield from by_columns(op, chip, "corners", inputs, {"dtype": target})
    points = from_codes(corners.crossings(INT32, FLOAT32), INT32)
    inputs = {"x": _float32(np.resize([0.5, 0], len(points))), "scales": _float32(np.ones(len(points)))}
    yield from by_columns(op, chip, "wide-zero-points", inputs | {"zero_points": points}, {"dtype": INT32, "axis": 0})
    for target in targets(op, chip)[::4]:
        triples = _special_triples(op, BFLOAT16)
        yield from by_columns(op, chip, "special-operands", triples, {"dtype": target, "axis": 0})


def _special_triples(op: Operator[Any], fmt: Format) -> dict[str, Array]:
    values = [0.0, -0.0, 2.0**-127, -(2.0**-126), 1, -2.5, 2.0**127, np.inf, -np.inf, np.nan]
    columns = np.transpose(list(itertools.product(values, repeat=3)))
    return {name: numbers(column, fmt) for name, column in zip(op.input_names, columns, strict=True)}


def reachable(op: Operator[Any], chip: Chip) -> Iterator[str]:
    for target in targets(op, chip):
        yield from (f"{source} to {target}" for source in SOURCES)
        for mode in (nearest_mode(target), *(round_modes(target)[1:] if op is ASCEND_QUANT_V2 else ())):
            yield from (f"to {target}, {mode}: {corner}" for corner in rounding_reachable(FLOAT32, target, mode))
    yield from map(", ".join, itertools.product(("one scale", "several scales"), ("offset", "no offset")))
    yield from ("sqrt_mode by row", "sqrt_mode otherwise") if op is ASCEND_QUANT_V2 else ()


def hit(call: Call[StaticQuantPlan]) -> set[str]:
    plan, (x, scale, *offset) = call.plan, call.inputs.values()
    found = {f"{format_of(x)} to {plan.target}"}
    found.add(f"{'one scale' if scale.size == 1 else 'several scales'}, {'offset' if offset else 'no offset'}")
    found |= {f"sqrt_mode {'by row' if plan.by_row else 'otherwise'}"} if plan.sqrt_mode else set()
    for step in runs_of(call, convert):
        found |= {f"to {plan.target}, {plan.round_mode}: {corner}" for corner in rounding_hit(*step.arguments[:3])}
    return found


def multiplying_probes(chip: Chip) -> Iterator[Probe]:
    def probe(question: str, *values: list[float]) -> Probe:
        inputs = dict(zip(ASCEND_QUANT_V2.input_names, map(_float32, values), strict=False))
        return Probe(question, "ascend_quant_v2", ASCEND_QUANT_V2, inputs)

    yield probe("multiply_add", [35], [0.1], [-3])
    if is_arch35(chip):
        yield probe("quantizer_overflow", [300, -300], [1])
    else:
        yield probe("vector_subnormals", [2.0**-127], [2.0**127])


def dividing_probes(chip: Chip) -> Iterator[Probe]:
    inputs = {"x": _float32([300, -300]), "scales": _float32([1])}
    yield Probe("quantizer_overflow", "quantize", QUANTIZE, inputs, {"dtype": INT8.name})
