"""AscendQuantV2 and Quantize."""

from collections.abc import Iterator
from functools import partial

from ascend_sim.numbers.formats import E4M3, E5M2, FLOAT32, HIFLOAT8, INT4, INT8, INT32, UINT8
from ascend_sim.operators.kit import Kit, Sample, crossed
from ascend_sim.operators.static_quant import cases, faults, stimulus
from ascend_sim.operators.static_quant.operator import ASCEND_QUANT_V2, QUANTIZE, round_modes

_X, _VECTOR = (FLOAT32, (2, 66)), (FLOAT32, (66,))


def _multiplying() -> Iterator[Sample]:
    for target in (INT8, INT4, HIFLOAT8, E5M2, E4M3):
        for attrs in crossed(dst_type=[target], round_mode=round_modes(target), sqrt_mode=(False, True)):
            yield {"x": _X, "scale": _VECTOR, "offset": _VECTOR}, attrs
    for shape in (_X[1], (2, 2)):  # Only on a square can the axes be mistaken for each other.
        yield {"x": (FLOAT32, shape), "scale": (FLOAT32, (2,))}, {"sqrt_mode": True, "axis": 0}


def _dividing() -> Iterator[Sample]:
    for target in (INT8, UINT8, INT32, HIFLOAT8, E5M2, E4M3):
        yield {"x": _X, "scales": _VECTOR, "zero_points": (INT32, (66,))}, {"dtype": target}


KITS = tuple(
    Kit(
        op,
        samples,
        stimulus.STIMULI,
        directed,
        partial(cases.reachable, op),
        cases.hit,
        own,
        probes,
        spared=faults.spared,
    )
    for op, samples, directed, own, probes in (
        (ASCEND_QUANT_V2, _multiplying, cases.multiplying_cases, faults.MULTIPLYING, cases.multiplying_probes),
        (QUANTIZE, _dividing, cases.dividing_cases, faults.DIVIDING, cases.dividing_probes),
    )
)
