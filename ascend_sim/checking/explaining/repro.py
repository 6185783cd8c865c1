"""The smallest call that still shows a mismatch, and the set that holds it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ascend_sim.calls.call import Call
from ascend_sim.calls.evaluate import evaluate
from ascend_sim.calls.fault import Fault
from ascend_sim.case_writing import Settings
from ascend_sim.checking.explaining.causes import Lead
from ascend_sim.checking.faults.trial import Bench
from ascend_sim.checking.results import OutputResult
from ascend_sim.numbers.boxes import Index
from ascend_sim.set_writing import drafting, settings_of
from ascend_sim.stimulus.given import given_recipe
from ascend_sim.vectors.reader import VectorSet
from ascend_sim.vectors.set_layouts import parse_layouts
from ascend_sim.vectors.testbench.ports import BENCHED

_GROWTH = 4
# A block's shape is not known here. These are multiples of any likely number of lanes, and of rows and columns.
_LANE_PERIOD, _TILE_PERIODS = 768, (96, 96)


def minimal_call(call: Call[Any], output: str, index: Index, fault: Fault | None) -> Call[Any]:
    """With a cause, the first of ever larger parts that the cause still changes. Without, the element's own inputs."""
    if fault is None:
        return call.isolate(output, index).call
    return next((part for part in _parts(call, output, index) if _shows(part, fault)), call)


def _parts(call: Call[Any], output: str, index: Index) -> Iterator[Call[Any]]:
    yield from call.op.essentials(call, output, index)
    elements = 1
    while elements < call.lead_type.size:
        yield call.around(output, index, elements).call
        elements *= _GROWTH


def _shows(call: Call[Any], fault: Fault) -> bool:
    expected = evaluate(call)
    trial = Bench(call, expected).trial(fault) if fault.applies(call) else None
    if trial is None:
        return False
    return not all(
        np.array_equal(codes, expected[name][piece.boxes[name]])
        for piece in trial.pieces()
        for name, codes in trial.outputs(piece).items()
    )


def write_smallest(
    call: Call[Any], name: str, output: OutputResult, leads: list[Lead], out: Path, taps: bool, like: VectorSet | None
) -> Path:
    """A one-case set. It gets the file formats, layouts and benches of `like`, so that what ran that set runs this."""
    place, fault = (leads[0].place, leads[0].fault) if leads else ((output.name, output.first[0].index), None)
    settings = replace(settings_of(like) if like else Settings(call.chip), chip=call.chip, taps=taps)
    is_benched = call.op.name in BENCHED
    keeps_lane = is_benched and "memh" in settings.formats and not _strikes_any_lane(call, output, leads)
    small = _in_its_lane(call, place[1]) if keeps_lane else None
    if small is None or (fault and not _shows(small, fault)):
        small = minimal_call(call, *place, fault)
    cases = like.manifest.cases if like else []
    layouts = {
        tensor: f"{layout.name}:{layout.shape[-1]}"
        for case in cases
        if case.name == name
        for tensor, layout in case.layouts.items()
    }
    settings = replace(settings, testbench=settings.testbench and is_benched, layouts=parse_layouts(layouts))
    with drafting(out, settings) as draft:
        draft.benches_sized_for = cases
        draft.write([given_recipe(name, small.op, small.inputs, small.attrs)], None)
    return draft.written.folder


def _strikes_any_lane(call: Call[Any], output: OutputResult, leads: list[Lead]) -> bool:
    """One cause gives every mismatch of an element-wise block, and no number of lanes would put them all in one."""
    if not leads or not leads[0].explanation.complete or call.op.products_per_output(call):
        return False
    columns = [sum(mismatch.index[-1:]) for mismatch in output.first]
    return math.gcd(*(column - columns[0] for column in columns)) == 1


def _in_its_lane(call: Call[Any], index: Index) -> Call[Any]:
    """The part that ends with this element, and leaves it in the same lane of a block, or place in a tile."""
    periods = _TILE_PERIODS if call.op.products_per_output(call) else (*(1,) * len(index), _LANE_PERIOD)[1:]
    box = tuple(slice(at - at % period, at + 1) for at, period in zip(index, periods, strict=True))
    return call.op.restrict(call, box).call
