import math
import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.numbers.dtypes import code_dtype, from_codes
from ascend_sim.numbers.formats import (
    E4M3,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    FORMATS,
    HIFLOAT8,
    INT4,
    INT8,
    INT64,
    UINT8,
    UINT64,
)
from ascend_sim.numbers.rounding import largest_finite
from ascend_sim.numbers.values import decode
from ascend_sim.stimulus.distributions import Bits, Integers, LogUniform, Normal, Uniform
from ascend_sim.stimulus.numbers import special_codes
from ascend_sim.stimulus.patterns import AllCodes, Constant, Values
from ascend_sim.stimulus.planting import PlantedAtRate, PlantedByCount
from ascend_sim.stimulus.scale_words import ScaleWords
from ascend_sim.stimulus.stream import Stream
from tests.stimulus.drawing import draw_codes

SIZE = 20_000
SOURCES = [
    *(Normal(1, 3), Uniform(-5, 9), LogUniform(), Integers(0, 7), Bits(), AllCodes(3, 5), Constant(1)),
    *(Values((1, "0x2", "0x3")), PlantedAtRate(Normal(), (1, 2), 0.1), PlantedByCount(Uniform(), (1, 2, 3), 999, SIZE)),
]


def draw(source, fmt, size=SIZE):
    source.check(fmt, size)
    return from_codes(draw_codes(source, fmt, size), fmt)


@pytest.mark.parametrize("fmt", FORMATS, ids=str)
def test_chunking_and_pickling_change_no_bit(fmt):
    for source in SOURCES:
        whole, copy = draw_codes(source, fmt, SIZE), pickle.loads(pickle.dumps(source))
        chunks = [draw_codes(copy, fmt, stop, start=start) for start, stop in [(0, 1), (1, 1), (1, 9001), (9001, SIZE)]]
        assert whole.dtype == code_dtype(fmt)
        assert int(whole.max()) < 1 << fmt.bits
        assert np.concatenate(chunks).tobytes() == whole.tobytes()


def test_uniform_is_plain_float_arithmetic_on_the_stream():
    bits = Stream.named(0, "case", "x").bits(np.arange(SIZE, dtype=np.uint64)).tolist()
    exact = np.array([(word >> 11) / 2**53 * 14 - 5 for word in bits])
    for fmt in (FLOAT16, FLOAT32, FLOAT64):
        assert draw(Uniform(-5, 9), fmt).tobytes() == exact.astype(fmt.name).tobytes()


def test_normal_has_its_mean_spread_and_tails():
    z = (draw(Normal(10, 2), FLOAT64, 400_000) - 10) / 2
    assert abs(z.mean()) < 0.01
    assert 0.99 < z.std() < 1.01
    assert 950 < np.count_nonzero(np.abs(z) > 3) < 1210  # 1080 expected, give or take 33


@pytest.mark.parametrize("fmt", FORMATS, ids=str)
def test_drawn_numbers_stay_finite_and_keep_their_sign(fmt):
    values = decode(draw_codes(Uniform(1e200, 1e201), fmt, 100), fmt)
    assert np.isfinite(values).all()
    assert (values >= (min(largest_finite(fmt), 1e200) if fmt.is_float else 7)).all()


def test_log_uniform_visits_every_binade_equally():
    values = draw(LogUniform(2.0**-10, 2.0**10, negative=0.25), FLOAT64)
    binades = Counter(np.frexp(values)[1].tolist())
    assert sorted(binades) == list(range(-9, 11))
    assert all(850 < count < 1150 for count in binades.values())
    assert 0.23 < (values < 0).mean() < 0.27


def test_log_uniform_spans_the_format_by_default():
    assert set(draw_codes(LogUniform(), E4M3, SIZE).tolist()) == set(range(256)) - {0x00, 0x80, 0x7F, 0xFF}


@pytest.mark.parametrize(("fmt", "low", "high"), [(INT4, -8, 7), (INT64, 2**63 - 3, 2**63 - 1), (FLOAT16, -3, 3)])
def test_integers_include_both_ends(fmt, low, high):
    assert set(draw(Integers(low, high), fmt).astype(np.int64).tolist()) == set(range(low, high + 1))


