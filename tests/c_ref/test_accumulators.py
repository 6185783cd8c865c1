"""The C's accumulator designs, against worked examples and against their definitions in exact fractions."""

import math
from fractions import Fraction

import numpy as np
import pytest

from ascend_sim.native._c_ref import ffi, lib
from tests.c_ref.cube_calls import MEASURED, TYPES, buffer, choose, config, dot, operand, profile

TWO = Fraction(2)
SPLITS = {"8_8_8": (8, 8, 8), "12_12": (12, 12), "13_11": (13, 11)}


def code_of(value):
    return int(np.float32(value).view(np.uint32))


@pytest.mark.parametrize(
    ("a", "b", "bias", "windowed", "exact_block", "separate"),
    [
        ([4096, 1, 1, 1], [4096, 1, 1, 1], 0, 0x4B800002, 0x4B800002, 0x4B800000),
        ([4096, 1, 0.25], [4096, 1, 0.25], 0, 0x4B800001, 0x4B800001, 0x4B800000),
        ([4096, 1, 0.25], [4096, 1, 0.125], 0, 0x4B800000, 0x4B800001, 0x4B800000),
        ([1], [1.03125], 2**24, 0x4B800000, 0x4B800001, 0x4B800000),
        ([4096, 4096], [4096, -4096], 1.03125, 0x3F800000, 0x3F840000, 0x3F840000),
        ([4096, 4096, 1], [4096, -4096, -1.09375], 0, 0xBF880000, 0xBF8C0000, 0),
    ],
)
def test_the_worked_float16_examples(a, b, bias, windowed, exact_block, separate):
    designs = [None, MEASURED | {"join": "exact_block"}, {"join": "separate"}]
    got = [dot(profile(design=each), "float16", np.float16(a), np.float16(b), code_of(bias)) for each in designs]
    assert got == [windowed, exact_block, separate]


def test_c_may_be_left_whole():
    a, b = np.float16([4096, 4096]), np.float16([4096, -4096])
    assert dot(profile(window_c="whole"), "float16", a, b, code_of(1.03125)) == 0x3F840000


def test_the_worked_float32_examples_with_later_filled_in_or_zero():
    filled_in = profile()
    zeroed = ffi.new("asim_profile *", {"chip": filled_in.chip})
    x, near_one = np.uint32([0x3F80FFFF]), np.float32([1 + 2**-11])
    for each in (filled_in, zeroed):
        assert dot(each, "float32", x, x, code_of(-1.015625)) == 0x387EF800
        assert dot(each, "float32", near_one, np.float32([1]), hf32="rint") == 0x3F800000
        assert dot(each, "float32", near_one, np.float32([1]), hf32="round") == 0x3F802000
    assert dot(profile("ascend910b"), "float32", x, x, code_of(-1.015625)) == 0x387EFE00
    assert dot(profile("ascend910b"), "float32", near_one, np.float32([1]), hf32="rint") == 0x3F801000


def lead(v):
    guess = v.numerator.bit_length() - v.denominator.bit_length()
    return guess - (abs(v) < TWO**guess)


def on_grid(v, unit, rounding):
    return rounding(v / TWO**unit) * TWO**unit


def ties_away(v):
    return math.trunc(v + (Fraction(1, 2) if v > 0 else Fraction(-1, 2)))


def pieces(v, widths):
    unit = max(lead(v), -126) + 1 if v else 0
    for width in widths:
        unit -= width
        yield (piece := on_grid(v, unit, math.trunc))
        v -= piece


