"""Working through a group that is too large to take at once."""

from collections.abc import Callable

import numpy as np

from ascend_sim.datapath.forked import Alternatives, Forked, Signal
from ascend_sim.numbers.boxes import Box, boxes, whole
from ascend_sim.numbers.dtypes import Array, Shape


def part_of(operand: Array, box: Box) -> Array:
    """What broadcasts to a box of a tensor, for an operand of the same rank that broadcasts to all of it."""
    return operand[tuple(cut if size > 1 else slice(None) for cut, size in zip(box, operand.shape, strict=True))]


def tiled(shape: Shape, tile: Shape, work: Callable[[Box], Signal]) -> Signal:
    """An output of one-byte codes, from its tiles. Of candidates, only the elements that have several are kept."""
    if tile == shape:
        return work(whole(shape))
    codes, count = np.empty(shape, np.uint8), 0
    tables, places, others = [], [], []
    for box in boxes(shape, tile):
        if not isinstance(part := work(box), Forked):
            codes[box] = part
            continue
        part = part.flattened()
        kept, owners = np.unique(part.others.owners, return_inverse=True)
        within = np.unravel_index(kept if part.places is None else part.places[kept], codes[box].shape)
        places.append(np.ravel_multi_index([at + cut.start for at, cut in zip(within, box, strict=True)], shape))
        tables.append(part.table[kept])
        others.append(part.others._replace(owners=owners + count))
        count += len(kept)
    if not tables:
        return codes
    return Forked((count,), np.concatenate(tables), Alternatives.joined(*others), places=np.concatenate(places))
