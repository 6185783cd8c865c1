"""DynamicMxQuant and AntiMxQuant."""

from ascend_sim.operators.kit import Kit

KITS: tuple[Kit, ...] = ()
