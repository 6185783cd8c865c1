"""Tensors from torch.save."""

import io
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given

import ascend_sim as sim
from tests.fuzz.mutations import damaged, outcome


def saved(value):
    torch.save(value, file := io.BytesIO())
    return file.getvalue()


def repacked(data, compression=zipfile.ZIP_STORED, **members):
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file := io.BytesIO(), "w", compression) as new:
        for name in old.namelist():
            new.writestr(name, members.get(Path(name).name, old.read(name)))
    return file.getvalue()


SOUND = saved(torch.arange(6.0).reshape(2, 3))


def test_a_view_keeps_its_offset_and_strides(tmp_path):
    codes = np.arange(12, dtype=np.uint8).reshape(3, 4)
    torch.save(torch.from_numpy(codes).view(torch.float8_e4m3fn)[1:, 1:].T, path := tmp_path / "x.pt")
    tensor = sim.load_tensor(path)
    assert (tensor.dtype, tensor.view(np.uint8).tolist()) == (sim.dtype("e4m3"), codes[1:, 1:].T.tolist())


def test_a_pickle_is_not_run(tmp_path):
    class Touching:
        def __reduce__(self):
            return Path.touch, (tmp_path / "touched",)

    torch.save(Touching(), path := tmp_path / "x.pt")
    with pytest.raises(sim.InvalidFile, match="more than tensors"):
        sim.load_tensor(path)
    assert not (tmp_path / "touched").exists()


REFUSED = {
    "cut short": SOUND[:-30],
    "holds a dict": saved({"x": torch.zeros(1)}),
    "members claim": repacked(saved(torch.zeros(1 << 16)), zipfile.ZIP_DEFLATED),
    "and the file only": saved(torch.zeros(1).expand(1 << 30)),
    "safe loader": repacked(SOUND, **{"0": bytes(8)}),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_file_is_named(tmp_path, cause):
    (path := tmp_path / "x.pt").write_bytes(REFUSED[cause])
    with pytest.raises(sim.InvalidFile, match=cause):
        sim.load_tensor(path)


@pytest.mark.parametrize(("y", "status"), [([1, 2], 0), ([1, 3], 1)])
def test_as_a_dump_under_ttks_name(tmp_path, y, status):
    sim.run("cast", {"x": np.float32([1, 2])}, {"dtype": "bfloat16", "saturate": False}, out=tmp_path / "set")
    torch.save(torch.tensor(y, dtype=torch.bfloat16), tmp_path / "cast_dyn_output_0.pt")
    assert sim.check(tmp_path / "set", tmp_path).exit_code == status


PICKLE = zipfile.ZipFile(io.BytesIO(SOUND)).read("archive/data.pkl")


@given(data=damaged(SOUND) | damaged(PICKLE).map(lambda pickle: repacked(SOUND, **{"data.pkl": pickle})))
def test_any_damage_gives_the_tensor_asked_for_or_a_refusal(tmp_path_factory, data):
    (path := tmp_path_factory.getbasetemp() / "fuzzed.pt").write_bytes(data)
    if (tensor := outcome(sim.load_tensor, path, "float32", [2, 3])) is not None:
        assert (tensor.dtype, tensor.shape) == (np.float32, (2, 3))
