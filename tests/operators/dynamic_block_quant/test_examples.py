"""Worked examples of DynamicBlockQuant. Each x is one row and one block; y is written as hex bytes."""

import numpy as np
import pytest

import ascend_sim as sim
from tests.operators.bits import BF16, E4M3, E5M2, F16, F32, HIF8, INF, NAN, assert_bits, chip, f32, tensor

I8 = "int8"
DST_TYPES = {I8: 2, HIF8: 34, E5M2: 35, E4M3: 36}
A2 = {"chip": "ascend910b"}


@pytest.fixture
def check(backend):
    def check(source, x, target, scale, y, **options):
        """Either expected output may be None, where an example gives only the other."""
        options = {"round_mode": "round" if target == HIF8 else "rint", "dst_type": DST_TYPES[target], **options}
        got_y, got_scale = sim.dynamic_block_quant(tensor([x], source), backend=backend, **options)
        assert (got_y.dtype, got_y.shape) == (sim.dtype(target), (1, len(x)))
        if scale is not None:
            assert_bits(got_scale, [[scale]], F32)
        if y is not None:
            assert got_y.tobytes().hex(" ").upper() == y

    return check


@pytest.mark.parametrize("source", [F16, BF16, F32])
@pytest.mark.parametrize(
    ("x", "target", "options", "scale", "y"),
    [
        ([1.0, -2.0, 3.0], E4M3, {}, 0x3BDB6DB7, "71 F9 7E"),
        ([1.0, -2.0, 3.0], E5M2, {}, 0x385B6DB7, "75 F9 7B"),
        ([1.0, -2.0, 3.0], HIF8, {}, 0x38C00000, "6B ED 6E"),
        ([1.0, -2.0, 3.0], HIF8, {"dst_type_max": 15.0}, 0x3E4CCCCD, "22 AA 2F"),
        ([1.0, -2.0, 3.0], I8, {}, 0x3CC18306, "2A AB 7F"),
        ([896.0, -3.0, 1.0], E4M3, {"min_scale": 1.0}, 0x3F800000, "7E C4 38"),
        ([254.0, -254.0, 1.0], I8, {"min_scale": 1.0}, 0x3F800000, "7F 80 01"),
        ([INF, 1.0, -1.0], E4M3, {}, 0x7F800000, "00 00 80"),
        ([NAN, 1.0, -1.0], E4M3, {}, 0x7FFFFFFF, "00 00 00"),
        ([57344.0, 2.0**-17], E5M2, {}, 1.0, "7B 00"),
        ([32768.0, 1.5 * 2**-20], HIF8, {}, 1.0, "6E 04"),
        ([1.0], HIF8, {"dst_type_max": 15.0}, 0x3D888889, "2F"),
        ([1.0], I8, {}, 0x3C010204, "7F"),
        # A capped block goes past dst_type_max.
        ([256.0], HIF8, {"dst_type_max": 15.0, "min_scale": 1.0}, 1.0, "60"),
    ],
)
def test_examples_of_any_input_type(check, source, x, target, options, scale, y):
    check(source, x, target, scale, y, **options)


@pytest.mark.parametrize("source", [BF16, F32])
@pytest.mark.parametrize(
    ("x", "scale", "y"),
    [
        ([2.0**-120, -(2.0**-121), 0.0, 2.0**-130], 0x00000000, "7E FE 00 00"),
        ([448 * 2.0**-126, 2.0**-126, 2.0**-127], 0x00800000, "7E 38 00"),
        ([2.0**-130], 0x00000000, "00"),
    ],
)
def test_the_divider_flushes_subnormals(check, source, x, scale, y):
    check(source, x, E4M3, scale, y)


def test_float16_is_never_flushed(check):
    check(F16, [2.0**-24], E5M2, f32(2.0**-24 / 57344), "7B")


@pytest.mark.parametrize(
    ("target", "largest", "top", "bottom", "minus_zero"),
    [
        (E5M2, 57344.0, "7B", "FB", "80"),
        (E4M3, 448.0, "7E", "FE", "80"),
        (HIF8, 32768.0, "6E", "EE", "00"),
        (I8, 127.0, "7F", "80", "00"),
    ],
)
def test_special_blocks_and_caps(check, target, largest, top, bottom, minus_zero):
    for min_scale in (0.0, 1.0):
        check(BF16, [0.0, -0.0], target, 0.0, "00 00", min_scale=min_scale)
        check(BF16, [INF, NAN, -1.0], target, 0x7FFFFFFF, "00 00 00", min_scale=min_scale)
        check(BF16, [-INF, 1.0, -1.0], target, INF, f"00 00 {minus_zero}", min_scale=min_scale)
    check(BF16, [2.0**-126, -(2.0**-126), 0.0, 2.0**-127], target, 0.0, f"{top} {bottom} 00 00")
    for min_scale in (0.0, 2.0**-127):
        check(BF16, [largest, -0.0], target, 1.0, f"{top} {minus_zero}", min_scale=min_scale)
    check(BF16, [1.0, -1.0], target, -INF, f"{minus_zero} 00", min_scale=-0.0)
    for min_scale in (2.0**127, INF):
        check(BF16, [1.0, -1.0, 0.0], target, 0.0, f"{top} {bottom} 00", min_scale=min_scale)
    check(BF16, [1.0, -1.0], target, 0x7FFFFFFF, "00 00", min_scale=NAN)


