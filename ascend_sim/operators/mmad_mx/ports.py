"""MmadMx on a bench."""

from ascend_sim.calls.interfaces import TilePorts
from ascend_sim.numbers.paired import MX_BLOCK

MMAD_MX_PORTS = TilePorts({}, {"a_type": 6, "b_type": 6}, k_multiple=2 * MX_BLOCK, k_per_scale=MX_BLOCK)
