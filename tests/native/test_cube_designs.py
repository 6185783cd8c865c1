"""Under any design and readings, the kernels give the bits of the general code, which sums one element at a time."""

import itertools

import numpy as np
import pytest

from ascend_sim.chips.designs import DESIGN_CHOICES
from ascend_sim.chips.questions import QUESTIONS
from tests.c_ref.cube_calls import KERNELS, choose, dot, mmad, operand, profile

OPERANDS = [
    *((dtype, None) for dtype in ("float16", "bfloat16", "float8_e4m3fn", "float8_e5m2", "hifloat8", "float32")),
    ("float32", "rint"),
    ("float32", "round"),
]
# Both sides of each limit of int32 and of doubles.
FIELDS = DESIGN_CHOICES | {
    "block": [1, 1, 2, 3, 4, 8, 16, 32, 33, 48, 64, 128],
    "fraction_bits": [13, 17, 22, 23, 23, 24, 25, 28, 29, 30, 31, 32],
    "result_bits": [13, 22, 23, 23, 23],
}


def any_profile(rng, join):
    design = {name: choose(rng, choices) for name, choices in FIELDS.items()} | {"join": join}
    later = {
        name: choose(rng, [*QUESTIONS[name].readings])
        for name in ("window_c", "float32_split", "float32_window", "hf32_tie")
    }
    later |= {"float32_operands": choose(rng, ["split", "split", "whole"]), "hf32_fraction_bits": choose(rng, [10, 11])}
    readings = {
        name: choose(rng, [*QUESTIONS[name].readings]) for name in ("runtime_saturation", "accumulator_nan_code")
    }
    return profile(design=design, readings=readings, **later), design | later


def assert_kernels_give_the_general_bits(chosen, dtype, a, b, bias, hf32=None, about=""):
    want = np.zeros((len(a), b.shape[1]), np.uint32)
    starts = np.broadcast_to(0 if bias is None else bias, want.shape)
    for i, j in itertools.product(*map(range, want.shape)):
        want[i, j] = dot(chosen, dtype, a[i], b[:, j], int(starts[i, j]), hf32)
    for kernel in KERNELS:
        np.testing.assert_array_equal(mmad(kernel, chosen, dtype, a, b, bias, hf32), want, f"{kernel} {about}")


@pytest.mark.parametrize(("dtype", "hf32"), OPERANDS)
@pytest.mark.parametrize("join", DESIGN_CHOICES["join"])
def test_random_designs(join, dtype, hf32):
    rng = np.random.default_rng(list(f"{join}{dtype}{hf32}".encode()))
    for _ in range(120 if join == "windowed" else 30):
        (m, n), k = choose(rng, [(1, 33), (5, 9), (9, 5)]), choose(rng, [1, 2, 7, 16, 40, 40, 130, 300])
        (chosen, about), wild = any_profile(rng, join), choose(rng, [0, 0, 0, 0.003])
        a, b = operand(rng, dtype, (m, k), wild), operand(rng, dtype, (k, n), wild)
        if rng.random() < 0.3:  # the second half cancels the first, and leaves what was cut or rounded
            a, b = np.hstack([a, a]), np.vstack([b, (b.view(f"u{b.itemsize}") ^ 1 << 8 * b.itemsize - 1).view(b.dtype)])
        bias = operand(rng, "float32", choose(rng, [n, (m, n)]), 10 * wild, choose(rng, [4, 30, 63])).view(np.uint32)
        assert_kernels_give_the_general_bits(chosen, dtype, a, b, choose(rng, [None, bias]), hf32, about)
