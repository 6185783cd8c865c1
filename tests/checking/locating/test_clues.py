"""Bugs that no catalogue lists, written here with NumPy, must be located; noise must not."""

import json
import math

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.checking.locating.significance import chance_of
from tests.checking.dumping import write_dump

RNG = np.random.default_rng(0)
A, B = RNG.integers(-128, 128, (32, 64), np.int8), RNG.integers(-128, 128, (64, 32), np.int8)
F, G = RNG.normal(size=(32, 64)).astype(np.float16), RNG.normal(size=(64, 32)).astype(np.float16)
ACC = (RNG.normal(size=(64, 64)) * 3000).astype(np.int32)
SCALES = (RNG.uniform(0.005, 0.02, 64).astype(np.float32).view(np.uint32) & 0xFFFFE000).view(np.float32)
WORDS = SCALES.view(np.uint32).astype(np.uint64) | 1 << 46
TO_BYTE = "fixpipe", {"acc": ACC, "scale": WORDS}, {"dtype": "int8"}
BYTES = sim.fixpipe(ACC, WORDS, dtype="int8")
ROW, COLUMN = np.indices(ACC.shape)
BITS = (RNG.normal(size=6000) * 2.0 ** RNG.integers(-20, 10, 6000)).astype(np.float32).view(np.uint32)
BITS &= RNG.choice(np.uint32([0xFFFFFFFF, 0xFFFFF000, 0xFFFFF010]), len(BITS))
BITS |= RNG.choice(np.uint32([0, 0x7FF800]), len(BITS), p=[0.95, 0.05])
X = BITS.view(np.float32)
HALVES, NORMAL = X.astype(np.float16).view(np.uint16), np.abs(X) >= 2**-14
TO_HALF = "cast", {"x": X}, {"dtype": "float16", "saturate": True}


def explained(call, y, **options):
    return sim.check_op(*call, got=y if isinstance(y, dict) else {"y": y}, **{"explain": True} | options)


def places(report):
    return [clue.where for clue in report.clues]


def summed(a, b, lanes, product):
    left, right = np.broadcast_arrays(a.astype(np.int64)[:, :, None], b.astype(np.int64)[None])
    products = left * right
    products[:, lanes] = product(left[:, lanes], right[:, lanes])
    return products.sum(axis=1).astype(np.int32)


def without(b, lanes):
    b = b.copy()
    b[lanes] = 0
    return b


@pytest.mark.parametrize(
    ("struck", "where"),
    [
        (COLUMN % 16 == 5, ["column % 16 == 5"]),
        (COLUMN == 41, ["column % 64 == 41"]),
        (ROW % 8 == 3, ["row % 8 == 3"]),
        (COLUMN % 6 == 1, ["column % 6 == 1"]),
        (np.isin(COLUMN % 16, (3, 9)), ["column % 16 == 3", "column % 16 == 9"]),
        ((COLUMN % 16 == 5) & (RNG.random(ACC.shape) < 0.1), ["column % 16 == 5"]),
        ((COLUMN % 8 == 2) & (ACC < 0), ["column % 8 == 2", "column % 8 == 2 and acc is negative"]),
        (np.abs(np.rint(ACC * SCALES) + 0.5) > 128, ["dequant.clamp_to_byte saturates"]),
    ],
)
def test_a_place_is_given_with_its_least_period(struck, where):
    assert sorted(places(explained(TO_BYTE, BYTES ^ (6 * struck).astype(np.int8)))) == where


