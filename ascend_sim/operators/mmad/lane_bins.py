"""The bins of each lane of k: its partial products, and its subnormal and special operands."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ascend_sim.calls.call import Call
from ascend_sim.calls.settling import masks
from ascend_sim.chips.profiles import base_of
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32, HIFLOAT8, Format
from ascend_sim.numbers.rounding import leading_power, quietly, smallest_normal, spacing
from ascend_sim.numbers.values import decode
from ascend_sim.operators.mmad.dots import fraction_bits
from ascend_sim.operators.mmad.special_bins import specials_hit, specials_reachable

_SIDE, _DEPTH = 288, 512  # Only this many of the first rows and columns, and of k, are looked at.
_STEP = 16  # lanes at a time
_SPARE_BITS = 4  # that the Cube keeps below the last place of the sum of its terms' sizes


@dataclass(frozen=True)
class Lanes:
    """The multipliers for one pair of operand formats."""

    formats: tuple[Format, Format]
    count: int
    sum_bits: int = FLOAT32.fraction_bits  # how far below a product's leading bit a settled sum can reach

    def reachable(self) -> Iterator[str]:
        yield from filter(None, _partial_products(self))
        if self.formats[0].is_float:
            yield from (self._subnormal(lane, side) for lane in range(self.count) for side in "ab")
        if self._has_specials:
            yield from specials_reachable(self.formats[0])

    @quietly
    def hit(self, call: Call[Any], a_scales: Array | float = 1.0, b_scales: Array | float = 1.0) -> set[str]:
        """A partial product counts if it is 1, and reaches an output that is settled and long enough to show it.

        The call comes from `first_outputs`. The scales multiply the operands.
        """
        a, b = (decode(call.codes(side), call.plan[at]) for at, side in enumerate("ab"))
        finest = np.where(masks(call)["y"].open, np.inf, 0.0)
        if self.formats[0].is_float:
            terms, sums = np.abs(a * a_scales) @ np.abs(b * b_scales), np.abs(decode(call.run()["y"], FLOAT32))
            finest += np.where(np.isfinite(sums), spacing(np.fmax(sums, terms / 2**_SPARE_BITS), FLOAT32), np.inf)
        (a_bits, a_unit), (b_bits, b_unit) = _bits(a.T[:_DEPTH], self.formats[0]), _bits(b[:_DEPTH], self.formats[1])
        a_bits = a_bits.swapaxes(1, 2)
        a_unit, b_unit = (
            a_unit * np.broadcast_to(a_scales, a.shape).T[:_DEPTH],
            b_unit * np.broadcast_to(b_scales, b.shape)[:_DEPTH],
        )
        seen = np.zeros((self.count, *map(_width, self.formats)), bool)
        for start in range(0, len(b_bits), step := min(self.count, _STEP)):
            k = slice(start, start + step)
            shows = (a_unit[k, :, np.newaxis] * b_unit[k, np.newaxis] >= finest).astype(np.float32)
            seen[start % self.count :][: len(shows)] |= a_bits[k] @ shows @ b_bits[k] > 0
        found = set(itertools.compress(_partial_products(self), seen.ravel().tolist())) - {""}
        for side, fmt, own, other in zip("ab", self.formats, (a.T, b), (b, a.T), strict=True):
            is_subnormal = (own != 0) & (np.abs(own) < (smallest_normal(fmt) if fmt.is_float else 0))
            busy = np.flatnonzero(is_subnormal.any(axis=1) & (other != 0).any(axis=1))
            found.update(self._subnormal(lane, side) for lane in np.unique(busy % self.count).tolist())
        if self._has_specials:
            bias = decode(call.codes("bias"), FLOAT32) if "bias" in call.inputs else 0.0
            found |= specials_hit(self.formats[0], a[:, :_DEPTH], b[:_DEPTH], np.broadcast_to(bias, finest.shape))
        return found

    @property
    def _has_specials(self) -> bool:
        """A mixed pairing reads its operands as the two plain ones do."""
        return self.formats[0].is_float and self.formats[0] == self.formats[1]

    def _subnormal(self, lane: int, side: str) -> str:
        return f"{self.formats[0]} x {self.formats[1]}, lane {lane}: {side} is subnormal"


@functools.cache
def _partial_products(lanes: Lanes) -> list[str]:
    """The name for each lane, bit of a and bit of b. It is empty if no settled sum reaches that low."""
    (a, b), (a_width, b_width) = lanes.formats, map(_width, lanes.formats)
    return [
        f"{a} x {b}, lane {lane}: bit {i} of a by bit {j} of b" * (a_width + b_width - 2 - i - j <= lanes.sum_bits)
        for lane, i, j in itertools.product(range(lanes.count), range(a_width), range(b_width))
    ]


def first_outputs(call: Call[Any]) -> Call[Any]:
    """The part of a product that the bins look at, on the built-in profile."""
    box = tuple(slice(0, min(size, _SIDE)) for size in call.lead_type.shape)
    return call.op.restrict(call, box).call.under(base_of(call.chip))


def _width(fmt: Format) -> int:
    """Of what a multiplier takes: a significand, or an integer."""
    return fraction_bits(fmt) + 1 if fmt.is_float else fmt.bits


def _bits(values: Array, fmt: Format) -> tuple[Array, Array]:
    """Those bits along a last axis, and the worth of the lowest that is set. A value that `fmt` rounds has none."""
    unit = leading_power(values) / 2 ** fraction_bits(fmt) if fmt == HIFLOAT8 else spacing(values, fmt)
    steps = (np.abs(values) if fmt.is_float else values) / unit
    whole = np.where(np.isfinite(steps) & (steps == np.floor(steps)), steps, 0).astype(np.int32)
    bits = whole[..., np.newaxis] >> np.arange(_width(fmt), dtype=np.int32) & 1
    return bits.astype(np.float32), (whole & -whole) * unit
