import gc
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ascend_sim.base.errors import InvalidArgument, InvalidFile
from ascend_sim.base.names import check_case_name
from ascend_sim.chips.chip import ASCEND910B, ASCEND950
from ascend_sim.specs import load_spec
from ascend_sim.specs.toml_input import KINDS
from ascend_sim.specs.toml_spec import read_toml_spec
from tests.stimulus.drawing import input_codes, input_tensor, run_recipe

MANUAL = (Path(__file__).parents[2] / "docs" / "spec-file.md").read_text(encoding="utf-8")


def cast_case(x='dtype = "float32", shape = [8]', attrs='dtype = "float16", saturate = true', head='name = "c"'):
    return f'[[case]]\n{head}\nop = "cast"\nattrs = {{ {attrs} }}\ninputs.x = {{ {x} }}\n'


def x_with(keys):
    return cast_case(f'dtype = "float32", shape = [8], {keys}')


@pytest.fixture
def load(tmp_path):
    def load(text, chip=ASCEND950):
        path = tmp_path / "spec.TOML"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_spec(path, chip)

    return load


def names(spec):
    return [recipe.name for recipe in spec.recipes]


def test_the_manuals_example(load):
    spec = load(re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1])
    assert spec.seed == 7
    assert names(spec)[:3] == [
        "dynamic_block_quant-bfloat16-465x218",
        "narrow-float16-to_float8_e4m3fn",
        "narrow-float16-to_float8_e5m2",
    ]
    assert len(spec.recipes) == 9
    last = spec.recipes[-1]
    assert last.name == "conv-hifloat8-strides_1x1x1x2x2"
    assert last.inputs["filter"].format.name == "hifloat8"
    assert run_recipe(last)[1]["y"].shape == (1, 16, 2, 3, 3)


def test_the_manual_has_every_stimulus_and_parameter():
    for name, kind in KINDS.items():
        row = re.search(rf"^\| `{name}` \|(.*?)\|", MANUAL, re.MULTILINE)[1]
        assert set(re.findall(r"`(\w+)", row)) == set(kind.__struct_fields__)


@pytest.mark.parametrize(
    ("heading", "text"),
    [
        ("Top-level key", "zzz = 1"),
        ("Key of a `[[case]]`", cast_case(head="zzz = 1")),
        ("Key of an input", x_with('stimulus = "bits", zzz = 1')),
    ],
    ids=["top", "case", "input"],
)
def test_the_manual_has_the_keys_that_a_refusal_offers(load, heading, text):
    with pytest.raises(InvalidFile, match="zzz") as refusal:
        load(text)
    table = MANUAL.partition(f"| {heading} |")[2].partition("\n\n")[0]
    offered = str(refusal.value).rpartition(": ")[2].split(", ")
    assert sorted(re.findall(r"^\| `(\w+)", table, re.MULTILINE)) == sorted(offered)


def test_spelling_and_order_change_nothing(load):
    clean = load(cast_case('dtype = "float32", shape = [2, 4]', 'dtype = ["float16"], saturate = [true, false]'))
    typed = cast_case('shape = " 2 X 4", dtype = "FP32"', 'saturate = [true, false], dtype = ["Half"]')
    assert load("\ufeff" + typed.replace("\n", "\r\n")) == clean
    assert names(clean) == ["c-to_float16-saturate", "c-to_float16-no_saturate"]
    assert clean.seed is None


def test_unnamed_cases_get_distinct_names(load):
    name = "cast-float32-8-to_float16-saturate"
    assert names(load(cast_case(head="") * 2)) == [name, name + "-2"]


def test_long_names_stay_legal_and_distinct(load):
    spec = load(cast_case(attrs='dtype = "float16", saturate = [true, false]', head=f'name = "{"n" * 120}"'))
    assert len({check_case_name(name) for name in names(spec)}) == 2


def test_an_empty_list_attribute_is_one_value(load):
    scalar = '{ dtype = "%s", shape = [] }'
    text = f'[[case]]\nop = "ngraph.dequantize"\nattrs.axes = []\n[case.inputs]\nx = {scalar % "int8"}\n'
    spec = load(text + f"scale = {scalar % 'float32'}\nzero_point = {scalar % 'int8'}")
    assert names(spec) == ["ngraph.dequantize-int8-scalar-axes_none"]


def test_values_and_codes_give_their_own_shape(load):
    (listed,) = load(cast_case('dtype = "float32", values = [1, -0.0, "0x7F800001"]')).recipes
    assert input_codes(listed, "x").tolist() == [0x3F800000, 0x80000000, 0x7F800001]
    counted = load(cast_case('dtype = ["int4", "hif8"], stimulus = "all_codes"')).recipes
    assert [input_codes(recipe, "x").tolist() for recipe in counted] == [list(range(16)), list(range(256))]


