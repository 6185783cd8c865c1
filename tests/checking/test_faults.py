import numpy as np
import pytest
from hypothesis import given, settings

from ascend_sim.calls.settling import masks
from ascend_sim.checking.faults import nan_band, transport
from ascend_sim.checking.faults.catalogue import all_faults, faults_of
from ascend_sim.checking.faults.trial import Bench
from ascend_sim.datapath.units import UNIT_FAULTS
from ascend_sim.operators import OPERATORS
from tests.checking.dumping import faulty_outputs
from tests.random_calls import assert_same_codes, calls


def test_no_two_faults_share_a_name():
    own = {id(fault): fault for kit in OPERATORS.values() for fault in kit.faults}
    assert len(all_faults()) == len(UNIT_FAULTS) + len(own) + len([nan_band.FAULT, *transport.FAULTS]) >= 60


@pytest.mark.parametrize("op", OPERATORS)
def test_a_fault_gives_the_same_in_pieces_and_one_within_a_question_changes_nothing_settled(op):
    @settings(max_examples=12)
    @given(calls(op))
    def holds(call):
        expected = call.run()
        for fault in faults_of(call) if call.outputs["y"].size else ():
            if (whole := faulty_outputs(call, fault)) is None:
                continue
            trial = Bench(call, expected).trial(fault)
            for piece in trial.call.pieces(call.outputs["y"].size // 2 + 1):
                part = {name: np.asarray(whole[name][box]) for name, box in piece.boxes.items()}
                assert_same_codes(piece.call, {k: np.asarray(v) for k, v in trial.outputs(piece).items()}, part)
            for name, mask in masks(call).items() if fault.question else ():
                assert not ((whole[name] != expected[name]) & ~mask.open).any(), fault.name

    holds()
