"""Worked examples of QuantConv3D."""

import numpy as np
import pytest

import ascend_sim as sim
from tests.operators.bits import BF16, E4M3, F16, F32, HIF8, NAN, assert_bits, chip, tensor, word

I8 = "int8"
DTYPES = {F32: 0, F16: 1, BF16: 27, HIF8: 34, E4M3: 36}
ONE = word(1.0)


@pytest.fixture
def conv(backend):
    def conv(x, filter, target=F16, scale=ONE, bias=None, **options):
        channels = filter.shape[-1 if options.get("data_format") == "NDHWC" else 0]
        options = {"strides": (1,) * 5, "round_mode": "round" if target == HIF8 else "rint", **options}
        scale = tensor([scale] * channels, "uint64")
        return sim.quant_conv3d(x, filter, scale, bias, dtype=DTYPES[target], backend=backend, **options)

    return conv


def channels(items, name=I8):
    return tensor(items, name).reshape(1, -1, 1, 1, 1)


def row(items, name=I8):
    return tensor(items, name).reshape(1, 1, 1, 1, -1)


def ones(*shape):
    return np.ones(shape, I8)


@pytest.mark.parametrize(
    ("name", "x", "filter", "bias", "scale", "target", "y"),
    [
        (I8, [1], [1], 1, word(2.0), F16, 4.0),
        (I8, [127] * 1041, [127] * 1041, -16790288, ONE, F16, 1.0),
        (E4M3, [448.0], [448.0], None, ONE, BF16, 200704.0),
        (E4M3, [1.0], [1.0], None, 0x3F801FFF, F32, 1.0),
        (E4M3, [448.0], [448.0], None, ONE, F16, 0x7C00),
        (E4M3, [32.0], [16.0], None, ONE, E4M3, 0x7F),
        (HIF8, [0x60], [0x60], None, ONE, HIF8, 0x6F),
        (I8, [127], [-127], None, word(8.0), F16, -65504.0),
    ],
)
def test_one_voxel(conv, name, x, filter, bias, scale, target, y):
    bias = None if bias is None else tensor([bias], "int32")
    assert_bits(conv(channels(x, name), channels(filter, name), target, scale, bias), [[[[[y]]]]], target)


@pytest.mark.parametrize(("readings", "y"), [({}, 17472.0), ({"product_rounding": "exact"}, 17456.0)])
def test_the_product_is_rounded_twice_or_once(conv, readings, y):
    got = conv(row([1]), row([1]), F16, word(1.9501953125), tensor([8954], "int32"), chip=chip(**readings))
    assert_bits(got.ravel(), [y], F16)


def test_the_offset_tensor_and_a_wide_outputs_round_mode_do_nothing(conv):
    for options in ({"offset": tensor([7.0], F32)}, {"round_mode": ""}, {"round_mode": "any_Name_1"}):
        assert_bits(conv(row([3]), row([1]), **options).ravel(), [3.0], F16)


def test_padding_holds_offset_x(conv):
    assert_bits(conv(row([1]), row([1]), pads=(0, 0, 0, 0, 1, 0), offset_x=5), [[[[[5.0, 1.0]]]]], F16)


@pytest.mark.parametrize(("readings", "y"), [({}, -10.0), ({"negative_offset_padding": "odd_lanes_minus_one"}, -6.0)])
def test_a_negative_offset_in_the_head_plane(conv, readings, y):
    with pytest.warns(UserWarning, match="negative_offset_padding"):
        got = conv(channels([0, 0]), channels([1, 1]), pads=(1, 0, 0, 0, 0, 0), offset_x=-5, chip=chip(**readings))
    assert_bits(got, [[[[[y]], [[0.0]]]]], F16)


@pytest.mark.parametrize(
    ("pad_mode", "y"),
    [
        ("SPECIFIC", [0.0, 10.0, 21.0]),
        ("VALID", [21.0]),
        ("SAME", [21.0, 2.0]),
        ("SAME_UPPER", [21.0, 2.0]),
        ("SAME_LOWER", [10.0, 21.0]),
    ],
)
def test_pad_modes(conv, pad_mode, y):
    assert_bits(conv(row([1, 2]), row([1, 10]), pads=(0, 0, 0, 0, 2, 0), pad_mode=pad_mode), [[[[y]]]], F16)


