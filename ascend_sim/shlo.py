"""TensorFlow Lite's shlo_ref quantizer, bit for bit."""

from ascend_sim.operators.shlo.operator import dequantize, quantize

__all__ = ["dequantize", "quantize"]
