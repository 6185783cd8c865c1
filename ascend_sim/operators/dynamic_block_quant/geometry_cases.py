"""Block quantization: where the maximum lies, and which elements share it."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ascend_sim.chips.chip import Chip
from ascend_sim.numbers.formats import Format, format_named
from ascend_sim.numbers.values import sign_bit
from ascend_sim.operators.dynamic_block_quant.case_data import Setup, fill_below
from ascend_sim.stimulus.recipe import Recipe

# Either side of the powers of two by which hardware moves and masks data.
_TAILS = (1, 33, 7, 63, 2, 16, 31, 9, 32, 17, 15, 8)
_CHEAP_SIDE = 128  # a sweep costs its side squared, so a longer one runs for one 16-bit source only


def geometry_cases(chip: Chip) -> Iterator[Recipe]:
    for family in (_tails, _lanes, _rows, _neighbours, _whole_blocks, _runners_up):
        yield from family(chip)


def pairs(chip: Chip) -> list[Setup]:
    features = chip.features.block_quant
    return [Setup(chip, source, format_named(target)) for source in _sources(chip) for target in features.targets]


def _sources(chip: Chip) -> list[Format]:
    return [format_named(name) for name in chip.features.block_quant.sources]


def _setups(chip: Chip, rows: int, cols: int, every_source: bool = True) -> list[Setup]:
    """Setups of one block size. The types rotate with the size, since the maximum does not depend on the target."""
    features = chip.features.block_quant
    turn = features.row_block_sizes.index(rows) + features.col_block_sizes.index(cols)
    sources = _sources(chip)
    if not every_source:
        sources = [source for source in sources if source.bits == 16 or (rows > 1 and rows * cols <= _CHEAP_SIDE**2)]
        sources = [sources[turn % len(sources)]]
    targets = itertools.islice(itertools.cycle(features.targets), turn, None)
    return [Setup(chip, source, format_named(next(targets)), rows, cols) for source in sources]


def _tall_sizes(chip: Chip) -> list[int]:
    return [rows for rows in chip.features.block_quant.row_block_sizes if rows > 1]


def _tails(chip: Chip) -> Iterator[Recipe]:
    widths = itertools.cycle(chip.features.block_quant.col_block_sizes)
    for turn, (pair, tail) in enumerate(zip(itertools.cycle(pairs(chip)), _TAILS)):
        setup = replace(pair, cols=next(widths))
        cols = (1 + turn % 2) * setup.cols + tail
        yield setup.planted_case(f"batches-with-a-tail-of-{tail}", (3, 4 + turn % 3, cols))


def _lanes(chip: Chip) -> Iterator[Recipe]:
    """Single-row and taller blocks run on different kernels, so each kind has its sweep."""
    widths = chip.features.block_quant.col_block_sizes
    for cols in widths:
        for setup in _setups(chip, 1, cols, every_source=cols <= _CHEAP_SIDE):
            signs = 2 if setup.source.bits == 16 and cols <= _CHEAP_SIDE else 1
            yield setup.planted_case("maximum-in-each-lane", (signs * cols, cols))
        if cols > _CHEAP_SIDE:
            yield from _far_lanes(chip, cols)
    narrowest = widths[0]
    for setup in _setups(chip, 1, narrowest):
        yield setup.planted_case("maximum-in-each-lane-of-a-tail", (narrowest - 1, 2 * narrowest - 1))
    for rows, cols in zip(_tall_sizes(chip), (cols for cols in widths if cols <= _CHEAP_SIDE), strict=False):
        for setup in _setups(chip, rows, cols, every_source=cols == narrowest):
            yield setup.planted_case("maximum-in-each-lane", (cols, 1, cols))


def _far_lanes(chip: Chip, cols: int) -> Iterator[Recipe]:
    """The sources and kernels with no whole sweep of this width still visit the lanes that no cheap width has."""
    count, name = cols - _CHEAP_SIDE, f"maximum-in-lanes-{_CHEAP_SIDE}-to-{cols - 1}"
    swept = _setups(chip, 1, cols, every_source=False)[0].source
    for setup in _setups(chip, 1, cols):
        if setup.source != swept:
            yield setup.planted_case(name, (count, cols), step=2)
    if cols == chip.features.block_quant.col_block_sizes[-1]:
        for rows in _tall_sizes(chip)[:1]:
            for setup in {setup.source.bits: setup for setup in _setups(chip, rows, cols)}.values():
                yield setup.planted_case(name, (count, 1, cols), step=2)


def _rows(chip: Chip) -> Iterator[Recipe]:
    for rows, cols in zip(_tall_sizes(chip), chip.features.block_quant.col_block_sizes, strict=False):
        for setup in _setups(chip, rows, cols, every_source=rows <= _CHEAP_SIDE):
            side = min(rows, _CHEAP_SIDE)
            for end in range(side, rows + 1, side):  # A block that ends with the rows under test costs less.
                name = f"maximum-in-rows-{end - side}-to-{end - 1}"
                yield setup.planted_case(name, (side, end, 1), step=1 if end == side else 2)


def _neighbours(chip: Chip) -> Iterator[Recipe]:
    """Many blocks for few bytes: a stack of narrow ones, a line of flat ones, and a grid that is not square."""
    tall, widths, tails = _tall_sizes(chip), chip.features.block_quant.col_block_sizes, itertools.cycle(_TAILS)
    for rows, cols in zip(tall, reversed(widths), strict=False):
        for setup in _setups(chip, rows, cols):
            tail = next(tails)
            yield setup.planted_case(f"batches-with-a-tail-of-{tail}-rows", (5, 2 * rows + tail, 2))
            yield setup.planted_case("batches-of-flat-blocks", (4, 2, 2 * cols + tail))
    for rows in tall[:1]:
        for setup in _setups(chip, rows, widths[0]):
            yield setup.planted_case("batches-of-grids", (2, rows + 3, 2 * setup.cols + 5))
        setup = _setups(chip, rows, widths[0])[0]
        yield setup.planted_case("maximum-in-each-row-of-a-tail", (rows - 1, 2 * rows - 1, 1))
        yield setup.planted_case("grid-with-no-tail", (2 * rows, 2 * setup.cols))


def _whole_blocks(chip: Chip) -> Iterator[Recipe]:
    """A large block is read in slices, so the maximum alternates between its last element and its first."""
    for turn, (rows, cols) in enumerate(
        itertools.product(_tall_sizes(chip), chip.features.block_quant.col_block_sizes)
    ):
        for setup in _setups(chip, rows, cols, every_source=False):
            shape = (rows + 1 + turn % 3, cols + 1 + turn % 2)
            yield setup.planted_case("whole-block-and-tails", shape, first_turn=(turn + turn // 4) % 2)


def _runners_up(chip: Chip) -> Iterator[Recipe]:
    """Two candidates that differ in one fraction bit. Only a type that settles any maximum can show which won."""
    for setup in (pair for pair in pairs(chip) if pair.settles_any_maximum):
        yield _runner_up_case(setup, (1, setup.cols // 2 + 2), (1, setup.cols // 2))
        for rows in _tall_sizes(chip)[:: len(_tall_sizes(chip)) - 1 or 1]:
            tall = replace(setup, rows=rows, cols=chip.features.block_quant.col_block_sizes[-1])
            yield _runner_up_case(tall, (2, 4), (1, 4))


def _runner_up_case(setup: Setup, block: tuple[int, int], distances: tuple[int, int]) -> Recipe:
    fraction_bits, sign = setup.source.fraction_bits, sign_bit(setup.source)
    bit, distance, swapped = np.array(list(itertools.product(range(fraction_bits), distances, (0, 1)))).T
    index = np.arange(len(bit))
    fractions = setup.stream.fork("fraction").below(index.astype(np.uint64), 2**fraction_bits).astype(np.int64)
    winner = (setup.varied_maxima(len(bit)) >> fraction_bits << fraction_bits) | fractions | 1 << bit
    runner_up = winner - (1 << bit)
    x = fill_below(setup, np.repeat(runner_up[:, np.newaxis], block[0] * block[1], axis=1))
    x[index, 1 + distance * swapped] = winner + bit % 2 * sign
    x[index, 1 + distance * (1 - swapped)] = runner_up + bit // 2 % 2 * sign
    return setup.pruned_case("runner-up-differs-in-one-bit", x.reshape(-1, *block))
