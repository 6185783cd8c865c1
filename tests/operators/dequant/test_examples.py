"""The dequantizers against the worked examples."""

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.operators import bind
from tests.operators.bits import BF16, E4M3, F16, assert_bits, chip, tensor

A2 = "ascend910b"
ONE, X = np.float32([1]), np.ones((2, 4), np.int8)


@pytest.mark.parametrize("name", ["ascend950", A2])
def test_worked_examples(name, backend):
    options = {"chip": name, "backend": backend}
    y = sim.ascend_anti_quant_v2(np.int8([1, 2, 3, 4]), 2 * ONE, 2 * ONE, **options)
    assert_bits(y, [0x4600, 0x4800, 0x4900, 0x4A00], F16)
    y = sim.dequant_bias(np.int32([[1000]]), np.float32([0.01]), ONE / 2, np.int32([24]), output_dtype=1, **options)
    assert_bits(y, [[0x451F]], F16)
    y = sim.dequant_bias(np.int32([[2**31 - 1]]), ONE * 2.0**-31, None, np.int32([1]), output_dtype=1, **options)
    assert_bits(y, [[-1.0]], F16)
    for reading, code in (("inf", 0x7C00), ("saturates", 0x7BFF)):
        options["chip"] = chip(name, dequantizer_overflow=reading)
        assert_bits(sim.ascend_anti_quant_v2(np.int8([66]), 1000 * ONE, **options), [code], F16)


def test_a_vector_runs_along_the_columns_of_a_square_but_not_of_a_square_piece():
    scale = np.float32([1, 2, 3, 4])
    assert sim.ascend_anti_quant_v2(np.ones((4, 4), np.int8), scale).tolist() == [[1, 2, 3, 4]] * 4
    call = bind("ascend_anti_quant_v2", {"x": X.T, "scale": scale}, {})
    y = call.assemble(call.pieces(4), lambda piece: piece.run())["y"]
    assert y.view(np.float16).tolist() == [[1, 1], [2, 2], [3, 3], [4, 4]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": np.uint8(X)}, "dtype of x"),
        ({"x": X.view(sim.dtype(E4M3)), "chip": A2}, "dtype of x"),
        ({"x": X.view(sim.dtype(E4M3)), "sqrt_mode": True}, "sqrt_mode"),
        ({"x": X.view(sim.dtype(E4M3)), "scale": tensor([1.0], BF16)}, "dtype of scale"),
        ({"x": tensor([1, 2, 3], "int4")}, "even last dimension"),
        ({"scale": ONE.repeat(2), "chip": A2}, "shape of scale"),
        ({"scale": np.float32(X)}, "shape of scale"),
        ({"offset": tensor([1.0], BF16)}, "dtype of offset"),
        ({"offset": ONE.repeat(4)}, "shape of offset"),
        ({"dst_type": 0}, "dst_type"),
    ],
)
def test_anti_quant_refuses(arguments, message):
    with pytest.raises(sim.InvalidArgument, match=message):
        sim.ascend_anti_quant_v2(**{"x": X, "scale": ONE} | arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": X}, "dtype of x"),
        *(({"x": np.ones(shape, np.int32)}, "shape of x") for shape in [(4,), (0, 4), (25_001, 4)]),
        ({"output_dtype": 27}, "dtype of weight_scale"),
        ({"output_dtype": 0}, "output_dtype"),
        ({"weight_scale": ONE}, "shape of weight_scale"),
        ({"activate_scale": ONE.repeat(4)}, "shape of activate_scale"),
        ({"bias": X[0]}, "dtype of bias"),
    ],
)
def test_dequant_bias_refuses(arguments, message):
    with pytest.raises(sim.InvalidArgument, match=message):
        sim.dequant_bias(**{"x": np.int32(X), "weight_scale": ONE.repeat(4), "output_dtype": 1} | arguments)
