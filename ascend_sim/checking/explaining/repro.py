"""The smallest call that still shows a mismatch."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ascend_sim.calls.call import Call
from ascend_sim.calls.evaluate import evaluate
from ascend_sim.calls.fault import Fault
from ascend_sim.checking.faults.trial import Bench
from ascend_sim.numbers.boxes import Index

_GROWTH = 4


def minimal_call(call: Call[Any], output: str, index: Index, fault: Fault | None) -> Call[Any]:
    """With a cause, the first of ever larger parts that the cause still changes. Without, the element's own inputs."""
    if fault is None:
        return call.isolate(output, index).call
    return next((part for part in _parts(call, output, index) if _shows(part, fault)), call)


def _parts(call: Call[Any], output: str, index: Index) -> Iterator[Call[Any]]:
    yield from call.op.essentials(call, output, index)
    elements = 1
    while elements < call.lead_type.size:
        yield call.around(output, index, elements).call
        elements *= _GROWTH


def _shows(call: Call[Any], fault: Fault) -> bool:
    expected = evaluate(call)
    trial = Bench(call, expected).trial(fault) if fault.applies(call) else None
    if trial is None:
        return False
    return not all(
        np.array_equal(codes, expected[name][piece.boxes[name]])
        for piece in trial.pieces()
        for name, codes in trial.outputs(piece).items()
    )
