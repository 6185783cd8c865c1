"""The inner loops of random stimulus, which are in C for speed."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ascend_sim.native._c_ref import ffi
from ascend_sim.numbers.dtypes import Array


def mapped(loop: Any, source: Array, dtype: DTypeLike, *arguments: object) -> Array:
    """What a loop of c_ref/src/drawing.h makes of each 64-bit element. Arrays among the arguments become pointers."""
    if source.itemsize != 8:
        raise TypeError(f"the elements must have 64 bits, not {source.dtype}")
    results = np.empty(source.shape, dtype)
    pointers = (_pointer(each) if isinstance(each, np.ndarray) else each for each in arguments)
    buffers = [_pointer(np.asarray(source)), ffi.from_buffer(results), *pointers]  # which keep any copies alive
    loop(source.size, *(ffi.cast("void *", each) if isinstance(each, ffi.CData) else each for each in buffers))
    return results


def _pointer(array: Array) -> Any:
    return ffi.from_buffer(array if array.flags.c_contiguous and array.flags.aligned else array.copy())
