"""AscendAntiQuantV2 and DequantBias."""

from ascend_sim.operators.kit import Kit

KITS: tuple[Kit, ...] = ()
