"""The types and limits that the shlo_ref functions take, and the inputs on which their source is undefined."""

import math

import numpy as np
import pytest

import ascend_sim as sim

INT32_MIN, INT32_MAX = -(2**31), 2**31 - 1
EXPRESSED = ("float32", "float16", "bfloat16")
STORAGE = {"int4": (-8, 7), "int8": (-128, 127), "int16": (-32768, 32767), "int32": (INT32_MIN, INT32_MAX)}
NOT_EXPRESSED = ("float64", "float8_e4m3fn", "int32")
NOT_STORAGE = ("uint8", "uint16", "uint32", "int64", "float32")


def array(value, dtype):
    return np.array(value, sim.dtype(dtype))


def quantize(expressed="float32", storage="int8", values=(0,), zero=0, factor=1, **changes):
    inputs = {"x": array(values, expressed), "zero_point": array(zero, storage), "scale_inv": array(factor, expressed)}
    return sim.shlo.quantize(**inputs | {"dtype": storage} | changes)


def dequantize(expressed="float32", storage="int8", values=(0,), zero=0, **changes):
    inputs = {"x": array(values, storage), "zero_point": array(zero, storage), "scale": array(1, expressed)}
    return sim.shlo.dequantize(**inputs | changes)


@pytest.mark.parametrize("storage", STORAGE)
@pytest.mark.parametrize("expressed", EXPRESSED)
def test_all_twelve_type_pairs_are_accepted(expressed, storage):
    assert quantize(expressed, storage).dtype == sim.dtype(storage)
    assert dequantize(expressed, storage).dtype == sim.dtype(expressed)


@pytest.mark.parametrize(
    ("function", "change", "message"),
    [
        *((quantize, {"expressed": dtype}, "^the dtype of x ") for dtype in NOT_EXPRESSED),
        *((quantize, {"storage": dtype}, "^dtype ") for dtype in NOT_STORAGE),
        (quantize, {"zero_point": array(0, "int32")}, "^the dtype of zero_point "),
        (quantize, {"scale_inv": array(1, "float16")}, "^the dtype of scale_inv "),
        (quantize, {"zero_point": array([0, 0], "int8")}, "^the shape of zero_point "),
        (quantize, {"scale_inv": array([1, 1], "float32")}, "^the shape of scale_inv "),
        (quantize, {"zero_point": 0}, "^zero_point "),
        (quantize, {"scale_inv": 1.0}, "^scale_inv "),
        (quantize, {"min_value": 0.5}, "^min_value "),
        (quantize, {"max_value": "7"}, "^max_value "),
        (quantize, {"on_undefined": "ignore"}, "^on_undefined "),
        *((dequantize, {"expressed": dtype}, "^the dtype of scale ") for dtype in NOT_EXPRESSED),
        *((dequantize, {"storage": dtype}, "^the dtype of x ") for dtype in NOT_STORAGE),
        (dequantize, {"zero_point": array(0, "int32")}, "^the dtype of zero_point "),
        (dequantize, {"zero_point": array([0, 0], "int8")}, "^the shape of zero_point "),
        (dequantize, {"scale": array([1, 1], "float32")}, "^the shape of scale "),
        (dequantize, {"zero_point": 0}, "^zero_point "),
        (dequantize, {"scale": 1.0}, "^scale "),
        (dequantize, {"on_undefined": "ignore"}, "^on_undefined "),
    ],
)
def test_a_bad_argument_is_named(function, change, message):
    with pytest.raises(sim.InvalidArgument, match=message):
        function(**change)


@pytest.mark.parametrize("name", ["min_value", "max_value"])
@pytest.mark.parametrize("storage", STORAGE)
def test_a_limit_must_fit_the_storage_type(storage, name):
    low, high = STORAGE[storage]
    for value in (low, high):
        assert quantize(storage=storage, values=[], **{name: value}).shape == (0,)
    for value in (low - 1, high + 1):
        with pytest.raises(sim.InvalidArgument, match=f"^{name} is {value};"):
            quantize(storage=storage, values=[], **{name: value})


