import numpy as np
import pytest

import ascend_sim as sim
from tests.commands import REPOSITORY
from tests.ttk.stand_in import Plugin, dtype_named, read_rows, replay

OPERATORS = ["dynamic_block_quant", "quant_conv3d", "trans_quant_param_v2"]
X = np.float16([[1, -2, 3]])
ONE = np.ones((1,) * 5, np.int8)
CONV = {"strides": [1] * 5, "dtype": 0, "enable_hf32": False}  # as in the vendor's rows


@pytest.fixture(scope="module", params=["__spec__", "__golden__"])
def plugin(request):
    return Plugin(sim.ttk_plugin(), request.param)


def test_goldens_are_the_committed_bits_in_ttks_dtypes(plugin, tmp_path):
    sim.gen("smoke", tmp_path / "set", formats="ttk", op=OPERATORS)
    committed = sim.open_set(REPOSITORY / "vectors" / "smoke").select(op=OPERATORS)
    for row, case in zip(read_rows(tmp_path / "set" / "ttk+cases.csv"), committed, strict=True):
        inputs, _ = replay(tmp_path / "set" / "ttk+replay", row)
        context = {column: row[column] for column in row if column.endswith(("_dtypes", "_formats"))}
        got = plugin.golden(row["op_name"], inputs, row["attributes"], **context)
        assert [(y.dtype, y.shape, y.tobytes()) for y in got] == [
            (dtype_named(dtype), y.shape, y.tobytes())
            for dtype, y in zip(row["output_dtypes"], case.outputs.values(), strict=True)
        ]


@pytest.mark.parametrize(
    ("attributes", "output", "y", "scale"),
    [
        ({}, None, "75f97b", 0x385B6DB7),
        ({"dst_type": 2, "unheard_of": 1}, None, "2aab7f", 0x3CC18306),
        ({"dst_type": 35}, "float8_e4m3fn", "71f97e", 0x3BDB6DB7),
        ({"round_mode": "round", "dst_type_max": 15}, "hifloat8", "22aa2f", 0x3E4CCCCD),
    ],
)
def test_defaults_unknown_keywords_and_output_dtypes(plugin, attributes, output, y, scale):
    got = plugin.golden("dynamic_block_quant", [X], attributes, output_dtypes=output and (output, "float32"))
    assert (got[0].tobytes().hex(), got[1].view(np.uint32).item()) == (y, scale)


def test_output_dtypes_wins_over_a_convolutions_dtype(plugin):
    inputs = [ONE, ONE, np.int64([0x40000000]), np.int32([1]), None]
    (y,) = plugin.golden("quant_conv3d", inputs, CONV, output_dtypes=["float16"])
    assert (y.dtype, y.item()) == (np.float16, 4)


def test_scale_words_may_be_int64(plugin):
    (y,) = plugin.golden("trans_quant_param_v2", [np.float32([1]), None], output_dtypes=("int64",))
    assert (y.dtype, y.item()) == (np.int64, 0x4000_3F80_0000)


@pytest.mark.parametrize(("soc", "half"), [("Ascend950", 63), ("Ascend910B", 64), ("Ascend910_93", 64)])
def test_the_chip_is_ttks(plugin, soc, half):
    y, _ = plugin.golden("dynamic_block_quant", [np.float16([[18, 9]])], {"dst_type": 2}, short_soc_version=soc)
    assert y.tolist() == [[127, half]]


def test_a_profile_must_be_of_ttks_chip(plugin, monkeypatch):
    monkeypatch.setenv("ASCEND_SIM_TTK_CHIP", "ascend910b")
    y, _ = plugin.golden("dynamic_block_quant", [np.float16([[18, 9]])], {"dst_type": 2}, short_soc_version=None)
    assert y.tolist() == [[127, 64]]
    with pytest.raises(sim.InvalidArgument, match="a profile of ascend910b, but TTK runs on Ascend950"):
        plugin.golden("dynamic_block_quant", [X])


@pytest.mark.parametrize(
    ("context", "message"),
    [
        ({"short_soc_version": "Ascend310P"}, "short_soc_version is 'Ascend310P'"),
        ({"input_formats": ("FRACTAL_NZ",)}, "the format of x is 'FRACTAL_NZ'"),
        ({"output_dtypes": ("int8", "float16")}, "output_dtypes has float16 for scale"),
    ],
)
def test_refusals(plugin, context, message):
    with pytest.raises(sim.InvalidArgument, match=message):
        plugin.golden("dynamic_block_quant", [X], **context)


