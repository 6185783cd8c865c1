"""A k lane that treats subnormal operands unlike the other lanes. No accumulator design does."""

import numpy as np

from ascend_sim.checking.locating.answers import OddLane
from ascend_sim.checking.locating.positions import WIDTHS, Lane
from ascend_sim.checking.locating.sampling import Sample
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.designs import FEWEST_FRACTION_BITS
from ascend_sim.numbers.rounding import smallest_normal

_WIDEST, _WITNESSES, _NEARLY_ALL = 128, 4, 0.98
_CLEAR = 4  # times the slack
_CLEAR_OF_UNDERFLOW = 2.0**-100


def odd_k_lane(sample: Sample, chip: Chip) -> OddLane | None:
    """Some sums must show the lane's answer and some the others', in products that no design's window could lose."""
    if (operands := sample.operands) is None:
        return None
    (a_format, b_format), products = operands.formats, operands.a * operands.b
    is_tiny = (np.abs(operands.a) < smallest_normal(a_format)) | (np.abs(operands.b) < smallest_normal(b_format))
    errors, slack = sample.errors_of_sums()
    rows = np.isfinite(errors) & np.isfinite(products).all(axis=1)
    if not (tiny := np.where(is_tiny, products, 0.0)[rows]).any():
        return None
    window = np.maximum(np.abs(products).max(axis=1), np.abs(sample.bias))[rows] * 2.0 ** (2 - FEWEST_FRACTION_BITS)
    model_flushes = chip.accumulator(a_format).subnormal_operands == "flushed"
    total, slack = tiny.sum(axis=1), slack[rows]
    lost, least = (
        total * model_flushes - errors[rows],
        np.maximum(np.maximum(window, _CLEAR * slack), _CLEAR_OF_UNDERFLOW),
    )
    for period in (width for width in WIDTHS if width <= min(_WIDEST, operands.depth)):
        for residue, inside in enumerate(tiny.reshape(len(tiny), -1, period).sum(axis=1).T):
            for flushed, own, others in ((inside, "flushes", "keep"), (total - inside, "keeps", "flush")):
                fits = np.abs(lost - flushed) <= slack
                if fits.mean() < _NEARLY_ALL:
                    continue
                here, there = (int((fits & (np.abs(part) > least)).sum()) for part in (inside, total - inside))
                if min(here, there) >= _WITNESSES:
                    description = (
                        "this lane answers an open question differently from its neighbours, which is a bug under "
                        f"every reading: it {own} subnormal operands, as {here:,} sums show, and the other lanes "
                        f"{others} them, as {there:,} show"
                    )
                    return OddLane(Lane("k", period, residue), description, None, {(sample.case, sample.output): here})
    return None
