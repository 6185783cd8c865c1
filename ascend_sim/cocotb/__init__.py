"""Scoreboards for RTL blocks, fed by a vector set or by the live model.

They are made for cocotb but do not import it. Each is a `with` block, whose end writes the dump and gives the verdict
of `check --explain`. docs/rtl-benches.md has examples.
"""

from ascend_sim.calls.interfaces import ROUND_MODES
from ascend_sim.cocotb.from_model import ModelScoreboard
from ascend_sim.cocotb.from_set import SetScoreboard

__all__ = ["ROUND_MODES", "ModelScoreboard", "SetScoreboard"]
