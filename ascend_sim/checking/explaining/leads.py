"""From a failing case to its explanations."""

from dataclasses import dataclass

from ascend_sim.calls.fault import Fault
from ascend_sim.checking.explaining.search import Place, Search
from ascend_sim.checking.explaining.trace import trace
from ascend_sim.checking.results import Example, Explanation, Mismatch


@dataclass(frozen=True)
class Lead:
    """An explanation, with what it takes to show it. It holds no tensor."""

    explanation: Explanation
    fault: Fault | None  # None after a journey from a worker, as a fault does not pickle
    place: Place
    example: Example


def leads_for(search: Search) -> list[Lead]:
    """With a complete explanation, partial ones are left out."""
    call, expected, got, leads = search.bench.call, search.bench.expected, search.got, []
    outcomes = search.outcomes()
    for outcome in [each for each in outcomes if each.explained == search.mismatches] or outcomes:
        assert outcome.first is not None
        name, index = outcome.first
        inputs = tuple(call.op.describe_inputs(call, name, index))
        mismatch = Mismatch(index, int(expected[name][index]), int(got[name][index]), inputs)
        example = Example(name, mismatch, trace(outcome.trial, name, index))
        leads.append(Lead(search.explanation(outcome), outcome.trial.fault, outcome.first, example))
    return leads
