"""The Cube's Mmad instruction: C = bias + A x B, in an int32 or a float32 accumulator."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np

from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.accumulate.float_sum import Block, add_blocks
from ascend_sim.datapath.accumulate.intervals import Ends, Floor
from ascend_sim.datapath.accumulate.scaled_sum import add_scaled_blocks, lanes_per_block
from ascend_sim.datapath.stages import stage
from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.numbers.formats import FLOAT32, INT32, Format
from ascend_sim.numbers.rounding import largest_finite, nearest, patch, spacing
from ascend_sim.numbers.values import decode, float_codes, integer_codes

K0 = 32  # 8-bit lanes in one fractal
N0 = 16  # columns in one fractal
_QUIET_NAN = 0x7FC00000
# These sizes bound the temporaries. They decide no bit.
_FLOAT_TILE_OUTPUTS = 2**12
_INTEGER_TILE_OUTPUTS = 2**16
_FETCHED_OPERANDS = 2**18


class Tile(NamedTuple):
    """A part of the outputs."""

    batch: slice
    rows: slice
    cols: slice


class Matrices(NamedTuple):
    """A batch of matrix products whose operands are fetched a piece at a time.

    `k` rises and gives each lane's place on the reduction axis, which is `depth` long. A lane may be left out
    if its products are zeros whose sign cannot matter. `fetch(tile, lanes)` gives the values of A, as (lanes, batch,
    rows), and of B, as (lanes, batch, cols). `bias` holds codes that broadcast to `shape`: (batch, rows, cols).
    If `is_scaled`, the instruction is MmadMx, and each value comes multiplied by its block's scale.
    """

    shape: Shape
    formats: tuple[Format, Format]
    k: Array
    depth: int
    fetch: Callable[[Tile, slice], tuple[Array, Array]]
    bias: Array | None
    is_scaled: bool = False


@dataclass(frozen=True)
class Sums(ABC):
    """What an operator asks of the Cube: `shape` (batch, rows, columns) sums of `products` products. No size is 0."""

    shape: Shape
    formats: tuple[Format, Format]
    products: int
    bias: Array | None  # codes that broadcast to `shape`
    is_scaled: ClassVar[bool] = False  # MmadMx

    @abstractmethod
    def batches(self, chip: Chip) -> Iterable[tuple[slice, Matrices]]:
        """The matrix products, each with the part of the batch that it computes."""

    @abstractmethod
    def operand_codes(self) -> tuple[Array, Array]:
        """Every code that A and B hold, in any arrangement."""

    @abstractmethod
    def arranged(self, sums: Array) -> Array:
        """From `shape` to the operator's own order."""

    @abstractmethod
    def native(self, chip: Chip, kernel: int) -> Array:
        """The same codes from the C, arranged."""

    @abstractmethod
    def native_ends(self, chip: Chip, floor: Floor, kernel: int) -> Ends | None:
        """The bounds of float sums from the C, arranged. None for sums that it does not serve."""

    def questions(self, screened: bool) -> dict[str, str]:
        """Those that `batches` asks, each with the answer that lets inf and NaN reach furthest, or "" if none is.

        If `screened`, one that cannot matter to these operands may be left out.
        """
        return {}

    def may_split(self) -> bool:
        """Whether `split_k` reaches these sums."""
        return False

    def computed(self, chip: Chip, kernel: int | None) -> Array:
        if kernel is not None:
            return self.native(chip, kernel)
        acc = np.empty(self.shape, np.uint32)
        for batch, matrices in self.batches(chip):
            multiply_into(acc[batch], matrices, chip)
        return self.arranged(acc)


def fractal_depth(operand: Format) -> int:
    """How many products the Cube takes at once."""
    return K0 * 8 // operand.bits


def accumulator_format(operand: Format) -> Format:
    return FLOAT32 if operand.is_float else INT32


def multiply_into(acc: Array, matrices: Matrices, chip: Chip) -> None:
    """Fill `acc` with the accumulator's codes, one tile at a time."""
    is_float = matrices.formats[0].is_float
    bias = np.broadcast_to(np.uint32(0) if matrices.bias is None else matrices.bias, matrices.shape)
    for tile in tiles(matrices.shape, _FLOAT_TILE_OUTPUTS if is_float else _INTEGER_TILE_OUTPUTS):
        c = initial_accumulator(bias[tile], FLOAT32 if is_float else INT32)
        acc[tile] = (_float_tile if is_float else _integer_tile)(c, matrices, tile, chip)


def _float_tile(c: Array, matrices: Matrices, tile: Tile, chip: Chip) -> Array:
    c = (sum_scaled if matrices.is_scaled else sum_floats)(c, matrices, tile, chip)
    return write_float(saturate_sum(c, chip.readings.runtime_saturation), chip.readings.accumulator_nan_code)


@stage("cube.sum_floats")
def sum_floats(c: Array, matrices: Matrices, tile: Tile, chip: Chip) -> Array:
    """The finished float sum."""
    design = chip.accumulator(matrices.formats[0])
    block = K0 if design.join in ("exact", "fma") else design.block
    return add_blocks(c, blocks_of(matrices, tile, c.shape, block), matrices.formats, chip)


