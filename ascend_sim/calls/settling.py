"""Which output elements are settled: the same under every reading of the open questions."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ascend_sim.base.progress import Advance, ignore
from ascend_sim.base.threads import NUMPY_THREADS, threaded_map
from ascend_sim.calls.call import Call, Piece
from ascend_sim.calls.evaluate import pieces_with_progress
from ascend_sim.datapath.forked import Forked
from ascend_sim.datapath.paths import Forking
from ascend_sim.datapath.unsettled import ALL_SETTLED, Mask, Unsettled
from ascend_sim.native.backends import kernel_of
from ascend_sim.numbers.rounding import quietly


def masks(call: Call[Any], backend: str | None = None, advance: Advance = ignore) -> dict[str, Mask]:
    kernel = kernel_of(backend)
    if not call.op.asks_questions:
        advance(1)
        return _all_settled(call)
    if kernel is not None and call.lead_type.size and (tuned := call.op.tuned_masks(call, kernel)) is not None:
        advance(1)
        return tuned
    return derived_masks(call, backend, advance)


def derived_masks(call: Call[Any], backend: str | None = None, advance: Advance = ignore) -> dict[str, Mask]:
    found = _all_settled(call)
    for piece, outputs in bounds_of_each(bound_pieces(call, advance), backend):
        for name, unsettled in outputs.items():
            if len(unsettled.elements):
                part = np.zeros(piece.call.outputs[name].shape, bool)
                part.flat[unsettled.elements] = True
                found[name].open[piece.boxes[name]] = part
                found[name].count += len(unsettled.elements)
                found[name].question_bits |= int(np.bitwise_or.reduce(unsettled.questions))
    return found


def _all_settled(call: Call[Any]) -> dict[str, Mask]:
    return {name: Mask(np.zeros(output.shape, bool)) for name, output in call.outputs.items()}


def bound_pieces(call: Call[Any], advance: Advance = ignore) -> Iterator[Piece[Any]]:
    """Pieces that are small enough for `bounds`."""
    return pieces_with_progress(call, advance, call.op.bound_piece_elements)


def bounds_of_each(
    pieces: Iterable[Piece[Any]], backend: str | None = None
) -> Iterator[tuple[Piece[Any], dict[str, Unsettled]]]:
    """In their order, on several threads."""
    return threaded_map(lambda piece: (piece, bounds(piece.call, backend)), pieces, NUMPY_THREADS)


@quietly
def bounds(call: Call[Any], backend: str | None = None, screens: bool = True) -> dict[str, Unsettled]:
    """For each output, the elements that an open question can change. The other arguments change only the time."""
    dp = Forking(call.chip, kernel_of(backend), screens)
    if not call.lead_type.size or (screens and not call.op.asks_questions):
        return dict.fromkeys(call.outputs, ALL_SETTLED)
    signals = call.op.steps(dp, call)
    return {name: Forked.of(signals[name]).unsettled(output.format) for name, output in call.outputs.items()}
