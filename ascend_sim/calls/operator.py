"""What an operator declares. Commands and writers know operators only by this."""

import inspect
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, ClassVar, Generic, Literal, NamedTuple, SupportsIndex

from ascend_sim.base.errors import InvalidArgument, not_one_of
from ascend_sim.base.limits import MAX_ELEMENTS, MAX_RANK
from ascend_sim.calls.call import Attrs, Call, Piece, PlanT, Tensors
from ascend_sim.calls.interfaces import Ports, Ttk
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.profiles import ChipLike, load_chip
from ascend_sim.datapath.accumulate.model import Sums
from ascend_sim.datapath.forked import Signal
from ascend_sim.datapath.paths import Datapath
from ascend_sim.datapath.unsettled import Mask
from ascend_sim.numbers.boxes import Box, Index, crop
from ascend_sim.numbers.describe import describe_element
from ascend_sim.numbers.dtypes import Shape, as_tensor

REQUIRED = inspect.Parameter.empty


class Role(NamedTuple):
    """What a tensor is to its operator, which decides how a device may lay it out."""

    kind: Literal["operand", "accumulator", "features", "filter", "other"]
    axes: Shape = ()  # that bring a convolution's features to NCDHW, or its filter to (Cout, Ci, Kd, Kh, Kw)
    groups: int = 1


