"""Random bits as a function of a key and an index, so that no draw depends on the draws before it."""

import hashlib
from dataclasses import dataclass

import numpy as np

from ascend_sim.numbers.dtypes import Array

# SplitMix64 (Steele, Lea and Flood, 2014), whose state at any index is one multiplication away.
_STEP = 0x9E3779B97F4A7C15
_MIXERS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))
# Typed, since NumPy 1 takes a uint64 scalar and a Python int to float64.
_HALF, _LOW_HALF = np.uint64(32), np.uint64(0xFFFFFFFF)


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
        """64 random bits for each uint64 index."""
        state = index * np.uint64(_STEP)
        state += np.uint64((self.key + _STEP) % (1 << 64))
        for shift, multiplier in _MIXERS:
            state ^= state >> shift
            state *= np.uint64(multiplier)
        state ^= state >> 31
        return state

    def fractions(self, index: Array) -> Array:
        """Multiples of 2^-53 in [0, 1)."""
        return (self.bits(index) >> 11).view(np.int64) * 2.0**-53

    def chance(self, index: Array, share: float) -> Array:
        return self.fractions(index) < share

    def below(self, index: Array, bound: int | Array) -> Array:
        """Integers from 0 to bound - 1, for bound < 2^64: the high word of bits * bound."""
        bits, factor = self.bits(index), np.asarray(bound, np.uint64)
        low, high = bits & _LOW_HALF, bits >> _HALF
        factor_low, factor_high = factor & _LOW_HALF, factor >> _HALF
        middle = high * factor_low + (low * factor_low >> _HALF)
        if not factor_high.any():
            return middle >> _HALF
        return high * factor_high + (middle >> _HALF) + ((middle & _LOW_HALF) + low * factor_high >> _HALF)
