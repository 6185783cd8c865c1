"""`show`: reference text on codes, scale words, formats, operators, suites, chips and sets."""

import inspect
import itertools
import json
import math
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from ascend_sim.base.errors import InvalidArgument, not_one_of
from ascend_sim.base.phrases import columns, count_of
from ascend_sim.calls.operator import REQUIRED
from ascend_sim.calls.survey import steps_of
from ascend_sim.checking.faults.catalogue import all_faults
from ascend_sim.chips.chip import CHIPS, Chip
from ascend_sim.chips.designs import DESIGN_CHOICES, FEWEST_FRACTION_BITS, AccumulatorDesign
from ascend_sim.chips.profiles import built_in_chip, load_chip
from ascend_sim.chips.questions import ACCUMULATOR_QUESTIONS, QUESTIONS, Question
from ascend_sim.datapath.codec import encode
from ascend_sim.datapath.convert.model import nearest_mode
from ascend_sim.native.backends import backends
from ascend_sim.numbers.describe import BitField, code_fields, describe_code, scale_word_fields
from ascend_sim.numbers.dtypes import code_dtype, format_of
from ascend_sim.numbers.formats import FORMATS, INT64, UINT64, Format, format_named
from ascend_sim.numbers.scale_word import holds_scale_words
from ascend_sim.operators import OPERATORS, find_kit, operator_named
from ascend_sim.operators.kit import Kit, Sample
from ascend_sim.specs.suite import suites
from ascend_sim.stimulus.numbers import literal_codes
from ascend_sim.vectors.reader import open_set

_WORD_TOPICS = ("word", "scale")
_FORMAT_NAMES = {name for fmt in FORMATS for name in (fmt.name, *fmt.aliases, str(fmt.ge_number))}
_RETYPED_SAMPLES = 8


def show(*words: object) -> str:
    """The text that `ascend-sim show` prints for these words."""
    if not words:
        overview = ["\n".join(listing()) for name, listing in _LISTINGS.items() if name != "faults"]
        return "\n\n".join([*overview, f"faults: `show faults` lists the {len(all_faults())} that --explain knows"])
    topic, *values = map(str, words)
    key = topic.lower()
    if key in _WORD_TOPICS:
        if not values:
            raise InvalidArgument(f"show {key} needs a 64-bit word, such as 0x40403E998000")
        return "\n".join(line for text in values for line in _scale_word(text))
    if key in _FORMAT_NAMES:
        fmt = format_named(int(key) if key.isdigit() else key)
        return "\n".join([line for text in values for line in _code(fmt, text)] if values else _format(fmt))
    lines = _topic(topic, key)
    if values:
        raise InvalidArgument(f"show {topic} takes nothing more, but got {values[0]!r}")
    return "\n".join(lines)


def _topic(topic: str, key: str) -> list[str]:
    if key in _LISTINGS:
        return _LISTINGS[key]()
    if kit := find_kit(key):
        return _operator(kit)
    if key in QUESTIONS:
        return _question(QUESTIONS[key])
    if key in ("accumulators", *ACCUMULATOR_QUESTIONS):
        return _accumulator_designs()
    if key in suites():
        return [f"{key}: {suites()[key]}"]
    if key in CHIPS or key.endswith(".toml"):
        return _chip(load_chip(topic))
    if os.path.isdir(topic):
        return _vector_set(topic)
    if built_in_chip(key):
        return _chip(load_chip(topic))
    if key.startswith("0x"):
        raise InvalidArgument(f"say what {topic} is: 'show DTYPE {topic}' for a code, or 'show word {topic}'")
    topics = [*_LISTINGS, "word", *OPERATORS, *CHIPS, *(fmt.name for fmt in FORMATS)]
    raise not_one_of("the topic", topic, [*topics, "an open question", "a profile", "a set"])


def _field_lines(fields: Iterable[BitField]) -> list[str]:
    return columns((field.name, f"[{field.bits}]", f"{field.raw:#x}", field.meaning) for field in fields)


