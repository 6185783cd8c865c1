"""A case before its data exists: an operator, its attributes, and how to draw each input."""

from dataclasses import dataclass, field
from typing import Any, Protocol

from ascend_sim.calls.call import Call
from ascend_sim.calls.operator import Operator
from ascend_sim.chips.chip import Chip
from ascend_sim.numbers.dtypes import Array, Shape, placeholder
from ascend_sim.numbers.formats import Format
from ascend_sim.stimulus.stream import Stream


@dataclass(frozen=True)
class Draw:
    """All that a stimulus may depend on. `call` is the validated case, with placeholders for its inputs."""

    seed: int
    case: str
    input: str
    format: Format
    shape: Shape
    call: Call[Any]

    def stream(self) -> Stream:
        return Stream.named(self.seed, self.case, self.input)


class Stimulus(Protocol):
    """A picklable source of one input's elements."""

    def codes(self, draw: Draw, start: int, stop: int) -> Array:
        """The unsigned codes at flat indices start to stop - 1. How a tensor is chunked must change no bit."""


@dataclass(frozen=True)
class InputRecipe:
    format: Format
    shape: Shape
    stimulus: Stimulus


@dataclass(frozen=True)
class Recipe:
    name: str
    operator: Operator[Any]
    attrs: dict[str, Any]
    inputs: dict[str, InputRecipe]
    settled: bool = False  # a promise, which gen checks, that every output is
    layouts: dict[str, str] = field(default_factory=dict)  # tensors to write as LAYOUT:C0 too
    users_inputs: tuple[str, ...] = ()  # the user's own tensors, which are never redrawn and may share a file

    @property
    def op(self) -> str:
        return self.operator.name

    def validate(self, chip: Chip) -> Call[Any]:
        """The case bound to placeholders: raises what the operator would, before anything is allocated."""
        tensors = {name: placeholder(tensor.format, tensor.shape) for name, tensor in self.inputs.items()}
        return self.operator.bind(tensors, self.attrs, chip)
