"""A validated call of an operator, and the pieces that it can be cut into."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np

from ascend_sim.base.errors import UndefinedResult
from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.forked import Forked
from ascend_sim.datapath.paths import Datapath
from ascend_sim.native.backends import kernel_of
from ascend_sim.numbers.boxes import Box, Index, box_around, box_shape, boxes, whole
from ascend_sim.numbers.dtypes import Array, Shape, code_dtype, codes_of, from_codes
from ascend_sim.numbers.formats import Format
from ascend_sim.numbers.rounding import quietly

if TYPE_CHECKING:
    from ascend_sim.calls.operator import Operator

PlanT = TypeVar("PlanT")
Tensors: TypeAlias = dict[str, Array]
Attrs: TypeAlias = dict[str, Any]
# The model's float64 temporaries then stay in the cache. Sums tile themselves, and share their operands.
_MODEL_PIECE, _MODEL_PIECE_OF_SUMS = 1 << 16, 1 << 18


class TensorType(NamedTuple):
    format: Format
    shape: Shape

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclass(frozen=True)
class Call(Generic[PlanT]):
    """An operator with arguments that it accepts. `Operator.bind` makes one without reading any element."""

    op: "Operator[PlanT]"
    inputs: Tensors  # typed arrays; an absent optional input has no key
    attrs: Attrs  # with defaults filled in, as plain JSON values that the function accepts
    chip: Chip
    plan: PlanT
    outputs: dict[str, TensorType]

    @property
    def lead(self) -> str:
        """The name of the first output. Pieces are cut by its elements."""
        return next(iter(self.outputs))

    @property
    def lead_type(self) -> TensorType:
        return self.outputs[self.lead]

    @property
    def work(self) -> int:
        """Output elements, times the products that each one sums."""
        return self.lead_type.size * max(1, self.op.products_per_output(self))

    def shape_of(self, name: str) -> Shape:
        return self.outputs[name].shape if name in self.outputs else self.inputs[name].shape

    def codes(self, name: str) -> Array:
        return codes_of(self.inputs[name])

    def optional_codes(self, name: str) -> Array | None:
        return self.codes(name) if name in self.inputs else None

    def run(self, backend: str | None = None) -> Tensors:
        """The outputs as unsigned codes."""
        kernel = kernel_of(backend)
        return self.stepped(None) if kernel is None else self.op.native(self, kernel)

    def results(self, backend: str | None) -> tuple[Array, ...]:
        """The outputs as typed arrays."""
        return tuple(from_codes(codes, self.outputs[name].format) for name, codes in self.run(backend).items())

    def stepped(self, kernel: int | None) -> Tensors:
        """The outputs from the operator's steps, a piece at a time. With a kernel, the sums come from the C."""
        if not self.lead_type.size:
            return self.assemble([], lambda _: {})  # The other axes may be huge, and the steps broadcast along them.
        most = _MODEL_PIECE_OF_SUMS if self.op.products_per_output(self) else _MODEL_PIECE
        return self.assemble(self.pieces(most), lambda part: part.at_once(kernel))

    @quietly
    def at_once(self, kernel: int | None = None) -> Tensors:
        signals = self.op.steps(Datapath(self.chip, kernel), self)
        return {name: np.reshape(Forked.of(signals[name]).table, shape) for name, (_, shape) in self.outputs.items()}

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
        """Pieces of roughly this many elements of the lead output that cover each output exactly once."""
        y = self.lead_type
        if y.size <= elements:
            return iter([Piece(self, {name: whole(shape) for name, (_, shape) in self.outputs.items()})])
        return (self.op.restrict(self, box) for box in boxes(y.shape, self._piece_shape(elements)))

    def around(self, output: str, index: Index, elements: int) -> "Piece[PlanT]":
        """The one of `pieces(elements)` that computes this element."""
        at = self.op.lead_index(self, output, index)
        return self.op.restrict(self, box_around(at, self.lead_type.shape, self._piece_shape(elements)))

    def isolate(self, output: str, index: Index) -> "Piece[PlanT]":
        """The smallest piece that computes this element."""
        return self.around(output, index, 1)

    def _piece_shape(self, elements: int) -> Shape:
        return box_shape(self.lead_type.shape, self.op.granule(self), elements, self.op.shared_axis(self))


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
            index = tuple(i + cut.start for i, cut in zip(error.index, self.boxes[self.call.lead], strict=True))
            raise UndefinedResult(index, error.reason) from None
