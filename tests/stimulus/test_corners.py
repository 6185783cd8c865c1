import numpy as np
import pytest

from ascend_sim.chips.chip import ASCEND950
from ascend_sim.datapath.codec import encode
from ascend_sim.numbers.formats import BFLOAT16, E4M3, E5M2, FLOAT16, FLOAT32, HIFLOAT8, INT8, INT32
from ascend_sim.numbers.values import decode
from ascend_sim.operators.cast.operator import CAST
from ascend_sim.stimulus import corners as patterns


@pytest.mark.parametrize("target", [E4M3, E5M2, HIFLOAT8, INT8])
def test_boundaries_hold_every_value_and_tie_with_its_neighbours(target):
    values = decode(patterns.every_code(target), target)
    values = np.unique(values[np.isfinite(values)])
    points = encode(np.concatenate([values[values != 0], (values[1:] + values[:-1]) / 2]), FLOAT32)
    assert np.isin([points - 1, points, points + 1], patterns.boundaries(FLOAT32, target)).all()


@pytest.mark.parametrize(
    ("target", "dropped", "fields"), [(BFLOAT16, 16, range(1, 255)), (FLOAT16, 13, range(113, 143))]
)
def test_crossings_have_each_sticky_bit_alone_at_each_exponent_and_sign(target, dropped, fields):
    codes = patterns.crossings(FLOAT32, target)
    seen = set(zip((codes >> 23).tolist(), (codes % (2 << dropped)).tolist(), strict=True))
    half = 1 << dropped - 1
    wanted = [base | 1 << bit for base in (0, half) for bit in range(dropped - 1)] + [half, 3 * half, 3 * half - 1]
    assert {(sign | field, low) for sign in (0, 256) for field in fields for low in wanted} <= seen


def test_crossings_end_a_carry_at_each_bit():
    codes = patterns.crossings(FLOAT32, BFLOAT16)
    codes = codes[codes >> 23 == 130]
    changed = encode(decode(codes, FLOAT32), BFLOAT16) ^ codes >> 16
    assert {2**bits - 1 for bits in range(9)} <= set(changed.tolist())


def test_an_integer_source_gets_both_signs_and_its_ends():
    assert patterns.specials(INT32).view(np.int32).tolist()[-3:] == [2**31 - 1, 1 - 2**31, -(2**31)]
    assert {65519, 65520, -65520} <= set(patterns.edges(INT32, FLOAT16).view(np.int32).tolist())


@pytest.mark.parametrize("size", [4, 5])
def test_a_tail_comes_last_and_makes_the_length_odd(size):
    codes = patterns.with_tail(np.zeros(size, int), np.array([1, 2, 3]))
    assert len(codes) % 2
    assert codes[-3:].tolist() == [1, 2, 3]


def test_a_nan_is_split_from_the_settled_elements():
    inputs, attrs = {"x": np.array([1, np.nan, 2], np.float32)}, {"dtype": "float16", "saturate": False}
    settled, unsettled = patterns.split_settled(CAST, inputs, attrs, ASCEND950)
    assert settled["x"].tolist() == [1, 2]
    assert np.isnan(unsettled["x"]).tolist() == [True]
