"""The operators: their public functions, and the declarations through which everything else knows them."""

from collections.abc import Mapping
from typing import Any

from ascend_sim.dtypes import Array, as_tensor, codes_of, format_of
from ascend_sim.errors import not_one_of
from ascend_sim.model.codec import decode
from ascend_sim.ops.backend import backend_named, backends
from ascend_sim.ops.binding import bind_operator
from ascend_sim.ops.block_quant import DYNAMIC_BLOCK_QUANT, dynamic_block_quant
from ascend_sim.ops.casting import CAST, cast
from ascend_sim.ops.conv import QUANT_CONV3D, quant_conv3d
from ascend_sim.ops.cube import MMAD, mmad
from ascend_sim.ops.dequant import FIXPIPE, fixpipe
from ascend_sim.ops.describe import describe_code
from ascend_sim.ops.ngraph import NGRAPH_DEQUANTIZE, NGRAPH_QUANTIZE
from ascend_sim.ops.operator import REQUIRED, Call, Operator, Piece, TensorType
from ascend_sim.ops.packing import TRANS_QUANT_PARAM_V2, trans_quant_param_v2
from ascend_sim.ops.shlo import SHLO_DEQUANTIZE, SHLO_QUANTIZE
from ascend_sim.profiles import ChipLike

__all__ = [
    "OPERATORS",
    "REQUIRED",
    "Call",
    "Operator",
    "Piece",
    "TensorType",
    "backend_named",
    "backends",
    "bind",
    "cast",
    "describe_code",
    "dynamic_block_quant",
    "fixpipe",
    "mmad",
    "operator_named",
    "quant_conv3d",
    "trans_quant_param_v2",
    "values",
]

_DECLARED: tuple[Operator[Any], ...] = (
    *(CAST, TRANS_QUANT_PARAM_V2, MMAD, FIXPIPE, DYNAMIC_BLOCK_QUANT, QUANT_CONV3D),
    *(SHLO_QUANTIZE, SHLO_DEQUANTIZE, NGRAPH_QUANTIZE, NGRAPH_DEQUANTIZE),
)
OPERATORS = {op.name: op for op in _DECLARED}


def operator_named(name: str) -> Operator[Any]:
    if not isinstance(name, str) or name.strip().lower() not in OPERATORS:
        raise not_one_of("the operator", name, OPERATORS)
    return OPERATORS[name.strip().lower()]


def bind(op: str, inputs: Mapping[str, Any], attrs: Mapping[str, Any], chip: ChipLike = "ascend950") -> Call[Any]:
    """Validate a call by its dtypes, shapes and attributes. No element is read."""
    return bind_operator(operator_named(op), inputs, attrs, chip)


def values(x: Array) -> Array:
    """The numbers that an array's codes stand for, as float64. Only 64-bit integers past 2^53 are rounded."""
    tensor = as_tensor(x, "x")
    return decode(codes_of(tensor), format_of(tensor))