class Operator(ABC, Generic[PlanT]):
    """An operator must say how a call is validated, and its steps. The rest follows, or has a default."""

    name: ClassVar[str]
    vendor_names: ClassVar[tuple[str, ...]] = ()  # those that are not just `name` in camel case
    function: ClassVar[Callable[..., Any]]  # the public function, whose signature gives the defaults
    input_names: ClassVar[tuple[str, ...]]  # in the function's order, optional ones last
    unmodelled_inputs: ClassVar[tuple[str, ...]] = ()  # that the vendor's operator has too
    output_names: ClassVar[tuple[str, ...]] = ("y",)
    accumulator_names: ClassVar[tuple[str, ...]] = ()  # the tensors that are the Cube's sums
    attribute_help: ClassVar[Mapping[str, str]] = {}  # one line on each attribute's meaning and values
    list_attributes: ClassVar[tuple[str, ...]] = ()  # those whose single value is a list
    asks_questions: ClassVar[bool] = True  # if not, masks need not run its steps
    bound_piece_elements: ClassVar[int] = 1 << 17  # a mask keeps several float64 rows for each element
    ports: ClassVar[Ports | None] = None
    ttk: ClassVar[Ttk | None] = None
    swept_input: ClassVar[str | None] = None  # the float32 input that `sweep` runs through
    has_testfloat_form: ClassVar[bool] = False
    # Those for which benches, TTK's lists and TestFloat's files have no place. They leave out a case that sets one.
    own_attributes: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def validate(self, inputs: Tensors, attrs: Attrs, chip: Chip) -> Call[PlanT]:
        """Check dtypes, shapes and attributes, and plan the call. A plan holds no reading of an open question."""

    @abstractmethod
    def steps(self, dp: Datapath, call: Call[PlanT]) -> Mapping[str, Signal]:
        """The codes of each output, which is not empty. Its model, masks, questions and stage table are all this."""

    def native(self, call: Call[PlanT], kernel: int) -> Tensors:
        """The same codes from the C."""
        return call.stepped(kernel)

    def tuned_masks(self, call: Call[PlanT], kernel: int) -> dict[str, Mask] | None:
        """The masks that the steps give, by a faster way; None for a call that has no such way."""
        return None

    def bind(self, inputs: Mapping[str, Any], attrs: Mapping[str, Any], chip: ChipLike = "ascend950") -> Call[PlanT]:
        """Validate a call by its dtypes, shapes and attributes. No element is read."""
        for kind, given, known in (
            ("an input", inputs, self.input_names),
            ("an attribute", attrs, self.attribute_help),
        ):
            if not isinstance(given, Mapping):
                raise InvalidArgument(
                    f"{self.name} got a {type(given).__name__}; allowed: a dict, each key the name of {kind}"
                )
            for name in given:
                if name in self.unmodelled_inputs:
                    raise InvalidArgument(f"{self.name} with {name} is not modelled")
                if name not in known:
                    raise not_one_of(f"{kind} of {self.name}", name, known)
        tensors = {name: as_tensor(inputs[name], name) for name in self.input_names if inputs.get(name) is not None}
        for name in self.required_inputs:
            if name not in tensors:
                raise InvalidArgument(f"{self.name} needs the input {name}")
        complete = self.attribute_defaults | dict(attrs)
        for name, value in complete.items():
            if value is REQUIRED:
                raise InvalidArgument(f"{self.name} needs the attribute {name}: {self.attribute_help[name]}")
        for name, tensor in tensors.items():
            _require_within_limits(name, tensor.shape, tensor.size)
        call = self.validate(tensors, complete, load_chip(chip))
        for name, output in call.outputs.items():
            _require_within_limits(f"the output {name}", output.shape, output.size)
        return call

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """Operators are told apart by identity, so a worker must get its own instance and not a copy."""
        names = (name for name, value in vars(sys.modules[type(self).__module__]).items() if value is self)
        return next(names, None) or super().__reduce_ex__(protocol)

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

    def is_portable(self, attrs: Mapping[str, Any]) -> bool:
        return all(attrs.get(name) is None for name in self.own_attributes)

    def follows(self, call: Call[PlanT], name: str) -> tuple[int | None, ...]:
        """For each axis of a tensor, the axis of the lead output that it runs along; None if every piece needs it all.

        By default tensors broadcast. An axis that is shorter than the one it follows has an element for each granule.
        """
        shape, lead = call.shape_of(name), call.lead_type.shape
        return tuple(
            axis if axis >= 0 and size == lead[axis] else None
            for axis, size in enumerate(shape, len(lead) - len(shape))
        )

    def granule(self, call: Call[PlanT]) -> Shape:
        """The smallest box of the lead output that can be computed on its own."""
        followed = [self.follows(call, name) for name in call.outputs]
        return tuple(
            1 if all(axis in axes for axes in followed) else size for axis, size in enumerate(call.lead_type.shape)
        )

    def restrict(self, call: Call[PlanT], box: Box) -> Piece[PlanT]:
        """The piece that computes this box of the lead output, which is made of whole granules."""
        inputs = {name: crop(tensor, self._box_of(call, name, box)) for name, tensor in call.inputs.items()}
        return Piece(call.with_inputs(inputs), {name: self._box_of(call, name, box) for name in call.outputs})

    def lead_index(self, call: Call[PlanT], output: str, index: Index) -> Index:
        """An element of the lead output that is computed together with this one."""
        along = {axis: at * step for at, (axis, step) in zip(index, self._strides(call, output), strict=True)}
        return tuple(along.get(axis, 0) for axis in range(len(call.lead_type.shape)))

    def describe_inputs(self, call: Call[PlanT], output: str, index: Index) -> list[str]:
        """Short lines on the inputs that decide one output element, each in hex and as a value."""
        box = tuple(slice(at, at + 1) for at in self.lead_index(call, output, index))
        return [
            describe_element(name, tensor, tuple(cut.start for cut in self._box_of(call, name, box)))
            for name, tensor in call.inputs.items()
        ]

    def _strides(self, call: Call[PlanT], name: str) -> list[tuple[int | None, int]]:
        """For each axis of a tensor, the one that it follows, and the elements of that to one of its own."""
        return [
            (axis, 1 if axis is None or size == call.lead_type.shape[axis] else self.granule(call)[axis])
            for axis, size in zip(self.follows(call, name), call.shape_of(name), strict=True)
        ]

    def _box_of(self, call: Call[PlanT], name: str, box: Box) -> Box:
        return tuple(
            slice(0, size) if axis is None else slice(box[axis].start // step, -(-box[axis].stop // step))
            for size, (axis, step) in zip(call.shape_of(name), self._strides(call, name), strict=True)
        )

    def shared_axis(self, call: Call[PlanT]) -> int | None:
        """An axis of the lead output along which outputs share their work, and which is best left whole."""
        return None

    def specimen(self, call: Call[PlanT]) -> Call[PlanT]:
        """A small call that runs the same stages and asks the same questions."""
        return call.isolate(call.lead, (0,) * len(call.lead_type.shape)).call

    def essentials(self, call: Call[PlanT], output: str, index: Index) -> list[Call[PlanT]]:
        """Calls smaller than a granule that compute the same element."""
        return []

    def cautions(self, call: Call[PlanT]) -> list[str]:
        """What the user should be told about a call that is valid."""
        return []

    def sums(self, call: Call[PlanT]) -> Sums | None:
        """What the call asks of the Cube, if anything."""
        return None

    def products_per_output(self, call: Call[PlanT]) -> int:
        """0 for an operator that has no accumulator."""
        return 0

    def role(self, call: Call[PlanT], name: str) -> Role:
        return Role("accumulator" if name in self.accumulator_names else "operand" if name in call.inputs else "other")

    def taps(self, call: Call[PlanT]) -> dict[str, Call[PlanT]]:
        """Inner results that a bench may see, each as a call with that one output."""
        return {}


def _require_within_limits(name: str, shape: Shape, size: int) -> None:
    if len(shape) > MAX_RANK:
        raise InvalidArgument(f"{name} has {len(shape)} dimensions; the limit is {MAX_RANK}")
    if size > MAX_ELEMENTS:
        raise InvalidArgument(f"{name} has {size:,} elements; the limit is {MAX_ELEMENTS:,}")
