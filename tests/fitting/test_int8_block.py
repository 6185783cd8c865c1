"""A block that has only int32 to int8 can answer the questions of its own datapath."""

import itertools

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.chips.questions import QUESTIONS
from tests.fitting.devices import dump


def is_int32_to_int8(probe):
    return probe.op.name == "fixpipe" and probe.inputs["acc"].dtype == np.int32 and probe.attrs["dtype"] == "int8"


@pytest.mark.parametrize(
    ("chip", "questions"),
    [("ascend950", ("product_rounding", "int_to_float")), ("ascend910b", ("shift_rounding", "shift_narrowing"))],
)
def test_every_pair_of_answers_is_decided(sets, tmp_path, chip, questions):
    for answers in itertools.product(*(QUESTIONS[name].readings for name in questions)):
        device = sim.load_chip(chip).with_readings(**dict(zip(questions, answers, strict=True)))
        found = sim.fit(sets[chip], dump(device, tmp_path / "-".join(answers), is_int32_to_int8)).findings
        assert [(found[name].status, found[name].answer) for name in questions] == [("decided", a) for a in answers]
