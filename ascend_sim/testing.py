"""Assertions for a user's own tests, which fail with the detail of `check`. docs/python-tests.md is the manual.

Each raises AssertionError itself, since `python -O` removes assert statements.
"""

import math
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ascend_sim.base.errors import InvalidArgument, InvalidFile
from ascend_sim.base.phrases import count_of
from ascend_sim.calls.arguments import as_bool
from ascend_sim.calls.call import TensorType
from ascend_sim.calls.evaluate import evaluate
from ascend_sim.checking.compare import DETAILED_MISMATCHES
from ascend_sim.checking.explaining.causes import rank
from ascend_sim.checking.judging import judge
from ascend_sim.checking.reports.text_report import output_details
from ascend_sim.checking.results import CaseResult, Mismatch, OutputResult, Report
from ascend_sim.checking.spread import spread_in
from ascend_sim.chips.profiles import ChipLike, load_chip
from ascend_sim.numbers.chunks import flat_span, spans
from ascend_sim.numbers.dtypes import Array, as_tensor, code_dtype, codes_of, format_of, to_format
from ascend_sim.numbers.formats import INT64, UINT64, Format
from ascend_sim.vectors.declared import relabel
from ascend_sim.vectors.reader import Case, VectorSet, open_set
from ascend_sim.vectors.tensor_file import Dump

__all__ = ["assert_bit_equal", "assert_case", "each_case"]


def assert_bit_equal(got: Any, expected: Any, *, dtype: object = None) -> None:
    """Fail unless two tensors, or two tuples of them, have the same dtype, shape and bits, and are not empty.

    `dtype` says what unsigned codes of its width stand for, such as "hifloat8" for a torch.uint8 tensor.
    """
    __tracebackhide__ = True
    declared = None if dtype is None else to_format(dtype)
    if not isinstance(expected, tuple):
        pairs = {"got": (got, expected)}
    elif not expected:
        raise AssertionError("nothing was compared: the tuple is empty")
    elif not isinstance(got, tuple | list) or len(got) != len(expected):
        raise AssertionError(f"expected {count_of(len(expected), 'tensor')}, got {_kind(got)}")
    else:
        pairs = {f"got[{position}]": pair for position, pair in enumerate(zip(got, expected, strict=True))}
    if lines := [line for name, pair in pairs.items() for line in _differences(name, *pair, declared)]:
        raise AssertionError("\n".join(lines))


def each_case(
    vector_set: str | os.PathLike[str] | VectorSet, op: str | Sequence[str] = (), case: str | Sequence[str] = ()
) -> Any:
    """A pytest decorator that runs a test once for each selected case, which it passes as `case`."""
    import pytest

    opened = vector_set if isinstance(vector_set, VectorSet) else open_set(vector_set)
    cases = opened.select(op, case)
    # pytest would skip a test with no parameters, and the run would pass.
    if not any(map(_output_size, cases)):
        raise InvalidFile(f"{opened.folder}: no selected case has an output element, so there is nothing to test")
    empty = pytest.mark.skip(reason="its output is empty, so it checks nothing")
    return pytest.mark.parametrize(
        "case", [pytest.param(each, id=each.name, marks=() if _output_size(each) else empty) for each in cases]
    )


