"""Which elements of a quantizer lie so near a rounding boundary that an ulp in a quotient could show.

This only saves time: the tests require that a mask is the same without it.
"""

import numpy as np

from ascend_sim.datapath.convert.model import saturate
from ascend_sim.datapath.forked import Forked, Signal
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32, Format
from ascend_sim.numbers.rounding import smallest_normal
from ascend_sim.numbers.values import decode

# An element passes through two quotients, each up to 1.5 ulp from exact, or one and two roundings: under 2^-21 in all.
_REACH = 2.0**-20
_REACH_ULPS = 32  # twice that, in float32
_BOUNDARY_STEP = 1 << 15  # every rounding boundary of an 8-bit output has at most 9 significant bits


def near_a_boundary(codes: Array, source: Format, factors: Signal, divides: bool, target: Format) -> Array:
    """The flat indices at which x / factor, or x * factor, may not be settled once it is rounded to 8 bits."""
    forked, flat = Forked.of(factors), codes.ravel()
    steady = _steady(forked)
    rough = _roughly_near(flat, source, forked.per_element(steady.astype(np.float32)), divides)
    x, factor = decode(flat[rough], source), forked.picked(rough).per_element(steady)
    scaled = x / factor if divides else x * factor
    near = saturate(scaled * (1 - _REACH), target) != saturate(scaled * (1 + _REACH), target)
    may_flush = (x != 0) & (np.minimum(np.abs(x), np.abs(scaled)) < 2 * smallest_normal(FLOAT32))
    return rough[near | may_flush | np.isnan(factor)]


def _steady(factors: Forked) -> Array:
    """Each factor, or NaN if its candidates lie far apart."""
    own, (owners, others, _) = factors.table, factors.others
    # Near the ends of float32 an ulp can flush or overflow a factor, or is more than 2^-23 of it.
    wild = ~((np.abs(own) >= 2.0**-120) & (np.abs(own) <= 2.0**120))
    wild[owners[~(np.abs(others / own[owners] - 1) < _REACH / 2)]] = True
    return np.where(wild, np.nan, own)


def _roughly_near(codes: Array, source: Format, factors: Array, divides: bool) -> Array:
    """In the host's float32. It lets through more than is near, however the host rounds or flushes, and every NaN."""
    if source.exponent_bits < FLOAT32.exponent_bits:
        x = codes.view(np.float16).astype(np.float32)
    else:
        x = (codes.astype(np.uint32) << FLOAT32.bits - source.bits).view(np.float32)
    scaled = x / factors if divides else x * factors
    near = (scaled.view(np.uint32) + _REACH_ULPS) % _BOUNDARY_STEP <= 2 * _REACH_ULPS
    return np.flatnonzero(near | ~(np.minimum(np.abs(x), np.abs(scaled)) > 4 * smallest_normal(FLOAT32)))
