"""nGraph's reference quantizers."""

from collections.abc import Iterator
from functools import partial

from ascend_sim.numbers.formats import FLOAT32, INT8
from ascend_sim.operators.kit import Kit, Sample
from ascend_sim.operators.ngraph import bins, cases, faults
from ascend_sim.operators.ngraph.model import NGRAPH_ROUND_MODES
from ascend_sim.operators.ngraph.operator import NGRAPH_DEQUANTIZE, NGRAPH_QUANTIZE
from ascend_sim.operators.shlo.stimulus import DEQUANTIZE_STIMULI, around, quantized_rms, real, zero_point
from ascend_sim.stimulus.defaults import Stimuli

_PARAMETERS = {"scale": (FLOAT32, (3,)), "zero_point": (INT8, (3,))}
_QUANTIZE_STIMULI = Stimuli(
    {"x": real, "scale": lambda case, _: around(case.rms("x") / quantized_rms(case)), "zero_point": zero_point}
)


def _to_integers() -> Iterator[Sample]:
    for mode in NGRAPH_ROUND_MODES:
        yield {"x": (FLOAT32, (3,)), **_PARAMETERS}, {"axes": [0], "round_mode": mode}


def _to_floats() -> Iterator[Sample]:
    yield {"x": (INT8, (3,)), **_PARAMETERS}, {"axes": [0]}


KITS = tuple(
    Kit(op, samples, stimuli, cases.cases, partial(bins.reachable, op.name), bins.hit, its_faults)
    for op, samples, stimuli, its_faults in (
        (NGRAPH_QUANTIZE, _to_integers, _QUANTIZE_STIMULI, faults.QUANTIZE_FAULTS),
        (NGRAPH_DEQUANTIZE, _to_floats, DEQUANTIZE_STIMULI, faults.DEQUANTIZE_FAULTS),
    )
)
