"""Replay folders for TTK, the vendor's operator test kit, and the case list that runs them. See docs/ttk.md."""

import csv
import hashlib
import io
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ascend_sim.base.phrases import count_of, first_of
from ascend_sim.calls.arguments import NON_FINITE
from ascend_sim.calls.call import Call, Tensors
from ascend_sim.datapath.codec import encode
from ascend_sim.numbers.dtypes import Array, format_of
from ascend_sim.numbers.formats import E2M1, E8M0, INT64, UINT64, Format, format_named
from ascend_sim.operators import OPERATORS, operator_named
from ascend_sim.vectors import bin_file
from ascend_sim.vectors.manifest import CaseEntry, TensorEntry

# No case name has a "+", and no shell or argument parser gives it a meaning.
REPLAY_FOLDER = "ttk+replay"
CASE_LIST = "ttk+cases.csv"

TTK_OPERATORS = {name: kit.op.ttk for name, kit in OPERATORS.items() if kit.op.ttk}

PLAIN_LAYOUTS = ("ND", "NCHW", "NHWC", "HWCN", "NCDHW", "NDHWC", "DHWCN")
VENDOR_SPELLINGS = {E2M1: "float4_e2m1", E8M0: "float8_e8m0"}
_ABSENT_DTYPE = "int8"  # as in the vendor's rows
_LONGEST_NAME = 120


def ttk_name(case: str) -> str:
    """TTK finds no replay folder for a name with "_" or "." at either end. A hash keeps the trimmed names distinct."""
    if case == case.strip("_.") and len(case) <= _LONGEST_NAME:
        return case
    digest = hashlib.sha256(case.encode()).hexdigest()[:8]
    return f"{(case.strip('_.-') or 'case')[: _LONGEST_NAME - len(digest) - 1]}-{digest}"


def _is_replayed(op: str, attrs: Mapping[str, Any]) -> bool:
    return op in TTK_OPERATORS and operator_named(op).is_portable(attrs)


def holds_words(op: str, tensor: str, fmt: Format) -> bool:
    return tensor in TTK_OPERATORS[op].word_inputs and fmt in (INT64, UINT64)


def listed_outputs(op: str, written: Collection[str]) -> dict[str, str]:
    """Each output that a row lists, and the written one whose type and shape it has."""
    unwritten = TTK_OPERATORS[op].unwritten
    return {name: name if name in written else unwritten[name] for name in operator_named(op).output_names}


def with_unwritten(call: Call[Any], outputs: Tensors) -> dict[str, tuple[Array, Format]]:
    """TTK fills its output buffers with ones, so that is what an unwritten output holds."""
    filled = {}
    for name, like in listed_outputs(call.op.name, outputs).items():
        fmt, shape = call.outputs[like]
        filled[name] = outputs[name] if name == like else np.full(shape, encode(1.0, fmt)), fmt
    return filled


def _input_names(op: str) -> tuple[str, ...]:
    return (*operator_named(op).input_names, *TTK_OPERATORS[op].absent_inputs)


def _stored_dtype(op: str, tensor: str, fmt: Format) -> str:
    """The vendor's rows and prebuilt kernels have scale words as int64. The bits are the same."""
    return "int64" if holds_words(op, tensor, fmt) else VENDOR_SPELLINGS.get(fmt, fmt.name)


def case_files(case: str, call: Call[Any], outputs: Tensors) -> dict[str, Iterable[bytes]]:
    if not _is_replayed(call.op.name, call.attrs):
        return {}
    files: dict[str, Iterable[bytes]] = {}
    for index, name in enumerate(_input_names(call.op.name)):
        if name in call.inputs:
            fmt = format_of(call.inputs[name])
            dtype = _stored_dtype(call.op.name, name, fmt)
            files[f"input_{index}_{dtype}.bin"] = bin_file.encode(call.codes(name), fmt)
        else:
            files[f"input_{index}_none.bin"] = ()
    for index, (name, (codes, fmt)) in enumerate(with_unwritten(call, outputs).items()):
        dtype, sizes = _stored_dtype(call.op.name, name, fmt), "x".join(map(str, codes.shape)) or "scalar"
        files[f"golden_{index}_{dtype}__shape_{sizes}.bin"] = bin_file.encode(codes, fmt)
    return {f"{REPLAY_FOLDER}/{ttk_name(case)}/{file}": parts for file, parts in files.items()}


def set_files(cases: Sequence[CaseEntry], earlier: str = "") -> dict[str, str]:
    """The case list by its path in the set, going on from the `earlier` text. Nothing if there is no case to replay."""
    rows = [_row(case) for case in cases if _is_replayed(case.op, case.attrs)]
    if not rows:
        return {}
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    if not earlier:
        writer.writeheader()
    writer.writerows(rows)
    return {CASE_LIST: earlier + text.getvalue()}


def set_warnings(cases: Sequence[CaseEntry]) -> list[str]:
    """What was left out, and what a device may fail through no fault of its own."""
    left_out = [case for case in cases if not _is_replayed(case.op, case.attrs)]
    replayed = [case for case in cases if _is_replayed(case.op, case.attrs)]
    lacking = ", ".join(
        dict.fromkeys(f"some modes of {case.op}" if case.op in TTK_OPERATORS else case.op for case in left_out)
    )
    own = defaultdict(list)
    for case in replayed:
        own[TTK_OPERATORS[case.op].concern(case.attrs)].append(case)
    concerns = {
        f"no TTK operator stands for {lacking}, so {{}} got no replay folder": left_out,
        **own,
        "replay folders hold plain layouts only, so TTK will not run the blocked ones of {}": [
            case for case in replayed if case.layouts
        ],
        "TTK knows no masks, so a sound device may fail {} with unsettled elements; gen --settled avoids them": [
            case for case in replayed if any(output.unsettled for output in case.outputs.values())
        ],
    }
    warnings = [text.format(count_of(len(found), "case")) for text, found in concerns.items() if text and found]
    if renamed := [f"{case.name} -> {ttk_name(case.name)}" for case in replayed if ttk_name(case.name) != case.name]:
        warnings.append(f"renamed for TTK, which replays no name with '_' or '.' at either end: {first_of(renamed)}")
    return warnings


def _row(case: CaseEntry) -> dict[str, str]:
    layouts = TTK_OPERATORS[case.op].layouts(case.attrs)
    row = {"testcase_name": ttk_name(case.name), "op_name": TTK_OPERATORS[case.op].op_name or case.op}
    sides: dict[str, dict[str, TensorEntry | None]] = {
        "input": {name: case.inputs.get(name) for name in _input_names(case.op)},
        "output": {name: case.outputs[like] for name, like in listed_outputs(case.op, case.outputs).items()},
    }
    for side, tensors in sides.items():
        row[f"{side}_shapes"] = repr(tuple(tuple(t.shape) if t else None for t in tensors.values()))
        dtypes = (
            _stored_dtype(case.op, name, format_named(t.dtype)) if t else _ABSENT_DTYPE for name, t in tensors.items()
        )
        row[f"{side}_dtypes"] = repr(tuple(dtypes))
        row[f"{side}_formats"] = repr(tuple(layouts.get(name, "ND") for name in tensors))
    return row | {"attributes": _attributes(case)}


def _attributes(case: CaseEntry) -> str:
    own = operator_named(case.op).own_attributes
    attrs = TTK_OPERATORS[case.op].to_row({name: value for name, value in case.attrs.items() if name not in own})
    cells = {name: f"float({value!r})" if value in NON_FINITE else repr(value) for name, value in attrs.items()}
    return "{" + ", ".join(f"{name!r}: {cell}" for name, cell in cells.items()) + "}"
