"""Under any profile, every kernel gives the bits of the functions of one element, which run the general code."""

import itertools

import numpy as np
import pytest

from ascend_sim.native._c_ref import ffi, lib
from tests.c_ref.cube_calls import KERNELS, MEASURED, buffer, choose, constant, dot, mmad, operand, profile

QUESTIONS = [name for name, _ in ffi.typeof("asim_readings").fields]
CODE_TYPES = {"float32": np.uint32, "int32": np.uint32, "float16": np.uint16, "bfloat16": np.uint16}


def any_profile(rng):
    design = MEASURED | {
        "block": choose(rng, [16, 16, 32, 8, 1, 3, 33, 128]),
        "fraction_bits": choose(rng, [28, 28, 30, 30, 13, 23, 25, 29]),
        "subnormal_results": choose(rng, ["flushed", "kept"]),
    }
    others = [{"fraction_bits": 31}, {"lost_bits": "floor"}, {"result_bits": 22}, {"result_rounding": "trunc"}]
    others += [{"subnormal_operands": "flushed"}, {"join": "exact_block"}, {"join": "separate"}]
    if rng.random() < 0.15:
        design |= choose(rng, others)
    elif rng.random() < 0.15:
        design = {"block": choose(rng, [16, 32]), "subnormal_results": design["subnormal_results"]}
    readings = {name: int(rng.random() < 0.2) for name in QUESTIONS}
    window_c, bits = choose(rng, ["cut", "whole"]), choose(rng, [10, 11])
    return profile(design=design, readings=readings, window_c=window_c, hf32_fraction_bits=bits)


def any_bias(rng, dtype, shape, wild):
    if dtype == "int8":
        return rng.integers(-(largest := choose(rng, [1000, 2**31])), largest, shape).astype(np.int32).view(np.uint32)
    return operand(rng, "float32", shape, wild, reach=choose(rng, [4, 30, 63])).view(np.uint32)


@pytest.mark.parametrize(
    ("dtype", "hf32"),
    [
        *((dtype, None) for dtype in ("float16", "bfloat16", "float8_e4m3fn", "float8_e5m2", "hifloat8", "int8")),
        *(("float32", hf32) for hf32 in (None, "rint", "round")),
    ],
)
def test_mmad(dtype, hf32):
    rng = np.random.default_rng(list(f"{dtype}{hf32}".encode()))
    for _ in range(100):
        m, k, n = choose(rng, [1, 3, 9, 17]), choose(rng, [0, 1, 2, 7, 16, 40, 40, 300]), choose(rng, [4, 7, 33])
        chosen, wild = any_profile(rng), choose(rng, [0, 0, 0, 0.003, 0.05])
        a, b = operand(rng, dtype, (m, k), wild), operand(rng, dtype, (k, n), wild)
        bias = choose(rng, [None, any_bias(rng, dtype, n, wild), any_bias(rng, dtype, (m, n), wild)])
        first = choose(rng, [0, 0, 2])
        want, starts = np.full((m, n), 0xA5A5A5A5, np.uint32), np.broadcast_to(0 if bias is None else bias, (m, n))
        for i, j in itertools.product(range(m), range(first, n)):
            want[i, j] = dot(chosen, dtype, a[i], b[:, j], int(starts[i, j]), hf32)
        for kernel in KERNELS:
            np.testing.assert_array_equal(mmad(kernel, chosen, dtype, a, b, bias, hf32, (first, n - first)), want)


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_whole_c_far_below_the_window_breaks_a_tie(kernel):
    a, b = np.float16([[4096, 1]]), np.float16([[4096] * 4, [1, 1, 3, 3]])
    bias = np.float32([2.0**-60, -(2.0**-60)] * 2)
    assert mmad(kernel, profile(window_c="whole"), "float16", a, b, bias).tolist() == [
        [0x4B800001, 0x4B800000, 0x4B800002, 0x4B800001]
    ]


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e4m3fn", "int8"])
def test_k_cut_between_blocks_and_chained_by_a_full_bias_is_one_instruction(kernel, dtype):
    """With more rows than a band has, and more columns than a slab."""
    rng = np.random.default_rng(1)
    a, b = operand(rng, dtype, (530, 70)), operand(rng, dtype, (70, 270))
    head = mmad(kernel, profile(), dtype, a[:, :32], b[:32])
    chained = mmad(kernel, profile(), dtype, a[:, 32:], b[32:], head)
    np.testing.assert_array_equal(chained, mmad(kernel, profile(), dtype, a, b))


