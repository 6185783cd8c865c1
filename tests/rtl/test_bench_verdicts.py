"""The generated bench under +settled_only, around a block that replays whatever results a test gives it."""

import re

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.chips.questions import QUESTIONS
from ascend_sim.operators import OPERATORS
from tests.rtl.simulators import assert_fails, assert_passes
from tests.rtl.test_bench import DAMAGE, bench_set, damage

# Accumulators and scale words. The subnormal scale is 2^-127, or 0 if flushed, or 1.5 x 2^-127 with a hidden bit.
SUBNORMAL, UNIT = 0x00400000, 0x3F800000
OPEN = (2.0**127, SUBNORMAL)  # 1, within 0 to 1.5
OPEN_NEGATIVE = (-(2.0**127), SUBNORMAL)  # -1, within -1.5 to +0
OPEN_ZERO = (-0.0, UNIT)  # -0, or +0
OPEN_NAN = (np.nan, UNIT)  # any NaN
SETTLED = (1.0, UNIT)
SETTLED_ZERO = (0.0, UNIT)
# As float16.
ONE, HIGH_END, BETWEEN, NAN, OTHER_NAN = 0x3C00, 0x3E00, 0x3800, 0x7FFF, 0xFE00


def inputs_of(pairs):
    return {"acc": np.float32([[acc for acc, _ in pairs]]), "scale": np.uint64([word for _, word in pairs])}


def fixpipe_set(folder, pairs, dtype="float16"):
    return bench_set(folder / "set", "fixpipe", inputs_of(pairs), {"dtype": dtype})


def words_of(file):
    return [int(word, 16) for word in file.read_text().split()]


def codes_of(tensor):
    return tensor.view(f"u{tensor.itemsize}").ravel()


@pytest.fixture
def replay(simulator, switchable, tmp_path):
    def judged(folder, results, op="fixpipe", **options):
        (tmp_path / "results").write_text("".join(f"{int(code):x}\n" for code in results))
        return switchable(simulator, op)("settled_only", set=folder, replay=tmp_path / "results", **options)

    return judged


def verdict(exact, bounded, unjudged, cases=1):
    total = exact + bounded + unjudged
    return (
        f"{total} elements compared in {cases} of {cases} fixpipe cases, "
        f"{exact} exact, {bounded} bounded, {unjudged} unjudged"
    )


def test_the_model_passes_with_nothing_settled(replay, tmp_path):
    folder = fixpipe_set(tmp_path, [OPEN, OPEN_ZERO, OPEN_NAN])
    assert_passes(replay(folder, [ONE, 0x8000, NAN]), verdict(3, 0, 0))


def test_the_ends_and_any_allowed_nan_are_bounded(replay, tmp_path):
    done = replay(fixpipe_set(tmp_path, [OPEN, OPEN, OPEN_ZERO, OPEN_NAN]), [0, HIGH_END, 0, OTHER_NAN])
    assert_passes(done, verdict(0, 4, 0))
    assert "INEXACT c: 0 exact, 4 bounded, 0 unjudged\n" in done.stdout


@pytest.mark.parametrize(
    ("pair", "code"),
    [(OPEN, 0x8000), (OPEN, HIGH_END + 1), (OPEN, NAN), (OPEN_ZERO, 1), (OPEN_NAN, 0), (OPEN_NAN, 0x7C00)],
    ids=["negative-zero", "past-the-end", "nan", "subnormal", "zero-for-nan", "infinity-for-nan"],
)
def test_one_element_outside_its_bounds_fails(replay, tmp_path, pair, code):
    done = replay(fixpipe_set(tmp_path, [SETTLED] * 40 + [pair]), [ONE] * 40 + [code])
    assert_fails(done, "1 mismatches, 41 elements compared in 1 of 1 fixpipe cases, 40 exact, 0 bounded, 0 unjudged")
    assert re.search(rf"element 40: got {code:04x}, expected \w+ \(unsettled, outside its bounds\)", done.stdout)


GARBAGE = {
    "zeros": np.zeros_like,
    "nan": lambda codes: np.full_like(codes, NAN),
    "random": lambda codes: np.random.default_rng(0).integers(0, 1 << 16, codes.shape),
    "negated": lambda codes: codes ^ 0x8000,
}


