"""The Cube's Mmad instruction."""

from collections.abc import Iterator

from ascend_sim.datapath.accumulate.model import accumulator_format
from ascend_sim.numbers.formats import FLOAT32, FORMATS
from ascend_sim.operators.kit import Kit, Sample
from ascend_sim.operators.mmad import bins, cases, faults, probes, stimulus
from ascend_sim.operators.mmad.operator import MMAD
from ascend_sim.operators.mmad.random_cases import RANDOM


def _samples() -> Iterator[Sample]:
    for fmt in FORMATS:
        yield {"a": (fmt, (2, 3)), "b": (fmt, (3, 65)), "bias": (accumulator_format(fmt), (65,))}, {}
    for mode in ("rint", "round"):
        yield {"a": (FLOAT32, (2, 3)), "b": (FLOAT32, (3, 2)), "bias": (FLOAT32, (2, 2))}, {"hf32": mode}


KIT = Kit(
    MMAD, _samples, stimulus.STIMULI, cases.cases, bins.reachable, bins.hit, faults.FAULTS, probes.probes, random=RANDOM
)
