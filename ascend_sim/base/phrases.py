"""Small pieces of wording that messages and reports share."""

from collections.abc import Iterable, Sequence


def count_of(count: int, singular: str, plural: str | None = None) -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def brief(value: object, length: int = 80) -> str:
    """A user's value, short enough for a one-line message."""
    text = repr(value)
    return text if len(text) <= length else text[: length - 3] + "..."


def first_of(names: Sequence[str], shown: int = 5) -> str:
    """The first few names, and how many more there are."""
    rest = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + rest


def columns(rows: Iterable[Sequence[str]], indent: str = "  ") -> list[str]:
    """Rows as lines with their cells aligned."""
    table = list(rows)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return [(indent + "  ".join(map(str.ljust, row, widths))).rstrip() for row in table]
