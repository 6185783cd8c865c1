"""What an operator declares, and a validated call of one. Commands and writers know operators only by this."""

import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Generic, Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np

from ascend_sim.chips import Chip
from ascend_sim.dtypes import Array, Shape, code_dtype, codes_of
from ascend_sim.errors import UndefinedResult
from ascend_sim.formats import Format
from ascend_sim.model.bounds.candidates import Unsettled
from ascend_sim.ops.backend import Backend, backend_named
from ascend_sim.ops.boxes import Box, Index, box_around, box_shape, boxes, whole

PlanT = TypeVar("PlanT")
Tensors: TypeAlias = dict[str, Array]
Attrs: TypeAlias = dict[str, Any]

REQUIRED = inspect.Parameter.empty

_MODEL_PIECE = 1 << 16  # the model's float64 temporaries then stay in the cache; its sums tile themselves


class TensorType(NamedTuple):
    format: Format
    shape: Shape

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class Role(NamedTuple):
    """What a tensor is to its operator, which decides how a device may lay it out."""

    kind: Literal["operand", "accumulator", "features", "filter", "other"]
    axes: Shape = ()  # that bring a convolution's features to NCDHW, or its filter to (Cout, Ci, Kd, Kh, Kw)
    groups: int = 1


@dataclass(frozen=True)
class Call(Generic[PlanT]):
    """An operator with arguments that it accepts. `ops.bind` makes one without reading any element."""

    op: "Operator[PlanT]"
    inputs: Tensors  # typed arrays; an absent optional input has no key
    attrs: Attrs  # with defaults filled in, as plain JSON values that the function accepts
    chip: Chip
    plan: PlanT
    outputs: dict[str, TensorType]

    @property
    def work(self) -> int:
        """Output elements, times the products that each one sums."""
        return self.outputs["y"].size * max(1, self.op.products_per_output(self))

    def codes(self, name: str) -> Array:
        return codes_of(self.inputs[name])

    def optional_codes(self, name: str) -> Array | None:
        return self.codes(name) if name in self.inputs else None

    def run(self, backend: str | None = None) -> Tensors:
        """The outputs as unsigned codes."""
        chosen = Backend(backend_named(backend))
        if chosen.is_model and not any(output.size for output in self.outputs.values()):
            return self.assemble([], lambda _: {})  # The other axes may be huge, and the model broadcasts along them.
        if chosen.is_model and self.outputs["y"].size > _MODEL_PIECE and not self.op.products_per_output(self):
            return self.assemble(self.pieces(_MODEL_PIECE), lambda call: call.op.compute(call, chosen))
        return self.op.compute(self, chosen)

    def assemble(
        self,
        pieces: Iterable["Piece[PlanT]"],
        compute: Callable[["Call[PlanT]"], Tensors],
        into: Tensors | None = None,
    ) -> Tensors:
        """The outputs, from those of pieces that cover them."""
        outputs = into or {name: np.empty(shape, code_dtype(fmt)) for name, (fmt, shape) in self.outputs.items()}
        for piece in pieces:
            for name, codes in piece.computed(compute).items():
                outputs[name][piece.boxes[name]] = codes
        return outputs

    def under(self, chip: Chip) -> "Call[PlanT]":
        """The same call on another profile."""
        return self.op.validate(self.inputs, self.op.attribute_defaults | self.attrs, chip)

    def with_inputs(self, inputs: Tensors, **attrs: Any) -> "Call[PlanT]":
        """The call with these inputs and attributes in place of its own."""
        return self.op.validate(self.inputs | inputs, self.op.attribute_defaults | self.attrs | attrs, self.chip)

    def pieces(self, elements: int) -> Iterator["Piece[PlanT]"]:
        """Pieces of roughly this many elements of y that cover each output exactly once."""
        y = self.outputs["y"]
        if y.size <= elements:
            return iter([Piece(self, {name: whole(shape) for name, (_, shape) in self.outputs.items()})])
        return (self.op.restrict(self, box) for box in boxes(y.shape, self._piece_shape(elements)))

    def around(self, output: str, index: Index, elements: int) -> "Piece[PlanT]":
        """The one of `pieces(elements)` that computes this element."""
        at = self.op.y_index(self, output, index)
        return self.op.restrict(self, box_around(at, self.outputs["y"].shape, self._piece_shape(elements)))

    def isolate(self, output: str, index: Index) -> "Piece[PlanT]":
        """The smallest piece that computes this element."""
        return self.around(output, index, 1)

    def _piece_shape(self, elements: int) -> Shape:
        return box_shape(self.outputs["y"].shape, self.op.granule(self), elements, self.op.shared_axis(self))


