"""For each operator, `f(draw, rng, chip)` gives the inputs and attributes of a random valid call."""

import numpy as np
from hypothesis import strategies as st

from ascend_sim.numbers.formats import E4M3, E5M2, E8M0, FLOAT32, INT4, INT8
from ascend_sim.operators.quant_batch_matmul.plan import ORDERS, TYPES, Groups
from tests.operators.mmad_mx.strategies import scale_codes
from tests.random_calls import pick, tensor, words

BATCHES = [((), ()), ((), ()), ((3,), ()), ((), (2,)), ((2,), (2,)), ((2, 1), (3,))]


def _matmul(draw, rng, chip):
    row, is_a2 = draw(pick(TYPES[chip.features.kernel_family])), chip.features.kernel_family == "a2"
    x1, scale, target, tokens = (
        *(draw(pick(each)) for each in (row.operands, row.scales, row.targets)),
        row.pertoken_scale,
    )
    x2 = draw(pick([E4M3, E5M2])) if x1 in (E4M3, E5M2) else x1
    is_block = x1.is_float and tokens == FLOAT32 and draw(st.booleans())
    sizes = draw(pick([5, 1, 2, 9])), draw(pick([3, 32, 64, 129]) | st.integers(3, 400)), draw(pick([7, 1, 35, 131]))
    m, k, n = (size + size % 2 * x1.is_packed for size in sizes)
    first, second = draw(pick(BATCHES if x1 != INT4 else BATCHES[: 2 if is_a2 and tokens else 3]))
    flips = x1 != INT4 and draw(st.booleans()), draw(st.booleans())
    attrs = {"dtype": target.name, "transpose_x1": flips[0], "transpose_x2": flips[1]}

    def left(*axes):
        return (*first, *(axes[::-1] if flips[0] else axes))

    def right(*axes):
        return (*second, *(axes[::-1] if flips[1] else axes))

    inputs = {"x1": tensor(rng, x1, left(m, k)), "x2": tensor(rng, x2, right(k, n))}
    if scale == E8M0:
        attrs["group_size"], pairs = Groups(0, 0, 32).packed, -(-k // 64)
        inputs["pertoken_scale"] = scale_codes(rng, (*left(m, pairs), 2))
        inputs["scale"] = scale_codes(rng, (*right(pairs, n), 2))
    elif is_block:
        gm, count = draw(pick([1, 128])), -(-k // 128)
        attrs["group_size"] = Groups(gm, 128, 128).packed
        inputs["pertoken_scale"] = tensor(rng, FLOAT32, left(-(-m // gm), count))
        inputs["scale"] = tensor(rng, FLOAT32, right(count, -(-n // 128)))
    else:
        length = draw(pick([n, 1]))
        inputs["scale"] = tensor(rng, scale, (length,)) if scale.is_float else words(rng, length)
        inputs["pertoken_scale"] = tokens and tensor(rng, tokens, (draw(pick([m, 1])) if x1.is_float else m,))
    if not is_block and draw(st.booleans()):
        batch = np.broadcast_shapes(first, second)
        is_full = len(batch) == 1 and x1 != INT4 and draw(st.booleans())
        inputs["bias"] = tensor(rng, draw(pick(row.biases)), (*batch, 1, n) if is_full else (n,))
    if is_a2 and x1 == INT8 and tokens:
        attrs["scale_order"] = draw(pick([None, *ORDERS]))
    return inputs, attrs


ARGUMENTS = {"quant_batch_matmul": _matmul}
