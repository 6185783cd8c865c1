"""Running a call of any size piece by piece, so that memory stays flat and progress can be shown."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ascend_sim.ops import Call, Piece
from ascend_sim.ops.boxes import crop
from ascend_sim.ops.operator import Tensors
from ascend_sim.progress import Advance, ignore

_PIECE_ELEMENTS = 1 << 22
_PIECE_PRODUCTS = 1 << 30


def pieces_with_progress(call: Call[Any], advance: Advance, most: int = _PIECE_ELEMENTS) -> Iterator[Piece[Any]]:
    size = call.outputs["y"].size
    for piece in call.pieces(max(1, min(most, _PIECE_PRODUCTS * size // max(call.work, 1)))):
        yield piece
        advance(piece.call.outputs["y"].size / max(size, 1))


def evaluate(
    call: Call[Any], backend: str | None = None, advance: Advance = ignore, into: Tensors | None = None
) -> Tensors:
    """The outputs as codes."""
    return call.assemble(pieces_with_progress(call, advance), lambda piece: piece.run(backend), into)


def reevaluate(call: Call[Any], stored: Tensors, backend: str | None, advance: Advance) -> Tensors:
    """As evaluate(), but an output that proves equal to the stored one takes no memory of its own."""
    outputs = dict(stored)
    for piece in pieces_with_progress(call, advance):
        for name, codes in piece.computed(lambda part: part.run(backend)).items():
            if not np.array_equal(codes, crop(stored[name], piece.boxes[name])):
                if outputs[name] is stored[name]:
                    outputs[name] = stored[name].copy()
                outputs[name][piece.boxes[name]] = codes
    return outputs
