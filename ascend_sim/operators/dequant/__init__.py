"""AscendAntiQuantV2 and DequantBias."""

from collections.abc import Iterator
from functools import partial

from ascend_sim.numbers.formats import BFLOAT16, E4M3, FLOAT32, INT8, INT32
from ascend_sim.operators.dequant import cases, faults, stimulus
from ascend_sim.operators.dequant.operator import ASCEND_ANTI_QUANT_V2, DEQUANT_BIAS, WEIGHT_SCALES
from ascend_sim.operators.kit import Kit, Sample, crossed

_SHAPE = (2, 66)


def _anti_quant() -> Iterator[Sample]:
    for source, scale in ((INT8, FLOAT32), (INT8, BFLOAT16), (E4M3, FLOAT32)):
        for attrs in crossed(dst_type=WEIGHT_SCALES, sqrt_mode=(False, True)):
            yield {"x": (source, _SHAPE), "scale": (scale, _SHAPE[1:]), "offset": (scale, _SHAPE[1:])}, attrs


def _with_bias() -> Iterator[Sample]:
    for target, scale in WEIGHT_SCALES.items():
        for bias in (INT32, FLOAT32):
            scales = {"weight_scale": (scale, _SHAPE[1:]), "activate_scale": (FLOAT32, _SHAPE[:1])}
            yield {"x": (INT32, _SHAPE), **scales, "bias": (bias, _SHAPE[1:])}, {"output_dtype": target}


KITS = tuple(
    Kit(op, samples, stimulus.STIMULI, directed, partial(cases.reachable, op), cases.hit, own, probes)
    for op, samples, directed, own, probes in (
        (ASCEND_ANTI_QUANT_V2, _anti_quant, cases.anti_quant_cases, faults.ANTI_QUANT, cases.anti_quant_probes),
        (DEQUANT_BIAS, _with_bias, cases.bias_cases, faults.WITH_BIAS, cases.bias_probes),
    )
)
