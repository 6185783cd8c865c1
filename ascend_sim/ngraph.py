"""nGraph's reference quantizer, bit for bit."""

from ascend_sim.ops.ngraph import dequantize, quantize

__all__ = ["dequantize", "quantize"]
