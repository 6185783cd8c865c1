"""QuantConv3D."""

from collections.abc import Iterator

from ascend_sim.datapath.accumulate.model import accumulator_format
from ascend_sim.datapath.convert.model import nearest_mode
from ascend_sim.numbers.formats import INT8, UINT64
from ascend_sim.operators.kit import Kit, Sample
from ascend_sim.operators.quant_conv3d import bins, cases, faults, probes, stimulus
from ascend_sim.operators.quant_conv3d.operator import CONV_TARGETS, QUANT_CONV3D
from ascend_sim.operators.quant_conv3d.random_cases import RANDOM


def _samples() -> Iterator[Sample]:
    geometry = {"strides": [1, 1, 1, 1, 2], "dilations": [1, 1, 2, 1, 1], "groups": 2}
    for operand, targets in CONV_TARGETS.items():
        operands = {"x": (operand, (1, 2, 1, 1, 1)), "filter": (operand, (2, 1, 1, 1, 1))}
        inputs = operands | {"scale": (UINT64, (2,)), "bias": (accumulator_format(operand), (2,))}
        for target in targets:
            yield (
                inputs,
                geometry | {"dtype": target, "round_mode": nearest_mode(target), "offset_x": int(operand == INT8)},
            )


KIT = Kit(
    QUANT_CONV3D,
    _samples,
    stimulus.STIMULI,
    cases.cases,
    bins.reachable,
    bins.hit,
    faults.FAULTS,
    probes.probes,
    random=RANDOM,
)
