"""The MX types through sets, dumps and reports."""

import numpy as np
import pytest

import ascend_sim as sim
from tests.commands import command

SPEC = """
[[case]]
name = "there"
op = "dynamic_mx_quant"
attrs = { dst_type = [35, 36, 40, 41] }
inputs.x = { dtype = "bfloat16", shape = [5, 96] }

[[case]]
name = "back"
op = "anti_mx_quant"
inputs.x = { dtype = ["e4m3", "e2m1", "e1m2"], shape = [5, 96] }
inputs.mxscale = { dtype = "e8m0", shape = [5, 2, 2] }
"""
FORMATS = ("bin", "npy", "hex", "safetensors")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mx")
    (folder / "spec.toml").write_text(SPEC)
    return sim.gen(folder / "spec.toml", folder / "set", formats=["npy", "memh", "safetensors"])


def test_default_data_are_settled_and_varied(made):
    for case in made.cases:
        assert all(mask.all() for mask in case.settled.values())
        values = sim.values(case.outputs["y"])
        assert len(np.unique(values)) > 12
        assert np.mean(np.abs(values) == np.abs(values).max()) < 0.15


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_file_format_loads_back(made, suffix):
    for case in made.cases:
        for name, tensor in (case.inputs | case.outputs).items():
            loaded = sim.load_tensor(made.folder / case.name / f"{name}.{suffix}", tensor.dtype, tensor.shape)
            assert (loaded.dtype, loaded.tobytes()) == (tensor.dtype, tensor.tobytes())


def test_swapped_nibbles_and_a_spare_slot_are_explained(made, tmp_path):
    swapped, spare = (case for case in made.cases if case.op == "dynamic_mx_quant" and case.attrs["dst_type"] >= 40)
    for case in (swapped, spare):
        (tmp_path / case.name).mkdir()
        y, mxscale = (np.fromfile(made.folder / case.name / f"{name}.bin", np.uint8) for name in ("y", "mxscale"))
        if case is swapped:
            y = y << 4 | y >> 4
        else:
            mxscale[3::4] = [9, 200, 7, 1, 66]
        y.tofile(tmp_path / case.name / "y.bin")
        mxscale.tofile(tmp_path / case.name / "mxscale.bin")
    for case, fault in ((swapped, "nibble_order"), (spare, "mx_spare_slot_unwritten")):
        report = sim.check(made.folder, tmp_path, case=case.name, explain=True)
        assert report.exit_code == 1
        assert fault in [explanation.name for explanation in report.cases[0].explanations if explanation.complete]
    page = tmp_path / "report.html"
    assert command("check", made.folder, "--got", tmp_path, "--case", swapped.name, "--html", page).exit_code == 1
    assert "float4_e2m1fn" in page.read_text()


def test_a_result_may_be_packed_as_torch_npu_holds_it():
    x = np.float16([[2, -4, 4, 1]])
    got = {"y": np.uint8([[0xE4, 0x26]]), "mxscale": np.uint8([[[0x7F, 0]]])}
    assert sim.check_op("dynamic_mx_quant", {"x": x}, {}, got=got).exit_code == 0
    assert sim.check_op("dynamic_mx_quant", {"x": x}, {}, got=got | {"y": np.uint8([[0x4E, 0x62]])}).exit_code == 1
