"""The dynamic quantizers against the worked examples and the table of special groups."""

import tracemalloc

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.calls.settling import masks
from ascend_sim.calls.survey import steps_of
from ascend_sim.operators import bind
from ascend_sim.operators.dynamic_quant import model
from tests.operators.bits import BF16, F16, F32, INF, NAN, assert_bits, chip, tensor
from tests.random_calls import assert_same_codes

A5, A2 = "ascend950", "ascend910b"
NAN32, LEAST = 0x7FFFFFFF, 0x2B8CBCCC


def row(length, first, last=0):
    return np.float16([[first, *[0] * (length - 2), last]])


@pytest.mark.parametrize(
    ("name", "x", "dst_type", "y", "scale"),
    [
        (A5, [22, 11], 2, "7f3f", 0x3E3162C6),
        (A2, [22, 11], 2, "7f40", 0x3E3162C6),
        (A5, [1, -2, 3], 36, "71f97e", 0x3BDB6DB8),
        *((name, [0, -0.0], 2, "0000", 0.0) for name in (A5, A2)),
        *((name, [1, NAN], 2, "0000", NAN32) for name in (A5, A2)),
        *((name, [-1, INF], 2, "0000", INF) for name in (A5, A2)),
        (A5, [-1, INF], 36, "8000", INF),
    ],
)
def test_symmetric(name, x, dst_type, y, scale, backend):
    options = {"dst_type": dst_type, "chip": name, "backend": backend}
    x = np.float16([x])
    for got in (sim.dynamic_quant(x, **options), sim.dynamic_quant_v2(x, is_symmetrical=True, **options)):
        assert (len(got), got[0].tobytes().hex()) == (2, y)
        assert_bits(got[1], [scale], F32)


@pytest.mark.parametrize(
    ("name", "mode", "x", "y", "scale", "offset"),
    [
        (A5, "pertoken", [1, 2, 4], "80d57f", 0x3C40C0C2, 0xC354FFFE),
        (A2, "pertoken", [1, 2, 4], "80d57f", 0x3C40C0C1, 0xC3550000),
        (A5, "pertoken", [0, 0], "0000", 0.0, NAN32),
        (A2, "pertoken", [0, 0], "7f7f", LEAST, 127.0),
        (A5, "pertoken", [3, 3], "0000", 0.0, -INF),
        (A5, "pertoken", [1, NAN], "0000", NAN32, NAN32),
        (A2, "pertoken", [1, NAN], "0000", LEAST, NAN32),
        *((name, "pertoken", [1, -INF], "7f00", INF, 127.0) for name in (A5, A2)),
        (A5, "pertoken", [INF, INF], "0000", NAN32, NAN32),
        (A5, "pertensor", [INF, INF], "0000", INF, NAN32),
        (A5, "pertensor", [-INF, -INF], "0000", INF, 127.0),
    ],
)
def test_asymmetric(name, mode, x, y, scale, offset, backend):
    got = sim.dynamic_quant_v2(np.float16([x]), quant_mode=mode, chip=name, backend=backend)
    assert got[0].tobytes().hex() == y
    assert_bits(np.concatenate(got[1:]), [scale, offset], F32)


@pytest.mark.parametrize(
    ("x", "readings", "scale"),
    [
        ((8, 9), {}, 0x3D912244),
        ((8, 9), {"short_scale": "reciprocal"}, 0x3D912245),
        ((18432, 9), {}, 0x3D912245),
        ((15033, 9), {}, 0x3D912245),
        ((15033, 9), {"quantizer_buffer": "whole"}, 0x3D912244),
        ((17408, 1, 2), {}, 0x3C010204),
        ((17408, 1, 2), {"overlooked_group": "absent"}, 0x3C810204),
        ((18432, NAN, 127), {}, 1.0),
        ((18432, 127, NAN), {}, NAN32),
    ],
)
def test_the_length_of_a_row_chooses_the_kernel_on_a2(x, readings, scale, backend):
    assert_bits(sim.dynamic_quant(row(*x), chip=chip(A2, **readings), backend=backend)[1], [scale], F32)


