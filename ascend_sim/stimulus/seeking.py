"""Moving settled inputs to where an output is about to change, for any operator that works element by element."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from ascend_sim.base.errors import UndefinedResult
from ascend_sim.calls.call import Call, Tensors
from ascend_sim.calls.settling import masks
from ascend_sim.numbers.dtypes import Array, codes_of, format_of, from_codes
from ascend_sim.numbers.formats import FLOAT32, Format
from ascend_sim.numbers.rounding import quietly
from ascend_sim.numbers.values import decode, sign_bit
from ascend_sim.stimulus.nearest import nearest_codes
from ascend_sim.stimulus.numbers import low_bits, special_codes
from ascend_sim.stimulus.probes import Dice

_RETREATS = (0, 2, 32)  # in codes: how far an element that is unsettled at a boundary steps away


def first_settled(call: Call[Any], tries: Iterable[Tensors]) -> Call[Any]:
    """The call with the first of these inputs that leave it all settled, or else as it is."""
    calls = map(call.with_inputs, tries)
    return next((each for each in calls if not any(mask.count for mask in masks(each).values())), call)


@quietly
def to_boundaries(call: Call[Any], dice: Dice) -> Call[Any]:
    """Most elements of the first input go to a boundary. A few get any bits; or else groups get other magnitudes."""
    if _moved(call).shape != call.lead_type.shape:
        return call
    for move in (_bisected, _rescaled if _has_groups(call) else _wild):
        with suppress(UndefinedResult):
            moved = _where_settled(call, move(call, dice))
            moved.run()  # A host quantizer leaves some results undefined.
            call = moved
    return call


def with_short_scales(call: Call[Any], dice: Dice) -> Call[Any]:
    """An exact sum is often a tie if its scale has few significant bits."""
    fmt, codes = format_of(call.inputs["scale"]), call.codes("scale")
    width = fmt.fraction_bits if fmt.is_float else FLOAT32.fraction_bits
    cut = dice.mixed(codes.shape, 0, width, width - dice.integers(0, min(width, 2), codes.shape)).astype(codes.dtype)
    return first_settled(call, [{"scale": from_codes(codes >> cut << cut, fmt)}])


def _moved(call: Call[Any]) -> Array:
    return call.inputs[call.op.input_names[0]]


def _with(call: Call[Any], codes: Array) -> Tensors:
    return {call.op.input_names[0]: from_codes(codes, format_of(_moved(call)))}


def _has_groups(call: Call[Any]) -> bool:
    """Whether it also gives a scale for each group of elements."""
    return len(call.outputs) > 1


def _over_groups(reduction: np.ufunc, values: Array, call: Call[Any]) -> Array:
    """Each element gets the result of its group, if there are any."""
    for axis, step in enumerate(call.op.granule(call) if _has_groups(call) else ()):
        places = np.arange(values.shape[axis])
        values = reduction.reduceat(values, places[::step], axis).take(places // step, axis)
    return values


def _where_settled(call: Call[Any], tries: list[Array]) -> Call[Any]:
    """Each element takes the first of these codes with which it is settled, or else keeps its own."""
    codes = tries[0]
    for fallback in (*tries[1:], codes_of(_moved(call))):
        moved = call.with_inputs(_with(call, codes))
        found = masks(moved)
        if not any(mask.count for mask in found.values()):
            return moved
        codes = np.where(_over_groups(np.logical_or, found[call.lead].open, call), fallback, codes)
    return first_settled(call, [_with(call, codes)])


def _toward_zero(codes: Array, steps: Array, fmt: Format) -> Array:
    """By this many codes, and no further than zero."""
    sign = codes.dtype.type(sign_bit(fmt) * fmt.has_sign)
    rises = (codes & sign != 0) & (not fmt.is_float)
    room = np.where(rises, low_bits(~codes + codes.dtype.type(1), fmt), codes & ~sign)
    steps = np.minimum(steps.clip(0).astype(np.uint64), room).astype(codes.dtype)
    return low_bits(np.where(rises, codes + steps, codes - steps), fmt)


def _bisected(call: Call[Any], dice: Dice) -> list[Array]:
    """On either side of a code at which the output changes, or a lone bit away. A group keeps its extremes."""
    fmt, start, y = format_of(_moved(call)), codes_of(_moved(call)), call.run()[call.lead]
    rounds, shape = fmt.fraction_bits if fmt.is_float else fmt.bits // 2, start.shape
    stays = dice.one_in(4, shape)
    if _has_groups(call):
        values = decode(start, fmt)
        stays |= (values == _over_groups(np.maximum, values, call)) | (values == _over_groups(np.minimum, values, call))
    same = np.zeros(shape, np.int64)  # the most steps that are known to leave the output as it is
    for bit in reversed(range(rounds)):
        further = same + (~stays << bit)
        is_same = call.with_inputs(_with(call, _toward_zero(start, further, fmt))).run()[call.lead] == y
        same = np.where(is_same, further, same)
    crosses = dice.one_in(2, shape)
    distances = dice.mixed(shape, 0, 0, 1, 1 << dice.integers(0, max(rounds - 3, 0), shape))
    steps = (same + np.where(crosses, 1 + distances + more, -distances - more) for more in _RETREATS)
    return [_toward_zero(start, each * ~stays, fmt) for each in steps]


def _wild(call: Call[Any], dice: Dice) -> list[Array]:
    fmt, codes = format_of(_moved(call)), codes_of(_moved(call))
    high, low = dice.patterns(min(fmt.bits, 32), (2, *codes.shape)).astype(np.uint64)
    specials = np.array(special_codes(fmt), np.uint64)[dice.integers(0, len(special_codes(fmt)) - 1, codes.shape)]
    anything = np.where(dice.one_in(4, codes.shape), specials, high << np.uint64(32) | low)
    return [np.where(dice.one_in(8, codes.shape), low_bits(anything, fmt), codes)]


def _rescaled(call: Call[Any], dice: Dice) -> list[Array]:
    fmt, codes = format_of(_moved(call)), codes_of(_moved(call))
    # The sum of the draws is as random as one of them.
    draws = _over_groups(np.add, dice.integers(0, fmt.bias, codes.shape), call) % (fmt.bias + 1)
    return [nearest_codes(np.ldexp(decode(codes, fmt), draws - fmt.bias // 2), fmt)]
