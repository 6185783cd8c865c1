"""msprobe's dump.json, with the .pt files beside it."""

import inspect
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ascend_sim.base.errors import InvalidArgument, InvalidFile, reading
from ascend_sim.base.phrases import brief
from ascend_sim.calls.call import Attrs
from ascend_sim.chips.chip import Chip
from ascend_sim.numbers.dtypes import format_of
from ascend_sim.traces.npu import FUNCTIONS
from ascend_sim.traces.npu.call import NpuCall
from ascend_sim.traces.npu.carriers import TORCH_NUMBERS, Held, carried
from ascend_sim.traces.trace import Trace
from ascend_sim.vectors.files import load_tensor

INDEX, TENSORS = "dump.json", "dump_tensor_data"

_NPU_CALL = re.compile(r"NPU\.(\w+)\.\d+\.forward")
_TENSOR_TYPES = ("torch.Tensor", "torch.nn.parameter.Parameter", "torch.nn.Parameter")
_PARTS = {"input_args": list, "input_kwargs": dict, "output": list}
_OPERANDS = ("x1", "x2")


def read_msprobe(indexes: Sequence[Path], root: Path, trace: Trace, attrs: Mapping[str, Attrs]) -> None:
    """Add the calls of each dump.json, step by step. `attrs` replaces what the dumps say."""
    for index in sorted(indexes, key=lambda each: re.sub(r"\d+", lambda number: number[0].zfill(20), str(each))):
        prefix = "".join(f"{part}." for part in index.parent.relative_to(root).parts) if len(indexes) > 1 else ""
        try:
            entries = _entries(index)
        except InvalidFile as error:
            trace.skip(INDEX, str(error), undecided=True)
            continue
        for key, entry in entries.items():
            name = key if key.isprintable() else ascii(key)
            if name.startswith("Module."):
                trace.skip("Module", "a module's call is no operator's; dump at level L1 or mix")
            elif (found := _NPU_CALL.fullmatch(name)) and found[1] in FUNCTIONS:
                try:
                    _add(trace, prefix + name, found[1], entry, index, attrs)
                except InvalidArgument as error:
                    trace.skip(found[1], str(error), undecided=isinstance(error, InvalidFile))
            else:
                trace.skip(
                    found[1] if found else re.sub(r"\.\d+(?=\.backward$)|\.\d+\.forward$", "", name), "not modelled"
                )


def _entries(index: Path) -> dict[str, Any]:
    with reading(index):
        dump = json.loads(index.read_text(encoding="utf-8-sig"))
        if not isinstance(dump, dict) or not isinstance(dump.get("data"), dict):
            raise InvalidArgument('it has no table "data", so it is no dump.json of msprobe')
    return dump["data"]


def _add(trace: Trace, name: str, kind: str, entry: Any, index: Path, attrs: Mapping[str, Attrs]) -> None:
    """InvalidFile is for a call that should have been judged, and InvalidArgument for one that is not modelled."""
    if not isinstance(entry, dict) or not all(isinstance(entry.get(key), each) for key, each in _PARTS.items()):
        raise InvalidFile(f"{index}: {name} lacks one of {', '.join(_PARTS)}")
    kwargs = {key: _value(each, index) for key, each in entry["input_kwargs"].items()}
    signature = inspect.signature(FUNCTIONS[kind].mapping)
    if unknown := kwargs.keys() - signature.parameters.keys():
        raise InvalidArgument(f"the argument {brief(min(unknown))} is not modelled")
    try:
        _, *arguments = signature.bind(trace.chip, *_value(entry["input_args"], index), **kwargs).arguments.items()
    except TypeError as error:
        raise InvalidFile(f"{index}: {name} does not have the arguments of {kind}: {error}") from None
    call = _mapped(kind, trace.chip, dict(arguments))
    if given := attrs.get(call.op):
        call = replace(call, attrs=call.attrs | given)
        try:
            call.bound(trace.chip)
        except InvalidArgument as error:
            raise InvalidFile(f"with the attributes that you gave, {error}") from None
    call.add_to(trace, name, kind, _value(entry["output"], index))


def _mapped(kind: str, chip: Chip, arguments: dict[str, Any]) -> NpuCall:
    """msprobe drops the strides that tell a 4-bit operand's packed axis, so the shapes must tell it."""

    def accepted(given: dict[str, Any]) -> NpuCall:
        call = FUNCTIONS[kind].mapping(chip, **given)
        call.bound(chip)
        return call

    try:
        return accepted(arguments)
    except InvalidArgument:
        for views in _transposed_views(arguments):
            with suppress(InvalidArgument):
                return accepted(arguments | views)
        raise


def _transposed_views(arguments: Mapping[str, Any]) -> Iterator[dict[str, Held]]:
    views = {
        name: held._replace(strides=(*held.strides[:-2], 1, held.array.shape[-2]))
        for name in _OPERANDS
        if isinstance(held := arguments.get(name), Held) and held.array.ndim > 1
    }
    yield from ({name: view} for name, view in views.items())
    yield from [views] * (len(views) > 1)


def _value(entry: Any, index: Path, depth: int = 0) -> Any:
    if entry is None:
        return None
    if isinstance(entry, list) and depth < 2:
        return [_value(each, index, depth + 1) for each in entry]
    if isinstance(entry, dict) and entry.get("type") in _TENSOR_TYPES:
        return _tensor(entry, index)
    if not isinstance(entry, dict) or "value" not in entry:
        raise InvalidFile(f"{index}: {brief(entry)} is neither a tensor nor a value")
    value = entry["value"]
    return TORCH_NUMBERS.get(str(value), value) if entry.get("type") == "torch.dtype" else value


def _tensor(entry: Mapping[str, Any], index: Path) -> Held:
    if (name := entry.get("data_name")) in (None, "-1"):
        raise InvalidFile("a tensor was not saved: only msprobe's task `tensor` saves them, and none in FRACTAL_NZ")
    if not isinstance(name, str) or not name.isprintable() or Path(name).name != name or not name.endswith(".pt"):
        raise InvalidFile(f"{index}: data_name is {brief(name)}; allowed: the name of a .pt file, with no folder")
    array = load_tensor(path := index.parent / TENSORS / name)
    fmt = format_of(array)
    pairs_of, dtype = (fmt, f"torch.{fmt}_x2") if fmt.is_packed else (None, f"torch.{fmt}")
    if pairs_of:
        array = carried(name, array)
    if (listed := (entry.get("dtype"), entry.get("shape"))) != (dtype, list(array.shape)):
        raise InvalidFile(f"{path}: it holds {dtype} {list(array.shape)}, and {INDEX} says {brief(listed)}")
    return Held(array, tuple(stride // array.itemsize for stride in array.strides), pairs_of)