def test_a_layout_must_agree_with_data_format(plugin):
    with pytest.raises(sim.InvalidArgument, match="the format of x is 'NDHWC'"):
        plugin.golden("quant_conv3d", [ONE, ONE, np.int64([0])], CONV, output_dtypes=["f16"], input_formats=["NDHWC"])


@pytest.mark.parametrize("words", ["int64", "uint64"])
@pytest.mark.parametrize(
    ("operand", "reach", "output"),
    [("int8", 127, "float16"), ("hifloat8", 1, "hifloat8"), ("float8_e4m3fn", 1, "bfloat16")],
)
def test_the_hook_makes_words_under_which_outputs_vary(plugin, operand, reach, output, words):
    rng = np.random.default_rng(0)
    x, filter = (
        rng.uniform(-reach, reach, shape).astype(np.float32).astype(dtype_named(operand))
        for shape in [(1, 16, 3, 8, 8), (8, 16, 3, 3, 3)]
    )
    drawn = [x, filter, np.int64([0, 0, 1, 0, -1, 0, 0, 0]).view(words), None, None]
    attributes, context = CONV | {"round_mode": "round"}, {"output_dtypes": (output,), "input_ranges": ((-1, 1),) * 5}
    hooked = plugin.hooked_inputs("quant_conv3d", drawn, attributes, **context)
    assert [new is old for new, old in zip(hooked, drawn, strict=True)] == [True, True, False, True, True]
    assert (hooked[2].dtype, hooked[2].shape) == (words, (8,))
    assert not (hooked[2] & 0x1FFF).any()
    y = plugin.golden("quant_conv3d", hooked, attributes, output_dtypes=(output,))[0].astype(np.float32)
    assert np.isfinite(y).all()
    assert np.unique(y, return_counts=True)[1].max() < y.size / 10
    assert plugin.hooked_inputs("quant_conv3d", hooked, attributes, **context)[2].tobytes() == hooked[2].tobytes()


@pytest.mark.parametrize("ranges", [((2, 2),), ((-1, 1), (-1, 1), (2, 2))])
def test_the_hook_takes_a_constant_for_the_scale_itself(plugin, ranges):
    hooked = plugin.hooked_inputs(
        "quant_conv3d", [ONE, ONE, np.int64([2])], CONV, output_dtypes=("float16",), input_ranges=ranges
    )
    assert hooked[2].tolist() == [0x40000000]


@pytest.mark.parametrize(
    ("drawn", "attribute", "words"),
    [
        ([0, 1], {"scale": [0.5, 3]}, [0x3F000000, 0x40400000]),
        ([2, 3], {"scale": [2, 3]}, [0x40000000, 0x40400000]),
        ([2, 3], {}, [0x40000000, 0x40400000]),  # TTK only filled the tensor
        ([0, 0], {"scale": 0.5}, [0x3F000000, 0x3F000000]),
    ],
)
def test_the_hook_keeps_scale_values_that_the_row_gives(plugin, drawn, attribute, words):
    inputs = [ONE, np.ones((2, 1, 1, 1, 1), np.int8), np.int64(drawn), None, None]
    context = {"output_dtypes": ("float16",), "input_ranges": ((-1, 1),)}
    hooked = plugin.hooked_inputs("quant_conv3d", inputs, CONV | attribute, **context)
    assert hooked[2].tolist() == words
    (y,) = plugin.golden("quant_conv3d", hooked, CONV | attribute, **context)
    assert y.ravel().tolist() == np.uint32(words).view(np.float32).tolist()


def test_an_attribute_may_name_any_input(plugin):
    (y,) = plugin.golden("trans_quant_param_v2", [np.float32([1]), None], {"scale": [1.0]})
    assert y.item() == 0x4000_3F80_0000


def test_float_outputs_ask_for_a_binary_comparison(plugin):
    for op, dtype in (("dynamic_block_quant", "float32"), ("quant_conv3d", "float16"), ("quant_conv3d", "bfloat16")):
        assert plugin.test_spec(op).tolerance[dtype] == {"standard": "binary_equal"}
