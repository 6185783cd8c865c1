"""The types, shapes and attributes that dynamic_block_quant takes on each chip."""

import math

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.operators import bind

INT8 = {"dst_type": 2, "round_mode": "rint"}
HIFLOAT8 = {"dst_type": 34, "round_mode": "round"}
E5M2 = {"dst_type": 35, "round_mode": "rint"}
E4M3 = {"dst_type": 36, "round_mode": "rint"}
TARGETS = {"int8": INT8, "hifloat8": HIFLOAT8, "float8_e5m2": E5M2, "float8_e4m3fn": E4M3}

on_both_chips = pytest.mark.parametrize("chip", ["ascend950", "ascend910b"])


def quantize(source="float16", shape=(2, 3), **attrs):
    """A call that both chips accept, but for the arguments given."""
    return sim.dynamic_block_quant(np.zeros(shape, sim.dtype(source)), **INT8 | attrs)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("source", ["float16", "bfloat16", "float32"])
def test_the_950_takes_all_twelve_type_pairs(source, target):
    y, scale = quantize(source, **TARGETS[target])
    assert (y.dtype, scale.dtype) == (sim.dtype(target), np.float32)


@pytest.mark.parametrize(("cols", "across"), [(64, 5), (128, 3), (192, 2), (256, 2)])
@pytest.mark.parametrize(("rows", "down"), [(1, 513), (64, 9), (128, 5), (256, 3), (512, 2)])
def test_the_950_takes_all_twenty_block_sizes(rows, down, cols, across):
    x = np.broadcast_to(np.float16(0), (513, 257))
    call = bind("dynamic_block_quant", {"x": x}, {"row_block_size": rows, "col_block_size": cols})
    assert call.outputs["scale"].shape == (down, across)


@on_both_chips
@pytest.mark.parametrize("source", ["float16", "bfloat16"])
@pytest.mark.parametrize("shape", [(1, 1), (1, 1, 1)], ids=str)
def test_the_smallest_matrix_and_batch_are_accepted(shape, source, chip):
    y, scale = quantize(source, shape, chip=chip)
    assert y.shape == scale.shape == shape


@on_both_chips
def test_x_need_not_be_contiguous(chip):
    y, _ = sim.dynamic_block_quant(np.ones((4, 6), np.float16).T[::2, ::-1], dst_type=2, chip=chip)
    assert y.tolist() == [[127] * 4] * 3


@on_both_chips
@pytest.mark.parametrize("shape", [(), (3,), (1, 1, 2, 3), (0, 3), (2, 0), (0, 2, 3), (1, 0, 3), (1, 2, 0)], ids=str)
def test_other_ranks_and_empty_tensors_are_refused(shape, chip):
    with pytest.raises(sim.InvalidArgument, match=r"^the shape of x "):
        quantize(shape=shape, chip=chip)


@on_both_chips
@pytest.mark.parametrize("source", ["float64", "float8_e4m3fn", "float8_e5m2", "hifloat8", "int8", "int32"])
def test_other_input_types_are_refused(source, chip):
    with pytest.raises(sim.InvalidArgument, match=r"^the dtype of x "):
        quantize(source, chip=chip)


@on_both_chips
@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("dst_type", value) for value in (-1, 0, 1, 3, 4, 27, 29, 33, 37, 40, None)),
        *(("row_block_size", value) for value in (-1, 0, 2, 32, 63, 65, 192, 513, 1024, 1.0, True, "1", None)),
        *(("col_block_size", value) for value in (-128, 0, 1, 32, 63, 127, 257, 320, 512, 128.0, "128", None)),
        *(("min_scale", value) for value in (-1.0, -(2.0**-149), -1e300, -math.inf, "small", None)),
    ],
    ids=repr,
)
def test_a_bad_attribute_is_named(name, value, chip):
    with pytest.raises(sim.InvalidArgument, match=f"^{name} "):
        quantize(chip=chip, **{name: value})


@on_both_chips
@pytest.mark.parametrize("min_scale", [0, -0.0, -(2.0**-150), 2.0**-149, 1e300, math.inf, math.nan])
def test_min_scale_passes_unless_it_is_below_zero_as_a_float32(min_scale, chip):
    assert quantize(min_scale=min_scale, chip=chip)[0].shape == (2, 3)


@pytest.mark.parametrize("target", TARGETS)
def test_the_950_takes_one_round_mode_for_each_type(target):
    for mode in ("rint", "round", "hybrid", "floor", "ceil", "trunc", "odd", "", None):
        if mode != TARGETS[target]["round_mode"]:
            with pytest.raises(sim.InvalidArgument, match=r"^round_mode "):
                quantize(**TARGETS[target] | {"round_mode": mode})


def test_hifloat8_refuses_the_default_round_mode():
    with pytest.raises(sim.InvalidArgument, match=r"^round_mode is 'rint'"):
        sim.dynamic_block_quant(np.zeros((2, 3), np.float16), dst_type=34)


@pytest.mark.parametrize("dst_type_max", [0, 15, 56, 224, 32768, 15.0, 15 + 2.0**-21, 2.0**-150])
def test_hifloat8_takes_a_dst_type_max_that_narrows_to_a_listed_value(dst_type_max):
    assert quantize(**HIFLOAT8, dst_type_max=dst_type_max)[0].shape == (2, 3)


@pytest.mark.parametrize(
    ("target", "dst_type_max"),
    [
        *(("hifloat8", value) for value in (-15, 2.0**-149, 14, 15 + 2.0**-20, 16, 448, 32769, math.inf, math.nan)),
        *((target, value) for target in ("int8", "float8_e5m2", "float8_e4m3fn") for value in (15, 56, 224, 32768)),
        ("int8", 127),
        ("float8_e5m2", 57344),
        ("float8_e4m3fn", 448),
    ],
)
def test_any_other_dst_type_max_is_refused(target, dst_type_max):
    with pytest.raises(sim.InvalidArgument, match=r"^dst_type_max "):
        quantize(**TARGETS[target], dst_type_max=dst_type_max)


@pytest.mark.parametrize(
    ("change", "culprit"),
    [
        ({"source": "float32"}, "the dtype of x"),
        *((target, "dst_type") for target in (HIFLOAT8, E5M2, E4M3)),
        *(({"row_block_size": rows}, "row_block_size") for rows in (64, 128, 256, 512)),
        *(({"col_block_size": cols}, "col_block_size") for cols in (64, 192, 256)),
        ({"dst_type_max": 15}, "dst_type_max"),
    ],
    ids=str,
)
def test_the_910b_has_one_target_one_block_size_and_no_float32(change, culprit):
    with pytest.raises(sim.InvalidArgument, match=f"^{culprit} "):
        quantize(chip="ascend910b", **change)


@pytest.mark.parametrize("round_mode", ["rint", "round", "floor", "hybrid", ""])
def test_the_910b_neither_checks_nor_uses_the_round_mode(round_mode):
    x = np.array([[18, 9]], np.float16)
    y, _ = sim.dynamic_block_quant(x, dst_type=2, round_mode=round_mode, chip="ascend910b")
    assert y.tolist() == [[127, 64]]
