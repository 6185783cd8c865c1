"""Noticing an output so uniform that a stuck datapath would nearly pass it."""

import numpy as np

from ascend_sim.numbers.chunks import flat_chunks
from ascend_sim.numbers.describe import describe_code
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import Format

_SIZEABLE = 64
_SHARE = 0.9
_SAMPLE = 1024


def one_code_warning(case: str, output: str, codes: Array, fmt: Format) -> str | None:
    if codes.size < _SIZEABLE:
        return None
    # A scattered sample finds the candidate, so that a varied output is never read whole.
    scattered = np.arange(_SAMPLE, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15) % np.uint64(codes.size)
    candidates, counts = np.unique(codes.flat[scattered.astype(np.intp)], return_counts=True)
    if counts.max() < _SAMPLE // 2:
        return None
    code = candidates[counts.argmax()]
    share = sum(int(np.count_nonzero(chunk == code)) for chunk in flat_chunks(codes)) / codes.size
    if share <= _SHARE:
        return None
    return (
        f"{case}: {share:.1%} of {output} is the one code {describe_code(int(code), fmt)}; "
        "a stuck datapath would nearly pass it"
    )
