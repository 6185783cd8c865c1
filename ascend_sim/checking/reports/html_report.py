"""A check's result as one HTML page that needs no script and no other file."""

import functools
import math
from collections import Counter
from importlib.resources import files

import jinja2

from ascend_sim.base.phrases import count_of
from ascend_sim.checking.reports import charts, trace_text
from ascend_sim.checking.reports.common import VERDICTS, case_verdict, output_named, printable
from ascend_sim.checking.reports.text_report import (
    change_lines,
    closure_lines,
    clue_scope,
    output_summary,
    reasons_undecided,
    timing_lines,
    verdict_line,
)
from ascend_sim.checking.results import CaseResult, Report

DETAILED_CASES = 6
DETAILED_CALLS = 100  # of a trace, which shows one at a time


def render(report: Report) -> str:
    failing = [case for case in report.cases if case.altered_files or any(o.failures for o in case.outputs)]
    failing.sort(key=lambda case: bool(case.excuse))
    detailed = _representatives(failing, DETAILED_CALLS if report.is_trace else DETAILED_CASES)
    openers = list(trace_text.openers(report)) if report.is_trace else []
    detailed |= {case.name for _, _, case in openers}
    linked = report.cases if report.is_trace else failing
    anchors = {case.name: f"case-{number}" for number, case in enumerate(linked, 1)}
    by_operator: dict[str, Counter[str]] = {}
    for case in report.cases:
        by_operator.setdefault(case.op, Counter())[
            _tone(case) if report.is_trace or case.excuse else case_verdict(case)
        ] += 1
    return _template().render(
        report=report,
        verdict=VERDICTS[report.exit_code],
        changes=list(change_lines(report)),
        closure=list(closure_lines(report)),
        summary=verdict_line(report).partition(": ")[2],
        by_operator=by_operator,
        anchors=anchors,
        openers=openers,
        has_card=detailed,
        detailed=[case for case in failing if case.name in detailed],
        listed=[case for case in failing if case.name not in detailed],
        unexplained={case.name: count for case in failing if (count := _unexplained(case))},
        explanations_sought=any(case.explanations is not None for case in report.cases),
        questions=sum((Counter(output.questions) for output in report.outputs), Counter[str]()).most_common(),
    )


def _tone(case: CaseResult) -> str:
    return "apart" if case.set_apart or case.excuse else case_verdict(case)


def _unexplained(case: CaseResult) -> int:
    """The mismatches that the best explanation leaves, if one was sought."""
    if case.explanations is None:
        return 0
    return case.mismatches - sum(best.explained for best in case.explanations[:1] if not best.refuted_by)


def _representatives(failing: list[CaseResult], most: int) -> set[str]:
    """The cases to show in detail: the first of each cause, so that one bug does not hide the others, then the next."""
    first_by_cause: dict[tuple[str, str], str] = {}
    for case in failing:
        if case.explanations:
            first_by_cause.setdefault(("cause", case.explanations[0].description), case.name)
        elif case.mismatches:
            first_by_cause.setdefault(("operator", case.op), case.name)
    names = dict.fromkeys([*first_by_cause.values(), *(case.name for case in failing)])
    return set(list(names)[:most])


def _visible(value: object) -> object:
    """Runs before escaping. What a macro gives is markup, whose parts have been through here."""
    return printable(value) if isinstance(value, str) and not hasattr(value, "__html__") else value


@functools.cache
def _template() -> jinja2.Template:
    folder = files("ascend_sim.checking.reports")
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (folder / name).read_text(encoding="utf-8")),
        autoescape=True,
        finalize=_visible,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["grouped"] = "{:,}".format
    environment.globals.update(
        charts=charts,
        clue_scope=clue_scope,
        count_of=count_of,
        output_named=output_named,
        output_summary=output_summary,
        prod=math.prod,
        reasons_undecided=reasons_undecided,
        timing_lines=timing_lines,
        tone=_tone,
        trace_text=trace_text,
    )
    return environment.get_template("report.html")
