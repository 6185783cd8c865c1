"""Torch tensors and dtypes, where arrays and dtype names go."""

import subprocess
import sys

import numpy as np
import pytest
import torch

import ascend_sim as sim
from ascend_sim.operators import OPERATORS

X = torch.linspace(-9, 9, 64 * 32).reshape(64, 32).to(torch.bfloat16).requires_grad_().T
TO_FLOAT = {"dtype": torch.float32, "saturate": False}


def as_torch(array):
    if (dtype := getattr(torch, array.dtype.name, None)) is None or array.dtype.name == "int4":
        return array
    return torch.from_numpy(array.copy().view(f"i{array.itemsize}")).view(dtype)


@pytest.mark.parametrize("name", OPERATORS)
def test_every_operator_gives_the_same_bits_for_tensors(name):
    function = type(OPERATORS[name].op).function
    for call in list(OPERATORS[name].calls(sim.load_chip("ascend950")))[:8]:
        tensors = {key: as_torch(array) for key, array in call.inputs.items()}
        attrs = {k: getattr(torch, v, v) if "type" in k and isinstance(v, str) else v for k, v in call.attrs.items()}
        results = function(**tensors, **attrs), function(**call.inputs, **call.attrs)
        got, expected = ([(y.dtype, y.tobytes()) for y in (r if isinstance(r, tuple) else [r])] for r in results)
        assert got == expected


def test_tensors_and_dtypes_go_wherever_arrays_and_names_do(tmp_path):
    wide = X.detach().float()
    assert np.array_equal(sim.values(X), wide.double().numpy())
    assert sim.dtype(torch.float8_e4m3fn) == sim.dtype("e4m3")
    assert sim.settled("cast", X, **TO_FLOAT)["y"].all()
    storage = sim.to_layout(wide, "FRACTAL_NZ:16")
    assert np.array_equal(sim.from_layout(torch.from_numpy(storage), "FRACTAL_NZ:16", X.shape), wide.numpy())
    assert sim.check_op("cast", {"x": X}, TO_FLOAT, got={"y": wide})
    assert sim.check_op("cast", {"x": X}, TO_FLOAT, got={"y": -wide}).exit_code == 1
    with sim.SetWriter(tmp_path / "set") as writer:
        writer.add("cast", {"x": X}, TO_FLOAT)
    for case in sim.run("cast", {"x": X}, TO_FLOAT, out=tmp_path / "set", append=True).cases:
        assert case.attrs["dtype"] == "float32"
        sim.testing.assert_case(case, wide)
    assert np.array_equal(sim.load_tensor(tmp_path / "set/cast/y.bin", torch.float32, X.shape), wide.numpy())


def test_what_is_refused_for_arrays_is_refused_for_tensors():
    wide = X.detach().float()
    with pytest.raises(sim.InvalidArgument, match="shares its memory"):
        sim.check_op("cast", {"x": wide}, {"dtype": "int32", "saturate": True}, got={"y": wide.view(torch.int32)})
    with pytest.raises(sim.InvalidArgument, match="a CPU tensor"):
        sim.values(X.to("meta"))
    with pytest.raises(sim.InvalidArgument, match="complex64"):
        sim.dtype(torch.complex64)


def test_nothing_imports_torch():
    program = "import sys, numpy, ascend_sim as s; s.SetWriter, s.diff, s.values(numpy.int8(1)), s.dtype('bf16'); "
    subprocess.run([sys.executable, "-c", program + "assert 'torch' not in sys.modules"], check=True)
