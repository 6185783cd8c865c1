"""The numerics in NumPy, stated as values and exact arithmetic. plans.py gives each function's contract."""

from ascend_sim.model.block_quant import dynamic_block_quant
from ascend_sim.model.casting import cast
from ascend_sim.model.conv import conv3d_accumulate, quant_conv3d
from ascend_sim.model.cube import mmad
from ascend_sim.model.dequant import fixpipe
from ascend_sim.model.ngraph import ngraph_dequantize, ngraph_quantize
from ascend_sim.model.packing import trans_quant_param_v2
from ascend_sim.model.shlo import shlo_dequantize, shlo_quantize

__all__ = [
    "cast",
    "conv3d_accumulate",
    "dynamic_block_quant",
    "fixpipe",
    "mmad",
    "ngraph_dequantize",
    "ngraph_quantize",
    "quant_conv3d",
    "shlo_dequantize",
    "shlo_quantize",
    "trans_quant_param_v2",
]
