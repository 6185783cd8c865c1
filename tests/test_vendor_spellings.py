import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.operators import OPERATORS, operator_named
from tests.commands import refusal


@pytest.mark.parametrize("name", OPERATORS)
def test_an_operator_answers_to_camel_case_and_to_its_declared_names(name):
    for spelling in (name, name.title().replace("_", ""), *OPERATORS[name].op.vendor_names):
        assert operator_named(spelling).name == name


def test_each_place_that_names_an_operator_takes_the_vendors(tmp_path):
    assert sim.show("QuantConv3D") == sim.show("quant_conv3d")
    assert sim.show("QuantBatchMatmulV3") == sim.show("quant_batch_matmul")
    written = sim.gen("smoke", tmp_path / "set", op="TransQuantParamV2")
    assert {case.op for case in written.cases} == {"trans_quant_param_v2"}
    assert sim.check(written.folder, op="TransQuantParamV2")
    assert set(sim.settled("DynamicBlockQuant", np.ones((1, 8), np.float16))) == {"y", "scale"}
    assert sim.sweep("TransQuantParamV2", out=tmp_path / "digests", last=255).exit_code == 0
    assert "give its inputs" in refusal("check", "DynamicBlockQuant")


@pytest.mark.parametrize(
    ("name", "ours"),
    [
        *(("Ascend910B3", "ascend910b"), ("Ascend910B4-1", "ascend910b"), ("Ascend910_9391", "ascend910b")),
        *(("Ascend910_93", "ascend910b"), ("Ascend950PR_9599", "ascend950")),
    ],
)
def test_a_part_is_the_chip_of_its_series(tmp_path, name, ours):
    assert sim.load_chip(name) == sim.load_chip(ours)
    assert sim.show(name) == sim.show(ours)
    (tmp_path / "mine.toml").write_text(f'base = "{name}"')
    assert sim.load_chip(tmp_path / "mine.toml").features == sim.load_chip(ours).features


@pytest.mark.parametrize("name", ["Ascend910", "Ascend910A", "Ascend310P3", "Ascend950.toml", "ascend950/profile"])
def test_another_series_or_a_missing_file_is_no_chip(name):
    with pytest.raises(sim.InvalidArgument, match=name):
        sim.load_chip(name)


@pytest.mark.parametrize("file", ["Ascend910B3.toml", "Ascend910B3"])
def test_a_profile_of_such_a_name_still_loads(tmp_path, monkeypatch, file):
    monkeypatch.chdir(tmp_path)
    (tmp_path / file).write_text('[readings]\nmultiply_add = "fused"')
    assert sim.load_chip(file).readings.multiply_add == "fused"
