"""The fault simulator, against one that evaluates every gate for every fault."""

import numpy as np
import pytest

from ascend_sim.numbers.formats import E4M3
from ascend_sim.numbers.values import decode
from tests.benchmarks.gates.cube import lane_netlist
from tests.tools import require_tool

GATES = [
    *(lambda a, b, s: a & False, lambda a, b, s: a | True, lambda a, b, s: ~a),
    *(lambda a, b, s: a & b, lambda a, b, s: ~(a & b), lambda a, b, s: a | b, lambda a, b, s: ~(a | b)),
    *(lambda a, b, s: a ^ b, lambda a, b, s: a == b, lambda a, b, s: a & ~b, lambda a, b, s: a | ~b),
    lambda a, b, s: np.where(s, b, a),
]


def outputs(netlist, inputs, fault=(-1, -1, 0)):
    values, stuck = [], np.full(inputs.shape[1], bool(fault[2]))
    for n, (kind, *pins) in enumerate(netlist.nets[:, :4].tolist()):
        if (n, -1) == tuple(fault[:2]):
            values.append(stuck)
        elif n < len(inputs):
            values.append(inputs[n])
        else:
            values.append(
                GATES[kind](*(stuck if (n, at) == tuple(fault[:2]) else values[net] for at, net in enumerate(pins)))
            )
    return np.array(values)[netlist.outputs]


def test_it_finds_the_first_vector_that_shows_each_fault_and_refuses_wrong_gates(tmp_path):
    require_tool("yosys")
    netlist, (a, b) = lane_netlist(tmp_path, E4M3), np.random.default_rng(0).integers(0, 0x7F, (2, 600), np.uint8)
    a[:530] = a[0]  # so that some faults last into the second block
    vectors = {"a": a, "b": b, "y": (decode(a, E4M3) * decode(b, E4M3)).astype(np.float32).view(np.uint32)}
    inputs = np.array([vectors[name] >> bit & 1 for name in netlist.ports for bit in range(8)], bool)
    good = outputs(netlist, inputs)
    shows = np.array([(outputs(netlist, inputs, fault) != good).any(axis=0) for fault in netlist.faults[::3].tolist()])
    first = netlist.first_to_show(vectors)[::3]
    assert first.tolist() == np.where(shows.any(axis=1), shows.argmax(axis=1), -1).tolist()
    assert (first.min(), first.max() // 512) == (-1, 1)
    vectors["y"][599] ^= 1
    with pytest.raises(AssertionError, match="the gates do not give"):
        netlist.first_to_show(vectors)
