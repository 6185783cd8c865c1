"""Faults in the Cube's accumulators."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ascend_sim.dtypes import Array, format_of
from ascend_sim.formats import BFLOAT16, FLOAT16, FLOAT32, Format
from ascend_sim.model import cube as stages
from ascend_sim.model import float_accumulator
from ascend_sim.model.cube import K0
from ascend_sim.model.rounding import nearest
from ascend_sim.ops import Call
from ascend_sim.verify.faults.fault import Fault, Replacements, after, before, has, with_input

BOTH = ("mmad", "quant_conv3d")
_MMAD = ("mmad",)


def is_integer(call: Call[Any]) -> bool:
    return not format_of(call.inputs[call.op.input_names[0]]).is_float


def _is_float(call: Call[Any]) -> bool:
    return not is_integer(call)


def _integer_bias(call: Call[Any]) -> bool:
    return is_integer(call) and "bias" in call.inputs


def _wrapped(integers: Array, bits: int) -> Array:
    return (integers + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def _narrow(bits: int) -> Fault:
    changed = before(stages.write_integer, lambda c, _: _wrapped(c, bits))
    return Fault(f"accumulator_{bits}_bits", f"the integer accumulator wraps at {bits} bits", BOTH, changed, is_integer)


def _block_sum(change: Callable[[Array, Array], Array]) -> Replacements:
    """`change` takes c and the sum of K0 products, and gives the new c."""

    def add_blocks(c: Array, sums: Array, _: str) -> Array:
        for block_sum in sums:
            c = change(c, block_sum)
        return c.astype(np.int64)

    return {
        stages.sum_integer_block: lambda a, b: np.array(
            [stages.sum_integer_block.correct(a[k : k + K0], b[k : k + K0]) for k in range(0, len(a), K0)]
        ),
        stages.add_integer_block: add_blocks,
    }


def _largest_product_wraps(total: Array, a: Array, b: Array) -> Array:
    return total - 2**15 * stages.sum_integer_block.correct((a == -128) * 1.0, (b == -128) * 1.0)


def _float_step(step: str, stage: Any, fmt: Format) -> Fault:
    changed = after(stage, lambda values, *_: nearest(values, fmt))
    return Fault(f"{step}_in_{fmt}", f"float {step} rounded to {fmt}", BOTH, changed, _is_float)


def _without_lanes(dropped: Callable[[Array, int], Array]) -> Callable[[Call[Any]], Call[Any]]:
    """`dropped` takes each k and the depth."""
    return with_input("a", lambda a: a * ~dropped(np.arange(a.shape[1]), a.shape[1]))


FAULTS = (
    *map(_narrow, (16, 24, 31)),
    Fault(
        "integer_sum_in_float32",
        "integer products summed in float32, as in the vendor's convolution script",
        BOTH,
        {
            **_block_sum(lambda c, block: nearest(c + block * 1.0, FLOAT32)),
            **after(stages.initial_accumulator, lambda c, *_: nearest(c, FLOAT32)),
        },
        is_integer,
    ),
    Fault(
        "integer_sum_via_float32",
        "the finished integer sum passes through float32",
        _MMAD,
        before(stages.write_integer, lambda c, _: nearest(c * 1.0, FLOAT32).astype(np.int64)),
        is_integer,
    ),
    Fault(
        "block_sum_19_bits",
        "the sum of a block's 32 products wraps at 19 bits",
        BOTH,
        _block_sum(lambda c, block: c + _wrapped(block, 19)),
        is_integer,
    ),
    Fault(
        "carry_lost_at_bit_16",
        "the integer accumulator loses its carry into bit 16",
        BOTH,
        _block_sum(lambda c, block: _wrapped(c + block - (c % 2**16 + block % 2**16 >> 16 << 16), 32)),
        is_integer,
    ),
    Fault(
        "largest_product_wraps",
        "the product -128 x -128 comes out negative",
        BOTH,
        after(stages.sum_integer_block, _largest_product_wraps),
        is_integer,
    ),
    Fault(
        "a_read_unsigned",
        "integer A (a convolution's filter) read as unsigned",
        BOTH,
        {stages.read_a: lambda codes, _: codes * 1.0},
        is_integer,
    ),
    Fault(
        "b_read_unsigned",
        "integer B (a convolution's x) read as unsigned",
        BOTH,
        {stages.read_b: lambda codes, _: codes * 1.0},
        is_integer,
    ),
    Fault("bias_ignored", "bias ignored", BOTH, applies=has("bias"), recall=with_input("bias", np.zeros_like)),
    Fault(
        "bias_added_twice",
        "bias added twice",
        BOTH,
        after(stages.initial_accumulator, lambda c, *_: 2 * c),
        has("bias"),
    ),
    Fault(
        "bias_of_previous_channel",
        "each channel takes the previous channel's bias",
        BOTH,
        applies=has("bias"),
        recall=with_input("bias", lambda bias: np.roll(bias, 1)),
    ),
    Fault(
        "bias_16_bits",
        "an integer bias cut to 16 bits",
        BOTH,
        after(stages.initial_accumulator, lambda c, *_: _wrapped(c, 16)),
        _integer_bias,
    ),
    Fault(
        "bias_via_float16",
        "a float bias rounded to float16",
        BOTH,
        after(stages.initial_accumulator, lambda c, *_: nearest(c, FLOAT16)),
        lambda call: _is_float(call) and "bias" in call.inputs,
    ),
    *(_float_step("products", float_accumulator.multiply, fmt) for fmt in (FLOAT16,)),
    *(_float_step("sums", float_accumulator.round_result, fmt) for fmt in (FLOAT16, BFLOAT16)),
    Fault(
        "last_lane_dropped",
        "the last of every 32 lanes left out of the sum",
        _MMAD,
        recall=_without_lanes(lambda k, depth: k % K0 == K0 - 1),
    ),
    Fault(
        "last_product_dropped",
        "the last k left out of the sum",
        _MMAD,
        recall=_without_lanes(lambda k, depth: k == depth - 1),
    ),
    Fault(
        "k_tail_dropped",
        "a last block of under 32 lanes left out of the sum",
        _MMAD,
        recall=_without_lanes(lambda k, depth: k >= depth // K0 * K0),
    ),
    Fault(
        "b_transposed", "B read column by column", _MMAD, recall=with_input("b", lambda b: b.reshape(b.shape[::-1]).T)
    ),
)
