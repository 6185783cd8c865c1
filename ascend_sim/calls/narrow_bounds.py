"""Whether an element's bounds are so narrow that lying within them says something. docs/checking.md has the reasons."""

import numpy as np

from ascend_sim.datapath.unsettled import Unsettled
from ascend_sim.numbers.boxes import Box
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import Format

_NEIGHBOUR_AXES = 2


def shuts_out_garbage(bounds: Unsettled) -> Array:
    """Whether they shut out NaN, infinity, zero and the other sign."""
    low, high = bounds.low, bounds.high
    return ~bounds.may_be_nan & np.isfinite(low) & np.isfinite(high) & ((low > 0) | (high < 0) | (low == high))


def is_narrow(bounds: Unsettled, expected: Array, box: Box, fmt: Format) -> Array:
    """Whether they shut out garbage, and also what is expected one row and one column before.

    `expected` is the whole output, and the bounds are those of elements of this box of it.
    """
    narrow = shuts_out_garbage(bounds)
    # Axes of one element hold no neighbour, and NumPy 1 takes at most 31 index arrays.
    cuts, codes = [cut for cut, size in zip(box, expected.shape, strict=True) if size != 1], expected.squeeze()
    within = np.unravel_index(bounds.elements, [cut.stop - cut.start for cut in cuts]) if cuts else ()
    index = tuple(cut.start + at for cut, at in zip(cuts, within, strict=True))
    for axis in range(len(index))[-_NEIGHBOUR_AXES:]:
        before = codes[(*index[:axis], index[axis] - 1, *index[axis + 1 :])]
        narrow &= (before == codes[index]) | ~bounds.allows(before, fmt)
    return narrow
