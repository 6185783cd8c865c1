"""Files that are not raw bits, built here from the descriptions of their formats."""

import struct

import numpy as np
import pytest

import ascend_sim as sim
from tests.commands import refusal

DATA = np.float16([1, -2, 3, 4]).tobytes()


def framed(header):
    return struct.pack("<Q", len(header)) + header + DATA


def kernel_dump(magic):
    tensor = struct.pack("<4I2H10I", 0, 1, 5, 0, 1, 0, 1, 4, *[0] * 8) + struct.pack("<I", len(DATA)) + DATA
    return (bytes(16) + magic).ljust(56, b"\0") + struct.pack("<2I", 2, len(tensor)) + tensor


OPERATOR_DUMP = framed(b"\x0a\x032.0" + b"\x1a\x0b\x08\x02\x10\x02\x1a\x03\x0a\x01\x04\x30\x08")
ATB_KEYS = b"$Version=1.0\n$Object.Count=1\n$Object.Length=8\nformat=2\ndtype=1\ndims=4\n$Object.data=0,8\n$End=1\n"
CONTAINERS = {
    "Cast.cast_0.12.2.1760000000000000": (OPERATOR_DUMP, "CANN operator dump"),
    "renamed.bin": (OPERATOR_DUMP, "CANN operator dump"),
    "from_numpy.dump": (framed(b'{"version": "2.0"}'), "JSON header"),
    "nano.bin": (b"\x5a" * 4 + bytes(12) + DATA, "Nano"),
    "Opdebug.Node_OpDebug.1.25.1760000000000000": (bytes(64), "overflow record"),
    "intensor0.bin": (b"dtype=1\ndims=4\n" + DATA, "ATB"),
    "asc_kernel_data_aiv_0.bin": (kernel_dump(b"\x86\xae"), "DumpTensor"),
    "older.bin": (kernel_dump(b"\xcd\xbc\xa5\x5a"), "DumpTensor"),
    "printed.log": (b"DumpTensor: desc=5, addr=0, data_type=float16\n[1.000000]\n", "lost their bits"),
    "pytorch_model.bin": (b"PK\x03\x04" + bytes(26), "ZIP"),
    "pointer.bin": (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    "testfloat.txt": (b"3F800000 08\n" * 50, "TestFloat"),
    "x.mem": (b"3c00\r\nc000\r\n", "suffix .hex"),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_a_container_is_named_unless_a_shape_makes_it_raw_bits(tmp_path, name):
    data, cause = CONTAINERS[name]
    (path := tmp_path / name).write_bytes(data)
    for arguments in ((), ("uint8",), ("float16", [4])):
        with pytest.raises(sim.InvalidFile, match=cause):
            sim.load_tensor(path, *arguments)
    assert sim.load_tensor(path, "uint8", [len(data)]).tobytes() == data


def test_a_container_is_named_as_an_input_and_as_a_dump(tmp_path):
    (path := tmp_path / "outtensor0.bin").write_bytes(ATB_KEYS + DATA[:-1])
    np.save(tmp_path / "x.npy", np.float32([1, -2, 3, 4]))
    cast = "cast", "--attr", "dtype=float16", "--attr", "saturate=true"
    assert "ATB" in refusal("run", *cast, "--in", f"x={path}:int8", "-o", tmp_path / "set")
    assert "ATB" in refusal("check", *cast, "--in", f"x={tmp_path}/x.npy", "--got", f"y={path}")


@pytest.mark.parametrize("data", [b"0", b"0000000000", b"\n" * 9, bytes(64), bytes(8) + b"{\0", bytes(range(256))])
def test_plain_bytes_need_no_shape(tmp_path, data):
    (path := tmp_path / "x.bin").write_bytes(data)
    assert sim.load_tensor(path, "uint8").tobytes() == data
