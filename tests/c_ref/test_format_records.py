"""A format that the C has never met is one more record."""

import ctypes
import subprocess

import ml_dtypes
import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.native._c_ref import lib
from tests.tools import require_tool

PROGRAM = """
#include "convert.h"
static const asim_format records[] = {
    {40, LAYOUT_FIELDS, 4, true, 7, 1, 0, true, ASIM_RINT, 0},
    {37, LAYOUT_FIELDS, 8, false, 0xFE, 0, -127, false, ASIM_TRUNC, 0},
};
unsigned widen(int record, unsigned code)
{
    return asim_nearest_code(&asim_float32, asim_decode(&records[record], code));
}
unsigned narrow(int record, int mode, unsigned code)
{
    asim_encoding encoding = encoding_of(&records[record], mode, false);
    return asim_encode(&encoding, asim_decode(asim_format_of(ASIM_BFLOAT16), code));
}
"""
E2M1, E8M0 = range(2)
BFLOAT16 = np.arange(2**16, dtype=np.uint16)


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    library, units = tmp_path_factory.mktemp("records") / "records.so", sim.dpi().root / "src" / "units"
    sources = [units / f"{name}.c" for name in ("convert", "format", "hifloat8", "number")]
    flags = ["-shared", "-fPIC", f"-I{units}", *sim.dpi().cflags, "-o", library]
    subprocess.run([require_tool("cc"), *flags, *sources, "-xc", "-"], input=PROGRAM, text=True, check=True)
    return ctypes.CDLL(library)


@pytest.mark.parametrize(
    ("record", "dtype", "count"), [(E2M1, ml_dtypes.float4_e2m1fn, 16), (E8M0, ml_dtypes.float8_e8m0fnu, 256)]
)
def test_every_code_has_its_value(records, record, dtype, count):
    values = np.arange(count, dtype=np.uint8).view(dtype).astype(np.float32)
    want = np.where(np.isnan(values), 0x7FFFFFFF, values.view(np.int32))
    assert [records.widen(record, code) for code in range(count)] == want.tolist()


def test_a_format_with_no_nan_saturates(records):
    with np.errstate(invalid="ignore"):
        nearest = BFLOAT16.view(ml_dtypes.bfloat16).astype(np.float32).astype(ml_dtypes.float4_e2m1fn).view(np.uint8)
    want = np.where(BFLOAT16 & 0x7FFF > 0x7F80, 0, nearest)
    assert [records.narrow(E2M1, lib.ASIM_RINT, code) for code in BFLOAT16.tolist()] == want.tolist()


def test_a_format_with_no_sign_zero_or_fraction_keeps_the_exponent_field(records):
    got = [records.narrow(E8M0, lib.ASIM_TRUNC, code) for code in BFLOAT16.tolist()]
    assert got == (BFLOAT16 >> 7 & 0xFF).tolist()