def along_k(window):
    """From (channels, taps), in the order that the convolution sums."""
    padded = np.pad(window.view(np.uint8), [(0, -len(window) % 32), (0, 0)])
    return padded.reshape(-1, 32, window.shape[1]).transpose(0, 2, 1).ravel()


@pytest.mark.parametrize("dtype", ["float8_e4m3fn", "hifloat8"])
def test_a_convolution_is_a_dot_product_over_blocks_of_32_channels(dtype):
    rng = np.random.default_rng(2)
    for _ in range(60):
        channels, outputs, width, taps = choose(rng, [3, 20, 32, 40]), 9, 12, 2
        chosen, wild = any_profile(rng), choose(rng, [0, 0, 0.003])
        chosen.chip.accumulators.float8.block = chosen.chip.accumulators.hifloat8.block = choose(rng, [32, 32, 16])
        x, weights = operand(rng, dtype, (channels, width), wild), operand(rng, dtype, (outputs, channels, taps), wild)
        bias = any_bias(rng, dtype, outputs, wild)

        want = [
            [dot(chosen, dtype, along_k(x[:, at : at + taps]), along_k(w), int(start)) for at in range(width - 1)]
            for w, start in zip(weights, bias, strict=True)
        ]
        sizes = [constant(dtype), 1, channels, outputs, 1, [1, 1, width], [1, 1, taps], [1] * 3, [1] * 3]
        for kernel in KERNELS:
            got = np.zeros((outputs, width - 1), np.uint32)
            status = lib.asim_conv3d_accumulate_with(
                kernel, chosen, ffi.new("asim_conv3d_config *", sizes), 0, -1, *map(buffer, (x, weights, bias, got))
            )
            assert (status, got.tolist()) == (lib.ASIM_OK, want)


def chips_with_one_reading():
    """Each other reading of each question, on both chips."""
    for name, question, reading in itertools.product(["ascend950", "ascend910b"], QUESTIONS, [1, 2, 3]):
        chosen = profile(name, readings={question: reading})
        chip = ffi.new("asim_chip *", chosen.chip)
        if lib.asim_divide(chip, 0, 0, ffi.new("uint32_t *")) == lib.ASIM_OK:
            yield (name, question, reading), chip


def telling_codes(dtype):
    """Zeros, subnormals, ties, each target's overflow, inf and NaN, with both signs."""
    if dtype == "int32":
        return np.int32([0, 1, -1, 3, -7, 70000, -70000, 2**24 + 3, 2**31 - 1, -(2**31), 33570817]).view(np.uint32)
    values = [0, 1e-40, 2**-126, 1e-30, 0.3, 1.5, 449, 470, 41000, 45000, 65510, 70000, 3.4e38, np.inf]
    codes = np.append(np.float32(values).view(np.uint32), np.uint32([0x7FC12345, 0x7F810000, 0x47200000]))
    codes = np.concatenate([codes, codes | 0x80000000])
    if dtype == "float16":
        with np.errstate(all="ignore"):
            return codes.view(np.float32).astype(np.float16).view(np.uint16)
    return (codes >> 16).astype(np.uint16) if dtype == "bfloat16" else codes


