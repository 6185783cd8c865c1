"""Faults in what a matrix product is given: its bias, its lanes and its layout."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ascend_sim.calls.call import Call
from ascend_sim.calls.fault import Condition, Fault, has, with_attrs, with_input
from ascend_sim.datapath.accumulate import model as stages
from ascend_sim.datapath.accumulate.faults import wrapped
from ascend_sim.datapath.accumulate.model import K0
from ascend_sim.datapath.fault import after, before
from ascend_sim.numbers.dtypes import Array, format_of
from ascend_sim.numbers.formats import FLOAT16, FLOAT32
from ascend_sim.numbers.rounding import nearest


def _has_bias(is_float: bool) -> Condition:
    return lambda call: "bias" in call.inputs and format_of(call.inputs["bias"]).is_float == is_float


def _without_lanes(dropped: Callable[[Array, int], Array]) -> Callable[[Call[Any]], Call[Any]]:
    """`dropped` takes each k and the depth."""
    return with_input("a", lambda a: a * ~dropped(np.arange(a.shape[1]), a.shape[1]))


# The convolution has a bias too.
BIAS_FAULTS = (
    Fault("bias_ignored", "bias ignored", applies=has("bias"), recall=with_input("bias", np.zeros_like)),
    Fault(
        "bias_added_twice",
        "bias added twice",
        after(stages.initial_accumulator, lambda c, *_: 2 * c),
        has("bias"),
    ),
    Fault(
        "bias_of_previous_channel",
        "each channel takes the previous channel's bias",
        applies=has("bias"),
        recall=with_input("bias", lambda bias: np.roll(bias, 1, axis=-1)),
    ),
    Fault(
        "bias_16_bits",
        "an integer bias cut to 16 bits",
        after(stages.initial_accumulator, lambda c, *_: wrapped(c, 16)),
        _has_bias(is_float=False),
    ),
    Fault(
        "bias_via_float16",
        "a float bias rounded to float16",
        after(stages.initial_accumulator, lambda c, *_: nearest(c, FLOAT16)),
        _has_bias(is_float=True),
    ),
)
FAULTS = (
    *BIAS_FAULTS,
    Fault(
        "first_bias_row_for_all",
        "the first row of an (m, n) bias used for every row",
        applies=lambda call: "bias" in call.inputs and call.inputs["bias"].ndim == 2,
        recall=with_input("bias", lambda bias: bias[0]),
    ),
    *(
        Fault(
            f"operands_rounded_to_hf32_{mode}",
            f"float32 operands rounded to HF32 ({mode})",
            applies=lambda call: call.plan.a == FLOAT32,
            recall=with_attrs(hf32=mode),
        )
        for mode in ("rint", "round")
    ),
    Fault(
        "hf32_ignored",
        "float32 operands not rounded to HF32",
        applies=lambda call: "hf32" in call.attrs,
        recall=with_attrs(hf32=None),
    ),
    Fault(
        "last_lane_dropped",
        "the last of every 32 lanes left out of the sum",
        recall=_without_lanes(lambda k, depth: k % K0 == K0 - 1),
    ),
    Fault(
        "last_product_dropped",
        "the last k left out of the sum",
        recall=_without_lanes(lambda k, depth: k == depth - 1),
    ),
    Fault(
        "k_tail_dropped",
        "a last block of under 32 lanes left out of the sum",
        recall=_without_lanes(lambda k, depth: k >= depth // K0 * K0),
    ),
    Fault("b_transposed", "B read column by column", recall=with_input("b", lambda b: b.reshape(b.shape[::-1]).T)),
    Fault(
        "integer_sum_via_float32",
        "the finished integer sum passes through float32",
        before(stages.write_integer, lambda c, _: nearest(c * 1.0, FLOAT32).astype(np.int64)),
    ),
)
