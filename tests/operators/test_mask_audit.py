"""No reading, alone or with others, changes a settled element of a directed case or takes one out of its bounds."""

import itertools

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.calls.settling import bound_pieces, bounds
from ascend_sim.chips.designs import KNOWN_DESIGNS
from ascend_sim.chips.questions import QUESTIONS
from ascend_sim.operators import OPERATORS
from tests.calls.test_settling import assert_within_bounds
from tests.random_calls import floor_of, open_families, random_profile

COMBINATIONS = 4


@pytest.fixture(scope="module", params=["ascend950", "ascend910b"])
def suite(request, tmp_path_factory):
    if request.param == "ascend950":
        return request.getfixturevalue("bringup")
    return sim.gen("bringup", tmp_path_factory.mktemp("audit") / "set", chip=request.param)


def other_profiles(call, questions, rng):
    """The random ones also answer the questions that the operator was not seen to ask."""
    chip = call.chip
    for name, question in QUESTIONS.items():
        if name in questions and chip.is_open(name):
            yield from (chip.with_readings(**{name: r}) for r in question.readings if r != getattr(chip.readings, name))
    if call.op.products_per_output(call):
        for design in KNOWN_DESIGNS.values():
            families = [family for family in open_families(chip) if design.kept_bits >= floor_of(chip, family)]
            yield chip.with_accumulators(**dict.fromkeys(families, design))
    yield from (random_profile(rng, chip) for _ in range(COMBINATIONS))


@pytest.mark.parametrize("op", OPERATORS)
def test_every_directed_case_keeps_to_its_mask_and_bounds(suite, op):
    rng, cases = np.random.default_rng(0), [case for case in suite.cases if case.op == op]
    assert bool(cases) == any(OPERATORS[op].calls(suite.chip))
    questions = OPERATORS[op].questions()
    for case in cases:
        for piece in bound_pieces(case.call()):
            call = piece.call
            found, own = bounds(call), call.run()
            for chip in other_profiles(call, questions, rng):
                assert_within_bounds(call, found, call.under(chip).run(), own)


def test_hybrid_rounding_takes_the_largest_hifloat8_past_the_range():
    arguments = np.float32([[32768, 24576]]), np.uint64([0x3F800000])
    attrs = {"dtype": "hifloat8", "round_mode": "hybrid", "saturate": True}
    other = sim.load_chip("ascend950").with_readings(hifloat8_saturation="ignored")
    assert sim.fixpipe(*arguments, **attrs).tobytes() == b"\x6e\x6e"
    assert sim.fixpipe(*arguments, **attrs, chip=other).tobytes() == b"\x6f\x6e"
    assert sim.settled("fixpipe", *arguments, **attrs)["y"].tolist() == [[False, True]]


def test_two_answers_that_matter_only_together_unsettle_an_element():
    """0x7F7FC000 is finite, and rounds past bfloat16's range. Either of two readings clamps it."""
    chip = sim.load_chip("ascend950").with_readings(f322bf16_overflow="clamp", finite_overflow="clamp")
    acc = np.uint32([[0x7F7FC000, 0x7F7F0000]]).view(np.float32)
    assert sim.settled("fixpipe", acc, dtype="bfloat16", chip=chip)["y"].tolist() == [[False, True]]


@pytest.mark.parametrize("op", OPERATORS)
def test_the_screens_that_save_time_change_no_mask_or_bound(suite, op):
    rng = np.random.default_rng(1)
    cases = [case for case in suite.cases if case.op == op]
    for case in (case for case in cases if case.name.endswith("-open") or rng.random() < 0.2):
        for piece in itertools.islice(case.call().pieces(1 << 13), 2):
            call = piece.call.under(random_profile(rng, suite.chip) if rng.random() < 0.3 else suite.chip)
            screened, derived = bounds(call), bounds(call, screens=False)
            for name in call.outputs:
                for found, expected in zip(screened[name][:4], derived[name][:4], strict=True):
                    np.testing.assert_array_equal(found, expected, err_msg=case.name)
