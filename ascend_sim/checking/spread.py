"""Where an output's mismatches lie and how large they are, for when no cause is known."""

import functools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ascend_sim.base.phrases import count_of
from ascend_sim.calls.call import Call
from ascend_sim.checking.results import Spread
from ascend_sim.numbers.chunks import flat_span, spans
from ascend_sim.numbers.describe import describe_code
from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.numbers.formats import Format
from ascend_sim.numbers.values import decode, sign_bit
from ascend_sim.vectors.tensor_file import Dump

_GRID_ROWS, _GRID_COLUMNS = 48, 128
_FOLD = 64  # the row length given to an output of one dimension
_LANES = 128
_DISTANCES = {1: "1", 2: "2", 3: "3-4", 5: "5-16", 17: "17-256", 257: "257+"}
_NAN = "NaN"
_TOO_FEW = 4  # fewer mismatches than this have any pattern by chance
_LISTED = 8


def spread_of(call: Call[Any], name: str, expected: Array, dump: Dump) -> Spread:
    block = call.op.granule(call) if name == call.lead and len(call.outputs) > 1 else ()
    return spread_in(*call.outputs[name], expected, dump, block)


def spread_in(fmt: Format, shape: Shape, expected: Array, dump: Dump, block: Shape = ()) -> Spread:
    survey = _Survey(fmt, shape, block)
    for start, stop in spans(expected.size):
        wanted, found = flat_span(expected, start, stop), flat_span(dump.codes, start, stop)
        unknown = np.zeros(len(found), bool) if dump.unknown is None else flat_span(dump.unknown, start, stop)
        if len(wrong := np.flatnonzero((wanted != found) | unknown)):
            survey.add_places(wrong + start)
        if len(known := wrong[~unknown[wrong]]):
            survey.add_codes(wanted[known], found[known])
    labels = [*(f"-{size}" for size in reversed(_DISTANCES.values())), *(f"+{size}" for size in _DISTANCES.values())]
    distances = {label: survey.distances[place] for place, label in enumerate([*labels, _NAN])}
    return Spread(survey.grid.tolist(), survey.row_length, survey.cell, distances, tuple(survey.pattern()))


