"""Probes of the quantized matmul's questions."""

from collections.abc import Iterator

import numpy.typing as npt

from ascend_sim.calls.call import Tensors
from ascend_sim.chips.chip import Chip
from ascend_sim.numbers.formats import E4M3, FLOAT32
from ascend_sim.operators.mmad_mx.cases import blocks_worth
from ascend_sim.operators.quant_batch_matmul.cases import as_matmul, order_matters, outer
from ascend_sim.operators.quant_batch_matmul.operator import QUANT_BATCH_MATMUL
from ascend_sim.operators.quant_batch_matmul.plan import GROUP, Groups
from ascend_sim.stimulus.probes import Probe, numbers

_SPLIT_BLOCKS = 256  # K is then 8192, from where the vendor's tests reach the kernel that splits it


def probes(chip: Chip) -> Iterator[Probe]:
    op = QUANT_BATCH_MATMUL
    overflow = outer([100, -100], [7]) | _floats(scale=[100], pertoken_scale=[1, 1])
    yield Probe("matmul_cast_overflow", "", op, overflow, {"dtype": "float16"})
    if chip.features.kernel_family == "a2":
        yield Probe("token_scale_order", "", op, order_matters(), {"dtype": "float16"})
        return
    cancelling = outer([10], [1]) | _floats(scale=[1], pertoken_scale=[0.1], bias=[-1])
    yield Probe("matmul_multiply_add", "", op, cancelling, {"dtype": "bfloat16"})
    tiny = outer([256], [1], E4M3) | _floats(scale=[[2.0**-30]], pertoken_scale=[[2.0**-100]])
    yield Probe("scalar_subnormals", "", op, tiny, {"dtype": "float32", "group_size": Groups(*[GROUP] * 3).packed})
    long = as_matmul(blocks_worth([[2.0**24, *[0] * (_SPLIT_BLOCKS - 3), 1, 1]]))
    yield Probe("split_k", "", op, long, {"dtype": "float32"})


def _floats(**values: npt.ArrayLike) -> Tensors:
    return {name: numbers(each, FLOAT32) for name, each in values.items()}
