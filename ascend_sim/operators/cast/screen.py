"""Bounds of Cast."""

import functools
from dataclasses import replace

import numpy as np

from ascend_sim.dtypes import Array
from ascend_sim.formats import FLOAT32, HIFLOAT8
from ascend_sim.model.bounds.candidates import ALL_SETTLED, Candidates, Unsettled, other_readings
from ascend_sim.model.casting import cast, choose_edges
from ascend_sim.model.codec import encode
from ascend_sim.model.rounding import largest_finite, quietly
from ascend_sim.model.values import decode, sign_bit
from ascend_sim.plans import CastPlan
from ascend_sim.questions import QUESTIONS, Readings

_QUESTIONS = [name for name, question in QUESTIONS.items() if "cast" in question.operators]


@quietly
def cast_bounds(plan: CastPlan, x: Array) -> Unsettled:
    if not (plan.source.is_float and plan.target.is_float):
        return ALL_SETTLED
    codes = x.ravel()
    elements = np.flatnonzero(_exposed(plan, codes))
    rows = Candidates.of(plan.chip, elements, x=codes[elements])

    def convert(rows: Candidates, readings: Readings) -> Array:
        return cast(replace(plan, chip=replace(plan.chip, readings=readings)), rows["x"])

    rows.fork("y", convert, *(_live_questions(plan) if len(elements) else ()))
    # The NaN of the 8-bit types is known from device tests.
    return rows.unsettled("y", plan.target, "cast_nan_code" if plan.target.bits > 8 else None)


@functools.lru_cache(maxsize=256)
def _live_questions(plan: CastPlan) -> tuple[str, ...]:
    """Those whose answer alters this conversion's rules, under some answers to the others. Most pairs have none."""
    rules = {}
    for readings in (plan.chip.readings, *(readings for readings, _ in other_readings(plan.chip, _QUESTIONS))):
        edges = choose_edges(replace(plan, chip=replace(plan.chip, readings=readings)))
        answers = tuple(getattr(readings, name) for name in _QUESTIONS)
        rules[answers] = edges, plan.source == plan.target and readings.integral_zero_sign
    own = next(iter(rules))
    return tuple(
        name
        for at, name in enumerate(_QUESTIONS)
        if any(rules[answers] != rules[(*answers[:at], own[at], *answers[at + 1 :])] for answers in rules)
    )


def _exposed(plan: CastPlan, codes: Array) -> Array:
    """The open questions concern only NaN, magnitudes past the target's range, and the sign of an integral zero."""
    if plan.source == plan.target == FLOAT32:
        values = decode(codes, FLOAT32)
        return ~np.isfinite(values) | ((values < 0) & (values > -1))
    if plan.source == HIFLOAT8:
        return ~np.isfinite(decode(codes, HIFLOAT8))
    # In the other sources the codes without their sign rise with the magnitude, and end with inf and NaN.
    last_safe = encode(min(largest_finite(plan.source), largest_finite(plan.target)), plan.source, "trunc")
    return codes & codes.dtype.type(sign_bit(plan.source) - 1) >= last_safe
