"""What the report formats share."""

from ascend_sim.checking.results import DIFFERENT, EQUAL, UNDECIDED, CaseResult, OutputResult

VERDICTS = {EQUAL: "pass", DIFFERENT: "fail", UNDECIDED: "undecided"}


def case_verdict(case: CaseResult) -> str:
    """A case with no fault and no element is "skipped": it does not fail a check, nor is it a pass."""
    return "skipped" if case.exit_code == EQUAL and not case.size else VERDICTS[case.exit_code]


def output_named(case: CaseResult, name: str) -> OutputResult:
    return next(output for output in case.outputs if output.name == name)


def printable(text: str) -> str:
    """Spells out, as Python's escapes, what a file name may hold but XML may not or a reader would not see."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in "\n\t" else c.encode("unicode_escape").decode() for c in text)
