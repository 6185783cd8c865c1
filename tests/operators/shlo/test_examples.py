"""Worked examples of TensorFlow Lite's shlo_ref quantizer, defects included."""

import numpy as np
import pytest

import ascend_sim as sim
from tests.operators.bits import BF16, F16, F32, INF, NAN, assert_bits, tensor

I4, I8, I16, I32 = "int4", "int8", "int16", "int32"
INT32_MIN, INT32_MAX = -(2**31), 2**31 - 1


def quantize(real, storage, x, zero_point, scale_inv, **options):
    x, zero_point, scale_inv = tensor(x, real), tensor(zero_point, storage), tensor(scale_inv, real)
    return sim.shlo.quantize(x, zero_point, scale_inv, dtype=storage, **options)


def dequantize(real, storage, x, zero_point, scale, **options):
    return sim.shlo.dequantize(tensor(x, storage), tensor(zero_point, storage), tensor(scale, real), **options)


@pytest.mark.parametrize("real", [F32, F16, BF16])
@pytest.mark.parametrize(
    ("storage", "zero_point", "scale_inv", "x", "y", "limits"),
    [
        # The clamp comes before the zero point.
        (I8, -128, 1.0, [200.0, 255.0], [-1, -1], {}),
        (I8, 5, 1.0, [-200.0], [-123], {}),
        (I4, 5, 1.0, [-100.0], [-3], {}),
        (I4, -5, 1.0, [100.0], [2], {}),
        # Adding the zero point wraps, except in int4's roomy container.
        (I8, 5, 1.0, [122.0, 123.0, 127.0, 1000.0], [127, -128, -124, -124], {}),
        (I8, -5, 1.0, [-123.0, -128.0, -200.0], [-128, 123, 123], {}),
        (I8, 5, 1.0, [127.0], [-124], {"min_value": -127, "max_value": 127}),
        (I4, 5, 1.0, [100.0], [7], {}),
        # The half has the sign of x.
        (I8, 0, -2.0, [1.0, 0.0, -0.0], [-1, 0, 0], {}),
        (I8, 0, 0.0, [100.0, -100.0], [0, 0], {}),
        (I8, 0, 32768.0, [INF, -INF, 32768.0], [127, -128, 127], {}),
    ],
)
def test_quirks_of_every_expressed_type(backend, real, storage, zero_point, scale_inv, x, y, limits):
    assert_bits(quantize(real, storage, x, zero_point, scale_inv, backend=backend, **limits), y, storage)


@pytest.mark.parametrize(
    ("real", "x", "y"),
    [
        (F32, [0.5 - 2**-25, 8388609.0, 16777215.0], [1, 8388610, 16777216]),
        (F16, [0.5 - 2**-12, 1025.0, 2047.0], [1, 1026, 2048]),
        (BF16, [0.5 - 2**-9, 129.0, 255.0], [1, 130, 256]),
    ],
)
@pytest.mark.parametrize("sign", [1, -1])
def test_adding_the_half_rounds(backend, real, x, y, sign):
    got = quantize(real, I32, [sign * value for value in x], 0, 1.0, backend=backend)
    assert_bits(got, [sign * value for value in y], I32)


@pytest.mark.parametrize(
    ("real", "storage", "zero_point", "scale_inv", "x", "y", "limits"),
    [
        (F32, I16, 1, 1.0, [32767.0, 40000.0], [-32768, -32768], {}),
        # Limits are rounded to the expressed type.
        (BF16, I16, 0, 1.0, [2048.0], [1000], {"max_value": 1001}),
        (BF16, I16, 0, 1.0, [2048.0], [1003], {"max_value": 1003}),
        # A fused multiply-add, or excess precision, would change these.
        (F32, I32, 0, 1.5, [5592407.0], [8388610], {}),
        (F32, I32, 0, float.fromhex("0x1.fffffap-2"), [float.fromhex("0x1.000002p0")], [1], {}),
        (F16, I16, 0, 1.5, [683.0], [1024], {}),
    ],
)
def test_quirks_of_one_expressed_type(backend, real, storage, zero_point, scale_inv, x, y, limits):
    assert_bits(quantize(real, storage, x, zero_point, scale_inv, backend=backend, **limits), y, storage)


@pytest.mark.parametrize(
    ("real", "storage", "x", "zero_point", "scale", "y"),
    [
        (F32, I4, 7, -8, 1.0, 15.0),
        (F32, I8, 127, -128, 1.0, 255.0),
        (F32, I16, 32767, -32768, 1.0, 65535.0),
        (BF16, I16, 257, 0, 3.0, 768.0),
        (F32, I32, 16777217, 0, 3.0, 50331648.0),
        (BF16, I32, 16842753, 0, 1.0, 16777216.0),
        (F16, I16, 32767, -32768, 2.0**-8, INF),
        (F16, I32, 65519, 0, 1.0, 65504.0),
        (F16, I32, 65520, 0, 0.5, INF),
        (F32, I8, 5, 5, -1.0, -0.0),
        (F16, I8, 3, 0, 2.0**-24, 0x0003),
        (F16, I8, 2, 0, 32768.0, INF),
    ],
)
def test_dequantize(backend, real, storage, x, zero_point, scale, y):
    assert_bits(dequantize(real, storage, [x], zero_point, scale, backend=backend), [y], real)


def test_an_infinite_difference_times_zero_is_some_nan(backend):
    y = dequantize(F16, I16, [32767], -32768, 0.0, backend=backend)
    assert y.dtype == F16
    assert np.isnan(y).all()


@pytest.mark.parametrize(
    ("real", "storage", "x", "zero_point", "scale_inv", "limits", "on_x86"),
    [
        *[(real, storage, NAN, 5, 1.0, {}, 5) for real in (F32, F16, BF16) for storage in (I4, I8, I16)],
        (F32, I8, 1.0, 5, NAN, {}, 5),
        (F32, I8, 0.0, 5, INF, {}, 5),
        (F32, I8, NAN, 5, 1.0, {"max_value": 3}, 3),
        (F32, I32, NAN, 0, 1.0, {}, INT32_MIN),
        *[(real, I16, 40960.0, 0, 1.0, {}, -32768) for real in (F16, BF16)],
        *[(real, I32, 2.0**31, 0, 1.0, {}, INT32_MIN) for real in (F32, BF16)],
        *[(F16, I32, x, 0, 1.0, {}, INT32_MIN) for x in (INF, -INF)],
        (F32, I32, 1.0, INT32_MAX, 1.0, {}, INT32_MIN),
        (F32, I32, -1.0, INT32_MIN, 1.0, {}, INT32_MAX),
    ],
)
def test_undefined_quantize(backend, real, storage, x, zero_point, scale_inv, limits, on_x86):
    call = (real, storage, [x], zero_point, scale_inv)
    with pytest.raises(sim.InvalidArgument, match="undefined"):
        quantize(*call, backend=backend, **limits)
    assert_bits(quantize(*call, on_undefined="x86", backend=backend, **limits), [on_x86], storage)


def test_undefined_dequantize(backend):
    call = (F32, I32, [INT32_MAX], -1, 1.0)
    with pytest.raises(sim.InvalidArgument, match="undefined"):
        dequantize(*call, backend=backend)
    assert_bits(dequantize(*call, on_undefined="x86", backend=backend), [-(2.0**31)], F32)


@pytest.mark.parametrize("options", [{}, {"on_undefined": "x86"}])
def test_crossed_limits_have_no_recorded_result(backend, options):
    with pytest.raises(sim.InvalidArgument, match="min_value"):
        quantize(F32, I8, [0.0], 0, 1.0, min_value=1, max_value=0, backend=backend, **options)
