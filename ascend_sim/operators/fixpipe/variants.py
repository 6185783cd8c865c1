"""A Fixpipe mode with one of its targets: its scale words, and its cases."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ascend_sim.calls.settling import masks
from ascend_sim.chips.chip import FIXPIPE_MODES, Chip, FixpipeMode
from ascend_sim.datapath.codec import encode
from ascend_sim.numbers.dtypes import Array, from_codes
from ascend_sim.numbers.formats import FLOAT32, HIFLOAT8, INT32, Format, format_named
from ascend_sim.numbers.scale_word import OFFSET, SCALE, SHIFT_ENABLE, SIGNED
from ascend_sim.operators.fixpipe.operator import FIXPIPE
from ascend_sim.stimulus.given import given_recipe
from ascend_sim.stimulus.recipe import Recipe
from ascend_sim.stimulus.stream import Stream

WORD_BITS = 64
SCALE_FRACTION_BITS = FLOAT32.fraction_bits - SCALE.lowest_bit


class Grid(NamedTuple):
    """Accumulator codes (m, n), and one word, n words or none."""

    acc: Array
    words: Array | None


@dataclass(frozen=True)
class Variant:
    chip: Chip
    mode: FixpipeMode
    target: Format

    @property
    def source(self) -> Format:
        return format_named(self.mode.source)

    @property
    def to_byte(self) -> bool:
        return self.target.bits == 8 and not self.target.is_float

    @property
    def shifts(self) -> bool:
        return self.chip.features.fixpipe_shift and self.mode.scaled and self.source == INT32

    @property
    def ignored_bits(self) -> int:
        """The bits of the word that change nothing. The shift count is among them, while the shift is off."""
        read = [SCALE, *((OFFSET, SIGNED) if self.to_byte else ()), *((SHIFT_ENABLE,) if self.shifts else ())]
        return 2**WORD_BITS - 1 - sum(2**field.width - 1 << field.lowest_bit for field in read)

    def draw(self, purpose: str, count: int, bound: int) -> Array:
        """Integers from 0 to bound - 1."""
        return Stream.named(self._name(purpose)).below(np.arange(count, dtype=np.uint64), bound).astype(np.int64)

    def junk(self, count: int) -> Array:
        return Stream.named(self._name("junk")).bits(np.arange(count, dtype=np.uint64))

    def words(
        self, scales: Array, offsets: Array | int = 0, junk: Array | int = 0, signed: Array | None = None
    ) -> Array:
        """The sign bit follows the type unless it is given. `junk` goes into the ignored bits only."""
        words = encode(scales, FLOAT32).astype(np.uint64) | np.asarray(junk, np.uint64) & np.uint64(self.ignored_bits)
        if not self.to_byte:
            return words
        signed = np.array([self.target.kind == "signed"]) if signed is None else signed
        return words | OFFSET.place(np.atleast_1d(offsets)) | SIGNED.place(signed)

    def case(self, what: str, grid: Grid, *, relu: bool = False, saturate: bool = False) -> Recipe:
        attrs = self._attrs(relu, saturate)
        return given_recipe(self._name(what), FIXPIPE, self.inputs(self.settled(grid, attrs)), attrs, settled=True)

    def settled(self, grid: Grid, attrs: dict[str, Any]) -> Grid:
        """An open element gives way to a settled one of its column; a column with none goes."""
        is_open = masks(FIXPIPE.bind(self.inputs(grid), attrs, self.chip))["y"].open
        counts, rows = (~is_open).sum(axis=0), np.arange(len(is_open))[:, np.newaxis]
        stand_ins = np.take_along_axis(np.argsort(is_open, axis=0, kind="stable"), rows % np.maximum(counts, 1), 0)
        acc = np.take_along_axis(grid.acc, np.where(is_open, stand_ins, rows), 0).compress(counts > 0, axis=1)
        words = grid.words if grid.words is None or len(grid.words) == 1 else grid.words[counts > 0]
        return Grid(acc, words)

    def open_case(self, what: str, grid: Grid, *, relu: bool = False, saturate: bool = False) -> Recipe:
        return given_recipe(self._name(f"{what}-open"), FIXPIPE, self.inputs(grid), self._attrs(relu, saturate))

    def _name(self, what: str) -> str:
        kind = "-hybrid" if self.mode.round_mode == "hybrid" else "" if self.mode.scaled else "-unscaled"
        return f"fixpipe-{self.source}-to-{self.target}{kind}-{what}"

    def _attrs(self, relu: bool, saturate: bool) -> dict[str, Any]:
        round_mode = self.mode.round_mode if self.target == HIFLOAT8 else None
        return {"dtype": self.target.name, "relu": relu, "round_mode": round_mode, "saturate": saturate}

    def inputs(self, grid: Grid) -> dict[str, Array]:
        acc = {"acc": from_codes(np.ascontiguousarray(grid.acc, np.uint32), self.source)}
        return acc if grid.words is None else acc | {"scale": grid.words}


def variants(chip: Chip) -> list[Variant]:
    modes = [mode for mode in FIXPIPE_MODES if mode.name in chip.features.fixpipe_modes]
    return [Variant(chip, mode, format_named(target)) for mode in modes for target in mode.targets]
