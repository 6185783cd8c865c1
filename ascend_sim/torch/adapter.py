"""Running a torch_npu call on the model, and the chip that it runs as."""

import functools
import inspect
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Concatenate, ParamSpec

import numpy as np
import torch

from ascend_sim.chips.chip import Chip
from ascend_sim.chips.profiles import ChipLike, load_chip
from ascend_sim.numbers.dtypes import Array, codes_of, format_of
from ascend_sim.stimulus.source import located
from ascend_sim.traces.npu.call import NpuCall
from ascend_sim.traces.npu.carriers import Held

_P = ParamSpec("_P")
_CHIP_VARIABLE = "ASCEND_SIM_TORCH_CHIP"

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


def current_chip() -> Chip:
    with located(_CHIP_VARIABLE):
        return _chosen_chip or load_chip(os.environ.get(_CHIP_VARIABLE) or "ascend950")


def on_the_cpu(mapping: Callable[Concatenate[Chip, _P], NpuCall]) -> Callable[_P, Any]:
    """The function with torch_npu's signature. It returns a tensor or a tuple of them, with no gradient."""

    def function(*args: _P.args, **kwargs: _P.kwargs) -> Any:
        chip = current_chip()
        call = mapping(chip, *args, **kwargs)
        bound = call.bound(chip)
        results = [_tensor(call.returned(*each)) for each in zip(bound.outputs, bound.results(None), strict=True)]
        return results[0] if len(results) == 1 else tuple(results)

    functools.update_wrapper(function, mapping, ("__name__", "__qualname__", "__doc__"))
    function.__module__ = "ascend_sim.torch"  # where pickle finds it
    _, *parameters = inspect.signature(mapping).parameters.values()
    function.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return function


def npu_format_cast(
    self: torch.Tensor, acl_format: int, *, customize_dtype: object = None, input_dtype: object = None
) -> torch.Tensor:
    """A copy. On the NPU this changes how a tensor is stored, and none of its values."""
    Held.of("self", self)
    return self.detach().clone()


def _tensor(array: Array) -> torch.Tensor:
    fmt = format_of(array)
    integers = torch.from_numpy(np.require(codes_of(array), requirements=["C", "W"]).view(f"i{fmt.itemsize}"))
    return integers.view(getattr(torch, fmt.name))
