"""Each element-wise kernel, and the general code beside it, gives the model's bits."""

from dataclasses import replace

import numpy as np
import pytest

from ascend_sim.base import threads
from ascend_sim.chips.chip import ASCEND950
from ascend_sim.datapath.paths import Datapath
from ascend_sim.native import sharing
from ascend_sim.native.backends import kernel_of
from ascend_sim.numbers.dtypes import from_codes
from ascend_sim.numbers.formats import FLOAT32, INT32, format_named
from ascend_sim.numbers.rounding import quietly
from ascend_sim.operators import bind
from ascend_sim.operators.dynamic_block_quant import native
from ascend_sim.operators.dynamic_block_quant.model import quantize_blocks
from tests.native.elementwise_calls import (
    BOTH,
    FAMILIES,
    KERNELS,
    LENGTHS,
    MIN_SCALES,
    block_quant_modes,
    blocks_of_every_size,
    cast_attributes,
    every_code,
    fixpipe_modes,
    float32_boundaries,
    run_guarded,
)
from tests.random_calls import assert_same_codes, tensor, words


def assert_kernels_match_the_model(call):
    expected = call.run("numpy")
    for kernel in KERNELS:
        assert_same_codes(call, call.run(f"c-{kernel}"), expected)
    # Any other reading of an operator's own questions hands the rare lanes to the general code.
    general = call.under(
        call.chip.with_readings(cast_nan_code="quiet", fixpipe_nan_code="quiet", scale_nan_code="payload")
    )
    assert_same_codes(call, general.run("c-portable"), general.run("numpy"))


@pytest.mark.parametrize("family", FAMILIES)
def test_lengths_around_the_vector_widths_on_misaligned_buffers(family):
    rng = np.random.default_rng(1)
    for length in LENGTHS:
        for call in family(rng, length):
            expected = call.run("numpy")
            for kernel in KERNELS:
                assert_same_codes(call, run_guarded(call, kernel, int(rng.integers(64))), expected)


