"""What a report on a whole run says of its calls. The text and the page share it."""

from collections.abc import Iterator

from ascend_sim.base.phrases import count_of
from ascend_sim.checking.reports.common import case_verdict
from ascend_sim.checking.results import CaseResult, NotJudged, Report


def standing(case: CaseResult) -> str:
    return case.excuse or ("set apart" if case.set_apart else case_verdict(case))


def outcome(case: CaseResult) -> str:
    """One call in a few words."""
    if case.errors:
        return "; ".join(case.errors)
    if not case.mismatches:
        return f"{count_of(case.size, 'element')} equal"
    parts = [f"{case.mismatches:,} of {count_of(case.size, 'element')} differ"]
    if verdict := {"pass": "all within bounds", "undecided": "the bounds are too wide"}.get(case_verdict(case)):
        parts.append(verdict)
    parts += [case.set_apart] if case.set_apart else []
    for best in (case.explanations or [])[:1]:
        parts.append(f"{'cause' if best.complete else 'cause of some'}: {best.description}")
    return "; ".join([*parts, *(["no known cause"] if case.explanations == [] and case.is_finding else [])])


def openers(report: Report) -> Iterator[tuple[str, int, CaseResult]]:
    """The calls to look at first, each with its title and its number."""
    failure, finding = report.first_failure, report.first_finding
    for number, case in enumerate(report.cases, 1):
        if case is failure or case is finding:
            yield "first failing call" if case is failure else "first finding", number, case


def not_judged(report: Report) -> list[NotJudged]:
    """What keeps the run from passing comes first."""
    return sorted(report.not_judged or (), key=lambda each: not each.undecided)


def tally(report: Report) -> list[str]:
    """For the verdict's line."""
    findings, apart = sum(c.is_finding for c in report.cases), sum(bool(c.set_apart) for c in report.cases)
    parts = [f"{count_of(findings, 'finding')} and {apart:,} set apart"] if apart else []
    if not report.cases:
        parts.append("no modelled call was judged")
    if skipped := sum(each.count for each in not_judged(report)):
        parts.append(f"{skipped:,} not judged")
    if owed := sum(each.count for each in not_judged(report) if each.undecided):
        parts[-1] += f" ({owed:,} of which should have been)"
    return parts
