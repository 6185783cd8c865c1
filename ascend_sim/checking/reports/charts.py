"""The geometry of the HTML report's map, histogram and bit fields."""

import itertools
import math
from typing import NamedTuple

from ascend_sim.checking.results import Mismatch, OutputResult, Spread
from ascend_sim.numbers.describe import BitField, code_fields, scale_word_fields, value_text
from ascend_sim.numbers.formats import Format
from ascend_sim.numbers.scale_word import holds_scale_words

_SHADES = 4
_MAP_HEIGHTS = (40, 156)  # pixels, least and greatest
_MAP_ROW_HEIGHT = 28
_SMALLEST_BAR = 2  # percent; one mismatch must still show beside a million


class MismatchMap(NamedTuple):
    grid_rows: int
    grid_columns: int
    last_row: int  # of the output, seen as a matrix
    height: int
    peak: int
    paths: dict[int, str]  # SVG path data by shade, from 1 to _SHADES


class Bar(NamedTuple):
    label: str
    mismatches: int
    percent: int  # of the tallest


class MarkedField(NamedTuple):
    field: BitField
    digits: list[tuple[int, bool]]  # from the top bit down, each with whether the other code differs there

    @property
    def differs(self) -> bool:
        return any(differs for _, differs in self.digits)


class MarkedCode(NamedTuple):
    label: str
    hex: str
    value: str
    fields: list[MarkedField]


def mismatch_map(spread: Spread, size: int) -> MismatchMap:
    """One path for each shade, with a stroke for each run of cells: a rectangle for each cell is ten times as long."""
    peak = max(map(max, spread.grid))
    paths: dict[int, str] = {}
    for y, counts in enumerate(spread.grid):
        x = 0
        pens: dict[int, int] = {}
        for shade, run in itertools.groupby(math.ceil(_SHADES * count / peak) for count in counts):
            length = len(list(run))
            if shade:
                move = f"m{x - pens[shade]} 0" if shade in pens else f"M{x} {y}.5"
                paths[shade] = f"{paths.get(shade, '')}{move}h{length}"
                pens[shade] = x + length
            x += length
    rows = len(spread.grid)
    height = min(max(rows * _MAP_ROW_HEIGHT, _MAP_HEIGHTS[0]), _MAP_HEIGHTS[1])
    return MismatchMap(rows, len(spread.grid[0]), (size - 1) // spread.row_length, height, peak, paths)


def histogram(spread: Spread) -> list[Bar]:
    tallest = max(spread.distances.values())
    return [
        Bar(label, count, max(round(100 * count / tallest), _SMALLEST_BAR) if count else 0)
        for label, count in spread.distances.items()
    ]


def signed_range(label: str) -> tuple[str, str]:
    """A bar's label on two lines, so that "-3-4" does not read as a range from -3 to 4."""
    sign = {"-": "\N{MINUS SIGN}", "+": "+"}.get(label[0])
    if sign is None:
        return label, ""
    nearest, _, farthest = label[1:].partition("-")
    if nearest.endswith("+"):
        return f"{sign}{nearest[:-1]}", "and up" if sign == "+" else "or less"
    return (f"{sign}{nearest} to", f"{sign}{farthest}") if farthest else (f"{sign}{nearest}", "")


def short_count(count: int) -> str:
    """At most four characters, to fit above a bar."""
    for limit, unit, suffix in ((10**9, 10**9, "G"), (10**6, 10**6, "M"), (10**4, 10**3, "k")):
        if count >= limit:
            return f"{count // unit}{suffix}"
    return str(count)


def field_names(output: OutputResult) -> list[str]:
    """For the key to the colors. An integer has one field, which needs none."""
    codes = [code for mismatch in output.first for code in (mismatch.expected, mismatch.got)]
    layouts = sorted((_fields(code, output.format) for code in codes), key=len, reverse=True)
    names = list(dict.fromkeys(field.name for layout in layouts for field in layout))
    return names if len(names) > 1 else []


def marked_codes(mismatch: Mismatch, fmt: Format) -> list[MarkedCode]:
    """Each code has its own fields, since HiFloat8's widths depend on the value."""
    changed = 0 if mismatch.unknown else mismatch.expected ^ mismatch.got

    def marked(label: str, code: int) -> MarkedCode:
        fields = [
            MarkedField(
                field, [(code >> bit & 1, bool(changed >> bit & 1)) for bit in range(field.high, field.low - 1, -1)]
            )
            for field in _fields(code, fmt)
        ]
        return MarkedCode(label, fmt.hex(code), "" if holds_scale_words(fmt) else value_text(code, fmt), fields)

    got = MarkedCode("got", "x or z digits", "", []) if mismatch.unknown else marked("got", mismatch.got)
    return [marked("expected", mismatch.expected), got]


def _fields(code: int, fmt: Format) -> list[BitField]:
    return scale_word_fields(code) if holds_scale_words(fmt) else code_fields(code, fmt)
