"""A check's result as JUnit XML, with one testcase for each case. Times are 0, so equal results give equal files."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ascend_sim.base.phrases import count_of
from ascend_sim.checking.reports.common import case_verdict, printable
from ascend_sim.checking.reports.text_report import (
    case_lines,
    closure_lines,
    grades,
    output_summary,
    reasons_undecided,
    verdict_line,
)
from ascend_sim.checking.results import UNDECIDED, CaseResult, NotJudged, Report

_SUITE = "ascend-sim"
_NOTHING_COMPARED = "no element was compared exactly"


def render(report: Report) -> str:
    is_empty = not report.size
    testcases = [_testcase(case, is_empty, report.is_trace) for case in report.cases or [_no_case()]]
    testcases += map(_not_judged, report.not_judged or ())
    totals = {"name": _SUITE, "tests": str(len(testcases))}
    for total, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        totals[total] = str(sum(testcase.find(tag) is not None for testcase in testcases))
    # Jenkins' schema allows `skipped` on a suite only.
    root = Element("testsuites", {key: value for key, value in totals.items() if key != "skipped"}, time="0")
    suite = SubElement(root, "testsuite", totals, time="0")
    properties = SubElement(suite, "properties")
    counts = {"elements": report.elements, "mismatches": report.mismatches}
    if report.closure:
        counts |= {"waived": len(report.waived), "known": len(report.changes["known"])}
    for name, value in counts.items():
        SubElement(properties, "property", name=name, value=str(value))
    suite.extend(testcases)
    SubElement(suite, "system-out").text = printable("\n".join([*closure_lines(report), verdict_line(report)]))
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _no_case() -> CaseResult:
    """CI servers show a suite with no testcase as green."""
    return CaseResult("check", "check", errors=["there is no case to check"])


def _not_judged(calls: NotJudged) -> Element:
    testcase = Element("testcase", classname=f"{_SUITE}.not_judged", name=printable(calls.kind), time="0")
    message = printable(f"{calls.count:,} not judged: {calls.reason}")
    tag, attributes = ("error", {"type": "NotCompared"}) if calls.undecided else ("skipped", {})
    SubElement(testcase, tag, attributes, message=message).text = message
    return testcase


def _testcase(case: CaseResult, report_is_empty: bool, is_call: bool) -> Element:
    testcase = Element("testcase", classname=printable(f"{_SUITE}.{case.op}"), name=printable(case.name), time="0")
    match "undecided" if case.charged_code == UNDECIDED else case_verdict(case):
        case "fail" if case.excuse:
            excuse = f"waived: {case.waived}" if case.waived else "known: it fails just as in the baseline"
            _add_result(testcase, "skipped", f"{excuse}; {_failure_message(case)}", case)
        case "undecided":
            _add_result(testcase, "error", "; ".join(reasons_undecided(case)), case, type="NotCompared")
        case "fail" if is_call and case.set_apart:
            _add_result(testcase, "failure", f"{case.set_apart}; {_failure_message(case)}", case, type="OpenQuestion")
        case "fail":
            kind = "Mismatch" if any(output.failures for output in case.outputs) else "AlteredFile"
            _add_result(testcase, "failure", _failure_message(case), case, type=kind)
        case "skipped" if report_is_empty:
            _add_result(testcase, "error", _NOTHING_COMPARED, case, type="NotCompared")
        case "skipped":
            _add_result(testcase, "skipped", _NOTHING_COMPARED, case)
    left_out = "".join(f", {name} not compared" for name in case.not_compared)
    if any(output.settled_only for output in case.outputs):
        left_out += f"; {grades(case)}"
    SubElement(testcase, "system-out").text = f"{count_of(case.elements, 'element')} compared exactly{left_out}"
    if case.warnings:
        SubElement(testcase, "system-err").text = printable("\n".join(case.warnings))
    return testcase


def _add_result(testcase: Element, tag: str, message: str, case: CaseResult, **attributes: str) -> None:
    result = SubElement(testcase, tag, {"message": printable(message), **attributes})
    # GitLab shows the text and not the message.
    result.text = printable("\n".join([message, *case_lines(case)]))


def _failure_message(case: CaseResult) -> str:
    parts = [output_summary(output) for output in case.outputs if output.failures]
    parts += [f"{file} does not match its hash in the manifest" for file in case.altered_files]
    for best in (case.explanations or [])[:1]:
        share = "explained" if best.complete else f"{best.explained:,} explained"
        parts += [] if best.refuted_by else [f"{share} by: {best.description}"]
    parts += [f"clue: {clue.where}" for clue in case.clues]
    return "; ".join(parts)
