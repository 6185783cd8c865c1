"""`check`: a set against the model, or a dump against a set."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ascend_sim.chips import Chip
from ascend_sim.dtypes import Array, codes_of
from ascend_sim.errors import InvalidArgument, InvalidFile
from ascend_sim.evaluate import evaluate
from ascend_sim.ops import Call, backend_named
from ascend_sim.profiles import ChipLike, load_chip
from ascend_sim.progress import Advance, Meter, Progress
from ascend_sim.vectors.files import load_tensor
from ascend_sim.vectors.reader import Case, open_set
from ascend_sim.vectors.variety import one_code_warning
from ascend_sim.verify.compare import compare_output
from ascend_sim.verify.dumps import dump_files, require_dump_folder
from ascend_sim.verify.results import CaseResult, OutputResult, Report


@dataclass(frozen=True)
class CheckSettings:
    got: Path | None
    chip: Chip | None
    backend: str
    settled_only: bool


def check(
    vector_set: str | os.PathLike[str],
    got: str | os.PathLike[str] | None = None,
    *,
    settled_only: bool = False,
    chip: ChipLike | None = None,
    op: str | Sequence[str] = (),
    case: str | Sequence[str] = (),
    backend: str | None = None,
    progress: Progress | None = None,
) -> Report:
    """Verify a set's hashes, then compare the dumps in `got` with it or, with no `got`, recompute every case.

    With `settled_only`, an unsettled element need only lie within its bounds.
    With `chip`, the expected bits and the masks are recomputed under that profile.
    """
    opened = open_set(vector_set)
    if not opened.manifest.cases:
        raise InvalidFile(f"{opened.folder}: the set has no case, so there is nothing to check")
    settings = CheckSettings(
        None if got is None else Path(got),
        None if chip is None else load_chip(chip),
        backend_named(backend),
        settled_only,
    )
    if settings.got is not None:
        require_dump_folder(settings.got, opened.folder)
    cases = opened.select(op, case)
    weights = [sum(math.prod(tensor.shape) for tensor in each.entry.outputs.values()) for each in cases]
    meter = Meter(sum(weights), progress)
    return Report([check_case(c, settings, meter.part(c.name, w)) for c, w in zip(cases, weights, strict=True)])


def check_case(case: Case, settings: CheckSettings, advance: Advance) -> CaseResult:
    """A case that cannot be compared is recorded as such, and does not stop the others."""
    result = CaseResult(case.name, case.op)
    try:
        call = case.call()
        stored = {name: codes_of(tensor) for name, tensor in case.outputs.items()}
        result.altered_files = case.altered_files()
        if settings.got is not None and result.altered_files:
            raise InvalidFile(f"{case.path_of(result.altered_files[0])}: altered since the set was written")
        if settings.chip is not None:
            call = call.under(settings.chip)
        if settings.got is None or settings.chip is not None:
            expected = evaluate(call, settings.backend, advance)
        else:
            expected = stored
            advance(1.0)
    except InvalidArgument as error:
        result.errors.append(str(error))
        return result
    for name, codes in expected.items():
        if warning := one_code_warning(case.name, name, codes, call.outputs[name].format):
            result.warnings.append(warning)
        try:
            result.outputs.append(_judge(case, call, name, codes, stored[name], settings))
        except InvalidFile as error:
            result.errors.append(str(error))
    return result


def _judge(
    case: Case, call: Call[Any], name: str, expected: Array, stored: Array, settings: CheckSettings
) -> OutputResult:
    if settings.got is None:
        candidates = {case.path_of(case.entry.outputs[name].file): stored}
    else:
        candidates = {
            file: codes_of(load_tensor(file, *call.outputs[name])) for file in dump_files(settings.got, case, name)
        }
    results = (
        compare_output(call, name, expected, got, str(file), settings.settled_only) for file, got in candidates.items()
    )
    return max(results, key=lambda result: (result.failures, result.mismatches))
