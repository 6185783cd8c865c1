"""Under any design and readings, the kernels give the bits of the general code, which sums one element at a time."""

import itertools

import numpy as np
import pytest

from ascend_sim.chips.designs import DESIGN_CHOICES
from ascend_sim.chips.questions import QUESTIONS
from tests.c_ref.cube_calls import KERNELS, TYPES, choose, dot, mmad, operand, profile

OPERANDS = [
    *((dtype, None) for dtype in ("float16", "bfloat16", "float8_e4m3fn", "float8_e5m2", "hifloat8", "float32")),
    ("float32", "rint"),
    ("float32", "round"),
]
# Both sides of each limit of int32 and of doubles.
FIELDS = DESIGN_CHOICES | {
    "block": [1, 1, 2, 3, 4, 8, 16, 32, 33, 48, 64, 128],
    "fraction_bits": [13, 17, 22, 23, 23, 24, 25, 28, 29, 30, 31, 32],
    "result_bits": [13, 22, 23, 23, 23],
}


def any_profile(rng, join):
    design = {name: choose(rng, choices) for name, choices in FIELDS.items()} | {"join": join}
    later = {
        name: choose(rng, [*QUESTIONS[name].readings])
        for name in ("window_c", "float32_split", "float32_window", "hf32_tie")
    }
    later |= {"float32_operands": choose(rng, ["split", "split", "whole"]), "hf32_fraction_bits": choose(rng, [10, 11])}
    readings = {
        name: choose(rng, [*QUESTIONS[name].readings]) for name in ("runtime_saturation", "accumulator_nan_code")
    }
    return profile(design=design, readings=readings, **later), design | later


def assert_kernels_give_the_general_bits(chosen, dtype, a, b, bias, hf32=None, about=""):
    want = np.zeros((len(a), b.shape[1]), np.uint32)
    starts = np.broadcast_to(0 if bias is None else bias, want.shape)
    for i, j in itertools.product(*map(range, want.shape)):
        want[i, j] = dot(chosen, dtype, a[i], b[:, j], int(starts[i, j]), hf32)
    for kernel in KERNELS:
        np.testing.assert_array_equal(mmad(kernel, chosen, dtype, a, b, bias, hf32), want, f"{kernel} {about}")


@pytest.mark.parametrize(("dtype", "hf32"), OPERANDS)
@pytest.mark.parametrize("join", DESIGN_CHOICES["join"])
def test_random_designs(join, dtype, hf32):
    rng = np.random.default_rng(list(f"{join}{dtype}{hf32}".encode()))
    for _ in range(48 if join == "windowed" else 12):
        (m, n), k = choose(rng, [(1, 33), (5, 9), (9, 5)]), choose(rng, [1, 2, 7, 16, 40, 40, 130, 300])
        (chosen, about), wild = any_profile(rng, join), choose(rng, [0, 0, 0, 0.003])
        a, b = operand(rng, dtype, (m, k), wild), operand(rng, dtype, (k, n), wild)
        if rng.random() < 0.3:  # the second half cancels the first, and leaves what was cut or rounded
            a, b = np.hstack([a, a]), np.vstack([b, (b.view(f"u{b.itemsize}") ^ 1 << 8 * b.itemsize - 1).view(b.dtype)])
        bias = operand(rng, "float32", choose(rng, [n, (m, n)]), 10 * wild, choose(rng, [4, 30, 63])).view(np.uint32)
        assert_kernels_give_the_general_bits(chosen, dtype, a, b, choose(rng, [None, bias]), hf32, about)


