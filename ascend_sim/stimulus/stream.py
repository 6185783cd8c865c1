"""Random bits as a function of a key and an index, so that no draw depends on the draws before it."""

import hashlib
import math
from dataclasses import dataclass

import numpy as np

from ascend_sim.native._c_ref import lib
from ascend_sim.native.drawing import mapped
from ascend_sim.numbers.dtypes import Array


@dataclass(frozen=True)
class Stream:
    key: int

    @staticmethod
    def named(*parts: int | str) -> "Stream":
        text = "\0".join(map(str, parts))
        return Stream(int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], "little"))

    def fork(self, purpose: str) -> "Stream":
        """An independent stream, for a second random choice about the same elements."""
        return Stream.named(self.key, purpose)

    def bits(self, index: Array) -> Array:
        """64 random bits for each uint64 index, by SplitMix64."""
        return mapped(lib.asimpy_bits, index, np.uint64, self.key)

    def fractions(self, index: Array) -> Array:
        """Multiples of 2^-53 in [0, 1)."""
        return (self.bits(index) >> 11).view(np.int64) * 2.0**-53

    def chance(self, index: Array, share: float) -> Array:
        """Whether `fractions` is below the share."""
        return mapped(lib.asimpy_chance, index, bool, self.key, math.ceil(min(max(share, 0), 1) * 2**53))

    def below(self, index: Array, bound: int | Array) -> Array:
        """Integers from 0 to bound - 1, for bound < 2^64: the high word of bits * bound."""
        bounds = np.asarray(bound, np.uint64)
        if bounds.ndim:
            index, bounds = np.broadcast_arrays(index, bounds)
        return mapped(lib.asimpy_below, index, np.uint64, self.key, bounds, bounds.ndim > 0)
