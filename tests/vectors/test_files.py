import io

import en_dtypes
import ml_dtypes
import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.numbers.dtypes import codes_of
from ascend_sim.numbers.formats import FORMATS, INT4
from ascend_sim.vectors import bin_file, npy_file


def saved(tmp_path, array):
    np.save(tmp_path / "x.npy", array)
    return tmp_path / "x.npy"


def test_int4_is_packed_low_nibble_first(tmp_path):
    assert b"".join(bin_file.encode(np.array([1, 0xE, 3], np.uint8), INT4)) == b"\xe1\x03"
    (tmp_path / "x.bin").write_bytes(b"\xe1\x03")
    assert sim.load_tensor(tmp_path / "x.bin", "int4", (3,)).astype(int).tolist() == [1, -2, 3]


def test_bin_is_little_endian_and_row_major(tmp_path):
    (tmp_path / "x.bin").write_bytes(bytes([1, 0, 2, 0, 3, 0, 0, 1]))
    assert sim.load_tensor(tmp_path / "x.bin", "int16", (2, 2)).tolist() == [[1, 2], [3, 256]]


@pytest.mark.parametrize("shape", [(), (0, 2), (5,), (2, 3, 4)])
@pytest.mark.parametrize("fmt", FORMATS, ids=str)
def test_numpy_loads_every_npy_that_is_written(fmt, shape):
    codes = (
        (np.arange(np.prod(shape, dtype=int)) * 7 % (1 << min(fmt.bits, 16))).astype(f"u{fmt.itemsize}").reshape(shape)
    )
    loaded = np.load(io.BytesIO(b"".join(npy_file.encode(codes, fmt))))
    assert (loaded.shape, loaded.tobytes()) == (shape, codes.tobytes())
    assert loaded.dtype.name in (fmt.name, f"uint{fmt.itemsize * 8}")


@pytest.mark.parametrize("arrange", [np.asarray, np.asfortranarray, lambda x: x.astype(">f4")])
def test_npy_order_and_byte_order_are_honoured(tmp_path, arrange):
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    assert sim.load_tensor(saved(tmp_path, arrange(x))).tobytes() == x.tobytes()


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.int4, en_dtypes.hifloat8])
def test_a_dtype_that_numpy_lost_is_demanded_and_never_guessed(tmp_path, dtype):
    x = np.array([1, -2, 3], np.float32).astype(dtype)
    with pytest.raises(sim.InvalidFile, match="FILE:DTYPE"):
        sim.load_tensor(saved(tmp_path, x))
    assert sim.values(sim.load_tensor(tmp_path / "x.npy", np.dtype(dtype).name)).tolist() == [1, -2, 3]


@pytest.mark.parametrize("name", ["float8_e5m2", "hifloat8"])
def test_a_dtype_that_the_header_keeps_needs_no_name(tmp_path, name):
    x = sim.load_tensor(saved(tmp_path, np.array([1, 200], np.uint8).view(sim.dtype(name))))
    assert (x.dtype, codes_of(x).tolist()) == (sim.dtype(name), [1, 200])


def test_unsigned_codes_are_relabelled_and_nothing_is_converted(tmp_path):
    assert sim.values(sim.load_tensor(saved(tmp_path, np.array([0x3F80], np.uint16)), "BF16")).tolist() == [1]
    with pytest.raises(sim.InvalidFile, match="nothing is converted"):
        sim.load_tensor(saved(tmp_path, np.ones(1, np.float16)), "bfloat16")
    with pytest.raises(sim.InvalidFile, match="no int4"):
        sim.load_tensor(saved(tmp_path, np.array([0xE1], np.uint8)), "int4")


def test_a_pickle_is_refused(tmp_path):
    with pytest.raises(sim.InvalidFile, match="pickles are never loaded"):
        sim.load_tensor(saved(tmp_path, np.array([{}])))


def test_every_truncation_of_a_npy_file_is_refused(tmp_path):
    whole = saved(tmp_path, np.ones(2, np.float32)).read_bytes()
    for length in range(len(whole)):
        (tmp_path / "x.npy").write_bytes(whole[:length])
        with pytest.raises(sim.InvalidFile, match=r"x\.npy"):
            sim.load_tensor(tmp_path / "x.npy")
