"""Mmad on a bench."""

from ascend_sim.calls.interfaces import TilePorts

MMAD_PORTS = TilePorts({}, {"a_type": 6, "b_type": 6, "hf32": 3})
