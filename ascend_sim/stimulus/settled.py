"""Stimulus whose every output is settled. docs/evidence.md says how each operator's is built."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any

from ascend_sim.ops import Call
from ascend_sim.stimulus.defaults import Case
from ascend_sim.stimulus.recipe import Recipe, Stimulus
from ascend_sim.stimulus.settled.blocks import block_sources
from ascend_sim.stimulus.settled.redrawing import cast_sources, fixpipe_sources
from ascend_sim.stimulus.settled.sums import conv_sources, mmad_sources
from ascend_sim.stimulus.source import Source

# No open question touches the other operators, so their default stimulus is settled.
_SOURCES: dict[str, Callable[[Case], Mapping[str, Stimulus]]] = {
    "cast": cast_sources,
    "fixpipe": fixpipe_sources,
    "dynamic_block_quant": block_sources,
    "mmad": mmad_sources,
    "quant_conv3d": conv_sources,
}


def settled_recipe(recipe: Recipe, call: Call[Any], chosen: Collection[str] = ()) -> Recipe:
    """The same shapes and attributes with settled data. The `chosen` inputs keep their distribution."""
    case = Case(call, {name: s for name in chosen if isinstance(s := recipe.inputs[name].stimulus, Source)})
    stimuli: dict[str, Stimulus] = {name: case.source(name) for name in recipe.inputs}
    if call.outputs["y"].size and call.op.name in _SOURCES:
        stimuli |= _SOURCES[call.op.name](case)
    inputs = {name: replace(tensor, stimulus=stimuli[name]) for name, tensor in recipe.inputs.items()}
    return replace(recipe, inputs=inputs, settled=True)
