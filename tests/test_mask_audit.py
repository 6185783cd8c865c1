"""No reading, alone or with others, changes a settled element of a directed case or takes one out of its bounds."""

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.calls.operator import Operator
from ascend_sim.calls.settling import bound_pieces, bounds
from ascend_sim.chips.designs import KNOWN_DESIGNS
from ascend_sim.chips.questions import QUESTIONS
from ascend_sim.operators import OPERATORS
from tests.calls import random_profile
from tests.test_settling import assert_within_bounds

COMBINATIONS = 4


@pytest.fixture(scope="module", params=["ascend950", "ascend910b"])
def suite(request, tmp_path_factory):
    if request.param == "ascend950":
        return request.getfixturevalue("bringup")
    return sim.gen("bringup", tmp_path_factory.mktemp("audit") / "set", chip=request.param)


def other_profiles(call, rng):
    """The random ones also answer the questions that do not name the operator."""
    chip = call.chip
    for name, question in QUESTIONS.items():
        if call.op.name in question.operators and name not in chip.measured:
            yield from (chip.with_readings(**{name: r}) for r in question.readings if r != getattr(chip.readings, name))
    if call.op.products_per_output(call):
        families = [family for family in vars(chip.accumulators) if f"accumulators.{family}" not in chip.measured]
        yield from (chip.with_accumulators(**dict.fromkeys(families, design)) for design in KNOWN_DESIGNS.values())
    yield from (random_profile(rng, chip) for _ in range(COMBINATIONS))


@pytest.mark.parametrize("op", OPERATORS)
def test_every_directed_case_keeps_to_its_mask_and_bounds(suite, op):
    rng, cases = np.random.default_rng(0), [case for case in suite.cases if case.op == op]
    assert cases or (op, suite.chip.name) == ("quant_conv3d", "ascend910b")
    for case in cases:
        for piece in bound_pieces(case.call()):
            call = piece.call
            found, own = bounds(call), call.run()
            for chip in other_profiles(call, rng):
                assert_within_bounds(call, found, call.under(chip).run(), own)


def test_hybrid_rounding_takes_the_largest_hifloat8_past_the_range():
    arguments = np.float32([[32768, 24576]]), np.uint64([0x3F800000])
    attrs = {"dtype": "hifloat8", "round_mode": "hybrid", "saturate": True}
    other = sim.load_chip("ascend950").with_readings(hifloat8_saturation="ignored")
    assert sim.fixpipe(*arguments, **attrs).tobytes() == b"\x6e\x6e"
    assert sim.fixpipe(*arguments, **attrs, chip=other).tobytes() == b"\x6f\x6e"
    assert sim.settled("fixpipe", *arguments, **attrs)["y"].tolist() == [[False, True]]


def test_an_operator_must_declare_its_bounds():
    methods = {name: lambda *_: None for name in Operator.__abstractmethods__ - {"bounds"}}
    with pytest.raises(TypeError, match="bounds"):
        type("Boundless", (Operator,), methods)()
