"""The Cube's MmadMx instruction."""

from collections.abc import Iterator

from ascend_sim.numbers.formats import E2M1, E4M3, E8M0, FLOAT32
from ascend_sim.operators.kit import Kit, Sample
from ascend_sim.operators.mmad.faults import BIAS_FAULTS
from ascend_sim.operators.mmad.random_cases import hard_sums
from ascend_sim.operators.mmad_mx import cases, stimulus
from ascend_sim.operators.mmad_mx.operator import MMAD_MX
from ascend_sim.stimulus.random_cases import RandomCases


def _samples() -> Iterator[Sample]:
    scales = {"a_scale": (E8M0, (2, 1, 2)), "b_scale": (E8M0, (1, 65, 2))}
    for fmt in (E4M3, E2M1):
        yield {"a": (fmt, (2, 64)), "b": (fmt, (64, 65)), "bias": (FLOAT32, (65,))} | scales, {}


_FAULTS = [fault for fault in BIAS_FAULTS if fault.recall]
KITS = (
    Kit(
        MMAD_MX,
        _samples,
        stimulus.STIMULI,
        cases.cases,
        cases.reachable,
        cases.hit,
        _FAULTS,
        cases.probes,
        random=RandomCases(cases.shaped, hard_sums),
    ),
)
