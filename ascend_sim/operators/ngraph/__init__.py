"""nGraph's reference quantizers."""

import itertools
from collections.abc import Iterator
from functools import partial

from ascend_sim.operators.kit import Kit, Sample, crossed
from ascend_sim.operators.ngraph import bins, cases, faults
from ascend_sim.operators.ngraph.model import NGRAPH_ROUND_MODES
from ascend_sim.operators.ngraph.operator import NGRAPH_DEQUANTIZE, NGRAPH_QUANTIZE, QUANTIZED_TYPES, REAL_TYPES
from ascend_sim.operators.shlo.stimulus import DEQUANTIZE_STIMULI, around, quantized_rms, real, zero_point
from ascend_sim.stimulus.defaults import Stimuli

_QUANTIZE_STIMULI = Stimuli(
    {"x": real, "scale": lambda case, _: around(case.rms("x") / quantized_rms(case)), "zero_point": zero_point}
)


def _samples(quantizes: bool) -> Iterator[Sample]:
    for real_type, quantized in itertools.product(REAL_TYPES, QUANTIZED_TYPES):
        types = {"x": real_type if quantizes else quantized, "scale": real_type, "zero_point": quantized}
        for attrs in crossed(axes=[[0]], round_mode=NGRAPH_ROUND_MODES) if quantizes else crossed(axes=[[0]]):
            yield {name: (fmt, (3,)) for name, fmt in types.items()}, attrs


KITS = tuple(
    Kit(op, samples, stimuli, cases.cases, partial(bins.reachable, op.name), bins.hit, its_faults)
    for op, samples, stimuli, its_faults in (
        (NGRAPH_QUANTIZE, partial(_samples, True), _QUANTIZE_STIMULI, faults.QUANTIZE_FAULTS),
        (NGRAPH_DEQUANTIZE, partial(_samples, False), DEQUANTIZE_STIMULI, faults.DEQUANTIZE_FAULTS),
    )
)
