"""Matrix products with a power of two for each 32 values of k, as the Cube's sums."""

from dataclasses import dataclass, replace

import numpy as np

from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.accumulate.model import Tile
from ascend_sim.datapath.accumulate.scaled_sum import LANES_PER_SCALE, apply_scale, read_scale, unpair
from ascend_sim.numbers.boxes import Index
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import Format
from ascend_sim.operators.mmad.stack import Stack, is_best_swapped
from ascend_sim.operators.mmad_mx import native

LANES_PER_PAIR = 2 * LANES_PER_SCALE


@dataclass(frozen=True)
class ScaledStack(Stack):
    """k is a multiple of 64. The scales are (..., m, k / 32) and (..., k / 32, n)."""

    a_scale: Array
    b_scale: Array
    is_scaled = True

    @classmethod
    def padded(
        cls,
        formats: tuple[Format, Format],
        a: Array,
        b: Array,
        scales: tuple[Array, Array],
        bias: Array | None,
        splits: bool,
    ) -> "ScaledStack":
        """Each scale is plain, or paired if it has one more axis than its operand."""
        depth, (a_scale, b_scale) = -(-a.shape[-1] // LANES_PER_PAIR) * LANES_PER_PAIR, scales
        a_scale = unpair(a_scale, -1) if a_scale.ndim > a.ndim else _extended(a_scale, -1, depth // LANES_PER_SCALE)
        b_scale = unpair(b_scale, -2) if b_scale.ndim > b.ndim else _extended(b_scale, -2, depth // LANES_PER_SCALE)
        return cls.of(formats, _extended(a, -1, depth), _extended(b, -2, depth), bias, splits, a_scale, b_scale)

    def between(self, start: int, stop: int) -> "ScaledStack":
        blocks = slice(start // LANES_PER_SCALE, stop // LANES_PER_SCALE)
        part = super().between(start, stop)
        return replace(part, a_scale=self.a_scale[..., blocks], b_scale=self.b_scale[..., blocks, :])

    def fetch(self, tile: Tile, lanes: slice) -> tuple[Array, Array]:
        blocks = np.arange(*lanes.indices(self.products)) // LANES_PER_SCALE
        (a, b), (a_scale, b_scale) = (
            super().fetch(tile, lanes),
            self.lanes_first(self.a_scale, self.b_scale, tile, blocks),
        )
        return apply_scale(a, read_scale(a_scale)), apply_scale(b, read_scale(b_scale))

    def questions(self, screened: bool) -> dict[str, str]:
        return {"mx_overflow": "block_too"}

    def scales(self) -> tuple[Array, ...]:
        return self.a_scale, self.b_scale

    def native_entry(self, chip: Chip, entry: Index, bias: Array | None, kernel: int) -> Array:
        a, b, *scales = (self._spread(each)[entry] for each in (self.a, self.b, self.a_scale, self.b_scale))
        if bias is None and is_best_swapped(a, b):
            return native.multiply(
                chip, self.formats[::-1], b.T, a.T, [each.T for each in scales[::-1]], None, kernel
            ).T
        return native.multiply(chip, self.formats, a, b, scales, bias, kernel)


def _extended(codes: Array, axis: int, length: int) -> Array:
    """With the code 0."""
    widths = [(0, 0)] * codes.ndim
    widths[axis] = 0, length - codes.shape[axis]
    return codes if codes.shape[axis] == length else np.pad(codes, widths)
