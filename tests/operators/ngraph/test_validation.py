"""The types, axes and shapes that the nGraph functions take, and the inputs on which their source is undefined."""

import math

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.operators import bind

INT32_MIN, INT32_MAX = -(2**31), 2**31 - 1
ROUND_MODES = (
    "ROUND_NEAREST_TOWARD_INFINITY",
    "ROUND_NEAREST_TOWARD_ZERO",
    "ROUND_NEAREST_UPWARD",
    "ROUND_NEAREST_DOWNWARD",
    "ROUND_NEAREST_TOWARD_EVEN",
    "ROUND_TOWARD_INFINITY",
    "ROUND_TOWARD_ZERO",
    "ROUND_UP",
    "ROUND_DOWN",
)


def array(value, dtype):
    return np.array(value, sim.dtype(dtype))


def quantize(real="float32", quantized="int8", values=(0,), factor=1, zero=0, **changes):
    inputs = {"x": array(values, real), "scale": array(factor, real), "zero_point": array(zero, quantized)}
    return sim.ngraph.quantize(**inputs | {"axes": [], "round_mode": "ROUND_TOWARD_ZERO"} | changes)


def dequantize(real="float32", quantized="int8", values=(0,), factor=1, zero=0, **changes):
    inputs = {"x": array(values, quantized), "scale": array(factor, real), "zero_point": array(zero, quantized)}
    return sim.ngraph.dequantize(**inputs | {"axes": []} | changes)


in_both_directions = pytest.mark.parametrize("function", [quantize, dequantize])


@pytest.mark.parametrize("quantized", ["int8", "uint8", "int32"])
@pytest.mark.parametrize("real", ["float32", "float64"])
def test_all_six_type_pairs_are_accepted(real, quantized):
    assert quantize(real, quantized).dtype == quantized
    assert dequantize(real, quantized).dtype == real


@in_both_directions
@pytest.mark.parametrize(
    ("change", "message"),
    [
        *(({"real": dtype}, "^the dtype of scale ") for dtype in ("int32", "float8_e4m3fn")),
        *(
            ({"quantized": dtype}, "^the dtype of zero_point ")
            for dtype in ("int4", "int16", "uint16", "uint32", "int64", "float32")
        ),
        *(({"x": array([0], dtype)}, "^the dtype of x ") for dtype in ("float64", "uint8", "int32")),
        ({"scale": 1.0}, "^scale "),
        ({"zero_point": 0}, "^zero_point "),
        ({"zero_point": None}, "input zero_point"),
        ({"on_undefined": "ignore"}, "^on_undefined "),
    ],
)
def test_a_bad_argument_is_named(function, change, message):
    with pytest.raises(sim.InvalidArgument, match=message):
        function(**change)


@in_both_directions
@pytest.mark.parametrize(
    ("x", "axes", "parameters"),
    [
        ((), [], ()),
        ((3, 4, 5), [], ()),
        ((3, 4, 5), [0], (3,)),
        ((3, 4, 5), [2], (5,)),
        ((3, 4, 5), {0, 2}, (3, 5)),
        ((3, 4, 5), (2, 0), (3, 5)),
        ((3, 4, 5), [2, 0, 2], (3, 5)),
        ((3, 4, 5), [0, 1, 2], (3, 4, 5)),
        ((0, 4), [0], (0,)),
        ((0, 4), [1], (4,)),
    ],
    ids=str,
)
def test_parameters_have_the_sizes_of_x_on_a_set_of_axes(function, x, axes, parameters):
    assert function(values=np.zeros(x), factor=np.ones(parameters), zero=np.zeros(parameters), axes=axes).shape == x


@in_both_directions
@pytest.mark.parametrize(
    ("x", "axes"),
    [((), [0]), *(((1, 1, 1), axes) for axes in ([3], [-1], [0, 3], [-1, 0], [0.0], ["0"], 0, None))],
    ids=str,
)
def test_bad_axes_are_refused(function, x, axes):
    with pytest.raises(sim.InvalidArgument, match=r"^axes "):
        function(values=np.zeros(x), factor=[1], zero=[0], axes=axes)


