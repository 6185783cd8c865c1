"""Stimulus with no randomness in it."""

import functools

import numpy as np

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.numbers.dtypes import Array, code_dtype
from ascend_sim.numbers.formats import Format
from ascend_sim.stimulus.numbers import Literal, literal_codes, low_bits
from ascend_sim.stimulus.source import Source, check_within
from ascend_sim.stimulus.stream import Stream


class AllCodes(Source, frozen=True):
    """Counts through the codes, and wraps round after the last."""

    start: int = 0
    step: int = 1

    def check(self, fmt: Format, size: int) -> None:
        check_within("start", self.start, 0, (1 << fmt.bits) - 1, f" for {fmt}")
        check_within("step", self.step, 1, (1 << fmt.bits) - 1, f" for {fmt}")

    def natural_size(self, fmt: Format) -> int:
        return len(range(self.start, 1 << fmt.bits, max(self.step, 1))) if fmt.bits < 64 else 1 << 64

    def at(self, index: Array, stream: Stream, fmt: Format) -> Array:
        return low_bits(index * np.uint64(self.step) + np.uint64(self.start), fmt)


class Values(Source, frozen=True, dict=True, eq=False):
    """These numbers or hex codes in row-major order, repeated to fill the tensor.

    Two instances are never equal, since Python takes 0.0 and -0.0 for the same number.
    """

    values: tuple[Literal, ...]

    def check(self, fmt: Format, size: int) -> None:
        if not 1 <= len(self.values) <= max(size, 1):
            raise InvalidArgument(f"values has {len(self.values):,} entries; allowed: 1 to the tensor's {size:,}")
        self._table(fmt)

    def natural_size(self, fmt: Format) -> int:
        return len(self.values)

    def at(self, index: Array, stream: Stream, fmt: Format) -> Array:
        return self._table(fmt)[index % len(self.values)]

    @functools.cached_property
    def _tables(self) -> dict[Format, Array]:
        return {}

    def _table(self, fmt: Format) -> Array:
        if fmt not in self._tables:
            self._tables[fmt] = np.array(literal_codes(self.values, fmt, "values"), code_dtype(fmt))
        return self._tables[fmt]


class Constant(Source, frozen=True):
    value: Literal

    def check(self, fmt: Format, size: int) -> None:
        literal_codes([self.value], fmt, "value")

    def at(self, index: Array, stream: Stream, fmt: Format) -> Array:
        return np.full(index.shape, literal_codes([self.value], fmt, "value")[0], code_dtype(fmt))