def test_min_scale_is_narrowed_before_its_reciprocal(check):
    check(F16, [57344.0], E4M3, f32(1 / f32(0.03)), "7E", min_scale=0.03)


def test_readings(check):
    check(BF16, [448.0, -(2.0**-130)], E4M3, 1.0, "7E 80")
    check(BF16, [448.0, -(2.0**-130)], E4M3, 1.0, "7E 00", chip=chip(divider_flush_sign="positive"))
    check(F32, [0x7FC00123], E4M3, 0x7FFFFFFF, "00")
    check(F32, [0x7FC00123], E4M3, 0x7FC00123, "00", chip=chip(scale_nan_code="payload"))
    just_below = 32768 * 2.0**-126 * (1 - 2.0**-24)
    check(F32, [just_below], HIF8, 0.0, "6E")
    check(F32, [just_below], HIF8, 2.0**-126, "6E", chip=chip(divider_flush_test="after_rounding"))


@pytest.mark.parametrize(("divider", "scale"), [("ulp_below", 0x3BDB6DB6), ("ulp_above", 0x3BDB6DB8)])
def test_a_divider_that_is_one_ulp_off(check, divider, scale):
    check(F16, [3.0], E4M3, scale, "7E", chip=chip(divider=divider))
    check(F16, [896.0, -3.0], E4M3, 2.0, "7E BC", chip=chip(divider=divider))
    check(F16, [3.0], HIF8, 0x38C00000, "6E", chip=chip(divider=divider))


@pytest.mark.parametrize("source", [F16, BF16])
@pytest.mark.parametrize(
    ("x", "options", "scale", "y"),
    [
        ([9.0], A2, 0x3D912244, "7F"),
        ([9.0], {}, 0x3D912245, "7F"),
        ([18.0, 9.0], A2, None, "7F 40"),
        ([18.0, 9.0], {}, None, "7F 3F"),
        ([1.0], {**A2, "round_mode": "floor"}, 0x3C010204, "7F"),
        ([0.0, -0.0], A2, 0.0, "00 00"),
        ([NAN, 1.0], A2, 0x7FFFFFFF, "00 00"),
        ([INF, 1.0, -INF], A2, INF, "00 00 00"),
        ([INF, 1.0, -INF], {**A2, "min_scale": 2.0}, 0.5, "7F 02 80"),
    ],
)
def test_atlas_a2(check, source, x, options, scale, y):
    check(source, x, I8, scale, y, **options)


def test_atlas_a2_saturates_when_its_multiplier_overflows(check):
    # 2^-122 times 0x3C010204 is subnormal, and is kept.
    check(BF16, [2.0**-122, -(2.0**-130), 0.0], I8, 0x00102040, "7F 80 00", **A2)


@pytest.mark.parametrize(("shape", "scale_shape"), [((1, 1, 1), (1, 1, 1)), ((1, 1, 129), (1, 1, 2))])
def test_batched_shapes(backend, shape, scale_shape):
    y, scale = sim.dynamic_block_quant(np.full(shape, 57344, F16), backend=backend)
    assert_bits(y, np.full(shape, 0x7B).tolist(), E5M2)
    assert_bits(scale, np.ones(scale_shape).tolist(), F32)


@pytest.mark.parametrize(
    ("source", "shape", "options"),
    [
        *[(F16, shape, {}) for shape in [(0, 1), (1, 0), (1,), (1, 1, 1, 1)]],
        (F16, (1, 1), {"min_scale": -1.0}),
        (F16, (1, 1), {"dst_type": 34}),
        (F16, (1, 1), {"dst_type": 34, "round_mode": "hybrid"}),
        (F16, (1, 1), {"dst_type": 34, "round_mode": "round", "dst_type_max": 16.0}),
        (F16, (1, 1), {"dst_type": 36, "dst_type_max": 15.0}),
        (F16, (1, 1), {"round_mode": "round"}),
        (F16, (1, 1), {"dst_type": 1}),
        (F16, (1, 1), {"row_block_size": 32}),
        (F16, (1, 1), {"col_block_size": 1}),
        (F32, (1, 1), {**A2, "dst_type": 2}),
        (F16, (1, 1), {**A2, "dst_type": 35}),
        (F16, (1, 1), {**A2, "dst_type": 2, "row_block_size": 128}),
        (F16, (1, 1), {**A2, "dst_type": 2, "col_block_size": 64}),
    ],
)
def test_refusals(backend, source, shape, options):
    with pytest.raises(sim.InvalidArgument):
        sim.dynamic_block_quant(np.ones(shape, source), backend=backend, **options)
