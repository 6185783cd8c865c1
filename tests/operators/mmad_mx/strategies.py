"""For each operator, `f(draw, rng, chip)` gives the inputs and attributes of a random valid call."""

import numpy as np
from hypothesis import strategies as st

from ascend_sim.numbers.dtypes import from_codes
from ascend_sim.numbers.formats import E8M0, FLOAT32
from ascend_sim.operators.mmad_mx.operator import FLOAT4, FLOAT8
from tests.random_calls import choose, pick, tensor


def scale_codes(rng, shape):
    """Near 1, far apart, or about where a product of two leaves float32's range; now and then a NaN."""
    middle, reach = choose(rng, [(127, 2), (127, 2), (127, 14), (127, 127), (60, 6), (188, 5)])
    codes = rng.integers(middle - reach, middle + reach + 1, shape)
    return from_codes(np.where(rng.random(shape) < choose(rng, [0, 0, 0, 0.03]), 255, codes).astype(np.uint8), E8M0)


def _mmad_mx(draw, rng, chip):
    kind = draw(pick([FLOAT8, FLOAT4]))
    m, k, n = draw(pick([5, 1, 0, 9])), draw(pick([0, 1, 32, 64, 65]) | st.integers(3, 300)), draw(pick([7, 1, 35]))
    blocks, pairs = -(-k // 32), -(-k // 64)
    return {
        "a": tensor(rng, draw(pick(kind)), (m, k)),
        "b": tensor(rng, draw(pick(kind)), (k, n)),
        "a_scale": scale_codes(rng, draw(pick([(m, blocks), (m, pairs, 2)]))),
        "b_scale": scale_codes(rng, draw(pick([(blocks, n), (pairs, n, 2)]))),
        "bias": tensor(rng, FLOAT32, (n,)) if draw(st.booleans()) else None,
    }, {}


ARGUMENTS = {"mmad_mx": _mmad_mx}
