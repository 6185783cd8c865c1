"""The Cast instruction."""

from collections.abc import Iterator

from ascend_sim.chips.chip import ASCEND950
from ascend_sim.numbers.formats import FLOAT16, INT32
from ascend_sim.operators.cast import bins, cases, faults, probes, stimulus
from ascend_sim.operators.cast.operator import CAST, round_modes
from ascend_sim.operators.kit import Kit, Sample, crossed


def _samples() -> Iterator[Sample]:
    for source, target in cases.pairs(ASCEND950):
        for attrs in crossed(dtype=[target], round_mode=round_modes(source, target), saturate=(False, True)):
            yield {"x": (source, (3,))}, attrs
    yield {"x": (INT32, (3,))}, {"dtype": FLOAT16, "saturate": False, "deq_scale": 0.5}


KIT = Kit(CAST, _samples, stimulus.STIMULI, cases.cases, bins.reachable, bins.hit, faults.FAULTS, probes.probes)
