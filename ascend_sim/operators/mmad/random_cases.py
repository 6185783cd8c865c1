"""Random matrix products. Which float data are settled depends on the profile, so the hardest are tried first."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ascend_sim.calls.call import Call, Tensors
from ascend_sim.calls.settling import masks
from ascend_sim.datapath.accumulate.model import N0, fractal_depth
from ascend_sim.numbers.dtypes import Array, format_of
from ascend_sim.numbers.formats import E4M3, E5M2, INT32, Format
from ascend_sim.numbers.rounding import smallest_normal
from ascend_sim.numbers.values import decode
from ascend_sim.operators.mmad.dots import fraction_bits
from ascend_sim.operators.mmad.lane_cases import tile_pairs
from ascend_sim.operators.mmad.operator import MmadPlan
from ascend_sim.stimulus.nearest import nearest_codes
from ascend_sim.stimulus.probes import Dice, bits, numbers
from ascend_sim.stimulus.random_cases import RandomCases, matrix_of, with_types
from ascend_sim.stimulus.seeking import first_settled

_TRIES = 4


def random_depth(fmt: Format, dice: Dice) -> int:
    """One fractal, or several with or without a tail."""
    depth = fractal_depth(fmt)
    return dice.choice((depth, depth * dice.integer(1, 4), dice.integer(1, 5 * depth)))


def _shaped(call: Call[MmadPlan], dice: Dice, size: int) -> Call[Any]:
    a, (m, n) = call.plan.a, matrix_of(size, dice)
    b, k = dice.choice((E4M3, E5M2)) if a in (E4M3, E5M2) else a, random_depth(a, dice)
    bias = call.lead_type.format, dice.choice([(n,), (m, n)])
    return with_types(call, {"a": (a, (m, k)), "b": (b, (k, n)), "bias": bias})


def hard_sums(call: Call[MmadPlan], dice: Dice) -> Call[Any]:
    return first_settled(call, (_floats if call.plan.a.is_float else _integers)(call, dice))


def _dense(call: Call[MmadPlan], dice: Dice) -> tuple[Array, Array]:
    (m, n), k = call.lead_type.shape, len(call.inputs["b"])
    a, b = (
        tile_pairs(dice, fmt, -(-count // (2 * N0)), k).reshape(-1, k)[:count]
        for fmt, count in zip(call.plan, (m, n), strict=True)
    )
    return a, b.T


def _integers(call: Call[MmadPlan], dice: Dice) -> Iterator[Tensors]:
    """The bias brings a sum to a pattern of bits, such as a round number that a long carry ends in."""
    a, b = _dense(call, dice)
    inputs = {"a": numbers(a, call.plan.a), "b": numbers(b, call.plan.b)}
    if "bias" in call.inputs:
        shape = call.inputs["bias"].shape
        sums = (a if len(shape) == 2 else a[0]) @ b
        margin = len(b) * call.plan.a.integer_range[0] ** 2
        bias = decode(dice.patterns(INT32.bits, shape).astype(np.uint32), INT32) - sums
        inputs["bias"] = numbers(bias.clip(*np.add(INT32.integer_range, [margin, -margin])), INT32)
    yield inputs


def _float_operands(call: Call[MmadPlan], dice: Dice) -> Iterator[tuple[Array, Array, int]]:
    """From the hardest, which have subnormals, to ever shorter ones; with how often they were shortened."""
    for shortening in range(_TRIES):
        if shortening or dice.one_in(2):
            spread = dice.choice((0, 1, 3, 12))
            a, b = (_scattered(dice, call.inputs[side], spread, shortening) for side in "ab")
        else:
            a, b = _dense(call, dice)
        if not shortening and dice.one_in(2):
            yield _with_subnormal_rows(dice, a, call.plan.a), _with_subnormal_rows(dice, b.T, call.plan.b).T, 0
        yield a, b, shortening


def _floats(call: Call[MmadPlan], dice: Dice) -> Iterator[Tensors]:
    """Each is tried whole, and then with one product left in each row that has an unsettled sum."""
    for a, b, shortening in _float_operands(call, dice):
        inputs = _operands(call, a, b)
        if "bias" in call.inputs:
            bias = call.inputs["bias"]
            inputs["bias"] = numbers(_scattered(dice, bias, 2, shortening) * dice.one_in(3), format_of(bias))
        yield inputs
        is_open = masks(call.with_inputs(inputs))["y"].open.any(axis=1, keepdims=True)
        is_kept = np.arange(len(b)) == dice.integers(0, len(b) - 1, (len(a), 1))
        yield inputs | _operands(call, np.where(is_open & ~is_kept, 0.0, a), b)


def _with_subnormal_rows(dice: Dice, values: Array, fmt: Format) -> Array:
    small = np.ldexp(
        np.frexp(values)[0] * smallest_normal(fmt), -dice.integers(0, fraction_bits(fmt) - 1, values.shape)
    )
    return np.where(dice.one_in(4, (len(values), 1)), small, values)


def _operands(call: Call[MmadPlan], a: Array, b: Array) -> Tensors:
    pairs = zip("ab", (a, b), call.plan, strict=True)
    return {side: bits(nearest_codes(np.ascontiguousarray(values), fmt), fmt) for side, values, fmt in pairs}


def _scattered(dice: Dice, like: Array, spread: int, shortening: int) -> Array:
    shape, width = like.shape, fraction_bits(format_of(like))
    width = dice.integer(width >> shortening + 1, width >> shortening - 1) if shortening else width
    significands = dice.signs(shape) * (1 + dice.patterns(width, shape) / 2**width)
    return np.ldexp(significands, dice.integers(-spread, spread, shape))


RANDOM = RandomCases(_shaped, hard_sums)