def test_integers_may_span_64_bits():
    assert 0.47 < (draw(Integers(-(2**63), 2**63 - 1), INT64) < 0).mean() < 0.53


def test_literals():
    assert draw_codes(AllCodes(), INT4, 18).tolist() == [*range(16), 0, 1]
    halves = Values((1.5, -0.0, -math.inf, "0x7c_01"))
    assert draw_codes(halves, FLOAT16, 5).tolist() == [0x3E00, 0x8000, 0xFC00, 0x7C01, 0x3E00]
    assert draw_codes(Constant(2**64 - 1), UINT64, 1).tolist() == [2**64 - 1]
    assert draw_codes(Constant(-2), INT4, 1).tolist() == [0xE]


def test_special_codes():
    assert set(special_codes(INT8)) == {0x00, 0x01, 0xFF, 0x7F, 0x80}
    assert set(special_codes(HIFLOAT8)) == {0x00, 0x80, 0x01, 0x81, 0x6E, 0xEE, 0x6F, 0xEF}
    assert set(special_codes(FLOAT16)) == {c | s for c in (0, 1, 0x7BFF, 0x7C00, 0x7FFF) for s in (0, 0x8000)}


def test_planting_at_a_rate():
    counts = Counter(draw_codes(PlantedAtRate(Constant(0), (1, 2), 0.1), UINT8, SIZE).tolist())
    assert 880 < counts[1] < 1120
    assert 880 < counts[2] < 1120


@given(st.integers(1, 6), st.integers(1, 40), st.integers(0, 900))
def test_planting_by_count_is_exact(kinds, each, spare):
    planted, size = tuple(range(1, kinds + 1)), kinds * each + spare
    codes = draw_codes(PlantedByCount(Constant(0), planted, kinds * each, size), UINT8, size)
    assert Counter(codes[codes > 0].tolist()) == dict.fromkeys(planted, each)


def test_scale_words_have_only_their_fields():
    words = draw(ScaleWords(0.25, 4.0, 0.5, (-3, 2), True), UINT64)
    scales = words.astype(np.uint32).view(np.float32)
    assert set((words & 0xFFFF_C01F_0000_1FFF).tolist()) == {1 << 46}
    assert set((words >> 37 & 0x1FF).tolist()) == {0x1FD, 0x1FE, 0x1FF, 0, 1, 2}
    assert 0.25 <= np.abs(scales).min() < 0.26
    assert 3.9 < np.abs(scales).max() <= 4
    assert 0.47 < (scales < 0).mean() < 0.53


@pytest.mark.parametrize(
    ("source", "fmt", "message"),
    [
        (Normal(std=0), FLOAT32, "std is 0"),
        (Normal(mean=math.nan), FLOAT32, "mean is nan"),
        (Uniform(2, 1), FLOAT32, "above high"),
        (Uniform(0, math.inf), FLOAT32, "high is inf"),
        (LogUniform(1, math.inf), FLOAT32, "high is inf"),
        (LogUniform(negative=2), FLOAT32, "negative is 2"),
        (Integers(0, 128), INT8, "allowed for int8: -128 to 127"),
        (AllCodes(step=0), INT8, "step is 0"),
        (Constant(1.5), INT8, "integers from -128 to 127"),
        (Constant(math.nan), INT8, "holds nan"),
        (Constant(70000), FLOAT16, "-65504 to 65504"),
        (Constant(10**400), FLOAT16, "beyond the range"),
        (Constant(math.inf), E4M3, "holds inf"),
        (Constant("0x100"), INT8, '"0x00" to "0xFF"'),
        (Values(()), INT8, "0 entries"),
        (Values((1,) * 5), INT8, "5 entries"),
        (ScaleWords(low=1), UINT64, "both low and high"),
        (ScaleWords(0, 1), UINT64, "low is 0"),
        (ScaleWords(offsets=(0, 256)), UINT64, "-256 to 255"),
    ],
)
def test_refusals(source, fmt, message):
    with pytest.raises(InvalidArgument, match=message):
        source.check(fmt, 4)
