"""nGraph's reference quantizer, bit for bit."""

from ascend_sim.operators.ngraph.operator import dequantize, quantize

__all__ = ["dequantize", "quantize"]
