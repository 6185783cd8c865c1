"""Running a call under a fault, a piece at a time."""

from collections.abc import Iterator
from typing import Any

from ascend_sim.dtypes import Array
from ascend_sim.errors import InvalidArgument, UndefinedResult
from ascend_sim.evaluate import pieces_with_progress
from ascend_sim.model import conv
from ascend_sim.model.rounding import quietly
from ascend_sim.model.stages import replacing
from ascend_sim.ops import Call, Piece, backend_named
from ascend_sim.ops.backend import MODEL, Backend
from ascend_sim.ops.boxes import Box, crop
from ascend_sim.ops.operator import Tensors
from ascend_sim.progress import ignore
from ascend_sim.verify.faults.fault import Fault, Replacements, Site

_PIECE_ELEMENTS = 1 << 16
_AFTER_THE_SUM = ("dequant.", "conversion.")


class Bench:
    """A call and its correct outputs, with what its trials can share."""

    def __init__(self, call: Call[Any], expected: Tensors) -> None:
        self.call, self.expected = call, expected
        self.sums: dict[str, Array] = {}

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
            with replacing({**self._fast_sum(piece, replacements), **replacements}):
                return call.op.compute(call, Backend(MODEL))
        except UndefinedResult:
            return crop_all(self.bench.expected, piece.boxes)

    def _fast_sum(self, piece: Piece[Any], replacements: Replacements) -> Replacements:
        """A convolution whose sum is not at fault takes it from the C, once for all trials."""
        if self.call is not self.bench.call or not all(stage.name.startswith(_AFTER_THE_SUM) for stage in replacements):
            return {}

        def accumulate(*arguments: Any) -> Array:
            if (key := repr(piece.boxes)) not in self.bench.sums:
                self.bench.sums[key] = Backend(backend_named(None)).conv3d_accumulate(*arguments)
            return self.bench.sums[key]

        return {conv.accumulate: accumulate}


def crop_all(tensors: Tensors, boxes: dict[str, Box]) -> Tensors:
    return {name: crop(tensor, boxes[name]) for name, tensor in tensors.items()}
