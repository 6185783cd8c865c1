import csv
import io
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ascend_sim.base.errors import InvalidArgument, InvalidFile
from ascend_sim.base.names import check_case_name
from ascend_sim.chips.chip import ASCEND910B, ASCEND950
from ascend_sim.specs import load_spec
from ascend_sim.specs.ttk_list import read_ttk_list
from tests.stimulus.drawing import draw_codes, input_codes, input_tensor, run_recipe

BLOCK = {
    "testcase_name": "block",
    "op_name": "dynamic_block_quant",
    "input_shapes": "((10, 200),)",
    "input_dtypes": "('fp16',)",
    "output_dtypes": "('int8', 'float32')",
    "output_shapes": "((10, 200), (10, 2))",
    "attributes": "{'dst_type': 35, '#note': 1}",
    "input_data_ranges": "((-30, 7, nan, -0, float('inf')),)",
}
CONV = {
    "testcase_name": "conv",
    "op_name": "quant_conv3d",
    "input_shapes": "((1, 8, 2, 5, 5), (12, 8, 1, 3, 3), (12,), None, None)",
    "input_dtypes": "('hif8', 'hif8', 'int64', 'bool', 'int8')",
    "output_dtypes": "('bfloat16',)",
    "input_formats": "('NCDHW', 'NCDHW', 'ND', 'ND', 'ND')",
    "attributes": "{'strides': [1, 1, 1, 1, 1], 'dtype': 0, 'enable_hf32': False}",
    "input_data_ranges": "(-1, 1)",
}
PACK = {
    "op_name": "TransQuantParamV2",
    "input_shapes": "((2,), ())",
    "input_dtypes": "float",
    "output_dtypes": "('int64',)",
    "attributes": "{'scale': [1.0, -1.0], 'offset': 1}",
}


def as_csv(*rows, separator=",", heading=str, cell=str):
    columns, text = list(dict.fromkeys(column for row in rows for column in row)), io.StringIO()
    writer = csv.writer(text, delimiter=separator)
    writer.writerows([map(heading, columns), *([cell(row.get(column, "")) for column in columns] for row in rows)])
    return text.getvalue()


def read(*rows, chip=ASCEND950):
    return read_ttk_list(as_csv(*rows), chip)


def cast_row(dtype, size, bounds, target="float32"):
    cells = {"input_shapes": f"({size},)", "input_dtypes": dtype, "output_dtypes": target}
    return {"op_name": "cast", "attributes": "{'dst_type': 3}", "input_data_ranges": bounds, **cells}


def cast_input(*row):
    return input_tensor(read(cast_row(*row)).recipes[0], "x")


def test_output_dtypes_win_and_foreign_keys_go():
    block, conv = read(BLOCK, CONV).recipes
    assert block.attrs == {"dst_type": "int8"}
    assert conv.attrs == {"strides": [1, 1, 1, 1, 1], "dtype": "bfloat16"}
    assert list(conv.inputs) == ["x", "filter", "scale"]


def test_convolution_scales_are_meaningful():
    spec = read(CONV)
    scales = input_codes(spec.recipes[0], "scale").astype(np.uint32).view(np.float32)
    assert (scales > 0).all()
    assert len(np.unique(run_recipe(spec.recipes[0])[1]["y"])) > 150
    assert spec.notices == ["scale words were drawn to suit the outputs, not from input_data_ranges, for: conv"]


@pytest.mark.parametrize(
    "change",
    [{"attributes": "{'strides': [1, 1, 1, 1, 1], 'scale': 3}"}, {"input_data_ranges": "((0, 1), (0, 1), (3, 3))"}],
)
def test_a_stated_convolution_scale_is_packed(change):
    assert set(input_codes(read(CONV | change).recipes[0], "scale").tolist()) == {0x40400000}


def test_attributes_give_an_inputs_values():
    (recipe,) = read(PACK).recipes
    assert recipe.name == "auto_testcase_name_1"
    assert run_recipe(recipe)[1]["y"].tolist() == [0x4020_3F80_0000, 0x4020_BF80_0000]


