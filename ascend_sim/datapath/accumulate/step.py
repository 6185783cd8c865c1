"""The step that an operator takes through the Cube."""

from ascend_sim.datapath.accumulate.bounds import Interval, candidates
from ascend_sim.datapath.accumulate.model import Sums
from ascend_sim.datapath.forked import Signal
from ascend_sim.datapath.paths import Datapath, Forking


def accumulate(dp: Datapath, sums: Sums) -> Signal:
    """The accumulator's codes."""
    if isinstance(dp, Forking):
        found = candidates(dp, sums)
        return found.forked() if isinstance(found, Interval) else found
    return sums.computed(dp.chip, dp.kernel)
