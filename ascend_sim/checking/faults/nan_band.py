"""A converter that takes a band of finite magnitudes for NaN. The dump says which band."""

from typing import Any

import numpy as np

from ascend_sim.calls.call import Call, Tensors
from ascend_sim.calls.fault import Fault, target
from ascend_sim.datapath.convert import model as stages
from ascend_sim.datapath.fault import after
from ascend_sim.datapath.stages import tracing
from ascend_sim.native.backends import kernel_of
from ascend_sim.numbers.boxes import crop
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import Format
from ascend_sim.numbers.rounding import quietly
from ascend_sim.numbers.values import decode, default_nan

_MARK = 2.0**1000  # carries "taken for NaN" past the stages that would turn a NaN into 0
_PIECE_ELEMENTS = 1 << 16


def _band(low: float, high: float, codes: dict[bool, int]) -> Fault:
    """`codes` has what is written for a positive and for a negative value, where that is not the default NaN."""

    def marked(rounded: Array, values: Array, *_: object) -> Array:
        return np.where((np.abs(values) >= low) & (np.abs(values) <= high), np.copysign(_MARK, values), rounded)

    def written(right: Array, _: Array, values: Array, fmt: Format, *__: object) -> Array:
        nan = np.where(values < 0, codes.get(True, default_nan(fmt)), codes.get(False, default_nan(fmt)))
        return np.where(np.abs(values) == _MARK, nan, right).astype(right.dtype)

    replacements = {
        **after(stages.round_value, marked),
        **after(stages.limit_range, lambda ranged, rounded, *_: np.where(np.abs(rounded) == _MARK, rounded, ranged)),
        **after(stages.write_nan, written),
    }
    description = f"a band of finite values is taken for NaN: the magnitudes from {low:g} to {high:g}, at least"
    return Fault("finite_band_taken_for_nan", description, replacements, _can_write_nan, tailor=_which_band)


def _can_write_nan(call: Call[Any]) -> bool:
    return target(call).has_nan


@quietly
def _which_band(call: Call[Any], expected: Tensors, got: Tensors) -> Fault | None:
    """One NaN is no band, and neither is an output that is NaN throughout."""
    low, high, count, any_number, codes = np.inf, 0.0, 0, False, dict[bool, int]()
    for piece in call.pieces(_PIECE_ELEMENTS):
        right, found = (crop(each[call.lead], piece.boxes[call.lead]).ravel() for each in (expected, got))
        is_nan, wanted = np.isnan(decode(found, target(call))), decode(right, target(call))
        any_number |= bool((~is_nan & (wanted != 0)).any())
        if (taken := is_nan & ~np.isnan(wanted)).any():
            if (values := _converted(piece.call, right)) is None or not np.isfinite(values := values[taken]).all():
                return None
            low, high, count = min(low, np.abs(values).min()), max(high, np.abs(values).max()), count + len(values)
            codes |= {bool(values[at] < 0): int(found[taken][at]) for at in (values.argmin(), values.argmax())}
    return _band(low, high, codes) if count > 1 and any_number else None


def _converted(call: Call[Any], codes: Array) -> Array | None:
    """What the lead output's last rounding is given, in the order of its codes; None if the steps do not show it."""
    with tracing() as steps:
        call.at_once(kernel_of(None))
    values, found = np.zeros(0), []
    for step in steps:
        if step.is_run_of(stages.round_value):
            values = step.arguments[0]
        elif step.is_run_of(stages.write_nan) and step.arguments[2] == target(call):
            found.append((values.ravel(), step.result.ravel()))
    if not found:
        return None
    values, written = map(np.concatenate, zip(*found, strict=True))
    if len(values) != len(codes):
        return None
    # An operator may convert in another order than it stores, so each code is matched with a value that gave it.
    matched = np.empty(len(codes))
    matched[np.argsort(codes, kind="stable")] = values[np.argsort(written, kind="stable")]
    return matched


FAULT = _band(1, 2, {})
