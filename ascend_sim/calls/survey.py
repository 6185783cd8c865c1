"""Which stages a call runs and which questions it asks. One element tells, since neither depends on the data."""

from typing import Any

from ascend_sim.calls.call import Call
from ascend_sim.chips.questions import QUESTION_NAMES
from ascend_sim.datapath.paths import Forking
from ascend_sim.datapath.stages import Step, tracing
from ascend_sim.native.backends import kernel_of
from ascend_sim.numbers.rounding import quietly


def steps_of(call: Call[Any], kernel: int | None = None) -> list[Step]:
    """With a kernel, those that are left when the sums come from the C."""
    with tracing() as steps:
        if call.lead_type.size:
            call.op.specimen(call).at_once(kernel)
    return steps


@quietly
def questions_of(call: Call[Any]) -> list[str]:
    """Whether or not its chip has answered them."""
    dp = Forking(call.chip.reopened(), kernel_of(None), screens=False)
    if call.lead_type.size:
        call.op.steps(dp, call.op.specimen(call))
    return [name for name in QUESTION_NAMES if name in dp.asked]