@in_both_directions
@pytest.mark.parametrize("culprit", ["scale", "zero_point"])
@pytest.mark.parametrize(
    ("axes", "right", "wrong"),
    [
        ([], (), (1,)),
        ([1], (4,), ()),
        ([1], (4,), (1,)),
        ([1], (4,), (3,)),
        ([1], (4,), (1, 4, 1)),
        ([1, 1], (4,), (4, 4)),
        ([2, 0], (3, 5), (5, 3)),
        ([0, 2], (3, 5), (3, 1)),
        ([0, 2], (3, 5), (15,)),
    ],
    ids=str,
)
def test_parameters_are_never_broadcast_or_reshaped(function, culprit, axes, right, wrong):
    scale, zero_point = (wrong, right) if culprit == "scale" else (right, wrong)
    with pytest.raises(sim.InvalidArgument, match=f"^the shape of {culprit} "):
        function(values=np.zeros((3, 4, 5)), factor=np.ones(scale), zero=np.zeros(zero_point), axes=axes)


@pytest.mark.parametrize("round_mode", ROUND_MODES)
def test_the_nine_round_modes_are_accepted(round_mode):
    assert quantize(values=[3], round_mode=round_mode).tolist() == [3]


@pytest.mark.parametrize("round_mode", ["rint", "ROUND_NEAREST", "round_up", "", None], ids=repr)
def test_other_round_modes_are_refused(round_mode):
    with pytest.raises(sim.InvalidArgument, match=r"^round_mode "):
        quantize(round_mode=round_mode)


def test_round_mode_has_no_default():
    inputs = {"x": np.float32(0), "scale": np.float32(1), "zero_point": np.int8(0)}
    with pytest.raises(sim.InvalidArgument, match="attribute round_mode"):
        bind("ngraph.quantize", inputs, {"axes": []})


@pytest.mark.parametrize(("scale", "y"), [(0, 127), (-1, -2), (math.inf, 0)])
def test_the_values_of_scale_are_not_checked(scale, y, backend):
    assert quantize(values=[2], factor=scale, backend=backend).tolist() == [y]
    assert dequantize(values=[2], factor=scale, backend=backend).tolist() == [2 * scale]


@pytest.mark.parametrize(("x", "scale"), [(math.nan, 1), (1, math.nan), (0, 0), (math.inf, math.inf)])
@pytest.mark.parametrize(("quantized", "x86"), [("int8", 0), ("uint8", 0), ("int32", INT32_MIN)])
@pytest.mark.parametrize("real", ["float32", "float64"])
def test_a_nan_quotient_is_undefined(real, quantized, x86, x, scale, backend):
    def run(**attrs):
        return quantize(real, quantized, [[1, x, x]], [1, scale, scale], [5] * 3, axes=[1], backend=backend, **attrs)

    with pytest.raises(sim.InvalidArgument, match=r"x\[0, 1\] is undefined"):
        run()
    assert run(on_undefined="x86").tolist() == [[6, x86, x86]]


@pytest.mark.parametrize(
    ("zero", "defined", "undefined"),
    [(0, 2**31 - 128, 2**31), (0, 2**31 - 128, math.inf), (128, 2**31 - 256, 2**31 - 128)],
)
def test_positive_saturation_from_float32_to_int32_is_undefined(zero, defined, undefined, backend):
    def run(*values, **attrs):
        return quantize("float32", "int32", values, zero=zero, backend=backend, **attrs).tolist()

    assert run(defined) == [2**31 - 128]
    with pytest.raises(sim.InvalidArgument, match=r"x\[1\] is undefined"):
        run(defined, undefined, undefined)
    assert run(undefined, on_undefined="x86") == [INT32_MAX]


@pytest.mark.parametrize(
    ("real", "x", "y"),
    [
        ("float32", -math.inf, INT32_MIN),
        ("float64", -math.inf, INT32_MIN),
        ("float64", 2**31, INT32_MAX),
        ("float64", math.inf, INT32_MAX),
    ],
)
def test_all_other_saturation_to_int32_is_defined(real, x, y, backend):
    assert quantize(real, "int32", [x], backend=backend).tolist() == [y]


@pytest.mark.parametrize(
    ("zero", "defined", "y", "undefined", "x86"),
    [(-1, INT32_MAX - 1, INT32_MAX, INT32_MAX, INT32_MIN), (1, INT32_MIN + 1, INT32_MIN, INT32_MIN, INT32_MAX)],
)
def test_dequantize_names_the_first_difference_that_overflows(zero, defined, y, undefined, x86, backend):
    def run(*values, **attrs):
        return dequantize("float64", "int32", values, zero=zero, backend=backend, **attrs).tolist()

    assert run(defined) == [y]
    with pytest.raises(sim.InvalidArgument, match=r"x\[1\] is undefined"):
        run(defined, undefined, undefined)
    assert run(defined, undefined, on_undefined="x86") == [y, x86]
