"""torch_npu's quantization functions, bit-exact on CPU tensors: `import ascend_sim.torch as torch_npu`.

Results carry no gradient. docs/python-tests.md is the manual.
"""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral

import numpy as np

import ascend_sim as sim
from ascend_sim.base.errors import InvalidArgument, not_one_of
from ascend_sim.calls.arguments import as_ints, bad_shape, tensor_format
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.profiles import ChipLike, load_chip
from ascend_sim.numbers.dtypes import Array, codes_of, format_of, from_codes
from ascend_sim.numbers.formats import (
    BFLOAT16,
    E4M3,
    E5M2,
    FLOAT16,
    FLOAT32,
    HIFLOAT8,
    INT8,
    INT64,
    UINT8,
    UINT64,
    Format,
)
from ascend_sim.numbers.torch_tensors import array_of, is_torch_tensor
from ascend_sim.stimulus.source import located

try:
    import torch
except ModuleNotFoundError as error:
    if error.name != "torch":
        raise
    raise ModuleNotFoundError("ascend_sim.torch needs PyTorch: pip install torch", name="torch") from None

__all__ = [
    "float8_e4m3fn",
    "float8_e5m2",
    "hifloat8",
    "int4",
    "npu_dynamic_block_quant",
    "npu_quant_conv2d",
    "npu_trans_quant_param",
    "set_chip",
    "using_chip",
]

int4, hifloat8, float8_e5m2, float8_e4m3fn = 285, 290, 291, 292

_CHIP_VARIABLE = "ASCEND_SIM_TORCH_CHIP"
# Not the GE numbers that the rest of the package takes: 1 is int8 here, and float16 there.
_NUMBERS = {
    INT8: (1,),
    FLOAT16: (5,),
    FLOAT32: (6,),
    BFLOAT16: (15,),
    E5M2: (23, float8_e5m2),
    E4M3: (24, float8_e4m3fn),
    HIFLOAT8: (hifloat8,),
}
# torch_npu also takes every type as its GE number plus this.
_GE_OFFSET = 256
_TRAVELS_AS = {HIFLOAT8: UINT8, UINT64: INT64}

_chosen_chip: Chip | None = None


def set_chip(chip: ChipLike | None) -> None:
    """Choose the chip for the whole process. None goes back to ASCEND_SIM_TORCH_CHIP, or else ascend950."""
    global _chosen_chip
    _chosen_chip = None if chip is None else load_chip(chip)


@contextmanager
def using_chip(chip: ChipLike) -> Iterator[None]:
    """As set_chip, until the block ends."""
    before = _chosen_chip
    set_chip(chip)
    try:
        yield
    finally:
        set_chip(before)


def npu_dynamic_block_quant(
    x: torch.Tensor,
    *,
    min_scale: float = 0.0,
    round_mode: str = "rint",
    dst_type: int | torch.dtype = 1,
    row_block_size: int = 1,
    col_block_size: int = 128,
    dst_type_max: float = 0.0,
) -> tuple[torch.Tensor, torch.Tensor]:
    """y and its float32 scales. y is int8 by default, and a hifloat8 y comes as torch.uint8."""
    chip = _chip()
    targets = [fmt for fmt in _NUMBERS if fmt.name in chip.features.block_quant.targets]
    y, scale = sim.dynamic_block_quant(
        _array("x", x),
        min_scale=min_scale,
        round_mode=round_mode,
        dst_type=_format("dst_type", dst_type, targets, f"on {chip.name}"),
        row_block_size=row_block_size,
        col_block_size=col_block_size,
        dst_type_max=dst_type_max,
        chip=chip,
    )
    return _tensor(y), _tensor(scale)


def npu_trans_quant_param(
    scale: torch.Tensor, offset: torch.Tensor | None = None, round_mode: int | None = 0
) -> torch.Tensor:
    """Scale words, as int64. A round_mode of None is 0."""
    scales, offsets = _array("scale", scale), None if offset is None else _array("offset", offset)
    mode = 0 if round_mode is None else round_mode
    return _tensor(sim.trans_quant_param_v2(scales, offsets, round_mode=mode, chip=_chip()))


