"""What might have computed a dump: the other readings of the open questions, then the faults."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ascend_sim.calls.call import Call, Tensors
from ascend_sim.calls.fault import Fault
from ascend_sim.calls.survey import questions_of
from ascend_sim.checking.faults.catalogue import faults_of, near_misses_of
from ascend_sim.chips.chip import CHIPS, Chip
from ascend_sim.chips.designs import DESIGN_CHOICES, FORMER_DEFAULTS, KNOWN_DESIGNS, AccumulatorDesign
from ascend_sim.chips.questions import ACCUMULATOR_QUESTIONS, QUESTIONS

# These two act on the same elements, and some change only when both leave their default.
_JOINT = ("product_rounding", "int_to_float")
_IN_WORDS = {
    "former_default": "the former default (950-MX), as in vectors from release 0.1.0",
    "exact_sum": "the exact sum, rounded once",
    "float32_fma_chain": "a float32 chain, rounded after each product",
}


def hypotheses(call: Call[Any], expected: Tensors, got: Tensors) -> Iterator[Fault]:
    """Of two that explain the same, the earlier is named first. Rivals of a known design follow the bugs."""
    asked = questions_of(call)
    known_designs = [name for name in asked if name in ACCUMULATOR_QUESTIONS and not call.chip.is_open(name)]
    yield from _answers(call, [name for name in asked if name not in known_designs])
    for fault in (listed := faults_of(call)):
        if tailored := fault.tailor(call, expected, got) if fault.tailor else fault:
            yield tailored
    yield from _answers(call, known_designs)
    for question in asked:
        yield from _one_field_changed(call, question) if question in ACCUMULATOR_QUESTIONS else ()
    yield from (fault for fault in near_misses_of(call) if all(fault.name != each.name for each in listed))
    for chip in CHIPS.values():
        if chip.features.block_quant != call.chip.features.block_quant:
            yield _under(call, replace(call.chip, features=chip.features), chip.name, f"the arithmetic of {chip.name}")


def other_answers(call: Call[Any], questions: Sequence[str] | None = None) -> Iterator[Fault]:
    """To those of these questions, or of all that the call asks, that are still open."""
    return _answers(call, list(filter(call.chip.is_open, questions_of(call) if questions is None else questions)))


def _answers(call: Call[Any], questions: list[str]) -> Iterator[Fault]:
    yield from _readings(call, [name for name in questions if name in QUESTIONS])
    for question in questions:
        yield from _designs(call, question) if question in ACCUMULATOR_QUESTIONS else ()


def _under(call: Call[Any], chip: Chip, name: str, description: str, question: str = "") -> Fault:
    still_open = question if call.chip.is_open(question) else ""
    return Fault(name, description, recall=lambda call: call.under(chip), question=still_open)


def _readings(call: Call[Any], questions: list[str]) -> Iterator[Fault]:
    joint = [_JOINT] if set(_JOINT) <= set(questions) else []
    for names in (*((name,) for name in questions), *joint):
        others = ([r for r in QUESTIONS[name].readings if r != getattr(call.chip.readings, name)] for name in names)
        for answers in (dict(zip(names, each, strict=True)) for each in itertools.product(*others)):
            yield _under(
                call,
                call.chip.with_readings(**answers),
                ",".join(f"{name}={answer}" for name, answer in answers.items()),
                " and ".join(
                    f"{name} = {answer} ({QUESTIONS[name].readings[answer]})" for name, answer in answers.items()
                ),
                names[0],
            )


def _rival_designs(family: str, own: AccumulatorDesign) -> dict[str, AccumulatorDesign]:
    return {
        **({"former_default": FORMER_DEFAULTS[family]} if family in FORMER_DEFAULTS else {}),
        **KNOWN_DESIGNS,
        "subnormal_operands_flushed": replace(own, subnormal_operands="flushed"),
        "rounding_to_nearest": replace(own, result_rounding="rint"),
    }


def _designs(call: Call[Any], question: str) -> Iterator[Fault]:
    family = question.removeprefix("accumulators.")
    for name, design in _rival_designs(family, getattr(call.chip.accumulators, family)).items():
        chip = call.chip.with_accumulators(**{family: design})
        yield _under(
            call,
            chip,
            f"{question}={name}",
            f"another float accumulator: {_IN_WORDS.get(name, name.replace('_', ' '))}",
            question,
        )


def _one_field_changed(call: Call[Any], question: str) -> Iterator[Fault]:
    """The chip's own design, with a number one off, a block of half or twice the length, or another choice."""
    family = question.removeprefix("accumulators.")
    own = getattr(call.chip.accumulators, family)
    named = {own, *_rival_designs(family, own).values()}
    for field, choices in DESIGN_CHOICES.items():
        right = getattr(own, field)
        near: Sequence[Any] = [right - 1, right + 1] if isinstance(choices, range) else choices
        for value in dict.fromkeys([*near, right // 2, 2 * right] if field == "block" else near):
            if value in choices and (design := replace(own, **{field: value})) not in named:
                description = f"the float accumulator's own design, but with {field} = {value} in place of {right}"
                chip = call.chip.with_accumulators(**{family: design})
                yield _under(call, chip, f"{question}.{field}={value}", description, question)
