"""What might have computed a dump: the other readings of the open questions, then the faults."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ascend_sim.chips import ACCUMULATOR_FAMILY, CHIPS, Chip
from ascend_sim.dtypes import format_of
from ascend_sim.model.bounds.candidates import other_readings, question_names
from ascend_sim.ops import Call
from ascend_sim.ops.operator import Tensors
from ascend_sim.questions import KNOWN_DESIGNS, QUESTIONS
from ascend_sim.verify.faults import faults_of
from ascend_sim.verify.faults.fault import Fault

# These two act on the same elements, and some change only when both leave their default.
_JOINT = ("product_rounding", "int_to_float")


def hypotheses(call: Call[Any], expected: Tensors, got: Tensors) -> Iterator[Fault]:
    yield from _readings(call)
    yield from _designs(call)
    for fault in faults_of(call):
        if tailored := fault.tailor(call, expected, got) if fault.tailor else fault:
            yield tailored
    for chip in CHIPS.values():
        if chip.features.block_quant != call.chip.features.block_quant:
            yield _under(call, replace(call.chip, features=chip.features), chip.name, f"the arithmetic of {chip.name}")


def _under(call: Call[Any], chip: Chip, name: str, description: str, question: str = "") -> Fault:
    still_open = question if question not in call.chip.measured else ""
    return Fault(name, description, (call.op.name,), recall=lambda call: call.under(chip), question=still_open)


def _readings(call: Call[Any]) -> Iterator[Fault]:
    questions = [name for name, question in QUESTIONS.items() if call.op.name in question.operators]
    for group in dict.fromkeys(_JOINT if name in _JOINT else (name,) for name in questions):
        for readings, changed in other_readings(replace(call.chip, measured=frozenset()), group):
            answers = {name: getattr(readings, name) for name in question_names(int(changed))}
            yield _under(
                call,
                replace(call.chip, readings=readings),
                ",".join(f"{name}={answer}" for name, answer in answers.items()),
                " and ".join(
                    f"{name} = {answer} ({QUESTIONS[name].readings[answer]})" for name, answer in answers.items()
                ),
                next(iter(answers)),
            )


def _designs(call: Call[Any]) -> Iterator[Fault]:
    operand = format_of(call.inputs[call.op.input_names[0]])
    if not call.op.products_per_output(call) or not operand.is_float:
        return
    family, own = ACCUMULATOR_FAMILY[operand], call.chip.accumulator(operand)
    designs = {
        **KNOWN_DESIGNS,
        "subnormal_operands_flushed": replace(own, subnormal_operands="flushed"),
        "rounding_to_nearest": replace(own, result_rounding="rint"),
    }
    for name, design in designs.items():
        chip, question = call.chip.with_accumulators(**{family: design}), f"accumulators.{family}"
        yield _under(call, chip, f"{question}={name}", f"another float accumulator: {name.replace('_', ' ')}", question)
