"""A device's tensor, copied to the host."""

from typing import Any

import torch

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.traces.npu.carriers import Held

_ND, _NZ_FORMATS = 2, (29, 50, 51, 52, 53, 54)


def copied(name: str, tensor: Any) -> Held:
    """A blocking copy, which waits for the kernel and undoes FRACTAL_NZ."""
    if tensor.is_meta or tensor.layout != torch.strided or tensor.is_quantized:
        raise InvalidArgument(f"{name} is not a plain dense tensor")
    try:
        copy = _on_the_host(tensor)
    except RuntimeError:
        if not is_nz(tensor):
            raise
        copy = _on_the_host(torch.ops.npu.npu_format_cast(tensor, _ND))
    return Held.of(name, copy)._replace(strides=tuple(tensor.stride()))


def _on_the_host(tensor: Any) -> Any:
    is_small_float = tensor.is_floating_point() and tensor.element_size() == 1  # few kernels can gather those
    return (tensor.view(torch.uint8) if is_small_float else tensor).to("cpu", copy=True).view(tensor.dtype)


def is_nz(tensor: Any) -> bool:
    try:
        return torch.ops.npu.get_npu_format(tensor) in _NZ_FORMATS
    except (AttributeError, NotImplementedError):  # The tensor is not torch_npu's.
        return False
