"""The accumulators that published runs show. Expected bits are the rules' worked examples and public reports."""

import functools

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.chips.designs import exact_block
from tests.operators.bits import BF16, E4M3, F16, F32, INF, assert_bits, tensor

CHIP, A2 = sim.load_chip("ascend950"), sim.load_chip("ascend910b")
EXACT_BLOCKS = CHIP.with_accumulators(float16=exact_block(16), float32=exact_block(1))
FORMER = CHIP.with_accumulators(float16=sim.AccumulatorDesign(block=16))


def dot(a, b, dtype, bias=None, **more):
    bias = None if bias is None else tensor([bias], F32)
    return sim.mmad(tensor([a], dtype), tensor([[each] for each in b], dtype), bias, **more)


def normal(dtype, m, k, n, seed=0):
    rng = np.random.default_rng(seed)
    return {name: rng.normal(size=shape).astype(sim.dtype(dtype)) for name, shape in (("a", (m, k)), ("b", (k, n)))}


def judged(inputs, y, **more):
    return sim.check_op("mmad", inputs, got={"y": y}, **{"settled_only": True} | more)


@pytest.mark.parametrize(
    ("a", "b", "bias", "results"),
    [
        ([4096.0, 1.0, 1.0, 1.0], None, None, (0x4B800002, 0x4B800002, 0x4B800000)),
        ([4096.0, 1.0, 0.25], None, None, (0x4B800001, 0x4B800001, 0x4B800000)),
        ([4096.0, 1.0, 0.25], [4096.0, 1.0, 0.125], None, (0x4B800000, 0x4B800001, 0x4B800000)),
        ([1.0], [1.03125], 2.0**24, (0x4B800000, 0x4B800001, 0x4B800000)),
        ([4096.0, 4096.0], [4096.0, -4096.0], 1.03125, (0x3F800000, 0x3F840000, 0x3F840000)),
        ([4096.0, 4096.0, 1.0], [4096.0, -4096.0, -1.09375], None, (0xBF880000, 0xBF8C0000, 0)),
    ],
)
@pytest.mark.parametrize("dtype", [F16, BF16])
def test_each_design(a, b, bias, results, dtype, backend):
    for chip, y in zip((CHIP, EXACT_BLOCKS, FORMER, A2), (*results, results[0]), strict=True):
        assert_bits(dot(a, b or a, dtype, bias, chip=chip, backend=backend), [[y]], F32)


def test_the_neighbour_that_does_not_cut_c_is_open(backend):
    inputs = tensor([[4096.0, 4096.0]], F16), tensor([[4096.0], [-4096.0]], F16), tensor([1.03125], F32)
    assert_bits(sim.mmad(*inputs, chip=CHIP.with_readings(window_c="whole"), backend=backend), [[0x3F840000]], F32)
    assert not sim.settled("mmad", *inputs, backend=backend)["y"].item()


def test_float32_is_multiplied_in_pieces(backend):
    for chip, y in ((CHIP, 0x387EF800), (EXACT_BLOCKS, 0x387EFE00), (A2, 0x387EFE00)):
        assert_bits(dot([0x3F80FFFF], [0x3F80FFFF], F32, -1.015625, chip=chip, backend=backend), [[y]], F32)


@pytest.mark.parametrize(
    ("x", "hf32", "chip", "y"),
    [
        (0x3F801000, "rint", CHIP, 0x3F800000),
        (0x3F801000, "round", CHIP, 0x3F802000),
        (0x3F803000, "round", CHIP.with_readings(hf32_tie="toward_zero"), 0x3F802000),
        (0x3F803001, "round", CHIP.with_readings(hf32_tie="toward_zero"), 0x3F804000),
        (0x3F801000, "rint", A2, 0x3F801000),
        (0x3F800800, "round", A2, 0x3F801000),
        (0x7F7FFFFF, "rint", CHIP, INF),
    ],
)
def test_hf32_rounds_the_operands(x, hf32, chip, y, backend):
    assert_bits(dot([x], [1.0], F32, hf32=hf32, chip=chip, backend=backend), [[y]], F32)


@pytest.mark.parametrize("chip", [CHIP, A2])
def test_a_tie_of_the_second_hf32_mode_is_open(chip):
    tie = 0x3F800000 + (1 << 22 - chip.features.hf32_fraction_bits)
    inputs = tensor([[tie], [tie + 1]], F32), tensor([[1.0]], F32)
    assert sim.settled("mmad", *inputs, hf32="round", chip=chip)["y"].tolist() == [[False], [True]]


@pytest.mark.parametrize(("dtype", "hf32"), [("int8", None), (E4M3, None), (F16, None), (F32, None), (F32, "rint")])
def test_k_cut_at_whole_blocks_chains_to_the_same_bits(dtype, hf32, backend):
    a, b = normal(dtype, 37, 160, 5).values()
    first = sim.mmad(a[:, :96], b[:96], hf32=hf32, backend=backend)
    chained = sim.mmad(a[:, 96:], b[96:], first, hf32=hf32, backend=backend)
    assert chained.tobytes() == sim.mmad(a, b, hf32=hf32).tobytes()


