"""torch_npu's quantization functions, bit-exact on CPU tensors, and a recorder of a model's calls on the NPU.

`import ascend_sim.torch as torch_npu`. The manuals are docs/python-tests.md and docs/check-a-model.md.
"""

from importlib.util import find_spec

if find_spec("torch") is None:
    raise ModuleNotFoundError("ascend_sim.torch needs PyTorch: pip install torch", name="torch")

from ascend_sim.torch.adapter import npu_format_cast, on_the_cpu, set_chip, using_chip
from ascend_sim.torch.recording import record
from ascend_sim.traces.npu import casts, cube, vector

__all__ = [
    "float4_e1m2fn_x2",
    "float4_e2m1fn_x2",
    "float8_e4m3fn",
    "float8_e5m2",
    "float8_e8m0fnu",
    "hifloat8",
    "int4",
    "npu_anti_mx_quant",
    "npu_anti_quant",
    "npu_dequant_bias",
    "npu_dtype_cast",
    "npu_dynamic_block_quant",
    "npu_dynamic_mx_quant",
    "npu_dynamic_quant",
    "npu_dynamic_quant_asymmetric",
    "npu_format_cast",
    "npu_quant_conv2d",
    "npu_quant_matmul",
    "npu_quantize",
    "npu_trans_quant_param",
    "record",
    "set_chip",
    "using_chip",
]

int4, hifloat8, float8_e5m2, float8_e4m3fn = 285, 290, 291, 292
float8_e8m0fnu, float4_e2m1fn_x2, float4_e1m2fn_x2 = 293, 296, 297

npu_anti_mx_quant = on_the_cpu(vector.npu_anti_mx_quant)
npu_anti_quant = on_the_cpu(vector.npu_anti_quant)
npu_dequant_bias = on_the_cpu(vector.npu_dequant_bias)
npu_dtype_cast = on_the_cpu(casts.npu_dtype_cast)
npu_dynamic_block_quant = on_the_cpu(vector.npu_dynamic_block_quant)
npu_dynamic_mx_quant = on_the_cpu(vector.npu_dynamic_mx_quant)
npu_dynamic_quant = on_the_cpu(vector.npu_dynamic_quant)
npu_dynamic_quant_asymmetric = on_the_cpu(vector.npu_dynamic_quant_asymmetric)
npu_quant_conv2d = on_the_cpu(cube.npu_quant_conv2d)
npu_quant_matmul = on_the_cpu(cube.npu_quant_matmul)
npu_quantize = on_the_cpu(vector.npu_quantize)
npu_trans_quant_param = on_the_cpu(cube.npu_trans_quant_param)