@pytest.mark.parametrize(
    ("struck", "words"),
    [
        (np.arange(len(X)) % 32 == 7, "index % 32 == 7"),
        ((HALVES & 0x7C00 == 0) & (HALVES & 0x3FF > 0), "is subnormal"),
        (X < 0, "x is negative"),
        (BITS >> 23 & 255 == 130, "the exponent of x is 3"),
        (BITS >> 7 & 1 == 1, "bit 7 of x is set"),
        (NORMAL & (BITS & 0x1FFF == 0x1000), "an exact tie"),
        (NORMAL & (BITS & 0x1FFF == 0x1010), "a lone sticky bit"),
        (NORMAL & (BITS & 0x7FF000 == 0x7FF000), "carries into the next power of two"),
    ],
)
def test_a_class_of_values_is_named(struck, words):
    (clue,) = explained(TO_HALF, HALVES ^ (6 * struck).astype(np.uint16)).clues
    assert words in clue.where
    assert "bits 1-2 differ" in clue.description
    assert all(struck[each.index] and "x" in each.values for each in clue.examples)
    assert len({each.expected for each in clue.examples}) == 3


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize(
    ("lanes", "product", "where", "words"),
    [
        (slice(20, None, 32), lambda a, b: 0 * a, "k % 32 == 20", "dropped"),
        (slice(50, 51), lambda a, b: 2 * a * b, "k % 64 == 50", "doubled"),
        (slice(3, None, 8), lambda a, b: -a * b, "k % 8 == 3", "wrong sign"),
        (slice(5, None, 12), lambda a, b: 0 * a, "k % 12 == 5", "dropped"),
        (slice(8, 12), lambda a, b: 0 * a, "8 <= k % 64 <= 11", "dropped"),
        (slice(7, None, 32), lambda a, b: a * b - (a & 8) * (b & 32), "k % 32 == 7", "bit 3 of a and bit 5 of b"),
        (slice(7, None, 16), lambda a, b: a * b + (a & 3 == 3) * (b < 0) * ((a ^ b) & 48 | 1), "k % 16 == 7", ""),
    ],
)
def test_the_k_lane_of_an_integer_sum(is_sparse, lanes, product, where, words):
    rng = np.random.default_rng(1)
    a = rng.integers(-128, 128, (512, 64), np.int8) * (rng.random((512, 64)) < 0.04) if is_sparse else A
    b = B[:, :6] if is_sparse else B
    clues = explained(("mmad", {"a": a, "b": b}), summed(a, b, lanes, product)).clues
    assert clues[0].where == where
    assert words in clues[0].description
    assert int(clues[-1].examples[0].products[0].split()[2][:-1]) in range(64)[lanes]


def test_subnormals_flushed_in_one_lane():
    a = F * np.where(np.random.default_rng(2).random(F.shape) < 0.2, np.float16(2**-16), np.float16(2**-8))
    flushed = np.where((np.arange(64) % 16 == 5) & (np.abs(a) < 2**-14), np.float16(0), a)
    (clue,) = explained(("mmad", {"a": a, "b": G}), sim.mmad(flushed, G)).clues
    assert (clue.where, "subnormal" in clue.description) == ("k % 16 == 5", True)


def other_sums():
    lanes, e4m3 = slice(20, None, 32), sim.dtype("e4m3")
    powers = RNG.integers(124, 130, (32, 2), np.uint8).view(sim.dtype("e8m0"))
    inputs = {"a": F.astype(e4m3), "b": G.astype(e4m3), "a_scale": powers, "b_scale": powers.T.copy()}
    yield "mmad_mx", inputs, {}, {"b": without(G, lanes).astype(e4m3)}
    inputs = {"x1": A, "x2": B, "scale": SCALES[:32], "pertoken_scale": SCALES[32:]}
    yield "quant_batch_matmul", inputs, {"dtype": 27}, {"x2": without(B, lanes)}
    x, weights = (RNG.integers(-128, 128, shape, np.int8) for shape in ((1, 64, 1, 5, 5), (16, 64, 1, 3, 3)))
    inputs = {"x": x, "filter": weights, "scale": np.full(16, 0x39800000, np.uint64)}
    yield "quant_conv3d", inputs, {"dtype": 1, "strides": [1] * 5}, {"x": without(x, np.s_[:, lanes])}


@pytest.mark.parametrize(("op", "inputs", "attrs", "spoilt"), list(other_sums()))
def test_the_k_lane_behind_a_scale(op, inputs, attrs, spoilt):
    assert places(explained((op, inputs, attrs), getattr(sim, op)(**inputs | spoilt, **attrs))) == ["k % 32 == 20"]


def test_a_lone_mismatch_gets_no_clue_but_shows_the_product_that_fits():
    y = sim.mmad(A, B)
    y[4, 9] -= int(A[4, 37]) * int(B[37, 9])
    report = explained(("mmad", {"a": A, "b": B}), y)
    assert report.clues == []
    assert any(each.startswith("k = 37:") and "is dropped" in each for each in report.cases[0].specimens[0].products)


def test_a_known_fault_in_one_lane_is_said_to_be_so():
    report = explained(TO_BYTE, np.where(COLUMN % 16 == 5, (ACC * SCALES).clip(-128, 127).astype(np.int8), BYTES))
    assert report.causes == []
    assert "confined to this lane: result truncated" in report.clues[0].description
    document = json.loads(report.json())
    assert document["clues"][0]["where"] == document["cases"][0]["clues"][0]["where"] == "column % 16 == 5"
    assert "column % 16 == 5" in str(report)
    assert "column % 16 == 5" in report.html()


