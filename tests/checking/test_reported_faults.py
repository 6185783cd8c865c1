"""Kinds of fault from public reports: a dump that shows one is wholly explained, and by that kind."""

import ml_dtypes
import numpy as np
import pytest

import ascend_sim as sim

WORD = np.array([0x3E000000], np.uint64)
ONE = np.array([0x3F800000], np.uint64)
SIGNED_ONE = ONE | np.uint64(1 << 46)


def floats(values, dtype=np.float32):
    return np.array(values, np.float32).astype(dtype)


def coded(codes, dtype):
    return np.array(codes, f"u{np.dtype(dtype).itemsize}").view(dtype)


E4M3, E5M2, BF16 = ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, ml_dtypes.bfloat16
SATURATING = {"saturate": True}
# The operator, its inputs and attributes, the right codes, the faulty ones, and the fault.
REPORTS = [
    ("fixpipe", {"acc": np.array([[1000, -24]], np.int32), "scale": WORD}, {"dtype": "float16", "saturate": False},
     [0x57D0, 0xC200], [0x63D0, 0xCE00], "scale_dropped"),
    ("ascend_quant_v2", {"x": floats([100, -24]), "scale": floats([0.25])}, {},
     [25, 250], [100, 232], "given_scale_dropped"),
    ("cast", {"x": floats([127.25, 127.5, 300], np.float16)}, {"dtype": "int8", **SATURATING},
     [0x7F, 0x7F, 0x7F], [0x7F, 0x80, 0x7F], "range_tested_before_rounding"),
    ("cast", {"x": floats([460, 470, -470, 500, 1000])}, {"dtype": "e4m3", **SATURATING},
     [0x7E, 0x7E, 0xFE, 0x7E, 0x7E], [0x7E, 0x7F, 0xFF, 0x7E, 0x7E], "range_tested_before_rounding"),
    ("cast", {"x": floats([65519, 65520, 65536])}, {"dtype": "float16", **SATURATING},
     [0x7BFF] * 3, [0x7BFF, 0x7C00, 0x7BFF], "range_tested_before_rounding"),
    ("fixpipe", {"acc": floats([[127.25, 127.5, 300]]), "scale": SIGNED_ONE}, {"dtype": "int8", "saturate": False},
     [0x7F, 0x7F, 0x7F], [0x7F, 0x80, 0x7F], "byte_range_tested_before_rounding"),
    ("cast", {"x": floats([448, 640, 20480, 131072], BF16)}, {"dtype": "e4m3", **SATURATING},
     [0x7E] * 4, [0x7E, 0x7F, 0x7F, 0x7E], "finite_band_taken_for_nan"),
    ("fixpipe", {"acc": floats([[1, 2, -3, 3.5, 4]]), "scale": ONE}, {"dtype": "float16", "saturate": False},
     [0x3C00, 0x4000, 0xC200, 0x4300, 0x4400], [0x3C00, 0x7E00, 0xFE00, 0x7E00, 0x4400], "finite_band_taken_for_nan"),
    ("cast", {"x": coded([0x7F, 0x38], E4M3)}, {"dtype": "float32", "saturate": False},
     [0x7FFFFFFF, 0x3F800000], [0x43F00000, 0x3F800000], "cast_reads_specials_as_numbers"),
    ("cast", {"x": coded([0x7C, 0xFC, 0x3C], E5M2)}, {"dtype": "float32", "saturate": False},
     [0x7F800000, 0xFF800000, 0x3F800000], [0x47800000, 0xC7800000, 0x3F800000], "cast_reads_specials_as_numbers"),
    ("mmad", {"a": coded([[0x7C00, 0x3C00]], np.float16), "b": floats([[2], [64]], np.float16)}, {},
     [0x7F800000], [0x48001000], "cube_reads_specials_as_numbers"),
]  # fmt: skip


def complete_causes(op, inputs, attrs, codes):
    y = getattr(sim, op)(**inputs, **attrs)
    got = np.array(codes, f"u{y.itemsize}").view(y.dtype).reshape(y.shape)
    report = sim.check_op(op, inputs, attrs, got={"y": got}, explain=True)
    return report, [each.name for each in report.cases[0].explanations or () if each.complete]


@pytest.mark.parametrize(("op", "inputs", "attrs", "right", "faulty", "fault"), REPORTS)
def test_a_reported_fault_is_named(op, inputs, attrs, right, faulty, fault):
    assert complete_causes(op, inputs, attrs, right)[0].exit_code == 0
    assert fault in complete_causes(op, inputs, attrs, faulty)[1]


@pytest.mark.parametrize("got", [[0x7F] * 4, [0x38, 0x7F, 0x48, 0x50], [0x7F, 0x40, 0x7F, 0x50]])
def test_a_lone_nan_scattered_ones_and_nothing_but_nan_are_no_band(got):
    _, causes = complete_causes("cast", {"x": floats([1, 2, 4, 8])}, {"dtype": "e4m3", **SATURATING}, got)
    assert "finite_band_taken_for_nan" not in causes