def block_sum(pairs, c, design, later, splits, least):
    """The sum before the result is rounded. `least` is the exponent of the operands' least normal number."""

    def cut(v, top):
        return on_grid(v, top - design["fraction_bits"], math.floor if design["lost_bits"] == "floor" else math.trunc)

    def top_of(values):
        return max((lead(v) for v in values if v), default=-999)

    terms = products = [x * y for x, y in pairs]
    if design["join"] == "aligned":
        exponents = [max(lead(x), least) + max(lead(y), least) for x, y in pairs if x * y]
        top = max([*exponents, max(lead(c), -126) if c else -999])
        return sum(cut(v, top) for v in [c, *products])
    if design["join"] == "separate":
        g = sum(cut(v, top_of(products)) for v in products)
        g = cut(g, top_of([g]))
        return cut(c, top_of([c, g])) + cut(g, top_of([c, g]))
    if design["join"] != "windowed":
        return c + sum(products)
    if splits:
        a_widths = SPLITS[later["float32_split"]]
        terms = [p * q for x, y in pairs for p in pieces(x, a_widths) for q in pieces(y, SPLITS["8_8_8"])]
    e = top_of(products if later["float32_window"] == "product" else terms)
    top = max(e, top_of([c]))
    return (c if later["window_c"] == "whole" else cut(c, top)) + cut(sum(cut(v, e) for v in terms), top)


def defined_sum(dtype, a, b, bias, hf32, design, later):
    """For finite operands. None if one of them, or a sum, overflows."""
    least = -14 if dtype == "float16" else -126

    def read(value):
        v = Fraction(float(value))
        if hf32 and v:
            v = on_grid(v, max(lead(v), least) - later["hf32_fraction_bits"], round if hf32 == "rint" else ties_away)
        return Fraction(0) if design["subnormal_operands"] == "flushed" and abs(v) < TWO**least else v

    pairs, c = [(read(x), read(y)) for x, y in zip(a, b, strict=True)], Fraction(float(bias))
    block = {"exact": len(pairs), "fma": 1}.get(design["join"], design["block"])
    splits = dtype == "float32" and not hf32 and later["float32_operands"] == "split"
    keeps = design["subnormal_results"] == "kept"
    for first in range(0, len(pairs), block):
        total = c = Fraction(block_sum(pairs[first : first + block], c, design, later, splits, least))
        if c:
            unit = (max(lead(c), -126) if keeps else lead(c)) - design["result_bits"]
            c = on_grid(c, unit, round if design["result_rounding"] == "rint" else math.trunc)
            c = c if keeps or abs(c) >= TWO**-126 else Fraction(0)
        if max(abs(c), *(abs(v) for pair in pairs for v in pair)) >= TWO**128:
            return None
    return code_of(math.copysign(c, -1 if total < 0 else 1))


@pytest.mark.parametrize("join", ["windowed", "exact_block", "separate", "aligned", "exact", "fma"])
@pytest.mark.parametrize(
    ("dtype", "hf32"),
    [("float16", None), ("bfloat16", None), ("float32", None), ("float32", "rint"), ("float32", "round")],
)
def test_a_random_design_gives_what_its_definition_does(join, dtype, hf32):
    rng, compared = np.random.default_rng(list(f"{join}{dtype}{hf32}".encode())), 0
    trials = 300 if join == "windowed" else 60
    for _ in range(trials):
        design = {
            "join": join,
            "block": choose(rng, [1, 2, 3, 8, 16, 128]),
            "fraction_bits": choose(rng, [13, 23, 28, 28, 32]),
            "lost_bits": choose(rng, ["trunc", "floor"]),
            "result_bits": choose(rng, [13, 23, 23]),
            "result_rounding": choose(rng, ["trunc", "rint"]),
            "subnormal_operands": choose(rng, ["kept", "kept", "flushed"]),
            "subnormal_results": choose(rng, ["flushed", "kept"]),
        }
        later = {
            "float32_operands": choose(rng, ["split", "split", "whole"]),
            "hf32_fraction_bits": choose(rng, [10, 11]),
            "window_c": choose(rng, ["cut", "whole"]),
            "float32_split": choose(rng, list(SPLITS)),
            "float32_window": choose(rng, ["pieces", "product"]),
        }
        k = choose(rng, [1, 2, 5, 20, 20, 20, 20, 131])
        a, b = (operand(rng, dtype, k, reach=choose(rng, [8, 60, 149])) for _ in "ab")
        (bias,) = operand(rng, "float32", 1, reach=choose(rng, [8, 149]))
        want = defined_sum(dtype, a, b, bias, hf32, design, later)
        # The released joins have rules of their own for the sign of a zero.
        if want is not None and (want << 1 & 0xFFFFFFFF or join in ("windowed", "exact_block")):
            assert dot(profile(design=design, **later), dtype, a, b, code_of(bias), hf32) == want, (design, later)
            compared += 1
    assert compared > trials // 2


