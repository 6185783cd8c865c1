"""Hex text as $readmemh reads it and $writememh writes it."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ascend_sim.dtypes import Array, Shape, code_dtype, from_codes
from ascend_sim.errors import InvalidArgument, not_one_of
from ascend_sim.formats import Format
from ascend_sim.limits import MAX_LANES
from ascend_sim.phrases import count_of
from ascend_sim.vectors.chunks import CHUNK_ELEMENTS, flat_span

LANE_ORDERS = ("low", "high")

_COMMENT = re.compile(rb"//[^\r\n]*|/\*(?:.*?\*/|(?P<unclosed>.*))", re.DOTALL)
_UNKNOWN, _ADDRESS, _SPACE, _OTHER = 16, 17, 18, 19
_KINDS = np.full(256, _OTHER, np.uint8)
for _characters, _kind in {b"xXzZ": _UNKNOWN, b"@": _ADDRESS, b" \t\r\n\f": _SPACE}.items():
    _KINDS[list(_characters)] = _kind
_KINDS[list(b"0123456789abcdef")] = _KINDS[list(b"0123456789ABCDEF")] = np.arange(16)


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
    words = _Words(path.read_bytes().removeprefix(b"\xef\xbb\xbf"))
    shape = (max(len(words.starts), 1) * bus.lanes,) if shape is None else shape
    size, digits = math.prod(shape), fmt.bits // 4
    words.arrange(-(-size // bus.lanes), f"{fmt} {list(shape)} at {count_of(bus.lanes, 'lane')}")
    words.require_width(digits * bus.lanes)
    codes = np.zeros((len(words.starts), bus.lanes), code_dtype(fmt))
    unknown = np.zeros(codes.shape, bool)
    lane_places = np.arange(bus.lanes)[:: 1 if bus.first_lane == "low" else -1] * digits
    step = max(1, CHUNK_ELEMENTS // bus.lanes)
    for rows in (slice(start, start + step) for start in range(0, len(codes), step)):
        for place in range(digits):
            found = words.digits(rows, lane_places + place)
            codes[rows] |= (found & 15).astype(codes.dtype) << 4 * place
            unknown[rows] |= found == _UNKNOWN
    return codes.ravel()[:size].reshape(shape), unknown.ravel()[:size].reshape(shape)


def _blank(comment: re.Match[bytes]) -> bytes:
    """What stands in for a comment, so that the lines keep their numbers."""
    if comment["unclosed"] is not None:
        line = comment.string.count(b"\n", 0, comment.start()) + 1
        raise InvalidArgument(f"line {line:,}: a /* comment is never closed")
    return b" " + b"\n" * comment[0].count(b"\n")


class _Words:
    """The words of a file, as spans of its characters."""

    def __init__(self, data: bytes) -> None:
        self._text = _COMMENT.sub(_blank, data).replace(b"_", b"")
        self._kinds = _KINDS[np.frombuffer(b" " + self._text + b" ", np.uint8)]
        if (strange := self._kinds == _OTHER).any():
            at = int(strange.argmax())
            raise self._error(at, f"{self._text[at - 1 : at]!r} is no hex digit".removeprefix("b"))
        edges = np.flatnonzero(np.diff(self._kinds != _SPACE)) + 1
        self.starts, self.stops = edges[::2], edges[1::2]
        marked = np.flatnonzero(self._kinds[self.starts] == _ADDRESS)
        self._jumps = {int(at) - turn: self._address(int(at)) for turn, at in enumerate(marked)}
        self.starts, self.stops = np.delete(self.starts, marked), np.delete(self.stops, marked)
        inner = np.flatnonzero((self._kinds[1:] == _ADDRESS) & (self._kinds[:-1] != _SPACE))
        if len(inner):
            raise self._error(int(inner[0]), "an @ inside a word")

    def arrange(self, count: int, what: str) -> None:
        """Put the words in the order of their addresses, which must be exactly 0 to count - 1. A later word wins."""
        found = len(self.starts)
        if not self._jumps and found != count:
            verdict = "empty" if not found else "too short" if found < count else "too long"
            raise InvalidArgument(f"{verdict}: {count_of(found, 'word')}, where {what} takes {count:,}")
        if not self._jumps:
            return
        jumps = {0: 0} | self._jumps
        firsts = np.array([*jumps, found])
        bases = np.array([min(address, count) for address in jumps.values()])
        addresses = np.arange(found) + np.repeat(bases - firsts[:-1], np.diff(firsts))
        if (beyond := addresses >= count).any():
            raise self._error(self.starts[beyond.argmax()], f"too long: {what} ends before address {count:#x}")
        if found < count or len(latest := np.unique(addresses[::-1], return_index=True)[1]) < count:
            given = np.unique(addresses)
            missing = np.searchsorted(given - np.arange(len(given)), 1)
            raise InvalidArgument(f"too short: no word for address {missing:#x}, where {what} takes {count:,} words")
        self.starts, self.stops = self.starts[::-1][latest], self.stops[::-1][latest]

    def require_width(self, digits: int) -> None:
        """Leading zeros are harmless, and so is a 0x in front of a whole word, which as digits would be too wide."""
        excess = self.stops - self.starts - digits
        wide = np.flatnonzero(excess > 0)
        starts, stops = self.starts[wide], self.stops[wide] - digits
        if len(wide):
            second = np.frombuffer(self._text, np.uint8)[starts]  # the kinds begin one place before the text
            prefixed = (excess[wide] == 2) & (self._kinds[starts] == 0) & np.isin(second, list(b"xX"))
            highest = np.maximum.reduceat(self._kinds, np.stack([starts, stops], axis=1).ravel())[::2]
            if (wrong := (highest != 0) & ~prefixed).any():
                raise self._error(starts[wrong.argmax()], f"a word is wider than {4 * digits} bits; is --lanes right?")

    def digits(self, rows: slice, places: Array) -> Array:
        """Of each word, counted from the right. A short word is extended as in Verilog: by zeros, or by its x."""
        starts, at = self.starts[rows, np.newaxis], self.stops[rows, np.newaxis] - 1 - places
        found = self._kinds[np.maximum(at, starts)]
        return np.where((at >= starts) | (found == _UNKNOWN), found, 0)

    def _address(self, word: int) -> int:
        text = self._text[self.starts[word] : self.stops[word] - 1]
        if not re.fullmatch(rb"[0-9a-fA-F]{1,32}", text):
            raise self._error(self.starts[word], "an @ needs a hex address directly after it")
        return int(text, 16)

    def _error(self, at: int, message: str) -> InvalidArgument:
        line = self._text.count(b"\n", 0, at - 1) + 1
        return InvalidArgument(f"line {line:,}: {message}")
