"""Weights as checkpoints hold them: in shards under an index, and int4 eight to an int32."""

import json
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

import ascend_sim as sim
from tests.commands import command, refusal
from tests.vectors.placing import fractal_nz, nibbles, noise

INDEX = Path("model/model.safetensors.index.json")
X = np.float32([[1, -2, 3]])
CAST = "cast", "--attr", "dtype=float16", "--attr", "saturate=true"
SHARDS = {"h.0:w": "one.safetensors", "y": "parts/two.safetensors"}
WORDS = np.uint32([[0x76543210, 0xFEDCBA98], [0x0000000F, 0x80000000]]).view(np.int32)
VALUES = [[*range(8), *range(-8, 0)], [-1, *[0] * 14, -8]]


def index_text(shards):
    return json.dumps({"metadata": {"total_size": 18}, "weight_map": shards})


@pytest.fixture(autouse=True)
def _checkpoint(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model/parts").mkdir(parents=True)
    save_file({"h.0:w": X}, "model/one.safetensors")
    save_file({"y": X.astype(np.float16)}, "model/parts/two.safetensors")
    INDEX.write_text(index_text(SHARDS | {"absent": "three.safetensors"}))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_index_is_followed_for_inputs_and_dumps(encoding):
    INDEX.write_text(INDEX.read_text(), encoding)
    assert sim.load_tensor(INDEX, name="h.0:w").tolist() == X.tolist()
    assert command("check", *CAST, "--in", f"x={INDEX}#h.0:w:f32:1x3", "--got", f"y={INDEX}").exit_code == 0
    save_file({"y": -X.astype(np.float16)}, "model/parts/two.safetensors")
    assert command("check", *CAST, "--in", f"x={INDEX}#h.0:w", "--got", f"y={INDEX}#y").exit_code == 1


def test_the_links_of_a_hugging_face_cache_are_followed():
    Path("blobs").mkdir()
    for blob, path in enumerate((INDEX, Path("model/one.safetensors"))):
        path.rename(f"blobs/{blob}")
        path.symlink_to(f"../blobs/{blob}")
    assert sim.load_tensor(INDEX, name="h.0:w").tolist() == X.tolist()


@pytest.mark.parametrize(
    "shard", ["../w.safetensors", "parts/../../w.safetensors", "..\\w.safetensors", "{}/w.safetensors"]
)
def test_no_shard_path_leaves_the_folder(shard, tmp_path):
    save_file({"w": X}, "w.safetensors")
    INDEX.write_text(index_text({"w": shard.format(tmp_path)}))
    with pytest.raises(sim.InvalidFile, match="outside its own folder"):
        sim.load_tensor(INDEX, name="w")


@pytest.mark.parametrize(
    ("text", "ending", "cause"),
    [
        (index_text(SHARDS), "", "name one, as in FILE#TENSOR"),
        (index_text({"y": SHARDS["y"]}), "", "name one, as in FILE#TENSOR"),
        (index_text(SHARDS), "#h.1", "no tensor is named"),
        (index_text({"w": "three.safetensors"}), "#w", "three.safetensors: No such file"),
        (index_text({"w": "one.safetensors"}), "#w", "one.safetensors: no tensor is named 'w'"),
        (index_text({"w": "pytorch_model-00001-of-00002.bin"}), "#w", "no .safetensors file"),
        (index_text({"w": INDEX.name}), "#w", "no .safetensors file"),
        (index_text({"w": "\0.safetensors"}), "#w", "no .safetensors file"),
        (index_text({"w": 1}), "#w", "not the index"),
        (index_text(SHARDS)[:-9], "#y", "not the index"),
        ('{"weight_map": {"w": "a", "w": "b"}}', "#w", "'w' twice"),
        ('{"model_type": "gpt2"}', "#w", "weight_map"),
    ],
)
def test_an_index_that_leads_to_no_tensor_says_why(text, ending, cause):
    INDEX.write_text(text)
    message = refusal("run", *CAST, "--in", f"x={INDEX}{ending}", "-o", "set")
    assert cause in message
    assert INDEX.name in message


def test_an_input_is_no_dump_through_its_shard():
    got = "y=model/one.safetensors"
    assert "this is the input x" in refusal("check", *CAST, "--in", f"x={INDEX}#h.0:w", "--got", got)


@pytest.mark.parametrize(
    "arrange", [np.asarray, np.asfortranarray, lambda x: x.astype(">i4"), lambda x: x.view(np.uint32)]
)
def test_int32_declared_int4_is_unpacked_along_the_last_axis(arrange):
    np.save("w.npy", arrange(WORDS))
    for shape in (None, (2, 16)):
        assert sim.load_tensor("w.npy", "int4", shape).astype(int).tolist() == VALUES


@pytest.mark.parametrize(("stored", "shape"), [((), (8,)), ((0, 2), (0, 16)), ((2, 0), (2, 0))])
def test_a_scalar_and_an_empty_array_unpack(stored, shape):
    np.save("w.npy", np.zeros(stored, np.int32))
    assert sim.load_tensor("w.npy", "int4").shape == shape


def test_packed_weights_are_an_input_only_when_declared():
    save_file({"w": WORDS}, "w.safetensors")
    assert sim.load_tensor("w.safetensors").tolist() == WORDS.tolist()
    assert command("run", *CAST, "--in", "x=w.safetensors#w:int4", "-o", "set").exit_code == 0
    assert Path("set/cast/y.bin").read_bytes() == np.float16(VALUES).tobytes()
    assert "read as eight int4" in refusal("run", *CAST, "--in", "x=w.safetensors:int4:2x2", "-o", "other")


def check_int4(values, got, **options):
    return sim.check_op(
        "cast", {"x": np.float16(values)}, {"dtype": "int4", "saturate": True}, got={"y": got}, **options
    )


@pytest.mark.parametrize("in_file", [False, True])
def test_an_int4_result_may_come_in_int32(in_file):
    def given(words):
        np.save("y.npy", words)
        return "y.npy" if in_file else words

    assert check_int4(VALUES, given(WORDS)).passed
    assert not check_int4(VALUES, given(WORDS ^ 0x10)).passed
    with pytest.raises((sim.InvalidArgument, sim.InvalidFile), match="shape"):
        check_int4(VALUES, given(np.int32(VALUES)))
    codes = noise((17, 65), 4)
    blocked = np.frombuffer(nibbles(fractal_nz(codes, 64)), "<i4").reshape(2, 2, 16, 8)
    assert check_int4((codes.astype(int) + 8) % 16 - 8, given(blocked), layouts={"y": "FRACTAL_NZ"}).passed
