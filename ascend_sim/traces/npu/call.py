"""What one torch_npu call asks of an operator."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.calls.call import Attrs, Call, Tensors
from ascend_sim.chips.chip import Chip
from ascend_sim.numbers import formats as f
from ascend_sim.numbers.dtypes import Array, format_of
from ascend_sim.operators import bind
from ascend_sim.traces.npu.carriers import (
    CARRIERS,
    Held,
    Tensor,
    carried,
    uncarried,
)
from ascend_sim.traces.trace import Trace


@dataclass(frozen=True)
class NpuCall:
    op: str
    inputs: Mapping[str, Array | None]
    attrs: Attrs
    unconfirmed: str = ""

    def bound(self, chip: Chip) -> Call[Any]:
        return bind(self.op, self.inputs, self.attrs, chip)

    def returned(self, name: str, output: Array) -> Array:
        """One of the operator's outputs, as the function returns it."""
        return carried(name, output)

    def outputs(self, chip: Chip, returned: Sequence[Tensor]) -> Tensors:
        """What the function returned, as the operator's outputs."""
        types = self.bound(chip).outputs
        if len(returned) != len(types):
            raise InvalidArgument(f"it returned {len(returned)} tensors; allowed: {', '.join(types)}")
        outputs = {}
        for (name, (fmt, _)), tensor in zip(types.items(), returned, strict=True):
            held = Held.of(name, tensor)
            is_carrier = format_of(held.array) in (CARRIERS.get(fmt), f.UINT8 if fmt.is_packed else None)
            outputs[name] = uncarried(name, held, fmt if is_carrier else None)
        return outputs

    def judged(self, chip: Chip, got: Tensors) -> tuple["NpuCall", Tensors]:
        """The call and the results that it is fair to compare."""
        return self, got

    def add_to(self, trace: Trace, name: str, kind: str, returned: Sequence[Tensor]) -> None:
        """A call that the model refuses is not judged. One whose results cannot be read keeps the run from passing."""
        try:
            self.bound(trace.chip)
        except InvalidArgument as error:
            return trace.skip(kind, str(error))
        try:
            call, got = self.judged(trace.chip, self.outputs(trace.chip, returned))
        except InvalidArgument as error:
            return trace.skip(kind, f"{name}: {error}", undecided=True)
        if not any(each.size for each in got.values()):
            return trace.skip(kind, "it has no element to judge")
        trace.add(name, call.op, call.inputs, call.attrs, got, unconfirmed=call.unconfirmed, kind=kind)


class Function(NamedTuple):
    mapping: Callable[..., NpuCall]
    ops: tuple[str, ...]  # that it may run


def or_default(value: Any, default: object) -> Any:
    return default if value is None else value


def require_none(name: str, value: object) -> None:
    if value is not None:
        raise InvalidArgument(f"{name} is given; allowed: None, as it is not modelled")
