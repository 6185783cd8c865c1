"""From a failing case to its explanations, and from all cases' to the likeliest."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ascend_sim.calls.call import Call, Tensors
from ascend_sim.calls.fault import Fault
from ascend_sim.checking.explaining.search import Place, Search
from ascend_sim.checking.explaining.trace import trace
from ascend_sim.checking.faults.trial import Bench
from ascend_sim.checking.results import CaseResult, Example, Explanation, Mismatch


@dataclass(frozen=True)
class Lead:
    """An explanation, with what it takes to show it. It holds no tensor."""

    explanation: Explanation
    fault: Fault | None  # None after a journey from a worker, as a fault does not pickle
    place: Place
    example: Example


def leads_for(call: Call[Any], expected: Tensors, got: Tensors, judged: Tensors) -> list[Lead]:
    """With a complete explanation, partial ones are left out."""
    search, leads = Search(Bench(call, expected), got, judged), []
    outcomes = search.outcomes()
    for outcome in [each for each in outcomes if each.explained == search.mismatches] or outcomes:
        assert outcome.first is not None
        name, index = outcome.first
        inputs = tuple(call.op.describe_inputs(call, name, index))
        mismatch = Mismatch(index, int(expected[name][index]), int(got[name][index]), inputs)
        example = Example(name, mismatch, trace(outcome.trial, name, index))
        leads.append(Lead(search.explanation(outcome), outcome.trial.fault, outcome.first, example))
    return leads


def rank(leads_by_case: Sequence[tuple[CaseResult, list[Lead]]]) -> None:
    """Of those that explain a case equally well, the one that explains the most other cases comes first."""
    support = Counter(lead.explanation.name for _, leads in leads_by_case for lead in leads)
    for result, leads in leads_by_case:
        leads.sort(key=lambda lead: (-lead.explanation.explained, -support[lead.explanation.name]))
        result.explanations = [lead.explanation for lead in leads]
        result.example = leads[0].example if leads else None
