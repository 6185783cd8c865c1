"""One matrix product, as the Cube's sums."""

from dataclasses import dataclass

import numpy as np

from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.accumulate.model import Matrices, Sums, Tile, read_a, read_b
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import Format
from ascend_sim.operators.mmad import native


@dataclass(frozen=True)
class Product(Sums):
    a: Array
    b: Array

    @classmethod
    def of(cls, formats: tuple[Format, Format], a: Array, b: Array, bias: Array | None) -> "Product":
        return cls((1, len(a), b.shape[1]), formats, len(b), bias, a, b)

    def matrices(self) -> Matrices:
        def fetch(tile: Tile, lanes: slice) -> tuple[Array, Array]:
            a, b = self.a[tile.rows, lanes].T[:, np.newaxis], self.b[lanes, np.newaxis, tile.cols]
            return read_a(a, self.formats[0]), read_b(b, self.formats[1])

        return Matrices(self.shape, self.formats, np.arange(self.products), self.products, fetch, self.bias)

    def batches(self, chip: Chip) -> list[tuple[slice, Matrices]]:
        return [(slice(None), self.matrices())]

    def arranged(self, sums: Array) -> Array:
        return sums[0]

    def native(self, chip: Chip, kernel: int) -> Array:
        return native.multiply(chip, self.formats, self.a, self.b, self.bias, kernel)
