"""The types, geometry and limits of quant_conv3d. Calls are bound, not run, so huge tensors cost nothing."""

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.operators.quant_conv3d.operator import QUANT_CONV3D

MILLION = 1_000_000
OPERANDS = ("int8", "float8_e4m3fn", "hifloat8")
TYPES = (*OPERANDS, "float8_e5m2", "float16", "bfloat16", "float32", "int4", "uint8", "int32")
TYPE_ROWS = [
    # x and filter, bias, y, dtype, round_mode
    ("int8", "int32", "float16", 1, "rint"),
    ("float8_e4m3fn", "float32", "float32", 0, "rint"),
    ("float8_e4m3fn", "float32", "float16", 1, "rint"),
    ("float8_e4m3fn", "float32", "bfloat16", 27, "rint"),
    ("float8_e4m3fn", "float32", "float8_e4m3fn", 36, "rint"),
    ("hifloat8", "float32", "float32", 0, "rint"),
    ("hifloat8", "float32", "float16", 1, "rint"),
    ("hifloat8", "float32", "bfloat16", 27, "rint"),
    ("hifloat8", "float32", "hifloat8", 34, "round"),
]
WIDE_OUTPUTS = [(operand, dtype) for operand, _, _, dtype, _ in TYPE_ROWS if dtype in (0, 1, 27)]
SIDES = ("head", "tail", "top", "bottom", "left", "right")
ONES = dict.fromkeys(("n", "cin", "d", "h", "w", "cout", "kd", "kh", "kw", "sd", "sh", "sw", "ld", "lh", "lw"), 1)

in_both_layouts = pytest.mark.parametrize("layout", ["NCDHW", "NDHWC"])


def tensor(dtype, *shape):
    return np.broadcast_to(np.zeros((), sim.dtype(dtype)), shape)


def arguments(layout="NCDHW", operand="int8", **changes):
    """A one-voxel convolution, changed by single quantities (h, kh, sh, lh, top, ci, ...) or by whole arguments."""
    size = {name: changes.pop(name, one) for name, one in ONES.items()}
    size["ci"] = changes.pop("ci", size["cin"])
    pads = [changes.pop(side, 0) for side in SIDES]

    def ordered(ncdhw, ndhwc):
        return [1 if name == "1" else size[name] for name in (ncdhw if layout == "NCDHW" else ndhwc).split()]

    return {
        "x": tensor(operand, *ordered("n cin d h w", "n d h w cin")),
        "filter": tensor(operand, *ordered("cout ci kd kh kw", "kd kh kw ci cout")),
        "scale": tensor("uint64", size["cout"]),
        "dtype": 1,
        "strides": ordered("1 1 sd sh sw", "1 sd sh sw 1"),
        "dilations": ordered("1 1 ld lh lw", "1 ld lh lw 1"),
        "pads": pads,
        "data_format": layout,
    } | changes


def bind(attrs):
    inputs = {name: attrs.pop(name, None) for name in ("x", "filter", "scale", "bias", "offset")}
    return QUANT_CONV3D.bind(inputs, attrs)


def output(layout="NCDHW", **changes):
    return bind(arguments(layout, **changes)).outputs["y"]


def assert_refused(message, layout="NCDHW", **changes):
    with pytest.raises(sim.InvalidArgument, match=message):
        output(layout, **changes)


@in_both_layouts
@pytest.mark.parametrize("scale", ["uint64", "int64"])
@pytest.mark.parametrize(("operand", "bias", "y_type", "dtype", "round_mode"), TYPE_ROWS)
def test_the_nine_type_rows_run(operand, bias, y_type, dtype, round_mode, scale, layout):
    per_channel = {"scale": tensor(scale, 1), "bias": tensor(bias, 1), "offset": tensor("float32", 1)}
    y = sim.quant_conv3d(**arguments(layout, operand, dtype=dtype, round_mode=round_mode, **per_channel))
    assert (y.dtype, y.shape) == (sim.dtype(y_type), (1,) * 5)


