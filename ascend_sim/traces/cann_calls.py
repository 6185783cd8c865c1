"""The calls in CANN's operator dumps, which have one file for each."""

import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ascend_sim.base.errors import InvalidArgument, InvalidFile, reading
from ascend_sim.calls.call import Attrs, Call, TensorType
from ascend_sim.calls.operator import Operator
from ascend_sim.numbers.dtypes import Array, Shape, from_codes
from ascend_sim.numbers.formats import Format
from ascend_sim.operators import find_kit
from ascend_sim.traces.inference import Fit, Inference, Missing, Refused, Seen
from ascend_sim.traces.trace import Trace
from ascend_sim.vectors import cann_file
from ascend_sim.vectors.declared import require_possible_shape
from ascend_sim.vectors.device_formats import PLAIN, stored_blocking
from ascend_sim.vectors.layouts import Blocking, Logical

# OPTYPE.OPNAME.TASK.STREAM.TIME, and four more numbers for one thread of a task.
_NAME = re.compile(
    r"(?P<type>[^.]+)\.[^.]*\.(?P<task>\d{1,20})\.\d+\.(?P<time>\d{1,20})(?P<thread>(\.\d+){4})?", re.ASCII
)
_NOTES = (".json", ".csv", ".txt", ".log", ".md", ".html", ".xml", ".toml")
_ORDERS_THAT_TELL = ("NCDHW", "NDHWC", "DHWCN")


@dataclass(frozen=True, slots=True)
class _Dumped:
    path: Path
    modified: int
    entry: cann_file.Entry
    format: Format
    shape: Shape
    blocking: Blocking | None

    def load(self) -> Array:
        with reading(self.path):
            if self.path.stat().st_mtime_ns != self.modified:
                raise InvalidArgument("the file has changed since the trace was made")
            codes = self.entry.codes(self.path)
        return from_codes(self.blocking.unpack(codes) if self.blocking else codes.reshape(self.shape), self.format)


def read_cann(files: Iterable[Path], trace: Trace, attrs_for: Callable[[str, str], Attrs]) -> None:
    """Add the files' calls in order of time. `attrs_for` takes an operator's name and a file's."""
    reader = _Reader(trace, attrs_for)
    for path in sorted(files, key=_time_of):
        named = _NAME.fullmatch(path.name)
        kind = named["type"] if named else "other files"
        if not named and (path.suffix.lower() in _NOTES or path.name.startswith(".")):
            trace.skip(kind, f"not a dump, by its name: {'*' + path.suffix if path.suffix else path.name}")
            continue
        try:
            with reading(path):
                contents = cann_file.contents(path)
                if not named:
                    raise InvalidArgument(
                        "its name is not OPTYPE.OPNAME.TASK.STREAM.TIME, and nothing else tells the operator; "
                        "`check OP` takes its tensors as FILE#input.0 and FILE#output.0"
                    )
                reader.add(path, named, contents)
        except InvalidFile as error:
            trace.skip(kind, str(error), undecided=True)


def _time_of(path: Path) -> tuple[int, int, Path]:
    named = _NAME.fullmatch(path.name)
    return (int(named["time"]), int(named["task"]), path) if named else (0, 0, path)


class _Reader:
    def __init__(self, trace: Trace, attrs_for: Callable[[str, str], Attrs]) -> None:
        self._trace, self._attrs_for = trace, attrs_for
        self._inferences: dict[str, Inference] = {}

    def add(self, path: Path, named: re.Match[str], contents: cann_file.Contents) -> None:
        kind, skip = named["type"], self._trace.skip
        if (kit := find_kit(kind)) is None:
            return skip(kind, "no such operator is modelled")
        op = kit.op
        if named["thread"]:
            return skip(kind, "the task was split into threads, so a file may hold only a slice", undecided=True)
        entries = [entry for entry in (*contents.inputs, *contents.outputs) if not entry.is_absent]
        if odd := next((entry for entry in entries if entry.data_type and not entry.has_known_type), None):
            return skip(kind, f"{odd.name} has data type {odd.data_type}, which is not modelled")
        if not contents.outputs or contents.outputs[0].is_absent:
            return skip(kind, 'the dump has no output; dump again with dump_mode "all"', undecided=True)
        if any(not entry.is_absent for entry in contents.outputs[len(op.output_names) :]):
            return skip(kind, f"it has more outputs than the model's {', '.join(op.output_names)}")
        inputs = [None if entry.is_absent else _seen(entry) for entry in contents.inputs]
        listed = zip(op.output_names, contents.outputs, strict=False)
        outputs = {name: entry for name, entry in listed if not entry.is_absent}
        seen = {name: _seen(entry) for name, entry in outputs.items()}
        modified = path.stat().st_mtime_ns

        def dumped(call: Call[Any], name: str, entry: cann_file.Entry) -> _Dumped:
            tensor, layout = Logical.of(call, name), entry.layout
            blocking = stored_blocking(layout, tensor, entry.storage_shape) if layout else None
            return _Dumped(path.absolute(), modified, entry, tensor.format, tensor.shape, blocking)

        def inputs_of(fit: Fit) -> dict[str, _Dumped]:
            return {name: dumped(fit.call, name, contents.inputs[at]) for name, at in fit.places.items()}

        def fit_with(known: Attrs) -> Fit:
            key = repr((op.name, inputs, seen, known))
            inference = self._inferences.setdefault(key, Inference(op, inputs, seen, known, self._trace.chip))
            return inference.fit(lambda fit: {name: each.load() for name, each in inputs_of(fit).items()})

        recorded, given = _recorded(op, contents.attrs), self._attrs_for(op.name, path.name)
        try:
            fit = _first_fit(fit_with, recorded, given)
        except (Missing, Refused) as error:  # These stand for all calls alike, and so name no file.
            return skip(kind, str(error), undecided=isinstance(error, Missing))
        got = {name: dumped(fit.call, name, entry) for name, entry in outputs.items()}
        self._trace.add(path.name, op.name, inputs_of(fit), fit.call.attrs, got, kind=kind)


def _first_fit(fit_with: Callable[[Attrs], Fit], recorded: Attrs, given: Attrs) -> Fit:
    """What the dump records outranks what the user gives for all calls, unless it is of no use."""
    with suppress(Refused):
        return fit_with(given | recorded)
    try:
        return fit_with(recorded | given)
    except Refused as refusal:
        with suppress(Missing):
            fit_with(recorded)
        # The call is modelled, and a slip in an attribute must not hide it.
        raise InvalidArgument(f"with the attributes that you gave, {refusal}") from None


def _seen(entry: cann_file.Entry) -> Seen:
    fmt, shape = entry.stored_type()
    if (layout := entry.layout) is None:
        order = PLAIN[entry.format_number]
        return Seen(TensorType(fmt, shape), order=order if order in _ORDERS_THAT_TELL else "")
    if not entry.original_shape:
        raise InvalidArgument(f"{entry.name} is in {layout.name}, and the dump does not give its logical shape")
    require_possible_shape(entry.original_shape)
    order = entry.original_order if entry.original_order in _ORDERS_THAT_TELL else ""
    return Seen(TensorType(fmt, entry.original_shape), layout, shape, order)


def _recorded(op: Operator[Any], attrs: dict[str, str]) -> Attrs:
    return {name: _value(text) for name, text in attrs.items() if name in op.attribute_help}


def _value(text: str) -> Any:
    try:
        return json.loads(text.lower() if text in ("True", "False") else text)
    except (ValueError, RecursionError):
        return text
