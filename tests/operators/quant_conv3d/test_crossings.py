"""Bugs that need several attributes or a large size at once: some settled case must have each combination."""

import itertools

import numpy as np
import pytest

from ascend_sim.chips.chip import ASCEND950
from ascend_sim.numbers.axes import LAYOUTS, reorder
from ascend_sim.operators.dynamic_block_quant.operator import HIFLOAT8_FULL_SCALES
from ascend_sim.operators.quant_conv3d.geometry import PAD_MODES
from ascend_sim.operators.quant_conv3d.operator import spatial_axes
from tests.operators.cube_suites import suite

FEATURES = ASCEND950.features.block_quant
BOTH = (False, True)


def settled_calls(op):
    return [call for recipe, call in suite(op).values() if recipe.settled]


def changes(call, inputs=None, **attrs):
    return not np.array_equal(call.run()["y"], call.with_inputs(inputs or {}, **attrs).run()["y"])


@pytest.mark.parametrize("at", range(3))
def test_each_axis_crosses_kernel_stride_dilation_and_padding(at):
    axes = [spatial_axes(call)[at] for call in settled_calls("quant_conv3d")]
    found = {(a.kernel, a.stride, a.dilation, a.front > 0, a.back > 0) for a in axes if a.outputs > 1}
    assert found >= set(itertools.product((2, 3, 5, 7), (1, 2, 3, 4), (1, 2, 3), BOTH, BOTH))


def test_each_pad_mode_meets_each_layout_with_groups_and_strides():
    attrs = [call.attrs for call in settled_calls("quant_conv3d")]
    found = {(a["pad_mode"], a["data_format"], a["groups"] > 1, max(a["strides"]) > 1) for a in attrs}
    assert found >= set(itertools.product(set(PAD_MODES) - {"VALID"}, LAYOUTS, BOTH, BOTH))


def test_several_fractals_of_channels_meet_each_layout_stride_and_dilation():
    found = set()
    for call in settled_calls("quant_conv3d"):
        attrs = call.attrs
        group_out, group_in, *_ = reorder(call.inputs["filter"].shape, LAYOUTS[attrs["data_format"]].filter)
        if group_in > 32 and group_out > 16:
            found.add((attrs["data_format"], max(attrs["strides"]) > 1, max(attrs["dilations"]) > 1))
    assert found == set(itertools.product(LAYOUTS, BOTH, BOTH))


@pytest.mark.parametrize("side", range(6))
def test_offset_x_shows_on_each_side_alone(side):
    calls = [call for call in settled_calls("quant_conv3d") if 0 < call.attrs["pads"][side] == sum(call.attrs["pads"])]
    assert any(changes(call, offset_x=0) for call in calls)


@pytest.mark.parametrize("op", ["mmad", "quant_conv3d"])
@pytest.mark.parametrize("period", [256, 1024])
def test_a_bias_index_that_wraps_shows(op, period):
    biased = [(call, call.inputs["bias"]) for call in settled_calls(op) if "bias" in call.inputs]
    assert any(changes(call, {"bias": np.resize(bias[:period], len(bias))}) for call, bias in biased)


@pytest.mark.parametrize("limit", [limit for limit in HIFLOAT8_FULL_SCALES if limit != 32768])
@pytest.mark.parametrize("rows", [64, 512])
def test_dst_type_max_and_the_cap_show_in_tall_blocks(rows, limit):
    wanted = {"row_block_size": rows, "dst_type_max": limit}.items()
    calls = [call for call in settled_calls("dynamic_block_quant") if wanted <= call.attrs.items()]
    assert any(changes(call, dst_type_max=0.0) and changes(call, min_scale=0.0) for call in calls)


@pytest.mark.parametrize("source", FEATURES.sources)
@pytest.mark.parametrize("cols", [192, 256])
def test_a_lone_maximum_visits_the_far_lanes_of_each_source(source, cols):
    lanes = set()
    for call in settled_calls("dynamic_block_quant"):
        x = call.inputs["x"]
        if (x.dtype.name, call.plan.block_rows, call.plan.block_cols, x.shape[-1]) == (source, 1, cols, cols):
            lanes |= set(np.abs(x.astype(np.float32)).argmax(axis=-1).ravel().tolist())
    assert lanes >= set(range(128, cols))