def assert_kernels_give(want, target, function, arguments, reading):
    for kernel in KERNELS:
        got = np.zeros(len(want), CODE_TYPES.get(target, np.uint8))
        assert (function(kernel, *arguments, buffer(got)), got.tolist()) == (lib.ASIM_OK, want), reading


@pytest.mark.parametrize(
    ("source", "target", "mode"),
    [
        *(("float32", "float16", mode) for mode in ("rint", "round", "trunc", "floor", "odd")),
        *(("float32", target, "rint") for target in ("bfloat16", "float8_e4m3fn", "float8_e5m2")),
        *((source, "hifloat8", mode) for source in ("float32", "float16") for mode in ("round", "hybrid")),
        ("float16", "bfloat16", "rint"),
        ("bfloat16", "float16", "ceil"),
        ("bfloat16", "float32", "rint"),
    ],
)
def test_cast(source, target, mode):
    x, y = telling_codes(source), ffi.new("uint64_t *")
    for (reading, chip), saturate in itertools.product(chips_with_one_reading(), [0, 1]):
        config = ffi.new("asim_cast_config *", [*map(constant, (source, target, mode)), saturate])
        want = [lib.asim_cast_one(chip, config, code, y) or y[0] for code in x.tolist()]
        assert_kernels_give(want, target, lib.asim_cast_on, (chip, config, len(x), buffer(x)), reading)


@pytest.mark.parametrize(
    ("source", "target", "scaled", "mode"),
    [
        *(("int32", target, 1, "rint") for target in ("float16", "bfloat16", "int8")),
        *(("float32", target, 1, "rint") for target in ("float32", "float16", "bfloat16", "int8", "float8_e4m3fn")),
        *(("float32", "hifloat8", 1, mode) for mode in ("round", "hybrid")),
        *(("float32", target, 0, "rint") for target in ("float32", "float16", "bfloat16")),
        ("int32", "int32", 0, "rint"),
    ],
)
def test_fixpipe(source, target, scaled, mode):
    scales = [0x3F800000, 0xBF802000, 0x00002000, 0x7F800000, 1 << 46 | 5 << 37 | 0x11 << 32 | 0x3F800000]
    acc, words = (each.ravel() for each in np.meshgrid(telling_codes(source), np.uint64(scales[: 1 + 4 * scaled])))
    pairs, y = list(zip(acc.tolist(), words.tolist(), strict=True)), ffi.new("uint32_t *")
    for (reading, chip), relu, saturate in itertools.product(chips_with_one_reading(), [0, 1], [0, 1]):
        fields = [constant(source), constant(target), scaled, constant(mode), relu, saturate]
        config = ffi.new("asim_fixpipe_config *", fields)
        want = [lib.asim_fixpipe_one(chip, config, *pair, y) or y[0] for pair in pairs]
        arguments = chip, config, 1, len(acc), buffer(acc), len(acc) * scaled, buffer(words)
        assert_kernels_give(want, target, lib.asim_fixpipe_on, arguments, reading)


def test_block_quantization():
    x = np.append(telling_codes("float32"), np.float32([127 * 2.0**-126]).view(np.uint32) - np.uint32(1))
    y, scale = ffi.new("uint32_t *"), ffi.new("uint32_t *")
    for reading, chip in chips_with_one_reading():
        target = "int8" if chip.block_quant_method else "float8_e4m3fn"
        config = ffi.new("asim_block_quant_config *", [lib.ASIM_FLOAT32, constant(target), 1, 1, 127, 0])
        want = [lib.asim_block_quant_one(chip, config, code, code, y, scale) or (y[0], scale[0]) for code in x.tolist()]
        for kernel in KERNELS:
            codes, scales = np.zeros(len(x), np.uint8), np.zeros(len(x), np.uint32)
            lib.asim_dynamic_block_quant_on(kernel, chip, config, 1, 1, len(x), *map(buffer, (x, codes, scales)))
            assert list(zip(codes.tolist(), scales.tolist(), strict=True)) == want, reading