def npu_quant_conv2d(
    input: torch.Tensor,
    weight: torch.Tensor,
    scale: torch.Tensor,
    strides: int | Sequence[int] = 1,
    pads: int | Sequence[int] = 0,
    dilations: int | Sequence[int] = 1,
    groups: int = 1,
    offset_x: int = 0,
    round_mode: str = "rint",
    output_dtype: int | torch.dtype | None = None,
    bias: torch.Tensor | None = None,
    offset: torch.Tensor | None = None,
    input_dtype: int | torch.dtype | None = None,
    weight_dtype: int | torch.dtype | None = None,
) -> torch.Tensor:
    """An NCHW convolution of 8-bit operands, scaled by one word for each output channel."""
    if offset is not None:
        raise InvalidArgument("offset is given; allowed: None")
    if (input_dtype is None) != (weight_dtype is None):
        raise InvalidArgument(
            f"input_dtype is {input_dtype} and weight_dtype is {weight_dtype}; allowed: both None or both hifloat8"
        )
    x, filter = _operand("input", input, input_dtype), _operand("weight", weight, weight_dtype)
    if format_of(x) == INT8:
        target = _format("output_dtype", output_dtype, [FLOAT16], "when input is int8")
    else:
        targets = [FLOAT16, BFLOAT16, FLOAT32, *([] if input_dtype is None else [HIFLOAT8])]
        target = _format("output_dtype", output_dtype, targets, f"when input is {format_of(x)}")
    words, biases = _array("scale", scale), None if bias is None else _array("bias", bias)
    tensor_format("scale", words, [INT64, UINT64], "(npu_trans_quant_param packs a float32 scale)")
    steps, (rows, columns), gaps = _pair("strides", strides), _pair("pads", pads), _pair("dilations", dilations)
    chip = _chip()
    with located("npu_quant_conv2d is quant_conv3d at depth 1, with input as x and weight as filter"):
        y = sim.quant_conv3d(
            x[:, :, np.newaxis],
            filter[:, :, np.newaxis],
            words,
            biases,
            dtype=target,
            strides=(1, 1, 1, *steps),
            pads=(0, 0, rows, rows, columns, columns),
            dilations=(1, 1, 1, *gaps),
            groups=groups,
            offset_x=offset_x,
            round_mode=round_mode,
            chip=chip,
        )
    return _tensor(y[:, :, 0])


def _chip() -> Chip:
    with located(_CHIP_VARIABLE):
        return _chosen_chip or load_chip(os.environ.get(_CHIP_VARIABLE) or "ascend950")


def _array(name: str, value: object) -> Array:
    if not is_torch_tensor(value):
        raise InvalidArgument(f"{name} has type {type(value).__name__}; allowed: a torch.Tensor")
    return array_of(value, name)


def _tensor(array: Array) -> torch.Tensor:
    fmt = _TRAVELS_AS.get(format_of(array), format_of(array))
    integers = torch.from_numpy(np.ascontiguousarray(codes_of(array)).view(f"i{fmt.itemsize}"))
    return integers.view(getattr(torch, fmt.name))


def _format(name: str, value: object, allowed: Collection[Format], where: str = "") -> Format:
    """The format of a torch dtype, or of torch_npu's number for one."""
    is_number = isinstance(value, Integral) and not isinstance(value, bool)
    for fmt in allowed:
        numbers = (*_NUMBERS[fmt], _GE_OFFSET + fmt.ge_number)
        if value in numbers if is_number else isinstance(value, torch.dtype) and str(value) == f"torch.{fmt}":
            return fmt
    raise not_one_of(name, value, (f"{fmt} ({' or '.join(map(str, _NUMBERS[fmt]))})" for fmt in allowed), where)


def _operand(name: str, tensor: object, declared: object) -> Array:
    array = _array(name, tensor)
    if array.ndim != 4:
        raise bad_shape(name, array, "four dimensions")
    if declared is None:
        tensor_format(name, array, [INT8, E4M3], f"when {name}_dtype is not hifloat8")
        return array
    _format(f"{name}_dtype", declared, [HIFLOAT8], "besides None")
    tensor_format(name, array, [UINT8, INT8], f"when {name}_dtype is hifloat8")
    return from_codes(codes_of(array), HIFLOAT8)


def _pair(name: str, value: object) -> list[int]:
    """For H and W. One integer serves both."""
    return as_ints(name, [value, value] if isinstance(value, Integral) else value, 2)
