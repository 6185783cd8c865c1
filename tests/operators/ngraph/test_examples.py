"""Worked examples of nGraph's reference quantizer, defects included."""

import numpy as np
import pytest

import ascend_sim as sim
from tests.operators.bits import F32, F64, INF, NAN, assert_bits, tensor

I8, U8, I32 = "int8", "uint8", "int32"
INT32_MIN, INT32_MAX = -(2**31), 2**31 - 1
EVEN = "ROUND_NEAREST_TOWARD_EVEN"

SAMPLES = [2.5, -2.5, 3.5, 2.25, -2.25, 0.5 - 2**-25, 2**-25 - 0.5, 8388609.0, -8388609.0]
ROUNDED = {
    "ROUND_NEAREST_TOWARD_INFINITY": [3, -3, 4, 2, -2, 1, -1, 8388610, -8388610],
    "ROUND_NEAREST_TOWARD_ZERO": [2, -2, 3, 2, -2, 0, 0, 8388608, -8388608],
    "ROUND_NEAREST_UPWARD": [3, -2, 4, 2, -2, 1, 0, 8388610, -8388608],
    "ROUND_NEAREST_DOWNWARD": [2, -3, 3, 2, -2, 0, -1, 8388608, -8388610],
    "ROUND_NEAREST_TOWARD_EVEN": [2, -2, 4, 2, -2, 0, 0, 8388610, -8388608],
    "ROUND_TOWARD_INFINITY": [3, -3, 4, 3, -3, 1, -1, 8388609, -8388609],
    "ROUND_TOWARD_ZERO": [2, -2, 3, 2, -2, 0, 0, 8388609, -8388609],
    "ROUND_UP": [3, -2, 4, 3, -2, 1, 0, 8388609, -8388609],
    "ROUND_DOWN": [2, -3, 3, 2, -3, 0, -1, 8388609, -8388609],
}


def quantize(real, storage, x, scale, zero_point, mode=EVEN, axes=(), **options):
    x, scale, zero_point = tensor(x, real), tensor(scale, real), tensor(zero_point, storage)
    return sim.ngraph.quantize(x, scale, zero_point, axes=axes, round_mode=mode, **options)


def dequantize(real, storage, x, scale, zero_point, axes=(), **options):
    x, scale, zero_point = tensor(x, storage), tensor(scale, real), tensor(zero_point, storage)
    return sim.ngraph.dequantize(x, scale, zero_point, axes=axes, **options)


@pytest.mark.parametrize("mode", ROUNDED)
def test_round_modes(backend, mode):
    assert_bits(quantize(F32, I32, SAMPLES, 1.0, 0, mode, backend=backend), ROUNDED[mode], I32)


@pytest.mark.parametrize("mode", ROUNDED)
def test_float64_misrounds_only_next_to_one_half(backend, mode):
    x = [0.49999999999999994, -0.49999999999999994, 8388609.0, -8388609.0]
    assert_bits(quantize(F64, I32, x, 1.0, 0, mode, backend=backend), [*ROUNDED[mode][5:7], 8388609, -8388609], I32)


@pytest.mark.parametrize("mode", ROUNDED)
@pytest.mark.parametrize(
    ("x", "scale", "y"),
    [
        ([INF, -INF], 1.0, [127, -128]),
        ([1.0, -1.0], 0.0, [127, -128]),
        ([1.0, -1.0], INF, [0, 0]),
        ([2.0**-100, -(2.0**-100)], 2.0**100, [0, 0]),
    ],
)
def test_infinite_and_vanishing_quotients(backend, mode, x, scale, y):
    assert_bits(quantize(F32, I8, x, scale, 0, mode, backend=backend), y, I8)


