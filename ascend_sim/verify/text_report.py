"""A check's result as text."""

from collections.abc import Iterator

from ascend_sim.formats import Format
from ascend_sim.ops import describe_code
from ascend_sim.phrases import count_of
from ascend_sim.verify.results import DIFFERENT, EQUAL, UNDECIDED, CaseResult, Mismatch, OutputResult, Report

_DETAILED_CASES = 5
_LISTED_CASES = 40
_VERDICTS = {EQUAL: "PASS", DIFFERENT: "FAIL", UNDECIDED: "UNDECIDED"}


def report_text(report: Report) -> str:
    lines: list[str] = []
    for exit_code in (DIFFERENT, UNDECIDED):
        cases = [case for case in report.cases if case.exit_code == exit_code]
        for position, case in enumerate(cases[:_LISTED_CASES]):
            lines += case_lines(case, detailed=position < _DETAILED_CASES)
        if len(cases) > _LISTED_CASES:
            lines.append(f"... and {count_of(len(cases) - _LISTED_CASES, 'more such case')}")
    return "\n".join([*lines, verdict_line(report)])


def verdict_line(report: Report) -> str:
    parts = [
        f"{count_of(report.elements, 'element')} compared exactly in {count_of(len(report.cases), 'case')}",
        count_of(report.mismatches, "mismatch", "mismatches"),
    ]
    if differing := sum(case.mismatches > 0 for case in report.cases):
        parts[-1] += f" in {count_of(differing, 'case')}"
    if altered := sum(len(case.altered_files) for case in report.cases):
        parts.append(f"{count_of(altered, 'file')} of the set altered")
    if undecided := sum(bool(case.errors) for case in report.cases):
        parts.append(f"{count_of(undecided, 'case')} could not be compared")
    return f"{_VERDICTS[report.exit_code]}: {', '.join(parts)}"


def case_lines(case: CaseResult, detailed: bool = True) -> Iterator[str]:
    for error in case.errors:
        yield f"{case.name}: error: {error}"
    if not case.errors:
        for file in case.altered_files:
            yield f"{case.name}: {file} does not match its hash in the manifest"
    for output in case.outputs:
        if output.mismatches:
            yield f"{case.name} ({case.op}): {output_summary(output)} in {output.source}"
            if detailed:
                yield from output_details(output)


def output_summary(output: OutputResult) -> str:
    return f"{output.mismatches:,} of {count_of(output.elements, 'element')} of {output.name} differ"


def output_details(output: OutputResult) -> Iterator[str]:
    for mismatch in output.first:
        yield from _mismatch_lines(output.name, output.format, mismatch)
    if output.mismatches > len(output.first):
        yield f"  ... and {output.mismatches - len(output.first):,} more"


def _mismatch_lines(name: str, fmt: Format, mismatch: Mismatch) -> Iterator[str]:
    yield (
        f"  {name}{list(mismatch.index)}: expected {describe_code(mismatch.expected, fmt)}, "
        f"got {describe_code(mismatch.got, fmt)}"
    )
    yield from (f"      {line}" for line in mismatch.inputs)
