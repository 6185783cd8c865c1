"""Each kernel of Mmad and the convolution gives the model's bits, on every shape and thread count."""

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.base import threads
from ascend_sim.chips.chip import ASCEND910B, ASCEND950
from ascend_sim.native import sharing
from ascend_sim.native._c_ref import ffi, lib
from ascend_sim.native.binding import chip_struct, constant
from ascend_sim.numbers.formats import E4M3, FLOAT16, HIFLOAT8, INT4, INT8
from ascend_sim.operators.quant_conv3d.operator import CONV_TARGETS
from tests.native.cube_calls import (
    GUARD,
    LAYER_KINDS,
    PAIRS,
    any_conv_call,
    assert_kernels_match_the_model,
    conv_call,
    layer_call,
    mmad_call,
    mmad_of,
    operand,
    run_range,
    with_accumulator,
)
from tests.native.elementwise_calls import KERNELS
from tests.random_calls import any_profile, assert_same_codes

CHIP = chip_struct(ASCEND950)


def names(pair):
    return "-".join(map(str, pair))


@pytest.mark.parametrize("pair", PAIRS, ids=names)
def test_mmad_around_the_sizes_of_a_tile(pair):
    rng = np.random.default_rng(1)
    for k in (0, 1, 2, 3, 4, 5, 15, 16, 17, 31, 32, 33, 63, 65, 127, 128, 129):
        for m, n in zip((1, 2, 3, 7, 8, 9, 17), rng.permutation([1, 15, 17, 31, 32, 33, 65]).tolist(), strict=True):
            assert_kernels_match_the_model(mmad_call(rng, pair, m, k, n))


@pytest.mark.parametrize("fmt", [INT8, E4M3, FLOAT16], ids=str)
@pytest.mark.parametrize("shape", [(1030, 37, 9), (3, 150, 2100), (17, 1700, 260), (2, 9000, 9)], ids=str)
def test_mmad_of_several_bands_and_slabs(fmt, shape, monkeypatch):
    monkeypatch.setattr(threads, "_cap", 1)
    assert_kernels_match_the_model(mmad_call(np.random.default_rng(2), (fmt, fmt), *shape))


def test_the_high_nibble_of_an_int4_is_ignored():
    rng = np.random.default_rng(3)
    a, b = (rng.integers(256, size=shape, dtype=np.uint8) for shape in [(9, 70), (70, 40)])
    expected = mmad_of((INT4, INT4), a & 15, b & 15).run("numpy")["y"]
    for kernel in KERNELS:
        c = np.empty_like(expected)
        setup = constant("kernel", kernel), CHIP, lib.ASIM_INT4, lib.ASIM_INT4, 9, 70, 40
        assert lib.asim_mmad_on(*setup, ffi.from_buffer(a), ffi.from_buffer(b), ffi.NULL, ffi.from_buffer(c)) == 0
        assert np.array_equal(c, expected)


@pytest.mark.parametrize("fmt", CONV_TARGETS, ids=str)
def test_convolutions_of_any_geometry(fmt):
    rng = np.random.default_rng(4)
    for _ in range(30):
        for call in with_accumulator(any_conv_call(rng, fmt, 9)):
            assert_kernels_match_the_model(call)


@pytest.mark.parametrize("fmt", CONV_TARGETS, ids=str)
def test_convolutions_under_any_profile(fmt):
    rng = np.random.default_rng(11)
    for _ in range(25):
        call = any_conv_call(rng, fmt, 6)
        assert_kernels_match_the_model(with_accumulator(call.under(any_profile(rng)))[1])


@pytest.mark.parametrize("kind", LAYER_KINDS)
@pytest.mark.parametrize("shape", [(3, 130, 1100), (260, 65, 18), (66, 200, 129), (2, 64, 64)], ids=str)
def test_layers_of_several_squares_chunks_and_tiles(kind, shape, monkeypatch):
    monkeypatch.setattr(sharing, "_LEAST_INTEGER_PRODUCTS", 1)
    monkeypatch.setattr(sharing, "_LEAST_FLOAT_PRODUCTS", 1)
    rng = np.random.default_rng([*kind.encode(), *shape])
    for count, chip in [(1, ASCEND950), (2, ASCEND950), (3, ASCEND910B if kind == "int8" else ASCEND950)]:
        monkeypatch.setattr(threads, "_cap", count)
        assert_kernels_match_the_model(layer_call(rng, kind, *shape, any_profile(rng, chip)))


@pytest.mark.parametrize("flips", [False, True])
def test_a_w8a8_layer_of_several_slabs(flips):
    rng = np.random.default_rng(12)
    x1, x2 = (rng.integers(-128, 128, shape, np.int8) for shape in [(140, 2101), (2101, 801)])
    stored = x2.T if flips else x2
    expected = x1.astype(float) @ x2.astype(float)
    for backend in sim.backends()[1:]:
        y = sim.quant_batch_matmul(x1, stored, np.float32([1]), dtype="int32", transpose_x2=flips, backend=backend)
        assert np.array_equal(y, expected)