def _scale_word(text: str) -> list[str]:
    """A decimal word may be negative, as PyTorch prints words as int64."""
    word = _hex(text, UINT64)
    if word is None:
        word = _integer(text, INT64 if text.startswith("-") else UINT64)
    return [f"scale word {UINT64.hex(word)}", *_field_lines(scale_word_fields(word))]


def _code(fmt: Format, text: str) -> list[str]:
    code, origin = _hex(text, fmt), ""
    if code is None and not fmt.is_float:
        code = _integer(text, fmt)
    elif code is None:
        try:
            number = float(text)
        except ValueError:
            raise InvalidArgument(f"the value is {text!r}; allowed: a code such as 0x2F, or a number") from None
        is_whole = fmt.has_nan and fmt.has_sign  # Any other has no code for some numbers, which are refused.
        code = int(encode(np.array(number), fmt)) if is_whole else literal_codes([number], fmt, "the command")[0]
        ties = "away" if nearest_mode(fmt) == "round" or not fmt.fraction_bits else "to even"
        origin = f", the number {text} rounded to nearest (ties {ties}, not saturating)"
    if holds_scale_words(fmt):
        return _scale_word(hex(code))
    return [f"{fmt} {describe_code(code, fmt)}{origin}", *_field_lines(code_fields(code, fmt))]


def _hex(text: str, fmt: Format) -> int | None:
    """C's 0x2F or Verilog's 8'h2F; None for anything else."""
    match = re.fullmatch(r"(?:0x|[0-9]*'h)([0-9a-f][0-9a-f_]*)", text.strip().lower())
    if not match:
        return None
    code = int(match[1].replace("_", ""), 16)
    if code >> fmt.bits:
        raise InvalidArgument(f"{text} does not fit the {fmt.bits} bits of {fmt}")
    return code


def _integer(text: str, fmt: Format) -> int:
    low, high = fmt.integer_range
    if not re.fullmatch(r"[-+]?[0-9]{1,20}", text) or not low <= int(text) <= high:
        raise InvalidArgument(
            f"the value is {text!r}; allowed: a code starting with 0x, or an integer from {low} to {high}"
        )
    return int(text) % (1 << fmt.bits)


def _format(fmt: Format) -> list[str]:
    lines = [f"{fmt}: {fmt.bits} bits, GE number {fmt.ge_number}, also named {', '.join(fmt.aliases)}"]
    if fmt.bits <= 8:
        codes = np.arange(1 << fmt.bits, dtype=code_dtype(fmt)).reshape(4, -1).T
        lines += columns([describe_code(int(code), fmt) for code in row] for row in codes)
    return lines


def _operator(kit: Kit) -> list[str]:
    op, calls = kit.op, [call for chip in CHIPS.values() for call in kit.calls(chip)]
    stages = {step.stage.name: step.stage.summary for call in calls for step in steps_of(call)}
    inputs = (name if name in op.required_inputs else f"{name} (optional)" for name in op.input_names)
    attributes = [
        (name, "required" if default is REQUIRED else f"= {json.dumps(default)}", op.attribute_help[name])
        for name, default in op.attribute_defaults.items()
    ]
    return [
        f"{op.name}: {op.summary}",
        f"inputs: {', '.join(inputs)}",
        f"outputs: {', '.join(op.output_names)}",
        "attributes:" if attributes else "attributes: none",
        *columns(attributes),
        f"open questions: {', '.join(kit.questions()) or 'none'}",
        "stages, of which each call runs some:",
        *columns(stages.items()),
    ]


def _question(question: Question) -> list[str]:
    readings = (
        (f"{name} (default)" if name == question.default else name, text) for name, text in question.readings.items()
    )
    asking = [name for name, kit in OPERATORS.items() if question.name in kit.questions()]
    return [f"{question.name} ({question.label}; {', '.join(asking)}): {question.asks}", *columns(readings)]


