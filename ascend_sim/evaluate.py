"""Running a call of any size piece by piece, so that memory stays flat and progress can be shown."""

from collections.abc import Iterator
from typing import Any

from ascend_sim.ops import Call, Piece
from ascend_sim.ops.operator import Tensors
from ascend_sim.progress import Advance, ignore

_PIECE_ELEMENTS = 1 << 22
_PIECE_PRODUCTS = 1 << 30


def pieces_with_progress(call: Call[Any], advance: Advance, most: int = _PIECE_ELEMENTS) -> Iterator[Piece[Any]]:
    size = call.outputs["y"].size
    for piece in call.pieces(max(1, min(most, _PIECE_PRODUCTS * size // max(call.work, 1)))):
        yield piece
        advance(piece.call.outputs["y"].size / max(size, 1))


def evaluate(call: Call[Any], backend: str | None = None, advance: Advance = ignore) -> Tensors:
    """The outputs as codes."""
    return call.assemble(pieces_with_progress(call, advance), lambda piece: piece.run(backend))
