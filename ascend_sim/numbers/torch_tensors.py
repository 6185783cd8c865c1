"""The bits of a torch tensor as a NumPy array. Nothing here imports torch: whoever has a tensor has done so."""

import sys
from typing import Any

from ascend_sim.base.errors import InvalidArgument, not_one_of
from ascend_sim.numbers.dtypes import Array, code_dtype, from_codes
from ascend_sim.numbers.formats import FORMATS
from ascend_sim.numbers.nibbles import unpacked

# torch lacks the vendor's own types, and its int4 is a placeholder with no defined bits. Its 4-bit floats are pairs.
_FORMAT_OF_DTYPE = {
    f"torch.{fmt.name}{'_x2' if fmt.is_packed else ''}": fmt
    for fmt in FORMATS
    if fmt.dtype_from != "ascend_sim" and (fmt.is_float or not fmt.is_packed)
}


def is_torch_tensor(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def array_of(tensor: Any, argument: str) -> Array:
    """A view with the tensor's strides, outside autograd. Pairs are unpacked, which doubles the last axis."""
    torch = sys.modules["torch"]
    if tensor.device.type != "cpu":
        raise InvalidArgument(f"{argument} is on the device {tensor.device}; allowed: a CPU tensor, as from .cpu()")
    if tensor.layout != torch.strided or tensor.is_nested:
        raise InvalidArgument(f"{argument} is not a dense tensor; allowed: one with the layout torch.strided")
    if (fmt := _FORMAT_OF_DTYPE.get(str(tensor.dtype))) is None:
        raise not_one_of(f"the dtype of {argument}", tensor.dtype, _FORMAT_OF_DTYPE)
    # .numpy() knows no bfloat16 or float8, so the bits cross as integers.
    integers = tensor.detach().resolve_neg().view(getattr(torch, f"int{8 * fmt.itemsize}"))
    codes = integers.numpy().view(code_dtype(fmt))
    return from_codes(unpacked(codes) if fmt.is_packed else codes, fmt)
