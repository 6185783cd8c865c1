"""Matrix products whose batch axes broadcast, as the Cube's sums."""

import math
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import TypeVar

import numpy as np

from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.accumulate.intervals import Ends, Floor
from ascend_sim.datapath.accumulate.model import Matrices, Sums, Tile, read_a, read_b, write_float
from ascend_sim.datapath.stages import stage
from ascend_sim.native.sum_masks import fill_ends
from ascend_sim.numbers.boxes import Index
from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.numbers.formats import FLOAT32, Format
from ascend_sim.numbers.rounding import nearest
from ascend_sim.numbers.values import decode
from ascend_sim.operators.mmad import native

S = TypeVar("S", bound="Stack")
_SPLIT_MULTIPLE = 64


@dataclass(frozen=True)
class Stack(Sums):
    """`a` is (..., m, k) and `b` is (..., k, n). The bias is (n,), or (entries, 1, n)."""

    batch: Shape
    a: Array
    b: Array
    splits: bool

    @classmethod
    def of(
        cls: type[S], formats: tuple[Format, Format], a: Array, b: Array, bias: Array | None, splits: bool, *more: Array
    ) -> S:
        batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        return cls((math.prod(batch), a.shape[-2], b.shape[-1]), formats, a.shape[-1], bias, batch, a, b, splits, *more)

    def between(self: S, start: int, stop: int) -> S:
        """The sums over these k alone. Only the first part has the bias."""
        a, b = self.a[..., start:stop], self.b[..., start:stop, :]
        return replace(self, products=a.shape[-1], a=a, b=b, bias=None if start else self.bias, splits=False)

    def fetch(self, tile: Tile, lanes: slice) -> tuple[Array, Array]:
        a, b = self.lanes_first(self.a, self.b, tile, lanes)
        return read_a(a, self.formats[0]), read_b(b, self.formats[1])

    def lanes_first(self, a: Array, b: Array, tile: Tile, lanes: slice | Array) -> tuple[Array, Array]:
        """A tile's part of two tensors that are laid out as the operands are."""
        entries = np.unravel_index(np.arange(*tile.batch.indices(self.shape[0])), (1, *self.batch))
        a, b = (self._spread(each)[entries] for each in (a[..., tile.rows, lanes], b[..., lanes, tile.cols]))
        return a.transpose(2, 0, 1), b.transpose(1, 0, 2)

    def batches(self, chip: Chip) -> list[tuple[slice, Matrices]]:
        k = np.arange(self.products)
        return [(slice(None), Matrices(self.shape, self.formats, k, len(k), self.fetch, self.bias, self.is_scaled))]

    def operand_codes(self) -> tuple[Array, Array]:
        return self.a, self.b

    def arranged(self, sums: Array) -> Array:
        return sums.reshape(*self.batch, *self.shape[1:])

    def may_split(self) -> bool:
        return self.splits

    def computed(self, chip: Chip, kernel: int | None) -> Array:
        half = _SPLIT_MULTIPLE * -(-self.products // (2 * _SPLIT_MULTIPLE))
        if not self.splits or chip.readings.split_k == "never" or half >= self.products:
            return super().computed(chip, kernel)
        parts = (self.between(*ends).computed(chip, kernel) for ends in ((0, half), (half, self.products)))
        return write_float(add_parts(*(decode(part, FLOAT32) for part in parts)), chip.readings.accumulator_nan_code)

    def native(self, chip: Chip, kernel: int) -> Array:
        acc = np.empty(self.shape, np.uint32)
        for place, entry in enumerate(np.ndindex(1, *self.batch)):
            bias = self.bias if self.bias is None or self.bias.ndim == 1 else self.bias[place, 0]
            acc[place] = self.native_entry(chip, entry, bias, kernel)
        return self.arranged(acc)

    def native_entry(self, chip: Chip, entry: Index, bias: Array | None, kernel: int) -> Array:
        a, b = self._spread(self.a)[entry], self._spread(self.b)[entry]
        if not is_best_swapped(a, b):
            return native.multiply(chip, self.formats, a, b, bias, None, kernel)
        bias = None if bias is None else np.broadcast_to(bias, self.shape[1:]).T
        return native.multiply(chip, self.formats[::-1], b.T, a.T, bias, None, kernel).T

    def native_ends(self, chip: Chip, floor: Floor, kernel: int) -> Ends:
        ends, tensors = Ends.empty(self.shape), [self._spread(each) for each in (self.a, self.b, *self.scales())]
        for place, entry in enumerate(np.ndindex(1, *self.batch)):
            bias = self.bias if self.bias is None or self.bias.ndim == 1 else self.bias[place, 0]
            a, b, *scales = (each[entry] for each in tensors)
            fill_ends(ends.mapped(itemgetter(place)), self.formats, floor, kernel, a, b, bias, scales)
        return ends.mapped(self.arranged)

    def scales(self) -> tuple[Array, ...]:
        return ()

    def _spread(self, matrices: Array) -> Array:
        return np.broadcast_to(matrices, (1, *self.batch, *matrices.shape[-2:]))


@stage("cube.add_parts")
def add_parts(first: Array, second: Array) -> Array:
    """The sums of two stretches of K, added in float32."""
    return nearest(first + second, FLOAT32)


def is_best_swapped(a: Array, b: Array) -> bool:
    """The sums of b.T times a.T are the same. A weight that is stored transposed then needs no slow copy."""
    return b.strides[0] < b.strides[1] and b.size > a.size


def shorter_side(shape: Shape) -> int:
    """The axis of a product that its pieces should keep whole, so that each reads little of the larger operand."""
    return len(shape) - (2 if shape[-2] < shape[-1] else 1)
