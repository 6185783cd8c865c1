"""Writing a chip profile as the TOML file that `load_chip` reads."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ascend_sim.base.errors import InvalidArgument, InvalidFile
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.profiles import chip_to_table


def profile_text(chip: Chip, comments: Mapping[str, Sequence[str]] | None = None) -> str:
    """The whole profile, with the lines that `comments` holds for a question above its entry."""
    if not chip.name.isprintable():
        raise InvalidArgument(f"the profile's name is {chip.name!r}; allowed: one line of text")
    table, notes = chip_to_table(chip), comments or {}
    lines = ['# A chip profile for ascend-sim. An answer whose status is "assumed" settles no element.']
    lines += [_pair(key, table[key]) for key in ("format", "name", "base")]
    lines += ["", "[features]", _pair("unified_buffer_bytes", chip.features.unified_buffer_bytes), "", "[readings]"]
    for question, entry in table["readings"].items():
        lines += _commented(notes.get(question, ()))
        lines.append(f"{question} = {{ {', '.join(_pair(*item) for item in entry.items())} }}")
    for family, entry in table["accumulators"].items():
        question = f"accumulators.{family}"
        lines += ["", *_commented(notes.get(question, ())), f"[{question}]", *(_pair(*item) for item in entry.items())]
    return "\n".join(lines) + "\n"


def require_profile_path(path: Path) -> Path:
    """A slip of the hand must not replace a manifest or a dump."""
    is_replaceable = os.path.isfile(path) and (path.suffix.lower() == ".toml" or not os.path.getsize(path))
    if os.path.exists(path) and not is_replaceable:
        raise InvalidFile(f"{path}: not replaced, as it is no .toml file; name another path for the profile")
    return path


def save_chip(chip: Chip, path: Path, comments: Mapping[str, Sequence[str]] | None = None) -> None:
    """The file appears whole or not at all."""
    text, target = profile_text(chip, comments), Path(os.path.realpath(require_profile_path(path)))
    partial = target.with_name(f".profile.{os.getpid()}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(text.encode())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InvalidFile(f"{path}: cannot be written: {error.strerror or error}") from None


def _pair(key: str, value: str | int) -> str:
    # For integers and printable text, JSON's spelling is TOML's too.
    return f"{key} = {json.dumps(value, ensure_ascii=False)}"


def _commented(lines: Sequence[str]) -> Iterator[str]:
    """A line break in a comment would turn its rest into settings."""
    for line in lines:
        yield "# " + "".join(character if character.isprintable() else " " for character in line)