@pytest.mark.parametrize("chip", ["ascend950", "ascend910b"])
@pytest.mark.parametrize("hf32", [None, "rint"])
@pytest.mark.parametrize(
    ("a", "b", "bias", "want"),
    [
        ([np.inf, 1], [1.5, 1], 1, 0x7F800000),
        ([np.inf], [0], 0, 0x7FFFFFFF),
        ([np.inf, np.inf], [1, -1], 0, 0x7FFFFFFF),
        (np.uint32([0x7F800001]).view(np.float32), [1], 0, 0x7FFFFFFF),
        ([2.0**100], [-(2.0**100)], np.inf, 0x7F800000),
        ([2.0**64], [-(2.0**64)], 0, 0xFF800000),
        ([2.0**-100], [-(2.0**-27)], 0, 0x80000000),
        ([-0.0], [1], -0.0, 0),
    ],
)
def test_special_float32_values(chip, hf32, a, b, bias, want):
    assert dot(profile(chip), "float32", np.float32(a), np.float32(b), code_of(bias), hf32) == want


def test_an_hf32_operand_may_round_up_to_infinity_or_to_a_normal_number():
    assert dot(profile(), "float32", np.uint32([0x7F7FFFFF]), np.float32([0.25]), hf32="rint") == 0x7F800000
    flushing = profile(design=MEASURED | {"subnormal_operands": "flushed"})
    assert dot(flushing, "float32", np.uint32([0x007FFFFF]), np.float32([2]), hf32="rint") == 0x01000000


@pytest.mark.parametrize("join", ["after", "halves"])
def test_float32_operands_that_are_bfloat16s_sum_as_those_do(join):
    rng, chosen = np.random.default_rng(0), profile(design={"join": join, "block": 8, "fraction_bits": 24})
    for _ in range(100):
        a, b = (operand(rng, "bfloat16", 20, wild=0.01, reach=choose(rng, [8, 133])) for _ in "ab")
        wide_a, wide_b = (x.view(np.uint16).astype(np.uint32) << 16 for x in (a, b))
        assert dot(chosen, "float32", wide_a, wide_b) == dot(chosen, "bfloat16", a, b)


@pytest.mark.parametrize(
    ("chosen", "mode", "status"),
    [
        (profile(), config("float16", "rint"), lib.ASIM_BAD_MODE),
        (profile(), config("float32", "trunc"), lib.ASIM_BAD_MODE),
        (profile(), config("float32", full_bias=2), lib.ASIM_BAD_MODE),
        (profile(), ffi.NULL, lib.ASIM_NULL_POINTER),
        (ffi.NULL, config("float32"), lib.ASIM_NULL_POINTER),
        (profile(hf32_fraction_bits=9), config("float32"), lib.ASIM_BAD_CHIP),
        (profile(float32_split=3), config("float32"), lib.ASIM_BAD_CHIP),
        (profile(window_c=-1), config("float32"), lib.ASIM_BAD_CHIP),
        (profile(float32={"join": 8}), config("float32"), lib.ASIM_BAD_CHIP),
        (profile(hf32={"block": 129}), config("float32"), lib.ASIM_BAD_CHIP),
    ],
)
def test_a_bad_mode_or_profile_is_refused(chosen, mode, status):
    x, c = buffer(np.ones(1, TYPES["float32"])), ffi.new("uint32_t *", 7)
    assert (lib.asim_dot_with(chosen, mode, 1, x, x, 0, c), c[0]) == (status, 7)
