"""Directed cases, bins and probes of the two dynamic quantizers."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ascend_sim.calls.call import Attrs, Call
from ascend_sim.calls.operator import Operator
from ascend_sim.calls.quantizers import float8_types, is_arch35
from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.alu.quantizer import convert
from ascend_sim.numbers.dtypes import Array, codes_of, placeholder
from ascend_sim.numbers.formats import BFLOAT16, FLOAT16, HIFLOAT8, INT4, INT8, Format
from ascend_sim.numbers.values import decode
from ascend_sim.operators.dynamic_quant.model import SLICE, DynamicQuantPlan, a2_kernel, find_extremes
from ascend_sim.operators.dynamic_quant.operator import DYNAMIC_QUANT, DYNAMIC_QUANT_V2, QUANT_MODES, SOURCES
from ascend_sim.operators.dynamic_quant.stimulus import STIMULI
from ascend_sim.stimulus import rounding_bins as rounding
from ascend_sim.stimulus.probes import Probe, numbers
from ascend_sim.stimulus.quantizer_cases import Types, corner_values, drawn, given, runs_of
from ascend_sim.stimulus.recipe import Recipe

_WIDTH = 70
_SIGNIFICANDS = (np.arange(1024, 2048) / 1024)[:, np.newaxis]  # all of float16's
# Either side of each of A2's limits, and then with smooth_scales.
_A2_LENGTHS = ((15_024, 15_025, 16_320, 16_448, 17_744, 17_745, 2 * SLICE + 1), (10_272, 10_273, 11_489, 12_736))
_POSITIONS = (rounding.EXACT, rounding.BELOW_HALF, rounding.TIE_EVEN, rounding.TIE_ODD, rounding.ABOVE_HALF)
_EXTREMES: dict[str, Callable[[Array], Array]] = {
    "zero": lambda found: found == 0,
    "infinite": np.isinf,
    "NaN": np.isnan,
}


def _targets(chip: Chip) -> tuple[Format, ...]:
    return (INT8, INT4, *float8_types(chip))


def _modes(op: Operator[Any], chip: Chip) -> dict[str, Attrs]:
    if op is DYNAMIC_QUANT:
        return {"symmetric-pertoken": {}}
    pairs = itertools.product((False, True), QUANT_MODES if is_arch35(chip) else QUANT_MODES[:1])
    return {_mode(symmetric, mode): {"is_symmetrical": symmetric, "quant_mode": mode} for symmetric, mode in pairs}


def _mode(symmetric: bool, quant_mode: str) -> str:
    return f"{'symmetric' if symmetric else 'asymmetric'}-{quant_mode}"


def cases(op: Operator[Any], chip: Chip) -> Iterator[Recipe]:
    modes = _modes(op, chip)
    for turn, ((mode, attrs), target) in enumerate(itertools.product(modes.items(), _targets(chip))):
        for step, source in enumerate(SOURCES, turn):
            types: Types = {"x": (source, (2, 5, _WIDTH))}
            types |= {"smooth_scales": (source, (5 if "perchannel" in mode else _WIDTH,))} if step % 2 else {}
            yield drawn(op, STIMULI, chip, mode, types, attrs | {"dst_type": target})
            if step % 2:
                yield drawn(op, STIMULI, chip, mode, types, attrs | {"dst_type": target}, settled=False)
    for mode, attrs in modes.items():
        yield from _groups(op, chip, mode, attrs)
    for limit in (16.0, 15.0) if op is DYNAMIC_QUANT_V2 and is_arch35(chip) else ():
        attrs = {"dst_type": HIFLOAT8, "dst_type_max": limit}
        yield drawn(op, STIMULI, chip, f"up-to-{limit:g}", {"x": (FLOAT16, (4, _WIDTH))}, attrs, settled=limit == 16)
    yield from _long_rows(op, chip)


def _groups(op: Operator[Any], chip: Chip, mode: str, attrs: Attrs) -> Iterator[Recipe]:
    def case(what: str, groups: Array, source: Format, target: Format = INT8) -> Recipe:
        x = numbers(groups.T if "perchannel" in mode else groups, source)
        return given(op, chip, f"{mode}-{what}", {"x": x}, attrs | {"dst_type": target})

    if "pertensor" in mode:
        for name, value in {"all-inf": np.inf, "all-minus-inf": -np.inf, "all-zero": 0.0, "all-nan": np.nan}.items():
            yield case(name, np.full((2, 2), value), FLOAT16)
        return
    lanes = np.eye(_WIDTH)
    others = np.resize(np.arange(-40.0, 41), lanes.shape) * (1 - lanes - np.roll(lanes, 1, axis=1))
    bottom, turn = 0 if mode.startswith("symmetric") else -128, np.arange(_WIDTH)[:, np.newaxis]
    extremes = others + 127 * lanes + bottom * np.roll(lanes, 1, axis=1)
    yield case("extremes-in-each-lane", (extremes + bool(bottom) * (turn % 7)) * 2.0 ** (turn % 5 - 2), FLOAT16)
    yield case("every-significand", _SIGNIFICANDS * [1, 0.5, -0.3], FLOAT16)
    for source, target in itertools.product(SOURCES, _targets(chip)) if "pertoken" in mode else [(BFLOAT16, INT8)]:
        plan = op.bind({"x": placeholder(source, (2, 2))}, attrs | {"dst_type": target}, chip).plan
        top, low = plan.full_scale, -plan.full_scale if plan.symmetric else plan.full_scale - plan.span
        # With these two in each group the scale is 1, and each element is its own quotient.
        values = decode(codes_of(corner_values(source, target)), source)
        values = values[(np.abs(values) <= top) & ((np.abs(values) > 2.0**-100) | (values == 0))]
        rows = np.resize(values, (len(values) // 124 * 2 + 2, 62))
        yield case("boundaries", np.hstack([rows, np.broadcast_to([top, low], (len(rows), 2))]), source, target)
        if source == BFLOAT16:
            yield case("special-groups", _special_groups(top, low), source, target)


def _special_groups(top: float, low: float) -> Array:
    inf, nan, exact = np.inf, np.nan, np.array([top, low, 1, -1])
    groups: list[list[float]] = [[0, -0.0], [0], [-0.0], [3], [-3], [inf], [-inf]]
    groups += [[1, nan, -2], [-nan, 1], [1, inf, -2], [1, -inf, -2]]
    groups += [[inf, -inf, 0], [3e38, -3e38, 1], [1, 2, 4], [-1, -2, -4], [2.0**-133, 0]]
    return np.array(
        [*(np.resize(each, 4) for each in groups), *(exact * 2.0**power for power in (-126, -127, -130, 99))]
    )


def _long_rows(op: Operator[Any], chip: Chip) -> Iterator[Recipe]:
    for smoothed, lengths in enumerate(((2 * SLICE, 75_000), ()) if is_arch35(chip) else _A2_LENGTHS):
        for length in lengths:
            types = {"x": (FLOAT16, (1, length)), "smooth_scales": (FLOAT16, (length,)) if smoothed else None}
            yield drawn(op, STIMULI, chip, f"{length}-columns{'-smoothed' * smoothed}", types, {})
    if not is_arch35(chip):
        tiny = 2.0**-127
        yield given(op, chip, "overlooked-group", {"x": _row(17_408, 9, 18, step=1)}, {})
        least = -128 if op is DYNAMIC_QUANT_V2 else 5
        yield given(op, chip, "forgotten-nan", {"x": _row(18_432, np.nan, 127, least, step=1)}, {})
        symmetric = {"is_symmetrical": True} if op is DYNAMIC_QUANT_V2 else {}
        yield given(op, chip, "subnormal-scale", {"x": _row(15_100, 127 * tiny, 64 * tiny, step=2 * tiny)}, symmetric)


def _row(length: int, first: float, *last: float, step: float = 0) -> Array:
    """Small multiples of `step` lie between."""
    return numbers([[first, *np.arange(length - 1 - len(last)) % 7 * step, *last]], BFLOAT16)


def reachable(op: Operator[Any], chip: Chip) -> Iterator[str]:
    for target in _targets(chip):
        yield from (f"{source} to {target}: {mode}" for source in SOURCES for mode in _modes(op, chip))
        yield from (f"to {target}: {position}, {sign}" for position in _POSITIONS for sign in rounding.SIGNS)
    yield from (f"{mode}: {kind} extreme" for mode in _modes(op, chip) for kind in _EXTREMES)
    for kernel in () if is_arch35(chip) else ("short", "middle", "long"):
        yield from (f"{kernel} kernel, {smooth} smooth_scales" for smooth in ("with", "without"))


def hit(call: Call[DynamicQuantPlan]) -> set[str]:
    plan, smoothed = call.plan, "smooth_scales" in call.inputs
    mode = _mode(plan.symmetric, plan.quant_mode)
    found = {f"{plan.source} to {plan.target}: {mode}"}
    if not is_arch35(call.chip):
        kernel = a2_kernel(call.lead_type.shape[-1], smoothed, plan.symmetric)
        found.add(f"{kernel} kernel, {'with' if smoothed else 'without'} smooth_scales")
    for step in runs_of(call, convert, find_extremes):
        if step.stage is convert:
            corners = rounding.rounding_hit(*step.arguments[:3])
            found |= {f"to {plan.target}: {corner}" for corner in corners if rounding.corner_of(corner) in _POSITIONS}
        else:
            found |= {f"{mode}: {kind} extreme" for kind, holds in _EXTREMES.items() if holds(step.result).any()}
    return found


def probes(op: Operator[Any], chip: Chip) -> Iterator[Probe]:
    if op is DYNAMIC_QUANT:
        yield Probe("vector_nan_code", "dynamic_quant", op, {"x": numbers([[np.nan, 1]], FLOAT16)})
    if op is DYNAMIC_QUANT and not is_arch35(chip):
        # The middle kernel passes this NaN on, and the long one forgets it.
        yield Probe("quantizer_buffer", "", op, {"x": _row(17_760, np.nan, 127)})
        yield Probe("overlooked_group", "", op, {"x": _row(17_408, 127, 254)})
        x = numbers(_SIGNIFICANDS, FLOAT16)
        yield Probe("short_scale", "", op, {"x": x})
    if op is DYNAMIC_QUANT_V2 and not is_arch35(chip):
        yield Probe("scalar_divider", "", op, {"x": numbers(_SIGNIFICANDS * [0, 1], FLOAT16)})
    # The scale is 1 / dst_type_max. To nearest, the first quotient goes up and the second down.
    for limit in (15.0, 25.0) if op is DYNAMIC_QUANT_V2 and is_arch35(chip) else ():
        attrs = {"dst_type": HIFLOAT8.ge_number, "is_symmetrical": True, "dst_type_max": limit}
        yield Probe("scalar_divider", f"by_{limit:g}", op, {"x": numbers([[1]], FLOAT16)}, attrs)