def test_small_cases_are_pooled_and_their_accidental_causes_withdrawn(tmp_path):
    """Ties go away from zero in one lane. Every other case has its only tie there, as if all lanes did that."""
    with sim.SetWriter(tmp_path / "set") as writer:
        for number in range(16):
            x = np.arange(16, dtype=np.float32) * 4 + 2048 + 64 * number
            x[[5, 9] if number % 2 else 5] += 1
            writer.add("cast", {"x": x}, TO_HALF[2])
    for case in sim.open_set(tmp_path / "set").cases:
        write_dump(tmp_path / "got", case, {"y": case.outputs["y"].view(np.uint16) + (np.arange(16) == 5).astype("u2")})
    alone = sim.check(
        tmp_path / "set", tmp_path / "got", explain=True, case=sim.open_set(tmp_path / "set").cases[0].name
    )
    assert (alone.clues, len(alone.causes)) == ([], 1)
    report = sim.check(tmp_path / "set", tmp_path / "got", explain=True)
    assert (places(report), len(report.clues[0].cases), report.causes) == (["index % 16 == 5"], 16, [])
    assert all([clue.where for clue in case.clues] == ["index % 16 == 5"] for case in report.cases)


def noises(y, rng):
    garbage = rng.integers(0, 256, y.nbytes, np.uint8).view(y.dtype).reshape(y.shape)
    struck = rng.random(y.shape) < rng.choice([0.002, 0.02, 0.2, 0.7])
    flips = (struck << rng.integers(0, 7, y.shape)).astype(y.dtype)
    shuffled = rng.permutation(y.ravel()).reshape(y.shape)
    return [y ^ flips, y + struck, y * ~struck, np.where(struck, garbage, y), garbage, shuffled, y + 1, y ^ 4]


NOISY = [
    (TO_BYTE, BYTES),
    (TO_HALF, HALVES),
    (("mmad", {"a": A, "b": B}), sim.mmad(A, B)),
    (("mmad", {"a": F, "b": G}), sim.mmad(F, G).view(np.uint32)),
]


@pytest.mark.parametrize(("call", "y"), NOISY)
def test_noise_and_garbage_get_no_clue(call, y):
    for seed in range(16):
        assert places(explained(call, noises(y, np.random.default_rng(seed))[seed % 8])) == [], seed


def test_the_chance_is_fisher_s_for_one_case_and_never_understated_for_many():
    wrong, one = np.arange(20) < 4, np.zeros(20, int)
    assert chance_of(wrong, wrong, one) == pytest.approx(1 / math.comb(20, 4))
    assert 1 / 5**4 <= chance_of(wrong, wrong, np.arange(20) % 4) * (1 + 1e-9) < 1 / 5**3
    assert chance_of(wrong, wrong, wrong.astype(int)) == 1


def test_a_large_tensor_is_sampled():
    acc = np.tile(ACC, (256, 1))
    y = np.tile(BYTES, (256, 1))
    y[5::256, ::3] ^= 6
    assert "row % 256 == 5" in places(explained(("fixpipe", {"acc": acc, "scale": WORDS}, TO_BYTE[2]), y))


def test_an_adder_of_the_tree_that_is_too_narrow():
    rng = np.random.default_rng(3)
    a, b = (rng.choice(np.int8([-128, -120, 3, 110, 127]), shape) for shape in ((48, 32), (32, 48)))
    part = a[:, 8:12].astype(np.int32) @ b[8:12]
    assert places(explained(("mmad", {"a": a, "b": b}), sim.mmad(a, b) - part + part.astype(np.int16))) == [
        "8 <= k % 32 <= 11",
        "8 <= k % 32 <= 11 and there the sum of 4 neighbouring products reaches 2^15",
    ]


@pytest.mark.parametrize(
    ("fails", "where"), [(lambda k: k > 16, ["the number of products is over 16"]), (lambda k: k * 7 % 5 < 2, [])]
)
def test_what_wholly_wrong_cases_share(tmp_path, fails, where):
    with sim.SetWriter(tmp_path / "set") as writer:
        for k in range(3, 31):
            writer.add("mmad", {"a": A[:2, :k], "b": B[:k, :4]})
    for case in sim.open_set(tmp_path / "set").cases:
        write_dump(tmp_path / "got", case, {"y": case.outputs["y"] + 77 * fails(len(case.inputs["b"]))})
    assert places(sim.check(tmp_path / "set", tmp_path / "got", explain=True)) == where
