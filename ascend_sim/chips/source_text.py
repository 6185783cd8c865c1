"""A chip profile as a SystemVerilog or C constant, for benches that run with no Python."""

import re
from collections.abc import Iterator, Mapping
from typing import TypeAlias

from ascend_sim.base.errors import InvalidArgument, not_one_of
from ascend_sim.chips.chip import ASCEND950, Chip
from ascend_sim.chips.keywords import KEYWORDS
from ascend_sim.chips.profiles import ChipLike, load_chip
from ascend_sim.chips.questions import QUESTIONS

Fields: TypeAlias = dict[str, "int | str | Fields"]

_LANGUAGES = {"sv": "SystemVerilog", "c": "C or C++"}
_SV_FIELD_NAMES = {"join": "join_"}  # a keyword
# The fields of `asim_later`, which only grows at its end. `asim_chip` is frozen.
_LATER = (
    *("float32_operands", "hf32_fraction_bits", "deq_scale_method"),
    *("window_c", "float32_split", "float32_window", "deq_scale_product", "float32", "hf32", "hf32_tie"),
    *("kernel_family", "scalar_divider", "scalar_subnormals", "vector_subnormals", "vector_nan_code", "multiply_add"),
    *("quantizer_buffer", "overlooked_group", "short_scale", "quantizer_overflow", "dequantizer_overflow"),
    *("token_scale_order", "matmul_multiply_add", "matmul_cast_overflow", "split_k"),
    *("float4_nan", "mx_float4_blocks", "mx_overflow", "mx_opposite_signs", "mx_bias", "mx_carry"),
    *("answered_chip", "answered_later"),
)
# A stored constant must still compile without a warning once `asim_later` has more fields.
_WITH_FIELDS_TO_COME = """\
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
{}
#pragma GCC diagnostic pop"""


def chip_constant(chip: ChipLike, *, language: str = "sv", name: str = "CHIP", profile: bool = False) -> str:
    """The declaration of an `asim_chip` or, with `profile`, of the whole `asim_profile`. The C is valid C++ too."""
    if not isinstance(language, str) or language not in _LANGUAGES:
        raise not_one_of("language", language, _LANGUAGES)
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise InvalidArgument(f"name is {name!r}; allowed: letters, digits and underscores, with no digit first")
    if name in KEYWORDS[language]:
        raise InvalidArgument(f"name is {name!r}, which is a keyword in {_LANGUAGES[language]}")
    if not isinstance(profile, bool):
        raise InvalidArgument(f"profile is {profile!r}; allowed: true, false")
    loaded = load_chip(chip)
    title = re.sub(r"[^A-Za-z0-9_. -]", "_", loaded.name)  # so that it cannot end the comment
    comment, whole = f'/* The chip profile "{title}", written by ascend-sim. */', c_fields(loaded)
    frozen, later = whole["chip"], whole["later"]
    if not profile and later != c_fields(ASCEND950)["later"]:
        comment += "\n/* An asim_chip holds only a part of it. `ascend-sim dpi --profile` writes the whole. */"
    if profile and language == "sv":
        later["default"] = 0
    kind = "asim_profile" if profile else "asim_chip"
    opening = f"localparam {kind} {name} = '{{" if language == "sv" else f"static const {kind} {name} = {{"
    text = "\n".join([opening, *_members(whole if profile else frozen, language, "  "), "};"])
    return f"{comment}\n{_WITH_FIELDS_TO_COME.format(text) if profile and language == 'c' else text}"


def c_fields(chip: Chip) -> dict[str, Fields]:
    """An `asim_profile` in the order of the header's structs, with each choice as the name of its constant."""

    def named(choices: Mapping[str, int | str]) -> Fields:
        return {k: f"ASIM_{k}_{v}".upper() if isinstance(v, str) else v for k, v in choices.items()}

    features, readings = chip.features, named(vars(chip.readings))
    designs: Fields = {family: named(vars(design)) for family, design in vars(chip.accumulators).items()}
    later = named({name: value for name, value in vars(features).items() if name in _LATER}) | readings | designs
    answered = sum(1 << number for number, name in enumerate(QUESTIONS) if not chip.is_open(name))
    later["answered_later"], later["answered_chip"] = divmod(answered, 1 << 32)
    frozen: Fields = {
        "fixpipe_shift": int(features.fixpipe_shift),
        **named({"block_quant_method": features.block_quant.method}),
        "unified_buffer_bytes": features.unified_buffer_bytes,
        "readings": {name: answer for name, answer in readings.items() if name not in _LATER},
        "accumulators": {family: design for family, design in designs.items() if family not in _LATER},
    }
    return {"chip": frozen, "later": {name: later[name] for name in _LATER}}


def _members(fields: Mapping[str, "int | str | Fields"], language: str, indent: str) -> Iterator[str]:
    for position, (field, value) in enumerate(fields.items(), start=1):
        # C++ has no designated initializers before C++20.
        label = f"{_SV_FIELD_NAMES.get(field, field)}:" if language == "sv" else f"/* {field} */"
        comma = "," if position < len(fields) else ""
        if isinstance(value, dict):
            yield f"{indent}{label} " + ("'{" if language == "sv" else "{")
            yield from _members(value, language, indent + "  ")
            yield f"{indent}}}{comma}"
        elif field.startswith("answered_"):
            yield f"{indent}{label} " + (f"32'h{value:08X}" if language == "sv" else f"0x{value:08X}u") + comma
        else:
            yield f"{indent}{label} {value}{comma}"
