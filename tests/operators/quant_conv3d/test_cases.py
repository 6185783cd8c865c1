import numpy as np
import pytest

from ascend_sim.chips.chip import ASCEND950
from ascend_sim.numbers.formats import E4M3, HIFLOAT8
from ascend_sim.operators import bind
from ascend_sim.operators.mmad.dots import all_values
from ascend_sim.operators.quant_conv3d.rows import ROWS
from tests.operators.cube_suites import call_named
from tests.random_calls import hit_bins, reachable_bins

ONE = 0x3F800000


def case(row, corner):
    return call_named("quant_conv3d", f"conv-{row.operand}-to-{row.target}-{corner}")


def differs(call, inputs=None, **attrs):
    return not np.array_equal(call.run()["y"], call.with_inputs(inputs or {}, **attrs).run()["y"])


def bins_of(x, weights, word=ONE, bias=None, **attrs):
    inputs = {"x": x, "filter": weights, "scale": np.full(len(weights), word, np.uint64), "bias": bias}
    return hit_bins(bind("quant_conv3d", inputs, {"dtype": 1, "strides": [1] * 5, **attrs}))


def ones(*shape):
    return np.ones(shape, np.int8)


@pytest.mark.parametrize("fmt", [E4M3, HIFLOAT8])
def test_rounding_reaches_every_finite_8_bit_code(fmt):
    y = call_named("quant_conv3d", f"conv-{fmt}-to-{fmt}-rounding").run()["y"]
    assert np.unique(y).tolist() == np.flatnonzero(np.isfinite(all_values(fmt))).tolist()


@pytest.mark.parametrize("row", ROWS, ids=str)
def test_each_rounding_corner_in_range_is_met_by_settled_elements(row):
    found = hit_bins(case(row, "rounding"))
    corners = ["exact"]
    if row.target.bits < 32:
        corners += ["tie above an even value", "tie above an odd value", "half and a lone sticky bit"]
        corners += ["carry into the next power of two"]
    if row.target.exponent_bits < 8:
        corners += ["subnormal result", "underflow to zero"]
    signs = ("positive", "negative")
    assert {f"{row.operand} to {row.target}: {corner}, {sign}" for corner in corners for sign in signs} <= found


@pytest.mark.parametrize("row", ROWS, ids=str)
def test_each_fraction_bit_of_the_scale_shows_when_stuck(row):
    call = case(row, "scale-bits")
    for bit in np.uint64(1) << np.arange(13, 23, dtype=np.uint64):
        assert differs(call, {"scale": call.inputs["scale"] | bit})
        assert differs(call, {"scale": call.inputs["scale"] & ~bit})


@pytest.mark.parametrize("row", ROWS, ids=str)
def test_junk_changes_nothing_unless_the_scale_is_rounded(row):
    call = case(row, "junk-in-scale-word")
    assert not differs(call, {"scale": call.inputs["scale"] & np.uint64(0xFFFFE000)})
    assert differs(call, {"scale": call.inputs["scale"] + np.uint64(0x1000)})


def test_geometry_cases_show_their_own_feature():
    row = ROWS[0]
    cubic = case(row, "kernel-3x3x3")
    weights = cubic.inputs["filter"]
    for axis in (2, 3, 4):
        assert differs(cubic, {"filter": np.flip(weights, axis)})
    assert differs(cubic, {"filter": weights.swapaxes(3, 4)})
    assert differs(case(row, "pad-mode-same-lower"), pad_mode="SAME_UPPER")
    for axis in ("depth", "height", "width"):
        for sign in ("positive", "negative"):
            assert differs(case(row, f"offset-x-{sign}-{axis}"), offset_x=0)


def test_a_bias_cut_to_float32_shows():
    call = case(ROWS[0], "past-2p24")
    assert differs(call, {"bias": call.inputs["bias"].astype(np.float32).astype(np.int32)})


def test_a_tie_lands_in_its_bins():
    found = bins_of(ones(1, 1, 1, 1, 1), ones(1, 1, 1, 1, 1), 0xBF000001, np.int32([2048]))
    assert {name.removeprefix("int8 to float16: ") for name in found if " to float16" in name} == {
        *("tie above an even value, negative", "bias before a scale that is not 1", "negative scale"),
        *("bit 46 clear", "junk in bits 12:0 of the scale word"),
    }


def test_a_pad_counts_only_where_a_window_reads_it():
    x, weights, attrs = ones(1, 1, 1, 1, 4), ones(1, 1, 1, 1, 2), {"pads": [0, 0, 0, 0, 0, 1], "offset_x": -3}
    read = {"right pad alone", "offset_x negative in width padding"}
    assert read <= bins_of(x, weights, **attrs)
    assert not read & bins_of(x, weights, strides=[1, 1, 1, 1, 2], **attrs)


def test_groups_land_in_the_bins_of_their_packs():
    straddles, short = "a merged group straddles two blocks", "groups with a short last pack"
    assert bins_of(ones(1, 40, 1, 1, 1), ones(20, 8, 1, 1, 1), groups=5) & {straddles, short} == {short}
    assert bins_of(ones(1, 48, 1, 1, 1), ones(2, 24, 1, 1, 1), groups=2) & {straddles, short} == {straddles}


def test_random_data_misses_the_hard_corners():
    random = np.random.default_rng(0)
    x, weights = (random.integers(-128, 128, shape, np.int8) for shape in ((1, 8, 8, 34, 34), (24, 8, 3, 3, 3)))
    found, reachable = bins_of(x, weights, 0x3C000000), set(reachable_bins("quant_conv3d", ASCEND950))
    assert found < reachable
    assert {"int8: sum past 2^24, positive", "int8 to float16: subnormal result, negative"} <= reachable - found


def test_a_layout_changes_no_other_bin():
    call = case(ROWS[0], "all-attributes-ndhwc")
    x, weights = call.inputs["x"].transpose(0, 4, 1, 2, 3), call.inputs["filter"].transpose(4, 3, 0, 1, 2)
    lists = {name: [1, 1, *call.attrs[name][1:4]] for name in ("strides", "dilations")}
    plain = call.with_inputs({"x": x, "filter": weights}, data_format="NCDHW", **lists)
    assert hit_bins(call) ^ hit_bins(plain) == {"int8: NCDHW", "int8: NDHWC"}
