"""A named bug as a call meets it, and the ways to write one that is peculiar to an operator."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ascend_sim.calls.call import Call, Piece, Tensors
from ascend_sim.datapath.codec import encode
from ascend_sim.datapath.fault import UnitFault
from ascend_sim.datapath.stages import Replacements
from ascend_sim.numbers.dtypes import Array, format_of
from ascend_sim.numbers.formats import Format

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
    stages: Replacements | Callable[[Site], Replacements] = field(default_factory=dict)
    applies: Condition = lambda call: True
    recall: Callable[[Call[Any]], Call[Any]] | None = None
    garble: Callable[[Call[Any], Tensors], Tensors] | None = None
    # For a fault with parameters: the instance, if any, that might turn these expected outputs into those.
    tailor: Callable[[Call[Any], Tensors, Tensors], "Fault | None"] | None = None
    question: str = ""  # an open question whose bounds hold this fault, so that no settled element can catch it

    @classmethod
    def of_unit(cls, fault: UnitFault) -> "Fault":
        return cls(fault.name, fault.description, fault.stages, question=fault.question)


def with_attrs(**attrs: Any) -> Callable[[Call[Any]], Call[Any]]:
    return lambda call: call.with_inputs({}, **attrs)


def with_input(name: str, change: Callable[[Array], Array]) -> Callable[[Call[Any]], Call[Any]]:
    """`change` takes and returns codes."""
    return lambda call: call.with_inputs(
        {name: change(call.codes(name)).view(call.inputs[name].dtype.newbyteorder("="))}
    )


def target(call: Call[Any]) -> Format:
    return call.lead_type.format


def writes(*formats: Format) -> Condition:
    return lambda call: target(call) in formats


def has(name: str) -> Condition:
    return lambda call: name in call.inputs


def has_float8(call: Call[Any]) -> bool:
    return "hifloat8" in call.chip.features.casts


def _without_scale(call: Call[Any]) -> Call[Any]:
    name = next(name for name in call.op.input_names if "scale" in name)
    one = encode(1.0, format_of(call.inputs[name]))
    return with_input(name, lambda codes: np.full_like(codes, one))(call)


# For an operator whose first scale is an input of a float type.
GIVEN_SCALE_DROPPED = Fault("given_scale_dropped", "the scale dropped: it is taken as 1", recall=_without_scale)
