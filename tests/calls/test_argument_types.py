"""A Python call that is given the wrong type raises InvalidArgument, whichever the argument."""

import inspect

import numpy as np
import pytest

import ascend_sim as sim

X = np.float32([1])
CAST = {"dtype": "float16", "saturate": True}
CALLS = {
    "gen": {"spec": "smoke", "out": "new", "case": "mmad_int8"},
    "run": {"op": "cast", "inputs": {"x": X}, "attrs": CAST, "out": "new"},
    "check": {"vector_set": "set", "got": "got"},
    "check_op": {"op": "cast", "inputs": {"x": X}, "attrs": CAST, "got": {"y": np.float16([1])}},
    "to_layout": {"x": np.int8([[1]]), "layout": "FRACTAL_NZ"},
    "from_layout": {"storage": np.zeros(512, np.int8), "layout": "FRACTAL_NZ", "shape": (1, 1)},
    "coverage": {"vector_set": "set"},
    "open_set": {"path": "set"},
    "probe": {"out": "new", "chip": "ascend910b"},
    "fit": {"vector_set": "set", "got": "got"},
    "sweep": {"op": "cast", "attrs": CAST, "last": 3},
    "compare_sweeps": {"ours": "digests", "theirs": "digests"},
    "load_tensor": {"path": "set/cast/x.bin", "dtype": "float32"},
    "load_chip": {},
    "chip_constant": {"chip": "ascend950"},
    "set_threads": {},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arguments")
    for name in ("set", "got"):
        sim.run("cast", {"x": X}, CAST, out=folder / name)
    sim.sweep("cast", CAST, folder / "digests", last=3)
    return folder


@pytest.mark.parametrize(
    ("function", "argument"),
    [(name, argument) for name in CALLS for argument in inspect.signature(getattr(sim, name)).parameters],
)
def test_a_wrong_type_is_refused(folder, monkeypatch, function, argument):
    monkeypatch.chdir(folder)
    call = getattr(sim, function)
    takes_none = inspect.signature(call).parameters[argument].default is None or function == "set_threads"
    for value in [2.5, [2.5], b"bytes", "nul\0", *([] if takes_none else [None])]:
        with pytest.raises(sim.InvalidArgument):
            call(**CALLS[function] | {argument: value})
    assert not (folder / "new").exists()