def assert_case(case: Case, got: Any, *, settled_only: bool = False, chip: ChipLike | None = None) -> Report:
    """Judge a case's results as `check --explain` does. `got` is a tensor, or a tuple or dict of all the outputs."""
    __tracebackhide__ = True
    if not isinstance(case, Case):
        raise InvalidArgument(f"case has type {type(case).__name__}; allowed: a case of a vector set")
    settled_only = as_bool("settled_only", settled_only)
    if altered := case.altered_files():
        raise InvalidFile(f"{case.path_of(altered[0])}: altered since the set was written")
    call = case.call() if chip is None else case.call().under(load_chip(chip))
    expected = {name: codes_of(y) for name, y in case.outputs.items()} if chip is None else evaluate(call)
    result, found = CaseResult(case.name, case.op), {}
    for name, value in _by_output(case, got, list(call.outputs)).items():
        codes, output = _read(_unpacked(as_tensor(value, name), call.outputs[name]), name, call.outputs[name].format)
        if output == call.outputs[name]:
            found[name] = {"got": Dump(codes)}
        else:
            result.errors.append(_type_difference(name, output, call.outputs[name]))
    leads = judge(result, call, expected, found, settled_only, explain=True)
    rank([(result, leads)])
    report = Report([result])
    for warning in report.warnings:
        warnings.warn(warning, stacklevel=2)
    if not report.passed:
        raise AssertionError(str(report))
    return report


def _output_size(case: Case) -> int:
    return sum(math.prod(output.shape) for output in case.entry.outputs.values())


def _kind(value: object) -> str:
    if isinstance(value, Mapping):
        return ", ".join(map(str, value)) or "none"
    return count_of(len(value), "value") if isinstance(value, tuple | list) else f"one {type(value).__name__}"


def _by_output(case: Case, got: Any, names: list[str]) -> dict[str, Any]:
    __tracebackhide__ = True
    if isinstance(got, Mapping):
        if set(got) == set(names):
            return {name: got[name] for name in names}
    elif len(values := got if isinstance(got, tuple | list) else [got]) == len(names):
        return dict(zip(names, values, strict=True))
    raise AssertionError(f"{case.name}: expected {' and '.join(names)}, got {_kind(got)}")


def _unpacked(tensor: Array, output: TensorType) -> Array:
    """torch_npu holds 4-bit results several to an element."""
    if output.format.is_packed and tensor.size != output.size:
        with suppress(InvalidArgument):  # which is then reported as a difference of type
            return relabel(codes_of(tensor), format_of(tensor), output.format, output.shape)
    return tensor


def _read(value: object, name: str, declared: Format | None) -> tuple[Array, TensorType]:
    """A tensor's codes and type. It has the declared type if it is one of the usual carriers of that type's bits."""
    tensor = as_tensor(value, name)
    fmt = format_of(tensor)
    if declared is not None:
        carriers = [to_format(code_dtype(declared))] if declared.is_float else [INT64] if declared == UINT64 else []
        fmt = declared if fmt in carriers else fmt
    return codes_of(tensor), TensorType(fmt, tensor.shape)


def _type_difference(name: str, got: TensorType, expected: TensorType) -> str:
    return f"{name} is {got.format} {list(got.shape)}; expected {expected.format} {list(expected.shape)}"


def _differences(name: str, got: object, expected: object, declared: Format | None) -> Iterator[str]:
    (found, found_type), (wanted, wanted_type) = _read(got, name, declared), _read(expected, "expected", declared)
    if found_type != wanted_type:
        yield _type_difference(name, found_type, wanted_type)
        return
    if not wanted.size:
        yield f"nothing was compared: {name} has the shape {list(wanted.shape)}"
    count, first = 0, list[Mismatch]()
    for start, stop in spans(wanted.size):
        wrong = np.flatnonzero(flat_span(wanted, start, stop) != flat_span(found, start, stop))
        count += len(wrong)
        for flat in wrong[: DETAILED_MISMATCHES - len(first)]:
            index = tuple(map(int, np.unravel_index(start + flat, wanted.shape)))
            first.append(Mismatch(index, int(wanted[index]), int(found[index])))
    if count:
        # Not check's summary, which splits the count into settled and unsettled: that takes the inputs.
        yield f"{count:,} of {count_of(wanted.size, 'element')} of {name} differ ({wanted_type.format})"
        yield from output_details(OutputResult(name, *wanted_type, name, wanted.size, count, tuple(first)))
        yield from (f"  {line}" for line in spread_in(*wanted_type, wanted, Dump(found)).pattern)
