"""Any TOML spec, TTK list or profile gives a result or a refusal."""

import csv
import io
import math
import tomllib

from hypothesis import given
from hypothesis import strategies as st

import ascend_sim as sim
from ascend_sim.chips.chip import ASCEND950
from ascend_sim.chips.profile_file import profile_text
from ascend_sim.specs import load_spec
from tests.commands import REPOSITORY
from tests.fuzz.mutations import as_toml, damaged, mutated, outcome

SMOKE_CASES = tomllib.loads((REPOSITORY / "vectors" / "smoke.toml").read_text())["case"]
SPECS = [{"seed": 1, "case": [case]} for case in SMOKE_CASES]
SPEC_KEYS = [
    *("settled", "stimulus", "specials", "special_values", "value", "values", "same_as", "shape", "dtype"),
    *("low", "high", "mean", "std", "negative", "start", "step", "offsets", "bits", "min_scale", "pads", "groups"),
]
ROWS = [
    {
        "testcase_name": "block",
        "op_name": "dynamic_block_quant",
        "input_shapes": [[3, 130]],
        "input_dtypes": ["bf16"],
        "output_dtypes": ["e4m3", "float32"],
        "output_shapes": [[3, 130], [3, 2]],
        "attributes": {"min_scale": 0.0, "row_block_size": 1},
        "input_data_ranges": [[-200, 40, math.nan, math.inf]],
        "soc_series": ["Ascend950"],
    },
    {
        "op_name": "quant_conv3d",
        "input_shapes": [[1, 2, 1, 3, 3], [2, 2, 1, 2, 2], [2], [2], None],
        "input_dtypes": ["int8", "int8", "int64", "int32", "int8"],
        "output_dtypes": ["float16"],
        "input_formats": ["NCDHW", "NCDHW", "ND"],
        "attributes": {"strides": [1, 1, 1, 1, 1], "data_format": "NCDHW"},
        "input_data_ranges": [[-9, 9], [None, None], [2, 2], [0, 5]],
    },
    {
        "op_name": "cast",
        "input_shapes": [9],
        "input_dtypes": "f32",
        "output_dtypes": "f16",
        "input_data_ranges": [0, 1],
    },
    {"op_name": "trans_quant_param_v2", "input_shapes": [[2], []], "input_dtypes": "f32", "attributes": {"offset": 1}},
    {"op_name": "cast", "input_dtypes": "f16", "output_dtypes": "s8", "input_ori_shapes": [[2, 3]]}
    | {"input_formats": ["FRACTAL_NZ"], "input_shapes": [[1, 1, 16, 16]], "input_ori_formats": ["ND"]},
]
ROW_KEYS = ["is_enabled", "soc_series", "manual_input_binaries", "input_data_ranges", "scale", "x", "dst_type"]
PROFILE = tomllib.loads(profile_text(ASCEND950))


def as_csv(row):
    text = io.StringIO()
    csv.writer(text).writerows([row, [cell if isinstance(cell, str) else repr(cell) for cell in row.values()]])
    return text.getvalue().encode()


def generates(path, data):
    """Small cases are generated too, since some values do harm only once data is drawn."""
    path.write_bytes(data)
    if (spec := outcome(load_spec, path, ASCEND950)) is None:
        return False
    calls = [recipe.validate(ASCEND950) for recipe in spec.recipes]
    if sum(call.work + sum(tensor.size for tensor in call.inputs.values()) for call in calls) > 1 << 22:
        return True
    return outcome(sim.gen, path, path.parent / "set") is not None


def test_the_samples_are_valid(folder):
    assert generates(folder / "spec.toml", as_toml(SPECS[0]))
    assert all(generates(folder / "list.csv", as_csv(row)) for row in ROWS)


@given(st.sampled_from(SPECS).flatmap(lambda spec: mutated(spec, SPEC_KEYS)))
def test_a_spec_with_odd_values(folder, spec):
    generates(folder / "spec.toml", as_toml(spec))


@given(damaged(as_toml(SPECS[0])))
def test_a_spec_with_odd_bytes(folder, data):
    generates(folder / "spec.toml", data)


@given(st.sampled_from(ROWS).flatmap(lambda row: mutated(row, ROW_KEYS)))
def test_a_ttk_list_with_odd_values(folder, row):
    generates(folder / "list.csv", as_csv(row))


@given(damaged(as_csv(ROWS[0])))
def test_a_ttk_list_with_odd_bytes(folder, data):
    generates(folder / "list.csv", data)


@given(st.sampled_from(list(ROWS[0])), st.text("()[]{},:'-+*.019ejx_ naifloNTu\\\n", max_size=12))
def test_a_ttk_cell_of_any_text(folder, column, text):
    generates(folder / "list.csv", as_csv(ROWS[0] | {column: text}))


@given(mutated(PROFILE, ["format", "status", "block", "features"]).map(as_toml) | damaged(as_toml(PROFILE)))
def test_a_profile_that_loads_can_be_used_and_saved(folder, data):
    (folder / "chip.toml").write_bytes(data)
    if chip := outcome(sim.load_chip, folder / "chip.toml"):
        sim.chip_constant(chip)
        (folder / "chip.toml").write_text(profile_text(chip), encoding="utf-8")
        assert sim.load_chip(folder / "chip.toml") == chip
