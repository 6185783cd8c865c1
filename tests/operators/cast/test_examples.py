"""Worked examples of the number formats and the Cast instruction."""

import numpy as np
import pytest

import ascend_sim as sim
from tests.operators.bits import BF16, E4M3, E5M2, F16, F32, HIF8, INF, NAN, assert_bits, chip, tensor

F32_MAX = 0x7F7FFFFF
FIVE_MODES = ("rint", "floor", "ceil", "round", "trunc")


@pytest.fixture
def check(backend):
    def check(source, target, pairs, mode=None, saturate=False, **readings):
        x = tensor([x for x, _ in pairs], source)
        y = sim.cast(x, target, round_mode=mode, saturate=saturate, chip=chip(**readings), backend=backend)
        assert_bits(y, [y for _, y in pairs], target)

    return check


LANDMARKS = {
    HIF8: [
        *[(0x00, 0.0), (0x01, 2.0**-22), (0x7E, 2.0**-15), (0x18, 0.5), (0x08, 1.0), (0x09, 1.125), (0x10, 2.0)],
        *[(0x2F, 15.0), (0x40, 16.0), (0x47, 56.0), (0x4F, 224.0), (0x60, 256.0), (0x6E, 32768.0)],
        *[(0x6F, INF), (0xEF, -INF)],
    ],
    F16: [(0x7BFF, 65504.0), (0x0400, 2.0**-14), (0x0001, 2.0**-24), (0x7C00, INF), (0x8000, -0.0)],
    BF16: [(0x7F7F, 2.0**128 - 2.0**120), (0x0080, 2.0**-126), (0x0001, 2.0**-133), (0x7F80, INF), (0x8000, -0.0)],
    E5M2: [(0x7B, 57344.0), (0x04, 2.0**-14), (0x01, 2.0**-16), (0x7C, INF), (0x80, -0.0)],
    E4M3: [(0x7E, 448.0), (0x08, 2.0**-6), (0x01, 2.0**-9), (0x80, -0.0)],
}


@pytest.mark.parametrize("name", LANDMARKS)
def test_landmarks_convert_both_ways(check, name):
    check(name, F32, LANDMARKS[name])
    check(F32, name, [(value, code) for code, value in LANDMARKS[name]])


@pytest.mark.parametrize(
    ("name", "codes"), [(HIF8, [0x80]), (E4M3, [0x7F, 0xFF]), (E5M2, [0x7D, 0x7E, 0x7F, 0xFD, 0xFE, 0xFF])]
)
def test_every_nan_code_of_the_8_bit_types(backend, name, codes):
    y = sim.cast(tensor(range(256), name), F32, saturate=False, backend=backend)
    assert np.flatnonzero(np.isnan(y)).tolist() == codes
    assert_bits(y[codes], [0x7FFFFFFF] * len(codes), F32)


@pytest.mark.parametrize("wide", [F32, F16])
def test_hifloat8_codes_by_rising_value(check, wide):
    runs = [(0x01, 7), *[(code, 2) for code in range(0x7E, 0x6F, -2)], (0x5C, 4), (0x58, 4), (0x54, 4), (0x50, 4)]
    runs += [(0x38, 8), (0x30, 8), (0x18, 8), (0x08, 8), (0x10, 8), (0x20, 16), (0x40, 16), (0x60, 15)]
    codes = [first + i for first, count in runs for i in range(count)]
    steps = {e: 1 if e < -15 else 2 if abs(e) >= 8 else 4 if abs(e) >= 4 else 8 for e in range(-22, 16)}
    values = [2.0**e * (1 + m / count) for e, count in steps.items() for m in range(count)][:-1]
    assert len(codes) == 126
    pairs = list(zip(codes, values, strict=True))
    pairs += [(code | 0x80, -value) for code, value in pairs]
    check(HIF8, wide, pairs)
    check(wide, HIF8, [(value, code) for code, value in pairs])


def test_hifloat8_round(check):
    check(F32, HIF8, [(0x33FFFFFF, 0x00), (0x34000000, 0x01), (0x34000001, 0x01), (0x34BFFFFF, 0x01)], "round")
    check(F32, HIF8, [(0x471FFFFF, 0x6E), (0x47200000, 0x6F)], "round")
    check(F32, HIF8, [(0x471FFFFF, 0x6E), (0x47200000, 0x6E)], "round", saturate=True)
    for source in (F32, F16, BF16):
        ties = [(2.0**-23, 0x01), (1.5 * 2**-16, 0x7E), (1.0625, 0x09), (15.5, 0x40), (240.0, 0x60), (-1.0625, 0x89)]
        check(source, HIF8, [*ties, (1.75, 0x0E), (32768.0, 0x6E), (40960.0, 0x6F), (-40960.0, 0xEF)], "round")
        check(source, HIF8, ties)