@pytest.mark.parametrize("kind", GARBAGE)
def test_garbage_on_the_unsettled_elements_alone_fails(replay, example_set, kind):
    (case,) = example_set.select("fixpipe", "*-range-ends-open")
    expected, settled = (np.array(words_of(example_set.folder / case.name / f)) for f in ("y.hex", "y.settled.hex"))
    results = np.where(settled, expected, GARBAGE[kind](expected))
    assert_fails(replay(example_set.folder, results, case=case.name), "mismatches")


@pytest.mark.parametrize(
    ("others", "results", "counts", "decided"),
    [
        ([], [], (0, 0), False),
        ([SETTLED] * 19, [ONE] * 19, (19, 0), False),
        ([SETTLED] * 19 + [OPEN], [ONE] * 20, (20, 0), True),
        ([OPEN] * 2, [HIGH_END] * 2, (0, 2), True),
        ([OPEN] * 10, [HIGH_END] + [ONE] * 9, (9, 1), False),
        ([OPEN] * 11, [HIGH_END] + [ONE] * 10, (10, 1), False),
        ([SETTLED_ZERO, OPEN_ZERO, OPEN_NAN] * 20, [0, 0x8000, NAN] * 20, (60, 0), False),
        ([OPEN_ZERO, OPEN_NAN] * 2, [0, OTHER_NAN] * 2, (0, 4), False),
    ],
    ids=["alone", "19", "20", "2-bounded", "9-and-1", "10-and-1", "exact-zeros-and-nans", "bounded-zeros-and-nans"],
)
def test_what_outweighs_an_unjudged_element(replay, tmp_path, others, results, counts, decided):
    done = replay(fixpipe_set(tmp_path, [*others, OPEN]), [*results, BETWEEN])
    if decided:
        assert_passes(done, verdict(*counts, 1))
    else:
        assert_fails(done, f"1 cases undecided, {verdict(*counts, 1)}")
        assert_fails(done, "a profile from ascend-sim probe and fit")


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_a_case_gets_no_credit_from_another(replay, tmp_path, names):
    """A wholly unsettled case beside an exact one and a settled one."""
    cases = dict(zip(names + "c", ([OPEN] * 40, [OPEN], [SETTLED] * 40), strict=True))
    spec = ""
    for name, pairs in sorted(cases.items()):
        acc, word = pairs[0]
        spec += f"""
            [[case]]
            name = "{name}"
            op = "fixpipe"
            attrs = {{ dtype = "float16" }}
            inputs.acc = {{ dtype = "float32", shape = [1, {len(pairs)}], values = {[acc] * len(pairs)} }}
            inputs.scale = {{ dtype = "uint64", shape = [1], values = [{word}] }}
        """
    (tmp_path / "spec.toml").write_text(spec)
    folder = sim.gen(tmp_path / "spec.toml", tmp_path / "set", testbench=True).folder
    done = replay(folder, [code for name in "abc" for code in ([BETWEEN] if name == names[1] else [ONE] * 40)])
    assert_fails(done, f"1 cases undecided, {verdict(80, 0, 1, cases=3)}")
    assert f"UNDECIDED {names[1]}: 0 exact, 0 bounded, 1 unjudged\n" in done.stdout


@pytest.mark.parametrize("dtype", ["hifloat8", "float8_e4m3fn", "float16", "bfloat16", "float32"])
def test_floats_are_judged_by_value_and_not_by_code(replay, tmp_path, dtype):
    """Every leading byte, with each of three endings where the type is wider."""
    like = sim.fixpipe(**inputs_of([OPEN]), dtype=dtype).dtype
    rest = 8 * like.itemsize - 8
    codes = np.unique([top << rest | ending & (1 << rest) - 1 for top in range(256) for ending in (0, 1, -1)])
    tensor = codes.astype(f"u{like.itemsize}").view(like)
    values = sim.cast(tensor, "float32", saturate=False) if dtype == "hifloat8" else tensor.astype(np.float32)
    zero, negative = values == 0, np.signbit(values)
    above, below = ~negative & (values <= 1.5), (values <= 0) & (values >= -1.5)
    exact = np.sum(np.abs(values) == 1)
    bounded = np.sum(np.abs(values) == 1.5) + 2 * np.sum(zero & ~negative) + np.sum(zero & negative)
    allowed = above.sum() + below.sum()

    folder = fixpipe_set(tmp_path, [OPEN] * len(codes) + [OPEN_NEGATIVE] * len(codes), dtype)
    done = replay(folder, np.tile(codes, 2), stall=0)
    assert_fails(done, f"FAIL: {2 * len(codes) - allowed} mismatches")
    assert_fails(done, f"{exact} exact, {bounded} bounded, {allowed - exact - bounded} unjudged")


