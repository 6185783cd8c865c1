"""What each operator that multiplies in the Cube asks of it."""

from collections.abc import Callable
from typing import Any

from ascend_sim.calls.call import Call
from ascend_sim.datapath.accumulate.model import Sums
from ascend_sim.operators.mmad import operator as matrix
from ascend_sim.operators.mmad_mx import operator as scaled
from ascend_sim.operators.quant_batch_matmul import model as batched
from ascend_sim.operators.quant_conv3d import operator as convolving
from ascend_sim.operators.quant_conv3d.model import Convolution

SUMS: dict[str, Callable[[Call[Any]], Sums]] = {
    "mmad": matrix.product_of,
    "mmad_mx": scaled.sums_of,
    "quant_batch_matmul": batched.sums_of,
    "quant_conv3d": lambda call: Convolution.of(call.plan, *convolving.operands(call), call.optional_codes("bias")),
}
