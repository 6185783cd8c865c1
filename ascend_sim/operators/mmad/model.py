"""One matrix product, as the Cube's sums."""

from dataclasses import dataclass

import numpy as np

from ascend_sim.chips.chip import HF32, Chip
from ascend_sim.datapath.accumulate.intervals import Ends, Floor
from ascend_sim.datapath.accumulate.model import Matrices, Sums, Tile, read_a, read_b, round_to_hf32
from ascend_sim.native.sum_masks import fill_ends
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32, Format
from ascend_sim.operators.mmad import native


@dataclass(frozen=True)
class Product(Sums):
    a: Array
    b: Array
    hf32: str | None

    @classmethod
    def of(
        cls, formats: tuple[Format, Format], a: Array, b: Array, bias: Array | None, hf32: str | None = None
    ) -> "Product":
        return cls((1, len(a), b.shape[1]), (HF32, HF32) if hf32 else formats, len(b), bias, a, b, hf32)

    def matrices(self, chip: Chip) -> Matrices:
        def fetch(tile: Tile, lanes: slice) -> tuple[Array, Array]:
            a, b = self.a[tile.rows, lanes].T[:, np.newaxis], self.b[lanes, np.newaxis, tile.cols]
            a, b = read_a(a, self.formats[0]), read_b(b, self.formats[1])
            return (round_to_hf32(a, self.hf32, chip), round_to_hf32(b, self.hf32, chip)) if self.hf32 else (a, b)

        return Matrices(self.shape, self.formats, np.arange(self.products), self.products, fetch, self.bias)

    def batches(self, chip: Chip) -> list[tuple[slice, Matrices]]:
        return [(slice(None), self.matrices(chip))]

    def operand_codes(self) -> tuple[Array, Array]:
        return self.a, self.b

    def questions(self, screened: bool) -> dict[str, str]:
        return {"hf32_tie": ""} if self.hf32 == "round" else {}

    def arranged(self, sums: Array) -> Array:
        return sums[0]

    def native(self, chip: Chip, kernel: int) -> Array:
        return native.multiply(chip, self.formats, self.a, self.b, self.bias, self.hf32, kernel)

    def native_ends(self, chip: Chip, floor: Floor, kernel: int) -> Ends:
        ends, ties = Ends.empty(self.shape[1:]), "round" if chip.readings.hf32_tie == "away" else "trunc"
        dropped = FLOAT32.fraction_bits - chip.features.hf32_fraction_bits if self.hf32 else 0
        rounding = dropped, "rint" if self.hf32 == "rint" else ties
        fill_ends(ends, self.formats, floor, kernel, self.a, self.b, self.bias, rounding=rounding)
        return ends
