"""`check OP`: loose dumps against the model's results for loose inputs, with no set."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ascend_sim.base.errors import InvalidArgument, InvalidFile, not_one_of
from ascend_sim.base.progress import Advance, Meter, Progress
from ascend_sim.calls.arguments import as_bool, as_path
from ascend_sim.calls.call import Call
from ascend_sim.calls.evaluate import reevaluate
from ascend_sim.checking.check import first_to_reproduce, require_room_for_repro, write_repro
from ascend_sim.checking.closure.standing import Standards
from ascend_sim.checking.dumps import picked, read_dump, shuffle_hints
from ascend_sim.checking.explaining.causes import Lead, rank
from ascend_sim.checking.judging import judge
from ascend_sim.checking.results import CaseResult, Report
from ascend_sim.chips.profiles import ChipLike, load_chip
from ascend_sim.native.backends import backend_named
from ascend_sim.numbers.dtypes import Array, as_tensor, codes_of, format_of, placeholder
from ascend_sim.operators import operator_named
from ascend_sim.vectors.declared import fit_shape, relabel
from ascend_sim.vectors.hex_file import Bus
from ascend_sim.vectors.layouts import Layout, Logical, blocking_of_storage, explaining
from ascend_sim.vectors.loose_inputs import Loose, bind_loose, parse_files, require_outside, with_layouts
from ascend_sim.vectors.selection import as_words
from ascend_sim.vectors.set_layouts import parse_layouts, require_names, tensors_of
from ascend_sim.vectors.tensor_file import Dump, TensorFile, TensorLike


class _Found(NamedTuple):
    name: str  # the user's, which for a tap is not the output's
    source: str
    dump: Dump
    layout: Layout | None


def check_op(
    op: str,
    inputs: Mapping[str, TensorLike],
    attrs: Mapping[str, Any] | None = None,
    *,
    got: Mapping[str, TensorLike],
    without: str | Sequence[str] = (),
    layouts: Mapping[str, str] | None = None,
    explain: bool = False,
    settled_only: bool = False,
    repro: str | os.PathLike[str] | None = None,
    waive: str | os.PathLike[str] | None = None,
    baseline: str | os.PathLike[str] | None = None,
    lanes: int = 1,
    first_lane: str = "low",
    chip: ChipLike = "ascend950",
    backend: str | None = None,
    progress: Progress | None = None,
) -> Report:
    """Compare your results for one call with the model's. A tensor is an array, a path or "FILE:DTYPE:SHAPE".

    `got` holds the outputs by name, and may hold a tap. An output that it lacks leaves the check undecided, unless
    `without` names it. `layouts` says how the files, and the arrays in `got`, are stored. The rest is as for `check`.
    """
    name, bus, named = operator_named(op).name, Bus(lanes, first_lane), parse_layouts(layouts)
    backend, waived = backend_named(backend), as_words(without, "without")
    standards = Standards.read(waive, baseline)
    repro_folder = None if repro is None else as_path(repro, "repro")
    explain, settled_only = as_bool("explain", explain) or repro is not None, as_bool("settled_only", settled_only)
    sources, results = with_layouts(parse_files(inputs, "inputs"), named), with_layouts(parse_files(got, "got"), named)
    if not results:
        raise InvalidArgument(f"there is nothing to compare; give your result of {name} as --got y=FILE")
    call = bind_loose(name, sources, {} if attrs is None else attrs, load_chip(chip), bus, {})
    absent = _absent_outputs(call, results, waived)
    files = {key: each for key, each in sources.items() if isinstance(each, TensorFile)}
    require_names(named, [*files, *results], "here (an input file, or a result)")
    results = {key: picked(each, key) if isinstance(each, TensorFile) else each for key, each in results.items()}
    _require_apart(sources, results, repro_folder)
    tensors = tensors_of(call, taps=True)
    found = {key: _read(key, each, tensors[key], named.get(key), bus) for key, each in results.items()}

    # A tap comes before the outputs, as it does in the datapath.
    parts = [(f"{name}/{key}", tap, {tap.lead: found[key]}) for key, tap in call.op.taps(call).items() if key in found]
    parts.append((name, call, {key: found[key] for key in call.outputs if key in found}))
    meter = Meter(len(parts), progress)
    checked = [_compare(*part, settled_only, explain, backend, meter.part(part[0], 1)) for part in parts]
    rank(checked)

    whole = checked[-1][0]
    whole.warnings += [f"{name}: {caution}" for caution in call.op.cautions(call)]
    whole.not_compared = absent
    whole.errors += [
        f"{key} was not compared; add --got {key}=FILE, or --without {key} to judge the rest alone"
        for key in absent
        if key not in waived
    ]
    report = standards.applied_to(Report([result for result, _ in checked]))
    if repro_folder is None or (at := first_to_reproduce(report)) is None:
        return report
    part = parts[at][1]
    return replace(report, repro=write_repro(part, name, *checked[at], repro_folder, taps=part is not call))


def _absent_outputs(call: Call[Any], results: Loose, without: list[str]) -> list[str]:
    for key in results:
        if key not in call.outputs and key not in (taps := call.op.taps(call)):
            raise not_one_of(f"an output of {call.op.name}", key, [*call.outputs, *taps])
    absent = [key for key in call.outputs if key not in results]
    for key in without:
        if key not in absent:
            raise not_one_of("without", key, absent, "(the outputs that got lacks)")
    return absent


def _require_apart(inputs: Loose, results: Loose, repro: Path | None) -> None:
    for key, result in results.items():
        for name, source in inputs.items():
            if isinstance(result, TensorFile) and isinstance(source, TensorFile) and result.is_same_tensor(source):
                raise InvalidFile(f"{result}: this is the input {name}; {key} needs the file of your result")
            if isinstance(result, np.ndarray) and isinstance(source, np.ndarray) and np.shares_memory(result, source):
                raise InvalidArgument(f"got[{key!r}] shares its memory with the input {name}; give your result")
    if repro:
        require_outside(repro, "repro", inputs)
        require_outside(repro, "repro", results)
        require_room_for_repro(repro)


def _read(name: str, given: Array | TensorFile, output: Logical, layout: Layout | None, bus: Bus) -> _Found:
    if isinstance(given, TensorFile):
        if given.dtype not in (None, output.format) or given.shape not in (None, output.shape):
            raise InvalidFile(
                f"{given}: {name} is {output.format} {list(output.shape)} for these inputs and attributes, "
                "and not what is given after the file's name"
            )
        return _Found(name, str(given), read_dump(given, name, output, bus), given.layout)
    source = f"got[{name!r}]"
    array = as_tensor(given, source)
    try:
        codes = codes_of(relabel(codes_of(array), format_of(array), output.format, output.shape))
        if layout is None:
            return _Found(name, source, Dump(fit_shape(codes, output.shape)), None)
        with explaining(layout, name):
            return _Found(name, source, Dump(blocking_of_storage(layout, output, codes.shape).unpack(codes)), layout)
    except InvalidArgument as error:
        raise InvalidArgument(f"{source}: {error}") from None


def _compare(
    title: str,
    call: Call[Any],
    found: Mapping[str, _Found],
    settled_only: bool,
    explain: bool,
    backend: str,
    advance: Advance,
) -> tuple[CaseResult, list[Lead]]:
    result = CaseResult(title, call.op.name)
    if not found:
        return result, []
    # Recomputed against the dump, an output that proves equal takes no memory.
    stored = {
        name: found[name].dump.codes if name in found else codes_of(placeholder(*output))
        for name, output in call.outputs.items()
    }
    expected = reevaluate(call, stored, backend, advance)
    dumps = {name: {each.source: each.dump} for name, each in found.items()}
    leads = judge(result, call, expected, dumps, settled_only, explain)
    for output in result.outputs:
        each, logical = found[output.name], Logical.of(call, output.name)
        if not each.layout:
            result.warnings += shuffle_hints(output, logical, expected[output.name], each.dump, each.name)
    return result, leads