@pytest.mark.parametrize("source", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize(("dtype", "mode"), [("e4m3", None), ("e5m2", None), ("hif8", "round"), ("hif8", "hybrid")])
def test_casts_long_enough_to_be_stored_past_the_cache(source, dtype, mode, monkeypatch):
    monkeypatch.setattr(threads, "_cap", 1)
    x = np.resize(tensor(np.random.default_rng(6), format_named(source), (4099,)), (1 << 19) + 77)
    call = bind("cast", {"x": x}, {"dtype": dtype, "round_mode": mode, "saturate": False}, ASCEND950)
    expected = call.run("numpy")
    for kernel in KERNELS:
        for offset in (0, 1, 16, 32, 63):
            assert_same_codes(call, run_guarded(call, kernel, offset), expected)


@pytest.mark.parametrize("family", FAMILIES)
def test_any_number_of_threads(family, monkeypatch):
    monkeypatch.setattr(sharing, "LEAST_PER_THREAD", 50)
    monkeypatch.setattr(threads, "_cap", None)
    rng = np.random.default_rng(2)
    for call in (*family(rng, 130), *family(rng, 777)):
        expected = call.run("numpy")
        for count, kernel in zip((2, 3, 7), KERNELS * 3, strict=False):
            threads.set_threads(count)
            assert_same_codes(call, call.run(f"c-{kernel}"), expected)


@pytest.mark.parametrize("shape", [(1, 700, 70), (3, 129, 70), (11, 130, 65), (40, 64, 3), (40, 1, 130)])
@pytest.mark.parametrize("rows", [1, 64])
def test_threads_cut_a_batch_between_rows_of_blocks(shape, rows, monkeypatch):
    monkeypatch.setattr(sharing, "LEAST_PER_THREAD", 1)
    monkeypatch.setattr(threads, "_cap", None)
    x = np.random.default_rng(3).normal(size=shape).astype(np.float32)
    call = bind("dynamic_block_quant", {"x": x}, {"row_block_size": rows, "col_block_size": 64}, ASCEND950)
    expected = call.run("numpy")
    for count in (1, 2, 3, 5):
        threads.set_threads(count)
        assert_same_codes(call, call.run(f"c-{KERNELS[-1]}"), expected)


@pytest.mark.parametrize("source", [name for name in ASCEND950.features.casts if format_named(name).bits <= 16])
def test_casts_of_every_code(source):
    fmt = format_named(source)
    x = np.resize(every_code(fmt), max(1 << fmt.bits, 5000))  # enough to be worth a table
    for attrs in cast_attributes(fmt):
        assert_kernels_match_the_model(bind("cast", {"x": x}, attrs, ASCEND950))


def test_casts_at_the_boundaries_of_float32():
    for attrs in cast_attributes(FLOAT32):
        assert_kernels_match_the_model(bind("cast", {"x": float32_boundaries()}, attrs, ASCEND950))


def test_hybrid_rounding_on_each_side_of_its_threshold():
    """The low 14 bits are the threshold, so it is set to the top 14 lost bits, for each width of the fraction."""
    codes = np.random.default_rng(4).integers(100 << 23, 145 << 23, 4000)
    for lost in (21, 22, 23, 24):
        for _ in range(3):  # the two fields overlap
            fraction = codes & 0x7FFFFF | 0x800000
            codes = codes & ~0x3FFF | fraction >> (lost - 14) & 0x3FFF
        x = from_codes((codes[:, None] + [-1, 0, 1]).astype(np.uint32), FLOAT32)
        attrs = {"dtype": "hifloat8", "round_mode": "hybrid", "saturate": False}
        assert_kernels_match_the_model(bind("cast", {"x": x}, attrs, ASCEND950))


@pytest.mark.parametrize("mode", [0, 1])
def test_packing_at_the_boundaries_of_float32(mode):
    inputs = dict.fromkeys(("scale", "offset"), float32_boundaries())
    assert_kernels_match_the_model(bind("trans_quant_param_v2", inputs, {"round_mode": mode}, ASCEND950))


def test_every_fixpipe_mode_on_accumulators_of_every_size():
    rng = np.random.default_rng(5)
    integers = rng.integers(-(2**31), 2**31, (32, 256)) >> np.arange(32)[:, None]
    integers[0, :4] = -(2**31), 2**31 - 1, 2**24 + 1, 2**24 + 3
    floats = np.r_[rng.choice(float32_boundaries(), (24, 256)), tensor(rng, FLOAT32, (8, 256))]
    floats.view(np.uint32)[:8] = np.c_[[0, 1, 0x7F800000, 0x7F800001, 1 << 31, 0x80000001, 0xFF800000, 0xFF800001]]
    for chip, mode, attrs in fixpipe_modes():
        inputs = {"acc": integers.astype(np.int32) if mode.source == INT32.name else floats}
        for relu in BOTH:
            for saturate in BOTH:
                if mode.scaled:
                    inputs["scale"] = words(rng, 256)
                    inputs["scale"][:6] = 0, 1 << 31, 0x2000, 0x7F800000, 0xFF800000, 0x7FC00000
                flags = {"relu": relu, "saturate": saturate}
                assert_kernels_match_the_model(bind("fixpipe", inputs, attrs | flags, chip))


def test_block_quantization_at_every_size_of_block_maximum():
    rng = np.random.default_rng(6)
    for chip, source, attrs in block_quant_modes():
        cols = min(chip.features.block_quant.col_block_sizes)
        x = blocks_of_every_size(rng, source, cols)
        for min_scale in MIN_SCALES:
            sizes = {"col_block_size": cols, "min_scale": min_scale}
            rows = x if min_scale is MIN_SCALES[0] else x[::12]
            assert_kernels_match_the_model(bind("dynamic_block_quant", {"x": rows}, attrs | sizes, chip))


@pytest.mark.parametrize(("rows", "cols"), [(1, 1), (3, 7), (1, 100), (2, 320), (1, 1024), (5, 1025)])
@quietly
def test_blocks_and_full_scales_that_only_the_c_accepts(rows, cols):
    rng = np.random.default_rng(8)
    for chip, source, attrs in block_quant_modes():
        call = bind("dynamic_block_quant", {"x": tensor(rng, source, (2, 4, 2100))}, attrs, chip)
        plan = replace(call.plan, block_rows=rows, block_cols=cols, full_scale=int(rng.integers(1, 1 << 16)))
        expected = quantize_blocks(Datapath(chip), plan, call.codes("x"))
        for kernel in KERNELS:
            y, scale = native.run(chip, plan, call.codes("x"), kernel_of(f"c-{kernel}"))
            assert np.array_equal(y, expected["y"])
            assert np.array_equal(scale, expected["scale"])


@pytest.mark.parametrize(("target", "full_scale"), [("int8", 127), ("float8_e4m3fn", 448), ("hifloat8", 32768)])
def test_a_scale_on_each_side_of_being_flushed(target, full_scale):
    least_kept = np.float32([full_scale * 2.0**-126]).view(np.uint32)
    x = from_codes((least_kept + np.arange(-3, 4)[:, None]).astype(np.uint32), FLOAT32)
    attrs = {"dst_type": target, "round_mode": "round" if target == "hifloat8" else "rint"}
    assert_kernels_match_the_model(bind("dynamic_block_quant", {"x": x}, attrs, ASCEND950))