@pytest.mark.parametrize(("dtype", "offset"), [("int8", -1), ("uint8", 127)])
def test_integer_bounds_may_span_the_sign_bit(replay, tmp_path, dtype, offset):
    """The scale gives 0, 1 or 2."""
    acc, word = OPEN
    folder = fixpipe_set(tmp_path, [(acc, word | offset % 512 << 37 | (dtype == "int8") << 46)] * 256, dtype)
    done = replay(folder, range(256), stall=0)
    assert_fails(done, "253 mismatches, 256 elements compared in 1 of 1 fixpipe cases, 1 exact, 2 bounded, 0 unjudged")


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_a_cast_may_give_any_nan_and_no_number_for_one(replay, tmp_path, dtype):
    folder = bench_set(tmp_path / "set", "cast", {"x": np.float32([np.nan] * 5)}, {"dtype": dtype, "saturate": False})
    infinity = {"float16": 0x7C00, "bfloat16": 0x7F80}[dtype]
    done = replay(folder, [infinity + 1, infinity + 0x8001, infinity, infinity + 0x8000, 0], op="cast")
    assert_fails(done, "3 mismatches, 5 elements compared in 1 of 1 cast cases, 0 exact, 2 bounded")


@pytest.mark.parametrize("simulator", ["verilator"])
@pytest.mark.parametrize("op", ["cast", "fixpipe"])
def test_a_block_that_follows_any_other_reading_passes(replay, example_set, op):
    cases, differing = example_set.select(op), 0
    for question in map(QUESTIONS.get, OPERATORS[op].questions()):
        for answer in list(question.readings)[1:]:
            chip = example_set.chip.with_readings(**{question.name: answer})
            for case in (case for case in cases if case.entry.outputs["y"].unsettled):
                results = codes_of(getattr(sim, op)(**case.inputs, **case.attrs, chip=chip))
                if differ := np.sum(results != words_of(example_set.folder / case.name / "y.hex")):
                    differing += 1
                    done = replay(example_set.folder, results, op=op, case=case.name, stall=0)
                    assert done.returncode == 0, (question.name, answer, done.stdout)
                    assert f"INEXACT {case.name}: {len(results) - differ} exact" in done.stdout
    assert differing


@pytest.mark.parametrize("kind", ["missing", "empty", "short", "long", "cut", "unknown"])
def test_damaged_bounds_fail(replay, tmp_path, kind):
    folder = fixpipe_set(tmp_path, [OPEN, SETTLED, OPEN])
    edit, reason = DAMAGE[kind]
    damage(folder / "c" / "y.bounds.hex", edit)
    assert_fails(replay(folder, [ONE] * 3), "c/y.bounds.hex: ")
    assert_fails(replay(folder, [ONE] * 3), reason)


def test_the_bounds_of_other_elements_fail(replay, tmp_path):
    folder = fixpipe_set(tmp_path, [OPEN, OPEN_NEGATIVE])
    damage(folder / "c" / "y.bounds.hex", reversed)
    assert_fails(replay(folder, [ONE, ONE | 0x8000]), "y.bounds.hex: not the bounds of element 0")


def test_only_settled_only_needs_the_bounds(simulator, switchable, replay, tmp_path):
    folder = fixpipe_set(tmp_path, [OPEN])
    (folder / "c" / "y.bounds.hex").unlink()
    assert_fails(replay(folder, [ONE]), "missing, and +settled_only needs it; write the set again with --testbench")
    done = switchable(simulator, "fixpipe")(set=folder, replay=tmp_path / "results")
    assert_passes(done, "1 elements compared in 1 of 1 fixpipe cases")
