"""What a validated call asks of a backend: the one contract that the NumPy model and the C binding share.

A backend function takes a plan, then the tensors as unsigned codes of any strides (None when absent), and
returns new C-contiguous codes. It never writes to its inputs and may trust the plan and the shapes.
"""

from dataclasses import dataclass

from ascend_sim.chips import Chip, FixpipeMode
from ascend_sim.formats import Format


@dataclass(frozen=True)
class CastPlan:
    """cast(plan, x) -> y. `round_mode` has no effect where the pair never rounds."""

    chip: Chip
    source: Format
    target: Format
    round_mode: str
    saturate: bool


@dataclass(frozen=True)
class PackPlan:
    """trans_quant_param_v2(plan, scale, offset) -> words. An offset comes broadcast to the scale's shape."""

    round_mode: int


@dataclass(frozen=True)
class MmadPlan:
    """mmad(plan, a (m, k), b (k, n), bias (n,)) -> the accumulator (m, n). Any size may be zero."""

    chip: Chip
    a: Format
    b: Format


@dataclass(frozen=True)
class FixpipePlan:
    """fixpipe(plan, acc (m, n), words (1,) or (n,)) -> y. There are no words unless the mode is scaled."""

    chip: Chip
    mode: FixpipeMode
    source: Format
    target: Format
    relu: bool
    saturate: bool


@dataclass(frozen=True)
class BlockQuantPlan:
    """dynamic_block_quant(plan, x (batch, m, n)) -> (y, scale (batch, blocks down, blocks across))."""

    chip: Chip
    source: Format
    target: Format
    block_rows: int
    block_cols: int
    full_scale: int  # F: what a block's largest magnitude is mapped to
    min_scale_bits: int  # float32


@dataclass(frozen=True)
class ConvPlan:
    """Always NCDHW, with pad_mode already applied. The backend merges groups.

    conv3d_accumulate(plan, x, filter, bias) -> the accumulator;  quant_conv3d(plan, x, filter, words, bias) -> y.
    """

    chip: Chip
    operand: Format
    strides: tuple[int, int, int]
    dilations: tuple[int, int, int]
    pads: tuple[int, int, int, int, int, int]  # head, tail, top, bottom, left, right
    groups: int
    offset_x: int
    output_size: tuple[int, int, int]
    fixpipe: FixpipePlan  # its `saturate` already follows the chip's runtime_saturation


@dataclass(frozen=True)
class ShloPlan:
    """shlo_quantize(plan, x, zero_point, scale_inv) and shlo_dequantize(plan, x, zero_point, scale) -> y.

    Where the source is undefined a backend raises UndefinedResult for the first such element, unless `x86`.
    """

    expressed: Format
    storage: Format
    min_value: int
    max_value: int
    x86: bool


@dataclass(frozen=True)
class NgraphPlan:
    """ngraph_quantize and ngraph_dequantize(plan, x, scale, zero_point) -> y. Undefined input as in ShloPlan."""

    real: Format
    quantized: Format
    axes: tuple[int, ...]  # ascending, without repeats
    round_mode: str  # one of NGRAPH_ROUND_MODES; "" for dequantize
    x86: bool


NGRAPH_ROUND_MODES = (
    "ROUND_NEAREST_TOWARD_INFINITY",
    "ROUND_NEAREST_TOWARD_ZERO",
    "ROUND_NEAREST_UPWARD",
    "ROUND_NEAREST_DOWNWARD",
    "ROUND_NEAREST_TOWARD_EVEN",
    "ROUND_TOWARD_INFINITY",
    "ROUND_TOWARD_ZERO",
    "ROUND_UP",
    "ROUND_DOWN",
)
