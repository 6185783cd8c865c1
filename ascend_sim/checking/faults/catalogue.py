"""The named bugs that can strike a call: those of the units that it runs, its operator's own, and the transport's."""

from typing import Any

from ascend_sim.calls.call import Call
from ascend_sim.calls.fault import Fault
from ascend_sim.calls.survey import questions_of, steps_of
from ascend_sim.checking.faults import nan_band, transport
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.questions import ACCUMULATOR_QUESTIONS
from ascend_sim.datapath.units import UNIT_FAULTS
from ascend_sim.operators import OPERATORS, kit_named


def all_faults() -> dict[str, Fault]:
    units = map(Fault.of_unit, UNIT_FAULTS)
    own = (fault for kit in OPERATORS.values() for fault in kit.faults)
    return {fault.name: fault for fault in (*units, *own, nan_band.FAULT, *transport.FAULTS)}


def faults_of(call: Call[Any]) -> list[Fault]:
    """Of two that explain the same, the earlier is named first."""
    steps = steps_of(call)
    ran = {stage for step in steps for stage in (step.stage, step.stage.shared)}
    units = [Fault.of_unit(each) for each in UNIT_FAULTS if not ran.isdisjoint(each.stages) and each.applies(steps)]
    units = [fault for fault in units if fault.name not in kit_named(call.op.name).spared(call)]
    listed = *kit_named(call.op.name).faults, nan_band.FAULT, *transport.FAULTS
    others = (fault for fault in listed if fault.applies(call))
    return units + [
        each for each in others if callable(each.stages) or not each.stages or not ran.isdisjoint(each.stages)
    ]


def possible_faults(op: str, chip: Chip) -> dict[str, Fault]:
    """Those that can strike some call of the operator, and change a sum that is settled if they change only sums."""
    subtle = {each.name for each in UNIT_FAULTS if each.needs_known_design}
    found: dict[str, Fault] = {}
    for call in kit_named(op).calls(chip):
        faults = {fault.name: fault for fault in faults_of(call)}
        if subtle & faults.keys() and all(map(chip.is_open, set(ACCUMULATOR_QUESTIONS) & set(questions_of(call)))):
            faults = {name: fault for name, fault in faults.items() if name not in subtle}
        found |= faults
    return found
