"""TensorFlow Lite's shlo_ref quantizers."""

import itertools
from collections.abc import Iterator
from functools import partial

from ascend_sim.operators.kit import Kit, Sample
from ascend_sim.operators.shlo import bins, cases, faults, stimulus
from ascend_sim.operators.shlo.operator import EXPRESSED_TYPES, SHLO_DEQUANTIZE, SHLO_QUANTIZE, STORAGE_TYPES


def _to_integers() -> Iterator[Sample]:
    for real, storage in itertools.product(EXPRESSED_TYPES, STORAGE_TYPES):
        yield {"x": (real, (3,)), "zero_point": (storage, ()), "scale_inv": (real, ())}, {"dtype": storage}


def _to_floats() -> Iterator[Sample]:
    for real, storage in itertools.product(EXPRESSED_TYPES, STORAGE_TYPES):
        yield {"x": (storage, (3,)), "zero_point": (storage, ()), "scale": (real, ())}, {}


KITS = tuple(
    Kit(op, samples, stimuli, cases.cases, partial(bins.reachable, op.name), bins.hit, its_faults)
    for op, samples, stimuli, its_faults in (
        (SHLO_QUANTIZE, _to_integers, stimulus.QUANTIZE_STIMULI, faults.QUANTIZE_FAULTS),
        (SHLO_DEQUANTIZE, _to_floats, stimulus.DEQUANTIZE_STIMULI, faults.DEQUANTIZE_FAULTS),
    )
)