@pytest.mark.parametrize(
    ("inputs", "attrs", "message"),
    [
        (normal(F16, 2, 3, 4), {"hf32": "rint"}, "^hf32 .*only for float32"),
        (normal(F32, 2, 3, 4), {"hf32": "trunc"}, "^hf32 .*rint, round"),
        (normal(F32, 2, 3, 4), {"hf32": True}, "^hf32 "),
        (normal(F32, 2, 3, 4) | {"bias": np.zeros((1, 4), F32)}, {}, r"shape of bias .*\[4\].*\[2, 4\]"),
        (normal(F32, 2, 3, 4) | {"b": np.zeros((3, 4), F16)}, {}, "dtype of b .*float32"),
        (normal(E4M3, 2, 3, 4), {"chip": A2}, "dtype of a .*ascend910b"),
    ],
)
def test_what_a_chip_lacks_is_refused_by_name(inputs, attrs, message):
    with pytest.raises(sim.InvalidArgument, match=message):
        sim.mmad(**inputs, **attrs)


@pytest.mark.parametrize("dtype", [F16, BF16])
def test_a_deep_16_bit_layer_is_settled_and_float32_sums_fail(dtype):
    inputs = normal(dtype, 32, 4096, 64)
    assert sim.settled("mmad", **inputs)["y"].mean() >= 0.99
    sums = np.add.reduce(inputs["a"].astype(F32).T[:, :, np.newaxis] * inputs["b"].astype(F32)[:, np.newaxis])
    assert judged(inputs, sums).exit_code == 1
    assert not sim.settled("mmad", **inputs, chip=A2)["y"].any()


@pytest.mark.parametrize(
    ("a", "b", "bias", "dtype", "settled"),
    [
        ([0x0001, 1.0], [1.0, 1.0], None, F16, True),  # Subnormal float16 operands were seen on the device.
        ([0x0001], [2.0**120], None, BF16, False),
        ([2.0**-64], [2.0**-64], None, BF16, False),
        ([2.0**64, 2.0**64, 1.0], [2.0**64, -(2.0**64), 1.0], None, BF16, False),
        ([1.0, 1.0], [1.0, -1.0], None, F16, True),
        ([1.0, 1.0], [1.0, -1.0], -0.0, F16, False),
        ([1.0], [1.0], -0.0, F16, True),
        ([0.0], [1.0], 0x00000001, F16, False),
        ([INF], [1.0], None, F16, False),
    ],
)
def test_only_what_the_published_runs_show_is_settled(a, b, bias, dtype, settled):
    inputs = tensor([a], dtype), tensor([[each] for each in b], dtype), None if bias is None else tensor([bias], F32)
    assert sim.settled("mmad", *inputs)["y"].item() == settled


def test_half_of_a_deep_float8_convolution_is_settled():
    rng = np.random.default_rng(0)
    x, weights = (rng.normal(size=shape).astype(sim.dtype(E4M3)) for shape in ((1, 4096, 1, 8, 8), (32, 4096, 1, 1, 1)))
    words = sim.trans_quant_param_v2(rng.uniform(0.01, 0.02, 32).astype(F32))
    assert sim.settled("quant_conv3d", x, weights, words, dtype=BF16, strides=[1] * 5)["y"].mean() >= 0.5


def test_a_deep_float8_layer_passes_another_design_and_fails_a_lost_product():
    inputs = normal(E4M3, 16, 4096, 32)
    other = CHIP.with_accumulators(float8=sim.AccumulatorDesign("aligned", 32, 25, result_rounding="rint"))
    report = judged(inputs, sim.mmad(**inputs, chip=other))
    assert (report.exit_code, report.bounded > 0) == (0, True)
    assert judged(inputs, sim.mmad(inputs["a"][:, 1:], inputs["b"][1:])).exit_code == 1


def test_the_bias_added_last_is_named():
    inputs = {"a": np.zeros((1, 32), F16), "b": np.ones((32, 1), F16), "bias": np.float32([2**24])}
    inputs["a"][0, [0, 16]] = 3
    assert_bits(sim.mmad(**inputs), [[0x4B800004]], F32)
    report = judged(inputs, tensor([[0x4B800003]], F32), explain=True)
    assert "bias_added_last" in [each.name for each in report.cases[0].explanations]


def _in_parts(parts):
    def device(a, b, bias):
        step = len(b) // parts
        sums = [sim.mmad(a[:, k : k + step], b[k : k + step], None if k else bias) for k in range(0, len(b), step)]
        return functools.reduce(np.add, sums)

    return device


def _chain(a, b, bias):
    """A product of 16-bit operands is exact in float32."""
    return functools.reduce(np.add, a.astype(F32).T[:, :, np.newaxis] * b.astype(F32)[:, np.newaxis], bias)


@pytest.mark.parametrize(
    ("dtype", "device", "cause"),
    [
        (F16, lambda a, b, bias: sim.mmad(a, b) + bias, "bias_added_last"),
        (F16, _in_parts(2), "k_split_in_2"),
        (BF16, _in_parts(4), "k_split_in_4"),
        (F16, _chain, "accumulators.float16=float32_fma_chain"),
        (F16, lambda a, b, bias: np.float32(np.float64(a) @ np.float64(b) + bias), "accumulators.float16=exact_sum"),
        (F32, lambda *inputs: sim.mmad(*inputs, hf32="rint"), "operands_rounded_to_hf32_rint"),
        (BF16, lambda *inputs: sim.mmad(*inputs, chip=FORMER), "accumulators.float16=former_default"),
    ],
)
def test_explain_names_how_a_sum_was_made(dtype, device, cause):
    inputs = normal(dtype, 12, 256, 12) | {"bias": np.linspace(-9, 9, 12).astype(F32)}
    (case,) = judged(inputs, device(*inputs.values()), explain=True, settled_only=False).cases
    assert (case.explanations[0].name, case.explanations[0].complete) == (cause, True)
