"""Bit-exact goldens for TTK: python3 -m ttk kernel -i cases.csv --plugin THIS_FILE --compare binary

TTK finds the registrations by parsing this file, so they must stay literal dicts. It loads the file by its path, so
imports must stay absolute.
"""

from typing import ClassVar

from ascend_sim.numbers.formats import FORMATS
from ascend_sim.ttk.calls import golden_of
from ascend_sim.ttk.scale_hook import hook_of
from ascend_sim.vectors.ttk_replay import VENDOR_SPELLINGS

# TTK prefers this style, the only one that can ask for a binary comparison.
__spec__ = {  # type: ignore[assignment]
    "ascend_quant_v2": "AscendQuantV2",
    "dynamic_block_quant": "DynamicBlockQuant",
    "dynamic_mx_quant": "DynamicMxQuant",
    "dynamic_quant": "DynamicQuant",
    "dynamic_quant_v2": "DynamicQuantV2",
    "quant_batch_matmul_v3": "QuantBatchMatmulV3",
    "quant_conv3d": "QuantConv3D",
    "quantize": "Quantize",
    "trans_quant_param_v2": "TransQuantParamV2",
}
# The style of the vendor's own scripts, for a TTK that knows no other.
__golden__ = {
    "kernel": {
        "ascend_quant_v2": "ascend_quant_v2_golden",
        "dynamic_block_quant": "dynamic_block_quant_golden",
        "dynamic_mx_quant": "dynamic_mx_quant_golden",
        "dynamic_quant": "dynamic_quant_golden",
        "dynamic_quant_v2": "dynamic_quant_v2_golden",
        "quant_batch_matmul_v3": "quant_batch_matmul_golden",
        "quant_conv3d": "quant_conv3d_golden",
        "quantize": "quantize_golden",
        "trans_quant_param_v2": "trans_quant_param_v2_golden",
    }
}
__input__ = {"kernel": {"quant_batch_matmul_v3": "quant_batch_matmul_inputs", "quant_conv3d": "quant_conv3d_inputs"}}

ascend_quant_v2_golden = golden_of("ascend_quant_v2")
dynamic_block_quant_golden = golden_of("dynamic_block_quant")
dynamic_mx_quant_golden = golden_of("dynamic_mx_quant")
dynamic_quant_golden = golden_of("dynamic_quant")
dynamic_quant_v2_golden = golden_of("dynamic_quant_v2")
quant_batch_matmul_golden = golden_of("quant_batch_matmul")
quant_conv3d_golden = golden_of("quant_conv3d")
quantize_golden = golden_of("quantize")
trans_quant_param_v2_golden = golden_of("trans_quant_param_v2")
quant_batch_matmul_inputs = hook_of("quant_batch_matmul")
quant_conv3d_inputs = hook_of("quant_conv3d")

_BINARY = {VENDOR_SPELLINGS.get(fmt, fmt.name): {"standard": "binary_equal"} for fmt in FORMATS if fmt.is_float}


class AscendQuantV2:
    golden = staticmethod(ascend_quant_v2_golden)
    tolerance: ClassVar = _BINARY


class DynamicBlockQuant:
    golden = staticmethod(dynamic_block_quant_golden)
    tolerance: ClassVar = _BINARY


class DynamicMxQuant:
    golden = staticmethod(dynamic_mx_quant_golden)
    tolerance: ClassVar = _BINARY


class DynamicQuant:
    golden = staticmethod(dynamic_quant_golden)
    tolerance: ClassVar = _BINARY


class DynamicQuantV2:
    golden = staticmethod(dynamic_quant_v2_golden)
    tolerance: ClassVar = _BINARY


class QuantBatchMatmulV3:
    golden = staticmethod(quant_batch_matmul_golden)
    customize_inputs = staticmethod(quant_batch_matmul_inputs)
    tolerance: ClassVar = _BINARY


class QuantConv3D:
    golden = staticmethod(quant_conv3d_golden)
    customize_inputs = staticmethod(quant_conv3d_inputs)
    tolerance: ClassVar = _BINARY


class Quantize:
    golden = staticmethod(quantize_golden)
    tolerance: ClassVar = _BINARY


class TransQuantParamV2:
    golden = staticmethod(trans_quant_param_v2_golden)
