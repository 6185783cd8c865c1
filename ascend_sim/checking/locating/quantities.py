"""The inputs and stage values behind some elements of a call's output."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from ascend_sim.calls.call import Call
from ascend_sim.datapath.convert.model import Neighbours, round_value
from ascend_sim.datapath.stages import Step, replacing, tracing
from ascend_sim.native.backends import kernel_of
from ascend_sim.numbers.dtypes import Array, Shape, format_of
from ascend_sim.numbers.formats import FLOAT32, Format
from ascend_sim.numbers.rounding import nearest, spacing

_MOST_TRACED = 1 << 20  # a trace keeps every stage's float64 values
_READS_THE_SUM = ".read_accumulator"


class Quantity(NamedTuple):
    """One value for each element. The kinds are:

    code      Codes of `format`.
    number    Values. `format` says which of them are subnormal.
    flag      Whether what the name says is so.
    rounding  Magnitudes, in last places of what they are rounded to.
    """

    name: str
    kind: Literal["code", "number", "flag", "rounding"]
    format: Format | None = None
    is_shown: bool = True  # in an example


Quantities = dict[Quantity, Array]


def in_step_order(call: Call[Any], output: str, index: tuple[Array, ...]) -> tuple[Shape, tuple[Array, ...]]:
    """The output's shape and these elements' indices, with the channels first if the steps have them so."""
    shape = call.outputs[output].shape
    order = call.op.role(call, output).axes or range(len(shape))
    return tuple(shape[axis] for axis in order), tuple(index[axis] for axis in order)


def inputs_at(call: Call[Any], output: str, index: tuple[Array, ...]) -> Quantities:
    """Those of which one element goes into each of the output's."""
    found: Quantities = {}
    if output == call.lead and not call.op.products_per_output(call):
        for name, tensor in call.inputs.items():
            pairs = list(zip(call.op.follows(call, name), tensor.shape, strict=True))
            if all(size == 1 or (axis is not None and size == call.lead_type.shape[axis]) for axis, size in pairs):
                at = tuple(0 if axis is None or size == 1 else index[axis] for axis, size in pairs)
                found[Quantity(name, "code", format_of(tensor))] = np.resize(call.codes(name)[at], _count(index))
    return found


def stages_at(call: Call[Any], output: str, index: tuple[Array, ...]) -> tuple[Quantities, Array]:
    """Also how far each element moves, before its last rounding, when its sum grows by 1. NaN if that is not known."""
    found: Quantities = {}
    slope = np.full(_count(index), np.nan)
    if call.lead_type.size > _MOST_TRACED:
        return found, slope
    picker, runs, steps = _Picker(call, output, index), Counter[str](), _steps(call)
    for step in steps:
        runs[step.stage.name] += 1
        name = step.stage.name + (f" (run {runs[step.stage.name]})" if runs[step.stage.name] > 1 else "")
        found |= _of_step(name, step, picker)
    readers = [step for step in steps if step.stage.name.endswith(_READS_THE_SUM)]
    if len(readers) == 1 and call.op.products_per_output(call):
        reader = readers[0].stage
        with replacing({reader: lambda *arguments: 2 * reader.correct(*arguments)}):
            before, after = (picker.pick(_last_rounded(each)) for each in (steps, _steps(call)))
        if before is not None and after is not None and (sums := picker.pick(readers[0].result)) is not None:
            slope = (after - before) / sums
    return found, slope


def _steps(call: Call[Any]) -> list[Step]:
    with tracing() as steps:
        call.at_once(kernel_of(None))
    return steps


def _last_rounded(steps: list[Step]) -> Array | None:
    return next((step.arguments[0] for step in reversed(steps) if step.is_run_of(round_value)), None)


def _count(index: tuple[Array, ...]) -> int:
    return len(index[0]) if index else 1


class _Picker:
    """Takes the elements' values from a stage's array, if its shape shows which they are."""

    def __init__(self, call: Call[Any], output: str, index: tuple[Array, ...]) -> None:
        (self.shape, self.index), self.count = in_step_order(call, output, index), _count(index)
        self.is_lead = output == call.lead
        rows = (len(self.shape) - 2,)
        self.row_vectors = {each.shape for name, each in call.inputs.items() if call.op.follows(call, name) == rows}

    def pick(self, values: object) -> Array | None:
        if not isinstance(values, np.ndarray) or (values.shape in self.row_vectors and self.is_lead):
            return None
        if values.size == math.prod(self.shape) and values.shape[-1:] in (self.shape[-1:], (1,), (values.size,)):
            shape = self.shape
        else:
            shape = (1,) * (len(self.shape) - values.ndim) + values.shape
            if len(shape) > len(self.shape) or any(n not in (1, m) for n, m in zip(shape, self.shape, strict=True)):
                return None
        flat = sum(at * math.prod(shape[axis + 1 :]) for axis, at in enumerate(self.index) if shape[axis] > 1)
        return np.resize(values.flat[flat], self.count)


def _of_step(name: str, step: Step, picker: _Picker) -> Iterator[tuple[Quantity, Array]]:
    if isinstance(step.result, Neighbours):
        if (places := picker.pick(step.result.lower + step.result.remainder)) is not None:
            yield Quantity("the rounding" + name.removeprefix(step.stage.name), "rounding"), places
        return
    # Codes only restate the values that they were made from.
    if (result := picker.pick(step.result)) is None or result.dtype.kind == "u":
        return
    if result.dtype.kind == "b":
        yield Quantity(f"{name} says yes", "flag", is_shown=False), result
        return
    result = result.astype(np.float64)
    given = picker.pick(step.arguments[0]) if step.arguments else None
    if given is not None and given.dtype.kind == "f":
        verb = "saturates" if any(word in name for word in ("clamp", "limit")) else "changes its input"
        yield Quantity(f"{name} {verb}", "flag", is_shown=False), (result != given) & ~np.isnan(given)
        if (result != given).any() and np.array_equal(nearest(given, FLOAT32), result, equal_nan=True):
            yield Quantity(f"the rounding in {name}", "rounding"), np.abs(given) / spacing(given, FLOAT32)
    yield Quantity(name, "number", FLOAT32), result
