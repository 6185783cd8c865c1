"""Scales that suit x and the output's range, and elements that are drawn again until they are settled."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ascend_sim.calls.settling import masks
from ascend_sim.numbers.dtypes import Array, format_of, from_codes
from ascend_sim.numbers.formats import UINT8, Format
from ascend_sim.stimulus.defaults import Case, Stimuli
from ascend_sim.stimulus.distributions import Integers, LogUniform, Normal, Uniform
from ascend_sim.stimulus.recipe import Draw, Stimulus
from ascend_sim.stimulus.redrawing import Redrawn
from ascend_sim.stimulus.source import Source


def _gain(case: Case) -> float:
    return case.target_rms / case.rms("x")


def _around(centre: float) -> Source:
    return LogUniform(centre * 0.7, centre * 1.2)


def _scale(case: Case, _: Format) -> Source:
    return _around(float(np.sqrt(_gain(case))) if case.call.plan.sqrt_mode else _gain(case))


def _offset(case: Case, fmt: Format) -> Source:
    centre, reach = 118 * (case.target == UINT8), min(case.target_rms / 4, 9)
    if fmt.is_float:
        return Uniform(centre - reach, centre + reach)
    return Integers(max(centre - int(reach), fmt.integer_range[0]), centre + int(reach))


@dataclass(frozen=True)
class _Elements(Redrawn):
    operands: Mapping[str, Source]

    def unsettled(self, draw: Draw, index: Array, elements: Array) -> Array:
        """Each element is tried with its own operands, twice, since int4 and a call by row need two."""
        if not len(index):
            return np.zeros(0, bool)
        call, twice = draw.call, np.tile(np.arange(len(index)), 2)
        inputs = {"x": np.stack([elements[twice]] * 2, axis=1) if call.plan.by_row else elements[twice]}
        for name, source in self.operands.items():
            axis, fmt = call.plan.axes[name], format_of(call.inputs[name])
            along = index * 0 if axis is None else np.unravel_index(index.astype(np.intp), draw.shape)[axis]
            places, inverse = np.unique(along.astype(np.uint64), return_inverse=True)
            inputs[name] = from_codes(source.at(places, replace(draw, input=name).stream(), fmt)[inverse[twice]], fmt)
        return masks(call.with_inputs(inputs, axis=0))["y"].open.reshape(len(twice), -1)[: len(index), 0]


def _settled(case: Case) -> dict[str, Stimulus]:
    operands = {name: case.source(name) for name in case.call.inputs if name != "x"}
    return {"x": _Elements(case.source("x"), operands)}


def _x(case: Case, _: Format) -> Source:
    """With no zero point to lift them, negative elements would all saturate in uint8."""
    return Uniform(0, 2) if case.target == UINT8 and "zero_points" not in case.call.inputs else Normal()


STIMULI = Stimuli(
    {"x": _x, "scale": _scale, "scales": lambda case, _: _around(1 / _gain(case))}
    | dict.fromkeys(("offset", "zero_points"), _offset),
    _settled,
)