def test_the_scale_differs_from_a_quotient_on_46_significands():
    amax = np.arange(1024, 2048, dtype=np.float32) / 1024
    assert (sim.dynamic_quant(np.float16(amax[:, np.newaxis]))[1] != amax / np.float32(127)).sum() == 46


def test_on_the_950_only_elements_near_a_tie_are_open():
    settled = sim.settled("dynamic_quant_v2", np.random.default_rng(0).normal(size=(64, 512)).astype(np.float16))
    assert settled["scale"].all()
    assert settled["offset"].all()
    assert settled["y"].mean() > 0.99
    assert sim.settled("dynamic_quant", np.float16([[22, 11]]))["y"].tolist() == [[True, False]]


@pytest.mark.parametrize("mode", ["pertensor", "perchannel"])
@pytest.mark.parametrize("symmetric", [False, True])
def test_tiles_change_no_bit_and_no_mask(mode, symmetric, monkeypatch):
    x = np.random.default_rng(0).integers(-30, 31, (3, 40, 38)).astype(np.float16)
    inputs = {"x": x, "smooth_scales": np.resize(np.float16([1, -1, 0.5]), 40 if mode == "perchannel" else 38)}
    call = bind("dynamic_quant_v2", inputs, {"quant_mode": mode, "is_symmetrical": symmetric})
    expected, is_open = call.run(), masks(call)["y"].open
    assert is_open.any()
    for tile in (25, 200):
        monkeypatch.setattr(model, "_TILE", tile)
        assert_same_codes(call, call.run("numpy"), expected)
        np.testing.assert_array_equal(masks(call)["y"].open, is_open)


@pytest.mark.parametrize(("mode", "shape"), [("pertensor", (2048, 4096)), ("perchannel", (1 << 22, 2))])
def test_a_large_group_takes_little_more_memory_than_its_outputs(mode, shape):
    x = np.resize(np.random.default_rng(0).normal(size=9973).astype(np.float16), shape)
    call = bind("dynamic_quant_v2", {"x": x}, {"quant_mode": mode})
    tracemalloc.start()
    try:
        call.run("numpy")
        masks(call)
        assert steps_of(call)
        assert tracemalloc.get_traced_memory()[1] < 8 * x.size  # less than one float64 copy
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": np.ones((2, 2), np.float32)}, "dtype of x"),
        *(({"x": np.ones(shape, np.float16)}, "shape of x") for shape in [(4,), (0, 2), (1,) * 9]),
        ({"x": np.ones((2, 3), np.float16), "dst_type": 29}, "even last dimension"),
        ({"x": np.ones((1, 75_001), np.float16)}, "not modelled"),
        ({"smooth_scales": tensor([1.0] * 4, BF16)}, "dtype of smooth_scales"),
        ({"smooth_scales": tensor([1.0] * 4, F16), "quant_mode": "perchannel"}, "shape of smooth_scales"),
        ({"dst_type": 4}, "dst_type"),
        ({"dst_type": 36, "chip": A2}, "dst_type"),
        ({"quant_mode": "pertensor", "chip": A2}, "quant_mode"),
        ({"is_symmetrical": 1}, "is_symmetrical"),
        *(({"dst_type_max": limit}, "dst_type_max") for limit in (-1.0, 32769.0, NAN)),
        ({"dst_type_max": 15.0, "chip": A2}, "dst_type_max"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(sim.InvalidArgument, match=message):
        sim.dynamic_quant_v2(**{"x": np.ones((2, 4), np.float16)} | arguments)


def test_group_index_is_refused():
    with pytest.raises(sim.InvalidArgument, match="group_index is not modelled"):
        bind("dynamic_quant", {"x": np.ones((2, 4), np.float16), "group_index": np.int32([2])}, {})
