"""Fitting a float accumulator: each probe removes the designs that would have given other bits."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ascend_sim.base.phrases import count_of
from ascend_sim.chips.designs import DESIGN_CHOICES, AccumulatorDesign
from ascend_sim.chips.equivalence import IDEAL_JOINS, IGNORED_BY_IDEAL_JOINS, canonical
from ascend_sim.fitting.design_space import DesignSpace
from ascend_sim.fitting.evidence import Trial, beyond_bounds, refutation
from ascend_sim.fitting.findings import Finding, design_text
from ascend_sim.fitting.observations import Observation
from ascend_sim.native.backends import kernel_of
from ascend_sim.numbers.dtypes import Array
from ascend_sim.operators.mmad.model import Product
from ascend_sim.stimulus.probes import Sight

# The window and block probes leave about half as many at worst. Without them a search would take minutes.
_MOST_DESIGNS = 8000
_FIRST_ELEMENTS = 32
_ALL_FIELDS = Sight(tuple(DESIGN_CHOICES))


def fit_accumulator(question: str, observations: Sequence[Observation], default: AccumulatorDesign) -> Finding:
    family, space = question.removeprefix("accumulators."), DesignSpace(default)
    waiting, confirmed = list(observations), False
    # A probe that has too many designs to try waits for the others to remove some.
    for observation in [*observations, *observations]:
        sight = observation.probe.sight or _ALL_FIELDS
        if any(observation is other for other in waiting) and (groups := space.stand_ins(sight, _MOST_DESIGNS)):
            waiting = [other for other in waiting if other is not observation]
            survivors, evidence = _eliminate(observation, family, list(groups))
            if not survivors:
                return Finding(question, "no fit", evidence=tuple(evidence))
            space.keep(sight, (cell for design in survivors for cell in groups[design]))
            confirmed |= observation.probe.confirms
    if evidence := [line for observation in waiting for line in beyond_bounds(observation)]:
        return Finding(question, "no fit", evidence=tuple(evidence))
    if waiting:
        note = f"{count_of(len(waiting), 'dump')} could only be checked against bounds: the block probes must come too"
        return Finding(question, "missing", space.representative(), (note,))
    return _conclusion(question, family, space, confirmed)


def _conclusion(question: str, family: str, space: DesignSpace, confirmed: bool) -> Finding:
    design, designs = space.representative(), space.stand_ins(_ALL_FIELDS, _MOST_DESIGNS)
    choices = "; ".join(f"{name} {_alternatives(values)}" for name, values in space.open_fields().items())
    if designs is None or len({canonical(survivor, family) for survivor in designs}) > 1:
        return Finding(question, "ambiguous", design, (f"{len(space):,} designs still possible: {choices}",))
    if not confirmed:
        return Finding(question, "missing", design, ("no dump of random data confirms it",))
    if design.join in IDEAL_JOINS:
        choices = f"any {', '.join(IGNORED_BY_IDEAL_JOINS)}"
    return Finding(question, "decided", design, (f"equivalent: {choices}",) if choices else ())


def _alternatives(values: list[Any]) -> str:
    if isinstance(values[0], int) and values[-1] - values[0] == len(values) - 1 > 1:
        return f"{values[0]} to {values[-1]}"
    return " or ".join(map(str, values))


def _eliminate(
    observation: Observation, family: str, designs: list[AccumulatorDesign]
) -> tuple[list[AccumulatorDesign], list[str]]:
    """The designs that give every bit or, if none does, the evidence against the last ones."""
    got = observation.got["y"]
    for rows in _growing_slices(*got.shape):
        results = {design: _sums(observation, family, design, rows) for design in designs}
        designs = [design for design, sums in results.items() if np.array_equal(sums, got[rows])]
        if not designs:
            predictions = {_label(design, observation): sums for design, sums in results.items()}
            heading = "these rule out the designs that fitted the probes up to here:"
            return [], [heading, *refutation([Trial(observation, "y", predictions, first_row=rows.start)])]
    return designs, []


def _growing_slices(rows: int, columns: int) -> Iterator[slice]:
    """Most wrong designs fail on the first few sums."""
    start, step = 0, max(1, _FIRST_ELEMENTS // columns)
    while start < rows:
        yield slice(start, start + step)
        start, step = start + step, 4 * step


def _sums(observation: Observation, family: str, design: AccumulatorDesign, rows: slice) -> Array:
    call = observation.call
    product = Product.of(call.plan, call.codes("a")[rows], call.codes("b"), call.optional_codes("bias"))
    return product.computed(call.chip.with_accumulators(**{family: design}), kernel_of(observation.backend))


def _label(design: AccumulatorDesign, observation: Observation) -> str:
    """Only the fields that the probe sees: the others are a stand-in's."""
    fields = (observation.probe.sight or _ALL_FIELDS).fields
    others = [f"{name} {getattr(design, name)}" for name in fields if name.startswith("subnormal")]
    if "result_bits" in fields:
        return ", ".join([design_text(design), *others])
    if "join" in fields and design.join in IDEAL_JOINS:
        return design.join
    return ", ".join(f"{name} {getattr(design, name)}" for name in fields if name != "join")
