"""Tensors for block quantization, in which every block has one maximum of a known size at a known place."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ascend_sim.calls.arguments import plain_float
from ascend_sim.calls.call import Call
from ascend_sim.calls.settling import masks
from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.codec import encode
from ascend_sim.datapath.convert.model import nearest_mode
from ascend_sim.numbers.dtypes import Array, Shape, code_dtype, from_codes
from ascend_sim.numbers.formats import Format
from ascend_sim.numbers.values import sign_bit
from ascend_sim.operators.dynamic_block_quant.operator import DYNAMIC_BLOCK_QUANT
from ascend_sim.stimulus.given import given_recipe
from ascend_sim.stimulus.recipe import Recipe
from ascend_sim.stimulus.stream import Stream

_FILLED_BINADES = 4
# Maxima step through 23 binades, all normal in float16, seven at a time. One block then lies wholly above or below
# the next, so a maximum that strays over an edge changes a scale.
_LOWEST_BINADE, _BINADES, _BINADE_STEP = -8, 23, 7


@dataclass(frozen=True)
class Setup:
    """The types and attributes of a case. Tensors are int64 arrays of codes until they enter a recipe."""

    chip: Chip
    source: Format
    target: Format
    rows: int = 1
    cols: int = 128
    dst_type_max: int = 0
    min_scale: float = 0.0

    @property
    def divides(self) -> bool:
        return self.chip.features.block_quant.method == "divide"

    @property
    def full_scale(self) -> int:
        return self._call(np.zeros((1, 1), np.int64)).plan.full_scale

    @property
    def settles_any_maximum(self) -> bool:
        return not self.divides or math.frexp(self.full_scale)[0] == 0.5

    @property
    def stream(self) -> Stream:
        return Stream.named(self._name(""))

    def codes(self, values: Array | float) -> Array:
        return encode(values, self.source).astype(np.int64)

    def exact_maxima(self, binades: Array) -> Array:
        """In each binade, the magnitude whose scale is a power of two."""
        return self.codes(np.ldexp(2 * math.frexp(self.full_scale)[0], binades))

    def varied_maxima(self, count: int) -> Array:
        return self.exact_maxima(_LOWEST_BINADE + (_BINADES // 2 + np.arange(count) * _BINADE_STEP) % _BINADES)

    def case(self, what: str, x: Array, settled: bool = True) -> Recipe:
        return given_recipe(
            self._name(what if settled else f"{what}-open"), DYNAMIC_BLOCK_QUANT, self._inputs(x), self._attrs, settled
        )

    def pruned_case(self, what: str, x: Array) -> Recipe:
        """A settled case, in which zeros replace the elements that a doubtful quotient could change."""
        return self.case(what, np.where(masks(self._call(x))["y"].open, 0, x))

    def planted_case(self, what: str, shape: Shape, first_turn: int = 0, step: int = 1) -> Recipe:
        x = planted(self, shape, first_turn, step)
        return self.case(what, x) if self.divides else self.pruned_case(what, x)

    @property
    def _attrs(self) -> dict[str, Any]:
        return {
            "min_scale": plain_float(self.min_scale),
            "round_mode": nearest_mode(self.target),
            "dst_type": self.target.ge_number,
            "row_block_size": self.rows,
            "col_block_size": self.cols,
            "dst_type_max": float(self.dst_type_max),
        }

    def _name(self, what: str) -> str:
        limit = f"-max-{self.dst_type_max}" if self.dst_type_max else ""
        return f"block-{self.source}-to-{self.target}{limit}-{self.rows}x{self.cols}-{what}"

    def _inputs(self, x: Array) -> dict[str, Array]:
        return {"x": from_codes(x.astype(code_dtype(self.source)), self.source)}

    def _call(self, x: Array) -> Call[Any]:
        return DYNAMIC_BLOCK_QUANT.bind(self._inputs(x), self._attrs, self.chip)


def fill_below(setup: Setup, maxima: Array) -> Array:
    """For each positive code, a smaller magnitude of either sign. Half are short, so that every lane meets ties."""
    fraction_bits = setup.source.fraction_bits
    bits = (setup.stream.bits(np.arange(maxima.size, dtype=np.uint64)) >> 1).view(np.int64).reshape(maxima.shape)
    magnitudes = maxima - 1 - (bits & (_FILLED_BINADES << fraction_bits) - 1) % maxima
    cleared = np.maximum(fraction_bits - 2 - (bits >> 40 & 7), 0) * (bits >> 50 & 1)
    return (magnitudes >> cleared << cleared) + (bits >> 60 & 1) * sign_bit(setup.source)


def one_block_to_a_row(setup: Setup, maxima: Array, width: int) -> Array:
    """A row for each positive code. The maximum moves along the row and changes sign."""
    x, row = fill_below(setup, np.repeat(maxima[:, np.newaxis], width, axis=1)), np.arange(len(maxima))
    x[row, row % width] = maxima + (row + row // width) % 2 * sign_bit(setup.source)
    return x


def planted(setup: Setup, shape: Shape, first_turn: int, step: int) -> Array:
    """Blocks with exact scales. Going down the tensor, the maximum takes turns in the last place of its block, the
    first, the last but one and so on. So n blocks, one under another, hold it in each of n lanes or rows.

    With a `step` of 2 it moves from the end only.
    """
    batches, rows, cols = (1, *shape)[-3:]
    row, col = np.arange(0, rows, setup.rows)[:, np.newaxis], np.arange(0, cols, setup.cols)
    grid = (batches, len(row), len(col))
    maxima = setup.varied_maxima(math.prod(grid)).reshape(grid)
    x = fill_below(setup, maxima[:, np.arange(rows) // setup.rows][:, :, np.arange(cols) // setup.cols])
    batch = np.arange(batches).reshape(-1, 1, 1)
    turn = first_turn + step * (batch * rows + row if setup.rows == 1 else batch + row // setup.rows)
    height, width = np.minimum(setup.rows, rows - row), np.minimum(setup.cols, cols - col)
    negative = (turn // 2 + turn // width + col // setup.cols) % 2
    x[batch, row + _ends_first(turn, height), col + _ends_first(turn, width)] = maxima + negative * sign_bit(
        setup.source
    )
    return x.reshape(shape)


def _ends_first(turn: Array, size: Array) -> Array:
    inward, from_start = np.divmod(turn % size, 2)
    return np.where(from_start, inward, size - 1 - inward)