def test_chosen_specials_are_planted_in_the_default(load):
    (recipe,) = load(cast_case('dtype = "f32", shape = 4000, specials = 0.5, special_values = [12.5]')).recipes
    assert 1850 < np.count_nonzero(input_tensor(recipe, "x") == 12.5) < 2150


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no [[case]] table"),
        ("[[case]\n", "line 1"),
        (b"\xff\xfe[", "not UTF-8"),
        ("seed =\u00a01", "that column holds a no-break space"),
        ("\nseed = \u201c1\u201d", "line 2, column 8): 'seed = \u201c1\u201d'; that column holds a left double"),
        ("\n" + "a . 'b'." * 50_000 + "c = 1", "line 2 has a dotted key of more than 32 parts"),
        ("seed = " + "[" * 50_000, "nested too deeply"),
        ("sed = 1", "did you mean 'seed'"),
        (cast_case(head="seed = 1"), "it belongs above the first [[case]]"),
        (cast_case(head="attributes = {}"), "did you mean 'attrs'"),
        (cast_case(head="round_mode = 'rint'"), "did you mean 'attrs.round_mode'"),
        (cast_case(head="x = {}"), "did you mean 'inputs.x'"),
        (cast_case(head="inputs.X = {}"), "did you mean 'x'"),
        (cast_case(attrs="dtype = { sameas = 'x' }"), "did you mean 'same_as'"),
        (x_with('std = 2, stimuls = "normal"'), "did you mean 'stimulus'"),
        (x_with("hihg = 2"), "did you mean 'high'"),
        ("[[case]]\nop = '\uff43\uff41\uff53\uff54'", "did you mean 'cast'"),
        ("[[cases]]", "did you mean 'case'"),
        ("seed = -1\n" + cast_case(), "seed is -1"),
        ("seed = true\n" + cast_case(), "seed is True"),
        ("[[case]]\nname = 'c'", "case 1 (c): op is missing"),
        ("[[case]]\nop = 'casst'", "did you mean 'cast'"),
        ("[[case]]\nop = 'mmad'", "inputs.a is missing"),
        ("[[case]]\nop = 'cast'\ninputs.x = 3", "input x: it is 3"),
        (cast_case(head="atrs = 1"), "did you mean 'attrs'"),
        (cast_case(head='name = "../up"'), "the case name is '../up'"),
        (cast_case() + cast_case(head='name = "C"'), "case 2 (C): the name 'C' is already taken, by case 1"),
        (cast_case(attrs="saturat = true"), "did you mean 'saturate'"),
        (cast_case(attrs="dtype = []"), "sweeps nothing"),
        (cast_case(attrs='dtype = ["f16", "int8"], saturate = true'), "case 1 (c-to_int8): "),
        (cast_case('dtype = "float32"'), "case 1 (c): input x: shape is missing"),
        (cast_case("shape = [1]"), "dtype is missing"),
        (cast_case('dtype = "flaot32", shape = [1]'), "did you mean 'float32'"),
        (cast_case('dtype = { same_as = "x" }, shape = [1]'), "same_as is 'x'"),
        (cast_case('dtype = "f32", shape = [2, -1]'), "integers of 0 or more"),
        (cast_case('dtype = "f32", shape = "2y3"'), "shape is '2y3'"),
        (cast_case('dtype = "f32", shape = [0, 4294967296, 4294967296]'), "too large"),
        (cast_case('dtype = "f32", shpae = [1]'), "did you mean 'shape'"),
        (x_with('stimulus = "norml"'), "did you mean 'normal'"),
        (x_with('stimulus = "normal", stdd = 1'), "did you mean 'std'"),
        (x_with('stimulus = "normal", std = "big"'), "std is 'big'"),
        (x_with('stimulus = "integers", low = 1'), "needs high"),
        (x_with('stimulus = "uniform", low = 3'), "input x: low is 3"),
        (x_with('stimulus = "scale_words"'), "for an input that holds scale words"),
        (x_with("std = 2"), "std needs a stimulus that takes it: normal"),
        (x_with("specials = 5"), "specials is 5"),
        (x_with("special_values = [1]"), "needs specials"),
        (cast_case(attrs=f"saturate = {list(range(400))}, round_mode = {list(range(400))}"), "160,000 cases"),
        (b"#" * (16 << 20) + b"\n", "the limit is 16,777,216"),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else "bytes",
)
def test_refusals_name_the_file_and_the_cause(load, text, message):
    with pytest.raises(InvalidFile) as refusal:
        load(text)
    assert "spec.TOML: " in str(refusal.value)
    assert message in str(refusal.value)
    assert gc.isenabled()


def test_a_case_that_the_chip_lacks_is_an_error(load):
    with pytest.raises(InvalidFile, match=r"case 1 \(c\).*ascend910b"):
        load(cast_case(attrs='dtype = "hifloat8", saturate = true'), ASCEND910B)


TOML_VALUES = st.recursive(
    st.sampled_from(["0", "-1", "3", "1e300", "5e-324", "nan", "-inf", "true", '""', '"0x1"', "9" * 400, "2020-01-01"]),
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda v: f"[{', '.join(v)}]") | inner.map("{{ same_as = {} }}".format)
    ),
    max_leaves=4,
)


@pytest.mark.parametrize("kind", KINDS)
@given(data=st.data())
def test_any_value_gives_data_or_a_refusal(kind, data):
    keys = st.sampled_from([*KINDS[kind].__struct_fields__, "specials", "shape", "dtype"])
    table = {"dtype": '"float32"', "shape": "[8]", "stimulus": f'"{kind}"'}
    table |= data.draw(st.dictionaries(keys, TOML_VALUES, max_size=2))
    try:
        spec = read_toml_spec(cast_case(", ".join(f"{key} = {value}" for key, value in table.items())), ASCEND950)
    except InvalidArgument:
        return
    for recipe in spec.recipes:
        assert input_codes(recipe, "x").shape == recipe.inputs["x"].shape
