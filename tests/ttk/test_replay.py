from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.vectors.ttk_replay import TTK_OPERATORS
from tests.commands import REPOSITORY, command, contents, flip_bit
from tests.guides import follow_guide
from tests.ttk.stand_in import read_rows, replay

COMMITTED = sim.open_set(REPOSITORY / "vectors" / "smoke")
DECLARED_INPUTS = {
    "quant_conv3d": ["x", "filter", "scale", "bias", "offset"],
    "trans_quant_param_v2": ["scale", "offset"],
    "dynamic_quant": ["x", "smooth_scales", "group_index"],
    "dynamic_quant_v2": ["x", "smooth_scales", "group_index"],
    "ascend_quant_v2": ["x", "scale", "offset"],
    "quantize": ["x", "scales", "zero_points"],
    "quant_batch_matmul": ["x1", "x2", "scale", "offset", "bias", "pertoken_scale"],
}


@pytest.fixture(scope="module")
def smoke(tmp_path_factory):
    return sim.gen("smoke", tmp_path_factory.mktemp("ttk") / "set", formats="ttk")


def described(tensor):
    return None if tensor is None else (tensor.shape, tensor.tobytes())


def test_every_row_replays_the_committed_bits(smoke):
    rows, cases = read_rows(smoke.folder / "ttk+cases.csv"), COMMITTED.select(op=list(TTK_OPERATORS))
    named = [(case.name, case.op + "_v3" * (case.op == "quant_batch_matmul")) for case in cases]
    assert [(row["testcase_name"], row["op_name"]) for row in rows] == named
    assert {path.name for path in (smoke.folder / "ttk+replay").iterdir()} == {case.name for case in cases}
    for row, case in zip(rows, cases, strict=True):
        inputs, goldens = replay(smoke.folder / "ttk+replay", row)
        names = DECLARED_INPUTS.get(case.op, ["x"])
        assert list(map(described, inputs)) == [described(case.inputs.get(name)) for name in names]
        assert list(map(described, goldens)) == list(map(described, case.outputs.values()))


def test_gen_reads_the_case_list_back(smoke, tmp_path):
    def without_data(case):
        tensors = [*case.entry.inputs.items(), *case.entry.outputs.items()]
        listed = {"scale": "int64"} if case.op == "quant_conv3d" else {}  # as in the vendor's lists
        return case.name, case.op, case.attrs, [(name, listed.get(name, t.dtype), t.shape) for name, t in tensors]

    again = sim.gen(smoke.folder / "ttk+cases.csv", tmp_path / "set")
    assert {case.entry.inputs["scale"].dtype for case in again.select(op="quant_conv3d")} == {"int64"}
    assert list(map(without_data, again.cases)) == list(map(without_data, COMMITTED.select(op=list(TTK_OPERATORS))))


@pytest.mark.parametrize("min_scale", ["nan", "inf"])
def test_a_non_finite_attribute_is_a_number_in_the_list(tmp_path, min_scale):
    x = np.ones((1, 2), np.float16)
    sim.run("dynamic_block_quant", {"x": x}, {"min_scale": min_scale}, out=tmp_path / "set", formats="ttk")
    (row,) = read_rows(tmp_path / "set" / "ttk+cases.csv")
    assert repr(row["attributes"]["min_scale"]) == min_scale
    assert sim.gen(tmp_path / "set" / "ttk+cases.csv", tmp_path / "again").cases[0].attrs["min_scale"] == min_scale


def test_a_scalar_case_named_ttk(tmp_path):
    attrs = {"dtype": "float16", "saturate": False}
    sim.run("cast", {"x": np.float32(1)}, attrs, out=tmp_path / "set", name="ttk", formats="ttk")
    assert contents(tmp_path / "set" / "ttk+replay") == {
        "ttk/input_0_float32.bin": bytes.fromhex("0000803f"),
        "ttk/golden_0_float16__shape_scalar.bin": bytes.fromhex("003c"),
    }


@pytest.mark.parametrize("name", ["_a", "a_", "a.", "_", "_" + "a" * 119])
def test_a_name_that_ttk_would_trim_is_replayed_under_another(tmp_path, name):
    np.save(tmp_path / "x.npy", np.float16([[1, -2, 3]]))
    arguments = ("--in", f"x={tmp_path}/x.npy", "--name", name, "--format", "ttk", "-o", tmp_path / "set")
    result = command("run", "dynamic_block_quant", *arguments)
    (row,) = read_rows(tmp_path / "set" / "ttk+cases.csv")
    assert f"{name} -> {row['testcase_name']}" in result.stderr
    assert replay(tmp_path / "set" / "ttk+replay", row)[1][0].tobytes().hex() == "75f97b"


def test_names_that_differ_only_at_their_ends_stay_apart(tmp_path):
    case = '[[case]]\nname = "{}"\nop = "trans_quant_param_v2"\ninputs.scale = {{ dtype = "float32", shape = [1] }}\n'
    (tmp_path / "spec.toml").write_text("".join(map(case.format, ["a", "_a", "a_", "a."])))
    folder = sim.gen(tmp_path / "spec.toml", tmp_path / "set", formats="ttk").folder
    assert len({row["testcase_name"] for row in read_rows(folder / "ttk+cases.csv")}) == 4


def test_an_absent_input_leaves_no_gap(tmp_path):
    one = np.ones((1,) * 5, np.int8)
    inputs = {"x": one, "filter": one, "scale": np.int64([0x3F800000]), "offset": np.float32([0])}
    sim.run("quant_conv3d", inputs, {"dtype": 1, "strides": [1] * 5}, out=tmp_path / "set", formats="ttk")
    assert sorted(contents(tmp_path / "set" / "ttk+replay" / "quant_conv3d")) == [
        *("golden_0_float16__shape_1x1x1x1x1.bin", "input_0_int8.bin", "input_1_int8.bin"),
        *("input_2_int64.bin", "input_3_none.bin", "input_4_float32.bin"),
    ]


@pytest.mark.parametrize("words", ["mmad, fixpipe", "Cast operator", "1 case in NDHWC"])
def test_what_ttk_cannot_judge_gets_a_warning(smoke, words):
    assert sum(words in warning for warning in smoke.warnings) == 1


def test_unsettled_elements_get_a_warning(smoke, tmp_path):
    x = np.float16([[np.nan]])  # the code of its NaN scale is an open question
    written = sim.run("dynamic_block_quant", {"x": x}, out=tmp_path / "set", formats="ttk")
    assert [any("unsettled" in warning for warning in each.warnings) for each in (written, smoke)] == [True, False]


def test_a_set_with_nothing_to_replay_has_no_list(tmp_path):
    result = command("gen", "smoke", "--op", "mmad", "--format", "ttk", "-o", tmp_path / "set")
    assert "no TTK operator stands for mmad" in result.output
    assert not list((tmp_path / "set").glob("ttk*"))


def test_an_executor_writes_the_same_files_and_the_set_owns_them(smoke, tmp_path):
    with ThreadPoolExecutor(2) as executor:
        sim.gen("smoke", tmp_path / "set", formats="ttk", executor=executor)
    assert contents(tmp_path / "set") == contents(smoke.folder)
    sim.gen("smoke", tmp_path / "set", formats="ttk", case="conv_int8_padded")
    assert sim.check(tmp_path / "set").passed
    flip_bit(tmp_path / "set" / "ttk+replay" / "conv_int8_padded" / "input_0_int8.bin")
    assert sim.check(tmp_path / "set").exit_code == 1


def test_the_guide(tmp_path):
    follow_guide(REPOSITORY / "docs" / "ttk.md", tmp_path)
