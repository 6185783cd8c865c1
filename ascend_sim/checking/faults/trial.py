"""Running a call under a fault, a piece at a time."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from ascend_sim.base.errors import InvalidArgument, UndefinedResult
from ascend_sim.base.progress import ignore
from ascend_sim.calls.call import Call, Piece, Tensors
from ascend_sim.calls.evaluate import pieces_with_progress
from ascend_sim.calls.fault import Fault, Site
from ascend_sim.calls.survey import steps_of
from ascend_sim.datapath.stages import Replacements, Stage, replacing
from ascend_sim.native.backends import kernel_of
from ascend_sim.numbers.boxes import Box, crop
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.rounding import quietly

_PIECE_ELEMENTS = 1 << 16


class Bench:
    """A call and its correct outputs, with what its trials can share."""

    def __init__(self, call: Call[Any], expected: Tensors) -> None:
        self.call, self.expected = call, expected

    @cached_property
    def inside_the_sums(self) -> set[Stage[..., Any]]:
        """The stages that the C would skip. Under a fault in any other, the sums can come from there."""
        return {step.stage for step in steps_of(self.call)} - {
            step.stage for step in steps_of(self.call, kernel_of(None))
        }

    def trial(self, fault: Fault) -> "Trial | None":
        """None if the fault would make the call illegal, or give outputs of another shape."""
        try:
            call = fault.recall(self.call) if fault.recall else self.call
        except InvalidArgument:
            return None
        return Trial(self, fault, call) if call.outputs == self.call.outputs else None


class Trial:
    def __init__(self, bench: Bench, fault: Fault, call: Call[Any]) -> None:
        self.bench, self.fault, self.call = bench, fault, call
        self._garbled = bench.expected | fault.garble(call, bench.expected) if fault.garble else None
        self._memo: dict[str, Array] = {}

    def pieces(self) -> Iterator[Piece[Any]]:
        return pieces_with_progress(self.call, ignore, _PIECE_ELEMENTS if self.fault.stages else _PIECE_ELEMENTS << 4)

    def replacements(self, piece: Piece[Any]) -> Replacements:
        stages = self.fault.stages
        return stages(Site(self.call, piece, self._memo)) if callable(stages) else stages

    @quietly
    def outputs(self, piece: Piece[Any]) -> Tensors:
        if self._garbled:
            return crop_all(self._garbled, piece.boxes)
        call = piece.call
        try:
            if not (replacements := self.replacements(piece)):
                return call.run()
            kernel = kernel_of(None) if self.bench.inside_the_sums.isdisjoint(replacements) else None
            with replacing(replacements):
                return call.at_once(kernel)
        except UndefinedResult:
            return crop_all(self.bench.expected, piece.boxes)


def crop_all(tensors: Tensors, boxes: dict[str, Box]) -> Tensors:
    return {name: crop(tensor, boxes[name]) for name, tensor in tensors.items()}
