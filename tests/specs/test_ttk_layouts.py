"""Rows whose tensors are stored in blocked layouts."""

import pytest

import ascend_sim as sim
from tests.specs.test_ttk_list import BLOCK, CONV, as_csv, read
from tests.vectors.placing import fractal_nz, fractal_z_3d, ndc1hwc0

CAST = {
    "testcase_name": "cast",
    "op_name": "cast",
    "input_dtypes": "fp16",
    "output_dtypes": "int8",
    "input_formats": "('FRACTAL_NZ',)",
    "output_formats": "fractal_nz",
    "input_shapes": "((3, 2, 16, 16),)",
    "output_shapes": "((3, 2, 16, 16),)",
    "input_ori_shapes": "((20, 40),)",
    "output_ori_shapes": "((20, 40),)",
    "input_data_ranges": "(-100, 100)",
}
BLOCKED_CONV = CONV | {
    "input_formats": "('NDC1HWC0', 'FRACTAL_Z_3D', 'ND', 'FRACTAL_NZ', 'ND')",
    "input_shapes": "((1, 2, 1, 5, 5, 32), (9, 1, 16, 32), (12,), None, None)",
    "input_ori_shapes": CONV["input_shapes"],
    "input_ori_formats": CONV["input_formats"],
    "output_formats": "('NDC1HWC0',)",
    "output_shapes": "((1, 2, 1, 3, 3, 16),)",
    "output_ori_shapes": "((1, 12, 2, 3, 3),)",
}


def generated(folder, *rows, **options):
    folder.mkdir(exist_ok=True)
    (folder / "cases.csv").write_text(as_csv(*rows))
    return sim.gen(folder / "cases.csv", folder / "set", **options)


def test_c0_is_the_rows_and_a_dump_is_read_with_it(tmp_path):
    written = generated(tmp_path, CAST)
    (case,) = written.cases
    assert any("NAME.LAYOUT.bin" in warning and warning.endswith(": cast") for warning in written.warnings)
    for name, tensor in {**case.inputs, **case.outputs}.items():
        assert tensor.shape == (20, 40)
        assert case.path_of(f"cast/{name}.FRACTAL_NZ.bin").read_bytes() == fractal_nz(tensor, 16).tobytes()
    (tmp_path / "got/cast").mkdir(parents=True)
    fractal_nz(case.outputs["y"], 16, fill=1).tofile(tmp_path / "got/cast/y.FRACTAL_NZ.bin")
    report = sim.check(written.folder, tmp_path / "got")
    assert (report.passed, report.elements) == (True, 800)


def test_a_convolution_has_the_data_of_its_plain_row(tmp_path):
    (plain,), (case,) = generated(tmp_path / "a", CONV).cases, generated(tmp_path / "b", BLOCKED_CONV).cases
    for file, storage in {
        "x.NDC1HWC0": ndc1hwc0(plain.inputs["x"].view("u1"), 32),
        "filter.FRACTAL_Z_3D": fractal_z_3d(plain.inputs["filter"].view("u1"), 32),
        "y.NDC1HWC0": ndc1hwc0(plain.outputs["y"].view("u2"), 16),
    }.items():
        assert case.path_of(f"conv/{file}.bin").read_bytes() == storage.tobytes()


def test_the_users_layout_replaces_the_rows_and_a_replay_says_that_it_is_plain(tmp_path):
    written = generated(tmp_path, CAST, layouts={"y": "FRACTAL_NZ:8"}, formats="ttk", settled=True)
    assert {name: entry.shape[-1] for name, entry in written.cases[0].entry.layouts.items()} == {"x": 16, "y": 8}
    assert any("plain layouts only" in warning for warning in written.warnings)


CHANNELS_LAST = {"input_formats": "NC1HWC0", "input_ori_formats": "NHWC", "output_formats": "", "output_shapes": ""}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"input_formats": "FRACTAL_ZN_LSTM"}, "stored as 'FRACTAL_ZN_LSTM'"),
        ({"input_ori_shapes": ""}, "with x in FRACTAL_NZ, which needs"),
        ({"input_ori_formats": "FRACTAL_NZ"}, "with x in FRACTAL_NZ, which needs"),
        ({"output_shapes": ""}, "with y in FRACTAL_NZ, which needs"),
        ({"input_shapes": "((2, 3, 16, 16),)"}, "has [3, 2, 16, 16]"),
        ({"output_formats": "NC1HWC0"}, "whose y cannot be in NC1HWC0"),
        (CHANNELS_LAST | {"input_ori_shapes": "(1, 4, 4, 4)", "input_shapes": "(1, 1, 4, 4, 16)"}, "from NHWC"),
    ],
)
def test_a_row_whose_storage_is_not_known_is_named(change, reason):
    spec = read(CAST | change, BLOCK)
    assert [recipe.name for recipe in spec.recipes] == ["block"]
    assert reason in spec.notices[0]
    assert spec.notices[0].endswith(": cast")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"input_ori_formats": "('NDHWC', 'NCDHW')"}, "NDHWC, but data_format NCDHW"),
        ({"output_ori_shapes": "((1, 12, 2, 3, 4),)"}, "but the inputs give"),
    ],
)
def test_ori_columns_must_agree_with_the_operator(change, cause):
    with pytest.raises(sim.InvalidArgument, match=cause):
        read(BLOCKED_CONV | change)
