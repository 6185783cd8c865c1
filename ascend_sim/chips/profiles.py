"""Chip profiles as plain tables: the form that a manifest stores and a TOML file holds."""

import os
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeAlias

from ascend_sim.base.errors import InvalidArgument, not_one_of, reading, require_format
from ascend_sim.base.limits import MAX_PROFILE_BYTES
from ascend_sim.base.phrases import brief
from ascend_sim.base.toml_text import only_keys, parse_toml
from ascend_sim.chips.chip import CHIPS, Chip
from ascend_sim.chips.designs import DESIGN_CHOICES, FORMER_DEFAULTS, AccumulatorDesign
from ascend_sim.chips.questions import QUESTIONS

ChipLike: TypeAlias = Chip | str | os.PathLike[str]

PROFILE_FORMAT = 1

_STATUSES = ("assumed", "observed", "measured")
_FLOOR = "least_fraction_bits"
# The other features decide which calls exist, and the model has no rule for a call that no chip has.
_ADJUSTABLE_FEATURE = "unified_buffer_bytes"
# How the vendor's names start, as in Ascend910B3. Atlas A3 (910_93) shares A2's profile.
_CHIP_OF_SERIES = {"ascend910b": "ascend910b", "ascend910_93": "ascend910b", "ascend950": "ascend950"}


def built_in_chip(name: object) -> Chip | None:
    """By our name, or the vendor's for any part of the series. A path is no name."""
    match = re.fullmatch(rf"({'|'.join(_CHIP_OF_SERIES)})[a-z0-9_-]*", name.lower()) if isinstance(name, str) else None
    return CHIPS[_CHIP_OF_SERIES[match[1]]] if match else None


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
        if chip := built_in_chip(source):
            return chip
        raise not_one_of("chip", source, [*CHIPS, "the path of a .toml profile"])
    path = Path(source)
    with reading(path, max_bytes=MAX_PROFILE_BYTES):
        if not (table := parse_toml(path.read_text(encoding="utf-8-sig"))):
            raise InvalidArgument("the profile is empty")  # what a failed copy leaves must not pass for a chip
        chip = chip_from_table({"name": path.stem, **table})
        if not chip.name.strip():
            raise InvalidArgument("the profile's name is empty; give one, or leave the key out to use the file's")
        only_keys(_subtable(table, "features"), [_ADJUSTABLE_FEATURE], "a key of [features]")
        # The name goes into manifests, whose bytes must not depend on how an editor or macOS stores accents.
        return replace(chip, name=unicodedata.normalize("NFC", chip.name))


def chip_to_table(chip: Chip) -> dict[str, Any]:
    """The whole profile, defaults included, so that a stored one never shifts with a later release's defaults."""

    floors = {family: {_FLOOR: bits} for family, bits in chip.least_fraction_bits.items()}
    return {
        "format": PROFILE_FORMAT,
        "name": chip.name,
        "base": base_of(chip).name,
        "features": asdict(chip.features),
        "readings": {
            name: {"reading": answer, "status": chip.status(name)} for name, answer in asdict(chip.readings).items()
        },
        "accumulators": {
            family: {**design, **floors.get(family, {}), "status": chip.status(f"accumulators.{family}")}
            for family, design in asdict(chip.accumulators).items()
        },
    }


def chip_from_table(table: Mapping[str, Any]) -> Chip:
    """What the table leaves out comes from its base chip, except where a profile of release 0.1.0 would change."""
    require_format("the profile", table.get("format", PROFILE_FORMAT), PROFILE_FORMAT)
    only_keys(table, ["format", "name", "base", "features", "readings", "accumulators"], "a key of the profile")
    name = table.get("name")
    if not isinstance(name, str) or not name.isprintable():
        raise InvalidArgument(f"the profile's name is {brief(name)}; allowed: one line of printable text")
    base = _word(table.get("base", name if _word(name) in CHIPS else "ascend950"))
    if (built_in := built_in_chip(base)) is None:
        raise not_one_of("base", base, CHIPS)
    chip = replace(built_in, name=name, least_fraction_bits={})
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
    only_keys(readings, QUESTIONS, "a question in [readings]")
    for name, entry in readings.items():
        answer = entry if isinstance(entry, dict) else {"reading": entry}
        only_keys(answer, ["reading", "status"], f"a key of {name}")
        chip = chip.with_readings(**{name: _word(answer.get("reading"))})
        chip = _with_status(chip, name, answer)
    return chip


def _with_accumulators(chip: Chip, accumulators: Mapping[str, Any]) -> Chip:
    only_keys(accumulators, asdict(chip.accumulators), "a family in [accumulators]")
    for family in accumulators:
        question, entry = f"accumulators.{family}", _subtable(accumulators, family)
        only_keys(entry, [*DESIGN_CHOICES, _FLOOR, "status"], f"a key of [{question}]")
        changes = {key: _word(value) for key, value in entry.items() if key in DESIGN_CHOICES}
        try:
            design = replace(_design_under(chip, family, changes), **changes)
        except InvalidArgument as error:
            raise InvalidArgument(f"{question}.{error}") from None
        chip = _with_status(chip.with_accumulators(**{family: design}), question, entry)
        if (bits := entry.get(_FLOOR)) is not None:
            if type(bits) is not int or bits not in DESIGN_CHOICES["fraction_bits"]:
                raise InvalidArgument(f"{question}.{_FLOOR} is {bits!r}; allowed: 13 to 32")
            chip = replace(chip, least_fraction_bits={**chip.least_fraction_bits, family: bits})
    return chip


def _design_under(chip: Chip, family: str, changes: Mapping[str, Any]) -> AccumulatorDesign:
    """Whose fields fill a table's gaps. One that release 0.1.0 could read keeps the design that it gave there."""
    is_later = not changes or changes.get("join") in ("windowed", "exact_block")
    return FORMER_DEFAULTS[family] if family in FORMER_DEFAULTS and not is_later else getattr(chip.accumulators, family)


def _with_status(chip: Chip, question: str, entry: Mapping[str, Any]) -> Chip:
    """With none, an answer that is the base chip's keeps its status."""
    status = _word(entry.get("status", chip.status(question)))
    if status not in _STATUSES:
        raise not_one_of(f"the status of {question}", status, _STATUSES)
    measured = chip.measured | {question} if status == "measured" else chip.measured
    return replace(
        chip,
        measured=measured,
        observed=chip.observed | {question} if status == "observed" else chip.observed - {question},
    )


def _word(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _subtable(table: Mapping[str, Any], key: str) -> dict[str, Any]:
    value = table.get(key, {})
    if not isinstance(value, dict):
        raise InvalidArgument(f"{key} is {brief(value)}; allowed: a table")
    return value
