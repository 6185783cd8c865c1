"""DynamicQuant and DynamicQuantV2."""

from collections.abc import Iterator
from functools import partial

from ascend_sim.numbers.formats import E4M3, E5M2, HIFLOAT8, INT4, INT8
from ascend_sim.operators.dynamic_quant import cases, faults, stimulus
from ascend_sim.operators.dynamic_quant.operator import DYNAMIC_QUANT, DYNAMIC_QUANT_V2, QUANT_MODES, SOURCES
from ascend_sim.operators.kit import Kit, Sample, crossed
from ascend_sim.stimulus.random_cases import RandomCases


def _samples() -> Iterator[Sample]:
    """The long rows reach A2's other kernels."""
    for source in SOURCES:
        for target in (INT8, INT4, HIFLOAT8, E5M2, E4M3):
            yield {"x": (source, (2, 66)), "smooth_scales": (source, (66,))}, {"dst_type": target}
    for length in (66, 17_408, 17_760, 20_480):
        yield {"x": (SOURCES[0], (2, length))}, {"dst_type": INT8}


def _samples_v2() -> Iterator[Sample]:
    for types, attrs in _samples():
        for more in crossed(is_symmetrical=(False, True), quant_mode=QUANT_MODES):
            yield types, attrs | more | {"dst_type_max": 15.0 * (attrs["dst_type"] == HIFLOAT8)}
    yield {"x": (SOURCES[0], (2, 2))}, {"quant_mode": "perchannel"}  # a square, whose axes can be mistaken


KITS = tuple(
    Kit(
        op,
        samples,
        stimulus.STIMULI,
        partial(cases.cases, op),
        partial(cases.reachable, op),
        cases.hit,
        faults.FAULTS,
        partial(cases.probes, op),
        spared=faults.spared,
        random=RandomCases(choices={"dst_type_max": (0.0, 16.0)}),  # Any other limit leaves the scale open.
    )
    for op, samples in ((DYNAMIC_QUANT, _samples), (DYNAMIC_QUANT_V2, _samples_v2))
)
