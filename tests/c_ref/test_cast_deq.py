"""int32 to float16 with a dequantization scale, against NumPy's roundings."""

import numpy as np
import pytest

from ascend_sim.native._c_ref import ffi, lib
from tests.c_ref.cube_calls import buffer, profile

# A product of an int32 and a float16 is exact in float64.
PRODUCTS = {
    "float32": lambda x, s: np.float32(x) * np.float32(s),
    "exact": lambda x, s: x * np.float64(s),
    "float16_first": lambda x, s: np.float64(np.float16(x / 2**17)) * np.float64(s) * 2**17,
}


@pytest.mark.parametrize("saturate", [0, 1])
@pytest.mark.parametrize("reading", PRODUCTS)
@pytest.mark.parametrize("chip", ["ascend950", "ascend910b"])
def test_every_reading(chip, reading, saturate):
    rng, is_instruction = np.random.default_rng(0), chip == "ascend910b"
    x = np.int32([0, -(2**31), 2**25 + 2**14 + 1, *rng.integers(-(2**31), 2**31, 3000) >> rng.integers(32, size=3000)])
    for code in [0, 1, 0x1000, 0x3C00, 0x8000, 0xFBFF, *rng.integers(0x7C00, size=20).tolist()]:
        with np.errstate(over="ignore"):
            want = np.float16(PRODUCTS[reading if is_instruction else "float32"](x, np.uint16(code).view(np.float16)))
        want = want.clip(-65504, 65504) if saturate or is_instruction else want
        got, chosen = np.zeros(len(x), np.uint16), profile(chip, deq_scale_product=reading)
        assert lib.asim_cast_deq(chosen, saturate, code, len(x), buffer(x), buffer(got)) == lib.ASIM_OK
        np.testing.assert_array_equal(got, want.view(np.uint16))


@pytest.mark.parametrize(
    ("chosen", "x", "scale", "want"),
    [
        (profile("ascend910b"), 2049, 0x4200, 0x6E01),
        (profile("ascend910b", deq_scale_product="float16_first"), 2049, 0x4200, 0x6E00),
        (profile("ascend910b"), 127, 0x3C00, 0x57F0),
        (profile("ascend910b"), 70000, 0x3C00, 0x7BFF),
        (profile("ascend950"), 70000, 0x3C00, 0x7C00),
    ],
)
def test_the_worked_examples(chosen, x, scale, want):
    y = ffi.new("uint32_t *")
    assert (lib.asim_cast_deq_one(chosen, 0, scale, x, y), y[0]) == (lib.ASIM_OK, want)


@pytest.mark.parametrize(
    ("saturate", "scale", "status"),
    [(0, 0x7C00, lib.ASIM_BAD_VALUE), (0, 0xFE00, lib.ASIM_BAD_VALUE), (2, 0x3C00, lib.ASIM_BAD_MODE)],
)
def test_a_bad_argument_is_refused(saturate, scale, status):
    y = ffi.new("uint32_t *", 7)
    assert (lib.asim_cast_deq_one(profile(), saturate, scale, 1, y), y[0]) == (status, 7)
