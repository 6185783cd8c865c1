"""sim.testing, and what must hold without torch."""

import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.testing import assert_bit_equal, assert_case, each_case
from tests.checking.dumping import write_dump
from tests.commands import REPOSITORY, flip_bit

SMOKE = REPOSITORY / "vectors" / "smoke"
ONES = np.ones(2, np.float16)
NANS = np.uint16([0x7E00, 0x7E01]).view(np.float16)


def failure(assertion, *arguments, **options):
    with pytest.raises(AssertionError) as raised:
        assertion(*arguments, **options)
    return str(raised.value)


def python(*arguments, cwd=REPOSITORY):
    environment = os.environ | {"PYTHONPATH": str(REPOSITORY), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run([sys.executable, *arguments], cwd=cwd, env=environment, capture_output=True, text=True)


def test_equal_bits_pass_in_any_layout():
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    assert_bit_equal(np.asfortranarray(x), x.astype(">f4"))
    assert_bit_equal((NANS, np.int8(3)), (NANS.copy(), np.array(3, np.int8)))
    assert_bit_equal(np.uint8([8]), np.uint8([8]).view(sim.dtype("hifloat8")), dtype="hifloat8")
    assert_bit_equal(np.int64([-1]), np.uint64([2**64 - 1]), dtype="uint64")


@pytest.mark.parametrize(
    ("got", "expected", "message"),
    [
        (np.float16(-0.0), np.float16(0), "expected 0x0000 (0.0), got 0x8000 (-0.0)"),
        (NANS[::-1], NANS, "2 of 2 elements"),
        (ONES.view(np.uint16), ONES, "got is uint16 [2]; expected float16 [2]"),
        (ONES[:1], ONES, "got is float16 [1]; expected float16 [2]"),
        (ONES[:0], ONES[:0], "nothing was compared"),
        ((), (), "nothing was compared"),
        ((ONES,), (ONES, ONES), "expected 2 tensors, got 1 value"),
        (np.stack([ONES, ONES]), (ONES, ONES), "expected 2 tensors, got one ndarray"),
        ((ONES, -ONES), (ONES, ONES), "got[1][0]: expected 0x3C00 (1.0), got 0xBC00 (-1.0)"),
    ],
)
def test_differences_fail(got, expected, message):
    assert message in failure(assert_bit_equal, got, expected)


def test_a_declared_dtype_converts_nothing():
    assert "got is float16" in failure(assert_bit_equal, ONES, ONES.view(sim.dtype("bf16")), dtype="bf16")


@pytest.mark.parametrize("value", [None, [1.0], 1.0, np.ma.masked_all(1)])
def test_what_is_no_tensor_is_refused(value):
    with pytest.raises(sim.InvalidArgument, match="got has type"):
        assert_bit_equal(value, value)


def test_mismatches_are_counted_and_placed_across_chunks():
    expected = np.zeros((3, 1 << 19), np.int8)
    got = expected.copy()
    got[0, 5] = got[2, -8:] = 1
    lines = failure(assert_bit_equal, got, expected).splitlines()
    assert lines[0].startswith("9 of 1,572,864 elements")
    assert [line.split(":")[0].strip() for line in lines[1:3]] == ["got[0, 5]", "got[2, 524280]"]
    assert lines[6] == "  ... and 4 more"


def test_it_fails_under_optimization_and_imports_neither_torch_nor_pytest():
    script = """
import sys, numpy as np, ascend_sim as sim
from ascend_sim import *
print([name for name in ("torch", "pytest") if name in sys.modules])
sim.testing.assert_bit_equal(np.int8([1]), np.int8([2]))
"""
    done = python("-O", "-c", script)
    assert done.stdout == "[]\n"
    assert "AssertionError: 1 of 1 element" in done.stderr


def test_without_torch_the_import_says_what_to_install():
    done = python("-c", "import sys; sys.modules['torch'] = None; import ascend_sim.torch")
    assert done.stderr.endswith("ModuleNotFoundError: ascend_sim.torch needs PyTorch: pip install torch\n")


def test_the_guides_test_runs_once_for_each_case(tmp_path):
    source = re.findall(r"```python\n(.*?)```", (REPOSITORY / "docs" / "python-tests.md").read_text(), re.DOTALL)[0]
    (tmp_path / "test_mine.py").write_text(source)
    (tmp_path / "vectors").symlink_to(SMOKE)
    done = python("-m", "pytest", "-v", cwd=tmp_path)
    assert done.returncode == 0, done.stdout
    assert set(re.findall(r"test_cast\[(.*)\] PASSED", done.stdout)) == {path.name for path in SMOKE.glob("cast_*")}


def test_a_selection_with_nothing_to_compare_is_an_error(tmp_path):
    with pytest.raises(sim.InvalidArgument, match="no case matches 'cats"):
        each_case(SMOKE, case="cats*")
    empty = sim.run("cast", {"x": ONES[:0]}, {"dtype": "float32", "saturate": False}, out=tmp_path / "set")
    with pytest.raises(sim.InvalidFile, match="nothing to test"):
        each_case(empty)
    assert "UNDECIDED" in failure(assert_case, empty.cases[0], np.float32([]))


@each_case(SMOKE, case=["block_tiles_e4m3", "cast_int4_ceil", "pack_grouped_scale"])
def test_a_case_passes_with_its_outputs_in_any_form(case):
    outputs = case.outputs
    for got in (outputs, tuple(outputs.values()), dict(reversed(outputs.items()))):
        assert assert_case(case, got).elements == sum(y.size for y in outputs.values())


def test_a_case_fails_in_the_words_of_check(tmp_path):
    x = np.float32([1 + 3 / 4096, 2 + 3 / 2048, 3])
    written = sim.run("cast", {"x": x}, {"dtype": "float16", "saturate": False}, out=tmp_path / "set")
    truncated = np.float16([1, 2, 3])
    dump = write_dump(tmp_path / "dump", written.cases[0], {"y": truncated})
    checked = str(sim.check(written.folder, dump, explain=True)).replace(str(dump / "cast" / "y.bin"), "got")
    assert "follow from" in checked
    for got in (truncated, truncated.view(np.uint16)):
        assert failure(assert_case, written.cases[0], got) == checked


def test_every_output_must_come_in_its_type():
    (case,) = sim.open_set(SMOKE).select(case="block_tiles_e4m3")
    y, scale = case.outputs.values()
    assert "expected y and scale, got one ndarray" in failure(assert_case, case, y)
    assert "expected y and scale, got y" in failure(assert_case, case, {"y": y})
    assert "y is int8" in failure(assert_case, case, (y.view(np.int8), scale))
    assert f"scale is float32 [{scale.size}]" in failure(assert_case, case, (y, scale.ravel()))


def test_settled_only_forgives_an_open_question(tmp_path):
    (case,) = sim.run("dynamic_block_quant", {"x": np.float16([[np.nan]])}, out=tmp_path / "set").cases
    got = (np.uint8([[0]]), np.uint32([[0x7FC00000]]))
    assert "0 settled, 1 unsettled" in failure(assert_case, case, got)
    assert_case(case, got, settled_only=True)


def test_another_chip_recomputes_the_expected_bits(tmp_path):
    (case,) = sim.run("dynamic_block_quant", {"x": np.float16([[9]])}, {"dst_type": 2}, out=tmp_path / "set").cases
    got = (np.int8([[127]]), np.uint32([[0x3D912244]]))
    assert "expected 0x3D912245" in failure(assert_case, case, got)
    assert_case(case, got, chip="ascend910b")


def test_an_altered_set_is_refused(tmp_path):
    (case,) = sim.open_set(shutil.copytree(SMOKE, tmp_path / "set")).select(case="mmad_int8")
    flip_bit(case.folder / "mmad_int8" / "y.bin")
    with pytest.raises(sim.InvalidFile, match="altered"):
        assert_case(case, case.outputs)


def test_an_empty_case_among_others_is_skipped(tmp_path):
    case = '[[case]]\nname = "n{0}"\nop = "cast"\nattrs = {{ dtype = "f16", saturate = false }}\n'
    case += 'inputs.x = {{ dtype = "f32", shape = [{0}] }}\n'
    (tmp_path / "spec.toml").write_text(case.format(0) + case.format(3))
    _, parameters = each_case(sim.gen(tmp_path / "spec.toml", tmp_path / "set")).args
    assert {each.id: [mark.name for mark in each.marks] for each in parameters} == {"n0": ["skip"], "n3": []}


def test_4_bit_results_may_be_packed_as_torch_npu_holds_them(tmp_path):
    x = np.float16([[0, 1, 2, 3, 4, 5, 6, 7]])
    (case,) = sim.run("dynamic_quant", {"x": x}, {"dst_type": "int4"}, out=tmp_path / "int4").cases
    sim.testing.assert_case(case, (np.int32([[0x76543210]]), case.outputs["scale"]))
    with pytest.raises(AssertionError, match="differ"):
        sim.testing.assert_case(case, (np.int32([[0x01234567]]), case.outputs["scale"]))
    (case,) = sim.run("dynamic_mx_quant", {"x": np.float16([[2, -4, 4, 1]])}, out=tmp_path / "e2m1").cases
    sim.testing.assert_case(case, (np.uint8([[0xE4, 0x26]]), np.uint8([[[0x7F, 0]]])))
