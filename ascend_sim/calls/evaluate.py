"""Running a call of any size piece by piece, so that memory stays flat and progress can be shown."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ascend_sim.base.progress import Advance, ignore
from ascend_sim.calls.call import Call, Piece, Tensors
from ascend_sim.native.backends import MODEL
from ascend_sim.numbers.boxes import crop

_PIECE_ELEMENTS = 1 << 22
_PIECE_PRODUCTS = 1 << 30
_FAST_PIECE_PRODUCTS = 1 << 34  # the fast kernels pack their operands again for each piece


def pieces_with_progress(
    call: Call[Any], advance: Advance, most: int = _PIECE_ELEMENTS, products: int = _PIECE_PRODUCTS
) -> Iterator[Piece[Any]]:
    size = call.lead_type.size
    for piece in call.pieces(max(1, min(most, products * size // max(call.work, 1)))):
        yield piece
        advance(piece.call.lead_type.size / max(size, 1))


def _pieces_for(call: Call[Any], backend: str | None, advance: Advance) -> Iterator[Piece[Any]]:
    return pieces_with_progress(call, advance, products=_PIECE_PRODUCTS if backend == MODEL else _FAST_PIECE_PRODUCTS)


def evaluate(
    call: Call[Any], backend: str | None = None, advance: Advance = ignore, into: Tensors | None = None
) -> Tensors:
    """The outputs as codes."""
    return call.assemble(_pieces_for(call, backend, advance), lambda piece: piece.run(backend), into)


def reevaluate(call: Call[Any], stored: Tensors, backend: str | None, advance: Advance) -> Tensors:
    """As evaluate(), but an output that proves equal to the stored one takes no memory of its own."""
    outputs = dict(stored)
    for piece in _pieces_for(call, backend, advance):
        for name, codes in piece.computed(lambda part: part.run(backend)).items():
            if not np.array_equal(codes, crop(stored[name], piece.boxes[name])):
                if outputs[name] is stored[name]:
                    outputs[name] = stored[name].copy()
                outputs[name][piece.boxes[name]] = codes
    return outputs
