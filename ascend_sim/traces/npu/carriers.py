"""torch_npu's dtype numbers, and the carriers in which it holds the types that torch lacks. Nothing imports torch."""

import sys
from collections.abc import Collection, Mapping
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ascend_sim.base.errors import InvalidArgument, not_one_of
from ascend_sim.calls.arguments import bad_shape, tensor_format
from ascend_sim.numbers import formats as f
from ascend_sim.numbers.dtypes import Array, Shape, codes_of, format_of, from_codes
from ascend_sim.numbers.formats import Format
from ascend_sim.numbers.nibbles import unpacked
from ascend_sim.numbers.torch_tensors import array_of, is_torch_tensor

Tensor: TypeAlias = Any  # a torch tensor on the CPU, or a Held
Dtype: TypeAlias = Any  # a torch dtype, or torch_npu's number for one

FLOAT8, SIXTEEN_BITS = (f.E5M2, f.E4M3, f.HIFLOAT8), (f.FLOAT16, f.BFLOAT16)
GE_OFFSET = 256  # torch_npu takes every type as its GE number plus this
# Smaller numbers are torch's own: 1 is int8 here, and float16 to the rest of the package.
TORCH_NUMBERS = {
    f"torch.{name}": number
    for name, number in {
        **{"uint8": 0, "int8": 1, "int16": 2, "int32": 3, "int64": 4, "float16": 5, "float32": 6, "qint8": 12},
        **{"quint8": 13, "qint32": 14, "bfloat16": 15, "quint4x2": 16, "float8_e5m2": 23, "float8_e4m3fn": 24},
        **{"uint64": 29, "float8_e8m0fnu": 44, "float4_e2m1fn_x2": 45},
    }.items()
}
NUMBERS: dict[Format, tuple[int, ...]] = {
    **{f.INT8: (1,), f.UINT8: (0,), f.INT16: (2,), f.INT32: (3,), f.INT64: (4,), f.UINT64: (29,), f.INT4: (16, 285)},
    **{f.FLOAT16: (5,), f.FLOAT32: (6,), f.BFLOAT16: (15,), f.E5M2: (23, 291), f.E4M3: (24, 292)},
    **{f.HIFLOAT8: (290,), f.E8M0: (44, 293), f.E2M1: (45, 296), f.E1M2: (297,)},
}
CARRIERS = {
    **dict.fromkeys((f.HIFLOAT8, f.E8M0, f.E2M1, f.E1M2), f.UINT8),
    **{f.INT4: f.INT32, f.UINT64: f.INT64},
}


class Held(NamedTuple):
    """A tensor as torch_npu holds it."""

    array: Array
    strides: Shape  # in elements, on the device
    label: Format | None = None  # what the torch dtype says that the array carries

    @classmethod
    def of(cls, name: str, value: Any) -> "Held":
        if isinstance(value, Held):
            return value
        if not is_torch_tensor(value):
            raise InvalidArgument(f"{name} has type {type(value).__name__}; allowed: a torch.Tensor")
        in_pairs = str(value.dtype) == "torch.float4_e2m1fn_x2"
        array = array_of(value.view(sys.modules["torch"].uint8) if in_pairs else value, name)
        return cls(array, tuple(value.stride()), f.E2M1 if in_pairs else None)

    @property
    def packed_axis(self) -> int:
        """Of a matrix of 4-bit codes: the one with stride 1."""
        axes = [axis for axis in (-1, -2)[: self.array.ndim] if self.strides[axis] == 1]
        if not axes:
            raise InvalidArgument(
                f"a 4-bit operand has strides {list(self.strides)}; allowed: 1 in one of the last two"
            )
        return next((axis for axis in axes if self.array.shape[axis] == 1), axes[0])


def format_numbered(
    name: str,
    value: object,
    allowed: Collection[Format] = NUMBERS,
    where: str = "",
    also: Mapping[int, Format] | None = None,
) -> Format:
    """The format of a torch dtype, or of torch_npu's number for one. `also` has one function's own numbers."""
    number = None
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
    elif isinstance(value, getattr(sys.modules.get("torch"), "dtype", ())):
        number = TORCH_NUMBERS.get(str(value))
    for fmt in allowed:
        if number in (*NUMBERS[fmt], GE_OFFSET + fmt.ge_number):
            return fmt
    if also and number is not None and number in also:
        return also[number]
    raise not_one_of(name, value, (f"{fmt} ({' or '.join(map(str, NUMBERS[fmt]))})" for fmt in allowed), where)


def uncarried(name: str, value: object, fmt: Format | None = None, by_strides: bool = False) -> Array:
    """The tensor's bits as `fmt`, by default its own type. 4-bit codes are unpacked, by default along the last axis."""
    held = Held.of(name, value)
    array, own = held.array, format_of(held.array)
    if (fmt := fmt or held.label or own) == own:
        return array
    sizes = (1, 4) if fmt == f.INT4 else (fmt.itemsize,)
    tensor_format(
        name, array, [each for each in NUMBERS if each.itemsize in sizes and not each.is_packed], f"for {fmt}"
    )
    if not fmt.is_packed:
        return from_codes(codes_of(array), fmt)
    if not array.ndim:
        raise bad_shape(name, array, f"one dimension or more, along which {fmt} is packed")
    axis = held.packed_axis if by_strides else -1
    return from_codes(unpacked(codes_of(array).swapaxes(axis, -1)).swapaxes(axis, -1), fmt)


def optional(name: str, tensor: Tensor | None, fmt: Format | None = None) -> Array | None:
    return None if tensor is None else uncarried(name, tensor, fmt)


def carrier_of(name: str, tensor: Tensor) -> Format:
    return format_of(Held.of(name, tensor).array)


def label(name: str, dtype: Dtype | None) -> Format | None:
    return None if dtype is None else format_numbered(f"{name}_dtype", dtype)


def carried(name: str, array: Array, carrier: Format | None = None) -> Array:
    """The tensor in its carrier. 4-bit codes are packed along the last axis, lowest nibble first."""
    fmt, codes = format_of(array), codes_of(array)
    carrier = carrier or CARRIERS.get(fmt, fmt)
    if not fmt.is_packed:
        return from_codes(codes, carrier)
    if not array.ndim or array.shape[-1] % (2 * carrier.itemsize):
        allowed = f"a last dimension that is a multiple of {2 * carrier.itemsize}, as {fmt} is packed in {carrier}"
        raise bad_shape(name, array, allowed)
    pairs = np.ascontiguousarray(codes[..., 0::2] | codes[..., 1::2] << 4)
    return from_codes(pairs.view(f"<u{carrier.itemsize}").astype(f"u{carrier.itemsize}"), carrier)
