"""The types, shapes and round modes that trans_quant_param_v2 takes on each chip."""

import numpy as np
import pytest

import ascend_sim as sim

on_both_chips = pytest.mark.parametrize("chip", ["ascend950", "ascend910b"])


def pack(scale_shape, offset_shape=None, **attrs):
    offset = None if offset_shape is None else np.zeros(offset_shape, np.float32)
    return sim.trans_quant_param_v2(np.ones(scale_shape, np.float32), offset, **attrs)


@on_both_chips
@pytest.mark.parametrize(
    ("scale", "offset", "y_shape"),
    [
        ((1,), None, (1,)),
        ((3,), None, (3,)),
        ((1, 1), None, (1, 1)),
        ((1, 3), None, (1, 3)),
        ((1,), (1,), (1,)),
        ((3,), (3,), (3,)),
        ((3,), (1,), (3,)),
        ((1,), (3,), (3,)),
        ((1, 1), (1, 1), (1, 1)),
        ((1, 1), (1,), (1, 1)),
        ((1, 3), (1, 3), (1, 3)),
        ((1, 3), (3,), (1, 3)),
        ((1, 3), (1, 1), (1, 3)),
        ((1, 3), (1,), (1, 3)),
    ],
    ids=str,
)
def test_well_defined_shapes_are_accepted(scale, offset, y_shape, chip):
    y = pack(scale, offset, chip=chip)
    assert (y.dtype, y.shape) == (np.uint64, y_shape)


@on_both_chips
@pytest.mark.parametrize(
    ("scale", "offset", "culprit"),
    [
        # The vendor's checks refuse these.
        ((), None, "scale"),
        ((1, 1, 1), None, "scale"),
        ((0,), None, "scale"),
        ((1, 0), None, "scale"),
        ((0, 3), None, "scale"),
        ((1,), (), "offset"),
        ((3,), (), "offset"),
        ((1,), (0,), "offset"),
        ((3,), (0,), "offset"),
        ((1, 3), (1, 0), "offset"),
        ((1, 3), (1, 1, 3), "offset"),
        ((1, 3), (2, 3), "offset"),
        ((3,), (3, 1), "offset"),
        ((3,), (2,), "offset"),
        ((3,), (4,), "offset"),
        # The vendor's layers disagree on the output's shape.
        ((1,), (1, 1), "offset"),
        ((1,), (1, 3), "offset"),
        ((3,), (1, 1), "offset"),
        ((3,), (1, 3), "offset"),
        # The kernel writes past the output.
        ((1, 1), (3,), "offset"),
        ((1, 1), (1, 3), "offset"),
        # The kernel reads past the shorter input.
        ((1, 3), (2,), "offset"),
        ((1, 3), (1, 4), "offset"),
        ((3,), (1, 2), "offset"),
        # A grouped scale takes no offset.
        ((2, 3), (1,), "scale"),
        ((2, 3), (2,), "scale"),
        ((2, 3), (3,), "scale"),
        ((2, 3), (1, 3), "scale"),
        ((2, 3), (2, 3), "scale"),
        ((2, 1), (1,), "scale"),
    ],
    ids=str,
)
def test_other_shapes_are_refused(scale, offset, culprit, chip):
    with pytest.raises(sim.InvalidArgument, match=f"^the shape of {culprit} "):
        pack(scale, offset, chip=chip)


@pytest.mark.parametrize("shape", [(2, 1), (2, 3)], ids=str)
def test_only_the_950_takes_a_grouped_scale(shape):
    assert pack(shape, chip="ascend950").shape == shape
    with pytest.raises(sim.InvalidArgument, match=r"^the shape of scale .*ascend910b"):
        pack(shape, chip="ascend910b")


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64", "int32", "uint32", "uint64"])
@pytest.mark.parametrize("name", ["scale", "offset"])
def test_inputs_must_be_float32(name, dtype):
    inputs = {"scale": np.ones(3, np.float32), name: np.ones(3, sim.dtype(dtype))}
    with pytest.raises(sim.InvalidArgument, match=f"^the dtype of {name} "):
        sim.trans_quant_param_v2(**inputs)


def test_the_scale_is_required():
    with pytest.raises(sim.InvalidArgument, match="input scale"):
        sim.trans_quant_param_v2(None, np.zeros(1, np.float32))


@on_both_chips
@pytest.mark.parametrize("round_mode", [0, 1, np.int64(1)])
def test_round_modes_0_and_1_are_accepted(round_mode, chip):
    assert pack((1,), round_mode=round_mode, chip=chip).tolist() == [0x0000_4000_3F80_0000]


@on_both_chips
@pytest.mark.parametrize("round_mode", [-1, 2, 1.0, True, "1", "rint", None], ids=repr)
def test_other_round_modes_are_refused(round_mode, chip):
    with pytest.raises(sim.InvalidArgument, match=r"^round_mode "):
        pack((1,), round_mode=round_mode, chip=chip)
