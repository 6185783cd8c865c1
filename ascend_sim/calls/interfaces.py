"""What an operator may declare for the tools outside: RTL benches, and TTK, the vendor's operator test kit."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Ports:
    """An element-wise operator with the one output y, as a stream. Each input and mode is a port `in_NAME`."""

    modes: Mapping[str, int]  # with their widths
    type_modes: Mapping[str, int] = field(default_factory=dict)  # only for a block that serves several types
    fixed_bits: Mapping[str, int] = field(default_factory=dict)  # the tensors whose width no case changes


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
