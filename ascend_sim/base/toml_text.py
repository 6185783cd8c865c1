"""What specs and profiles share as TOML: parsing, and refusing an unknown key."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

from ascend_sim.base.errors import InvalidArgument, not_one_of
from ascend_sim.base.limits import MAX_KEY_PARTS
from ascend_sim.base.phrases import brief

_KEY_PART = r"""[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'"""
_LONG_KEY = re.compile(rf"(?:\.[ \t]*+(?:{_KEY_PART})[ \t]*+){{{MAX_KEY_PARTS}}}")
_POSITION = re.compile(r"\(at line (\d+), column (\d+)\)$")


def parse_toml(text: str) -> dict[str, Any]:
    if key := _LONG_KEY.search(text):
        line = text.count("\n", 0, key.start()) + 1
        raise InvalidArgument(f"line {line} has a dotted key of more than {MAX_KEY_PARTS} parts")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InvalidArgument(f"not valid TOML: {error}{_culprit(text, str(error))}") from None


def only_keys(table: Mapping[str, Any], allowed: Iterable[str], what: str = "a key", where: str = "") -> None:
    keys = list(allowed)
    for key in table:
        if key not in keys:
            raise not_one_of(what, key, keys, where)


def _culprit(text: str, message: str) -> str:
    """The line, and the name of a character that looks like TOML's own, such as a curly quote or a no-break space."""
    if not (position := _POSITION.search(message)):
        return ""
    number, column = map(int, position.groups())
    line = text.split("\n", number)[number - 1]
    character = line[column - 1 : column]
    name = "" if character.isascii() else unicodedata.name(character, repr(character)).lower()
    return f": {brief(line)}" + (f"; that column holds a {name}, where TOML needs ASCII" if name else "")
