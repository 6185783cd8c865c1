"""A check's result as text."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from ascend_sim.base.phrases import columns, count_of
from ascend_sim.checking.reports import trace_text
from ascend_sim.checking.reports.common import printable
from ascend_sim.checking.results import (
    DIFFERENT,
    EQUAL,
    UNDECIDED,
    CaseResult,
    Clue,
    Mismatch,
    OutputResult,
    ProfileChange,
    Report,
    Specimen,
)
from ascend_sim.numbers.describe import describe_code
from ascend_sim.numbers.formats import Format

_DETAILED_CASES = 5
_LISTED_CASES = 40
_LISTED_EXPLANATIONS = 4
_LEAST_CHANCE = 1e-30
_ENOUGH_FOR_A_CONDITION = 32
_FAR = ("-257+", "-17-256", "+17-256", "+257+")  # codes from the expected value
_VERDICTS = {EQUAL: "PASS", DIFFERENT: "FAIL", UNDECIDED: "UNDECIDED"}


def render(report: Report) -> str:
    lines = [*map(printable, _run_lines(report))] if report.is_trace else _set_lines(report)
    lines += [*_question_lines(report), *change_lines(report), *_cause_lines(report), *_clue_lines(report)]
    lines += map(printable, closure_lines(report))
    return "\n".join([*lines, verdict_line(report)])


def _run_lines(report: Report) -> Iterator[str]:
    for title, number, case in trace_text.openers(report):
        yield f"{title}: {case.name} ({case.op}), call {number:,} of {len(report.cases):,}"
        yield f"  {trace_text.outcome(case)}"
        if case.explanations is None:
            yield "  its cause was not looked for; add --explain"
        yield from case_lines(case)
        yield ""
    for case in [case for case in report.cases if case.charged_code == UNDECIDED and not case.errors][:1]:
        yield from case_lines(case)
    if report.cases:
        yield "calls:"
        yield from columns(
            (str(number), trace_text.standing(case), case.name, case.op, trace_text.outcome(case))
            for number, case in enumerate(report.cases, 1)
        )
    if apart := [case.name for case in report.cases if case.set_apart]:
        yield f"set apart, as a sound device may differ so: {_listed(apart)}"
    if skipped := trace_text.not_judged(report):
        yield "not judged:"
    for each in skipped:
        reason = each.reason.replace("\n", "\n      ")
        yield f"  {each.kind} ({each.count:,}): {'error: ' * each.undecided}{reason}"


def _set_lines(report: Report) -> list[str]:
    lines: list[str] = []
    for exit_code in (DIFFERENT, UNDECIDED):
        cases = [case for case in report.cases if case.charged_code == exit_code]
        for position, case in enumerate(cases[:_LISTED_CASES]):
            lines += case_lines(case, detailed=position < _DETAILED_CASES)
        if len(cases) > _LISTED_CASES:
            lines.append(f"... and {count_of(len(cases) - _LISTED_CASES, 'more such case')}")
    return lines


def change_lines(report: Report) -> Iterator[str]:
    """What differs from the release or the profile that wrote the set."""
    profile = report.profile
    if profile and profile.changes:
        use = "" if profile.applied else f"; the set's own was used, and --chip {profile.current} shows what changes"
        yield f"the set's profile, {profile.recorded}, differs from {profile.current}{use}:"
        yield from columns(_change_rows(profile.changes))
    if changed := report.changed_cases:
        same = profile and not (profile.applied and profile.changes)
        why = "under the same profile, so this release computes other bits" if same else "from the set's own results"
        yield f"{count_of(len(changed), 'case')} changed {why}: {_listed(changed)}"


def _change_rows(changes: Sequence[ProfileChange]) -> Iterator[tuple[str, str]]:
    """Differences that come by the dozen share a row: lists of types, statuses, and fields that an old set lacks."""
    grouped = defaultdict(list)
    for change in changes:
        text = "not recorded" if change.recorded is None else f"{change.recorded} -> {change.current or 'none'}"
        if change.recorded and change.recorded.startswith("["):
            grouped["other choices in"].append(change.field)
        elif change.recorded is None or change.field.endswith(".status"):
            grouped[text].append(change.field.removesuffix(".status"))
        else:
            yield change.field, text
    yield from ((text, _listed(list(dict.fromkeys(fields)))) for text, fields in grouped.items())


def _listed(names: Sequence[str]) -> str:
    more = f", and {len(names) - _LISTED_CASES:,} more" if len(names) > _LISTED_CASES else ""
    return ", ".join(names[:_LISTED_CASES]) + more


def _cause_lines(report: Report) -> Iterator[str]:
    sought = [case for case in report.cases if case.explanations is not None]
    if len(sought) > 1:
        rows = [(count_of(len(cause.cases), report.unit), cause.explanation.description) for cause in report.causes]
        unexplained = len(sought) - sum(len(cause.cases) for cause in report.causes)
        yield "causes:"
        yield from columns([*rows, *([(count_of(unexplained, report.unit), "no known cause")] if unexplained else [])])
    if report.repro:
        yield f"wrote {report.repro}: the first failure as a minimal set"


def closure_lines(report: Report) -> Iterator[str]:
    if report.closure is None:
        return
    for each in report.closure.waivers:
        use = f"waived {count_of(len(each.used_for), report.unit)}" if each.used_for else "covers nothing"
        yield f"the waiver of {each.covers} {use}: {each.reason}"
        yield from [f"  {_listed(each.used_for)}"] if each.used_for else []
    if report.closure.baseline is not None:
        yield f"against the baseline {report.closure.baseline}:"
        groups = report.changes | {"failed then, and not run now": list(report.closure.not_run)}
        yield from (f"  {kind} ({len(names):,}): {_listed(names)}" for kind, names in groups.items() if names)
        yield from [] if any(groups.values()) else ["  no failure then or now"]


def timing_lines(report: Report) -> Iterator[str]:
    """For an operator whose unexplained failures are many and far off, and mostly meet no condition."""
    unexplained = defaultdict(list)
    for case in report.cases:
        if case.explanations == [] and case.is_finding and not all(each.is_garbage for each in case.outputs):
            unexplained[case.op].append(case)
    for op, cases in unexplained.items():
        located = {name for clue in report.clues if clue.op == op and clue.is_condition for name in clue.cases}
        left = [case for case in cases if case.name not in located]
        count = sum(case.mismatches for case in left)
        spreads = [output.spread for case in left for output in case.outputs if output.spread]
        far = sum(number for spread in spreads for size, number in spread.distances.items() if size in _FAR)
        if count >= _ENOUGH_FOR_A_CONDITION and 2 * far > sum(case.mismatches for case in cases):
            yield (
                f"{count:,} mismatches in {count_of(len(left), report.unit)} of {op} fit no condition on data or "
                "lanes. That points to timing: run again with no stalls (+stall=0), and see whether they move or go"
            )


def _clue_lines(report: Report) -> Iterator[str]:
    yield from timing_lines(report)
    if report.clues:
        yield "clues:"
    for clue in report.clues:
        yield f"  {clue.where}  ({clue_scope(clue, report.unit)})"
        yield f"      {clue.description}"
        yield from _specimen_lines(clue.examples)


def _specimen_lines(specimens: Sequence[Specimen]) -> Iterator[str]:
    for each in specimens:
        yield printable(f"      {each.case}: {each.output}{list(each.index)}: expected {each.expected}, got {each.got}")
        yield from columns(each.values.items(), indent=" " * 10)
        yield from (" " * 10 + product for product in each.products)


def clue_scope(clue: Clue, unit: str) -> str:
    odds = "" if clue.chance is None else f"; by chance under {max(clue.chance, _LEAST_CHANCE):.0e}"
    return f"{clue.output} of {clue.op}, in {count_of(len(clue.cases), unit)}{odds}"


def _question_lines(report: Report) -> list[str]:
    counts = sum((Counter(output.questions) for output in report.outputs), Counter())
    if not counts:
        return []
    return [
        "open questions behind the unsettled mismatches (`show NAME` explains one; `probe` and `fit` answer them):",
        *columns((name, count_of(count, "mismatch", "mismatches")) for name, count in counts.most_common()),
    ]


def _split(outputs: Sequence[OutputResult]) -> str:
    settled, beyond = sum(o.settled_mismatches for o in outputs), sum(o.out_of_bounds for o in outputs)
    unknown = sum(output.unknown for output in outputs)
    unsettled = sum(output.mismatches for output in outputs) - settled - unknown
    where = "" if not unsettled else f", {beyond:,} of those out of bounds" if beyond else " and within bounds"
    if odd := sum(output.in_odd_lane for output in outputs):
        where += f", but {odd:,} in a lane that answers an open question in its own way"
    return (
        f"({settled:,} settled, {unsettled:,} unsettled{where}{f', {unknown:,} with x or z digits' if unknown else ''})"
    )


def verdict_line(report: Report) -> str:
    unit = report.unit
    parts = [f"{count_of(report.elements, 'element')} compared exactly in {count_of(len(report.cases), unit)}"]
    if unsettled := report.size - report.elements:
        parts.append(f"{unsettled:,} more checked only against bounds")
    parts.append(count_of(report.mismatches, "mismatch", "mismatches"))
    if differing := sum(case.mismatches > 0 for case in report.cases):
        parts[-1] += f" in {count_of(differing, unit)} {_split(report.outputs)}"
    if altered := len({file for case in report.cases for file in case.altered_files}):
        parts.append(f"{count_of(altered, 'file')} of the set altered")
    if left_out := [name for case in report.cases for name in case.not_compared]:
        parts.append(f"{' and '.join(left_out)} not compared")
    if undecided := sum(bool(case.errors) and not case.not_compared for case in report.cases):
        parts.append(f"{count_of(undecided, unit)} could not be compared")
    if vague := sum(case.charged_code == UNDECIDED and not case.errors for case in report.cases):
        parts.append(f"{count_of(vague, unit)} could not be judged")
    if report.waived:
        parts.append(f"{count_of(len(report.waived), f'failing {unit}')} waived")
    if report.closure and report.closure.baseline is not None:
        parts += [f"{len(names):,} {kind}" for kind, names in report.changes.items()]
    parts += trace_text.tally(report) if report.is_trace else []
    graded = f"; {grades(report)}" if any(output.settled_only for output in report.outputs) else ""
    excused = f"; no {unit} passed: every one is waived or known" * report.is_all_excused
    excused += ", and no better than a shuffle of its dump" * report.is_excused_garbage
    return f"{_VERDICTS[report.exit_code]}: {', '.join(parts)}{graded}{excused}"


def grades(result: Report | CaseResult | OutputResult) -> str:
    return f"{result.exact:,} exact, {result.bounded:,} bounded, {result.unjudged:,} unjudged"


def reasons_undecided(case: CaseResult) -> list[str]:
    return case.errors + [
        f"{output.name} cannot be judged ({grades(output)}): its bounds are so wide that a broken design could "
        f"lie within them. To get a verdict, answer {' and '.join(output.questions)} with `probe` and `fit` and "
        "check again with --chip, or use the data of `gen --settled`"
        for output in case.outputs
        if output.undecided and (case.excuse or not output.failures)
    ]


def case_lines(case: CaseResult, detailed: bool = True) -> Iterator[str]:
    for error in reasons_undecided(case):
        yield f"{case.name}: error: {error}"
    if not case.errors:
        for file in case.altered_files:
            yield f"{case.name}: {file} does not match its hash in the manifest"
    for output in case.outputs:
        if output.failures:
            yield f"{case.name} ({case.op}): {output.source}: {output_summary(output)}"
            if detailed:
                yield from output_details(output)
    if case.explanations is not None:
        yield from _explanation_lines(case, detailed)
    yield from (f"  clue: {clue.where}" for clue in case.clues)
    if detailed and case.specimens:
        yield "  no condition sets the wrong elements apart; some of them, with what went into them:"
        yield from _specimen_lines(case.specimens)


def _explanation_lines(case: CaseResult, detailed: bool) -> Iterator[str]:
    if not case.explanations:
        yield "  no known cause: no known bug, and no other answer to an open question, gives just these mismatches"
    for position, explanation in enumerate((case.explanations or [])[: _LISTED_EXPLANATIONS if detailed else 1]):
        note = f"; not a bug if the chip answers {explanation.question} that way" if explanation.question else ""
        if explanation.refuted_by:
            note = f"; probably by accident, since {explanation.refuted_by} does not have that bug"
        if position and explanation.complete:
            yield f"  they follow equally well from: {explanation.description}{note}"
            continue
        count = count_of(explanation.explained, "mismatch", "mismatches")
        share = f"{explanation.explained:,} of the {case.mismatches:,} mismatches"
        if explanation.complete:
            share = f"all {count}, and no others," if explanation.explained > 1 else "the mismatch, and no other,"
        yield f"  {share} follow{'s' * (explanation.explained == 1)} from: {explanation.description}{note}"
    if detailed and (others := [each.name for each in (case.explanations or [])[_LISTED_EXPLANATIONS:]]):
        yield f"  other causes that fit: {', '.join(others)}"
    if detailed and case.example and case.example.steps:
        rows = [
            (s.stage, s.expected, s.faulty if s.faulty != s.expected else "", s.meaning) for s in case.example.steps
        ]
        yield f"  {case.example.output}{list(case.example.mismatch.index)}, stage by stage:"
        yield from columns([("stage", "model", "with the cause", ""), *rows], indent="      ")
    if detailed and not any(explanation.complete for explanation in case.explanations or []):
        for output in case.outputs:
            yield from (f"      {output.name}: {line}" for line in (output.spread.pattern if output.spread else ()))


def output_summary(output: OutputResult) -> str:
    elements = count_of(output.size, "element")
    return f"{output.mismatches:,} of {elements} of {output.name} differ {_split([output])}"


def output_details(output: OutputResult) -> Iterator[str]:
    for mismatch in output.first:
        yield from _mismatch_lines(output.name, output.format, mismatch)
    if output.mismatches > len(output.first):
        yield f"  ... and {output.mismatches - len(output.first):,} more"


def _mismatch_lines(name: str, fmt: Format, mismatch: Mismatch) -> Iterator[str]:
    yield (
        f"  {name}{list(mismatch.index)}: expected {describe_code(mismatch.expected, fmt)}, "
        f"got {'x or z digits' if mismatch.unknown else describe_code(mismatch.got, fmt)}"
    )
    yield from (f"      {line}" for line in mismatch.inputs)
    if mismatch.questions:
        verdict = "within" if mismatch.within_bounds else "but outside"
        yield f"      unsettled by {', '.join(mismatch.questions)}; {verdict} the bounds {mismatch.bounds}"
