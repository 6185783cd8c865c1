"""What an operator may declare for the tools outside: RTL benches, and TTK, the vendor's operator test kit."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from ascend_sim.calls.call import Call
from ascend_sim.datapath.codec import encode
from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.numbers.formats import FLOAT32

# The Cast instruction's own enumeration.
ROUND_MODES = {"rint": 1, "floor": 2, "ceil": 3, "round": 4, "trunc": 5, "odd": 6, "hybrid": 7}


@dataclass(frozen=True)
class Ports:
    """An operator as a stream, in which each input and mode is a port `in_NAME`. This is for element-wise ones."""

    modes: Mapping[str, int]  # with their widths
    type_modes: Mapping[str, int] = field(default_factory=dict)  # only for a block that serves several types
    fixed_bits: Mapping[str, int] = field(default_factory=dict)  # the tensors whose width no case changes

    def settings(self, attrs: Mapping[str, Any], inputs: Collection[str]) -> dict[str, Any]:
        """What the modes carry, but for the types: numbers, flags, and the names of round modes."""
        return {**attrs, "scaled": "scale" in inputs}


@dataclass(frozen=True)
class TilePorts(Ports):
    """A matrix product of a and b, as a unit that adds one block of k to a tile of accumulators in each beat."""

    k_multiple: int = 1  # zeros fill k up to a multiple of this
    k_per_scale: int = 0  # how many values of k share a code of a_scale and of b_scale, if it has those

    def settings(self, attrs: Mapping[str, Any], inputs: Collection[str]) -> dict[str, Any]:
        return {"hf32": attrs.get("hf32", 0)}


@dataclass(frozen=True)
class GroupPorts(Ports):
    """A quantizer that takes x a group at a time. It gives y for each element, and its other outputs for each group."""

    def group(self, call: Call[Any]) -> Shape:
        return call.op.granule(call)

    def stored(self, call: Call[Any], per_group: Array) -> Array:
        """A value for each group, in the order of those other outputs. Padding is 0."""
        return per_group


def float32_port(attribute: float | str) -> int:
    return int(encode(float(attribute), FLOAT32))


@dataclass(frozen=True)
class Ttk:
    """How the operator stands in TTK's case lists and replay folders. A subclass overrides what differs."""

    dtype_attribute: str | None = None  # the attribute that a row's output_dtypes overrules
    word_inputs: tuple[str, ...] = ()  # scale words, which TTK stores as int64 and cannot draw
    op_name: str = ""  # where it is not the operator's own name
    absent_inputs: tuple[str, ...] = ()  # that the vendor declares after ours, and that are not modelled
    # Outputs that a row lists even where the kernel does not write them, each with one of the same type and shape.
    unwritten: Mapping[str, str] = field(default_factory=dict)

    def layouts(self, attrs: Mapping[str, Any]) -> Mapping[str, str]:
        """Of the tensors that are not in ND."""
        return {}

    def from_row(self, attrs: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
        """The operator's attributes for a row's, and remarks on what the row left open."""
        return attrs, []

    def to_row(self, attrs: dict[str, Any]) -> dict[str, Any]:
        return attrs

    def concern(self, attrs: Mapping[str, Any]) -> str:
        """Why a sound device may fail this case in a replay, with {} for the number of such cases."""
        return ""