@pytest.mark.parametrize("operand", [name for name in TYPES if name not in OPERANDS])
def test_other_types_of_x_are_refused(operand):
    assert_refused("^the dtype of x ", operand=operand)


@pytest.mark.parametrize("operand", OPERANDS)
def test_filter_bias_and_y_must_come_from_a_row_of_x(operand):
    _, biases, _, dtypes, _ = zip(*(row for row in TYPE_ROWS if row[0] == operand), strict=True)
    for other in TYPES:
        if other != operand:
            assert_refused("^the dtype of filter ", operand=operand, filter=tensor(other, 1, 1, 1, 1, 1))
        if other not in biases:
            assert_refused("^the dtype of bias ", operand=operand, bias=tensor(other, 1))
    for dtype in range(-1, 43):
        if dtype not in dtypes:
            assert_refused("^dtype ", operand=operand, dtype=dtype)


def test_the_910b_has_no_such_operator():
    with pytest.raises(sim.InvalidArgument, match=r"^chip is ascend910b"):
        sim.quant_conv3d(**arguments(), chip="ascend910b")


@pytest.mark.parametrize("name", ["x", "filter", "scale", "dtype", "strides"])
def test_a_required_argument_cannot_be_left_out(name):
    with pytest.raises(sim.InvalidArgument, match=f"needs the (input|attribute) {name}"):
        bind({key: value for key, value in arguments().items() if key != name})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": tensor("int8", 1, 1, 1, 1)}, "^the shape of x "),
        ({"x": tensor("int8", 1, 1, 1, 1, 1, 1)}, "^the shape of x "),
        ({"filter": tensor("int8", 2, 1, 1, 1)}, "^the shape of filter "),
        ({"filter": tensor("int8", 2, 1, 1, 1, 1, 1)}, "^the shape of filter "),
        *(({"scale": tensor(dtype, 2)}, "^the dtype of scale ") for dtype in ("float32", "float64", "uint32", "int32")),
        *(({"scale": tensor("uint64", *shape)}, "^the shape of scale ") for shape in [(), (0,), (1,), (3,), (1, 2)]),
        *(({"bias": tensor("int32", *shape)}, "^the shape of bias ") for shape in [(), (0,), (1,), (3,), (2, 2)]),
        ({"offset": tensor("float16", 2)}, "^the dtype of offset "),
        ({"offset": tensor("float32", 3)}, "^the shape of offset "),
        ({"enable_hf32": False}, "enable_hf32"),
    ],
)
def test_a_bad_tensor_or_unknown_attribute_is_named(change, message):
    assert_refused(message, cout=2, **change)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(
            (name, value)
            for name in ("strides", "dilations")
            for value in (1, None, [1] * 3, [1] * 4, [1] * 6, [1, 1, 1.5, 1, 1])
        ),
        *(("pads", value) for value in (0, [], [0] * 3, [0] * 5, [0] * 7, [0.5] * 6)),
        *(("data_format", value) for value in ("NCHW", "DHWCN", "NDC1HWC0", "", None)),
        *(("pad_mode", value) for value in ("same", "Valid", "specific", "EXPLICIT", "", None)),
        ("groups", 1.0),
        ("offset_x", 0.5),
    ],
    ids=str,
)
def test_a_malformed_attribute_is_named(name, value):
    assert_refused(f"^{name} ", **{name: value})


@pytest.mark.parametrize("name", ["strides", "dilations"])
@pytest.mark.parametrize(("layout", "axis"), [("NCDHW", 0), ("NCDHW", 1), ("NDHWC", 0), ("NDHWC", 4)])
@pytest.mark.parametrize("entry", [0, 2])
def test_the_n_and_c_entries_must_be_1(entry, layout, axis, name):
    assert_refused(f"^{name} ", layout, **{name: [entry if at == axis else 1 for at in range(5)]})


