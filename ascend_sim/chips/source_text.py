"""A chip profile as a SystemVerilog or C constant, for benches that run with no Python."""

import re
from collections.abc import Iterator
from dataclasses import asdict
from typing import TypeAlias

from ascend_sim.base.errors import InvalidArgument, not_one_of
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.keywords import KEYWORDS
from ascend_sim.chips.profiles import ChipLike, load_chip

Fields: TypeAlias = dict[str, "int | str | Fields"]

_LANGUAGES = {"sv": "SystemVerilog", "c": "C or C++"}
_SV_FIELD_NAMES = {"join": "join_"}  # a keyword


def chip_constant(chip: ChipLike, *, language: str = "sv", name: str = "CHIP") -> str:
    """The declaration of an `asim_chip` that holds the whole profile. The C one is valid C++ too."""
    if not isinstance(language, str) or language not in _LANGUAGES:
        raise not_one_of("language", language, _LANGUAGES)
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise InvalidArgument(f"name is {name!r}; allowed: letters, digits and underscores, with no digit first")
    if name in KEYWORDS[language]:
        raise InvalidArgument(f"name is {name!r}, which is a keyword in {_LANGUAGES[language]}")
    profile = load_chip(chip)
    title = re.sub(r"[^A-Za-z0-9_. -]", "_", profile.name)  # so that it cannot end the comment
    opening = f"localparam asim_chip {name} = '{{" if language == "sv" else f"static const asim_chip {name} = {{"
    comment = f'/* The chip profile "{title}", written by ascend-sim. */'
    return "\n".join([comment, opening, *_members(_fields(profile), language, "  "), "};"])


def _fields(chip: Chip) -> Fields:
    """In the order of the header's structs, with each choice as the name of its constant."""

    def named(choices: dict[str, int | str]) -> Fields:
        return {k: f"ASIM_{k}_{v}".upper() if isinstance(v, str) else v for k, v in choices.items()}

    return {
        "fixpipe_shift": int(chip.features.fixpipe_shift),
        **named({"block_quant_method": chip.features.block_quant.method}),
        "unified_buffer_bytes": chip.features.unified_buffer_bytes,
        "readings": named(asdict(chip.readings)),
        "accumulators": {family: named(design) for family, design in asdict(chip.accumulators).items()},
    }


def _members(fields: Fields, language: str, indent: str) -> Iterator[str]:
    for position, (field, value) in enumerate(fields.items(), start=1):
        # C++ has no designated initializers before C++20.
        label = f"{_SV_FIELD_NAMES.get(field, field)}:" if language == "sv" else f"/* {field} */"
        comma = "," if position < len(fields) else ""
        if isinstance(value, dict):
            yield f"{indent}{label} " + ("'{" if language == "sv" else "{")
            yield from _members(value, language, indent + "  ")
            yield f"{indent}}}{comma}"
        else:
            yield f"{indent}{label} {value}{comma}"
