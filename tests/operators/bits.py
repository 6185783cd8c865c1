"""Helpers for the worked examples, whose expected values never come from the model.

One notation serves every table. For a float type, a Python int is a bit pattern and a Python float is a value:
0x3C00 and 1.0 are the same float16. For an integer type, an int is its value. HiFloat8 takes bit patterns only.
"""

import math

import numpy as np

import ascend_sim as sim

INF, NAN = math.inf, math.nan
F64, F32, F16, BF16 = "float64", "float32", "float16", "bfloat16"
E4M3, E5M2, HIF8 = "float8_e4m3fn", "float8_e5m2", "hifloat8"


def _code(item, name):
    dtype = sim.dtype(name)
    if "int" in name:
        width = 4 if name == "int4" else 8 * dtype.itemsize
        low = 0 if name.startswith("u") else -(1 << width - 1)
        assert low <= item < low + (1 << width), f"{item} is no {name}"
        return item % (1 << width)
    if isinstance(item, int):
        return item
    value = np.array(item).astype(dtype)
    assert math.isnan(item) or float(value) == item, f"{item} is no {name}"
    return int(value.view(f"u{dtype.itemsize}"))


def tensor(items, name):
    """An array of type `name` from a scalar or nested lists. A value that the type cannot hold is a typo."""
    items, dtype = np.array(items, dtype=object), sim.dtype(name)
    codes = np.array([_code(item, name) for item in items.flat], f"u{dtype.itemsize}")
    return codes.reshape(items.shape).view(dtype)


def hex_codes(array):
    codes = array.view(f"u{array.dtype.itemsize}")
    if array.dtype == sim.dtype("int4"):
        codes = codes & 0xF
    return [hex(code) for code in codes.ravel().tolist()]


def assert_bits(got, items, name):
    """`got` has the type, the shape and the bits of `tensor(items, name)`."""
    expected = tensor(items, name)
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape), f"got {got.dtype} of shape {got.shape}"
    assert hex_codes(got) == hex_codes(expected), f"got {hex_codes(got)}, expected {hex_codes(expected)}"


def f32(value):
    """The float32 nearest to `value`."""
    return float(np.float32(value))


def word(scale, offset=0, signed=True):
    """A Fixpipe scale word. All 32 bits of the scale go in, and `offset` may be a value or a 9-bit field."""
    return _code(scale, F32) | (offset % 512) << 37 | signed << 46


def chip(name="ascend950", **readings):
    return sim.load_chip(name).with_readings(**readings)