def test_a_fused_multiply_add_is_rounded_once(backend):
    """The products are ties of float32, and the bias lies too far below them for a double to hold it."""
    x1, x2 = (np.array(x, sim.dtype("e4m3")) for x in ([[3]], [[1] * 4]))
    token, bias = np.float32([1 + 2.0**-23]), np.float32([2.0**-90, -(2.0**-90)] * 2)
    chip = ASCEND950.with_readings(matmul_multiply_add="fused")
    y = sim.quant_batch_matmul(x1, x2, np.float32([1]), None, bias, token, dtype="float32", chip=chip, backend=backend)
    assert y.view(np.uint32).tolist() == [[0x40400002, 0x40400001] * 2]


@pytest.mark.parametrize("fmt", [INT8, HIFLOAT8], ids=str)
@pytest.mark.parametrize(
    "geometry",
    [
        pytest.param([(1, 2, 1, 2, 4200), (2, 2, 1, 2, 3)], id="several boxes in a line"),
        pytest.param([(1, 3, 2, 50, 50), (3, 3, 2, 3, 3), (1, 1, 1), (1, 1, 1), (1,) * 6], id="several in a plane"),
        pytest.param([(2100, 2, 1, 1, 1), (3, 2, 1, 1, 1)], id="several in the batch"),
        pytest.param([(2, 2, 9, 9, 9), (9, 2, 3, 3, 3)], id="a halo on every axis"),
        pytest.param([(1, 2, 1, 30, 70), (2, 2, 1, 5, 5), (1, 2, 4), (1, 3, 6)], id="phases with shifts"),
        pytest.param([(1, 3, 1, 4, 4), (530, 3, 1, 2, 2)], id="several bands"),
        pytest.param([(1, 37, 1, 6, 9), (37, 1, 1, 3, 3)], id="depthwise with a short last pack"),
        pytest.param([(1, 120, 2, 3, 9), (20, 24, 2, 1, 2)], id="groups across blocks"),
        pytest.param(
            [(1, 2, 3, 2, 2), (2, 2, 3, 1, 1), (10**6, 1, 1), (10**6, 1, 1), (10**6,) * 2 + (0,) * 4], id="far"
        ),
    ],
)
def test_convolutions_that_are_cut_up(fmt, geometry, monkeypatch):
    monkeypatch.setattr(threads, "_cap", 1)
    for call in with_accumulator(conv_call(np.random.default_rng(5), fmt, *geometry)):
        assert_kernels_match_the_model(call)


@pytest.mark.parametrize("fmt", CONV_TARGETS, ids=str)
@pytest.mark.parametrize(
    "chip", [ASCEND950, ASCEND950.with_readings(int32_overflow="wrap")], ids=["default", "wrapping"]
)
def test_any_number_of_threads(fmt, chip, monkeypatch):
    for name in ("_LEAST_INTEGER_PRODUCTS", "_LEAST_FLOAT_PRODUCTS"):
        monkeypatch.setattr(sharing, name, 1)
    rng = np.random.default_rng(6)
    by_rows, by_columns = mmad_call(rng, (fmt, fmt), 101, 40, 9), mmad_call(rng, (fmt, fmt), 3, 40, 101)
    by_positions = conv_call(rng, fmt, (3, 4, 3, 6, 7), (6, 2, 2, 3, 3), pads=(1,) * 6)
    by_channels = conv_call(rng, fmt, (1, 5, 1, 4, 4), (75, 5, 1, 2, 2))
    for call in (by_rows, by_columns, *with_accumulator(by_positions), *with_accumulator(by_channels)):
        for count in (2, 3, 7):
            monkeypatch.setattr(threads, "_cap", count)
            assert_kernels_match_the_model(call.under(chip))


@pytest.mark.parametrize("fmt", [INT8, E4M3, HIFLOAT8, FLOAT16], ids=str)
def test_a_range_writes_only_its_own_outputs(fmt):
    rng = np.random.default_rng(7)
    calls = [mmad_call(rng, (fmt, fmt), m, 37, 130) for m in (1, 9)]
    if fmt in CONV_TARGETS:
        calls += with_accumulator(conv_call(rng, fmt, (3, 5, 2, 6, 7), (9, 5, 2, 3, 3), pads=(0, 1, 1, 1, 1, 1)))
    for call in calls:
        expected = call.run("numpy")["y"]
        shared_axis = 0 if call.op.name == "mmad" else 1
        lines = expected.size // expected.shape[shared_axis]
        index = np.arange(lines).reshape(expected.take([0], shared_axis).shape)
        blank = np.frombuffer(bytes([GUARD] * expected.itemsize), expected.dtype)
        for first, stop in [
            (0, lines),
            (5, 5),
            (lines - 1, lines),
            *np.sort(rng.integers(lines, size=(12, 2))).tolist(),
        ]:
            wanted = np.where((first <= index) & (index < stop), expected, blank)
            for kernel in KERNELS:
                assert_same_codes(call, run_range(call, kernel, (first, stop - first)), {"y": wanted})


@pytest.mark.parametrize(("first", "count"), [(-1, 1), (0, -1), (0, 5), (4, 1), (5, 0), (1, 2**63 - 1)])
def test_columns_outside_the_product_are_refused(first, count):
    codes, c = ffi.from_buffer(operand(np.random.default_rng(8), INT8, 4)), bytearray(16)
    setup = lib.ASIM_KERNEL_PORTABLE, CHIP, lib.ASIM_INT8, lib.ASIM_INT8, 1, 1, 4
    status = lib.asim_mmad_columns_on(*setup, first, count, codes, codes, ffi.NULL, ffi.from_buffer(c))
    assert (status, c) == (lib.ASIM_BAD_SIZE, bytes(16))
