"""Which output elements are settled: the same under every reading of the open questions."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ascend_sim.dtypes import Array
from ascend_sim.errors import InvalidArgument
from ascend_sim.evaluate import pieces_with_progress
from ascend_sim.model.bounds.candidates import Unsettled, question_names
from ascend_sim.ops import Call, Piece, backend_named, bind, operator_named
from ascend_sim.ops.backend import Backend
from ascend_sim.profiles import ChipLike
from ascend_sim.progress import Advance, ignore
from ascend_sim.threads import NUMPY_THREADS, threaded_map


@dataclass
class Mask:
    """One output's mask. `open` is True where an element is not settled; untouched zeros take no memory."""

    open: Array
    count: int = 0
    question_bits: int = 0

    @property
    def questions(self) -> tuple[str, ...]:
        return question_names(self.question_bits)


def settled(
    op_name: str, /, *inputs: Array | None, chip: ChipLike = "ascend950", backend: str | None = None, **attrs: Any
) -> dict[str, Array]:
    """For each output of this call, a bool array that is True where no open question can change the element."""
    op = operator_named(op_name)
    if len(inputs) > len(op.input_names):
        raise InvalidArgument(f"{op.name} got {len(inputs)} inputs; allowed: {', '.join(op.input_names)}")
    tensors = dict(zip(op.input_names, inputs, strict=False))
    for name in op.input_names[len(inputs) :]:
        tensors[name] = attrs.pop(name, None)
    call = bind(op.name, tensors, attrs, chip)
    if "on_undefined" in op.attribute_help:
        call.run(backend)  # An undefined result is refused here as it is by the operator.
    return {name: np.asarray(~mask.open) for name, mask in masks(call, backend).items()}


def masks(call: Call[Any], backend: str | None = None, advance: Advance = ignore) -> dict[str, Mask]:
    found = {name: Mask(np.zeros(output.shape, bool)) for name, output in call.outputs.items()}
    pieces = bound_pieces(call, advance)
    for piece, outputs in threaded_map(lambda piece: (piece, bounds(piece.call, backend)), pieces, NUMPY_THREADS):
        for name, unsettled in outputs.items():
            if len(unsettled.elements):
                part = np.zeros(piece.call.outputs[name].shape, bool)
                part.flat[unsettled.elements] = True
                found[name].open[piece.boxes[name]] = part
                found[name].count += len(unsettled.elements)
                found[name].question_bits |= int(np.bitwise_or.reduce(unsettled.questions))
    return found


def bound_pieces(call: Call[Any], advance: Advance = ignore) -> Iterator[Piece[Any]]:
    """Pieces that are small enough for `bounds`."""
    return pieces_with_progress(call, advance, call.op.bound_piece_elements)


def bounds(call: Call[Any], backend: str | None = None) -> dict[str, Unsettled]:
    return call.op.bounds(call, Backend(backend_named(backend)))