def _accumulator_designs() -> list[str]:
    choices = (
        (name, f"{each[0]} to {each[-1]}" if isinstance(each, range) else ", ".join(each))
        for name, each in DESIGN_CHOICES.items()
    )
    return [inspect.getdoc(AccumulatorDesign) or "", "", "fields:", *columns(choices)]


def _questions() -> list[str]:
    designs = ((name, "Mmad", "How are the products of these operands added?") for name in ACCUMULATOR_QUESTIONS)
    return ["open questions:", *columns([*((q.name, q.label, q.asks) for q in QUESTIONS.values()), *designs])]


def _chip(chip: Chip) -> list[str]:
    features = chip.features
    designs = {
        f"accumulators.{family}": design
        | {"least_fraction_bits": chip.least_fraction_bits.get(family, FEWEST_FRACTION_BITS)}
        for family, design in asdict(chip.accumulators).items()
    }
    return [
        f"chip {chip.name}",
        "casts:",
        *columns((source, "to " + ", ".join(targets)) for source, targets in features.casts.items()),
        f"fixpipe modes: {', '.join(features.fixpipe_modes)}",
        "operators, with the types of the first input and output:",
        *columns((name, _types(kit, chip)) for name, kit in OPERATORS.items()),
        "open questions:",
        *columns(
            [
                *((name, chip.status(name), answer) for name, answer in asdict(chip.readings).items()),
                *((name, chip.status(name), " ".join(f"{k}={v}" for k, v in d.items())) for name, d in designs.items()),
            ]
        ),
    ]


def _types(kit: Kit, chip: Chip) -> str:
    def samples() -> Iterator[Sample]:
        """The samples need not use every type, so some are also tried with each other type of input."""
        yield from kit.samples()
        for (types, attrs), fmt in itertools.product(itertools.islice(kit.samples(), _RETYPED_SAMPLES), FORMATS):
            given = [(name, each) for name, each in types.items() if each and name in kit.op.required_inputs]
            yield {name: (fmt if was == given[0][1][0] else was, shape) for name, (was, shape) in given}, attrs

    calls = list(replace(kit, samples=samples).calls(chip))
    sources = dict.fromkeys(format_of(call.inputs[kit.op.input_names[0]]).name for call in calls)
    targets = dict.fromkeys(call.lead_type.format.name for call in calls)
    return f"{', '.join(sources)} to {', '.join(targets)}" if calls else "not on this chip"


def _vector_set(folder: str) -> list[str]:
    def tensors(entries: dict[str, Any]) -> str:
        return ", ".join(f"{name} {entry.dtype}{entry.shape}" for name, entry in entries.items())

    opened = open_set(folder)
    cases = opened.manifest.cases
    elements = sum(math.prod(output.shape) for case in cases for output in case.outputs.values())
    return [
        f"{folder}: {count_of(len(cases), 'case')}, {count_of(elements, 'output element')}, "
        f"for {opened.chip.name}, seed {opened.manifest.seed}",
        *columns((case.name, case.op, f"{tensors(case.inputs)} -> {tensors(case.outputs)}") for case in cases),
    ]


def _operators() -> list[str]:
    lines = ["operators:"]
    for op in map(operator_named, OPERATORS):
        lines += [
            f"  {op.name}({', '.join([*op.input_names, *(f'{a}=' for a in op.attribute_help)])})",
            f"      {op.summary}",
        ]
    return lines


_LISTINGS: dict[str, Callable[[], list[str]]] = {
    "operators": _operators,
    "suites": lambda: ["suites:", *columns(suites().items())],
    "dtypes": lambda: ["dtypes:", *columns((fmt.name, str(fmt.ge_number), ", ".join(fmt.aliases)) for fmt in FORMATS)],
    "chips": lambda: [f"chips: {', '.join(CHIPS)}"],
    "backends": lambda: [f"backends: {', '.join(backends())}"],
    "questions": _questions,
    "faults": lambda: ["faults:", *columns((fault.name, fault.description) for fault in all_faults().values())],
}
