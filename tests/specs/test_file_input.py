import pickle

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.specs import load_spec

W = (np.arange(64 * 32) * 37 % 251).astype(np.int8).reshape(64, 32)


@pytest.fixture
def spec(tmp_path):
    np.save(tmp_path / "w.npy", W)
    W.tofile(tmp_path / "w.bin")
    sim.to_layout(W, "FRACTAL_NZ").tofile(tmp_path / "nz.bin")

    def write(*weights):
        case = '[[case]]\nop = "mmad"\ninputs.a = {{ dtype = "int8", shape = [2, 64] }}\ninputs.b = {{ {} }}\n'
        (tmp_path / "spec.toml").write_text("".join(map(case.format, weights)))
        return tmp_path / "spec.toml"

    return write


@pytest.mark.parametrize("settled", [False, True])
def test_each_way_to_name_a_file_gives_its_tensor_stored_once(tmp_path, spec, settled):
    ways = [
        '"w.npy"',
        '"w.bin:int8:64x32"',
        '"w.bin", dtype = "s8", shape = [64, 32]',
        '"nz.bin:int8:64x32:FRACTAL_NZ"',
    ]
    written = sim.gen(spec(*(f"file = {way}" for way in ways)), tmp_path / "set", settled=settled)
    assert [np.array_equal(case.inputs["b"], W) for case in written.cases] == [True] * 4
    assert len(list(written.folder.glob("*/b.bin"))) == 1


def test_a_file_is_read_anew_each_time_and_by_a_worker(tmp_path, spec):
    path = spec('file = "w.npy"')
    sim.gen(path, tmp_path / "set")
    np.save(tmp_path / "w.npy", ~W)
    assert np.array_equal(sim.gen(path, tmp_path / "set").cases[0].inputs["b"], ~W)
    (recipe,) = pickle.loads(pickle.dumps(load_spec(path, sim.load_chip("ascend950")).recipes))
    assert recipe.inputs["b"].stimulus.codes(None, 0, W.size).tobytes() == (~W).tobytes()


def test_settled_never_redraws_a_file(tmp_path):
    np.save(tmp_path / "x.npy", np.linspace(1, 7, 256).astype(np.float16).reshape(2, 128))
    (tmp_path / "spec.toml").write_text('[[case]]\nop = "DynamicBlockQuant"\ninputs.x = { file = "x.npy" }')
    with pytest.raises(sim.InvalidArgument, match="cannot be settled"):
        sim.gen(tmp_path / "spec.toml", tmp_path / "set", settled=True)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('file = "none.npy"', "none.npy: No such file"),
        ('file = ""', "name is empty"),
        ("file = 3", "file is 3"),
        ('file = "w.bin"', "does not say its dtype"),
        ('file = "w.bin:int8:64x33"', "too short"),
        ('file = "w.bin:int8:64x32", dtype = "uint8"', "the file's name says int8"),
        ('file = "w.npy", specials = 0.5', "allowed with file"),
        ('file = "set/w.npy"', "name another folder"),
    ],
)
def test_a_bad_file_input_is_refused(tmp_path, spec, keys, message):
    (tmp_path / "set").mkdir()
    np.save(tmp_path / "set/w.npy", W)
    with pytest.raises(sim.InvalidArgument, match=message):
        sim.gen(spec(keys), tmp_path / "set")
