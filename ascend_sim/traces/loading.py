"""`load_trace`: a run, from the dumps that a device left."""

import os
from collections import defaultdict
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from ascend_sim.base.errors import InvalidArgument, InvalidFile, not_one_of
from ascend_sim.base.phrases import brief
from ascend_sim.calls.arguments import as_path
from ascend_sim.calls.call import Attrs
from ascend_sim.chips.profiles import ChipLike
from ascend_sim.operators import operator_named
from ascend_sim.traces.cann_calls import read_cann
from ascend_sim.traces.inference import INPUTS
from ascend_sim.traces.msprobe import INDEX, TENSORS, read_msprobe
from ascend_sim.traces.saving import require_unsaved
from ascend_sim.traces.trace import Trace


def load_trace(
    path: str | os.PathLike[str], attrs: Mapping[str, Mapping[str, Any]] | None = None, chip: ChipLike = "ascend950"
) -> Trace:
    """The calls in a CANN operator dump, a folder of them, or msprobe's folder, in order of execution.

    `attrs` gives what the dumps do not record: {"dynamic_block_quant": {"min_scale": 0}}. A key may also be a
    pattern of CANN's file names, such as "*.conv1.*". A file that cannot be judged is counted in `unmodelled`.
    """
    root, trace = as_path(path, "path"), Trace(chip)
    require_unsaved(root)
    files = _files_under(root, trace)
    by_operator, by_pattern = _sorted_attrs({} if attrs is None else attrs, files)

    def attrs_for(op: str, file: str) -> Attrs:
        found = dict(by_operator.get(op, {}))
        for pattern, values in by_pattern.items():
            found |= values if fnmatchcase(file, pattern) else {}
        return found

    indexes = [file for file in files if file.name == INDEX]
    read_msprobe(indexes, root, trace, by_operator)
    theirs = {folder for index in indexes for folder in (index.parent, index.parent / TENSORS)}
    files = [file for file in files if file.parent not in theirs or file.suffix not in (".json", ".pt", ".npy")]
    read_cann(files, trace, attrs_for)
    return trace


def _files_under(root: Path, trace: Trace) -> list[Path]:
    if not root.exists():
        raise InvalidFile(f"{root}: no such file or folder")
    if not root.is_dir():
        return [root]

    def unlisted(error: OSError) -> None:
        trace.skip("other files", f"{error.filename}: {error.strerror}", undecided=True)

    files, seen = [], set()
    for folder, subfolders, names in os.walk(root, onerror=unlisted, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders.sort()
        files += [Path(folder, name) for name in sorted(names)]
    return files


def _sorted_attrs(attrs: object, files: list[Path]) -> tuple[dict[str, Attrs], dict[str, Attrs]]:
    """By operator, and by pattern."""
    if not isinstance(attrs, Mapping) or not all(isinstance(values, Mapping) for values in attrs.values()):
        raise InvalidArgument(f"attrs is {brief(attrs)}; allowed: a dict, with a dict of attributes for each operator")
    by_operator, by_pattern = defaultdict[str, Attrs](dict), {}
    for key, values in attrs.items():
        if isinstance(key, str) and any(fnmatchcase(file.name, key) for file in files):
            by_pattern[key] = dict(values)
            continue
        if isinstance(key, str) and "*" in key:
            raise InvalidArgument(f"no dump's name matches {brief(key)}")
        op = operator_named(key)
        for name in values:
            if name not in (*op.attribute_help, INPUTS):
                raise not_one_of(f"an attribute of {op.name}", name, op.attribute_help)
        by_operator[op.name] |= values
    return dict(by_operator), by_pattern
