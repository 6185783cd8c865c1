"""Data on both sides of each condition under which the Cube's fast kernels are exact."""

import itertools

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.chips.designs import AccumulatorDesign
from ascend_sim.datapath.codec import encode
from ascend_sim.numbers.dtypes import from_codes
from ascend_sim.numbers.formats import BFLOAT16, E4M3, E5M2, FLOAT32, HIFLOAT8, INT4, INT8, INT32
from ascend_sim.stimulus.numbers import special_codes
from tests.native.cube_calls import (
    EXPONENTS,
    FLOAT_PAIRS,
    assert_kernels_match_the_model,
    conv_call,
    mmad_of,
    with_accumulator,
)

each_float_pair = pytest.mark.parametrize("pair", FLOAT_PAIRS, ids=lambda pair: "-".join(map(str, pair)))


def mmad_of_values(pair, a, b, bias=None):
    accumulator = FLOAT32 if pair[0].is_float else INT32
    typed_bias = None if bias is None else from_codes(encode(np.array(bias, float), accumulator), accumulator)
    return mmad_of(pair, encode(np.array(a, float), pair[0]), encode(np.array(b, float), pair[1]), typed_bias)


@pytest.mark.parametrize("fmt", [INT8, INT4], ids=str)
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("excess", [-1, 0, 1, 2, 5000])
def test_integer_sums_at_the_ends_of_int32(fmt, sign, excess):
    low, high = fmt.integer_range
    factor, end = (low, 2**31 - 1) if sign > 0 else (high, -(2**31))
    outward, back = np.full((128, 8), factor), np.full((64, 8), low + high - factor)
    bias = [np.clip(end + sign * excess - 128 * low * factor, -(2**31), 2**31 - 1)] * 8
    for b in (outward, np.vstack([outward, back])):
        assert_kernels_match_the_model(mmad_of_values((fmt, fmt), np.full((1, len(b)), low), b, bias))


@pytest.mark.parametrize("k", [1023, 1024, 1025, 2000, 131071, 131072])
def test_long_integer_sums_of_the_largest_products(k, backend):
    """With enough rows that b is not cut into short slabs."""
    a, b = np.full((17, k), -128, np.int8), np.full((k, 8), -128, np.int8)
    a[1], b[:, 1] = 127, 127
    exact = a.astype(np.int64) @ b.astype(np.int64)
    assert np.array_equal(sim.mmad(a, b, backend=backend), np.minimum(exact, 2**31 - 1))


@pytest.mark.parametrize("excess", [0, 1, 1 << 14])
def test_a_convolution_at_the_end_of_int32(excess):
    call = conv_call(np.random.default_rng(1), INT8, (1, 6, 1, 2, 9), (2, 3, 1, 2, 2))
    lowest = {name: np.full_like(call.inputs[name], -128) for name in ("x", "filter")}
    bias = np.int32([0, 2**31 - 1 - 12 * 128 * 128 + excess])
    assert_kernels_match_the_model(with_accumulator(call.with_inputs(lowest | {"bias": bias}))[1])


def spanning(fmt):
    """Rows of a large value twice, then a small one, that span every width up to past int16."""
    least = max(EXPONENTS[fmt][0], -10)
    peaks = np.outer(
        2.0 ** np.arange(least + 2, least + (21 if fmt.bits == 16 else 18)), [1, 1.125, 1.25, 1.5, 1.75, 1.875]
    ).ravel()
    return encode(np.column_stack([peaks, peaks, np.full_like(peaks, 2.0**least)]), fmt, saturate=True)


@each_float_pair
def test_the_largest_products_cancel_and_show_whether_the_least_was_cut(pair):
    a, b = spanning(pair[0]), spanning(pair[1]).T.copy()
    b[1] |= 1 << pair[1].bits - 1
    expected = mmad_of(pair, a, b).run("numpy")["y"]
    assert 0.1 < np.mean(expected == 0) < 0.9
    # Neighbours choose their way together. So each column runs alone, then as one lane among zeros.
    for width in (1, 32):
        spread = np.zeros((3, b.shape[1], 32), b.dtype)
        lanes = np.arange(b.shape[1]), np.arange(b.shape[1]) % width
        spread[:, *lanes] = b
        for backend in sim.backends()[1:]:
            got = mmad_of(pair, a, spread.reshape(3, -1)).run(backend)["y"].reshape(len(a), -1, 32)
            assert np.array_equal(got[:, *lanes], expected)