@pytest.mark.parametrize("mode", ["round", "hybrid"])
@pytest.mark.parametrize("source", [F32, F16, BF16])
def test_hifloat8_special_values(check, source, mode):
    zeros = [(0.0, 0x00), (-0.0, 0x00), (2.0**-24, 0x00), (-(2.0**-24), 0x00)]
    check(source, HIF8, [*zeros, (NAN, 0x80), (INF, 0x6F), (-INF, 0xEF), (49152.0, 0x6F)], mode)
    check(source, HIF8, [*zeros, (NAN, 0x00), (INF, 0x6E), (-INF, 0xEE), (49152.0, 0x6E)], mode, saturate=True)


@pytest.mark.parametrize("source", [F32, BF16])
def test_hybrid_moves_exact_values_up_outside_the_middle_range(check, source):
    check(source, HIF8, [(16.0, 0x41), (20.0, 0x42), (0.0625, 0x51), (2.0**-22, 0x02), (32768.0, 0x6F)], "hybrid")
    check(source, HIF8, [(0.125, 0x38), (1.0, 0x08), (1.0625, 0x09), (15.0, 0x2F)], "hybrid")
    check(source, HIF8, [(32768.0, 0x6E)], "hybrid", saturate=True)


def test_hybrid_takes_its_threshold_from_the_stored_low_bits(check):
    check(F16, HIF8, [(16.0, 0x40), (0x4C40, 0x41), (0x4C41, 0x40), (0x0005, 0x01)], "hybrid")
    check(F32, HIF8, [(0x34000001, 0x01)], "hybrid")


@pytest.mark.parametrize(("source", "x"), [(F32, 0x47203FFF), (F16, 0x7901)])
def test_hybrid_overflow_band(check, source, x):
    check(source, HIF8, [(x, 0x6F)], "hybrid")
    check(source, HIF8, [(x, 0x6E)], "hybrid", hybrid_overflow_band="threshold")
    for reading in ("inf", "threshold"):
        check(source, HIF8, [(x, 0x6E)], "hybrid", saturate=True, hybrid_overflow_band=reading)


@pytest.mark.parametrize(("target", "x"), [(BF16, 1.75), (E4M3, 2.5), (E5M2, 2.5)])
def test_representable_values_stay(check, target, x):
    check(F32, target, [(x, x)])


@pytest.mark.parametrize(
    ("target", "plus_inf", "minus_inf", "nan", "plus_max", "minus_max"),
    [
        (F16, 0x7C00, 0xFC00, 0x7FFF, 0x7BFF, 0xFBFF),
        (BF16, 0x7F80, 0xFF80, 0x7FFF, 0x7F7F, 0xFF7F),
        (E5M2, 0x7C, 0xFC, 0x7F, 0x7B, 0xFB),
        (E4M3, 0x7F, 0x7F, 0x7F, 0x7E, 0xFE),
        (HIF8, 0x6F, 0xEF, 0x80, 0x6E, 0xEE),
    ],
)
def test_float_saturation(check, target, plus_inf, minus_inf, nan, plus_max, minus_max):
    x = [F32_MAX, 0xFF7FFFFF, INF, -INF, 0x7FC00000, 0xFFC00001]
    check(F32, target, list(zip(x, [plus_inf, minus_inf] * 2 + [nan] * 2, strict=True)))
    check(F32, target, list(zip(x, [plus_max, minus_max] * 2 + [0] * 2, strict=True)), saturate=True)


@pytest.mark.parametrize("saturate", [False, True])
@pytest.mark.parametrize("source", [F32, F16, BF16, E5M2])
def test_float32_ignores_saturation(check, source, saturate):
    check(source, F32, [(INF, INF), (-INF, -INF), (NAN, 0x7FFFFFFF)], saturate=saturate)


@pytest.mark.parametrize(
    ("target", "pairs"),
    [
        (E4M3, [(464.0, 0x7E), (464 + 2**-15, 0x7F)]),
        (E5M2, [(61440 - 2**-8, 0x7B), (61440.0, 0x7C)]),
        (F16, [(65520 - 2**-8, 0x7BFF), (65520.0, 0x7C00), (70000.0, 0x7C00)]),
        (BF16, [(0x7F7F7FFF, 0x7F7F), (0x7F7F8000, 0x7F80)]),
    ],
)
def test_where_rint_overflows(check, target, pairs):
    check(F32, target, pairs, "rint")


