"""An input of a spec that is a user's file."""

import functools
import os
import uuid
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.calls.call import Call
from ascend_sim.numbers.chunks import flat_span
from ascend_sim.numbers.dtypes import Array, Shape, format_of
from ascend_sim.numbers.formats import Format
from ascend_sim.stimulus.recipe import Draw
from ascend_sim.stimulus.request import CaseRequest
from ascend_sim.stimulus.source import Source
from ascend_sim.stimulus.stream import Stream
from ascend_sim.vectors.hex_file import Bus
from ascend_sim.vectors.layouts import Logical
from ascend_sim.vectors.loose_inputs import stand_in
from ascend_sim.vectors.tensor_file import TensorFile, tensor_file


class FromFile(Source, frozen=True):
    """Read when it is needed, so that a spec of many layers holds few of them in memory."""

    file: TensorFile
    token: uuid.UUID  # A file may change between two readings of a spec, so they share no cached data.
    tensor: Logical | None = None  # which a layout needs, and which is known once the case is validated

    def __hash__(self) -> int:
        return hash(self.token)

    def check(self, fmt: Format, size: int) -> None:
        _codes(self)

    def at(self, index: Array, stream: Stream, fmt: Format) -> Array:
        codes = _codes(self)
        return codes.flat[index.astype("int64")] if codes.size else codes.ravel()

    def codes(self, draw: Draw, start: int, stop: int) -> Array:
        return flat_span(_codes(self), start, stop)


@functools.lru_cache(maxsize=4)
def _codes(source: FromFile) -> Array:
    assert source.tensor is not None
    return source.file.read_known(source.tensor, Bus())


def from_file(text: str, folder: Path, fmt: Format | None, shape: Shape | None) -> tuple[FromFile, Format, Shape]:
    """`text` is as for --in, and relative to `folder`. The dtype and the shape may be keys of their own."""
    if not text:
        raise InvalidArgument("a file's name is empty")
    file = tensor_file(os.path.join(folder, os.path.expanduser(text)))
    for key, own, given in (("dtype", file.dtype, fmt), ("shape", file.shape, shape)):
        if own is not None and given not in (None, own):
            raise InvalidArgument(f"{key} is {given}, but the file's name says {own}")
    file = replace(file, dtype=file.dtype or fmt, shape=shape if file.shape is None else file.shape)
    tensor = stand_in(file)
    return FromFile(file, uuid.uuid4()), format_of(tensor), tensor.shape


def with_files_placed(case: CaseRequest, call: Call[Any]) -> CaseRequest:
    files = {
        name: replace(request, source=msgspec.structs.replace(request.source, tensor=Logical.of(call, name)))
        for name, request in case.inputs.items()
        if isinstance(request.source, FromFile)
    }
    return replace(case, inputs={**case.inputs, **files}, users_inputs=tuple(files)) if files else case
