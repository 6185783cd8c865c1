"""DynamicMxQuant and AntiMxQuant."""

import itertools
from collections.abc import Iterator

from ascend_sim.calls.call import Attrs
from ascend_sim.numbers.formats import E8M0
from ascend_sim.operators.kit import Kit, Sample, crossed
from ascend_sim.operators.microscaling import bins, cases, faults
from ascend_sim.operators.microscaling.operator import (
    ANTI_MX_QUANT,
    DYNAMIC_MX_QUANT,
    SCALE_ALGS,
    WIDE_TYPES,
    round_modes,
)

_RULES: list[Attrs] = [{"blocksize": 96}, {}, {"scale_alg": 1}, {"scale_alg": 2}, {"scale_alg": 2, "dst_type_max": 8.0}]


def _quantizations() -> Iterator[Sample]:
    for source, target, rule in itertools.product(WIDE_TYPES, SCALE_ALGS, _RULES):
        for attrs in crossed(dst_type=[target], round_mode=round_modes(target), axis=(-1, 0)):
            yield {"x": (source, (32, 70))}, attrs | rule


def _dequantizations() -> Iterator[Sample]:
    for source, target in itertools.product(SCALE_ALGS, WIDE_TYPES):
        yield {"x": (source, (2, 66)), "mxscale": (E8M0, (2, 2, 2))}, {"dst_type": target}


KITS = (
    Kit(
        DYNAMIC_MX_QUANT,
        _quantizations,
        cases=cases.cases,
        reachable_bins=bins.quantizer_bins,
        hit_bins=bins.quantizer_hits,
        faults=faults.QUANTIZER_FAULTS,
        probes=cases.probes,
        spared=lambda call: ["infinity_not_saturated"],  # its block is all NaN by then
    ),
    Kit(
        ANTI_MX_QUANT,
        _dequantizations,
        cases=cases.cases,
        reachable_bins=bins.dequantizer_bins,
        hit_bins=bins.dequantizer_hits,
        faults=faults.DEQUANTIZER_FAULTS,
        random=cases.RANDOM_DEQUANTIZATIONS,
        spared=lambda call: faults.SPARED_BY_SHORT_PRODUCTS,
    ),
)
