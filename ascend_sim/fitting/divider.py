"""Fitting the divider. It is specified only to one ulp, so it may be right and still match no listed reading."""

from collections.abc import Sequence

import numpy as np

from ascend_sim.base.phrases import count_of
from ascend_sim.chips.chip import Chip
from ascend_sim.fitting.evidence import beyond_bounds
from ascend_sim.fitting.findings import Finding
from ascend_sim.fitting.observations import Observation
from ascend_sim.fitting.readings import eliminate, preferred
from ascend_sim.numbers.dtypes import Array


def fit_divider(observations: Sequence[Observation], chip: Chip, complete: bool) -> Finding:
    """The probes only sample the quotients, so it takes all of them to measure a reading."""
    notes = _departures(observations, chip)
    survivors, _ = eliminate("divider", observations, chip, {})
    if len(survivors) == 1:
        return Finding("divider", "decided" if complete else "missing", survivors[0], notes)
    if survivors:
        notes = (f"still possible: {', '.join(survivors)}", *notes)
        return Finding("divider", "ambiguous", preferred("divider", survivors, chip), notes)
    if evidence := tuple(line for observation in observations for line in beyond_bounds(observation)):
        return Finding("divider", "no fit", notes=notes, evidence=evidence)
    return Finding("divider", "ambiguous", notes=("within 1 ulp, but none of the listed readings", *notes))


def _departures(observations: Sequence[Observation], chip: Chip) -> tuple[str, ...]:
    """How often, and how far, the results are from those of correct rounding."""
    correct = [observation.predicted(chip.with_readings(divider="nearest")) for observation in observations]

    def differences(output: str) -> Array:
        pairs = zip(observations, correct, strict=True)
        return np.concatenate([(seen.got[output].astype(np.int64) - ideal[output]).ravel() for seen, ideal in pairs])

    y = differences("y")
    y_note = f"y differs from correct rounding in {np.count_nonzero(y):,} of {count_of(len(y), 'element')}"
    if chip.features.block_quant.method != "divide":
        return y_note, "this chip's outputs hold no quotient, so the error in ulps cannot be seen"
    # Scales are positive, so their codes count ulps.
    ulps = differences("scale")
    wrong = np.count_nonzero(ulps)
    note = f"{wrong:,} of {count_of(len(ulps), 'quotient')} ({wrong / len(ulps):.1%}) depart from correct rounding"
    sides = [
        f"{len(errors):,} {side} by at most {errors.max():,} ulp"
        for side, errors in (("below", -ulps[ulps < 0]), ("above", ulps[ulps > 0]))
        if len(errors)
    ]
    return f"{note}: {', '.join(sides)}" if sides else note, y_note
