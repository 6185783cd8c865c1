"""The static quantizers against the worked examples, and against ml_dtypes for the 8-bit floats."""

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.operators import bind
from tests.operators.bits import BF16, E4M3, E5M2, NAN, chip, tensor

A5, A2 = "ascend950", "ascend910b"
ONE = np.float32([1])


@pytest.mark.parametrize(
    ("name", "readings", "inputs", "attrs", "y"),
    [
        *((name, {}, ([2.5, 3.5, 300, NAN], [1]), {}, [2, 4, 127, 0]) for name in (A5, A2)),
        (A5, {}, ([50], [0.1]), {"sqrt_mode": True}, [1]),
        (A2, {}, ([50], [0.1]), {"sqrt_mode": True}, [0]),
        (A5, {}, ([[50] * 2] * 2, [0.1] * 2), {"sqrt_mode": True, "axis": -2}, [0] * 4),
        (A5, {}, ([[50]] * 2, [0.1] * 2), {"sqrt_mode": True, "axis": -2}, [1] * 2),
        (A5, {}, ([35], [0.1], [-3]), {}, [0]),
        (A5, {"multiply_add": "fused"}, ([35], [0.1], [-3]), {}, [1]),
        (A5, {"quantizer_overflow": "wraps"}, ([300], [1]), {}, [0x2C]),
        (A2, {"quantizer_overflow": "wraps"}, ([300], [1]), {}, [127]),
        (A2, {}, ([2.0**-127], [2.0**127]), {}, [1]),
        (A2, {"vector_subnormals": "flushed"}, ([2.0**-127], [2.0**127]), {}, [0]),
        (A5, {}, ([1.5, -1.5], [1]), {"round_mode": "floor"}, [1, -2]),
        (A5, {}, ([1.5, -1.5], [1]), {"round_mode": "ceil"}, [2, -1]),
        (A5, {}, ([1.5, -1.5], [1]), {"round_mode": "trunc"}, [1, -1]),
        (A5, {}, ([9, -9], [1]), {"dst_type": 29}, [7, -8]),
    ],
)
def test_ascend_quant(name, readings, inputs, attrs, y, backend):
    got = sim.ascend_quant_v2(*map(np.float32, inputs), **attrs, chip=chip(name, **readings), backend=backend)
    assert sim.values(got).ravel().tolist() == y


@pytest.mark.parametrize("name", [A5, A2])
def test_quantize(name, backend):
    options = {"dtype": "uint8", "chip": name, "backend": backend}
    assert sim.quantize(np.float32([1, -1, 0]), 0 * ONE, np.uint8([5]), **options).tolist() == [255, 0, 0]
    assert sim.quantize(ONE * 2.0**-127, ONE * 2.0**-126, **options | {"dtype": "int8"}).tolist() == [0]
    assert sim.quantize(ONE * 3 * 2.0**-128, ONE * 2.0**-126, **options).tolist() == [name == A2]


@pytest.mark.parametrize(("dtype", "largest"), [(E4M3, 448), (E5M2, 57344)])
def test_every_finite_float16_against_ml_dtypes(dtype, largest):
    x = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    x, scale = x[np.isfinite(x)], np.float16([1.7])
    expected = np.clip(np.float32(x) * np.float32(scale), -largest, largest).astype(sim.dtype(dtype))
    assert sim.ascend_quant_v2(x, scale, dst_type=dtype).tobytes() == expected.tobytes()


@pytest.mark.parametrize("shape", [(2, 2), (3, 7), (13, 5), (2, 61, 3)])
def test_every_piece_of_a_call_by_row_is_by_row(shape):
    inputs = {"x": np.full(shape, 50, np.float32), "scale": np.full(shape[-2], 0.1, np.float32)}
    call = bind("ascend_quant_v2", inputs, {"sqrt_mode": True, "axis": -2})
    for elements in range(1, 40, 3):
        assert not call.assemble(call.pieces(elements), lambda piece: piece.run())["y"].any()


X = np.ones((2, 3, 4), np.float32)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": np.int8(X)}, "dtype of x"),
        ({"x": X[:0]}, "shape of x"),
        ({"x": X[..., :3], "dst_type": 29}, "even last dimension"),
        ({"scale": np.float16([1])}, "dtype of scale"),
        ({"scale": ONE.repeat(3)}, "shape of scale"),
        ({"scale": X[0, :1]}, "shape of scale"),
        ({"offset": ONE.repeat(4)}, "shape of offset"),
        ({"axis": 0}, "axis"),
        ({"round_mode": "hybrid"}, "round_mode"),
        ({"round_mode": "floor", "dst_type": 36}, "round_mode"),
        ({"dst_type": 34, "chip": A2}, "dst_type"),
    ],
)
def test_ascend_quant_refuses(arguments, message):
    with pytest.raises(sim.InvalidArgument, match=message):
        sim.ascend_quant_v2(**{"x": X, "scale": ONE} | arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"dtype": "int4"}, "dtype"),
        ({"dtype": E5M2, "chip": A2}, "dtype"),
        ({"scales": tensor([1.0], BF16)}, "dtype of x"),
        ({"zero_points": ONE, "chip": A2}, "dtype of zero_points"),
        ({"zero_points": np.float16([1])}, "dtype of zero_points"),
        ({"scales": ONE.repeat(4)}, "shape of scales"),
        ({"scales": ONE.repeat(4), "axis": 3}, "axis"),
    ],
)
def test_quantize_refuses(arguments, message):
    with pytest.raises(sim.InvalidArgument, match=message):
        sim.quantize(**{"x": X, "scales": ONE, "dtype": "int8"} | arguments)


def test_one_scale_needs_no_valid_axis():
    assert sim.quantize(ONE, ONE, dtype="int8", axis=7).tolist() == [1]
