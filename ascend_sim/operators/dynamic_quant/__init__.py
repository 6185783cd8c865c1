"""DynamicQuant and DynamicQuantV2."""

from ascend_sim.operators.kit import Kit

KITS: tuple[Kit, ...] = ()
