"""Comparing two tensors of codes, bit for bit."""

from typing import Any

import numpy as np

from ascend_sim.dtypes import Array
from ascend_sim.ops import Call
from ascend_sim.vectors.chunks import flat_span, spans
from ascend_sim.verify.results import Mismatch, OutputResult

DETAILED_MISMATCHES = 5


def compare_output(call: Call[Any], name: str, expected: Array, got: Array, source: str) -> OutputResult:
    count = 0
    first: list[int] = []
    for start, stop in spans(expected.size):
        wrong = flat_span(expected, start, stop) != flat_span(got, start, stop)
        count += int(np.count_nonzero(wrong))
        if count > len(first) and len(first) < DETAILED_MISMATCHES:
            first += (np.flatnonzero(wrong)[: DETAILED_MISMATCHES - len(first)] + start).tolist()
    indices = [tuple(int(i) for i in np.unravel_index(flat, expected.shape)) for flat in first]
    details = tuple(
        Mismatch(index, int(expected[index]), int(got[index]), tuple(call.op.describe_inputs(call, name, index)))
        for index in indices
    )
    return OutputResult(name, *call.outputs[name], source, expected.size, count, details)
