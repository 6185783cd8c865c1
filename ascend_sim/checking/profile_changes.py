"""How the profile that a set recorded differs from a chip of this release."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from ascend_sim.checking.results import ProfileChange
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.profiles import chip_to_table

_LABELS = ("format", "name")


def profile_changes(recorded: Mapping[str, Any], chip: Chip) -> tuple[ProfileChange, ...]:
    """The recorded table is compared as it is, since loading it fills its gaps with today's defaults."""
    before, now = (dict(_fields(table)) for table in (recorded, chip_to_table(chip)))
    return tuple(
        ProfileChange(field, before.get(field), now.get(field))
        for field in now | before
        if field not in _LABELS and before.get(field) != now.get(field)
    )


def _fields(table: Mapping[str, Any], path: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _fields(value, (*path, key))
        else:
            yield ".".join(path if key == "reading" else (*path, key)), json.dumps(value).strip('"')
