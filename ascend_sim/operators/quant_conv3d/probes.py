"""Probes of the convolution's questions."""

import math
from collections.abc import Iterator

import numpy as np

from ascend_sim.chips.chip import Chip
from ascend_sim.numbers.formats import E4M3, FLOAT16, FLOAT32
from ascend_sim.operators.fixpipe.probes import words_for
from ascend_sim.operators.quant_conv3d.operator import QUANT_CONV3D
from ascend_sim.stimulus.probes import Probe, numbers


def probes(chip: Chip) -> Iterator[Probe]:
    if not chip.features.quant_conv3d:
        return
    voxel, strides = (1, 2, 1, 1, 1), [1] * 5
    yield Probe(
        "negative_offset_padding",
        "",
        QUANT_CONV3D,
        {"x": np.zeros(voxel, np.int8), "filter": np.ones(voxel, np.int8), "scale": words_for(1)},
        {"dtype": FLOAT16.ge_number, "strides": strides, "pads": [1, 0, 0, 0, 0, 0], "offset_x": -5},
    )
    x, weights = numbers([math.nan, 1], E4M3).reshape(voxel), numbers(np.ones((2, 1, 1, 1, 1)), E4M3)
    yield Probe(
        "merged_group_nan",
        "",
        QUANT_CONV3D,
        {"x": x, "filter": weights, "scale": words_for(1, 1)},
        {"dtype": FLOAT32.ge_number, "strides": strides, "groups": 2},
    )
