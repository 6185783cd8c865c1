"""Worked examples of TransQuantParamV2."""

import numpy as np
import pytest

import ascend_sim as sim
from tests.operators.bits import F16, F32, INF, NAN, assert_bits, tensor

BOTH_CHIPS = pytest.mark.parametrize("chip", ["ascend950", "ascend910b"])
BOTH_MODES = pytest.mark.parametrize("mode", [0, 1])

# The scale's bits, then its field in mode 0 and in mode 1.
SCALES = [
    (0x3F800000, 0x3F800000, 0x3F800000),
    (0x3F801000, 0x3F800000, 0x3F800000),
    (0x3F801001, 0x3F800000, 0x3F802000),
    (0x3F803000, 0x3F802000, 0x3F804000),
    (0xBF803000, 0xBF802000, 0xBF804000),
    (0x3FFFF000, 0x3FFFE000, 0x40000000),
    (0x7F7FEFFF, 0x7F7FE000, 0x7F7FE000),
    (0x7F7FF000, 0x7F7FE000, 0x7F800000),
    (0x00002000, 0x00002000, 0x00000000),
    (0x807FFFFF, 0x807FE000, 0x80000000),
    (0x7F800001, 0x7F800000, 0x7F800000),
    (0x7FFFFFFF, 0x7FFFE000, 0x7FFFE000),
    (0x80000000, 0x80000000, 0x80000000),
]


@BOTH_CHIPS
@BOTH_MODES
def test_scale_field(backend, chip, mode):
    y = sim.trans_quant_param_v2(tensor([row[0] for row in SCALES], F32), round_mode=mode, chip=chip, backend=backend)
    assert_bits(y, [1 << 46 | row[1 + mode] for row in SCALES], "uint64")


@BOTH_CHIPS
@BOTH_MODES
@pytest.mark.parametrize(
    ("offsets", "field"),
    [
        ([0.0, -0.0, 0.5, -0.5, 0x00000001, 0x807FFFFF, NAN], 0x000),
        ([1.5, 2.5], 0x002),
        ([-1.0], 0x1FF),
        ([-1.5, -2.5], 0x1FE),
        ([254.5], 0x0FE),
        ([255.5, 2.0**32, INF], 0x0FF),
        ([-255.5, -(2.0**32), -INF], 0x100),
    ],
)
def test_offset_field(backend, chip, mode, offsets, field):
    y = sim.trans_quant_param_v2(tensor([1.0], F32), tensor(offsets, F32), round_mode=mode, chip=chip, backend=backend)
    assert_bits(y, [0x4000_3F80_0000 | field << 37] * len(offsets), "uint64")


@BOTH_MODES
@pytest.mark.parametrize(
    ("scale", "offset", "words"),
    [
        (1.0, None, [0x4000_3F80_0000] * 2),
        (1.0, 1.0, [0x4020_3F80_0000] * 2),
        (-1.0, -1.0, [0x7FE0_BF80_0000] * 2),
        (0x3E99999A, 2.5, [0x4040_3E99_8000, 0x4040_3E99_A000]),
    ],
)
def test_whole_words(backend, mode, scale, offset, words):
    offset = None if offset is None else tensor([offset], F32)
    y = sim.trans_quant_param_v2(tensor([scale], F32), offset, round_mode=mode, backend=backend)
    assert_bits(y, [words[mode]], "uint64")


def pack_ones(scale_shape, offset_shape, **options):
    offset = None if offset_shape is None else np.ones(offset_shape, F32)
    return sim.trans_quant_param_v2(np.ones(scale_shape, F32), offset, **options)


@pytest.mark.parametrize(
    ("scale", "offset", "shape"),
    [
        *[(shape, None, shape) for shape in [(1,), (3,), (1, 1), (1, 3), (2, 1), (2, 3)]],
        ((1,), (1,), (1,)),
        *[((3,), offset, (3,)) for offset in [(3,), (1,)]],
        ((1,), (3,), (3,)),
        *[((1, 1), offset, (1, 1)) for offset in [(1, 1), (1,)]],
        *[((1, 3), offset, (1, 3)) for offset in [(1, 3), (3,), (1, 1), (1,)]],
    ],
)
def test_shapes(backend, scale, offset, shape):
    expected = 0x4000_3F80_0000 if offset is None else 0x4020_3F80_0000
    assert_bits(pack_ones(scale, offset, backend=backend), np.full(shape, expected).tolist(), "uint64")


@pytest.mark.parametrize(
    ("scale", "offset"),
    [
        *[(scale, None) for scale in [(), (1, 1, 1), (0,), (1, 0)]],
        *[((3,), offset) for offset in [(), (0,), (2,), (3, 1), (1, 3), (1, 1), (1, 2)]],
        *[((1,), offset) for offset in [(1, 3), (1, 1)]],
        *[((1, 1), offset) for offset in [(3,), (1, 3)]],
        *[((1, 3), offset) for offset in [(2,), (1, 2)]],
        *[((2, 3), offset) for offset in [(1,), (2,), (1, 3)]],
    ],
)
def test_refused_shapes(backend, scale, offset):
    with pytest.raises(sim.InvalidArgument):
        pack_ones(scale, offset, backend=backend)


def test_other_refusals(backend):
    with pytest.raises(sim.InvalidArgument, match="scale"):
        pack_ones((2, 3), None, chip="ascend910b", backend=backend)
    with pytest.raises(sim.InvalidArgument, match="round_mode"):
        pack_ones((1,), None, round_mode=2, backend=backend)
    with pytest.raises(sim.InvalidArgument, match="scale"):
        sim.trans_quant_param_v2(np.ones(1, F16), backend=backend)
    with pytest.raises(sim.InvalidArgument, match="offset"):
        sim.trans_quant_param_v2(np.ones(1, F32), np.ones(1, F16), backend=backend)
