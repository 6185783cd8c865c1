"""A check's result as JSON. Codes are hex strings, as many parsers round a 64-bit number."""

import json
import re
from dataclasses import asdict
from typing import Any

from ascend_sim.checking.reports.common import VERDICTS, case_verdict, output_named
from ascend_sim.checking.reports.text_report import verdict_line
from ascend_sim.checking.results import CaseResult, Mismatch, OutputResult, Report
from ascend_sim.numbers.describe import value_text
from ascend_sim.numbers.formats import Format

_Object = dict[str, Any]
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def render(report: Report) -> str:
    document = {
        "verdict": VERDICTS[report.exit_code],
        "exit_code": report.exit_code,
        "summary": verdict_line(report),
        **_counts(report),
        "first_failure": case.name if (case := report.first_failure) else None,
        "first_finding": case.name if (case := report.first_finding) else None,
        "findings": [each.name for each in report.cases if each.is_finding],
        "set_apart": [each.name for each in report.cases if each.set_apart],
        "not_judged": [asdict(each) for each in report.not_judged or ()],
        "causes": [
            {
                "name": cause.explanation.name,
                "description": cause.explanation.description,
                "question": cause.explanation.question,
                "mismatches": cause.mismatches,
                "cases": cause.cases,
            }
            for cause in report.causes
        ],
        "clues": [asdict(clue) for clue in report.clues],
        "waived": [each.name for each in report.waived],
        "waivers": [asdict(each) for each in (report.closure.waivers if report.closure else ())],
        "unused_waivers": [each.covers for each in report.unused_waivers],
        "baseline": _baseline(report),
        "profile": asdict(report.profile) if report.profile else None,
        "changed_cases": report.changed_cases,
        "cases": [_case(each) for each in report.cases],
    }
    # A file name that is not UTF-8 holds lone surrogates. Strict parsers refuse their escapes, so they are spelt out.
    text = json.dumps(document, indent=2, ensure_ascii=False)
    return _SURROGATE.sub(lambda found: rf"\\u{ord(found[0]):04x}", text) + "\n"


def _baseline(report: Report) -> _Object | None:
    if report.closure is None or report.closure.baseline is None:
        return None
    return {"path": report.closure.baseline, **report.changes, "not_run": report.closure.not_run}


def _counts(result: Report | CaseResult | OutputResult) -> _Object:
    return {
        "elements": result.elements,
        "mismatches": result.mismatches,
        "settled_mismatches": result.settled_mismatches,
        "exact": result.exact,
        "bounded": result.bounded,
        "unjudged": result.unjudged,
    }


def _case(case: CaseResult) -> _Object:
    return {
        "name": case.name,
        "op": case.op,
        "verdict": case_verdict(case),
        "set_apart": case.set_apart,
        "waived": case.waived,
        "baseline": case.baseline,
        **_counts(case),
        "errors": case.errors,
        "not_compared": case.not_compared,
        "warnings": case.warnings,
        "altered_files": case.altered_files,
        "explanations_sought": case.explanations is not None,
        "explanations": [asdict(explanation) for explanation in case.explanations or []],
        "example": _example(case),
        "clues": [asdict(clue) for clue in case.clues],
        "specimens": [asdict(each) for each in case.specimens],
        "outputs": [_output(output) for output in case.outputs],
    }


def _example(case: CaseResult) -> _Object | None:
    if (example := case.example) is None:
        return None
    return {
        "output": example.output,
        **_mismatch(example.mismatch, output_named(case, example.output).format),
        "steps": [asdict(step) for step in example.steps],
    }


def _output(output: OutputResult) -> _Object:
    return {
        "name": output.name,
        "dtype": output.format.name,
        "shape": output.shape,
        "source": output.source,
        **_counts(output),
        "unknown": output.unknown,
        "out_of_bounds": output.out_of_bounds,
        "digest": output.digest,
        "in_odd_lane": output.in_odd_lane,
        "undecided": output.undecided,
        "settled_only": output.settled_only,
        "questions": output.questions,
        "first": [_mismatch(mismatch, output.format) for mismatch in output.first],
        "distances": output.spread.distances if output.spread else {},
        "pattern": output.spread.pattern if output.spread else [],
    }


def _mismatch(mismatch: Mismatch, fmt: Format) -> _Object:
    return asdict(mismatch) | {
        "expected": fmt.hex(mismatch.expected),
        "got": "x" if mismatch.unknown else fmt.hex(mismatch.got),
        "expected_value": value_text(mismatch.expected, fmt),
        "got_value": "unknown" if mismatch.unknown else value_text(mismatch.got, fmt),
    }
