"""The step that an operator takes through the Cube."""

from ascend_sim.datapath.accumulate.bounds import candidates
from ascend_sim.datapath.accumulate.model import Sums
from ascend_sim.datapath.forked import Signal
from ascend_sim.datapath.paths import Datapath, Forking


def accumulate(dp: Datapath, sums: Sums) -> Signal:
    """The accumulator's codes."""
    if isinstance(dp, Forking):
        return candidates(dp, sums)
    return sums.computed(dp.chip, dp.kernel)
