"""AscendQuantV2 and Quantize."""

from ascend_sim.operators.kit import Kit

KITS: tuple[Kit, ...] = ()
