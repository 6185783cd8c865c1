"""The Fixpipe's bins on worked inputs, and rare bugs that its cases must show in every mode."""

import numpy as np
import pytest

from ascend_sim.chips.chip import ASCEND950
from ascend_sim.datapath.fixpipe import model as dequant
from ascend_sim.numbers.formats import BFLOAT16, FLOAT16, FLOAT32
from ascend_sim.numbers.rounding import nearest
from ascend_sim.numbers.values import decode
from ascend_sim.operators import bind
from ascend_sim.operators.fixpipe.variants import variants
from tests.operators.scaling_suites import shows, suite
from tests.random_calls import hit_bins

ONE, HALF, SIGNED = 0x3F800000, 0x3F000000, 1 << 46
SCALED = [variant for variant in variants(ASCEND950) if variant.mode.scaled]
BYTES = [variant for variant in SCALED if variant.to_byte]


def offset(value):
    return value % 512 << 37


def bins(acc, word, **attrs):
    return hit_bins(bind("fixpipe", {"acc": np.int32([[acc]]), "scale": np.uint64([word])}, attrs))


@pytest.mark.parametrize(
    ("acc", "word", "dtype", "name"),
    [
        (300, ONE | SIGNED | offset(-200), "int8", "REQ8: nine-bit clamp changes the result, positive"),
        (-300, ONE | SIGNED, "int8", "REQ8: clamped to nine bits, negative"),
        (1, HALF | SIGNED | offset(1), "int8", "REQ8: tie with an odd offset, positive"),
        (200, ONE, "int8", "REQ8: sign bit against the type, scalar"),
        (-1, ONE, "uint8", "REQ8: clamped to the bottom of the unsigned range"),
        (2049, ONE, "float16", "DEQF16: tie above an even value, positive"),
        (683, 0x40400000, "float16", "DEQF16: tie under a scale that is not a power of two, positive"),
        (1000, 0x3C23D70A, "float16", "DEQF16: low bits that would round the scale up, scalar"),
        (-70000, ONE, "float16", "DEQF16: overflow, negative, not saturating"),
        (2**24 + 1, ONE, "bfloat16", "QS322BF16_PRE: accumulator that float32 cannot hold, positive"),
    ],
)
def test_worked_inputs(acc, word, dtype, name):
    assert name in bins(acc, word, dtype=dtype)


def test_a_hidden_corner_does_not_count():
    assert "REQ8: tie above an even value, positive" not in bins(401, HALF | SIGNED, dtype="int8")
    assert "REQ8: nine-bit clamp changes the result, positive" not in bins(300, ONE | SIGNED, dtype="int8")
    assert "DEQF16: tie above an even value, negative" not in bins(-2049, ONE, dtype="float16", relu=True)


def test_an_empty_matrix_hits_nothing():
    assert not hit_bins(bind("fixpipe", {"acc": np.zeros((0, 3), np.int32)}, {"dtype": "int32"}))


def cases_of(variant, scalar):
    return [
        case
        for case in suite("fixpipe")
        if (case.call.plan.mode, case.call.plan.target) == (variant.mode, variant.target)
        and (case.call.inputs["scale"].size == 1) == scalar
    ]


def scale_from(change):
    return {dequant.unpack_scale: lambda words, _: decode(change(words).astype(np.uint32), FLOAT32)}


def relu_last(x, product, readings):
    return np.where(product < 0, 0.0, product)


ANY_MODE = {
    "scale not cut": scale_from(lambda words: words),
    "scale rounded": scale_from(lambda words: words + 0x1000 & 0xFFFFE000),
    "scale loses its last bit": scale_from(lambda words: words & 0xFFFFC000),
    "ReLU after the scale": {dequant.relu: relu_last},
    "product through bfloat16": {dequant.round_product: lambda p, _: nearest(p, BFLOAT16)},
    "accumulator through float16": {dequant.read_accumulator: lambda a, fmt: nearest(decode(a, fmt), FLOAT16)},
}
BYTE_MODE = {
    "unsigned offset": {dequant.unpack_offset: lambda words: dequant.unpack_offset.correct(words) % 512},
    "8-bit offset": {dequant.unpack_offset: lambda words: dequant.unpack_offset.correct(words).astype(np.int8)},
    "no nine-bit clamp": {dequant.clamp_to_nine_bits: lambda integers: integers},
    "symmetric nine-bit clamp": {dequant.clamp_to_nine_bits: lambda integers: integers.clip(-255, 255)},
    "always signed": {dequant.unpack_signed: lambda words: np.ones(len(words), bool)},
    "never signed": {dequant.unpack_signed: lambda words: np.zeros(len(words), bool)},
}


@pytest.mark.parametrize("scalar", [True, False])
@pytest.mark.parametrize("bug", ANY_MODE | BYTE_MODE)
def test_each_mode_shows_a_bug_of_its_datapath(bug, scalar):
    for variant in SCALED if bug in ANY_MODE else BYTES:
        harmless = (bug, variant.target) == ("product through bfloat16", BFLOAT16)
        assert harmless or shows(cases_of(variant, scalar), (ANY_MODE | BYTE_MODE)[bug]), variant


@pytest.mark.parametrize("bit", [0, 6, 12])
def test_each_mode_shows_one_bit_that_leaks_into_the_scale(bit):
    for variant in SCALED:
        assert shows(cases_of(variant, False), scale_from(lambda words: words & (0xFFFFE000 | 1 << bit))), variant


@pytest.mark.parametrize("column", [0, 15, 16, 63, 66])
def test_each_mode_shows_one_column_that_takes_the_next_word(column):
    def select(words):
        return np.where(np.arange(len(words)) == column, np.roll(words, -1), words)

    for variant in SCALED:
        assert shows(cases_of(variant, False), {dequant.select_words: select}), variant
