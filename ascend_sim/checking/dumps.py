"""Reading a device's or a simulator's results for a case."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ascend_sim.base.errors import InvalidFile, reading
from ascend_sim.checking.dump_folder import SUFFIXES, DumpName
from ascend_sim.checking.results import OutputResult
from ascend_sim.numbers.dtypes import Array
from ascend_sim.vectors import safetensors_file
from ascend_sim.vectors.files import HEX, SAFETENSORS
from ascend_sim.vectors.hex_file import Bus
from ascend_sim.vectors.layouts import Layout, Logical, usual_blockings
from ascend_sim.vectors.reader import Case
from ascend_sim.vectors.tensor_file import Dump, TensorFile

# Trying layouts copies the dump, which is worth it only for one that looks shuffled and is not huge.
_SHUFFLED_SHARE = 1 / 8
_MAX_TRIED_ELEMENTS = 1 << 24


def read_dump(file: TensorFile, name: str, output: Logical, bus: Bus) -> Dump:
    try:
        return file.read(output, bus)
    except InvalidFile as error:
        if layouts := _layouts_of_that_size(file, output, bus):
            options = " or ".join(f"--layout {name}={layout}" for layout in layouts[:2])
            raise InvalidFile(f"{error}; it has the size of a blocked layout: try {options}") from None
        raise


def _layouts_of_that_size(file: TensorFile, output: Logical, bus: Bus) -> list[Layout]:
    try:
        shape = file.read_stored(output.format, None, bus).codes.shape
    except InvalidFile:
        return []
    lanes = bus.lanes if file.file_format is HEX else 1
    return [
        blocking.layout
        for blocking in usual_blockings(output)
        if (size := math.prod(blocking.storage_shape))
        and shape in (blocking.storage_shape, (-(-size // lanes) * lanes,))
    ]


def shuffle_hints(result: OutputResult, output: Logical, expected: Array, dump: Dump, name: str) -> list[str]:
    """For a dump that was read as row-major. A layout that needs no padding cannot be told by its size."""
    if not 0 < expected.size * _SHUFFLED_SHARE <= result.mismatches or expected.size > _MAX_TRIED_ELEMENTS:
        return []
    for blocking in usual_blockings(output):
        if math.prod(blocking.storage_shape) == expected.size:
            wrong = int(np.count_nonzero(blocking.unpack(dump.codes) != expected))
            if wrong <= result.mismatches * _SHUFFLED_SHARE:
                return [
                    f"{result.source}: read as {blocking.layout}, {wrong:,} elements differ and not "
                    f"{result.mismatches:,}: try --layout {name}={blocking.layout}"
                ]
    return []


def dump_files(
    got: Path, present: Sequence[DumpName], case: Case, output: str, layout: Layout | None = None
) -> list[TensorFile]:
    """Every file that holds this output. All are compared: one of them may be a copy of the golden file.

    OUTPUT.bin is in `layout`. OUTPUT.LAYOUT.bin, as a set names it, needs none.
    """
    if not present:
        raise InvalidFile(f"{got / case.name / output}{SUFFIXES[0]}: missing (or {', '.join(SUFFIXES[1:])})")
    own = [path for file, _ in case.entry.files() if (path := case.folder / file).exists()]
    files = [TensorFile(got / name.file, layout=_layout_of(name.layout, layout, case, output)) for name in present]
    for file in files:
        with reading(file.path):
            if any(map(file.path.samefile, own)):
                raise InvalidFile(f"{file.path}: this is the set's own file, which would always pass")
    return [picked(file, output) for file in files]


def _layout_of(in_name: str | None, asked: Layout | None, case: Case, output: str) -> Layout | None:
    """The file's name outranks what was asked for. A C0 that the user left out is the set's, if it has that layout."""
    layout = asked if in_name is None or (asked and asked.name == in_name) else Layout(in_name)
    written = case.entry.layouts.get(output)
    if layout and layout.c0 is None and written and written.name == layout.name:
        return layout._replace(c0=written.shape[-1])
    return layout


def picked(file: TensorFile, output: str) -> TensorFile:
    """Of several tensors in one file, the one that is called after the output, unless the user named another."""
    if file.file_format is not SAFETENSORS or file.name is not None:
        return file
    with reading(file.path):
        return replace(file, name=output) if len(safetensors_file.tensor_names(file.path)) > 1 else file