class _Survey:
    def __init__(self, fmt: Format, shape: Shape, block: Shape) -> None:
        self.format, self.shape, self.block = fmt, shape or (1,), block
        self.size = math.prod(shape)
        self.row_length = shape[-1] if len(shape) > 1 else min(self.size, _FOLD)
        rows = -(-self.size // self.row_length)
        self.cell = (-(-rows // _GRID_ROWS), -(-self.row_length // _GRID_COLUMNS))
        self.grid = np.zeros((-(-rows // self.cell[0]), -(-self.row_length // self.cell[1])), np.int64)
        self.along = [np.zeros(size, bool) for size in self.shape]
        self.blocks = np.zeros([-(-size // step) for size, step in zip(self.shape, block, strict=False)], bool)
        self.distances: Counter[int] = Counter()
        self.count = self.known = self.smaller = self.larger = self.farthest = self.raised = self.cleared = 0
        self.first, self.last = self.size, 0
        self.codes: set[int] = set()

    def add_places(self, flat: Array) -> None:
        self.count += len(flat)
        self.first, self.last = min(self.first, int(flat[0])), int(flat[-1])
        row, column = np.divmod(flat, self.row_length)
        cells = row // self.cell[0] * self.grid.shape[1] + column // self.cell[1]
        self.grid += np.bincount(cells, minlength=self.grid.size).reshape(self.grid.shape)
        coordinates = np.unravel_index(flat, self.shape)
        for seen, at in zip(self.along, coordinates, strict=True):
            seen[at] = True
        if self.block:
            self.blocks[tuple(at // step for at, step in zip(coordinates, self.block, strict=True))] = True

    def add_codes(self, expected: Array, got: Array) -> None:
        self.known += len(got)
        self.raised |= int(np.bitwise_or.reduce(got & ~expected))
        self.cleared |= int(np.bitwise_or.reduce(expected & ~got))
        self.codes |= {int(got.min()), int(got.max())}
        wanted, found = np.abs(decode(expected, self.format)), np.abs(decode(got, self.format))
        nan = np.isnan(wanted) | np.isnan(found)
        self.smaller += int((found < wanted).sum())
        self.larger += int((found > wanted).sum())
        before, after = _places(expected, self.format), _places(got, self.format)
        distance = np.maximum(before, after) - np.minimum(before, after)
        self.farthest = max(self.farthest, int(distance[~nan].max(initial=0)))
        size, sizes = (
            np.searchsorted(
                list(_DISTANCES), np.minimum(distance, np.uint64(max(_DISTANCES))).astype(np.int64), "right"
            ),
            len(_DISTANCES),
        )
        bars = np.where(nan, 2 * sizes, np.where(after > before, sizes - 1 + size, sizes - size))
        self.distances.update(dict(enumerate(np.bincount(bars).tolist())))

    def pattern(self) -> Iterator[str]:
        if self.known < self.count:
            yield f"{count_of(self.count - self.known, 'element')} with x or z digits: never driven, or never written"
        if self.known:
            yield from self._codes()
        if self.count >= _TOO_FEW:
            yield from self._placement()

    def _codes(self) -> Iterator[str]:
        changed = self.raised | self.cleared
        way = "" if self.raised and self.cleared else ", always 0 to 1" if self.raised else ", always 1 to 0"
        yield f"bits that differ: {runs_of([bit for bit in range(self.format.bits) if changed >> bit & 1])}{way}"
        nans = self.distances[2 * len(_DISTANCES)]
        sizes = [f"at most {count_of(self.farthest, 'code')} from the expected value"] if nans < self.known else []
        sizes += [f"{self.smaller:,} smaller and {self.larger:,} larger in magnitude"]
        yield f"distance: {', '.join([*sizes, f'{nans:,} with a NaN'] if nans else sizes)}"
        below = sum(self.distances[bar] for bar in range(len(_DISTANCES)))
        if self.known - nans >= _TOO_FEW and below in (0, self.known - nans):
            yield f"every wrong number lies {'below' if below else 'above'} the expected value"
        if len(self.codes) == 1 and self.known == self.count >= _TOO_FEW:
            yield f"every wrong element is {describe_code(min(self.codes), self.format)}"

    def _placement(self) -> Iterator[str]:
        if self.last - self.first < 2 * self.count < self.size:
            yield f"they fill most of elements {self.first:,} to {self.last:,} of {self.size:,}, in row-major order"
        for axis, seen in enumerate(self.along):
            if self._is_telling(int(seen.sum()), len(seen)):
                yield f"along axis {axis} (size {len(seen):,}) only at {runs_of(np.flatnonzero(seen).tolist())}"
        columns = np.flatnonzero(self.along[-1])
        for width in (1 << bits for bits in range(1, _LANES.bit_length())):
            lanes = np.unique(columns % width).tolist()
            if width < self.shape[-1] and 2 * len(lanes) <= width and len(columns) >= _TOO_FEW * len(lanes):
                if len(lanes) == 1 and not np.ptp(columns % (2 * width)):
                    continue  # a wider bus says more
                yield f"only in lane {runs_of(lanes)} of every {width} along the last axis"
                break
        if self.block and self._is_telling(touched := int(self.blocks.sum()), self.blocks.size):
            first = np.argwhere(self.blocks)[0].tolist()
            yield f"in {touched:,} of {count_of(self.blocks.size, 'block')}, from block {first}"

    def _is_telling(self, used: int, size: int) -> bool:
        """Whether so many mismatches would hardly keep to so few places by chance."""
        return 2 * used <= size and self.count >= _TOO_FEW * used


def _places(codes: Array, fmt: Format) -> Array:
    """Unsigned integers that count the codes in the order of their values."""
    if fmt.kind == "tapered":
        return _sorted_places(fmt)[codes]
    wide, sign = codes.astype(np.uint64), np.uint64(sign_bit(fmt))
    if fmt.is_float and fmt.kind != "power":
        return np.where(wide >= sign, np.uint64(2**fmt.bits - 1) - wide, wide + sign)
    return wide ^ sign if fmt.kind == "signed" else wide


@functools.cache
def _sorted_places(fmt: Format) -> Array:
    return np.argsort(np.argsort(decode(np.arange(256, dtype=np.uint8), fmt))).astype(np.uint64)


def runs_of(numbers: Sequence[int]) -> str:
    """Such as "0-3, 7"."""
    breaks = np.flatnonzero(np.diff(numbers) != 1)
    starts, ends = [0, *(breaks[:_LISTED] + 1)], [*breaks[:_LISTED], len(numbers) - 1]
    runs = [f"{numbers[a]}" if a == b else f"{numbers[a]}-{numbers[b]}" for a, b in zip(starts, ends, strict=True)]
    return ", ".join(runs if len(runs) <= _LISTED else [*runs[:_LISTED], "..."])
