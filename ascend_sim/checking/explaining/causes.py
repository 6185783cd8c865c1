"""From all cases' explanations and evidence to the likeliest causes, and to the clues."""

from collections import Counter
from collections.abc import Sequence

from ascend_sim.checking.explaining.leads import Lead
from ascend_sim.checking.locating.pooling import pool
from ascend_sim.checking.results import CaseResult

__all__ = ["Lead", "rank"]


def rank(checked: Sequence[tuple[CaseResult, list[Lead]]]) -> None:
    """Pools the cases' evidence. Of the causes that explain a case equally well, the most widespread comes first."""
    pool(checked)
    leads_by_case = [(result, leads) for result, leads in checked if result.explanations is not None]
    support = Counter(lead.explanation.name for _, leads in leads_by_case for lead in leads)
    for result, leads in leads_by_case:
        leads.sort(
            key=lambda x: (bool(x.explanation.refuted_by), -x.explanation.explained, -support[x.explanation.name])
        )
        result.explanations = [lead.explanation for lead in leads]
        result.example = leads[0].example if leads else None
