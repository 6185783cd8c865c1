"""The words of a hex file and their addresses, a block at a time, so that memory does not grow with the file."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.base.limits import MAX_HEX_WORD
from ascend_sim.numbers.dtypes import Array

UNKNOWN, _ADDRESS, _SPACE, _OTHER = 16, 17, 18, 19  # the kinds of character, after the sixteen digits

_BLOCK_BYTES = 1 << 17
_FAR_ADDRESS = 1 << 62  # past any tensor, and safe to count on from in int64
_SPACES = b" \t\r\n\f"
_COMMENT = re.compile(rb"//[^\r\n]*(?P<line_goes_on>\Z)?|/\*(?:.*?\*/|(?P<unclosed>.*))", re.DOTALL)
_ADDRESS_DIGITS = re.compile(rb"[0-9a-fA-F]{1,32}")
_KINDS = np.full(256, _OTHER, np.uint8)
for _characters, _kind in {b"xXzZ": UNKNOWN, b"@": _ADDRESS, _SPACES: _SPACE}.items():
    _KINDS[list(_characters)] = _kind
_KINDS[list(b"0123456789abcdef")] = _KINDS[list(b"0123456789ABCDEF")] = np.arange(16)


class Words:
    """The words of one block of text, as spans of its characters. Its first line and address are given."""

    def __init__(self, text: bytes, line: int, address: int) -> None:
        self._text, self._line = b" " + text + b" ", line
        self._kinds = np.frombuffer(self._text.translate(_KINDS.tobytes()), np.uint8)
        if (strange := self._kinds == _OTHER).any():
            at = int(strange.argmax())
            raise self._error(at, f"{self._text[at : at + 1]!r} is no hex digit".removeprefix("b"))
        if (inner := (self._kinds[1:] == _ADDRESS) & (self._kinds[:-1] != _SPACE)).any():
            raise self._error(int(inner.argmax()), "an @ inside a word")
        edges = np.flatnonzero(np.diff(self._kinds != _SPACE)) + 1
        starts, stops = edges[::2], edges[1::2]
        if (long := stops - starts > MAX_HEX_WORD).any():
            raise self._error(starts[long.argmax()], f"a word has more than {MAX_HEX_WORD:,} digits")
        marked = np.flatnonzero(self._kinds[starts] == _ADDRESS)
        self.has_jump = bool(len(marked))
        self._starts, self._stops = np.delete(starts, marked), np.delete(stops, marked)
        bases = np.array([address, *map(self._address, starts[marked].tolist(), stops[marked].tolist())])
        firsts = np.concatenate([[0], marked - np.arange(len(marked)), [len(self._starts)]])
        self.addresses = np.arange(len(self._starts)) + np.repeat(bases - firsts[:-1], np.diff(firsts))
        self.next_address = int(bases[-1] + firsts[-1] - firsts[-2])

    def require_width(self, digits: int) -> None:
        """Leading zeros are harmless, and so is a 0x in front of a whole word, which as digits would be too wide."""
        excess = self._stops - self._starts - digits
        wide = np.flatnonzero(excess > 0)
        starts, stops = self._starts[wide], self._stops[wide] - digits
        if len(wide):
            second = np.frombuffer(self._text, np.uint8)[starts + 1]
            prefixed = (excess[wide] == 2) & (self._kinds[starts] == 0) & np.isin(second, list(b"xX"))
            highest = np.maximum.reduceat(self._kinds, np.stack([starts, stops], axis=1).ravel())[::2]
            if (wrong := (highest != 0) & ~prefixed).any():
                raise self._error(starts[wrong.argmax()], f"a word is wider than {4 * digits} bits; is --lanes right?")

    def last_at_each_address(self) -> Array:
        """The indices of the words that no later word of this block overwrites."""
        if not self.has_jump:
            return np.arange(len(self.addresses))
        return len(self.addresses) - 1 - np.unique(self.addresses[::-1], return_index=True)[1]

    def digits(self, words: Array, places: range, lane_places: Array) -> Iterator[Array]:
        """For each place, counted from the right, that digit of every lane of these words.

        A short word is extended as in Verilog: by zeros, or by its x.
        """
        starts, lowest = self._starts[words, np.newaxis], self._stops[words, np.newaxis] - 1 - lane_places
        are_whole = (lowest - places[-1] >= starts).all()
        for at in (lowest - place for place in places):
            found = self._kinds.take(at if are_whole else np.maximum(at, starts))
            yield found if are_whole else np.where((at >= starts) | (found == UNKNOWN), found, 0)

    def error_at(self, word: int, message: str) -> InvalidArgument:
        return self._error(self._starts[word], message)

    def _address(self, start: int, stop: int) -> int:
        if not (digits := _ADDRESS_DIGITS.fullmatch(self._text, start + 1, stop)):
            raise self._error(start, "an @ needs a hex address directly after it")
        return min(int(digits[0], 16), _FAR_ADDRESS)

    def _error(self, at: int, message: str) -> InvalidArgument:
        line = self._line + self._text.count(b"\n", 0, at)
        return InvalidArgument(f"line {line:,}: {message}")


def blocks_of(path: Path) -> Iterator[Words]:
    """No word is split between two blocks."""
    line, address, cut_word = 1, 0, b""
    with path.open("rb") as file:
        for block in _without_comments(file):
            text = cut_word + block.replace(b"_", b"")
            end = max(map(text.rfind, _SPACES)) + 1
            if len(text) - end > MAX_HEX_WORD:
                end = len(text)  # to be refused, before more of it is read
            words, cut_word = Words(text[:end], line, address), text[end:]
            yield words
            line, address = line + text.count(b"\n"), words.next_address
    yield Words(cut_word, line, address)


def first_lines(path: Path, count: int) -> list[list[bytes]]:
    """The words of the first lines that have any."""
    with path.open("rb") as file:
        lines = next(_without_comments(file), b"").splitlines()
    return list(islice(filter(None, map(bytes.split, lines)), count))


def _without_comments(file: BinaryIO) -> Iterator[bytes]:
    """A comment becomes a space and its line ends. One that a block's end cuts is opened again in the next."""
    reopening, line, opening_line = b"", 1, 1

    def blank(comment: re.Match[bytes]) -> bytes:
        nonlocal reopening, opening_line
        if comment["line_goes_on"] is not None:
            reopening = b"//"
        elif comment["unclosed"] is not None:
            reopening = b"/**" if comment["unclosed"].endswith(b"*") else b"/* "
            if comment.start() or not is_in_comment:
                opening_line = line + comment.string.count(b"\n", 0, comment.start())
        return b" " + b"\n" * comment[0].count(b"\n")

    if file.read(3) != b"\xef\xbb\xbf":
        file.seek(0)
    while block := file.read(_BLOCK_BYTES):
        is_in_comment, data, reopening = reopening.startswith(b"/*"), reopening + block, b""
        text = _COMMENT.sub(blank, data) if b"/" in data else data
        if text.endswith(b"/"):  # perhaps half of a comment's opening
            text, reopening = text[:-1], b"/"
        yield text
        line += block.count(b"\n")
    if reopening.startswith(b"/*"):
        raise InvalidArgument(f"line {opening_line:,}: a /* comment is never closed")
    if reopening == b"/":
        yield reopening
