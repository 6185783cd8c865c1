"""Choosing between the NumPy model and the C kernels."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ascend_sim import model, native
from ascend_sim.errors import not_one_of

MODEL = "numpy"


def backends() -> list[str]:
    """The backends that this host can run, slowest first. All give the same bits."""
    return [MODEL, *(f"c-{kernel}" for kernel in native.kernels())]


def backend_named(name: str | None) -> str:
    """None stands for the fastest."""
    usable = backends()
    if name is None:
        return usable[-1]
    if not isinstance(name, str) or name not in usable:
        raise not_one_of("backend", name, usable, "on this host")
    return name


@dataclass(frozen=True)
class Backend:
    """Has the functions that ascend_sim.plans describes."""

    name: str

    @property
    def is_model(self) -> bool:
        return self.name == MODEL

    def __getattr__(self, function: str) -> Callable[..., Any]:
        if function.startswith("_"):
            raise AttributeError(function)
        if self.is_model:
            return getattr(model, function)
        return functools.partial(getattr(native, function), kernel=self.name.removeprefix("c-"))
