"""Holding what a file stores to the dtype and shape that were declared for it. No value is ever converted."""

import math
from collections.abc import Sequence

import numpy as np

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.base.limits import MAX_ELEMENTS, MAX_RANK
from ascend_sim.numbers.dtypes import Array, Shape, codes_of, from_codes
from ascend_sim.numbers.formats import INT8, INT32, INT64, UINT8, UINT32, UINT64, Format
from ascend_sim.numbers.nibbles import unpacked, unpacked_shape

_INT4_CARRIERS = (INT32, UINT32)


def as_shape(shape: object) -> Shape:
    if not isinstance(shape, Sequence) or not all(isinstance(size, int | np.integer) and size >= 0 for size in shape):
        raise InvalidArgument(f"shape is {shape!r}; allowed: a sequence of integers from 0")
    return tuple(map(int, shape))


def require_possible_shape(shape: Shape) -> None:
    """An axis of size 0 does not excuse the others, which NumPy multiplies all the same."""
    if len(shape) > MAX_RANK:
        raise InvalidArgument(f"the tensor has {len(shape):,} dimensions; the limit is {MAX_RANK}")
    if math.prod(filter(None, shape)) > MAX_ELEMENTS:
        raise InvalidArgument(f"the shape {list(shape)!s:.200} is past the limit of {MAX_ELEMENTS:,} elements")


def fit_shape(tensor: Array, shape: Shape | None) -> Array:
    """Reshape only where the order of the elements cannot be in doubt: a flat array, or axes of size 1."""
    if shape is None:
        return tensor
    found, wanted = ([size for size in dims if size != 1] for dims in (tensor.shape, shape))
    if tensor.size != math.prod(shape) or (len(found) > 1 and found != wanted):
        raise InvalidArgument(f"the array has shape {list(tensor.shape)}, where {list(shape)} is needed")
    return tensor.reshape(shape)


def relabel(codes: Array, stored: Format, wanted: Format, shape: Shape | None = None) -> Array:
    """Unsigned integers may be the codes of any type of their width, and 32-bit integers may carry eight int4 each."""
    if wanted.is_packed and (_holds_pairs(codes, stored, shape) if wanted.is_float else stored in _INT4_CARRIERS):
        return from_codes(_nibbles(codes), wanted)
    same_bits = stored.itemsize == wanted.itemsize and (
        stored.kind == "unsigned" or (stored, wanted) == (INT64, UINT64)
    )
    widened = stored == INT8 and wanted.is_packed and wanted.kind == "signed"
    if stored != wanted and not same_bits and not widened:
        raise InvalidArgument(
            f"the array is {stored}, where {wanted} is needed; nothing is converted, "
            f"so save it as {wanted} or as its codes in uint{wanted.itemsize * 8}"
        )
    if wanted.is_packed:
        # A byte may hold a bare nibble, or an integer's sign-extended one.
        low, high = -8 if stored.kind == "signed" else 0, 7 if stored == INT8 else 15
        values = codes.view(np.int8)
        if values.min(initial=0) < low or values.max(initial=0) > high:
            hint = ", or two if the unpacked shape is given, as in FILE:DTYPE:SHAPE" if wanted.is_float else ""
            raise InvalidArgument(f"the array holds bytes that are no {wanted}; it needs one value in each byte{hint}")
        codes = codes_of(from_codes(codes, wanted))
    return from_codes(codes, wanted)


def as_declared(codes: Array, stored: Format, fmt: Format | None, shape: Shape | None) -> Array:
    """For a file with a header. None stands for what was not declared."""
    tensor = relabel(codes, stored, fmt or stored, shape)
    try:
        return fit_shape(tensor, shape)
    except InvalidArgument as error:
        if stored not in _INT4_CARRIERS or tensor.shape == codes.shape:
            raise
        raise InvalidArgument(
            f"{error}: each {stored} of the file's {list(codes.shape)} is read as eight int4; "
            "save single values as int8"
        ) from None


def _holds_pairs(codes: Array, stored: Format, shape: Shape | None) -> bool:
    """torch_npu holds 4-bit floats as uint8, with the last axis halved. Only the size tells that from single codes."""
    return stored == UINT8 and shape is not None and 0 < 2 * codes.size == math.prod(shape)


def _nibbles(words: Array) -> Array:
    require_possible_shape(unpacked_shape(words))
    return unpacked(words)
