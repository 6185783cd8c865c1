"""Inputs worked out from the rules land in the bins they should."""

import numpy as np
import pytest

from ascend_sim.chips.chip import ASCEND950
from ascend_sim.numbers.formats import E4M3, E8M0, FLOAT16, HIFLOAT8, INT8, UINT8
from ascend_sim.numbers.values import decode
from ascend_sim.operators import bind
from ascend_sim.operators.cast.cases import pairs
from ascend_sim.operators.cast.operator import round_modes
from ascend_sim.stimulus.corners import every_code
from ascend_sim.stimulus.rounding_bins import rounding_hit, rounding_reachable
from tests.random_calls import hit_bins


def bins(op, attrs, **inputs):
    return hit_bins(bind(op, {name: np.asarray(value) for name, value in inputs.items()}, attrs))


@pytest.mark.parametrize(
    ("value", "target", "mode", "expected"),
    [
        (2.5, INT8, "rint", {"tie above an even value, positive"}),
        (-3.5, INT8, "rint", {"tie above an odd value, negative", "carry into the next power of two, negative"}),
        (-3.5, INT8, "ceil", {"tie above an odd value, negative"}),
        (5 + 2**-20, INT8, "rint", {"below half, positive", "lone sticky bit, positive"}),
        (4.5 + 2**-9, INT8, "rint", {"above half, positive", "half and a lone sticky bit, positive"}),
        (-128, INT8, "rint", {"exact, negative"}),
        (128, INT8, "rint", {"overflow, positive"}),
        (-0.75, UINT8, "rint", {"overflow by rounding, negative"}),
        (465, E4M3, "rint", {"overflow by rounding, positive"}),
        (2**-25, FLOAT16, "rint", {"tie above an even value, positive", "underflow to zero, positive"}),
        (2**-22, HIFLOAT8, "round", {"exact, positive", "subnormal result, positive"}),
        (-0.0, FLOAT16, "rint", {"zero, negative"}),
        (np.nan, FLOAT16, "rint", {"NaN"}),
    ],
)
def test_one_rounding(value, target, mode, expected):
    assert rounding_hit(np.array([value], float), target, mode) == expected


# The casts of a bare power of two copy an exponent, so they have bins of their own and none of rounding.
@pytest.mark.parametrize(
    ("source", "target"), [pair for pair in pairs(ASCEND950) if pair[0].bits <= 16 and E8M0 not in pair], ids=str
)
def test_reachable_is_what_all_the_codes_reach(source, target):
    values = decode(every_code(source), source)
    for mode in round_modes(source, target):
        assert rounding_hit(values, target, mode, source) == set(rounding_reachable(source, target, mode))


def test_cast():
    attrs = {"dtype": "hifloat8", "round_mode": "hybrid", "saturate": True}
    assert bins("cast", attrs, x=np.float32([16, -np.inf])) == {
        "float32 to hifloat8, hybrid: exact, positive",
        "float32 to hifloat8, hybrid: exact value moves up, positive",
        "float32 to hifloat8, hybrid: remainder at its threshold, positive",
        "float32 to hifloat8, hybrid: infinity, negative, saturating",
    }


def test_a_corner_is_found_in_the_last_piece_of_a_long_input():
    x = np.zeros(200_001, np.int16)
    x[-1] = -1
    found = bins("cast", {"dtype": "uint8", "saturate": False}, x=x)
    assert found == {"int16 to uint8: zero, positive", "int16 to uint8: overflow, negative, not saturating"}


def test_packing():
    scale = np.uint32([0xBF803000, 0x7F800001]).view(np.float32)
    assert bins("trans_quant_param_v2", {"round_mode": 1}, scale=scale, offset=np.float32([255.5])) == {
        "scale, round_mode 1: tie above an odd value, negative",
        "scale, round_mode 1: NaN",
        "scale, round_mode 1: NaN that the cut makes infinite, positive",
        "offset: overflow by rounding, positive",
        "shape: one offset",
    }


def test_shlo():
    found = bins("shlo.quantize", {"dtype": "int8"}, x=np.float32(123), zero_point=np.int8(5), scale_inv=np.float32(1))
    assert found == {"float32 to int8: zero point wraps the sum, positive"}
    inputs = {"x": np.float32(5592407), "zero_point": np.int32(0), "scale_inv": np.float32(1.5)}
    assert "float32 to int32: a fused multiply-add would differ, positive" in bins(
        "shlo.quantize", {"dtype": "int32"}, **inputs
    )
    assert bins("shlo.dequantize", {}, x=np.int32(16777217), zero_point=np.int32(0), scale=np.float32(-3)) == {
        "int32 to float32: difference is rounded, positive",
        "int32 to float32: exact product, negative",
    }


def test_ngraph():
    attrs = {"axes": [], "round_mode": "ROUND_NEAREST_TOWARD_EVEN"}
    assert bins("ngraph.quantize", attrs, x=np.float32(45.5), scale=np.float32(7), zero_point=np.int8(0)) == {
        "axes: none",
        "float32 to int8, ROUND_NEAREST_TOWARD_EVEN: tie above an even value, positive",
        "float32 to int8, ROUND_NEAREST_TOWARD_EVEN: a reciprocal would differ, positive",
    }
    inputs = {"x": np.uint8([3]), "scale": np.float64([1 + 2**-52]), "zero_point": np.uint8([0])}
    assert bins("ngraph.dequantize", {"axes": [0]}, **inputs) == {
        "axes: all",
        "uint8 to float64: product is a tie, positive",
    }