def test_a_cast_row_is_told_what_it_left_unsaid():
    row = cast_row("float16", 4, "")
    assert "does not saturate" in read(row).notices[0]
    assert read(row | {"attributes": "{'round_mode': 'rint', 'saturate': True}"}).notices == []


def test_a_quarter_of_the_tensor_is_planted():
    x = input_tensor(read(BLOCK).recipes[0], "x")
    counts = Counter(x.view(np.uint16).ravel().tolist())
    assert [np.isnan(x).sum(), counts[0x7C00], counts[0x8000]] == [100] * 3
    assert all(100 <= (x == bound).sum() < 105 for bound in (-30, 7))
    assert (x[np.isfinite(x)].min(), x[np.isfinite(x)].max()) == (-30, 7)


def test_small_tensors_get_each_value_once_and_huge_ones_none():
    assert sorted(cast_input("float16", 3, "(1, 2, 9)").tolist()) == [1, 2, 9]
    assert cast_input("float16", 11, "(1, 2, 9)").tolist().count(9) == 1
    for size, planted in ((10_000_000, True), (10_000_001, False)):
        tensor = read(cast_row("float16", size, "(1, 2, inf)")).recipes[0].inputs["x"]
        assert (0x7C00 in draw_codes(tensor.stimulus, tensor.format, 1000)) == planted


def test_integers_truncate_toward_zero():
    assert Counter(cast_input("int8", 800, "(-1, 1)", "int32").tolist()) == {0: 600, -1: 100, 1: 100}


@pytest.mark.parametrize(
    ("bounds", "least", "greatest"),
    [("", -2, 2), ("((None, 5),)", -2, 5), ("(3, 3)", 3, 3), ("(nan, inf)", 0, 65504), ("(inf, inf)", np.inf, np.inf)],
)
def test_bounds(bounds, least, greatest):
    x = cast_input("float16", 500, bounds)
    assert (x.min(), x.max()) == (least, greatest)


def test_a_full_float_range_is_drawn_over_exponents():
    assert 0.35 < (np.abs(cast_input("float16", 2000, "(-inf, inf)")) < 1).mean() < 0.55


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + as_csv(BLOCK, CONV),
        as_csv(BLOCK, CONV, separator=";"),
        as_csv(BLOCK, CONV, separator="\t").replace("\r\n", "\r"),
        'Cases for "op_name", May,,\n\n' + as_csv(BLOCK, {}, CONV, {}) + "\n \n",
        as_csv(BLOCK, CONV, heading=lambda name: f" {name.upper()} ", cell=" {} ".format),
        as_csv(BLOCK, CONV).replace(',"', ', "').replace('",', '" ,'),
        as_csv(dict(reversed(BLOCK.items())) | {"is_enabled": "TRUE"}, CONV),
    ],
    ids=["bom", "semicolons", "tabs", "title and gaps", "case and spaces", "spaces round quotes", "order"],
)
def test_spreadsheet_habits_change_nothing(tmp_path, text):
    (tmp_path / "list.CSV").write_bytes(text.encode())
    assert load_spec(tmp_path / "list.CSV", ASCEND950) == read(BLOCK, CONV)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"is_enabled": "false"}, "is_enabled"),
        ({"op_name": "add", "attributes": "not even a literal"}, "'add'"),
        ({"op_name": ""}, "no op_name"),
        ({"soc_series": "('Ascend910B',)"}, "leaves out ascend950"),
        ({"soc_series": "('-Ascend950',)"}, "leaves out ascend950"),
        ({"manual_input_binaries": "('x.bin',)"}, "manual binaries"),
        ({"input_formats": "('FRACTAL_NZ',)"}, "FRACTAL_NZ"),
    ],
)
def test_skipped_rows_are_named(change, reason):
    odd = BLOCK | {"testcase_name": "odd"} | change
    spec = read(odd, BLOCK | {"soc_series": "('-Ascend910B',)", "manual_input_binaries": "()"})
    assert [recipe.name for recipe in spec.recipes] == ["block"]
    assert reason in spec.notices[0]
    assert spec.notices[0].endswith(": odd")
    with pytest.raises(InvalidArgument, match=f"no usable row.*{reason}"):
        read(odd)