@in_both_layouts
@pytest.mark.parametrize(
    ("quantity", "low", "high", "room", "message"),
    [
        # `room` keeps every other rule satisfied at both ends of the range and just past them.
        ("n", 1, MILLION, {}, "^N of x "),
        ("cin", 1, MILLION, {}, "^Cin of x "),
        ("d", 1, MILLION, {"sd": 2}, "^D of x "),
        ("h", 1, MILLION, {"sh": 2}, "^H of x "),
        ("w", 1, MILLION, {"sw": 2}, "^W of x "),
        ("cout", 1, MILLION, {}, "^Cout of filter "),
        ("kd", 1, MILLION, {"d": MILLION, "head": 1, "sd": 2}, "^Kd of filter "),
        ("kh", 1, 511, {"h": 512}, "^Kh of filter "),
        ("kw", 1, 511, {"w": 512}, "^Kw of filter "),
        ("sd", 1, MILLION, {}, "D entry of strides "),
        ("sh", 1, 63, {}, "H entry of strides "),
        ("sw", 1, 63, {}, "W entry of strides "),
        ("ld", 1, MILLION, {}, "D entry of dilations "),
        ("lh", 1, 255, {}, "H entry of dilations "),
        ("lw", 1, 255, {}, "W entry of dilations "),
        ("head", 0, MILLION, {"d": 2, "sd": 2}, "head pad in pads "),
        ("tail", 0, MILLION, {"d": 2, "sd": 2}, "tail pad in pads "),
        ("top", 0, 255, {"h": 2}, "top pad in pads "),
        ("bottom", 0, 255, {"h": 2}, "bottom pad in pads "),
        ("left", 0, 255, {"w": 2}, "left pad in pads "),
        ("right", 0, 255, {"w": 2}, "right pad in pads "),
        ("offset_x", -128, 127, {}, "^offset_x "),
    ],
)
def test_a_range_includes_its_ends_and_nothing_past_them(quantity, low, high, room, message, layout):
    for value in (low, high):
        output(layout, **room, **{quantity: value})
    for value in (low - 1, high + 1):
        assert_refused(message, layout, **room, **{quantity: value})


@in_both_layouts
@pytest.mark.parametrize(
    ("legal", "step", "message"),
    [
        ({"groups": 1}, {"groups": 0}, "^groups "),
        (
            {"groups": 65535, "cin": 65535, "cout": 65535, "ci": 1},
            {"groups": 65536, "cin": 65536, "cout": 65536},
            "^groups ",
        ),
        ({"groups": 2, "cin": 4, "cout": 6, "ci": 2}, {"cin": 5}, "^groups "),
        ({"groups": 2, "cin": 4, "cout": 6, "ci": 2}, {"cout": 5}, "^groups "),
        ({"groups": 2, "cin": 4, "cout": 6, "ci": 2}, {"ci": 4}, "^filter "),
        ({"groups": 2, "cin": 4, "cout": 6, "ci": 2}, {"ci": 1}, "^filter "),
        ({"ci": 1}, {"ci": 0}, "^filter "),
        # Kh x Kw: 2047, then 2048.
        ({"h": 99, "w": 99, "kh": 23, "kw": 89}, {"kh": 32, "kw": 64}, "^Kh x Kw of filter "),
        # The dilated kernel just fits in the padded input.
        ({"d": 4, "kd": 3, "ld": 3, "head": 1, "tail": 2}, {"d": 3}, "^filter .* D "),
        ({"h": 4, "kh": 3, "lh": 3, "top": 1, "bottom": 2}, {"top": 0}, "^filter .* H "),
        ({"w": 4, "kw": 3, "lw": 3, "left": 1, "right": 2, "sw": 5}, {"right": 1}, "^filter .* W "),
        ({"w": 3, "kw": 3, "left": 9, "pad_mode": "VALID"}, {"w": 2}, "^filter .* W "),
        ({"d": MILLION}, {"tail": 1}, "^D of y "),
        ({"h": MILLION}, {"top": 1}, "^H of y "),
        ({"w": MILLION}, {"right": 1}, "^W of y "),
        # A total pad of 0, then of -1.
        *(
            ({axis: 1, f"s{axis}": 2, "pad_mode": mode}, {axis: 2}, "^pad_mode ")
            for axis in "dhw"
            for mode in ("SAME_UPPER", "SAME_LOWER")
        ),
        # The pads that a mode works out have the same limits as given ones.
        ({"kh": 511, "pad_mode": "SAME"}, {"kh": 256, "lh": 3}, "pad that pad_mode SAME "),
        ({"kw": 511, "pad_mode": "SAME"}, {"kw": 74, "lw": 7}, "right pad that pad_mode SAME "),
        ({"kh": 511, "pad_mode": "SAME_UPPER"}, {"kh": 74, "lh": 7}, "bottom pad that pad_mode SAME_UPPER "),
        ({"kh": 511, "pad_mode": "SAME_LOWER"}, {"kh": 74, "lh": 7}, "top pad that pad_mode SAME_LOWER "),
        ({"kd": 3, "ld": MILLION, "pad_mode": "SAME"}, {"kd": 4, "ld": 666_667}, "tail pad that pad_mode SAME "),
    ],
    ids=str,
)
def test_one_step_past_a_legal_geometry_is_refused(legal, step, message, layout):
    output(layout, **legal)
    assert_refused(message, layout, **legal | step)