@pytest.mark.parametrize("join", DESIGN_CHOICES["join"])
def test_small_floats_around_the_limits_of_what_a_window_leaves_uncut(join):
    """One or a few large operands and one least bit lie about a window apart, as do the bias's first and last bits."""
    rng = np.random.default_rng(list(join.encode()))
    for _ in range(150):
        chosen, about = any_profile(rng, join)
        span, k = about["fraction_bits"] + rng.integers(-5, 2), choose(rng, [2, 8, 32, 33, 70, 140])
        heights = np.minimum([span // 2, span - span // 2], 16) - choose(rng, [0, 0, 2, 6])
        a, b = (
            rng.choice([1, 1.25, 1.5, 1.75], k) * 2.0**height * (rng.random(k) < choose(rng, [2 / k, 0.5, 1]))
            for height in heights
        )
        a[(least := rng.integers(k))], b[least] = 1, choose(rng, [1, -1])
        a *= rng.choice(choose(rng, [[1], [-1], [1, -1]]), k)
        bias = rng.choice([1, -1]) * (2.0 ** (span + rng.integers(-6, 3)) - 2.0 ** rng.integers(-2, 12))
        bias = choose(rng, [0, bias, bias, -(a @ b), 0.25, 0.5, 0.75, -1.5])
        lowered = choose(rng, [2.0**-4, 2.0**-16])  # the second makes a subnormal of the least
        a, b = ((x * lowered).astype(TYPES["float8_e5m2"]) for x in (a[None], np.stack([b] * 4, axis=1)))
        bias = np.float32([bias * lowered**2] * 4).view(np.uint32)
        assert_kernels_give_the_general_bits(chosen, "float8_e5m2", a, b, bias, about=about)


@pytest.mark.parametrize("join", ["separate", "aligned", "after", "halves", "windowed"])
@pytest.mark.parametrize(
    ("a", "b"), [([1, 0.5], [1, -0.5]), ([1, 1], [1, 1]), ([2.0**-16, 0], [1, 0])], ids=["less", "more", "subnormal"]
)
def test_c_at_any_distance_from_two_small_products(join, a, b):
    a, b = np.array([a], TYPES["float8_e5m2"]), np.array([b] * 4, TYPES["float8_e5m2"]).T
    for exponent in range(-36, 20):
        bias = np.float32([3 * 2.0**exponent] * 4).view(np.uint32)
        assert_kernels_give_the_general_bits(rounding(join, block=2, fraction_bits=16), "float8_e5m2", a, b, bias)


def test_roundings_alone_lift_c_to_where_its_window_cuts():
    """Each 36 counts as 64. At 2^20 the last half is cut, which leaves a tie."""
    a, b = [6, 0] * 8 + [8, 1], [6, 0] * 8 + [8, 0.5]
    a, b = np.array([a], TYPES["float8_e5m2"]), np.array([b] * 4, TYPES["float8_e5m2"]).T
    chosen = rounding("windowed", block=2, fraction_bits=20, result_bits=13)
    assert_kernels_give_the_general_bits(chosen, "float8_e5m2", a, b, np.float32([2**20 - 512] * 4).view(np.uint32))


@pytest.mark.parametrize("join", ["separate", "windowed", "aligned", "halves"])
@pytest.mark.parametrize("place", [0, 1])
def test_a_window_hangs_from_the_product_of_any_two_small_significands(join, place):
    """The other product has a bit on each side of the window's end."""
    significands, chosen = np.arange(8, 16.0), rounding(join, block=2, fraction_bits=13)
    a, b = (np.roll(np.stack([significands, np.full(8, 15 / 64)], axis=1), place, axis=1) for _ in "ab")
    a, b = (x.astype(TYPES["float8_e4m3fn"]) for x in (a, b.T))
    assert_kernels_give_the_general_bits(chosen, "float8_e4m3fn", a, b, None)


def test_a_floor_takes_a_sum_to_the_next_binade_before_it_meets_c():
    a, b = np.float16([[-1, -1, -1, -1, 2.0**-13]]), np.ones((5, 4), np.float16)
    chosen = rounding("separate", block=8, fraction_bits=13, lost_bits="floor")
    assert_kernels_give_the_general_bits(chosen, "float16", a, b, np.float32([2.0**-12] * 4).view(np.uint32))


def rounding(join, **fields):
    return profile(design={"join": join, "result_rounding": "rint"} | fields)


@pytest.mark.parametrize("join", ["exact", "exact_block"])
@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_an_exact_sum_keeps_its_least_term_however_far_down(join, dtype):
    """Three pairs of large terms cancel. They lie ever further apart, past what one double and then two can hold."""
    for gap in range(2, 42, 3):
        a = 2.0 ** (31 - gap * np.array([0, 1, 2, 3, 2, 1, 0]) // 2) * (1 + 2.0**-7)
        b = np.outer(a * [1, 1, 1, 1, -1, -1, -1], [1, -1, 1.5, 0])
        assert_kernels_give_the_general_bits(
            rounding(join), dtype, a[None].astype(TYPES[dtype]), b.astype(TYPES[dtype]), None
        )


@pytest.mark.parametrize("join", DESIGN_CHOICES["join"])
def test_the_sign_of_a_sum_of_zeros(join):
    a, b = np.float16([[0.0, 0.0], [-0.0, -0.0], [0.0, -0.0]]), np.float16([[1, 1, -1, -1]] * 2)
    assert_kernels_give_the_general_bits(rounding(join), "float16", a, b, np.uint32([0, 1 << 31] * 2))


@pytest.mark.parametrize("gap", range(26, 38))
def test_an_exact_block_that_fills_a_double(gap):
    """Two small products leave only their last bit, which takes the large ones' truncated sum down by a unit."""
    large, small = np.full(126, 2 - 2.0**-7), 2.0 ** -(gap // 2)
    a = np.array([[*large, (1 + 2.0**-7) * small, (1 + 2.0**-6) * small]], TYPES["bfloat16"])
    b = np.array([[*large, -(1 + 2.0**-7) * 2.0**-gap / small, 2.0**-gap / small]] * 4, TYPES["bfloat16"]).T
    assert_kernels_give_the_general_bits(profile(design={"join": "exact_block", "block": 128}), "bfloat16", a, b, None)


def test_a_floor_sees_the_least_piece_beside_the_largest_product():
    least = (1 + 2.0**-23) * 2.0**-32
    a, b = np.float32([[2.0**31, least]]), np.float32([[2.0**31] * 4, [-least] * 4])
    chosen = rounding("windowed", block=2, fraction_bits=13, lost_bits="floor")
    assert_kernels_give_the_general_bits(chosen, "float32", a, b, None)


@pytest.mark.parametrize("k", [1 << 14, 3 << 17])
def test_floors_that_drive_a_sum_ever_further_from_zero(k):
    a, b = np.full((1, k), 2.0**-32, TYPES["bfloat16"]), np.full((k, 4), -(2.0**-32), TYPES["bfloat16"])
    chosen = profile(design={"join": "aligned", "block": 1, "fraction_bits": 13, "lost_bits": "floor"})
    assert_kernels_give_the_general_bits(chosen, "bfloat16", a, b, np.uint32([0xDF7FFFFF] * 4))


@pytest.mark.parametrize("join", DESIGN_CHOICES["join"])
def test_several_slabs(join):
    """Both wide and deep ones. Copies of one row and of two columns keep the general code's part small."""
    rng = np.random.default_rng(list(join.encode()))
    (chosen, about), a, b = any_profile(rng, join), operand(rng, "float16", 1500), operand(rng, "float16", (1500, 2))
    want = np.tile([dot(chosen, "float16", a, column) for column in b.T], (17, 140))
    for kernel, rows in itertools.product(KERNELS, [3, 17]):
        got = mmad(kernel, chosen, "float16", np.tile(a, (rows, 1)), np.tile(b, 140))
        np.testing.assert_array_equal(got, want[:rows], str(about))