def test_atlas_a3_rows_run_on_the_910b_profile():
    assert len(read(BLOCK | {"soc_series": "Ascend910_93"}, chip=ASCEND910B).recipes) == 1


def test_unsafe_names_are_mapped_and_reported():
    given_names = ["../a b", "../a/b", "量化", "量", "manifest.json", "n" * 200]
    spec = read(*(BLOCK | {"testcase_name": name} for name in given_names))
    assert len({check_case_name(recipe.name) for recipe in spec.recipes}) == len(given_names)
    assert all(f"{name} -> " in spec.notices[0] for name in given_names)


def test_a_misspelt_column_is_reported():
    assert "did you mean 'input_data_ranges'" in read(BLOCK | {"input_data_range": "(0, 1)"}).notices[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n", "no header row"),
        ("op_name", "no usable row"),
        ("testcase_name,api_name\na,aclnnCast\n", "API calls"),
        ("op_name,OP_NAME\n", "2 columns are named"),
        ("op_name,input_shapes\ncast,(1, 2)\n", "line 2 has 3 cells"),
        ("op_name\n" + "x" * 200_000, "line 2: field larger"),
        ("op_name\n" + "cast\n" * 100_001, "100,001 cases"),
        (as_csv(BLOCK, BLOCK), "line 3 (block): the name 'block' is already taken, by line 2"),
        (as_csv(BLOCK | {"is_enabled": "maybe"}), "is_enabled is 'maybe'"),
        (as_csv(BLOCK | {"attributes": "dict(min_scale=1)"}), "allowed: a Python literal"),
        (as_csv(BLOCK | {"input_shapes": "((2 * 5, 200),)"}), "allowed: a Python literal"),
        (as_csv(BLOCK | {"attributes": "{'min_scal': 1}"}), "did you mean 'min_scale'"),
        (as_csv(BLOCK | {"attributes": "{'x': [1, 2]}"}), "one number, or 2,000"),
        (as_csv(BLOCK | {"input_shapes": "(((10, 200),),)"}), "input_shapes: the shape is"),
        (as_csv(BLOCK | {"input_shapes": "((1, 2), (1, 2))"}), "input_shapes has 2 entries"),
        (as_csv(BLOCK | {"input_dtypes": ""}), "input x: input_dtypes has no entry"),
        (as_csv(BLOCK | {"input_data_ranges": "(2, 1)"}), "above high"),
        (as_csv(BLOCK | {"output_shapes": "((10, 200), (10, 1))"}), "(10, 1) for scale, but the inputs give (10, 2)"),
        (as_csv(BLOCK | {"output_dtypes": "('int8', 'float16')"}), "float16 for scale"),
        (as_csv(CONV | {"input_formats": "('NDHWC', 'DHWCN')"}), "x is stored as NDHWC"),
    ],
    ids=lambda value: value[-25:],
)
def test_refusals_name_the_file_and_the_cause(tmp_path, text, message):
    (tmp_path / "list.csv").write_bytes(text.encode())
    with pytest.raises(InvalidFile) as refusal:
        load_spec(tmp_path / "list.csv", ASCEND950)
    assert "list.csv: " in str(refusal.value)
    assert message in str(refusal.value)


LITERALS = st.recursive(
    st.none() | st.booleans() | st.integers(-3, 12) | st.floats() | st.sampled_from(["fp16", "ND", "", 10**400]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["x", "scale", "strides", 1]), inner),
    max_leaves=5,
)


@pytest.mark.parametrize("column", [*BLOCK, "input_formats", "soc_series"])
@given(row=st.sampled_from([BLOCK, CONV, PACK]), cell=LITERALS.map(repr) | st.text(max_size=8))
def test_any_cell_gives_data_or_a_refusal(column, row, cell):
    try:
        (recipe,) = read(row | {column: cell}).recipes
    except InvalidArgument:
        return
    for name, tensor in recipe.inputs.items():
        assert input_codes(recipe, name).shape == tensor.shape


