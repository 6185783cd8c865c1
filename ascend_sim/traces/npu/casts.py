"""The cast kernel, which takes some pairs of types in two steps."""

from dataclasses import replace

import numpy as np

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.calls.call import Tensors
from ascend_sim.calls.quantizers import is_arch35
from ascend_sim.chips.chip import Chip
from ascend_sim.numbers import formats as f
from ascend_sim.numbers.dtypes import Array, codes_of, format_of
from ascend_sim.numbers.formats import Format
from ascend_sim.numbers.values import decode
from ascend_sim.operators import bind
from ascend_sim.traces.npu.call import Function, NpuCall
from ascend_sim.traces.npu.carriers import (
    FLOAT8,
    SIXTEEN_BITS,
    Dtype,
    Tensor,
    carried,
    format_numbered,
    label,
    uncarried,
)


class _Cast(NpuCall):
    """The kernel leaves saturation as it finds it, so either setting is right."""

    def returned(self, name: str, output: Array) -> Array:
        return carried(name, output, f.UINT8 if format_of(output).is_packed else None)

    def judged(self, chip: Chip, got: Tensors) -> tuple[NpuCall, Tensors]:
        x, y, target = self.inputs["x"], got["y"], self.attrs["dtype"]
        assert x is not None
        if (format_of(y), y.shape) != (target, x.shape):
            return self, got
        if not target.is_float:
            values, (low, high) = np.trunc(decode(codes_of(x), format_of(x))), target.integer_range
            inside = (values >= low) & (values < high + 1)
            return (self, got) if inside.all() else (replace(self, inputs={"x": x[inside]}), {"y": y[inside]})

        def misses(call: NpuCall) -> int:
            return int(np.count_nonzero(call.bound(chip).run()["y"] != codes_of(y)))

        saturating, plain_misses = replace(self, attrs=self.attrs | {"saturate": True}), misses(self)
        return saturating if plain_misses and misses(saturating) < plain_misses else self, got


def npu_dtype_cast(chip: Chip, /, self: Tensor, dtype: Dtype, input_dtype: Dtype | None = None) -> NpuCall:
    """Another type: to nearest, or toward zero for an integer. Only an integer saturates."""
    x, target = uncarried("self", self, label("input", input_dtype)), format_numbered("dtype", dtype)
    if target == format_of(x):
        raise InvalidArgument(f"dtype is {target}, which self has already; allowed: another type, as a copy is no cast")
    if target in FLOAT8:
        x = widened(chip, x)
    elif target == f.E2M1 and format_of(x) in (f.FLOAT32, f.FLOAT16):
        x = _cast(chip, widened(chip, x), f.BFLOAT16)
    mode = "trunc" if format_of(x).is_float and not target.is_float else None
    unconfirmed = "" if is_arch35(chip) else "this chip's cast kernel is not public"
    return _Cast("cast", {"x": x}, {"dtype": target, "round_mode": mode, "saturate": not target.is_float}, unconfirmed)


def widened(chip: Chip, x: Array) -> Array:
    """16-bit floats as float32, and any other type as it is."""
    return _cast(chip, x, f.FLOAT32) if format_of(x) in SIXTEEN_BITS else x


def _cast(chip: Chip, x: Array, target: Format) -> Array:
    return bind("cast", {"x": x}, {"dtype": target, "saturate": False}, chip).results(None)[0]


FUNCTIONS = (Function(npu_dtype_cast, ("cast",)),)
