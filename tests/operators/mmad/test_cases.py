import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.calls.settling import masks
from ascend_sim.chips.chip import ASCEND950
from ascend_sim.numbers.formats import E4M3
from ascend_sim.operators import bind
from ascend_sim.operators.mmad.dots import tensor
from tests.operators.cube_suites import call_named
from tests.random_calls import hit_bins, reachable_bins


def bins_of(a, b, bias=None):
    return hit_bins(bind("mmad", {"a": a, "b": b, "bias": bias}, {}))


def operands(name):
    return (sim.values(call_named("mmad", name).inputs[side]) for side in "ab")


def partial_sums(name, dtype=np.int64):
    a, b = operands(name)
    return np.cumsum(a.T * b, axis=0, dtype=dtype)


@pytest.mark.parametrize(
    ("types", "a_codes", "b_codes"),
    [("int8", 256, 256), ("float8_e4m3fn-by-float8_e5m2", 2 * 119, 2 * 120), ("hifloat8", 2 * 119, 2 * 119)],
)
def test_every_pair_of_normal_codes_is_multiplied(types, a_codes, b_codes):
    a, b = operands(f"mmad-{types}-every-product")
    assert (len(np.unique(a)), len(np.unique(b)), len(b)) == (a_codes, b_codes, 1)


def test_products_climb_to_both_ends_of_int32_without_passing_them():
    sums = partial_sums("mmad-int8-products-to-int32-ends")
    assert sums[-1].tolist() == [sums.min(), sums.max()] == [-(2**31), 2**31 - 1]


def test_a_round_trip_passes_2p24_and_loses_bits_in_float32():
    exact, rounded = (partial_sums("mmad-int8-past-2p24-and-back", dtype) for dtype in (np.int64, np.float32))
    assert (np.abs(exact).max(axis=0) > 2**24).all()
    assert (np.abs(exact[-1]) <= 256).all()
    assert (exact[-1] != rounded[-1]).sum() >= 4


@pytest.mark.parametrize(("fmt", "lowest"), [("float8_e4m3fn", -12), ("hifloat8", -30), ("bfloat16", -126)])
def test_every_full_width_sum_has_14_bits_and_some_end_at_the_smallest_product(fmt, lowest):
    sums = np.abs(np.matmul(*operands(f"mmad-{fmt}-14-bit-sums")))
    assert (np.ldexp(np.frexp(sums)[0], 14) % 2 == 1).all()
    assert sums.min() == (2**13 + 1) * 2.0**lowest


def test_one_integer_product_lands_in_its_bins():
    assert bins_of(np.int8([[0, -128]]), np.int8([[5], [127]]), np.int32([-(2**24) - 1])) == {
        *("operands int8 x int8", "m is 1", "n is 1", "int8: with a bias"),
        *("int8: a is 0", "int8: a is -128", "int8: b is 127", "int8: product -128 x 127"),
        *("int8: non-zero product in lane 1", "int8: odd bias past 2^24", "int8: odd sum past 2^24, negative"),
        *("int8: sum past 2^16, negative", "int8: sum past 2^24, negative"),
        *(f"int8 x int8, lane 1: bit 7 of a by bit {bit} of b" for bit in range(7)),
    }


def lane_bins(a, b, chip="ascend950"):
    found = hit_bins(bind("mmad", {"a": np.float16(a), "b": np.float16(b)}, {}, chip))
    return {name.removeprefix("float16 x float16, ") for name in found if ", lane" in name}


def test_a_partial_product_counts_only_where_a_settled_output_shows_it():
    last = 1 + 2**-10
    in_lane_1 = {f"lane 1: bit {i} of a by bit {j} of b" for i in (0, 10) for j in (0, 10)}
    assert lane_bins([[0, last]], [[1], [last]]) == in_lane_1
    assert lane_bins([[0, last]], [[1], [last]], "ascend910b") == set()  # 21 bits, of which it may keep 14
    assert lane_bins([[1024, last]], [[1024], [last]]) == {"lane 0: bit 10 of a by bit 10 of b"}
    assert lane_bins([[2**-24, 0]], [[1], [2**-24]]) == {
        *("lane 0: a is subnormal", "float16, lane 0: a is the smallest", "lane 0: bit 0 of a by bit 10 of b")
    }


def test_a_special_operand_counts_only_where_no_other_term_hides_it():
    def specials(a, b):
        return {name.removeprefix("float16, ") for name in lane_bins(a, b) if name.startswith("float16, ")}

    assert specials([[1, np.inf]], [[1], [0]]) == {"lane 1: a is infinite, by zero"}
    assert specials([[1, 2]], [[np.nan], [1]]) == {"lane 0: b is NaN"}
    assert specials([[np.nan, np.inf]], [[1], [0]]) == set()


@pytest.mark.parametrize(("types", "width"), [("int8", 8), ("float8_e4m3fn", 8), ("float16", 16), ("bfloat16", 16)])
def test_in_every_multiplier_each_bit_of_a_and_of_b_is_both_set_and_clear(types, width):
    call = call_named("mmad", f"mmad-{types}-every-multiplier" + "-open" * (width > 8))
    assert not masks(call)["y"].count
    for codes in (call.codes("a"), call.codes("b").T):
        tiles = codes.reshape(-1, 16, 256 // width)
        assert (np.bitwise_or.reduce(tiles) == 2**width - 1).all()
        assert not np.bitwise_and.reduce(tiles).any()


def test_extremes_in_different_lanes_are_no_product():
    assert "int8: product -128 x -128" not in bins_of(np.int8([[-128, 1]]), np.int8([[1], [-128]]))


@pytest.mark.parametrize(
    ("terms", "corner"),
    [
        ((128, 2**-6), "settled sum of 14 bits, positive"),
        ((-128, 128, -(2**-6)), "settled sum that cancels 12 bits, negative"),
        ((256, 2**-6), "sum depends on the accumulator's design"),
        ((3, -3), "sum is zero"),
        ((1, np.nan), "a term is infinite or NaN"),
    ],
)
def test_a_float_sum_lands_in_its_one_bin(terms, corner):
    found = bins_of(tensor(np.array([terms], float), E4M3), tensor(np.ones((len(terms), 1)), E4M3))
    assert {name for name in found if "sum" in name or "term" in name} == {f"float8_e4m3fn: {corner}"}


def test_an_empty_product_hits_nothing():
    assert not bins_of(np.zeros((2, 0), np.int8), np.zeros((0, 3), np.int8))


def test_random_data_misses_the_hard_sums():
    a, b = np.random.default_rng(0).integers(-128, 128, (2, 400, 400), np.int8)
    found, reachable = bins_of(a, b), set(reachable_bins("mmad", ASCEND950))
    assert "int8: sum past 2^16, negative" in found
    assert found < reachable
    assert {"int8: sum past 2^24, negative", "int8: sum at the end of int32, positive"} <= reachable - found
