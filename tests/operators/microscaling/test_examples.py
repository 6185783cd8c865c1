"""The worked examples of MX quantization and its casts, and the outside libraries where they follow the same rule."""

import gfloat
import ml_dtypes
import numpy as np
import pytest
from gfloat import formats

import ascend_sim as sim
from ascend_sim.operators import bind

EVERY_BFLOAT16 = np.arange(1 << 16, dtype=np.uint16).view(ml_dtypes.bfloat16)
NUMBERS = EVERY_BFLOAT16[EVERY_BFLOAT16.view(np.uint16) & 0x7FFF <= 0x7F80]
ROUND_MODES = {
    "rint": gfloat.RoundMode.TiesToEven,
    "round": gfloat.RoundMode.TiesToAway,
    "floor": gfloat.RoundMode.TowardNegative,
    "ceil": gfloat.RoundMode.TowardPositive,
    "trunc": gfloat.RoundMode.TowardZero,
}
FLOAT4 = {
    "float4_e2m1fn": formats.format_info_ocp_e2m1,
    "float4_e1m2": gfloat.FormatInfo(
        "e1m2",
        4,
        3,
        bias=1,
        is_signed=True,
        domain=gfloat.Domain.Finite,
        has_nz=True,
        num_high_nans=0,
        has_subnormals=True,
        is_twos_complement=False,
    ),
}
FLUSHING = sim.load_chip("ascend950").with_readings(vector_subnormals="flushed")


def typed(codes, dtype):
    return np.array(codes, f"u{sim.dtype(dtype).itemsize}").view(sim.dtype(dtype))


def block(values, dtype="bfloat16"):
    return np.pad(np.array(values, np.float64), (0, 32 - len(values))).astype(sim.dtype(dtype))


def cast(x, dtype, **more):
    return sim.cast(x, dtype, **{"saturate": False} | more)


@pytest.mark.parametrize("mode", ROUND_MODES)
@pytest.mark.parametrize("dtype", FLOAT4)
def test_every_bfloat16_rounds_to_float4_as_in_gfloat(dtype, mode, backend):
    largest = FLOAT4[dtype].max
    expected = gfloat.round_ndarray(FLOAT4[dtype], sim.values(NUMBERS).clip(-largest, largest), ROUND_MODES[mode], True)
    for saturate in (False, True):
        y = cast(NUMBERS, dtype, round_mode=mode, saturate=saturate, backend=backend)
        assert sim.values(y).tobytes() == expected.tobytes()


def test_the_casts_that_do_not_round(backend):
    assert cast(NUMBERS, "e2m1", backend=backend).tobytes() == NUMBERS.astype(ml_dtypes.float4_e2m1fn).tobytes()
    nibbles = typed(range(16), "e2m1")
    assert cast(nibbles, "bf16", backend=backend).tobytes() == nibbles.astype(ml_dtypes.bfloat16).tobytes()
    for saturate in (False, True):
        y = cast(EVERY_BFLOAT16, "e8m0", saturate=saturate, backend=backend)
        assert y.tobytes() == bytes(code >> 7 & 0xFF for code in range(1 << 16))
        y = cast(typed(range(256), "e8m0"), "bf16", saturate=saturate, backend=backend)
        assert y.view(np.uint16).tolist() == [*(code << 7 for code in range(255)), 0x7FC0]


def test_only_a_negative_nan_is_open_as_float4(backend):
    x, signed = typed([0xFFC0, 0x7FC0], "bf16"), sim.load_chip("ascend950").with_readings(float4_nan="signed")
    assert cast(x, "e1m2", backend=backend).tobytes() == b"\x00\x00"
    assert cast(x, "e1m2", backend=backend, chip=signed).tobytes() == b"\x08\x00"
    is_settled = sim.settled("cast", EVERY_BFLOAT16, dtype="e2m1", saturate=False)["y"]
    assert np.flatnonzero(~is_settled).tolist() == list(range(0xFF81, 0x10000))


@pytest.mark.parametrize(
    ("values", "attrs", "code", "y"),
    [
        ([1, -2, 3, -0.1], {}, 0x7E, "04 0e 07 08"),
        ([1, -2, 3, -0.1], {"dst_type": 41}, 0x80, "02 0c 06 08"),
        ([1, -2, 3, -0.1], {"dst_type": 36}, 0x78, "70 f8 7c d5"),
        ([1, -2, 3, -0.1], {"dst_type": 35}, 0x71, "74 f8 7a e6"),
        ([7, 2.5, -0.25, -5], {}, 0x7F, "07 04 08 0e"),
        ([7, 2.5, -0.25, -5], {"round_mode": "round"}, 0x7F, "07 05 09 0f"),
        ([7, 2.5, -0.25, -5], {"round_mode": "floor"}, 0x7F, "07 04 09 0f"),
        ([480, 1], {"dst_type": 36}, 0x7F, "7e 38"),
        ([480, 1], {"dst_type": 36, "scale_alg": 1}, 0x80, "77 30"),
        ([1], {"dst_type": 36, "scale_alg": 1, "max_low_bound": 448}, 0x7F, "38"),
        ([0], {"dst_type": 36, "scale_alg": 1, "max_low_bound": 448}, 0x00, "00"),
        ([7, 1], {"scale_alg": 2}, 0x80, "06 01"),
        ([7, 1], {"scale_alg": 2, "dst_type_max": 7}, 0x7F, "07 02"),
        ([2.0**-119, -(2.0**-120)], {"dst_type": 36}, 0x00, "00 80"),
        ([2.0**-119, -(2.0**-120)], {"dst_type": 36, "scale_alg": 1}, 0x00, "78 f0"),
        ([np.inf, -1], {"dst_type": 36}, 0xFF, "00 00"),
        ([2.0**100, -(2.0**-30), -(2.0**-40)], {"round_mode": "floor"}, 0xE1, "06 09 08"),
        ([2.0**-118], {"dst_type": 36, "scale_alg": 1}, 0x01, "78"),
        ([2.0**-118], {"dst_type": 36, "scale_alg": 1, "chip": FLUSHING}, 0x00, "7e"),
        ([2.0**127], {"dst_type": 41}, 0xFE, "04"),
        ([2.0**127], {"dst_type": 41, "chip": FLUSHING}, 0xFE, "00"),
    ],
)
def test_one_block(values, attrs, code, y, backend):
    got, mxscale = sim.dynamic_mx_quant(block(values), backend=backend, **attrs)
    assert (mxscale.tobytes(), got[: len(values)].tobytes().hex(" ")) == (bytes([code, 0]), y)


