"""DynamicMxQuant and AntiMxQuant."""

import itertools
from collections.abc import Iterator

from ascend_sim.numbers.formats import E8M0
from ascend_sim.operators.kit import Kit, Sample, crossed
from ascend_sim.operators.microscaling.operator import (
    ANTI_MX_QUANT,
    DYNAMIC_MX_QUANT,
    FLOAT4_MODES,
    SCALE_ALGS,
    WIDE_TYPES,
)

_RULES = ({"blocksize": 96}, {}, {"scale_alg": 1}, {"scale_alg": 2}, {"scale_alg": 2, "dst_type_max": 8.0})


def _quantizations() -> Iterator[Sample]:
    for source, rule in itertools.product(WIDE_TYPES, _RULES):
        for attrs in crossed(dst_type=SCALE_ALGS, round_mode=FLOAT4_MODES, axis=(-1, 0)):
            yield {"x": (source, (32, 66))}, attrs | rule


def _dequantizations() -> Iterator[Sample]:
    for source, target in itertools.product(SCALE_ALGS, WIDE_TYPES):
        yield {"x": (source, (2, 66)), "mxscale": (E8M0, (2, 2, 2))}, {"dst_type": target}


KITS = (Kit(DYNAMIC_MX_QUANT, _quantizations), Kit(ANTI_MX_QUANT, _dequantizations))