@each_float_pair
def test_every_code_is_decoded(pair):
    codes = np.arange(1 << pair[0].bits)
    assert_kernels_match_the_model(mmad_of(pair, codes[:, None], encode(np.array([[1.5, 1.0]]), pair[1])))
    assert_kernels_match_the_model(mmad_of(pair, encode(np.array([[-1.5]]), pair[0]), codes[None, :]))


@each_float_pair
def test_special_operands_meet_each_other_and_special_biases(pair):
    a, b = (list(itertools.product([*special_codes(fmt), int(encode(1.0, fmt))], repeat=2)) for fmt in pair)
    for bias in special_codes(FLOAT32):
        biases = from_codes(np.full(len(b), bias, np.uint32), FLOAT32)
        assert_kernels_match_the_model(mmad_of(pair, a, np.transpose(b), biases))


@pytest.mark.parametrize("k", [1, 17])
@pytest.mark.parametrize("exponent", [-149, -127, -126, -88, -65, -64, -63, 0, 62, 63, 64, 127])
def test_the_ends_of_the_range_that_never_flushes_or_overflows(k, exponent):
    values = np.outer(2.0 ** np.array([-133, -64, -63, -33, -32, -31, 30, 31, 32, 63, 64]), [1, -1, 255 / 128]).ravel()
    a = np.zeros((len(values) + 1, k))
    a[1:, 0] = values
    for significand in (1, -1, -1 - 2.0**-23, 2 - 2.0**-23):
        bias = np.full(len(a), significand * 2.0**exponent)
        assert_kernels_match_the_model(mmad_of_values((BFLOAT16, BFLOAT16), a, a.T, bias))


@pytest.mark.parametrize(("fmt", "special"), [(E4M3, np.nan), (HIFLOAT8, np.nan), (HIFLOAT8, -np.inf)], ids=str)
@pytest.mark.parametrize("tensor", ["x", "filter"])
@pytest.mark.parametrize("inputs", [1, 8, 24])
@pytest.mark.parametrize("reading", ["spreads", "contained"])
def test_a_special_value_spreads_over_its_windows_and_merged_groups(fmt, special, tensor, inputs, reading):
    rng = np.random.default_rng(2)
    call = conv_call(rng, fmt, (2, 5 * inputs, 1, 7, 12), (20, inputs, 1, 2, 3), pads=(0, 0, 1, 1, 1, 1))
    call = call.under(call.chip.with_readings(merged_group_nan=reading))
    values = {name: rng.normal(size=call.inputs[name].shape) for name in ("x", "filter")}
    values[tensor].flat[rng.integers(values[tensor].size, size=3)] = special
    for each in with_accumulator(call.with_inputs({n: from_codes(encode(v, fmt), fmt) for n, v in values.items()})):
        assert_kernels_match_the_model(each)


@pytest.mark.parametrize(
    "change",
    [
        {"join": "aligned"},
        {"block": 16},
        {"fraction_bits": 22},
        {"lost_bits": "floor"},
        {"result_bits": 22},
        {"result_rounding": "rint"},
        {"subnormal_operands": "flushed"},
    ],
    ids=str,
)
def test_any_other_design_is_not_taken_for_the_default(change):
    rng = np.random.default_rng(3)
    a, b = (rng.normal(size=shape) * 2.0 ** rng.integers(-16, 4, shape) for shape in [(20, 70), (70, 40)])
    call = mmad_of_values((E5M2, E5M2), a, b)
    other = call.under(call.chip.with_accumulators(float8=AccumulatorDesign(**change)))
    assert not np.array_equal(other.run("numpy")["y"], call.run("numpy")["y"])
    assert_kernels_match_the_model(other)
