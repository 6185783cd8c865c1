"""Every file that is named like a result is judged, or named in a warning."""

import json
import os
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ascend_sim as sim
from tests.commands import REPOSITORY, command, flip_bit, perfect_dump

RIGHT, WRONG = np.uint8([0x08, 0x10, 0x18]), np.uint8([0x08, 0x10, 0x19])


@pytest.fixture(scope="module")
def golden(tmp_path_factory):
    out, attrs = tmp_path_factory.mktemp("golden") / "set", {"dtype": "hifloat8", "saturate": True}
    return sim.run("cast", {"x": np.float32([1, 2, 0.5])}, attrs, out=out, formats=["npy", "memh", "testfloat", "ttk"])


@pytest.fixture
def got(golden, tmp_path):
    return perfect_dump(golden, tmp_path / "got")


def save(path, codes):
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        if path.suffix.lower() == ".npy":
            np.save(file, codes)
        else:
            file.write(codes.tobytes().hex("\n").encode() if path.suffix.lower() == ".hex" else codes.tobytes())


@pytest.mark.parametrize(
    "file",
    [
        *("cast/y.HEX", "cast/Y.bin", "cast/Y.NPY", "CAST/y.bin", "Cast/Y.Hex", "cast/cast_dyn_output_0.bin"),
        *("cast_dyn_output_0.bin", "cast_cst_output_0.npy", "cast_bin_output_0.bin", "CAST_DYN_OUTPUT_0.BIN"),
    ],
)
def test_a_result_under_any_of_its_names_is_judged_beside_another_and_alone(golden, got, file):
    save(got / file, WRONG)
    report = sim.check(golden.folder, got)
    assert (report.exit_code, report.outputs[0].source) == (1, str(got / file))
    (got / "cast/y.bin").unlink()
    save(got / file, RIGHT)
    report = sim.check(golden.folder, got)
    assert (report.exit_code, report.elements, report.warnings) == (0, 3, [])


@pytest.mark.parametrize(
    "file",
    [
        *("cast/y.txt", "cast/y.bin.bak", "cast/y", "cast/y (1).bin", "cast/dut_Y.log", "cast/y.NZ.bin", "cast/y.pth"),
        *("cast/acc.bin", "cast/output.bin", "y.bin", "cast_dyn_output_0.pth", "cast_dyn_output_1.bin"),
        *("cast_fail_output_0.bin", "other_dyn_output_0.bin", "cast/other_dyn_output_0.bin"),
    ],
)
def test_a_file_that_is_not_judged_is_named_and_stands_in_for_nothing(golden, got, file):
    save(got / file, RIGHT)
    (warning,) = sim.check(golden.folder, got).warnings
    assert "not judged" in warning
    assert file in warning
    (got / "cast/y.bin").unlink()
    report = sim.check(golden.folder, got)
    assert (report.exit_code, report.warnings) == (2, [warning])


def test_inputs_masks_goldens_and_logs_are_neither_judged_nor_warned_of(golden, got):
    for file in ("x.bin", "X.safetensors", "y.settled.bin", "y.bounds.hex", "testfloat.txt", "summary.log"):
        save(got / "cast" / file, WRONG)
    for file in ("cast_golden_0.bin", "cast_dyn_input_0.bin"):
        save(got / file, RIGHT)
    report = sim.check(golden.folder, got)
    assert (report.exit_code, report.warnings) == (0, [])
    (got / "cast/y.bin").unlink()
    assert sim.check(golden.folder, got).exit_code == 2


def test_a_link_to_nothing_or_to_the_set_is_no_pass(golden, got):
    for target in (got / "nothing", golden.folder / "cast/y.bin"):
        (got / "cast_dyn_output_0.bin").symlink_to(target)
        assert sim.check(golden.folder, got).exit_code == 2
        (got / "cast_dyn_output_0.bin").unlink()


def test_a_copy_of_the_set_gets_one_warning(golden, tmp_path):
    copy = shutil.copytree(golden.folder, tmp_path / "copy")
    (warning,) = sim.check(golden.folder, copy).warnings
    assert warning.startswith(f"{copy} holds a manifest")
    assert command("check", golden.folder, "--got", copy).stderr.count(warning) == 1


@pytest.mark.parametrize("name", ["quant", "a_dyn", "a_output_1", "_a."])
def test_ttk_counts_outputs_in_the_operators_order(tmp_path, name):
    x = np.float16([[1, -2, 3]])
    folder = sim.run("dynamic_block_quant", {"x": x}, out=tmp_path / "set", name=name, formats="ttk").folder
    manifest = folder / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()), sort_keys=True))
    (replayed,) = os.listdir(folder / "ttk+replay")
    save(tmp_path / "got" / f"{replayed}_dyn_output_0.bin", np.uint8([0x75, 0xF9, 0x7B]))
    save(scale := tmp_path / "got" / f"{replayed}_dyn_output_1.bin", np.uint32([0x385B6DB7]))
    with ThreadPoolExecutor(1) as executor:
        assert sim.check(folder, tmp_path / "got", executor=executor).passed
    flip_bit(scale)
    report = sim.check(folder, tmp_path / "got")
    assert {output.name: output.mismatches for output in report.outputs} == {"y": 0, "scale": 1}


def test_a_tap_is_judged_though_the_set_does_not_store_it(tmp_path):
    three = np.full((1,) * 5, 3, np.int8)
    inputs = {"x": three, "filter": three, "scale": np.uint64([0x3F800000])}
    golden = sim.run(
        "quant_conv3d", inputs, {"dtype": "float16", "strides": [1] * 5}, out=tmp_path / "set", name="conv"
    )
    got = perfect_dump(golden, tmp_path / "got")
    for file in ("acc.bin", "ACC.npy"):
        for acc, status in ((8, 1), (9, 0)):
            save(got / "conv" / file, np.full((1,) * 5, acc, np.int32))
            report = sim.check(golden.folder, got)
            assert (report.exit_code, report.elements) == (status, 2)


def test_each_folder_is_listed_once_and_other_cases_are_left_alone(tmp_path, monkeypatch):
    smoke = sim.open_set(REPOSITORY / "vectors" / "smoke")
    got, listed, listdir = perfect_dump(smoke, tmp_path / "got"), Counter(), os.listdir
    save(got / f"{smoke.select(op='mmad')[0].name}_dyn_output_0.bin", WRONG)
    monkeypatch.setattr(os, "listdir", lambda folder: listed.update([folder]) or listdir(folder))
    report = sim.check(smoke.folder, got, op="cast")
    assert report.passed
    assert not any("not judged" in warning for warning in report.warnings)
    assert listed == Counter([got, *(got / case.name for case in smoke.select(op="cast"))])
