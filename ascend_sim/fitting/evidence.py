"""Showing why nothing fits: elements with their inputs, the device's result and each candidate's."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ascend_sim.base.phrases import count_of, first_of
from ascend_sim.calls.call import Call, Tensors
from ascend_sim.calls.settling import masks
from ascend_sim.checking.compare import compare_output
from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.accumulate.model import sum_floats
from ascend_sim.datapath.stages import tracing
from ascend_sim.fitting.findings import answer_lines
from ascend_sim.fitting.observations import Observation
from ascend_sim.fitting.samples import Answers, Sample, answered, whole_of
from ascend_sim.fitting.tables import Outcomes
from ascend_sim.numbers.boxes import Index
from ascend_sim.numbers.describe import describe_code
from ascend_sim.numbers.rounding import quietly
from ascend_sim.vectors.tensor_file import Dump

_SHOWN_ELEMENTS = 4
_SHOWN_RESULTS = 6
_SHOWN_CANDIDATES = 3
_SHOWN_PRODUCTS = 6
_RANKING_PRODUCTS = 1 << 28


def refutation(outcomes: Outcomes) -> list[str]:
    """A few elements that between them rule out each combination of answers that does not give the sample."""
    sample, lines = outcomes.sample, []
    results = {_label(dict(zip(outcomes.questions, row, strict=True))): each for row, each in outcomes.results.items()}
    standing = [label for label, result in results.items() if not sample.is_given_by(result)]
    if fitting := [label for label in results if label not in standing]:
        lines.append(f"{sample.case.name} fits {first_of(fitting, _SHOWN_CANDIDATES)}, which other dumps rule out")
    for _ in range(_SHOWN_ELEMENTS):
        if not standing:
            return lines
        counts = {y: np.sum([sample.wrong(y, results[label][y]) for label in standing], axis=0) for y in sample.got}
        output = max(counts, key=lambda name: counts[name].max(initial=0))
        flat = int(counts[output].argmax())
        lines += _element_lines(sample, output, flat, results)
        standing = [label for label in standing if results[label][output].flat[flat] == sample.got[output].flat[flat]]
    return [*lines, f"other elements rule out the remaining {len(standing):,}"] if standing else lines


def nearest(samples: Sequence[Sample], chip: Chip, tried: Sequence[Answers]) -> list[str]:
    """Which of these answers gives the most outputs, how many of the whole cases' that is, and the first it misses."""
    tried = list({tuple(answers.items()): answers for answers in tried}.values())
    is_quick = len(tried) * sum(sample.call.work for sample in samples) <= _RANKING_PRODUCTS
    parts = [sample if is_quick else sample.growing[:2][-1] for sample in samples]

    def missed(answers: Answers) -> int:
        candidate = answered(chip, answers)
        return sum(int(part.wrong(y, codes).sum()) for part in parts for y, codes in part.predicted(candidate).items())

    best, cases = min(tried, key=missed), dict.fromkeys(sample.case for sample in samples)
    wrong, first = 0, []
    for case in cases:
        whole = whole_of(case)
        for output, codes in case.predicted(answered(chip, best)).items():
            places = np.flatnonzero(whole.wrong(output, codes))
            if len(places) and not wrong:
                first = list(_element_lines(whole, output, int(places[0]), {"the nearest": {output: codes}}))
            wrong += len(places)
    total = sum(case.elements for case in cases)
    count = f"it reproduces {total - wrong:,} of {count_of(total, 'output')} in {count_of(len(cases), 'case')}"
    name = _label(best) if best else "any reading"
    return [f"nearest: {name}", f"{count}; the first that it does not:" if first else count, *first]


def beyond_bounds(case: Observation) -> bool:
    """Whether some element is one that no combination of readings could give."""
    return _is_beyond(case.call, case.predicted(case.call.chip), case.got)


def is_beyond_bounds(sample: Sample) -> bool:
    return _is_beyond(sample.call, sample.predicted(sample.call.chip), sample.got)


def _is_beyond(call: Call[Any], expected: Tensors, got: Tensors) -> bool:
    return any(compare_output(call, y, expected[y], Dump(got[y]), "", settled_only=True).failures for y in got)


def _label(answers: Answers) -> str:
    named = [
        ", ".join(answer_lines(answer)) if len(answers) == 1 or not isinstance(answer, str) else f"{name} = {answer}"
        for name, answer in answers.items()
    ]
    return " with ".join(named) or "every reading"


def _element_lines(sample: Sample, output: str, flat: int, results: dict[str, Tensors]) -> Iterator[str]:
    yield from _heading(sample.case, output, sample.index_in_case(output, flat))
    by_code = defaultdict(list)
    for label, result in results.items():
        by_code[int(result[output].flat[flat])].append(label)
    fmt = sample.call.outputs[output].format
    for code, labels in list(by_code.items())[:_SHOWN_RESULTS]:
        yield f"    {describe_code(code, fmt)} under {first_of(labels, _SHOWN_CANDIDATES)}"
    if len(by_code) > _SHOWN_RESULTS:
        yield f"    and {count_of(len(by_code) - _SHOWN_RESULTS, 'other result')}"


def _heading(case: Observation, output: str, index: Index) -> Iterator[str]:
    call, piece = case.call, case.call.isolate(output, index)
    within = tuple(at - cut.start for at, cut in zip(index, piece.boxes[output], strict=True))
    settled = "" if masks(piece.call, case.backend)[output].open[within] else ", a settled element"
    yield f"{case.name}: {output}{list(index)}{settled}"
    yield from (f"    {line}" for line in _terms(piece.call) or call.op.describe_inputs(call, output, index))
    yield f"    the device gave {describe_code(int(case.got[output][index]), call.outputs[output].format)}"


@quietly
def _terms(call: Call[Any]) -> list[str]:
    """Those of a call that is one float sum. Most probes of a sum are sparse, so their first lanes would say little."""
    with tracing() as steps:
        call.at_once()
    sums = [step.arguments for step in steps if step.is_run_of(sum_floats)]
    if len(sums) != 1 or sums[0][0].size != 1:
        return []
    start, matrices, tile, _ = sums[0]
    a, b = (operand.ravel() for operand in matrices.fetch(tile, slice(0, len(matrices.k))))
    lanes = np.flatnonzero((a != 0) & (b != 0) | ~np.isfinite(a) | ~np.isfinite(b))
    shown = ", ".join(f"k = {matrices.k[k]}: {a[k]:.9g} x {b[k]:.9g}" for k in lanes[:_SHOWN_PRODUCTS]) or "none"
    more = f", ... ({len(lanes):,} in all)" if len(lanes) > _SHOWN_PRODUCTS else ""
    bias = [] if matrices.bias is None else [f"bias = {start.item():.10g}"]
    return [*bias, f"products that are not zero: {shown}{more}"]
