"""One element's way through the model's stages, with and without a fault."""

import math
from collections import defaultdict
from typing import Any

import numpy as np

from ascend_sim.calls.call import Piece
from ascend_sim.checking.faults.trial import Trial
from ascend_sim.checking.results import TraceStep
from ascend_sim.datapath.convert.model import Neighbours
from ascend_sim.datapath.stages import Replacements, Stage, replacing, tracing
from ascend_sim.numbers.boxes import Index
from ascend_sim.numbers.rounding import quietly

_ABSENT = "-"
_FEW_RUNS = 3


def trace(trial: Trial, output: str, index: Index) -> tuple[TraceStep, ...]:
    """A stage that runs many times is shown where it first differs. One that changes nothing is left out."""
    if trial.fault.garble:
        return ()
    piece = trial.call.isolate(output, index)
    correct = _results(trial.bench.call.isolate(output, index), {}, output, index)
    faulty = _results(piece, trial.replacements(piece), output, index)
    rows = []
    for stage, runs in correct.items():
        others = [text for _, text in faulty[stage]] or [_ABSENT] * len(runs)
        pairs = [(turn, stage, text, other) for (turn, text), other in zip(runs, others, strict=False)]
        rows += pairs if len(pairs) <= _FEW_RUNS else [next((p for p in pairs if p[2] != p[3]), pairs[-1])]
    steps: dict[tuple[str, str], TraceStep] = {}
    for _, stage, text, other in sorted(rows, key=lambda row: row[0]):
        steps.setdefault((text, other), TraceStep(stage.name, stage.summary, text, other))
    return tuple(steps.values())


@quietly
def _results(
    piece: Piece[Any], replacements: Replacements, output: str, index: Index
) -> dict[Stage[..., Any], list[tuple[int, str]]]:
    """Each run of each stage: its turn among all, and its result for the element."""
    call, shape = piece.call, piece.call.lead_type.shape
    with replacing(replacements), tracing() as steps:
        call.at_once()
    within = [at - cut.start for at, cut in zip(index, piece.boxes[output], strict=True)]
    # Not ravel_multi_index, which stops at 31 axes in NumPy 1.
    size, place = math.prod(shape), sum(at * math.prod(shape[axis + 1 :]) for axis, at in enumerate(within))
    sums = bool(call.op.products_per_output(call))
    results: dict[Stage[..., Any], list[tuple[int, str]]] = defaultdict(list)
    for turn, step in enumerate(steps):
        value = step.result.remainder if isinstance(step.result, Neighbours) else step.result
        if not isinstance(value, np.ndarray):
            continue
        # A sum's stages order channels and positions in their own way, so only one of the two may vary.
        if value.size == size and output == call.lead and (not sums or size in (1, *shape)):
            text = _text(value.flat[place])
        elif value.size == 1 and not sums:
            text = _text(value.flat[0])
        else:
            continue
        results[step.stage].append((turn, f"{text} of a last place" if isinstance(step.result, Neighbours) else text))
    return results


def _text(value: np.generic) -> str:
    if isinstance(value, np.bool_):
        return "yes" if value else "no"
    return f"0x{int(value):0{2 * value.itemsize}X}" if isinstance(value, np.unsignedinteger) else repr(value.item())
