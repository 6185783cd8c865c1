"""Chip profiles as plain tables: the form that a manifest stores and a TOML file holds."""

import os
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeAlias

from ascend_sim.chips import CHIPS, Chip
from ascend_sim.errors import InvalidArgument, not_one_of, reading
from ascend_sim.questions import DESIGN_CHOICES, QUESTIONS

ChipLike: TypeAlias = Chip | str | os.PathLike[str]

PROFILE_FORMAT = 1
MAX_PROFILE_BYTES = 1 << 20  # a whole profile is under 10 kB

_STATUSES = ("assumed", "measured")
# The other features decide which calls exist, and the model has no rule for a call that no chip has.
_ADJUSTABLE_FEATURE = "unified_buffer_bytes"


def load_chip(name_or_toml_path: ChipLike) -> Chip:
    """A built-in chip by name, or the profile in a TOML file."""
    source = name_or_toml_path
    if isinstance(source, Chip):
        return source
    if isinstance(source, str) and source.lower() in CHIPS:
        return CHIPS[source.lower()]
    if not isinstance(source, str | os.PathLike) or not (
        str(source).lower().endswith(".toml") or os.path.isfile(source)
    ):
        raise not_one_of("chip", source, [*CHIPS, "the path of a .toml profile"])
    path = Path(source)
    with reading(path, max_bytes=MAX_PROFILE_BYTES):
        table = {"name": path.stem, **tomllib.loads(path.read_text(encoding="utf-8-sig"))}
        _only_keys("a key of [features]", _subtable(table, "features"), [_ADJUSTABLE_FEATURE])
        return chip_from_table(table)


def chip_to_table(chip: Chip) -> dict[str, Any]:
    """The whole profile, defaults included, so that a stored one never shifts with a later release's defaults."""

    def status(question: str) -> str:
        return _STATUSES[question in chip.measured]

    return {
        "format": PROFILE_FORMAT,
        "name": chip.name,
        "base": base_of(chip).name,
        "features": asdict(chip.features),
        "readings": {
            name: {"reading": answer, "status": status(name)} for name, answer in asdict(chip.readings).items()
        },
        "accumulators": {
            family: {**design, "status": status(f"accumulators.{family}")}
            for family, design in asdict(chip.accumulators).items()
        },
    }


def chip_from_table(table: Mapping[str, Any]) -> Chip:
    """What the table leaves out comes from its base chip."""
    if table.get("format", PROFILE_FORMAT) != PROFILE_FORMAT:
        raise InvalidArgument(
            f"the profile has format {table['format']!r}, and this release reads format {PROFILE_FORMAT}; "
            "upgrade ascend-sim"
        )
    _only_keys("a key of the profile", table, ["format", "name", "base", "features", "readings", "accumulators"])
    name = table.get("name")
    if not isinstance(name, str) or not name.isprintable():
        raise InvalidArgument(f"the profile's name is {name!r}; allowed: one line of text")
    base = table.get("base", name if name.lower() in CHIPS else "ascend950")
    if not isinstance(base, str) or base.lower() not in CHIPS:
        raise not_one_of("base", base, CHIPS)
    chip = replace(CHIPS[base.lower()], name=name)
    chip = _with_features(chip, _subtable(table, "features"))
    chip = _with_readings(chip, _subtable(table, "readings"))
    return _with_accumulators(chip, _subtable(table, "accumulators"))


def base_of(chip: Chip) -> Chip:
    """The built-in chip that has this profile's features."""
    for base in CHIPS.values():
        if replace(base.features, unified_buffer_bytes=chip.features.unified_buffer_bytes) == chip.features:
            return base
    raise InvalidArgument(f"chip {chip.name!r} has the features of no built-in chip, so it cannot be stored")


def _with_features(chip: Chip, features: Mapping[str, Any]) -> Chip:
    size = features.get(_ADJUSTABLE_FEATURE, chip.features.unified_buffer_bytes)
    if type(size) is not int or not 0 <= size < 1 << 31:
        raise InvalidArgument(f"{_ADJUSTABLE_FEATURE} is {size!r}; allowed: 0 to 2^31 - 1")
    return replace(chip, features=replace(chip.features, unified_buffer_bytes=size))


def _with_readings(chip: Chip, readings: Mapping[str, Any]) -> Chip:
    _only_keys("a question in [readings]", readings, QUESTIONS)
    for name, entry in readings.items():
        answer = entry if isinstance(entry, dict) else {"reading": entry}
        _only_keys(f"a key of {name}", answer, ["reading", "status"])
        chip = chip.with_readings(**{name: _word(answer.get("reading"))})
        chip = _with_status(chip, name, answer)
    return chip


def _with_accumulators(chip: Chip, accumulators: Mapping[str, Any]) -> Chip:
    _only_keys("a family in [accumulators]", accumulators, asdict(chip.accumulators))
    for family in accumulators:
        question, entry = f"accumulators.{family}", _subtable(accumulators, family)
        _only_keys(f"a key of [{question}]", entry, [*DESIGN_CHOICES, "status"])
        changes = {key: _word(value) for key, value in entry.items() if key != "status"}
        try:
            design = replace(getattr(chip.accumulators, family), **changes)
        except InvalidArgument as error:
            raise InvalidArgument(f"{question}.{error}") from None
        chip = _with_status(chip.with_accumulators(**{family: design}), question, entry)
    return chip


def _with_status(chip: Chip, question: str, entry: Mapping[str, Any]) -> Chip:
    status = _word(entry.get("status", "assumed"))
    if status not in _STATUSES:
        raise not_one_of(f"the status of {question}", status, _STATUSES)
    return replace(chip, measured=chip.measured | {question}) if status == "measured" else chip


def _word(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _subtable(table: Mapping[str, Any], key: str) -> dict[str, Any]:
    value = table.get(key, {})
    if not isinstance(value, dict):
        raise InvalidArgument(f"{key} is {value!r}; allowed: a table")
    return value


def _only_keys(what: str, table: Mapping[str, Any], allowed: Iterable[str]) -> None:
    keys = list(allowed)
    for key in table:
        if key not in keys:
            raise not_one_of(what, key, keys)
