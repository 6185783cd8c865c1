"""Casts against three outside libraries, wherever a library's rule is the instruction's."""

import en_dtypes
import gfloat
import numpy as np
import pytest
from gfloat import formats as gfloat_formats

import ascend_sim as sim

GFLOAT_FORMATS = {
    "float16": gfloat_formats.format_info_binary16,
    "bfloat16": gfloat_formats.format_info_bfloat16,
    "float8_e4m3fn": gfloat_formats.format_info_ocp_e4m3,
    "float8_e5m2": gfloat_formats.format_info_ocp_e5m2,
}
GFLOAT_MODES = {
    "rint": gfloat.RoundMode.TiesToEven,
    "round": gfloat.RoundMode.TiesToAway,
    "floor": gfloat.RoundMode.TowardNegative,
    "ceil": gfloat.RoundMode.TowardPositive,
    "trunc": gfloat.RoundMode.TowardZero,
}


def inputs_of(source):
    """Every 16-bit code; for float32, every bfloat16 over low halves that hold each narrower type's ties."""
    codes = np.arange(1 << 16, dtype=np.uint16)
    if source != "float32":
        return codes.view(sim.dtype(source))
    low_halves = np.array([0, 1, 0xFFF, 0x1000, 0x1001, 0x3000, 0x7FFF, 0x8000, 0x8001, 0xFFFF], np.uint32)
    return (codes[:, np.newaxis].astype(np.uint32) << 16 | low_halves).ravel().view(np.float32)


def bits(tensor):
    return tensor.view(f"u{tensor.itemsize}")


def assert_equal_but_for_nan_codes(got, expected):
    nan = np.isnan(expected.astype(np.float32))
    np.testing.assert_array_equal(np.isnan(got.astype(np.float32)), nan)
    np.testing.assert_array_equal(bits(got)[~nan], bits(expected)[~nan])


@pytest.fixture(autouse=True)
def _quiet_oracles():
    with np.errstate(all="ignore"):
        yield


@pytest.mark.parametrize(
    ("source", "target"), [(s, t) for s in ("float32", "float16", "bfloat16") for t in GFLOAT_FORMATS if s != t]
)
def test_rint_without_saturation_is_ml_dtypes(source, target, backend):
    x = inputs_of(source)
    got = sim.cast(x, target, saturate=False, backend=backend)
    assert_equal_but_for_nan_codes(got, x.astype(np.float32).astype(sim.dtype(target)))


@pytest.mark.parametrize("source", GFLOAT_FORMATS)
def test_widening_is_ml_dtypes(source, backend):
    dtype = sim.dtype(source)
    x = np.arange(1 << 8 * dtype.itemsize).astype(f"u{dtype.itemsize}").view(dtype)
    assert_equal_but_for_nan_codes(sim.cast(x, "float32", saturate=False, backend=backend), x.astype(np.float32))


@pytest.mark.parametrize(
    ("source", "target", "round_mode"),
    [
        *(("float32", target, "rint") for target in ("float8_e4m3fn", "float8_e5m2")),
        *(
            (source, target, mode)
            for source in ("float32", "float16", "bfloat16")
            for target in ("float16", "bfloat16")
            for mode in GFLOAT_MODES
            if source != target
        ),
    ],
)
def test_saturating_round_modes_are_gfloats(source, target, round_mode, backend):
    x = inputs_of(source)
    x = x[~np.isnan(x.astype(np.float32))]  # a saturated NaN is 0 here, and NaN there
    info = GFLOAT_FORMATS[target]
    expected = gfloat.round_ndarray(info, x.astype(np.float64), GFLOAT_MODES[round_mode], sat=True)
    got = sim.cast(x, target, round_mode=round_mode, saturate=True, backend=backend)
    np.testing.assert_array_equal(bits(got), gfloat.encode_ndarray(info, expected))


@pytest.mark.parametrize("source", ["float32", "float16", "bfloat16"])
def test_hifloat8_round_is_en_dtypes(source, backend):
    x = inputs_of(source)
    expected = (x if source == "float16" else x.astype(np.float32)).astype(en_dtypes.hifloat8)
    np.testing.assert_array_equal(bits(sim.cast(x, "hifloat8", saturate=False, backend=backend)), bits(expected))


@pytest.mark.parametrize("target", ["float32", "float16"])
def test_hifloat8_values_are_en_dtypes(target, backend):
    x = np.arange(256, dtype=np.uint8).view(en_dtypes.hifloat8)
    assert_equal_but_for_nan_codes(sim.cast(x, target, saturate=False, backend=backend), x.astype(target))


@pytest.mark.parametrize(("round_mode", "whole"), {"rint": np.rint, "floor": np.floor, "ceil": np.ceil}.items())
@pytest.mark.parametrize("target", ["int8", "uint8", "int16", "int32"])
def test_integers_are_numpys(target, round_mode, whole, backend):
    x = inputs_of("float16")
    x = x[np.isfinite(x)]
    integers, limits = whole(x.astype(np.float64)).astype(np.int64), np.iinfo(target)
    for saturate, expected in ((False, integers), (True, integers.clip(limits.min, limits.max))):
        got = sim.cast(x, target, round_mode=round_mode, saturate=saturate, backend=backend)
        np.testing.assert_array_equal(got, expected.astype(target))
