from ascend_sim.chips.questions import QUESTION_NAMES
from ascend_sim.datapath.unsettled import INTERVAL, question_bits, question_names


def test_every_question_has_a_bit_of_its_own():
    every = question_bits(*QUESTION_NAMES)
    assert not every & INTERVAL
    assert question_names(int(every)) == QUESTION_NAMES
