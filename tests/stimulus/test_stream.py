from statistics import NormalDist

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ascend_sim.stimulus.gaussian import standard_normal
from ascend_sim.stimulus.stream import Stream

INDEX = np.arange(64, dtype=np.uint64)


def test_bits_are_the_published_splitmix64_sequence():
    assert Stream(1234567).bits(INDEX[:3]).tolist() == [6457827717110365317, 3203168211198807973, 9817491932198370423]


def test_every_part_of_a_name_matters():
    names = [(0, "a", "x"), (1, "a", "x"), (0, "b", "x"), (0, "a", "y"), (0, "ax", "")]
    streams = [Stream.named(*name) for name in names] + [Stream.named(*names[0]).fork("sign")]
    assert len(np.unique([stream.bits(INDEX) for stream in streams])) == len(streams) * len(INDEX)


@given(st.integers(0, 2**64 - 1), st.integers(1, 2**64 - 1))
def test_below_is_the_high_word_of_the_product(key, bound):
    stream = Stream(key)
    assert stream.below(INDEX, bound).tolist() == [bits * bound >> 64 for bits in stream.bits(INDEX).tolist()]


def test_normal_follows_the_inverse_distribution_out_to_its_last_tail():
    picks = sorted({0, 2**52 - 1, *(bits >> 12 + i % 52 for i, bits in enumerate(Stream(1).bits(INDEX).tolist()))})
    expected = np.array([-NormalDist().inv_cdf((2 * pick + 1) / 2**54) for pick in picks])
    bits = np.array(picks, np.uint64)
    assert np.abs(standard_normal(bits) - expected).max() < 1e-5  # the error of the straight pieces
    assert standard_normal(bits | 1 << 63).tobytes() == (-standard_normal(bits)).tobytes()


@given(st.integers(0, 2**64 - 1), st.integers(0, 63))
def test_a_chance_is_a_fraction_below_the_share(key, which):
    stream = Stream(key)
    fractions = stream.fractions(INDEX)
    for share in (0, 1, 1 / 32, 1e-30, fractions[which], np.nextafter(fractions[which], 1)):
        assert stream.chance(INDEX, share).tolist() == (fractions < share).tolist()


def test_indices_and_bounds_of_any_shape_and_stride():
    stream, bounds = Stream(5), np.arange(1, 65) * 2**40
    expected = [bits * bound >> 64 for bits, bound in zip(stream.bits(INDEX).tolist(), bounds.tolist(), strict=True)]
    assert stream.below(INDEX.reshape(8, 8).T, bounds.reshape(8, 8).T).T.ravel().tolist() == expected
    assert stream.below(INDEX[3], bounds[3]) == expected[3]
    assert stream.bits(INDEX[:0]).shape == (0,)
