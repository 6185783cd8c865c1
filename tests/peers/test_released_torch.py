"""The functions of ascend_sim.torch take what they took when they were released."""

import ascend_sim.torch
from tests.promises import interface
from tests.promises.test_interface import RELEASED


def test_every_function_takes_what_it_took():
    assert interface.breaks(RELEASED["torch"], interface.functions([ascend_sim.torch])) == []
