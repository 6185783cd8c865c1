"""A TTK case list as rows of named cells, and cells as Python literals. Nothing is ever evaluated."""

import ast
import csv
import io
import math
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.base.limits import MAX_TITLE_LINES
from ascend_sim.base.phrases import brief

_SEPARATORS = ",;\t"
_KEY_COLUMNS = {"op_name", "api_name"}
_SHAPE_COLUMNS = {"input_shapes", "tensor_view_shapes"}
_LONGEST_NAME = 24  # of those, with room for spaces; longer cells need no look
_NAMELESS_COLUMN = "ignored a cell whose column has no name, in"
_SHORT_ROW = "the row has fewer cells than the header, so its last columns were taken as empty"
_BARE_WORDS = {"nan": math.nan, "inf": math.inf}
# What a Chinese keyboard, or a spreadsheet's autocorrection, types in place of ASCII. NFKC would also make 10² 102.
_TO_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "\u00a0\u3000\u2018\u2019\u201c\u201d\u2212", "  ''\"\"-"
)


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]  # stripped; an empty cell has no key
    doubts: tuple[str, ...] = ()  # signs that cells may have slipped out of their columns

    def literal(self, column: str, *, negative_zero: bool = False) -> Any:
        """The cell's value, with lists for tuples; None if it is empty. `negative_zero` reads -0 as -0.0."""
        text = self.cells.get(column, "None")
        try:
            return _value(ast.parse(text, mode="eval").body, negative_zero)
        except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
            raise InvalidArgument(
                f"{column} is {brief(text)}; allowed: a Python literal (tuples, lists, dicts, numbers, "
                "strings in quotes, None, True, False, nan, inf)"
            ) from None

    def words(self, column: str) -> list[Any]:
        """A tuple of names. A lone name needs no brackets or quotes."""
        text = self.cells.get(column, "None")
        value = text if text != "None" and text.removeprefix("-").isidentifier() else self.literal(column)
        return [] if value is None else value if isinstance(value, list) else [value]


def read_rows(text: str) -> tuple[list[str], Iterator[Row]]:
    """The column names and the rows that hold anything. The header decides the separator."""
    try:
        for line, content in enumerate(text.split("\n", MAX_TITLE_LINES + 1)[: MAX_TITLE_LINES + 1], 1):
            for separator in _SEPARATORS:
                header = list(map(_column_name, next(_reader(content, separator), [])))
                if _KEY_COLUMNS.intersection(header):
                    _check_distinct(header)
                    return header, _rows(text.split("\n", line)[line:], separator, header, line)
    except csv.Error as error:
        raise InvalidArgument(f"line {line}: {error}") from None
    raise InvalidArgument("not a TTK case list: no header row has an op_name column")


def _reader(text: str, separator: str) -> Any:
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)


def _column_name(cell: str) -> str:
    """Joining files leaves the byte-order mark of each before its header, and so outside any quotes."""
    return "_".join(cell.translate(_TO_ASCII).strip('\ufeff"').lower().split())


def _check_distinct(header: list[str]) -> None:
    for name, count in Counter(header).items():
        if name and count > 1:
            raise InvalidArgument(f"{count} columns are named {brief(name)}")


def _rows(body: list[str], separator: str, header: list[str], header_line: int) -> Iterator[Row]:
    # The added empty line is the last record, unless a quote was left open and has swallowed the rows after it.
    text = "".join(body) + "\n\n"
    reader, line, last_line = _reader(text, separator), header_line + 1, text.count("\n")
    try:
        for record in reader:
            if record and reader.line_num == last_line:
                raise InvalidArgument(f"line {line}: a double quote is never closed")
            cells = [cell.strip() for cell in record]
            if _is_header(cells):
                _check_same_columns(cells, header, line, header_line)
            elif any(cells[len(header) :]):
                raise InvalidArgument(
                    f"line {line} has {len(cells)} cells under a header of {len(header)}; "
                    f"a cell that holds {separator!r} needs double quotes"
                )
            elif any(cells):
                yield _row(line, header, cells)
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise InvalidArgument(f"line {line}: {error}") from None


def _is_header(cells: list[str]) -> bool:
    """It takes two names, since a remark or a case may be called op_name."""
    names = {_column_name(cell) for cell in cells if len(cell) <= _LONGEST_NAME}
    return bool(names & _KEY_COLUMNS and names & _SHAPE_COLUMNS)


def _check_same_columns(cells: list[str], header: list[str], line: int, header_line: int) -> None:
    """Rows under another list's header would be read by the first one's columns."""
    if any(ours != theirs for ours, theirs in zip_longest(header, map(_column_name, cells), fillvalue="")):
        raise InvalidArgument(
            f"line {line} is a second header, whose columns differ from those of line {header_line}; "
            "give each list a file of its own"
        )


def _row(line: int, header: list[str], cells: list[str]) -> Row:
    named = {name: _plain(name, cell) for name, cell in zip(header, cells, strict=False) if cell}
    doubts = [_NAMELESS_COLUMN] if named.pop("", None) else []
    doubts += [_SHORT_ROW] if any(header[len(cells) :]) else []
    return Row(line, named, tuple(doubts))


def _plain(column: str, cell: str) -> str:
    """A name is free text, which seeds the data, so it must not depend on how an editor stores accents."""
    if cell.isascii():
        return cell
    return unicodedata.normalize("NFC", cell) if column == "testcase_name" else cell.translate(_TO_ASCII)


def _value(node: ast.expr | None, negative_zero: bool) -> Any:
    match node:
        case ast.Constant(value=None | int() | float() | str() as value):
            return value
        case ast.Tuple(elts=members) | ast.List(elts=members):
            return [_value(member, negative_zero) for member in members]
        case ast.Dict(keys=keys, values=values):
            return {_value(k, negative_zero): _value(v, negative_zero) for k, v in zip(keys, values, strict=True)}
        case ast.Name(id=word) if word.lower() in _BARE_WORDS:
            return _BARE_WORDS[word.lower()]
        case ast.Call(func=ast.Name(id="float"), args=[ast.Constant(value=str() as text)], keywords=[]):
            return float(text)
        case ast.UnaryOp(op=ast.UAdd(), operand=operand):
            return +_value(operand, negative_zero)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            value = _value(operand, negative_zero)
            return -float(value) if negative_zero and value == 0 else -value
    raise ValueError
