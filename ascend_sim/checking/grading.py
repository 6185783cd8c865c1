"""Whether lying within its bounds says anything about a result. docs/checking.md gives the rule and its reasons."""

from collections.abc import Iterable, Iterator

import numpy as np

from ascend_sim.datapath.unsettled import Unsettled
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import Format
from ascend_sim.numbers.values import decode

# How many of them outweigh one unjudged element.
_EXACT_PER_UNJUDGED, _BOUNDED_PER_UNJUDGED = 20, 2
_NEIGHBOUR_AXES = 2


def is_bounded(bounds: Unsettled, expected: Array, got: Array, fmt: Format, others: Iterable[Array] = ()) -> Array:
    """For results that differ from the model and lie within their bounds: those that garbage would not have matched.

    Either a listed reading gives that very result, or the bounds shut out NaN, infinity, zero, the other sign, and
    what is expected of `others`, the elements next to it.
    """
    found, low, high = decode(got, fmt), bounds.low, bounds.high
    narrow = ~bounds.may_be_nan & np.isfinite(low) & np.isfinite(high) & ((low > 0) | (high < 0) | (low == high))
    for codes in others:
        narrow &= (codes == expected) | ~bounds.allows(codes, fmt)
    is_nan = np.isnan(found)
    listed = ~bounds.is_interval & ((found == low) | (found == high) | is_nan)
    return narrow | listed | (is_nan & np.isnan(decode(expected, fmt)))


def neighbours(expected: Array, index: tuple[Array, ...]) -> Iterator[Array]:
    """What is expected one row, and one column, before each of these elements."""
    # Axes of one element hold no neighbour, and NumPy 1 takes at most 31 index arrays.
    index = tuple(places for places, size in zip(index, expected.shape, strict=True) if size != 1)
    for axis in range(len(index))[-_NEIGHBOUR_AXES:]:
        yield expected.squeeze()[(*index[:axis], index[axis] - 1, *index[axis + 1 :])]


def is_telling(expected: Array, fmt: Format) -> Array:
    """Zeros and NaN are no sign of a working datapath."""
    return np.abs(decode(expected, fmt)) > 0


def is_undecided(unjudged: int, telling_exact: int, telling_bounded: int) -> bool:
    """Whether an output is so largely unjudged that garbage would have done as well."""
    return unjudged > telling_exact // _EXACT_PER_UNJUDGED + telling_bounded // _BOUNDED_PER_UNJUDGED