@pytest.mark.parametrize(
    ("geometry", "message"),
    [
        pytest.param({"d": 2**16, "h": 2**12, "w": 2**12, "sd": 2**16}, "^x ", id="D*H*W = 2^40"),
        pytest.param({"head": 2**16 - 1, "top": 255, "left": 255}, "^y ", id="Do*Ho*Wo = 2^32"),
    ],
)
def test_volumes_that_the_tiler_cannot_index_are_refused(geometry, message):
    assert_refused(message, **geometry)


def test_the_largest_guaranteed_element_count_is_accepted():
    assert output(n=2 * 9 * 7, d=11 * 31, h=151, w=331).size == 2_147_483_646


@pytest.mark.parametrize("pad_mode", ["VALID", "SAME", "SAME_UPPER", "SAME_LOWER"])
def test_other_pad_modes_discard_the_values_of_pads_but_check_their_count(pad_mode):
    assert output(pads=[-1, MILLION + 1, 256, -1, 256, 7], pad_mode=pad_mode).shape == (1,) * 5
    assert_refused("^pads ", pads=[0] * 5, pad_mode=pad_mode)


def test_same_clamps_a_negative_total_pad():
    assert output(d=2, h=2, w=2, sd=2, sh=2, sw=2, pad_mode="SAME").shape == (1,) * 5


@pytest.mark.parametrize("offset_x", [-1, 1])
@pytest.mark.parametrize("operand", ["float8_e4m3fn", "hifloat8"])
def test_offset_x_must_be_0_for_float_operands(operand, offset_x):
    output(operand=operand, offset_x=0)
    assert_refused("^offset_x ", operand=operand, offset_x=offset_x)


@pytest.mark.parametrize(
    ("operand", "dtype", "change"),
    [
        *(("float8_e4m3fn", 36, {"round_mode": mode}) for mode in ("round", "hybrid", "floor", "")),
        *(("hifloat8", 34, {"round_mode": mode}) for mode in ("rint", "hybrid", "floor", "")),
        ("hifloat8", 34, {}),
    ],
    ids=str,
)
def test_an_8_bit_output_takes_only_its_own_round_mode(operand, dtype, change):
    assert_refused("^round_mode ", operand=operand, dtype=dtype, **change)


@pytest.mark.parametrize(("operand", "dtype"), WIDE_OUTPUTS)
def test_a_wider_output_takes_any_word_of_up_to_1024_characters_as_round_mode(operand, dtype):
    for mode in ("", "round", "hybrid", "Any_9", "a" * 1024):
        output(operand=operand, dtype=dtype, round_mode=mode)
    for mode in ("a" * 1025, "half-even", "half even", "rint\n", "é", 0, None):
        assert_refused("^round_mode ", operand=operand, dtype=dtype, round_mode=mode)
