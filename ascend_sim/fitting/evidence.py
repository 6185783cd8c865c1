"""Showing why nothing fits: elements with their inputs, the device's result and each candidate's."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ascend_sim.base.phrases import count_of
from ascend_sim.calls.call import Call
from ascend_sim.calls.settling import masks
from ascend_sim.checking.compare import compare_output
from ascend_sim.fitting.observations import Observation
from ascend_sim.numbers.boxes import Index
from ascend_sim.numbers.describe import describe_code, values
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.values import decode
from ascend_sim.operators.mmad.operator import MMAD
from ascend_sim.vectors.tensor_file import Dump

_SHOWN_ELEMENTS = 4
_SHOWN_RESULTS = 6
_SHOWN_PRODUCTS = 6


class Trial(NamedTuple):
    """What each candidate gives for the rows of one output from `first_row` on."""

    observation: Observation
    output: str
    predictions: Mapping[str, Array]
    any_nan: bool = False  # whether every NaN counts as the same result
    first_row: int = 0

    def wrong(self, candidate: str) -> Array:
        predicted = self.predictions[candidate]
        got = self.observation.got[self.output][self.first_row : self.first_row + len(predicted)]
        if not self.any_nan:
            return predicted != got
        fmt = self.observation.call.outputs[self.output].format
        return (predicted != got) & ~(np.isnan(decode(predicted, fmt)) & np.isnan(decode(got, fmt)))


def refutation(trials: Sequence[Trial]) -> list[str]:
    """A few elements that between them rule out every candidate, each of which must be wrong in some trial."""
    lines: list[str] = []
    standing = list(trials[0].predictions)
    for _ in range(_SHOWN_ELEMENTS):
        counts = [np.sum([trial.wrong(candidate) for candidate in standing], axis=0) for trial in trials]
        trial, count = max(zip(trials, counts, strict=True), key=lambda pair: pair[1].max())
        index = tuple(map(int, np.unravel_index(count.argmax(), count.shape)))
        lines += _element_lines(trial, index)
        standing = [candidate for candidate in standing if not trial.wrong(candidate)[index]]
        if not standing:
            return lines
    return [*lines, f"other elements rule out the remaining {len(standing):,}"]


def beyond_bounds(observation: Observation) -> list[str]:
    """The elements that no combination of readings could give; nothing if there is none."""
    call, lines = observation.call, []
    for name, expected in observation.predicted(call.chip).items():
        result = compare_output(call, name, expected, Dump(observation.got[name]), "", settled_only=True)
        if result.failures:
            lines.append(f"{observation.probe.name}: {count_of(result.failures, 'element')} of {name} out of bounds")
            first = result.first[0]
            lines += _heading(observation, name, first.index)
            lines.append(f"    the readings allow {first.bounds or describe_code(first.expected, result.format)}")
    return lines


def _element_lines(trial: Trial, index: Index) -> Iterator[str]:
    yield from _heading(trial.observation, trial.output, (trial.first_row + index[0], *index[1:]))
    by_code = defaultdict(list)
    for candidate, predicted in trial.predictions.items():
        by_code[int(predicted[index])].append(candidate)
    fmt = trial.observation.call.outputs[trial.output].format
    for code, candidates in list(by_code.items())[:_SHOWN_RESULTS]:
        shown = 1 if trial.observation.probe.sight else len(candidates)
        more = f", and {len(candidates) - shown:,} more" if len(candidates) > shown else ""
        yield f"    {describe_code(code, fmt)} under {' | '.join(candidates[:shown])}{more}"
    if len(by_code) > _SHOWN_RESULTS:
        yield f"    and {count_of(len(by_code) - _SHOWN_RESULTS, 'other result')}"


def _heading(observation: Observation, output: str, index: Index) -> Iterator[str]:
    call = observation.call
    settled = "" if masks(call, observation.backend)[output].open[index] else ", a settled element"
    yield f"{observation.probe.name}: {output}{list(index)}{settled}"
    inputs = _terms(call, index) if call.op is MMAD else call.op.describe_inputs(call, output, index)
    yield from (f"    {line}" for line in inputs)
    yield f"    the device gave {describe_code(int(observation.got[output][index]), call.outputs[output].format)}"


def _terms(call: Call[Any], index: Index) -> list[str]:
    """Most probes of a sum are sparse, so their first lanes would say little."""
    a, b = values(call.inputs["a"][index[0]]), values(call.inputs["b"][:, index[1]])
    lanes = np.flatnonzero((a != 0) & (b != 0) | ~np.isfinite(a) | ~np.isfinite(b))
    shown = ", ".join(f"k = {k}: {a[k]:.9g} x {b[k]:.9g}" for k in lanes[:_SHOWN_PRODUCTS]) or "none"
    more = f", ... ({len(lanes)} in all)" if len(lanes) > _SHOWN_PRODUCTS else ""
    bias = [f"bias = {values(call.inputs['bias'])[index[1]]:.10g}"] if "bias" in call.inputs else []
    return [*bias, f"products that are not zero: {shown}{more}"]
