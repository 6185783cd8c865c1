"""Choosing between the NumPy model and the C kernels."""

import functools

from ascend_sim.base.errors import not_one_of
from ascend_sim.native._c_ref import lib

MODEL = "numpy"


def backends() -> list[str]:
    """The backends that this host can run, slowest first. All give the same bits."""
    return list(_kernels())


def backend_named(name: str | None) -> str:
    """None stands for the fastest."""
    usable = backends()
    if name is None:
        return usable[-1]
    if not isinstance(name, str) or name not in usable:
        raise not_one_of("backend", name, usable, "on this host")
    return name


def kernel_of(backend: str | None) -> int | None:
    """The C's number for a backend's kernel, and None for the NumPy model."""
    return _kernels()[backend_named(backend)]


@functools.cache
def _kernels() -> dict[str, int | None]:
    built = {"c-portable": lib.ASIM_KERNEL_PORTABLE, "c-avx2": lib.ASIM_KERNEL_AVX2, "c-avx512": lib.ASIM_KERNEL_AVX512}
    return {MODEL: None} | {name: kernel for name, kernel in built.items() if lib.asim_has_kernel(kernel)}