@stage("cube.sum_scaled")
def sum_scaled(c: Array, matrices: Matrices, tile: Tile, chip: Chip) -> Array:
    """The finished sum of scaled blocks."""
    blocks = blocks_of(matrices, tile, c.shape, lanes_per_block(matrices.formats[0], chip.readings))
    if matrices.bias is None or chip.readings.mx_bias == "first":
        return add_scaled_blocks(c, blocks, chip.readings)
    return nearest(add_scaled_blocks(np.zeros(c.shape), blocks, chip.readings) + c, FLOAT32)


@stage("cube.round_to_hf32")
def round_to_hf32(values: Array, mode: str, chip: Chip) -> Array:
    """A float32 operand keeps only the chip's HF32 fraction bits."""
    fmt = replace(FLOAT32, fraction_bits=chip.features.hf32_fraction_bits)
    unit = spacing(values, fmt)
    steps = np.abs(values) / unit  # of at most 24 bits, so a half adds exactly unless it is far below one
    ties = np.floor(steps + 0.5) if chip.readings.hf32_tie == "away" else np.ceil(steps - 0.5)
    return nearest(values if mode == "rint" else np.copysign(ties * unit, values), fmt)


def _integer_tile(c: Array, matrices: Matrices, tile: Tile, chip: Chip) -> Array:
    overflow, operand = chip.readings.int32_overflow, matrices.formats[0]
    c = c.astype(np.int64)
    reach = int(np.abs(c).max()) + len(matrices.k) * operand.integer_range[0] ** 2
    if overflow == "clamp_each_block" and reach > INT32.integer_range[1]:
        blocks = blocks_of(matrices, tile, c.shape, fractal_depth(operand))
    else:  # No clamp acts before the end, so the blocks may be as long as memory allows.
        step = _lanes_per_fetch(c.shape)
        pieces = (slice(start, start + step) for start in range(0, len(matrices.k), step))
        blocks = (Block(matrices.k[lanes], *matrices.fetch(tile, lanes)) for lanes in pieces)
    for block in blocks:
        c = add_integer_block(c, sum_integer_block(block.a, block.b), overflow)
    return write_integer(c, overflow)


def tiles(shape: Shape, outputs: int) -> Iterator[Tile]:
    """Tiles of about `outputs` elements: wide, since long rows run fastest, but tall enough to share a fetch."""
    cols = min(shape[2], outputs // min(shape[1], math.isqrt(outputs) // 4))
    rows = min(shape[1], outputs // cols)
    steps = (outputs // (rows * cols), rows, cols)
    cuts = ([slice(at, at + step) for at in range(0, size, step)] for size, step in zip(shape, steps, strict=True))
    return itertools.starmap(Tile, itertools.product(*cuts))


def _lanes_per_fetch(tile_shape: Shape) -> int:
    batch, rows, cols = tile_shape
    return max(1, _FETCHED_OPERANDS // (batch * (rows + cols)))


def blocks_of(matrices: Matrices, tile: Tile, tile_shape: Shape, size: int) -> Iterator[Block]:
    """Every block of `size` consecutive k, even one with no lanes: it can still cut c."""
    filled = max(1, min(size, len(matrices.k)))
    span = size * max(1, _lanes_per_fetch(tile_shape) // filled)
    for start in range(0, matrices.depth, span):
        bounds = np.searchsorted(matrices.k, np.arange(start, min(start + span, matrices.depth) + size, size))
        lanes = slice(bounds[0], bounds[-1])
        fetched = (matrices.k[lanes], *matrices.fetch(tile, lanes))
        for first, last in itertools.pairwise(bounds - bounds[0]):
            yield Block(*(part[first:last] for part in fetched))


@stage("cube.read_a")
def read_a(codes: Array, fmt: Format) -> Array:
    """The values of A; in a convolution, of the filter."""
    return decode(codes, fmt)


@stage("cube.read_b")
def read_b(codes: Array, fmt: Format) -> Array:
    """The values of B; in a convolution, of x."""
    return decode(codes, fmt)


@stage("cube.initial_accumulator")
def initial_accumulator(bias: Array, fmt: Format) -> Array:
    """The bias, or +0, is the accumulator's first value."""
    return decode(bias, fmt)


@stage("cube.sum_integer_block")
def sum_integer_block(a: Array, b: Array) -> Array:
    """The sum of a block's products. Every partial sum is a whole number far below 2^53, so float64 is exact."""
    return (a.transpose(1, 2, 0) @ b.transpose(1, 0, 2)).astype(np.int64)


@stage("cube.add_integer_block")
def add_integer_block(c: Array, block_sum: Array, overflow: str) -> Array:
    """The new c."""
    return np.clip(c + block_sum, *INT32.integer_range) if overflow == "clamp_each_block" else c + block_sum


@stage("cube.write_integer")
def write_integer(c: Array, overflow: str) -> Array:
    """The finished sum's int32 code."""
    return integer_codes(np.clip(c, *INT32.integer_range) if overflow == "clamp_at_end" else c, INT32)


@stage("cube.saturate_sum")
def saturate_sum(c: Array, runtime_saturation: str) -> Array:
    """In saturating mode a finished sum of +-inf becomes +-max, and NaN +0."""
    if runtime_saturation == "off":
        return c
    return patch(np.clip(c, -largest_finite(FLOAT32), largest_finite(FLOAT32)), np.isnan(c), 0.0)


@stage("cube.write_float")
def write_float(c: Array, nan_code: str) -> Array:
    """The finished sum's float32 code."""
    codes = float_codes(c, FLOAT32)
    return patch(codes, np.isnan(c), _QUIET_NAN) if nan_code == "quiet" else codes