@dataclass(frozen=True)
class Piece(Generic[PlanT]):
    """A smaller call whose outputs equal these boxes of the whole call's. Its inputs are views, not copies."""

    call: Call[PlanT]
    boxes: dict[str, Box]

    def computed(self, compute: Callable[[Call[PlanT]], Tensors]) -> Tensors:
        """An undefined element is reported by its index in the whole."""
        try:
            return compute(self.call)
        except UndefinedResult as error:
            index = tuple(i + cut.start for i, cut in zip(error.index, self.boxes["y"], strict=True))
            raise UndefinedResult(index, error.reason) from None


class Operator(ABC, Generic[PlanT]):
    name: ClassVar[str]
    input_names: ClassVar[tuple[str, ...]]  # in the function's order, optional ones last
    output_names: ClassVar[tuple[str, ...]] = ("y",)
    accumulator_names: ClassVar[tuple[str, ...]] = ()  # the tensors that are the Cube's sums
    attribute_help: ClassVar[Mapping[str, str]]  # one line on each attribute's meaning and values
    list_attributes: ClassVar[tuple[str, ...]] = ()  # those whose single value is a list
    function: ClassVar[Callable[..., Any]]  # the public function, whose signature gives the defaults
    bound_piece_elements: ClassVar[int] = 1 << 17  # bounds keep several float64 rows for each element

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

    @abstractmethod
    def validate(self, inputs: Tensors, attrs: Attrs, chip: Chip) -> Call[PlanT]:
        """Check dtypes, shapes and attributes, and plan the call."""

    @abstractmethod
    def compute(self, call: Call[PlanT], backend: Backend) -> Tensors:
        """The outputs as codes."""

    @abstractmethod
    def restrict(self, call: Call[PlanT], box: Box) -> Piece[PlanT]:
        """The piece that computes this box of y, which is made of whole granules."""

    @abstractmethod
    def describe_inputs(self, call: Call[PlanT], output: str, index: Index) -> list[str]:
        """Short lines on the inputs that decide one output element, each in hex and as a value."""

    @abstractmethod
    def bounds(self, call: Call[PlanT], backend: Backend) -> dict[str, Unsettled]:
        """For each output, the elements that an open question can change. `backend` only speeds this up."""

    def granule(self, call: Call[PlanT]) -> Shape:
        """The smallest box of y that can be computed on its own."""
        return (1,) * len(call.outputs["y"].shape)

    def shared_axis(self, call: Call[PlanT]) -> int | None:
        """An axis of y along which outputs share their work, and which is best left whole."""
        return None

    def essentials(self, call: Call[PlanT], output: str, index: Index) -> list[Call[PlanT]]:
        """Calls smaller than a granule that compute the same element."""
        return []

    def cautions(self, call: Call[PlanT]) -> list[str]:
        """What the user should be told about a call that is valid."""
        return []

    def y_index(self, call: Call[PlanT], output: str, index: Index) -> Index:
        """An element of y that is computed together with this one."""
        return index

    def products_per_output(self, call: Call[PlanT]) -> int:
        """0 for an operator that has no accumulator."""
        return 0

    def role(self, call: Call[PlanT], name: str) -> Role:
        return Role("accumulator" if name in self.accumulator_names else "operand" if name in call.inputs else "other")

    def taps(self, call: Call[PlanT]) -> dict[str, Call[PlanT]]:
        """Inner results that a bench may see, each as a call that has it for y."""
        return {}
