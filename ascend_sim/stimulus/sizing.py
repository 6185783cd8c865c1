"""How large a stimulus is, so that one input can be sized to suit the others."""

import functools
import math
from typing import NamedTuple

import numpy as np

from ascend_sim.numbers.formats import Format
from ascend_sim.numbers.values import decode
from ascend_sim.stimulus.source import Source
from ascend_sim.stimulus.stream import Stream

_SAMPLE = 1024
_LEAST, _GREATEST = 2.0**-150, 2.0**128  # a product of four stays inside float64's normal range


class Moments(NamedTuple):
    mean: float
    rms: float


@functools.lru_cache(maxsize=1024)
def moments(source: Source, fmt: Format, size: int) -> Moments:
    """Estimated from the finite elements of a sample that no seed or case name changes."""
    stream, picks = Stream.named("moments"), np.arange(_SAMPLE, dtype=np.uint64)
    index = np.sort(stream.fork("index").below(picks, max(size, 1)))
    values = decode(source.at(index, stream, fmt), fmt)
    finite = values[np.isfinite(values)]
    values = np.clip(finite[np.abs(finite) >= _LEAST], -_GREATEST, _GREATEST)
    if not values.size:
        return Moments(0.0, 0.0)
    return Moments(math.fsum(values) / finite.size, math.sqrt(math.fsum(values * values) / finite.size))


def dot_product_rms(a: Moments, b: Moments, depth: int) -> float:
    """For `depth` products of independent operands: the spreads add in quadrature, and the means add up."""
    spread, drift = a.rms * b.rms, a.mean * b.mean
    return math.sqrt(depth * spread * spread + depth * (depth - 1) * drift * drift)
