"""For each operator, `f(draw, rng, chip)` gives the inputs and attributes of a random valid call."""

import numpy as np

from ascend_sim.numbers.dtypes import from_codes
from ascend_sim.numbers.formats import E8M0, FLOAT32
from ascend_sim.numbers.paired import paired_shape
from ascend_sim.operators.microscaling.operator import SCALE_ALGS, WIDE_TYPES, round_modes
from tests.random_calls import choose, pick, tensor


def _quantization(draw, rng, chip):
    source, target = draw(pick(WIDE_TYPES)), draw(pick(list(SCALE_ALGS)))
    alg = draw(pick(SCALE_ALGS[target]))
    shape, axis = draw(pick([((200,), 0), ((9, 34), -1), ((3, 134), 1), ((131, 6), 0), ((2, 70, 4), -2)]))
    attrs = {
        "axis": axis,
        "dst_type": target.ge_number,
        "round_mode": draw(pick(round_modes(target))),
        "blocksize": 32 if source == FLOAT32 or alg == 2 else draw(pick([32, 32, 64, 96, 1024])),
        "scale_alg": alg,
        "dst_type_max": draw(pick([0, 6, 7, 6.5, 11.3, 12])),
        "max_low_bound": draw(pick([0, 0, 1e-40, 1e-36, 0.3, 448, 3e38])) if alg == 1 else 0,
    }
    x = tensor(rng, source, shape)
    if rng.random() < 0.3:  # Only a block that is tiny throughout has one of the first codes.
        codes = x.view(f"u{source.itemsize}")
        codes &= (1 << source.bits - 1) | (1 << source.fraction_bits + choose(rng, range(5))) - 1
    return {"x": x}, attrs


def _dequantization(draw, rng, chip):
    shape = draw(pick([(200,), (9, 34), (2, 3, 96), (4, 2), (0, 64), (3, 0)]))
    scales = paired_shape(shape, len(shape) - 1)
    codes = np.where(rng.random(scales) < 0.3, rng.choice([0, 1, 2, 254, 255], scales), rng.integers(0, 256, scales))
    inputs = {"x": tensor(rng, draw(pick(list(SCALE_ALGS))), shape), "mxscale": from_codes(np.uint8(codes), E8M0)}
    return inputs, {"dst_type": draw(pick(WIDE_TYPES)).ge_number}


ARGUMENTS = {"dynamic_mx_quant": _quantization, "anti_mx_quant": _dequantization}