@pytest.mark.parametrize(
    ("real", "storage", "x", "scale", "zero_point", "mode", "y"),
    [
        (F32, I8, 45.5, 7.0, 0, EVEN, 6),
        (F32, I8, 2.5, 1.0, 1, EVEN, 3),
        (F32, I8, 200.0, 1.0, -128, EVEN, 72),
        (F32, I8, 127.0, 1.0, 5, EVEN, 127),
        (F32, I32, 16777216.0, 1.0, 1, EVEN, 16777216),
        (F32, I32, 0.0, 1.0, 16777217, EVEN, 16777216),
        (F32, I8, 2.0**-100, 2.0**40, 0, "ROUND_UP", 1),
        (F32, I32, -INF, 1.0, 0, EVEN, INT32_MIN),
        (F64, I32, INF, 1.0, 0, EVEN, INT32_MAX),
    ],
)
def test_quantize(backend, real, storage, x, scale, zero_point, mode, y):
    assert_bits(quantize(real, storage, x, scale, zero_point, mode, backend=backend), y, storage)


@pytest.mark.parametrize(
    ("storage", "x", "scale", "zero_point", "y"),
    [
        (I8, 127, 1.0, -128, 255.0),
        (U8, 0, 1.0, 255, -255.0),
        (I32, 16777217, 3.0, 0, 50331648.0),
        (I8, 5, -1.0, 5, -0.0),
    ],
)
def test_dequantize(backend, storage, x, scale, zero_point, y):
    assert_bits(dequantize(F32, storage, x, scale, zero_point, backend=backend), y, F32)


def test_zero_times_an_infinite_scale_is_some_nan(backend):
    assert np.isnan(dequantize(F32, I8, 5, INF, 5, backend=backend))


@pytest.mark.parametrize("axes", [(0, 2), (2, 0), (0, 2, 2)])
def test_axes_are_a_set(backend, axes):
    scale = [[2.0 ** (i + k) for k in range(5)] for i in range(3)]
    zero_point = [[5 * i + k for k in range(5)] for i in range(3)]
    x = [[[j * scale[i][k] for k in range(5)] for j in range(4)] for i in range(3)]
    y = [[[j + zero_point[i][k] for k in range(5)] for j in range(4)] for i in range(3)]
    assert_bits(quantize(F32, I8, x, scale, zero_point, axes=axes, backend=backend), y, I8)
    assert_bits(dequantize(F32, I8, y, scale, zero_point, axes=axes, backend=backend), x, F32)


@pytest.mark.parametrize(
    ("storage", "scale", "zero_point", "axes"),
    [
        (I8, [1.0], [0], ()),
        (I8, [1.0], [0], (0,)),
        (I8, [1.0, 1.0], [0, 0], (-1,)),
        (I8, [1.0, 1.0], [0, 0], (1,)),
        (I8, [1.0, 1.0], 0, (0,)),
        ("int16", 1.0, 0, ()),
    ],
)
def test_refusals(backend, storage, scale, zero_point, axes):
    with pytest.raises(sim.InvalidArgument):
        quantize(F32, storage, [1.0, 2.0], scale, zero_point, axes=axes, backend=backend)


@pytest.mark.parametrize(
    ("real", "storage", "x", "scale", "zero_point", "on_x86"),
    [
        *[
            (real, storage, x, scale, 5, y)
            for real in (F32, F64)
            for storage, y in [(I8, 0), (U8, 0), (I32, INT32_MIN)]
            for x, scale in [(NAN, 1.0), (0.0, 0.0), (INF, INF)]
        ],
        (F32, I32, 2.0**31, 1.0, 0, INT32_MAX),
        (F32, I32, INF, 1.0, 0, INT32_MAX),
    ],
)
def test_undefined_quantize(backend, real, storage, x, scale, zero_point, on_x86):
    call = (real, storage, [x], scale, zero_point)
    with pytest.raises(sim.InvalidArgument, match="undefined"):
        quantize(*call, backend=backend)
    assert_bits(quantize(*call, on_undefined="x86", backend=backend), [on_x86], storage)


@pytest.mark.parametrize("real", [F32, F64])
def test_undefined_dequantize(backend, real):
    call = (real, I32, [INT32_MAX], 1.0, -1)
    with pytest.raises(sim.InvalidArgument, match="undefined"):
        dequantize(*call, backend=backend)
    assert_bits(dequantize(*call, on_undefined="x86", backend=backend), [-(2.0**31)], real)
