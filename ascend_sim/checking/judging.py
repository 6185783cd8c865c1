"""One call's dumps against its expected outputs."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ascend_sim.calls.call import Call, Tensors
from ascend_sim.calls.settling import masks
from ascend_sim.checking.compare import compare_outputs
from ascend_sim.checking.explaining.leads import Lead, leads_for
from ascend_sim.checking.explaining.search import Search
from ascend_sim.checking.faults.trial import Bench
from ascend_sim.checking.locating.evidence import evidence_of, locate, weigh_answers
from ascend_sim.checking.locating.sampling import is_garbage_throughout
from ascend_sim.checking.locating.whole_cases import facts_of
from ascend_sim.checking.results import CaseResult
from ascend_sim.vectors.tensor_file import Dump
from ascend_sim.vectors.variety import one_code_warning

_CONVINCING = 64  # mismatches; fewer may fit a fault by accident


def judge(
    result: CaseResult,
    call: Call[Any],
    expected: Tensors,
    found: Mapping[str, Mapping[str, Dump]],
    settled_only: bool,
    explain: bool,
) -> list[Lead]:
    """Compare each output with what was `found` for it in one or more sources, of which the worst counts."""
    dumps, results = {}, compare_outputs(call, expected, found, settled_only)
    for name, sources in found.items():
        if warning := one_code_warning(result.name, name, expected[name], call.outputs[name].format):
            result.warnings.append(warning)
        compared = (output for output in results if output.name == name)
        worst = max(compared, key=lambda output: (output.failures, output.undecided, output.mismatches))
        dumps[name] = sources[worst.source]
        # Another sound design may differ everywhere, but within narrow bounds.
        is_garbage = worst.mismatches > 2 * worst.bounded and is_garbage_throughout(expected[name], dumps[name].codes)
        result.outputs.append(replace(worst, is_garbage=is_garbage))
    if explain and not result.errors:
        evidence_of(result, call).facts = facts_of(call)
    if result.mismatches and not result.errors:
        weigh_answers(result, call, expected, dumps)
    if not explain or result.errors or not any(output.failures for output in result.outputs):
        return []
    result.explanations = []
    forgiving = settled_only and 0 < result.settled_mismatches < result.mismatches
    judged = {name: ~mask.open for name, mask in masks(call).items()} if forgiving else {}
    for name, dump in dumps.items():
        if dump.unknown is not None:
            judged[name] = judged.get(name, np.True_) & ~dump.unknown
    for name in expected.keys() - dumps.keys():
        judged[name] = np.broadcast_to(False, expected[name].shape)  # with no dump, it speaks against no cause
    got = expected | {name: dump.codes for name, dump in dumps.items()}
    search = Search(Bench(call, expected), got, judged)
    leads = [replace(lead, explanation=lead.explanation.among(result.mismatches)) for lead in leads_for(search)]
    is_explained = any(lead.explanation.explained == search.mismatches for lead in leads)
    if not is_explained or search.mismatches < _CONVINCING:
        evidence_of(result, call).refuted = search.refuted
        locate(result, call, expected, got, judged, alone=not is_explained)
    return leads
