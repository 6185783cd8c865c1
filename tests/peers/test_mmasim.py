"""With a unit's published design, mmad gives the bits of mmasim, whose authors validated it on hardware."""

from functools import cache
from itertools import combinations, product

import ml_dtypes
import numpy as np
import pytest

import ascend_sim as sim
from tests.peers.mmasim_device import BFLOAT16, E4M3, E5M2, FLOAT16, UNITS, UNITS_16_BIT, mmasim_mmad

M, N = 61, 31
ROWS = {"ada": 29, "ampere": 16, "volta": 8}  # fewer than M where small instructions make mmasim slow
DEPTHS = (3, 32, 77, 160)  # short, whole, ragged and many blocks

PAIRINGS = {
    **{types: list(UNITS) for types in product((E4M3, E5M2), repeat=2)},
    (FLOAT16, FLOAT16): list(UNITS_16_BIT),
    (BFLOAT16, BFLOAT16): ["cdna3"],  # no design is exact for the NVIDIA units: see mmasim_mmad
}
CASES = [(unit, *types) for types, units in PAIRINGS.items() for unit in units]


def scattered(rng, shape, low, high):
    """Values of either sign whose exponents are uniform in [low, high)."""
    return rng.choice([-1, 1], shape) * np.ldexp(rng.uniform(1, 2, shape), rng.integers(low, high, shape))


def finite_codes(rng, dtype, shape):
    codes = np.arange(256**dtype.itemsize).astype(f"u{dtype.itemsize}").view(dtype)
    return rng.choice(codes[np.isfinite(codes.astype(np.float32))], shape)


def gaussian(rng, a_type, b_type, k):
    return rng.normal(size=(M, k)), rng.normal(size=(k, N)), rng.normal(size=N)


def any_codes(rng, a_type, b_type, k):
    return finite_codes(rng, a_type, (M, k)), finite_codes(rng, b_type, (k, N)), scattered(rng, N, -30, 40)


def sparse(rng, a_type, b_type, k):
    """Many blocks have no nonzero product, or just one."""
    a, b, bias = any_codes(rng, a_type, b_type, k)
    a[rng.random(a.shape) < 0.7] = 0.0
    b[rng.random(b.shape) < 0.7] = -0.0
    bias[::4], bias[1::4] = 0.0, -0.0
    return a, b, bias


def cancelling(rng, a_type, b_type, k):
    """Large products cancel in pairs, within and across blocks, so the result shows what the small ones lost."""
    a, b = scattered(rng, (M, k), -9, 0), scattered(rng, (k, N), -9, 0)
    pairs = k // 3
    first, second = rng.permutation(k)[: 2 * pairs].reshape(2, pairs)
    a[:, first], b[first] = scattered(rng, (M, pairs), -3, 7), scattered(rng, (pairs, N), -3, 7)
    a[:, second], b[second] = -a[:, first], b[first]
    return a, b, scattered(rng, N, -20, 0)


def cancelled_bias(rng, a_type, b_type, k):
    """One large product takes the bias away."""
    a, b = scattered(rng, (M, k), -9, 2), scattered(rng, (k, N), -9, 2)
    large = rng.integers(k)
    a[:, large], b[large] = 256, scattered(rng, N, 0, 7).astype(b_type)
    return a, b, -256 * b[large]


def binade_edge(rng, a_type, b_type, k):
    """The bias is a power of two or just inside one, so small products carry the sum into the next binade."""
    bias = np.ldexp(rng.choice([-1, 1], N) * (1 - rng.integers(2, size=N) * 2.0**-16), rng.integers(4, 14, N))
    return scattered(rng, (M, k), -9, 1), scattered(rng, (k, N), -9, 1), bias


def subnormal(rng, a_type, b_type, k):
    """a straddles its least normal number; with bfloat16, the sums straddle float32's."""
    least = ml_dtypes.finfo(a_type).minexp
    a, b = scattered(rng, (M, k), least - 4, least + 2), scattered(rng, (k, N), -9, 2)
    return a, b, scattered(rng, N, least - 26, least)


def underflowing(rng, a_type, b_type, k):
    """Both sides are tiny; with bfloat16, the products lie around float32's least subnormal."""
    a_top, b_top = (max(ml_dtypes.finfo(dtype).minexp + 2, -70) for dtype in (a_type, b_type))
    a, b = scattered(rng, (M, k), a_top - 10, a_top), scattered(rng, (k, N), b_top - 10, b_top)
    return a, b, 4.0 * scattered(rng, N, -149, -120).astype(np.float32)


