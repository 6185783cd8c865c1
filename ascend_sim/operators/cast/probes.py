"""Probes of Cast's questions."""

from collections.abc import Iterator

import numpy as np

from ascend_sim.chips.chip import Chip
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import BFLOAT16, E1M2, E2M1, FLOAT16, FLOAT32, HIFLOAT8, Format
from ascend_sim.operators.cast.operator import CAST
from ascend_sim.stimulus.probes import FLOAT32_NANS, INFINITIES, Probe, bits, numbers

_FLOAT16_NANS = (0x7E00, 0xFE00, 0x7EA9, 0xFF52)


def _cast(question: str, variant: str, x: Array, target: Format, round_mode: str, saturate: bool = False) -> Probe:
    return Probe(
        question, variant, CAST, {"x": x}, {"dtype": target.name, "round_mode": round_mode, "saturate": saturate}
    )


def probes(chip: Chip) -> Iterator[Probe]:
    for target in (FLOAT16, BFLOAT16):
        yield _cast("cast_nan_code", target.name, bits(FLOAT32_NANS, FLOAT32), target, "rint")
    yield _cast("cast_nan_code", "float32", bits(_FLOAT16_NANS, FLOAT16), FLOAT32, "rint")
    yield _cast("float16_inward_overflow", "", numbers([65505, 65536, -65505, -65536], FLOAT32), FLOAT16, "trunc")
    yield _cast("integral_zero_sign", "", numbers([-0.25, -1.25], FLOAT32), FLOAT32, "rint")
    for target in (E2M1, E1M2):
        if target.name in chip.features.casts:
            yield _cast("float4_nan", target.name, bits([0xFFC0, 0x7FC0, 0xFF81, 0x3F80], BFLOAT16), target, "rint")
    if chip.features.deq_scale_method == "instruction":
        # 2049 is no float16. The last integer lies above a tie of the result, and on it once it is a float32.
        for variant, whole, scale in (("float16", 2049, 3.0), ("float32", 2**24 + 2**13 + 1, 2.0**-10)):
            attrs = {"dtype": FLOAT16.name, "deq_scale": scale, "saturate": True}
            yield Probe("deq_scale_product", variant, CAST, {"x": np.array([whole, -whole, 1], np.int32)}, attrs)
    if "hifloat8" in chip.features.casts:
        yield _cast("hybrid_overflow_band", "float32", bits([0x47203FFF, 0xC7203FFF], FLOAT32), HIFLOAT8, "hybrid")
        yield _cast("hybrid_overflow_band", "float16", bits([0x7901, 0xF901], FLOAT16), HIFLOAT8, "hybrid")
        for source, target in ((FLOAT16, BFLOAT16), (HIFLOAT8, FLOAT16)):
            x = numbers([*INFINITIES, 1], source)
            yield _cast("global_only_saturation", source.name, x, target, "rint", saturate=True)