@pytest.mark.parametrize("mode", ["floor", "trunc"])
def test_float32_max_rounds_inward_to_bfloat16(check, mode):
    check(F32, BF16, [(F32_MAX, 0x7F7F)], mode)


@pytest.mark.parametrize(("mode", "sign"), [("trunc", 1), ("trunc", -1), ("odd", 1), ("floor", 1), ("ceil", -1)])
def test_float16_inward_overflow(check, mode, sign):
    low, high, largest, inf = sign * 65505.0, sign * 65536.0, sign * 65504.0, sign * INF
    check(F32, F16, [(low, largest), (high, inf)], mode)
    check(F32, F16, [(low, largest), (high, largest)], mode, float16_inward_overflow="never")
    check(F32, F16, [(low, inf), (high, inf)], mode, float16_inward_overflow="above_65504")


def test_small_results(check):
    check(F32, F16, [(float.fromhex("0x1.ffcp-15"), 0x0400)])
    for target in (F16, BF16, E5M2, E4M3):
        check(F32, target, [(-(2.0**-149), -0.0)])


def test_a_negative_nan_shows_the_nan_code(check):
    check(F32, BF16, [(0xFFC10000, 0x7FFF)])
    check(F32, BF16, [(0xFFC10000, 0xFFC1)], cast_nan_code="payload")


@pytest.mark.parametrize(
    ("source", "target", "inf", "nan", "largest"),
    [
        (F16, BF16, 0x7C00, 0x7E00, 0x7F7F),
        (HIF8, F16, 0x6F, 0x80, 0x7BFF),
    ],
)
def test_pairs_with_only_a_global_saturation_setting(check, source, target, inf, nan, largest):
    check(source, target, [(inf, largest), (nan, 0)], saturate=True)
    check(source, target, [(inf, INF), (nan, 0x7FFF)], saturate=True, global_only_saturation="ignored")


@pytest.mark.parametrize(("mode", "y"), list(zip(FIVE_MODES, [0.0, 0.0, 1.0, 1.0, 0.0], strict=True)))
def test_float32_to_float32_rounds_to_an_integer(check, mode, y):
    check(F32, F32, [(0.5, y), (-0.0, 0.0)], mode)


def test_sign_of_an_integral_zero(check):
    check(F32, F32, [(-0.25, 0.0)])
    check(F32, F32, [(-0.25, -0.0)], integral_zero_sign="negative")


@pytest.mark.parametrize(
    ("source", "target", "x", "wrapped", "saturated"),
    [
        (F16, "uint8", 257.0, 1, 255),
        (F16, "int8", 65504.0, -32, 127),
        (F16, "uint8", -65504.0, 32, 0),
        (F32, "int32", F32_MAX, 0, 2**31 - 1),
        (F16, "uint8", -1.0, 255, 0),
        ("int16", "uint8", 257, 1, 255),
        ("int16", "uint8", -1, 255, 0),
        ("int16", "uint32", -1, 0, 0),
        (F16, "int8", INF, 127, 127),
        (F16, "int8", -INF, -128, -128),
        (F16, "int4", INF, 7, 7),
        (F16, "int4", -INF, -8, -8),
        (F32, "int32", NAN, 0, 0),
    ],
)
def test_integer_range(check, source, target, x, wrapped, saturated):
    check(source, target, [(x, wrapped)])
    check(source, target, [(x, saturated)], saturate=True)


@pytest.mark.parametrize(
    ("source", "target", "mode", "name"),
    [
        (F32, "int8", "rint", "ascend950"),
        (F32, "int4", "rint", "ascend950"),
        (BF16, "int8", "rint", "ascend950"),
        ("int32", F16, "rint", "ascend950"),
        (F32, HIF8, "rint", "ascend950"),
        (F32, E4M3, "round", "ascend950"),
        (F32, BF16, "odd", "ascend950"),
        (F32, HIF8, "round", "ascend910b"),
        (F32, E5M2, "rint", "ascend910b"),
        (F16, BF16, "rint", "ascend910b"),
    ],
)
def test_conversions_that_the_chip_lacks(backend, source, target, mode, name):
    with pytest.raises(sim.InvalidArgument):
        sim.cast(tensor([0], source), target, round_mode=mode, saturate=True, chip=name, backend=backend)


def test_dtype_numbers():
    names = {0: F32, 1: F16, 2: "int8", 3: "int32", 4: "uint8", 6: "int16", 7: "uint16", 8: "uint32", 9: "int64"}
    names |= {10: "uint64", 11: "float64", 27: BF16, 29: "int4", 34: HIF8, 35: E5M2, 36: E4M3}
    assert [sim.dtype(number) for number in names] == [sim.dtype(name) for name in names.values()]
