"""Hex text as $readmemh reads it and $writememh writes it."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ascend_sim.base.errors import InvalidArgument, not_one_of
from ascend_sim.base.limits import MAX_ELEMENTS, MAX_LANES
from ascend_sim.base.phrases import count_of
from ascend_sim.numbers.chunks import CHUNK_ELEMENTS, flat_span
from ascend_sim.numbers.dtypes import Array, Shape, code_dtype, from_codes
from ascend_sim.numbers.formats import Format
from ascend_sim.vectors.hex_words import UNKNOWN, Words, blocks_of, first_lines

LANE_ORDERS = ("low", "high")

# The digits in each field of a line: a cast's operand and result, or Berkeley's operands, result and flags.
_TESTFLOAT_WIDTHS = {
    *((x, y) for x in (1, 2, 4, 8, 16) for y in (1, 2, 4, 8, 16) if x != y and max(x, y) > 2),
    *((*[x] * operands, y, 2) for x in (4, 8, 16) for operands in (1, 2, 3) for y in (1, 2, 4, 8, 16)),
}
_TESTFLOAT_LINES = 256  # that are looked at


@dataclass(frozen=True)
class Bus:
    """How many elements share a word, and whether the first of them lies at its low (right) or high end."""

    lanes: int = 1
    first_lane: str = "low"

    def __post_init__(self) -> None:
        if type(self.lanes) is not int or not 1 <= self.lanes <= MAX_LANES:
            raise InvalidArgument(f"lanes is {self.lanes!r}; allowed: 1 to {MAX_LANES}")
        if self.first_lane not in LANE_ORDERS:
            raise not_one_of("first_lane", self.first_lane, LANE_ORDERS)


def hex_digits(codes: Array, fmt: Format, alphabet: bytes) -> Array:
    """The characters of each code, along a new last axis."""
    shifts = np.arange(fmt.bits - 4, -1, -4).astype(codes.dtype)
    return np.frombuffer(alphabet, np.uint8)[codes[..., np.newaxis] >> shifts & 15]


def encode(codes: Array, fmt: Format, bus: Bus) -> Iterator[bytes]:
    """One full-width word to a line and nothing else, which every simulator reads. A last word is filled with zeros."""
    step = CHUNK_ELEMENTS // bus.lanes * bus.lanes
    for start in range(0, codes.size, step):
        chunk = flat_span(codes, start, start + step)
        words = np.pad(chunk, (0, -chunk.size % bus.lanes)).reshape(-1, bus.lanes)
        text = hex_digits(words[:, ::-1] if bus.first_lane == "low" else words, fmt, b"0123456789abcdef")
        yield np.pad(text.reshape(len(words), -1), [(0, 0), (0, 1)], constant_values=ord("\n")).tobytes()


def read(path: Path, fmt: Format | None, shape: Shape | None, bus: Bus) -> Array:
    if fmt is None:
        raise InvalidArgument("a hex file does not say its dtype; give it as FILE:DTYPE:SHAPE")
    codes, unknown = read_with_unknowns(path, fmt, shape, bus)
    if unknown.any():
        raise InvalidArgument(f"element {int(unknown.argmax()):,} has an x or z digit")
    return from_codes(codes, fmt)


def read_with_unknowns(path: Path, fmt: Format, shape: Shape | None, bus: Bus) -> tuple[Array, Array]:
    """The codes, and which elements have an x or z digit. With no shape, the file is one row."""
    _refuse_testfloat(path, fmt, shape, bus)
    if shape is None:
        shape = (max(_word_count(path), 1) * bus.lanes,)
    if (size := math.prod(shape)) > MAX_ELEMENTS:
        raise InvalidArgument(f"{fmt} {list(shape)} has {size:,} elements; the limit is {MAX_ELEMENTS:,}")
    count = -(-size // bus.lanes)
    # A file with too few bytes for its words is still read, to say what it lacks, but gets no room for codes.
    most_words = (path.stat().st_size + 1) // 2
    codes = np.zeros((count if count <= most_words else 0, bus.lanes), code_dtype(fmt))
    unknown = np.zeros(codes.shape, bool)
    what = f"{fmt} {list(shape)} at {count_of(bus.lanes, 'lane')}"
    for words in _filling(blocks_of(path), count, most_words, what):
        words.require_width(fmt.bits // 4 * bus.lanes)
        if len(codes):
            _store(words, fmt, bus, codes, unknown)
    return codes.ravel()[:size].reshape(shape), unknown.ravel()[:size].reshape(shape)


def _word_count(path: Path) -> int:
    return sum(len(words.addresses) for words in blocks_of(path))


def _refuse_testfloat(path: Path, fmt: Format, shape: Shape | None, bus: Bus) -> None:
    """Such lines are valid $readmemh text too. Their mark is columns of unequal widths, the same on every line."""
    lines = first_lines(path, _TESTFLOAT_LINES)
    widths = tuple(map(len, lines[0])) if lines else ()
    if widths not in _TESTFLOAT_WIDTHS or fmt.bits // 4 not in (widths if bus.lanes == 1 else widths[:1]):
        return
    if any(tuple(map(len, line)) != widths or not re.fullmatch(rb"[0-9a-fA-F]+", b"".join(line)) for line in lines):
        return
    # Words that only lack their leading zeros can line up by chance, but then no short one starts with a zero.
    is_padded = any(1 < len(word) < max(widths) and word.startswith(b"0") for line in lines for word in line)
    if is_padded or shape is None or _word_count(path) != -(-math.prod(shape) // bus.lanes):
        raise InvalidArgument(
            f"its lines, such as {b' '.join(lines[0]).decode()!r}, are in TestFloat's form, with operands and results "
            "side by side; keep only this tensor's column or, if all the words are its own, put one on each line"
        )


def _filling(blocks: Iterator[Words], count: int, most_words: int, what: str) -> Iterator[Words]:
    """Passes the blocks on, and requires that their addresses are exactly 0 to count - 1."""
    given = np.zeros(min(count, most_words + 1), bool)
    found, has_jump, is_too_long = 0, False, False
    for words in blocks:
        found, has_jump = found + len(words.addresses), has_jump or words.has_jump
        if (beyond := words.addresses >= count).any():
            if has_jump:
                raise words.error_at(int(beyond.argmax()), f"too long: {what} ends before address {count:#x}")
            is_too_long = True
        else:
            given[words.addresses[words.addresses < len(given)]] = True
            yield words
    if is_too_long or (not has_jump and found < count):
        verdict = "too long" if is_too_long else "too short" if found else "empty"
        raise InvalidArgument(f"{verdict}: {count_of(found, 'word')}, where {what} takes {count:,}")
    if len(given) < count or not given.all():
        missing = int(given.argmin())
        raise InvalidArgument(f"too short: no word for address {missing:#x}, where {what} takes {count:,} words")


def _store(words: Words, fmt: Format, bus: Bus, codes: Array, unknown: Array) -> None:
    """Each word goes to the row of its address, where a later word wins."""
    places = range(fmt.bits // 4)
    lane_places = np.arange(bus.lanes)[:: 1 if bus.first_lane == "low" else -1] * len(places)
    kept, step = words.last_at_each_address(), max(1, CHUNK_ELEMENTS // bus.lanes)
    for chosen in (kept[start : start + step] for start in range(0, len(kept), step)):
        row_codes = np.zeros((len(chosen), bus.lanes), codes.dtype)
        row_unknown = np.zeros(row_codes.shape, bool)
        for place, found in zip(places, words.digits(chosen, places, lane_places), strict=True):
            row_codes |= (found & 15).astype(codes.dtype) << 4 * place
            row_unknown |= found == UNKNOWN
        rows = words.addresses[chosen]
        codes[rows], unknown[rows] = row_codes, row_unknown
