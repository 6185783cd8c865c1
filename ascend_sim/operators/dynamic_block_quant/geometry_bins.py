"""The bins of block quantization's shapes, and of where in its block a maximum lies."""

import itertools
from collections.abc import Iterator

import numpy as np

from ascend_sim.chips.chip import Chip
from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.operators.dynamic_block_quant.model import BlockQuantPlan, magnitude_bits, spread_over_blocks

_PERIOD = 64  # every block size above 1 is a multiple of it
_SINGLE_ROW, _TALL = "single-row blocks", "taller blocks"
_BY_SOURCE = ("lone maximum is positive", "lone maximum is negative", "runner-up is one code below the maximum")
_ENDS = ("first", "last")
_AXES = ("batch", "block down", "block across")
_COLUMN_TAIL, _ROW_TAIL = "column tail", "row tail"


def reachable(chip: Chip) -> Iterator[str]:
    features = chip.features.block_quant
    yield from (f"{source}: {corner}" for source in features.sources for corner in _BY_SOURCE)
    for rows, cols in itertools.product(features.row_block_sizes, features.col_block_sizes):
        kind, tails = _kind(rows), (_COLUMN_TAIL, _ROW_TAIL)[: 1 + (rows > 1)]
        yield from (f"{rows}x{cols}: {part}" for part in ("whole block", *tails))
        yield from (f"{kind}: batches with a {tail}" for tail in tails)
        yield from (f"{kind}: maximum in the last place of a {tail}" for tail in tails)
        yield from (_neighbour_name(kind, axis, larger) for axis in _AXES for larger in (True, False))
        yield from (_place_name(kind, "lane", lane) for lane in range(_PERIOD))
        yield from (f"{kind} of {cols} lanes: maximum in the {end}" for end in _ENDS)
        if rows > 1:
            yield from (_place_name(kind, "row", row) for row in range(_PERIOD))
            yield from (f"{kind} of {rows} rows: maximum in the {end}" for end in _ENDS)


def hit_shape(plan: BlockQuantPlan, shape: Shape) -> set[str]:
    (batches, rows, cols), size = (1, *shape)[-3:], f"{plan.block_rows}x{plan.block_cols}"
    tails = list(itertools.compress((_COLUMN_TAIL, _ROW_TAIL), (cols % plan.block_cols, rows % plan.block_rows)))
    whole = ["whole block"] if rows >= plan.block_rows and cols >= plan.block_cols else []
    found = {f"{size}: {part}" for part in whole + tails}
    return found | {f"{_kind(plan.block_rows)}: batches with a {tail}" for tail in tails if batches > 1}


def hit_neighbours(plan: BlockQuantPlan, maxima: Array) -> set[str]:
    found, maxima = set(), maxima.reshape(-1, *maxima.shape[-2:])
    for axis, name in enumerate(_AXES):
        lined_up = np.moveaxis(maxima, axis, 0)
        for larger, compare in ((True, np.greater), (False, np.less)):
            if compare(lined_up[1:], lined_up[:-1]).any():
                found.add(_neighbour_name(_kind(plan.block_rows), name, larger))
    return found


def hit_places(plan: BlockQuantPlan, codes: Array, maxima: Array) -> set[str]:
    """A place counts only if it alone holds the maximum: otherwise skipping it would change nothing."""
    kind = _kind(plan.block_rows)
    magnitudes, spread = magnitude_bits(codes, plan.source), spread_over_blocks(maxima, codes.shape, plan.block(3))
    batch, row, col = np.nonzero(magnitudes == spread)
    block = np.ravel_multi_index((batch, row // plan.block_rows, col // plan.block_cols), maxima.shape)
    lone = np.bincount(block)[block] == 1
    batch, row, col = batch[lone], row[lone], col[lone]
    negative = codes[batch, row, col] != magnitudes[batch, row, col]
    corners = itertools.compress(_BY_SOURCE, (not negative.all(), negative.any(), (magnitudes + 1 == spread).any()))
    found = {f"{plan.source}: {corner}" for corner in corners}
    found |= _hit_along(kind, "lane", _COLUMN_TAIL, col, plan.block_cols, codes.shape[2])
    if plan.block_rows > 1:
        found |= _hit_along(kind, "row", _ROW_TAIL, row, plan.block_rows, codes.shape[1])
    return found


def _hit_along(kind: str, unit: str, tail: str, index: Array, size: int, extent: int) -> set[str]:
    places = np.unique(index % size).tolist()
    found = {_place_name(kind, unit, place % _PERIOD) for place in places}
    ends = itertools.compress(_ENDS, (0 in places, size - 1 in places))
    found |= {f"{kind} of {size} {unit}s: maximum in the {end}" for end in ends}
    if extent % size and (index == extent - 1).any():
        found.add(f"{kind}: maximum in the last place of a {tail}")
    return found


def _kind(block_rows: int) -> str:
    return _SINGLE_ROW if block_rows == 1 else _TALL


def _place_name(kind: str, unit: str, place: int) -> str:
    return f"{kind}: maximum in {unit} {place} modulo {_PERIOD}"


def _neighbour_name(kind: str, axis: str, larger: bool) -> str:
    return f"{kind}: the next {axis} has a {'larger' if larger else 'smaller'} maximum"