def non_finite(rng, a_type, b_type, k):
    """Infinities and NaNs, among products too small for mmasim's CDNA3 to drop them."""
    a, b, bias = gaussian(rng, a_type, b_type, k)
    a[rng.random(a.shape) < 0.2] = 0
    a[0, rng.integers(k)] = b[rng.integers(k), 0] = np.nan
    bias[1:4] = np.inf, -np.inf, np.nan
    return a, b, bias


def infinite_operands(rng, a_type, b_type, k):
    """In e4m3, which has no infinity, they are NaNs."""
    a, b, bias = non_finite(rng, a_type, b_type, k)
    for x in a, b:
        x.flat[rng.integers(x.size, size=12)] = [np.inf, -np.inf] * 6
    return a, b, bias


KINDS = (gaussian, any_codes, sparse, cancelling, cancelled_bias, binade_edge, subnormal, underflowing, non_finite)


def operands(unit, kind, a_type, b_type, k, biased):
    a, b, bias = kind(np.random.default_rng([k, *kind.__name__.encode()]), a_type, b_type, k)
    return a[: ROWS.get(unit, M)].astype(a_type), b.astype(b_type), bias.astype(np.float32) if biased else None


@cache
def oracle_bits(unit, *data):
    return mmasim_mmad(unit, *operands(unit, *data)).view(np.uint32)


def assert_equals_mmasim(unit, a_type, b_type, kind, backend):
    design = {"float8": UNITS[unit]} if a_type.itemsize == 1 else {"float16": UNITS_16_BIT[unit]}
    chip = sim.load_chip("ascend950").with_accumulators(**design)
    for k, biased in product(DEPTHS, (False, True)):
        data = kind, a_type, b_type, k, biased
        got = sim.mmad(*operands(unit, *data), chip=chip, backend=backend).view(np.uint32)
        np.testing.assert_array_equal(got, oracle_bits(unit, *data), f"{k=}, {biased=}", strict=True)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("unit", "a_type", "b_type"), CASES, ids=str)
def test_mmad_equals_mmasim(unit, a_type, b_type, kind, backend):
    assert_equals_mmasim(unit, a_type, b_type, kind, backend)


# CDNA3's float8 types have no infinity.
@pytest.mark.parametrize(
    ("unit", "a_type", "b_type"), [case for case in CASES if case[0] != "cdna3" or E5M2 not in case[1:]], ids=str
)
def test_infinite_operands_propagate_as_in_mmasim(unit, a_type, b_type, backend):
    assert_equals_mmasim(unit, a_type, b_type, infinite_operands, backend)


@pytest.mark.parametrize("kind", [any_codes, cancelling])
@pytest.mark.parametrize(("a_type", "b_type"), [types for types in PAIRINGS if BFLOAT16 not in types], ids=str)
def test_the_data_tells_the_units_apart(a_type, b_type, kind):
    data = kind, a_type, b_type, 77, True
    for one, other in combinations(PAIRINGS[a_type, b_type], 2):
        rows = min(ROWS.get(one, M), ROWS.get(other, M))
        assert np.mean(oracle_bits(one, *data)[:rows] != oracle_bits(other, *data)[:rows]) > 0.05, (one, other)


def test_cdna3_floors_below_the_leading_bit_of_the_new_sum(backend):
    """-2^12 + 2^-13 is a tie. The 2^-20 that breaks it is 32 bits below the bias, but 31 below the sum."""
    a, b = np.array([[2.0**-6, 2.0**-10]], E5M2), np.array([[2.0**-7], [2.0**-10]], E5M2)
    bias = np.array([-4096], np.float32)
    chip = sim.load_chip("ascend950").with_accumulators(float8=UNITS["cdna3"])
    assert mmasim_mmad("cdna3", a, b, bias).view(np.uint32).item() == 0xC57FFFFF
    assert sim.mmad(a, b, bias, chip=chip, backend=backend).view(np.uint32).item() == 0xC57FFFFF


def test_cdna3_keeps_the_infinite_bias_that_mmasim_drops(backend):
    """The one deliberate difference for float8."""
    a, b, bias = np.array([[2.0**14]], E5M2), np.array([[2.0**13]], E5M2), np.array([np.inf], np.float32)
    chip = sim.load_chip("ascend950").with_accumulators(float8=UNITS["cdna3"])
    assert mmasim_mmad("cdna3", a, b, bias).view(np.uint32).item() == 0x4D000000
    assert sim.mmad(a, b, bias, chip=chip, backend=backend).view(np.uint32).item() == 0x7F800000
