"""Any .npy, .safetensors, .bin or .hex file gives the tensor that was asked for, or a refusal."""

import io
import json

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import ascend_sim as sim
from tests.fuzz.mutations import SHAPES, damaged, mutated, outcome

dtypes = st.sampled_from([None, "int4", "uint8", "hifloat8", "bfloat16", "float32", "uint64"])
shapes = st.sampled_from([None, None, [6], [2, 3], [1], [2**33]]) | st.sampled_from(SHAPES)
descrs = st.sampled_from(["<f4", ">u2", "|V1", "<V2", "<f1", "|O", "int4", "|i1", "<i4", [["a", "|u1"]]])


def saved(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def load(path, data, dtype, shape, **options):
    path.write_bytes(data)
    if (tensor := outcome(sim.load_tensor, path, dtype, shape, **options)) is not None:
        assert shape is None or list(tensor.shape) == shape
        assert dtype is None or tensor.dtype == sim.dtype(dtype)


@given(damaged(saved(np.zeros((2, 3), np.float32))), dtypes, shapes)
def test_a_npy_file_with_odd_bytes(folder, data, dtype, shape):
    load(folder / "x.npy", data, dtype, shape)


@given(st.data(), descrs, shapes, st.sampled_from([0, 6, 12, 24]), dtypes, shapes)
def test_a_npy_header_with_odd_values(folder, data, descr, stored_shape, size, dtype, shape):
    valid = {"descr": descr, "fortran_order": data.draw(st.booleans()), "shape": stored_shape or [2, 3]}
    fields = data.draw(st.just(valid) | mutated(valid))
    text = repr({key: tuple(v) if key == "shape" and isinstance(v, list) else v for key, v in fields.items()}).encode()
    load(folder / "x.npy", b"\x93NUMPY\2\0" + len(text).to_bytes(4, "little") + text + bytes(size), dtype, shape)


CHECKPOINT = {
    "__metadata__": {"ascend_sim.dtype.y": "int4"},
    "x": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]},
    "y": {"dtype": "U8", "shape": [6], "data_offsets": [24, 30]},
}
tensor_names = st.sampled_from([None, "x", "x", "y", "y", "__metadata__"])


def checkpoint(header):
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + bytes(30)


def test_the_checkpoint_is_sound_before_it_is_damaged(folder):
    (path := folder / "x.safetensors").write_bytes(checkpoint(CHECKPOINT))
    assert [sim.load_tensor(path, name=name).shape for name in "xy"] == [(2, 3), (6,)]


@given(damaged(checkpoint(CHECKPOINT)) | mutated(CHECKPOINT).map(checkpoint), tensor_names, dtypes, shapes)
def test_a_safetensors_file(folder, data, name, dtype, shape):
    load(folder / "x.safetensors", data, None, None, name=name)
    load(folder / "x.safetensors", data, dtype, shape, name=name)


INDEX = {"metadata": {}, "weight_map": {"x": "x.safetensors", "y": "x.safetensors"}}


@given(damaged(json.dumps(INDEX).encode()) | mutated(INDEX).map(lambda index: json.dumps(index).encode()), tensor_names)
def test_a_checkpoints_index(folder, data, name):
    (folder / "x.safetensors").write_bytes(checkpoint(CHECKPOINT))
    load(folder / "x.safetensors.index.json", data, "float32", [2, 3], name=name)


name_parts = st.sampled_from([*":::#x,", "", "x", "y", "f32", "int4", "2x3", "0", "9" * 18, "ND", "FRACTAL_NZ", "\0"])


@given(st.sampled_from(["x.safetensors", "x.bin", ""]), st.lists(name_parts, max_size=8))
def test_any_text_after_a_files_name(folder, file, parts):
    (folder / "x.safetensors").write_bytes(checkpoint(CHECKPOINT))
    (folder / "x.bin").write_bytes(bytes(24))
    inputs, got = {"x": f"{folder}/{file}{''.join(parts)}"}, {"y": np.zeros(6, np.float16)}
    if (report := outcome(sim.check_op, "cast", inputs, {"dtype": "float16", "saturate": True}, got=got)) is not None:
        assert (report.passed, report.elements) == (True, 6)


@given(st.sampled_from([0, 3, 6, 12, 24, 48]).map(bytes) | st.binary(max_size=48), dtypes, shapes)
def test_a_bin_file(folder, data, dtype, shape):
    load(folder / "x.bin", data, dtype, shape)


hex_words = st.sampled_from(["1", "f", "0x1", "zz", "@0", "@5", "@" + "f" * 32, "@" + "1" * 99, "/*", "*/", "//", "_"])
hex_texts = st.lists(hex_words, max_size=8).map(lambda words: "\n".join(words).encode())


@given(damaged(b"// 0\n1 2 3\n@3 4 5 /* */ 6\n") | hex_texts, dtypes, shapes, st.sampled_from([1, 1, 3, 4096]))
def test_a_hex_file(folder, data, dtype, shape, lanes):
    load(folder / "x.hex", data, dtype, shape, lanes=lanes)
