"""What an operator declares, and a validated call of one. Commands and writers know operators only by this."""

import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Generic, NamedTuple, TypeAlias, TypeVar

from ascend_sim.chips import Chip
from ascend_sim.dtypes import Array, Shape
from ascend_sim.formats import Format

PlanT = TypeVar("PlanT")
Box: TypeAlias = tuple[slice, ...]  # one slice per axis, each with a start and a stop, and no step
Index: TypeAlias = tuple[int, ...]
Tensors: TypeAlias = dict[str, Array]
Attrs: TypeAlias = dict[str, Any]

REQUIRED = inspect.Parameter.empty


class TensorType(NamedTuple):
    format: Format
    shape: Shape

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclass(frozen=True)
class Call(Generic[PlanT]):
    """An operator with arguments that it accepts. `ops.bind` makes one without reading any element."""

    op: "Operator[PlanT]"
    inputs: Tensors  # typed arrays; an absent optional input has no key
    attrs: Attrs  # every attribute, defaults included, as plain Python values that the function accepts
    chip: Chip
    plan: PlanT
    outputs: dict[str, TensorType]

    def run(self, backend: str | None = None) -> Tensors:
        """The outputs as unsigned codes."""
        raise NotImplementedError

    def under(self, chip: Chip) -> "Call[PlanT]":
        """The same call on another profile."""
        raise NotImplementedError

    def pieces(self, elements: int) -> Iterator["Piece[PlanT]"]:
        """Pieces of roughly this many elements of y that cover each output exactly once, in row-major order."""
        raise NotImplementedError

    def isolate(self, output: str, index: Index) -> "Piece[PlanT]":
        """The smallest piece that computes this element."""
        raise NotImplementedError


@dataclass(frozen=True)
class Piece(Generic[PlanT]):
    """A smaller call whose outputs equal these boxes of the whole call's. Its inputs are views, not copies."""

    call: Call[PlanT]
    boxes: dict[str, Box]


class Operator(ABC, Generic[PlanT]):
    name: ClassVar[str]
    input_names: ClassVar[tuple[str, ...]]  # in the function's order, optional ones last
    output_names: ClassVar[tuple[str, ...]] = ("y",)
    attribute_help: ClassVar[Mapping[str, str]]  # one line on each attribute's meaning and values
    function: ClassVar[Callable[..., Any]]  # the public function, whose signature gives the defaults

    @cached_property
    def summary(self) -> str:
        return (inspect.getdoc(type(self).function) or "").partition("\n")[0]

    @cached_property
    def _defaults(self) -> dict[str, Any]:
        return {name: p.default for name, p in inspect.signature(type(self).function).parameters.items()}

    @cached_property
    def required_inputs(self) -> tuple[str, ...]:
        return tuple(name for name in self.input_names if self._defaults[name] is REQUIRED)

    @cached_property
    def attribute_defaults(self) -> Attrs:
        """Each attribute's default, or REQUIRED."""
        return {name: self._defaults[name] for name in self.attribute_help}

    @cached_property
    def takes_chip(self) -> bool:
        return "chip" in self._defaults

    # The attributes whose single value is itself a list, so that a spec sweeps them with a list of lists.
    list_attributes: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def validate(self, inputs: Tensors, attrs: Attrs, chip: Chip) -> Call[PlanT]:
        """Check dtypes, shapes and attributes, and plan the call."""

    @abstractmethod
    def restrict(self, call: Call[PlanT], box: Box) -> Piece[PlanT]:
        """The piece that computes this box of y, grown where the operator cannot cut so finely."""

    @abstractmethod
    def describe_inputs(self, call: Call[PlanT], output: str, index: Index) -> list[str]:
        """Short lines on the inputs that decide one output element, each in hex and as a value."""
