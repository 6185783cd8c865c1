"""From a caller's arguments to a validated call, and from there to typed results."""

from collections.abc import Mapping
from typing import Any

from ascend_sim.dtypes import Array, Shape, as_tensor, from_codes
from ascend_sim.errors import InvalidArgument, not_one_of
from ascend_sim.limits import MAX_ELEMENTS, MAX_RANK
from ascend_sim.ops.operator import REQUIRED, Call, Operator, PlanT
from ascend_sim.profiles import ChipLike, load_chip


def bind_operator(
    op: Operator[PlanT], inputs: Mapping[str, Any], attrs: Mapping[str, Any], chip: ChipLike
) -> Call[PlanT]:
    for kind, given, known in (("an input", inputs, op.input_names), ("an attribute", attrs, op.attribute_help)):
        if not isinstance(given, Mapping):
            raise InvalidArgument(
                f"{op.name} got a {type(given).__name__}; allowed: a dict, each key the name of {kind}"
            )
        for name in given:
            if name not in known:
                raise not_one_of(f"{kind} of {op.name}", name, known)
    tensors = {name: as_tensor(inputs[name], name) for name in op.input_names if inputs.get(name) is not None}
    for name in op.required_inputs:
        if name not in tensors:
            raise InvalidArgument(f"{op.name} needs the input {name}")
    complete = op.attribute_defaults | dict(attrs)
    for name, value in complete.items():
        if value is REQUIRED:
            raise InvalidArgument(f"{op.name} needs the attribute {name}: {op.attribute_help[name]}")
    for name, tensor in tensors.items():
        _require_within_limits(name, tensor.shape, tensor.size)
    call = op.validate(tensors, complete, load_chip(chip))
    for name, output in call.outputs.items():
        _require_within_limits(f"the output {name}", output.shape, output.size)
    return call


def call_with(op: Operator[PlanT], arguments: Mapping[str, Any]) -> Call[PlanT]:
    """The call for the arguments of an operator's public function."""
    inputs = {name: arguments[name] for name in op.input_names}
    attrs = {name: arguments[name] for name in op.attribute_help}
    return bind_operator(op, inputs, attrs, arguments.get("chip", "ascend950"))


def results_of(call: Call[Any], backend: str | None) -> list[Array]:
    codes = call.run(backend)
    return [from_codes(codes[name], output.format) for name, output in call.outputs.items()]


def apply(op: Operator[Any], arguments: Mapping[str, Any]) -> Array:
    """The whole of a public function that has one output."""
    return results_of(call_with(op, arguments), arguments["backend"])[0]


def _require_within_limits(name: str, shape: Shape, size: int) -> None:
    if len(shape) > MAX_RANK:
        raise InvalidArgument(f"{name} has {len(shape)} dimensions; the limit is {MAX_RANK}")
    if size > MAX_ELEMENTS:
        raise InvalidArgument(f"{name} has {size:,} elements; the limit is {MAX_ELEMENTS:,}")
