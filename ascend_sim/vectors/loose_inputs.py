"""Binding an operator to a user's arrays and files."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ascend_sim.base.errors import InvalidArgument, InvalidFile, reading
from ascend_sim.calls.call import Call
from ascend_sim.chips.chip import Chip
from ascend_sim.numbers.dtypes import Array, format_of, from_codes, placeholder
from ascend_sim.numbers.torch_tensors import array_of, is_torch_tensor
from ascend_sim.operators import bind
from ascend_sim.vectors.declared import require_possible_shape
from ascend_sim.vectors.hex_file import Bus
from ascend_sim.vectors.layouts import LAYOUT_NAMES, Layout, Logical, may_be_fractals
from ascend_sim.vectors.set_layouts import Layouts
from ascend_sim.vectors.tensor_file import ROW_MAJOR, TensorFile, TensorLike, tensor_file

Loose = dict[str, Array | TensorFile]


def parse_files(tensors: Mapping[str, TensorLike], argument: str) -> Loose:
    """Each file's name parsed, and each torch tensor as an array."""
    if not isinstance(tensors, Mapping):
        raise InvalidArgument(
            f"{argument} has type {type(tensors).__name__}; allowed: a dict, each key a tensor's name"
        )
    return {name: _parsed(each, name) for name, each in tensors.items()}


def _parsed(given: TensorLike, name: str) -> Array | TensorFile:
    if isinstance(given, str | os.PathLike):
        return tensor_file(given)
    return array_of(given, name) if is_torch_tensor(given) else given


def with_layouts(tensors: Loose, layouts: Layouts) -> Loose:
    """The files with these layouts, which must not contradict their own."""
    laid_out = dict(tensors)
    for name, file in tensors.items():
        if name in layouts and isinstance(file, TensorFile):
            if file.layout not in (None, layouts[name]):
                raise InvalidFile(f"{file}: {name} is given as both {file.layout} and {layouts[name]}")
            laid_out[name] = replace(file, layout=layouts[name])
    return laid_out


def require_outside(folder: Path, argument: str, tensors: Loose) -> None:
    """For a folder that a set is about to replace."""
    for file in tensors.values():
        for path in (file.path, file.holder()) if isinstance(file, TensorFile) else ():
            if path.resolve().is_relative_to(folder.resolve()):
                raise InvalidArgument(f"{argument} is {folder}, which holds {path}; name another folder")


def bind_loose(op: str, inputs: Loose, attrs: Mapping[str, Any], chip: Chip, bus: Bus, possible: Layouts) -> Call[Any]:
    """An input that does not say its layout is row-major or, if only that fits the file, in its `possible` one.

    A layout depends on the call, so the call is first bound to placeholders for those files.
    """
    tensors: dict[str, Array] = {}
    deferred: dict[str, TensorFile] = {}
    for name, given in inputs.items():
        if not isinstance(given, TensorFile):
            tensors[name] = given
        elif given.layout == ROW_MAJOR or not (given.layout or (name in possible and given.shape is not None)):
            _require_no_layout_in_name(given)
            tensors[name] = given.load(bus)
            if given.shape is None and name in possible and may_be_fractals(possible[name], tensors[name].shape):
                raise InvalidFile(
                    f"{given}: its shape may be that of {possible[name]}; give the logical one, as FILE:DTYPE:SHAPE"
                )
        else:
            deferred[name], tensors[name] = given, _placeholder(given)
    call = bind(op, tensors, attrs, chip)
    for name, file in deferred.items():
        tensor = Logical.of(call, name)
        codes = file.read_known(tensor, bus) if file.layout else _either(file, tensor, possible[name], bus)
        tensors[name] = from_codes(codes, tensor.format)
    return bind(op, tensors, attrs, chip) if deferred else call


def stand_in(file: TensorFile) -> Array:
    """A placeholder of the file's dtype and logical shape."""
    if file.layout not in (None, ROW_MAJOR):
        return _placeholder(file)
    _require_no_layout_in_name(file)
    tensor = file.load(Bus())
    return placeholder(format_of(tensor), tensor.shape)


def _require_no_layout_in_name(file: TensorFile) -> None:
    """Unpadded blocks have the size of row-major order, and a name such as a.FRACTAL_NZ.bin does not give C0."""
    in_name = file.path.stem.rpartition(".")[2].upper()
    if file.layout is None and in_name in LAYOUT_NAMES:
        raise InvalidFile(
            f"{file}: its name says {in_name}; give its logical shape and its order, "
            f"as FILE:DTYPE:SHAPE:{in_name} or FILE:DTYPE:SHAPE:ND"
        )


def _placeholder(file: TensorFile) -> Array:
    fmt = file.stored_format()
    with reading(file.path):
        if file.shape is None:
            raise InvalidArgument(f"a tensor in {file.layout} needs its logical shape; give it as FILE:DTYPE:SHAPE")
        require_possible_shape(file.shape)
    return placeholder(fmt, file.shape)


def _either(file: TensorFile, tensor: Logical, layout: Layout, bus: Bus) -> Array:
    readings, errors = [], []
    for each in (ROW_MAJOR, layout):
        try:
            readings.append(replace(file, layout=each).read_known(tensor, bus))
        except InvalidFile as error:
            errors.append(str(error).removeprefix(f"{file.path}: "))
    if not readings:
        raise InvalidFile(f"{file}: " + f"; and in {layout}: ".join(dict.fromkeys(errors)))
    if len(readings) == 2 and not np.array_equal(readings[0], readings[1]):
        raise InvalidFile(
            f"{file}: its size fits both row-major order and {layout}; "
            f"say which it is, as FILE:DTYPE:SHAPE:ND or FILE:DTYPE:SHAPE:{layout}"
        )
    return readings[0]