def test_only_same_accepts_a_negative_total_pad(conv):
    assert_bits(conv(row([3, 4]), row([1]), strides=(1, 1, 1, 1, 2), pad_mode="SAME"), [[[[[3.0]]]]], F16)
    for pad_mode in ("SAME_UPPER", "SAME_LOWER"):
        with pytest.raises(sim.InvalidArgument):
            conv(row([3, 4]), row([1]), strides=(1, 1, 1, 1, 2), pad_mode=pad_mode)


def test_channels_last(conv):
    y = conv(ones(1, 2, 3, 4, 1), ones(1, 1, 1, 1, 5), data_format="NDHWC")
    assert_bits(y, np.ones((1, 2, 3, 4, 5)).tolist(), F16)
    y = conv(ones(1, 3, 3, 3, 1), ones(2, 2, 2, 1, 1), data_format="NDHWC", dilations=(1, 2, 1, 1, 1))
    assert_bits(y, np.full((1, 1, 2, 2, 1), 8.0).tolist(), F16)


@pytest.mark.parametrize(("readings", "y"), [({}, 0x7FFFFFFF), ({"merged_group_nan": "contained"}, 1.0)])
def test_a_nan_in_a_merged_group(conv, readings, y):
    filter = tensor([1.0, 1.0], E4M3).reshape(2, 1, 1, 1, 1)
    got = conv(channels([NAN, 1.0], E4M3), filter, F32, groups=2, chip=chip(**readings))
    assert_bits(got.ravel(), [0x7FFFFFFF, y], F32)


@pytest.mark.parametrize(("groups", "ci", "co", "pack"), [(33, 1, 1, 32), (5, 8, 4, 4)])
def test_a_nan_shows_the_size_of_a_pack(conv, groups, ci, co, pack):
    x = channels([NAN] + [1.0] * (groups * ci - 1), E4M3)
    y = conv(x, np.tile(tensor(1.0, E4M3), (groups * co, ci, 1, 1, 1)), F32, groups=groups)
    assert_bits(y.ravel(), [0x7FFFFFFF] * (pack * co) + [float(ci)] * co, F32)


# 2^16 - 2^16 + 2^-12: the small product survives only in a block of its own.
CANCELLING = [256.0, -256.0, 2.0**-6]


def test_blocks_are_not_packed_across_taps(conv):
    x = [abs(value) for value in CANCELLING]
    assert_bits(conv(channels(x, E4M3), channels(CANCELLING, E4M3), F32).ravel(), [0.0], F32)
    assert_bits(conv(row(x, E4M3), row(CANCELLING, E4M3), F32).ravel(), [2.0**-12], F32)


def test_a_merged_group_straddles_two_blocks(conv):
    # With 24 channels a group, the second group's channel 8 opens the pack's second block.
    weights = [*CANCELLING[:2], *[0.0] * 6, CANCELLING[2], *[0.0] * 15] * 2
    x, filter = channels([abs(value) for value in weights], E4M3), tensor(weights, E4M3).reshape(2, 24, 1, 1, 1)
    assert_bits(conv(x, filter, F32, groups=2).ravel(), [0.0, 2.0**-12], F32)


@pytest.mark.parametrize(
    ("name", "target", "options"),
    [
        (I8, F32, {}),
        (E4M3, HIF8, {}),
        (E4M3, E4M3, {"round_mode": "round"}),
        (HIF8, HIF8, {"round_mode": "rint"}),
        (HIF8, HIF8, {"round_mode": "hybrid"}),
        (E4M3, F16, {"offset_x": 1}),
        (I8, F16, {"offset_x": 128}),
        (I8, F16, {"pad_mode": "same"}),
        (I8, F16, {"pads": (0, 0, 256, 0, 0, 0)}),
        (I8, F16, {"strides": (1, 1, 1, 64, 1)}),
        (I8, F16, {"strides": (1, 2, 1, 1, 1)}),
        (I8, F16, {"dilations": (1, 1, 1, 1)}),
        (I8, F16, {"dilations": (1, 1, 1, 1, 256)}),
        (I8, F16, {"groups": 2}),
        (I8, F16, {"chip": "ascend910b"}),
    ],
)
def test_refusals(conv, name, target, options):
    with pytest.raises(sim.InvalidArgument):
        conv(row([0], name), row([0], name), target, **options)


def test_the_largest_filter_plane(conv):
    assert_bits(conv(ones(1, 1, 1, 23, 89), ones(1, 1, 1, 23, 89)).ravel(), [2047.0], F16)
    with pytest.raises(sim.InvalidArgument):
        conv(ones(1, 1, 1, 32, 64), ones(1, 1, 1, 32, 64))