def test_a_chinese_keyboard_and_autocorrection_change_nothing():
    typed = {ord(plain): ord(plain) + 0xFEE0 for plain in "(),:{}-0123456789abc"} | {ord("'"): 0x2019, ord(" "): 0xA0}
    row = {column: cell if column == "testcase_name" else cell.translate(typed) for column, cell in BLOCK.items()}
    assert read(row) == read(BLOCK)
    with pytest.raises(InvalidArgument, match="input_shapes"):
        read(BLOCK | {"input_shapes": "((10\N{SUPERSCRIPT TWO}, 200),)"})


def test_a_name_does_not_depend_on_how_its_accents_are_stored():
    assert read(BLOCK | {"testcase_name": "cafe\u0301"}) == read(BLOCK | {"testcase_name": "caf\u00e9"})


@pytest.mark.parametrize("ending", ["", "\n"])
def test_an_open_quote_does_not_swallow_the_rows_after_it(ending):
    rows = ["op_name;input_shapes;input_dtypes;output_dtypes;remark", 'cast;(2,);f32;f16;"big', "cast;(3,);f32;f16;"]
    with pytest.raises(InvalidArgument, match="line 2: a double quote is never closed"):
        read_ttk_list("\n".join(rows) + ending, ASCEND950)


@pytest.mark.parametrize("encoding", ["utf-16", "gbk"])
def test_another_encoding_is_named_as_the_cause(tmp_path, encoding):
    (tmp_path / "list.tsv").write_bytes(as_csv(BLOCK | {"remark": "注释"}, separator="\t").encode(encoding))
    with pytest.raises(InvalidFile, match="save it as UTF-8"):
        load_spec(tmp_path / "list.tsv", ASCEND950)


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_joined_lists_with_the_same_columns_are_one_list(mark):
    first, second = BLOCK | {"testcase_name": ""}, BLOCK | {"testcase_name": "", "input_data_ranges": "(0, 1)"}
    assert read_ttk_list(as_csv(first) + mark + as_csv(second, heading=str.upper), ASCEND950) == read(first, second)


def test_rows_are_never_read_by_another_lists_columns():
    swapped = {"input_dtypes": "output_dtypes", "output_dtypes": "input_dtypes"}
    row = cast_row("float16", 4, "")
    text = as_csv(row) + as_csv(row, heading=lambda name: swapped.get(name, name))
    with pytest.raises(InvalidArgument, match="line 3 is a second header, whose columns differ from those of line 1"):
        read_ttk_list(text, ASCEND950)


def test_a_case_called_op_name_is_no_header():
    assert [recipe.name for recipe in read(BLOCK | {"testcase_name": "op_name"}).recipes] == ["op_name"]


def test_cells_that_may_have_slipped_are_reported():
    header, row = as_csv(BLOCK).splitlines()
    assert read_ttk_list(f"{header},,\n{row}\n", ASCEND950).notices == []
    (short,) = read_ttk_list(f"{header},soc_series\n{row}\n", ASCEND950).notices
    assert short == "the row has fewer cells than the header, so its last columns were taken as empty: block"
    (nameless,) = read_ttk_list(as_csv(BLOCK).replace("input_data_ranges", ""), ASCEND950).notices
    assert nameless == "ignored a cell whose column has no name, in: block"


@pytest.mark.parametrize(("on", "off"), [("TRUE", "false"), ("1", "0"), ("1.0", "0.0"), ("1.00E+00", "0E+00")])
def test_is_enabled_as_spreadsheets_write_it(on, off):
    spec = read(BLOCK | {"is_enabled": on}, CONV | {"is_enabled": off})
    assert [recipe.name for recipe in spec.recipes] == ["block"]
    assert spec.notices == ["skipped 1 row with is_enabled False: conv"]
