"""DynamicBlockQuant."""

import itertools
from collections.abc import Iterator

from ascend_sim.datapath.convert.model import nearest_mode
from ascend_sim.numbers.formats import BFLOAT16, E4M3, E5M2, FLOAT16, FLOAT32, HIFLOAT8, INT8
from ascend_sim.operators.dynamic_block_quant import bins, cases, faults, probes, stimulus
from ascend_sim.operators.dynamic_block_quant.operator import DYNAMIC_BLOCK_QUANT
from ascend_sim.operators.kit import Kit, Sample, crossed
from ascend_sim.stimulus.random_cases import RandomCases


def _samples() -> Iterator[Sample]:
    for source, target in itertools.product((FLOAT16, BFLOAT16, FLOAT32), (INT8, E4M3, E5M2, HIFLOAT8)):
        for attrs in crossed(row_block_size=(1, 64), min_scale=[0.5], dst_type_max=(0.0, 15.0)):
            yield {"x": (source, (2, 65))}, attrs | {"dst_type": target, "round_mode": nearest_mode(target)}


_CHOICES: dict[str, tuple[float, ...]] = {
    "row_block_size": (1, 1, 64, 128),
    "col_block_size": (64, 128, 192, 256),
    "min_scale": (0.0, 0.0, 0.0, 0.03, 0.5),
    "dst_type_max": (0.0, 15.0, 56.0, 224.0),
}
KIT = Kit(
    DYNAMIC_BLOCK_QUANT,
    _samples,
    stimulus.STIMULI,
    cases.cases,
    bins.reachable,
    bins.hit,
    faults.FAULTS,
    probes.probes,
    random=RandomCases(choices=_CHOICES),
)
