"""A format that the package has never seen needs only its record. ml_dtypes gives the expected values."""

import ml_dtypes
import numpy as np
import pytest

from ascend_sim.datapath.codec import encode
from ascend_sim.numbers.describe import code_fields
from ascend_sim.numbers.formats import E2M1, E8M0, Format
from ascend_sim.numbers.values import decode
from ascend_sim.vectors import bin_file

RECORDS = [
    E2M1,
    Format("float6_e3m2fn", "bare", 6, 38, (), 3, 2, "ml_dtypes"),
    Format("float8_e3m4", "ieee", 8, 99, (), 3, 4, "ml_dtypes"),
    E8M0,
]


@pytest.mark.parametrize("fmt", RECORDS, ids=str)
def test_every_code_has_its_value_and_fields(fmt):
    codes = np.arange(2**fmt.bits, dtype=np.uint8)
    with np.errstate(invalid="ignore"):
        expected = codes.view(getattr(ml_dtypes, fmt.name)).astype(np.float64)
    np.testing.assert_array_equal(decode(codes, fmt), expected)
    numbers = ~np.isnan(expected)
    np.testing.assert_array_equal(encode(expected[numbers], fmt), codes[numbers])
    assert all(sum(f.high - f.low + 1 for f in code_fields(code, fmt)) == fmt.bits for code in codes.tolist())


@pytest.mark.parametrize("fmt", RECORDS[:3], ids=str)
def test_it_rounds_every_finite_float16(fmt):
    x = np.arange(2**16, dtype=np.uint16).view(np.float16)
    x = x[np.isfinite(x)].astype(np.float32)
    np.testing.assert_array_equal(encode(x, fmt), x.astype(getattr(ml_dtypes, fmt.name)).view(np.uint8))


def test_four_bits_are_packed_in_a_file():
    assert b"".join(bin_file.encode(encode(np.array([1, -2, 3, 0.5]), RECORDS[0]), RECORDS[0])) == b"\xc2\x15"