@pytest.mark.parametrize("on_undefined", ["raise", "x86"])
def test_the_limits_may_meet_but_not_cross(on_undefined):
    assert quantize(min_value=3, max_value=3, on_undefined=on_undefined).tolist() == [3]
    with pytest.raises(sim.InvalidArgument, match=r"^min_value .*max_value"):
        quantize(min_value=4, max_value=3, on_undefined=on_undefined)


@pytest.mark.parametrize(
    ("expressed", "storage", "zero", "factor", "defined", "y", "undefined", "x86"),
    [
        # A NaN reaches the conversion.
        *((e, s, 5, 1, 1, 6, math.nan, 5) for e in EXPRESSED for s in ("int4", "int8", "int16")),
        *((e, "int32", 0, 1, 1, 1, math.nan, INT32_MIN) for e in EXPRESSED),
        ("float32", "int8", 5, 0, 1, 5, math.inf, 5),
        ("float32", "int8", 0, math.inf, 1, 127, 0, 0),
        # The limit, rounded to the expressed type, does not fit the container.
        ("float16", "int16", 0, 1, 32752, 32752, 32768, -32768),
        ("bfloat16", "int16", 0, 1, 32640, 32640, 32768, -32768),
        ("float32", "int32", 0, 1, 2**31 - 128, 2**31 - 128, 2**31, INT32_MIN),
        ("bfloat16", "int32", 0, 1, 2**31 - 2**23, 2**31 - 2**23, 2**31, INT32_MIN),
        ("float16", "int32", 0, 1, 65504, 65504, math.inf, INT32_MIN),
        ("float16", "int32", 0, 1, -65504, -65504, -math.inf, INT32_MIN),
        # Adding the zero point overflows.
        ("float32", "int32", INT32_MAX - 1, 1, 1, INT32_MAX, 2, INT32_MIN),
        ("float32", "int32", INT32_MIN + 1, 1, -1, INT32_MIN, -2, INT32_MAX),
    ],
)
def test_quantize_names_the_first_undefined_element(
    expressed, storage, zero, factor, defined, y, undefined, x86, backend
):
    def run(*values, **attrs):
        return quantize(expressed, storage, values, zero, factor, backend=backend, **attrs).tolist()

    assert run(defined) == [y]
    with pytest.raises(sim.InvalidArgument, match=r"x\[1\] is undefined"):
        run(defined, undefined, undefined)
    assert run(defined, undefined, on_undefined="x86") == [y, x86]


def test_a_nan_scale_inv_is_undefined(backend):
    with pytest.raises(sim.InvalidArgument, match=r"x\[0, 0\] is undefined"):
        quantize(values=[[1, 2]], factor=math.nan, backend=backend)


@pytest.mark.parametrize(
    ("expressed", "storage", "x", "change", "y"),
    [
        ("float32", "int16", math.inf, {}, 32767),
        ("float16", "int16", -math.inf, {}, -32768),
        ("float16", "int16", math.inf, {"max_value": 32752}, 32752),
        ("float32", "int32", -math.inf, {}, INT32_MIN),
        ("bfloat16", "int32", -math.inf, {}, INT32_MIN),
        ("float32", "int8", 123, {"zero": 5}, -128),
        ("float32", "int16", 32767, {"zero": 1}, -32768),
    ],
)
def test_saturation_at_a_limit_that_fits_and_narrow_wrapping_are_defined(expressed, storage, x, change, y, backend):
    assert quantize(expressed, storage, [x], backend=backend, **change).tolist() == [y]


@pytest.mark.parametrize(
    ("zero", "defined", "undefined", "y"),
    [(-1, INT32_MAX - 1, INT32_MAX, 2.0**31), (1, INT32_MIN + 1, INT32_MIN, -(2.0**31))],
)
def test_dequantize_names_the_first_difference_that_overflows(zero, defined, undefined, y, backend):
    def run(*values, **attrs):
        return dequantize("float32", "int32", values, zero, backend=backend, **attrs).tolist()

    assert run(defined) == [y]
    with pytest.raises(sim.InvalidArgument, match=r"x\[1\] is undefined"):
        run(defined, undefined, undefined)
    assert run(defined, undefined, on_undefined="x86") == [y, -y]
