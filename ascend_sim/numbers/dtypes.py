"""NumPy dtypes as labels on bits. Everything below the public functions works on unsigned codes."""

import functools
import sys
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.numbers.formats import FORMATS, Format, format_named

Array: TypeAlias = npt.NDArray[Any]
Shape: TypeAlias = tuple[int, ...]

# en_dtypes gives its types the vendor's names, which are aliases here.
_BY_DTYPE_NAME = {name: fmt for fmt in FORMATS for name in (fmt.name, *fmt.aliases)}


@functools.cache
def numpy_dtype(fmt: Format) -> np.dtype[Any]:
    if fmt.dtype_from == "ascend_sim":
        # With a second field NumPy refuses astype(float) and arithmetic, which would take codes for numbers.
        return np.dtype([(fmt.name, np.uint8), ("opaque", np.uint8, (0,))])
    if fmt.dtype_from == "ml_dtypes":
        import ml_dtypes  # Takes most of a second in some versions, so only on demand.

        return np.dtype(getattr(ml_dtypes, fmt.name))
    return np.dtype(fmt.name)


def code_dtype(fmt: Format) -> np.dtype[Any]:
    """The unsigned type that holds one code."""
    return np.dtype(f"u{fmt.itemsize}")


def to_format(key: object, argument: str = "dtype") -> Format:
    """The format of a name, a GE number, a NumPy dtype or scalar type, or a torch dtype."""
    if isinstance(key, Format):
        return key
    if isinstance(key, type) and issubclass(key, np.generic):
        key = np.dtype(key)
    if isinstance(key, getattr(sys.modules.get("torch"), "dtype", ())):
        key = str(key).removeprefix("torch.").removesuffix("_x2")
    if not isinstance(key, np.dtype):
        return format_named(key, argument)
    if (fmt := _labelled_by(key)) is None:
        raise InvalidArgument(f"{argument} is {key}; allowed: {', '.join(each.name for each in FORMATS)}")
    return fmt


@functools.lru_cache(maxsize=256)
def _labelled_by(label: np.dtype[Any]) -> Format | None:
    """Cached, since NumPy works a dtype's name out anew each time."""
    fmt = _BY_DTYPE_NAME.get(label.names[0] if label.names else label.name)
    return None if fmt and label.names and label != numpy_dtype(fmt) else fmt


def dtype(name_or_ge_number: object) -> np.dtype[Any]:
    """The NumPy dtype for a format's name, alias or GE number: "hifloat8", "bf16", 36."""
    return numpy_dtype(to_format(name_or_ge_number))


def as_tensor(value: object, argument: str) -> Array:
    """`value` as a plain array. Lists and Python numbers are refused: their dtype would be a guess."""
    if not isinstance(value, np.ndarray):
        from ascend_sim.numbers.torch_tensors import array_of, is_torch_tensor  # It builds on this module.

        value = array_of(value, argument) if is_torch_tensor(value) else value
    if isinstance(value, np.ma.MaskedArray) or not isinstance(value, np.ndarray | np.generic):
        raise InvalidArgument(
            f"{argument} has type {type(value).__name__}; allowed: a NumPy array with a dtype, or a torch tensor"
        )
    tensor = np.asarray(value)
    to_format(tensor.dtype, f"the dtype of {argument}")
    return tensor


def format_of(tensor: Array) -> Format:
    return to_format(tensor.dtype)


def codes_of(tensor: Array) -> Array:
    """The tensor's bits as unsigned integers in host order: a view with the same strides where possible."""
    fmt = format_of(tensor)
    codes = tensor.view(code_dtype(fmt))
    if not tensor.dtype.isnative:
        return codes.byteswap()
    # A 4-bit code lives in the low nibble of its byte, and the other nibble may hold anything.
    return np.asarray(codes & np.uint8(0xF)) if fmt.is_packed else codes


def from_codes(codes: Array, fmt: Format) -> Array:
    """Label unsigned codes of the format's width with its dtype."""
    return np.asarray(codes).view(numpy_dtype(fmt))


def placeholder(fmt: Format, shape: Shape) -> Array:
    """A tensor of zeros that takes no memory, for validating a call before its data exists."""
    return np.ndarray(shape, numpy_dtype(fmt), bytes(fmt.itemsize), strides=(0,) * len(shape))
