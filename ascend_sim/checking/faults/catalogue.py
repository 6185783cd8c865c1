"""The named bugs that can strike a call: those of the units that it runs, its operator's own, and the transport's."""

from collections.abc import Sequence
from typing import Any

from ascend_sim.calls.call import Call
from ascend_sim.calls.fault import Fault
from ascend_sim.calls.survey import questions_of, steps_of
from ascend_sim.checking.faults import nan_band, transport
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.questions import ACCUMULATOR_QUESTIONS
from ascend_sim.datapath.accumulate.faults import NEAR_MISSES
from ascend_sim.datapath.convert.model import SATURATING, limit_range
from ascend_sim.datapath.fault import UnitFault, runs
from ascend_sim.datapath.stages import Step
from ascend_sim.datapath.units import UNIT_FAULTS
from ascend_sim.operators import OPERATORS, kit_named

# The listed fault is for saturating modes. Elsewhere a clamp is only one reading, so no settled element shows it.
_CARRY_PAST_AN_OPEN_CLAMP = next(each for each in UNIT_FAULTS if each.name == "range_tested_before_rounding")._replace(
    applies=runs(limit_range, lambda *arguments: arguments[-1].clamps_overflow and arguments[-1] != SATURATING)
)


def all_faults() -> dict[str, Fault]:
    units = map(Fault.of_unit, UNIT_FAULTS)
    own = (fault for kit in OPERATORS.values() for fault in kit.faults)
    return {fault.name: fault for fault in (*units, *own, nan_band.FAULT, *transport.FAULTS)}


def faults_of(call: Call[Any]) -> list[Fault]:
    """Of two that explain the same, the earlier is named first."""
    steps = steps_of(call)
    ran = _stages_run(steps)
    units = [fault for fault in _striking(UNIT_FAULTS, steps) if fault.name not in kit_named(call.op.name).spared(call)]
    listed = *kit_named(call.op.name).faults, nan_band.FAULT, *transport.FAULTS
    others = (fault for fault in listed if fault.applies(call))
    return units + [
        each for each in others if callable(each.stages) or not each.stages or not ran.isdisjoint(each.stages)
    ]


def near_misses_of(call: Call[Any]) -> list[Fault]:
    """Those that are named as causes, and that coverage does not ask for."""
    return _striking((*NEAR_MISSES, _CARRY_PAST_AN_OPEN_CLAMP), steps_of(call))


def _stages_run(steps: Sequence[Step]) -> set[object]:
    return {stage for step in steps for stage in (step.stage, step.stage.shared)}


def _striking(faults: Sequence[UnitFault], steps: Sequence[Step]) -> list[Fault]:
    ran = _stages_run(steps)
    return [Fault.of_unit(each) for each in faults if not ran.isdisjoint(each.stages) and each.applies(steps)]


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
