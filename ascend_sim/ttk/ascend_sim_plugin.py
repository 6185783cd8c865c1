"""Bit-exact goldens for TTK: python3 -m ttk kernel -i cases.csv --plugin THIS_FILE --compare binary

TTK finds the registrations by parsing this file, so they must stay literal dicts. It loads the file by its path, so
imports must stay absolute.
"""

from collections.abc import Sequence
from typing import Any, ClassVar

from ascend_sim.numbers.dtypes import Array
from ascend_sim.ttk.calls import goldens, taking_input_values, ttk_call
from ascend_sim.ttk.scale_hook import with_scale_words

# TTK prefers this style, the only one that can ask for a binary comparison.
__spec__ = {  # type: ignore[assignment]
    "dynamic_block_quant": "DynamicBlockQuant",
    "quant_conv3d": "QuantConv3D",
    "trans_quant_param_v2": "TransQuantParamV2",
}
# The style of the vendor's own scripts, for a TTK that knows no other.
__golden__ = {
    "kernel": {
        "dynamic_block_quant": "dynamic_block_quant_golden",
        "quant_conv3d": "quant_conv3d_golden",
        "trans_quant_param_v2": "trans_quant_param_v2_golden",
    }
}
__input__ = {"kernel": {"quant_conv3d": "quant_conv3d_inputs"}}

_BINARY = {
    dtype: {"standard": "binary_equal"}
    for dtype in ("float32", "float16", "bfloat16", "float8_e5m2", "float8_e4m3fn", "hifloat8")
}


@taking_input_values("dynamic_block_quant")
def dynamic_block_quant_golden(
    x: Array,
    *,
    min_scale: float = 0.0,
    round_mode: str = "rint",
    dst_type: int = 35,
    row_block_size: int = 1,
    col_block_size: int = 128,
    dst_type_max: float = 0.0,
    **context: Any,
) -> tuple[Array, Array]:
    attrs = {"min_scale": min_scale, "round_mode": round_mode, "dst_type": dst_type, "dst_type_max": dst_type_max}
    blocks = {"row_block_size": row_block_size, "col_block_size": col_block_size}
    y, scale = goldens(ttk_call("dynamic_block_quant", {"x": x} | attrs | blocks | context), context)
    return y, scale


@taking_input_values("quant_conv3d")
def quant_conv3d_golden(
    x: Array,
    filter: Array,
    scale: Array,
    bias: Array | None = None,
    offset: Array | None = None,
    *,
    dtype: int | None = None,
    strides: Sequence[int] | None = None,
    pads: Sequence[int] = (0,) * 6,
    dilations: Sequence[int] = (1,) * 5,
    groups: int = 1,
    data_format: str = "NCDHW",
    offset_x: int = 0,
    round_mode: str = "rint",
    pad_mode: str = "SPECIFIC",
    **context: Any,
) -> Array:
    inputs = {"x": x, "filter": filter, "scale": scale, "bias": bias, "offset": offset}
    windows = {"strides": strides, "pads": pads, "dilations": dilations, "pad_mode": pad_mode, "offset_x": offset_x}
    attrs = {"dtype": dtype, "groups": groups, "data_format": data_format, "round_mode": round_mode}
    return goldens(ttk_call("quant_conv3d", inputs | windows | attrs | context), context)[0]


@taking_input_values("trans_quant_param_v2")
def trans_quant_param_v2_golden(
    scale: Array, offset: Array | None = None, *, round_mode: int = 0, **context: Any
) -> Array:
    return goldens(
        ttk_call("trans_quant_param_v2", {"scale": scale, "offset": offset, "round_mode": round_mode} | context),
        context,
    )[0]


@taking_input_values("quant_conv3d")
def quant_conv3d_inputs(x: Array, filter: Array, scale: Array, *optional: Array | None, **keywords: Any) -> list[Any]:
    inputs = dict(zip(("x", "filter", "scale", "bias", "offset"), (x, filter, scale, *optional), strict=False))
    call = ttk_call("quant_conv3d", keywords | inputs)
    return [x, filter, with_scale_words(call, keywords, keywords["input_values"].get("scale")), *optional]


class DynamicBlockQuant:
    golden = staticmethod(dynamic_block_quant_golden)
    tolerance: ClassVar = _BINARY


class QuantConv3D:
    golden = staticmethod(quant_conv3d_golden)
    customize_inputs = staticmethod(quant_conv3d_inputs)
    tolerance: ClassVar = _BINARY


class TransQuantParamV2:
    golden = staticmethod(trans_quant_param_v2_golden)
