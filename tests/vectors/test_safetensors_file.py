import json
import tracemalloc

import ml_dtypes
import numpy as np
import pytest
import safetensors
from safetensors.numpy import load_file, save_file

import ascend_sim as sim
from ascend_sim.numbers.formats import E2M1, FORMATS, INT4, format_named
from ascend_sim.vectors import safetensors_file
from tests.commands import command, contents

CODES = {"float64": "F64", "float32": "F32", "float16": "F16", "bfloat16": "BF16", "float8_e5m2": "F8_E5M2"}
CODES |= {"float8_e4m3fn": "F8_E4M3", "int8": "I8", "int16": "I16", "int32": "I32", "int64": "I64"}
CODES |= {"uint8": "U8", "uint16": "U16", "uint32": "U32", "uint64": "U64", "float8_e8m0fnu": "F8_E8M0"}


def counting(fmt, shape):
    return (
        (np.arange(np.prod(shape, dtype=int)) * 7 % (1 << min(fmt.bits, 16))).astype(f"u{fmt.itemsize}").reshape(shape)
    )


def made(path, header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)
    return path


def entry(dtype="U8", shape=(2,), offsets=(0, 2)):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "x.safetensors"


@pytest.mark.parametrize("shape", [(), (0, 2), (3, 2), (2, 3, 5)])
@pytest.mark.parametrize("fmt", FORMATS, ids=str)
def test_the_package_and_we_read_what_is_written(path, fmt, shape):
    codes = counting(fmt, shape)
    path.write_bytes(b"".join(safetensors_file.encode(codes, fmt, "y")))
    ((name, found),) = safetensors.deserialize(path.read_bytes())
    is_packed = fmt == E2M1 and shape[-1:] == (2,)
    assert (name, found["shape"]) == ("y", list(shape))
    assert found["dtype"] == ("F4" if is_packed else CODES.get(fmt.name, "U8"))
    assert bytes(found["data"]) == (codes[..., 0] | codes[..., 1] << 4 if is_packed else codes).tobytes()
    ours = sim.load_tensor(path)
    assert (ours.dtype, ours.shape, ours.tobytes()) == (sim.dtype(fmt.name), shape, codes.tobytes())


def test_the_bytes_are_fixed():
    header = b'{"__metadata__":{"ascend_sim.dtype.a":"int4"},"a":{"dtype":"U8","shape":[3],"data_offsets":[0,3]}}      '
    written = b"".join(safetensors_file.encode(np.uint8([1, 0xE, 3]), INT4, "a"))
    assert written == b"\x68\0\0\0\0\0\0\0" + header + b"\x01\x0e\x03"


def test_every_tensor_of_the_packages_checkpoint_is_read(path):
    tensors = {name: counting(format_named(name), (3, 5)).view(getattr(ml_dtypes, name, name)) for name in CODES}
    save_file(tensors | {"mask": np.ones(3, bool), "wave": np.ones(2, np.complex64)}, path, {"format": "pt"})
    for name, tensor in tensors.items():
        ours = sim.load_tensor(path, name=name)
        assert (ours.dtype, ours.shape, ours.tobytes()) == (tensor.dtype, (3, 5), tensor.tobytes())
    with pytest.raises(sim.InvalidFile, match="'mask' holds 'BOOL', which is no modelled dtype"):
        sim.load_tensor(path, name="mask")


def test_a_dtype_of_the_future_spoils_only_its_own_tensor(path):
    made(path, {"new": entry("F3", (5,)), "old": entry(offsets=(2, 4))}, b"abcd")
    assert sim.load_tensor(path, name="old").tobytes() == b"cd"


