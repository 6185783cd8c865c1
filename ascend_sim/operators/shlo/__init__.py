"""TensorFlow Lite's shlo_ref quantizers."""

from collections.abc import Iterator
from functools import partial

from ascend_sim.numbers.formats import FLOAT32, INT8
from ascend_sim.operators.kit import Kit, Sample
from ascend_sim.operators.shlo import bins, cases, faults, stimulus
from ascend_sim.operators.shlo.operator import SHLO_DEQUANTIZE, SHLO_QUANTIZE, STORAGE_TYPES


def _to_integers() -> Iterator[Sample]:
    for storage in STORAGE_TYPES:
        yield {"x": (FLOAT32, (3,)), "zero_point": (storage, ()), "scale_inv": (FLOAT32, ())}, {"dtype": storage}


def _to_floats() -> Iterator[Sample]:
    yield {"x": (INT8, (3,)), "zero_point": (INT8, ()), "scale": (FLOAT32, ())}, {}


KITS = tuple(
    Kit(op, samples, stimuli, cases.cases, partial(bins.reachable, op.name), bins.hit, its_faults)
    for op, samples, stimuli, its_faults in (
        (SHLO_QUANTIZE, _to_integers, stimulus.QUANTIZE_STIMULI, faults.QUANTIZE_FAULTS),
        (SHLO_DEQUANTIZE, _to_floats, stimulus.DEQUANTIZE_STIMULI, faults.DEQUANTIZE_FAULTS),
    )
)
