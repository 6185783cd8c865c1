"""The divider is specified only to one ulp, so it may be right and still match no listed reading."""

from collections.abc import Iterator, Sequence

import numpy as np

from ascend_sim.base.phrases import count_of
from ascend_sim.chips.chip import Chip
from ascend_sim.fitting.observations import Observation
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32

DIVIDER = "divider"


def departures(cases: Sequence[Observation], chip: Chip) -> Iterator[str]:
    """How often, and how far, the results are from those of correct rounding."""
    quotients: list[Array] = []
    others: list[Array] = []
    for case in cases:
        correct, above = (case.predicted(chip.with_readings(divider=each)) for each in ("nearest", "ulp_above"))
        for name, (fmt, _) in case.call.outputs.items():
            if not np.array_equal(correct[name], above[name]):
                # Codes count the ulps of a magnitude.
                errors = (case.got[name].astype(np.int64) - correct[name]).ravel()
                (quotients if fmt == FLOAT32 else others).append(errors)
    if quotients:
        yield _in_ulps(np.concatenate(quotients))
    if others:
        errors = np.concatenate(others)
        yield f"{np.count_nonzero(errors):,} of {count_of(len(errors), 'narrowed result')} depart from correct rounding"


def _in_ulps(ulps: Array) -> str:
    wrong = np.count_nonzero(ulps)
    note = f"{wrong:,} of {count_of(len(ulps), 'quotient')} ({wrong / len(ulps):.1%}) depart from correct rounding"
    sides = [
        f"{len(errors):,} {side} by at most {errors.max():,} ulp"
        for side, errors in (("below", -ulps[ulps < 0]), ("above", ulps[ulps > 0]))
        if len(errors)
    ]
    return f"{note}: {', '.join(sides)}" if sides else note
