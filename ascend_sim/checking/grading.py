"""Whether lying within its bounds says anything about a result. docs/checking.md gives the rule and its reasons."""


import numpy as np

from ascend_sim.datapath.unsettled import Unsettled
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import Format
from ascend_sim.numbers.values import decode

# How many of them outweigh one unjudged element.
_EXACT_PER_UNJUDGED, _BOUNDED_PER_UNJUDGED = 20, 2


def is_bounded(bounds: Unsettled, expected: Array, got: Array, fmt: Format, narrow: Array) -> Array:
    """For results that differ from the model and lie within their bounds: those that garbage would not have matched.

    Either a listed reading gives that very result, or the bounds are `narrow`.
    """
    found = decode(got, fmt)
    is_nan = np.isnan(found)
    listed = ~bounds.is_interval & ((found == bounds.low) | (found == bounds.high) | is_nan)
    return narrow | listed | (is_nan & np.isnan(decode(expected, fmt)))


def is_telling(expected: Array, fmt: Format) -> Array:
    """Zeros and NaN are no sign of a working datapath."""
    return np.abs(decode(expected, fmt)) > 0


def is_undecided(unjudged: int, telling_exact: int, telling_bounded: int) -> bool:
    """Whether an output is so largely unjudged that garbage would have done as well."""
    return unjudged > telling_exact // _EXACT_PER_UNJUDGED + telling_bounded // _BOUNDED_PER_UNJUDGED
