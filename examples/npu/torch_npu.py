"""A stand-in for torch_npu on the CPU: its operators' schemas, with kernels in plain PyTorch.

It shares nothing with ascend_sim, and acts as an Ascend 950 on ordinary data. It is not the vendor's software.
"""

import kernels
import torch

_DYNAMIC = (
    "(Tensor input, *, Tensor? smooth_scales=None, Tensor? group_index=None, int? dst_type=None, "
    'str quant_mode="pertoken", float dst_type_max=0.0)'
)
SCHEMAS = {
    "npu_dynamic_quant": f"{_DYNAMIC} -> (Tensor, Tensor)",
    "npu_dynamic_quant_asymmetric": f"{_DYNAMIC} -> (Tensor, Tensor, Tensor)",
    "npu_quantize": (
        "(Tensor self, Tensor scales, Tensor? zero_points, int dtype, int axis=1, bool div_mode=True) -> Tensor"
    ),
    "npu_anti_quant": (
        "(Tensor x, Tensor scale, *, Tensor? offset=None, int? dst_dtype=None, int? src_dtype=None) -> Tensor"
    ),
    "npu_dequant_bias": (
        "(Tensor x, Tensor weight_scale, Tensor? activation_scale, Tensor? bias, *, ScalarType? output_dtype=None) "
        "-> Tensor"
    ),
    "npu_quant_matmul": (
        "(Tensor x1, Tensor x2, Tensor scale, *, Tensor? offset=None, Tensor? pertoken_scale=None, Tensor? bias=None, "
        "int? output_dtype=None, int? x1_dtype=None, int? x2_dtype=None, int? pertoken_scale_dtype=None, "
        "int? scale_dtype=None, int[]? group_sizes=None, Tensor? y_scale=None) -> Tensor"
    ),
    "npu_trans_quant_param": "(Tensor scale, Tensor? offset=None, int? round_mode=0) -> Tensor",
    "npu_dynamic_block_quant": (
        '(Tensor x, *, float min_scale=0.0, str round_mode="rint", int dst_type=1, int row_block_size=1, '
        "int col_block_size=128, float dst_type_max=0.0) -> (Tensor y, Tensor scale)"
    ),
    "npu_dynamic_mx_quant": (
        '(Tensor input, *, int axis=-1, str round_mode="rint", int dst_type=296, int block_size=32, int? scale_alg=0, '
        "float dst_type_max=0.0, float max_low_bound=0.0) -> (Tensor, Tensor)"
    ),
    "npu_anti_mx_quant": "(Tensor x, Tensor mxscale, *, int? axis=-1, int? dst_type=15, int? src_type=292) -> Tensor",
    "npu_quant_conv2d": (
        "(Tensor input, Tensor weight, Tensor scale, int[2] strides=1, int[2] pads=0, int[2] dilations=1, "
        "int groups=1, int offset_x=0, str round_mode='rint', int? output_dtype=None, Tensor? bias=None, "
        "Tensor? offset=None, int? input_dtype=None, int? weight_dtype=None) -> Tensor"
    ),
    "npu_dtype_cast": "(Tensor self, int dtype, int? input_dtype=None) -> Tensor",
    "npu_format_cast": "(Tensor self, int acl_format, *, int? customize_dtype=None, int? input_dtype=None) -> Tensor",
    "get_npu_format": "(Tensor self) -> int",
}

float8_e8m0fnu = 293
library = torch.library.Library("npu", "DEF")
for _name, _schema in SCHEMAS.items():
    library.define(_name + _schema)
    library.impl(_name, getattr(kernels, _name), "CPU")
    globals()[_name] = getattr(torch.ops.npu, _name)
