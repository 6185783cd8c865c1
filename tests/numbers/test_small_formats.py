"""The 4-bit floats and float8_e8m0fnu, wherever a type goes."""

import json

import ml_dtypes
import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.numbers.formats import E1M2, E2M1, E8M0
from ascend_sim.numbers.paired import from_paired, paired_shape, to_paired
from ascend_sim.numbers.values import decode
from ascend_sim.stimulus.nearest import nearest_codes
from ascend_sim.stimulus.numbers import literal_codes, special_codes, value_range
from ascend_sim.vectors import safetensors_file

SMALL = (E2M1, E1M2, E8M0)
VENDOR_NAMES = ("float4_e2m1", "float4_e1m2", "float8_e8m0")


@pytest.mark.parametrize(("fmt", "name"), list(zip(SMALL, VENDOR_NAMES, strict=True)), ids=str)
def test_the_vendors_names_and_types_are_taken(fmt, name):
    theirs = getattr(pytest.importorskip("en_dtypes"), name)
    assert sim.dtype(name) == sim.dtype(fmt.name) == sim.dtype(fmt.ge_number) == sim.dtype(theirs)
    x = np.arange(2**fmt.bits, dtype=np.uint8).view(theirs)
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(sim.values(x), x.astype(np.float64))


def test_only_the_low_nibble_is_read():
    x = np.uint8([0xF1, 0x37, 0x08]).view(sim.dtype("float4_e1m2"))
    assert sim.values(x).tobytes() == np.array([0.25, 1.75, -0.0]).tobytes()


def test_packed_bytes_load(tmp_path):
    (tmp_path / "x.bin").write_bytes(b"\xc2\x15")
    np.save(tmp_path / "x.npy", np.uint8([[0xC2], [0x15]]))
    for file in ("x.bin", "x.npy"):
        assert sim.values(sim.load_tensor(tmp_path / file, "e2m1", (2, 2))).tolist() == [[1, -2], [3, 0.5]]
    with pytest.raises(sim.InvalidFile, match="two if the unpacked shape is given"):
        sim.load_tensor(tmp_path / "x.npy", "e2m1")


@pytest.mark.parametrize(
    ("fmt", "shape", "dtype", "data"),
    [
        (E2M1, (1, 4), "F4", "c215"),
        (E2M1, (4, 1), "U8", "020c0501"),
        (E1M2, (1, 4), "U8", "020c0501"),
        (E8M0, (1, 4), "F8_E8M0", "020c0501"),
    ],
    ids=str,
)
def test_safetensors(fmt, shape, dtype, data, tmp_path):
    codes = np.uint8([2, 12, 5, 1]).reshape(shape)
    header, *chunks = safetensors_file.encode(codes, fmt, "x")
    assert json.loads(header[8:])["x"] == {"dtype": dtype, "shape": list(shape), "data_offsets": [0, len(data) // 2]}
    assert b"".join(chunks).hex() == data
    (tmp_path / "x.safetensors").write_bytes(b"".join([header, *chunks]))
    x = sim.load_tensor(tmp_path / "x.safetensors")
    assert (x.dtype, x.view(np.uint8).tolist()) == (sim.dtype(fmt.name), codes.tolist())


@pytest.mark.parametrize("fmt", SMALL, ids=str)
def test_a_drawn_number_becomes_the_nearest_value(fmt):
    grid = decode(np.arange(2**fmt.bits, dtype=np.uint8), fmt)
    grid, x = grid[np.isfinite(grid)], np.random.default_rng(0).normal(size=999) * 4
    assert value_range(fmt) == (grid.min(), grid.max())
    distances = np.abs(x[:, np.newaxis] - grid).min(axis=1)
    np.testing.assert_array_equal(np.abs(decode(nearest_codes(x, fmt), fmt) - x), distances)
    assert {0, 2**fmt.bits - 1} <= set(special_codes(fmt)) <= set(range(2**fmt.bits))


@pytest.mark.parametrize(("fmt", "number"), [(E2M1, 7), (E1M2, np.nan), (E2M1, np.inf), (E8M0, 0), (E8M0, -1)], ids=str)
def test_a_number_that_has_no_code_is_refused(fmt, number):
    with pytest.raises(sim.InvalidArgument, match=f"allowed for {fmt}"):
        literal_codes([number], fmt, "value")
    with pytest.raises(sim.InvalidArgument, match=f"allowed for {fmt}"):
        sim.show(fmt.name, number)


def test_show():
    assert "0xD (-3.0)" in sim.show("float4_e2m1", -3)
    assert "0x7 (1.75)" in sim.show("e1m2")
    assert "2^-127" in sim.show("e8m0", "0x00")
    assert sim.dtype("e8m0") == ml_dtypes.float8_e8m0fnu


def test_the_paired_layout_interleaves_blocks():
    plain = np.uint8([[1, 2], [3, 4], [5, 6]])
    assert to_paired(plain, 0).tolist() == [[[1, 3], [2, 4]], [[5, 0], [6, 0]]]
    assert to_paired(plain.T, 1).tolist() == [[[1, 3], [5, 0]], [[2, 4], [6, 0]]]
    assert from_paired(to_paired(plain, 0), 0).tolist() == [*plain.tolist(), [0, 0]]
    assert (paired_shape((3, 96), 1), paired_shape((96, 5), 0)) == ((3, 2, 2), (2, 5, 2))