@pytest.mark.parametrize(
    ("first", "on_last_axis", "on_first_axis"),
    [(0x40C08800, "7f0702", "800501"), (0x7F7F8000, "fd0600", "ff0000"), (0x7FFFFFFF, "ff0000", "000000")],
)
def test_a_float32_maximum_is_shortened_by_its_axis(first, on_last_axis, on_first_axis, backend):
    x = np.stack([block([0, 1], "float32")] * 2)
    x.view(np.uint32)[:, 0] = first
    y, mxscale = sim.dynamic_mx_quant(x, scale_alg=2, backend=backend)
    assert (mxscale.tobytes()[:1] + y[0, :2].tobytes()).hex() == on_last_axis
    y, mxscale = sim.dynamic_mx_quant(x.T, axis=0, scale_alg=2, backend=backend)
    assert (mxscale.tobytes()[:1] + y[:2, 0].tobytes()).hex() == on_first_axis


@pytest.mark.parametrize(
    ("x", "source", "code", "target", "y"),
    [
        (0x80, "e4m3", 0x7F, "float32", 0x80000000),
        (0x80, "e4m3", 0x7F, "bfloat16", 0),
        (0x38, "e4m3", 0xFF, "float32", 0x7FFFFFFF),
        (0x38, "e4m3", 0xFF, "bfloat16", 0),
        (0x7, "e2m1", 0xFE, "bfloat16", 0x7F80),
        (0x7, "e2m1", 0xFE, "float16", 0x7BFF),
        (0xA, "e2m1", 0x00, "bfloat16", 0x8000),
    ],
)
def test_one_element_back(x, source, code, target, y, backend):
    got = sim.anti_mx_quant(typed([x, x], source), typed([[code, 0xFF]], "e8m0"), dst_type=target, backend=backend)
    assert got.tobytes() == typed([y, y], target).tobytes()


@pytest.mark.parametrize(
    ("dtype", "theirs"),
    [
        ("e5m2", formats.format_info_mxfp8_e5m2),
        ("e4m3", formats.format_info_mxfp8_e4m3),
        ("e2m1", formats.format_info_mxfp4_e2m1),
    ],
    ids=["e5m2", "e4m3", "e2m1"],
)
def test_there_and_back_is_the_ocp_conversion(dtype, theirs):
    rng = np.random.default_rng(0)
    x = np.ldexp(rng.normal(size=(40, 32)), rng.integers(-90, 110, (40, 1))).astype(np.float32)
    expected = [gfloat.quantize_block(theirs, row.astype(np.float64), gfloat.compute_scale_amax) for row in x]
    back = sim.anti_mx_quant(*sim.dynamic_mx_quant(x, dst_type=dtype), dst_type="float32")
    assert back.tobytes() == np.array(expected, np.float32).tobytes()


@pytest.mark.parametrize("length", [64 * 6 + 2, 64 * 5 + 30, 64 + 2, 64 * 3 + 34])
@pytest.mark.parametrize("axis", [0, 1])
def test_every_piece_is_a_valid_call(length, axis):
    """A tail of under 32 float32 elements is refused on its own."""
    x = np.random.default_rng(0).normal(size=(length, 4) if axis == 0 else (4, length)).astype(np.float32)
    call = bind("dynamic_mx_quant", {"x": x}, {"axis": axis})
    for elements in (1, 300, 600):
        found = call.assemble(call.pieces(elements), lambda piece: piece.run())
        assert all(np.array_equal(found[name], codes) for name, codes in call.run("numpy").items())


@pytest.mark.parametrize(("shape", "axis"), [((64 * 20_000 + 6,), 0), ((2050, 600), 0), ((2050, 602), 1)])
def test_threads_share_a_large_call(shape, axis):
    rng = np.random.default_rng(0)
    x = np.ldexp(rng.random(shape, np.float32), rng.integers(-40, 40, shape, np.int32))
    y, mxscale = sim.dynamic_mx_quant(x, axis=axis)
    expected = sim.dynamic_mx_quant(x, axis=axis, backend="numpy")
    assert (y.tobytes(), mxscale.tobytes()) == tuple(each.tobytes() for each in expected)
    if axis == len(shape) - 1:
        assert sim.anti_mx_quant(y, mxscale).tobytes() == sim.anti_mx_quant(y, mxscale, backend="numpy").tobytes()