def test_bytes_may_be_declared_to_be_codes_and_nothing_is_converted(path):
    save_file({"w": np.uint8([0x08, 0x90]), "f": np.float32([1])}, path)
    assert sim.values(sim.load_tensor(path, "HiF8", name="w")).tolist() == [1, -2]
    with pytest.raises(sim.InvalidFile, match="nothing is converted"):
        sim.load_tensor(path, "float16", name="f")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        (None, r"holds 20 tensors; name one.* and 12 more"),
        ("h.17.wieght", r"did you mean 'h\.17\.weight'"),
        ("19", r"no tensor is named '19'; the file holds 'h\.19\.weight'"),
    ],
)
def test_a_missing_or_wrong_name_lists_and_suggests(path, name, cause):
    save_file({f"h.{layer}.weight": np.zeros(1) for layer in range(20)}, path)
    with pytest.raises(sim.InvalidFile, match=cause):
        sim.load_tensor(path, name=name)


@pytest.mark.parametrize(
    ("header", "data", "cause"),
    [
        ({}, b"", "no tensor"),
        ({"x": entry()}, b"a", "too short"),
        ({"x": entry()}, b"abc", "too long"),
        ({"x": entry(shape=(3,))}, b"ab", "too short"),
        ({"x": entry(offsets=(1, 3))}, b"abc", "gap"),
        ({"x": entry(), "y": entry()}, b"ab", "overlap"),
        ({"x": entry(shape=(-2,))}, b"ab", "damaged"),
        ({"x": entry(shape=(2.0,))}, b"ab", "damaged"),
        ({"x": entry(shape=(1 << 40,))}, b"ab", "limit"),
        ({"x": entry(shape=(0, 1 << 70), offsets=(0, 0))}, b"", "limit"),
        ({"x": entry(shape=(1,) * 33, offsets=(0, 1))}, b"a", "limit is 32"),
        ({"__metadata__": {"ascend_sim.dtype.x": "int5"}, "x": entry()}, b"ab", "metadata"),
        ({"__metadata__": {"ascend_sim.dtype.x": "int4"}, "x": entry()}, b"ab", "no int4"),
        (b'{"x": 1, "x": 2}', b"", "'x' twice"),
        (b'{"x": "\xff"}', b"", "damaged"),
        pytest.param(b'{"x":' + b"[" * 100_000, b"", "nested too deeply", id="deep"),
    ],
)
def test_a_damaged_file_is_refused(path, header, data, cause):
    with pytest.raises(sim.InvalidFile, match=rf"x\.safetensors: .*{cause}"):
        sim.load_tensor(made(path, header, data))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"\xff" * 8 + b"{}", "the limit is 100,000,000"),
        (b"\x03" + bytes(7) + b"{}", "ends inside its header"),
    ],
)
def test_a_file_with_no_whole_header_is_refused(path, data, cause):
    path.write_bytes(data)
    with pytest.raises(sim.InvalidFile, match=cause):
        sim.load_tensor(path)


def test_a_large_tensor_is_mapped_and_works_at_any_alignment(path, backend):
    x = np.arange(1 << 19, dtype=np.float32) % 2048
    text = json.dumps({"x": entry("F32", x.shape, (0, x.nbytes))}).encode()
    made(path, text + b" " * (-len(text) % 8 + 1), x.tobytes())
    sim.load_tensor(path)  # so that no import is counted
    tracemalloc.start()
    ours = sim.load_tensor(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes // 8
    assert sim.cast(ours, "float16", saturate=False, backend=backend).tobytes() == x.astype(np.float16).tobytes()


def test_a_set_gets_one_file_for_each_tensor_and_the_same_bytes_each_time(tmp_path):
    for name in ("set", "again"):
        assert command("gen", "smoke", "--op", "mmad", "--format", "safetensors", "-o", tmp_path / name).exit_code == 0
    assert contents(tmp_path / "set") == contents(tmp_path / "again")
    for case in sim.open_set(tmp_path / "set").cases:
        assert {f"{case.name}/{name}.safetensors" for name in "aby"} <= case.entry.other_files.keys()
        y = load_file(case.path_of(f"{case.name}/y.safetensors"))["y"]
        assert y.tobytes() == case.path_of(f"{case.name}/y.bin").read_bytes()
