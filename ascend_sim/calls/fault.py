"""What a fault is, and the few ways in which one is written."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ascend_sim.chips import Chip
from ascend_sim.dtypes import Array
from ascend_sim.formats import Format
from ascend_sim.model.stages import Stage
from ascend_sim.ops import Call, Piece
from ascend_sim.ops.operator import Tensors

Replacements: TypeAlias = Mapping[Stage[..., Any], Callable[..., Any]]
Condition: TypeAlias = Callable[[Call[Any]], bool]


class Site(NamedTuple):
    """The piece that is about to run, for a fault that depends on where it is. `memo` lasts for the whole call."""

    whole: Call[Any]
    piece: Piece[Any]
    memo: dict[str, Array]


@dataclass(frozen=True)
class Fault:
    """It replaces `stages` of the model, computes another call (`recall`), or spoils finished outputs (`garble`)."""

    name: str
    description: str
    operators: tuple[str, ...]
    stages: Replacements | Callable[[Site], Replacements] = field(default_factory=dict)
    applies: Condition = lambda call: True
    recall: Callable[[Call[Any]], Call[Any]] | None = None
    garble: Callable[[Call[Any], Tensors], Tensors] | None = None
    # For a fault with parameters: the instance, if any, that might turn these expected outputs into those.
    tailor: Callable[[Call[Any], Tensors, Tensors], "Fault | None"] | None = None
    question: str = ""  # an open question whose bounds hold this fault, so that no settled element can catch it
    possible: Callable[[Chip, str], bool] = lambda chip, op: True  # whether that operator has the faulty part


def before(stage: Stage[..., Any], change: Callable[..., Any]) -> Replacements:
    """The stage's first argument is changed. `change` takes all of the arguments."""
    return {stage: lambda *arguments: stage.correct(change(*arguments), *arguments[1:])}


def after(stage: Stage[..., Any], change: Callable[..., Any]) -> Replacements:
    """The stage's result is changed. `change` takes it, and then the arguments."""
    return {stage: lambda *arguments: change(stage.correct(*arguments), *arguments)}


def skipped(stage: Stage[..., Any]) -> Replacements:
    return {stage: lambda value, *_: value}


def with_attrs(**attrs: Any) -> Callable[[Call[Any]], Call[Any]]:
    return lambda call: call.with_inputs({}, **attrs)


def with_input(name: str, change: Callable[[Array], Array]) -> Callable[[Call[Any]], Call[Any]]:
    """`change` takes and returns codes."""
    return lambda call: call.with_inputs(
        {name: change(call.codes(name)).view(call.inputs[name].dtype.newbyteorder("="))}
    )


def target(call: Call[Any]) -> Format:
    return call.outputs["y"].format


def writes(*formats: Format) -> Condition:
    return lambda call: target(call) in formats


def has(name: str) -> Condition:
    return lambda call: name in call.inputs


def has_float8(chip: Chip, op: str) -> bool:
    return "hifloat8" in chip.features.casts


def ties_away(values: Array) -> Array:
    whole = np.trunc(values)
    return whole + np.copysign(np.abs(values - whole) >= 0.5, values)
