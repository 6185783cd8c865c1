"""What the cases and bins of the vector unit's quantizers are made with."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

from ascend_sim.calls.call import Attrs, Call, Tensors
from ascend_sim.calls.operator import Operator
from ascend_sim.calls.settling import masks
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.profiles import base_of
from ascend_sim.datapath.stages import Stage, Step, tracing
from ascend_sim.numbers.dtypes import Array, Shape, format_of, from_codes
from ascend_sim.numbers.formats import Format
from ascend_sim.stimulus import corners
from ascend_sim.stimulus.defaults import Stimuli
from ascend_sim.stimulus.given import given_recipe
from ascend_sim.stimulus.recipe import Recipe
from ascend_sim.stimulus.request import CaseRequest, InputRequest

Types: TypeAlias = dict[str, tuple[Format, Shape] | None]
_PIECE_ELEMENTS = 1 << 16


def _name(call: Call[Any], what: str, settled: bool) -> str:
    words = [call.op.name, format_of(call.inputs["x"]).name, "to", call.lead_type.format.name, what]
    return "-".join(words) + ("" if settled else "-open")


def drawn(
    op: Operator[Any],
    stimuli: Stimuli,
    chip: Chip,
    what: str,
    types: Mapping[str, tuple[Format, Shape] | None],
    attrs: Attrs,
    settled: bool = True,
) -> Recipe:
    """A case on the operator's own stimulus."""
    inputs = {name: InputRequest(*each) for name, each in types.items() if each}
    call = CaseRequest("", op, stimuli, attrs, inputs).validate(chip)
    return CaseRequest(_name(call, what, settled), op, stimuli, call.attrs, inputs, settled).recipe(call)


def given(op: Operator[Any], chip: Chip, what: str, inputs: Tensors, attrs: Attrs) -> Recipe:
    """A case that is called open if it is."""
    call = op.bind(inputs, attrs, chip)
    settled = not any(mask.count for mask in masks(call).values())
    return given_recipe(_name(call, what, settled), op, inputs, call.attrs, settled)


def by_columns(op: Operator[Any], chip: Chip, what: str, inputs: Tensors, attrs: Attrs) -> Iterator[Recipe]:
    """One row of independent columns as two cases: the settled ones, and the rest. Each has an even number."""
    width = inputs["x"].shape[-1]

    def with_columns(columns: Array) -> Tensors:
        even = np.resize(columns, len(columns) + len(columns) % 2)
        return {name: each[..., even] if each.shape[-1] == width else each for name, each in inputs.items()}

    call = op.bind(with_columns(np.arange(width)), attrs, chip)
    is_open = masks(call)["y"].open.ravel()[:width]
    certain, doubtful = np.flatnonzero(~is_open), np.flatnonzero(is_open)
    if len(certain):
        yield given_recipe(_name(call, what, True), op, with_columns(certain), call.attrs, settled=True)
    if len(doubtful):  # These may all give one code, so some of the others go with them.
        company = certain[:: max(2 * len(certain) // len(doubtful), 1)]
        yield given_recipe(_name(call, what, False), op, with_columns(np.append(doubtful, company)), call.attrs)


def corner_values(source: Format, target: Format) -> Array:
    """A tensor that holds each corner of a conversion."""
    parts = [corners.specials(source), corners.edges(source, target)]
    parts += [corners.boundaries(source, target)] if target.bits <= 8 else []
    parts += [corners.crossings(source, target)] if source.bits == 32 else []
    return from_codes(corners.joined(*parts), source)


def runs_of(call: Call[Any], *stages: Stage[..., Any]) -> Iterator[Step]:
    """Each run of these stages under the default readings, for bins to look at."""
    for piece in call.under(base_of(call.chip)).pieces(_PIECE_ELEMENTS):
        with tracing() as steps:
            piece.call.at_once()
        yield from (step for step in steps if step.stage in stages)
