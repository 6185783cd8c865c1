"""Random stimulus. The fields of each class are the parameters that a spec gives it."""

import sys

import numpy as np

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.native._c_ref import ffi, lib
from ascend_sim.native.drawing import mapped
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import Format
from ascend_sim.stimulus.gaussian import standard_normal
from ascend_sim.stimulus.nearest import nearest_codes
from ascend_sim.stimulus.numbers import float64_bits, low_bits, magnitudes, value_range
from ascend_sim.stimulus.source import Source, check_order, check_within
from ascend_sim.stimulus.stream import Stream

# Between these, no step of a draw overflows or meets a subnormal, which a host may flush.
TINY, HUGE = 1e-250, 1e250


class Normal(Source, frozen=True):
    mean: float = 0.0
    std: float = 1.0

    def check(self, fmt: Format, size: int) -> None:
        _check_operands(mean=self.mean)
        check_within("std", self.std, TINY, HUGE)

    def at(self, index: Array, stream: Stream, fmt: Format) -> Array:
        values = standard_normal(stream.bits(index))
        values *= self.std
        values += self.mean
        return nearest_codes(values, fmt)


class Uniform(Source, frozen=True):
    low: float = -1.0
    high: float = 1.0

    def check(self, fmt: Format, size: int) -> None:
        _check_operands(low=self.low, high=self.high)
        check_order(self.low, self.high)

    def values(self, index: Array, stream: Stream) -> Array:
        return stream.fractions(index) * (self.high - self.low) + self.low

    def at(self, index: Array, stream: Stream, fmt: Format) -> Array:
        return nearest_codes(self.values(index, stream), fmt)


class LogUniform(Source, frozen=True):
    """Every binade is equally likely. A range that touches zero reaches down to the format's smallest magnitude."""

    low: float | None = None
    high: float | None = None
    negative: float = 0.0  # the share of elements whose sign is then flipped

    def check(self, fmt: Format, size: int) -> None:
        low, high = self._bounds(fmt)
        check_within("low", low, -sys.float_info.max, sys.float_info.max)
        check_within("high", high, -sys.float_info.max, sys.float_info.max)
        check_order(low, high)
        check_within("negative", self.negative, 0, 1)

    def values(self, index: Array, stream: Stream, fmt: Format) -> Array:
        # Counting float64 values from the smallest magnitude is a piecewise linear logarithm.
        floor = float64_bits(magnitudes(fmt)[0])
        low, high = (max(float64_bits(abs(b)) - floor, 0) * (-1 if b < 0 else 1) for b in self._bounds(fmt))
        flips = stream.fork("sign").chance(index, self.negative) if self.negative else ffi.NULL
        steps, are_negative = stream.below(index, high - low + 1), self._bounds(fmt)[1] < 0
        return mapped(lib.asimpy_counted, steps, np.float64, low, floor, int(are_negative), flips)

    def at(self, index: Array, stream: Stream, fmt: Format) -> Array:
        return nearest_codes(self.values(index, stream, fmt), fmt)

    def _bounds(self, fmt: Format) -> tuple[float, float]:
        least, greatest = value_range(fmt)
        return least if self.low is None else self.low, greatest if self.high is None else self.high


class Integers(Source, frozen=True):
    """Whole numbers from low to high, both included."""

    low: int
    high: int

    def check(self, fmt: Format, size: int) -> None:
        least, greatest = fmt.integer_range if not fmt.is_float else (-_whole_limit(fmt), _whole_limit(fmt))
        check_within("low", self.low, least, greatest, f" for {fmt}")
        check_within("high", self.high, least, greatest, f" for {fmt}")
        check_order(self.low, self.high)

    def at(self, index: Array, stream: Stream, fmt: Format) -> Array:
        count = self.high - self.low + 1
        steps = stream.below(index, count) if count < 1 << 64 else stream.bits(index)
        whole = (steps + np.uint64(self.low % (1 << 64))).view(np.int64)
        return nearest_codes(whole.astype(np.float64), fmt) if fmt.is_float else low_bits(whole, fmt)


class Bits(Source, frozen=True):
    """Every code is equally likely, infinities and NaNs included."""

    def at(self, index: Array, stream: Stream, fmt: Format) -> Array:
        return low_bits(stream.bits(index), fmt)


def _check_operands(**parameters: float) -> None:
    for name, value in parameters.items():
        if float64_bits(abs(value)) and not TINY <= abs(value) <= HUGE:
            raise InvalidArgument(f"{name} is {value}; allowed: 0, or a magnitude from {TINY} to {HUGE}")


def _whole_limit(fmt: Format) -> int:
    return min(int(magnitudes(fmt)[1]), 1 << 53)
