"""Special operands in each lane of k, and special accumulators in each row and column of a tile."""

import math
from collections.abc import Iterator

import numpy as np

from ascend_sim.calls.call import Tensors
from ascend_sim.datapath.accumulate.model import N0, fractal_depth
from ascend_sim.numbers.dtypes import Array, codes_of
from ascend_sim.numbers.formats import FLOAT32, HIFLOAT8, Format
from ascend_sim.numbers.values import decode, sign_bit
from ascend_sim.operators.mmad.dots import all_values, column
from ascend_sim.stimulus.corners import gap_at, largest_magnitude
from ascend_sim.stimulus.probes import bits, numbers

# Both infinities, a quiet and a signalling NaN, -0, and the two ends: an odd count, so each meets each column.
_ACCUMULATORS = (0x7F800000, 0xFF800000, 0x7FC00000, 0xFF800001, 0x80000000, 0x7F7FFFFF, 0x80000001)


def special_values(fmt: Format) -> dict[str, float]:
    """Those that the format has."""
    values = all_values(fmt) if fmt.bits <= 8 else np.array([math.inf, math.nan, -0.0])
    return {
        **({"infinite": math.inf} if np.isinf(values).any() else {}),
        **({"NaN": math.nan} if np.isnan(values).any() else {}),
        **({"-0": -0.0} if fmt != HIFLOAT8 else {}),
        "the largest": largest_magnitude(fmt),
        "the smallest": gap_at(0.0, fmt),
    }


def special_cases(fmt: Format, stored: Format) -> Iterator[tuple[str, Tensors]]:
    """Each name and its inputs. `stored` holds the values of `fmt`, and differs from it only for HF32."""
    one_lane, all_lanes = _in_each_lane(fmt, stored), _in_all_lanes(fmt, stored)
    yield "specials-in-each-lane-of-a-open", {"a": one_lane, "b": all_lanes.T.copy()}
    yield "specials-in-each-lane-of-b-open", {"a": all_lanes, "b": one_lane.T.copy()}
    yield "special-accumulators-open", _special_accumulators(fmt, stored)


def _in_each_lane(fmt: Format, stored: Format) -> Array:
    """A row has its special in one lane, so that no other hides it.

    The other lanes hold -0. In further rows they hold 1, which an infinite partner does not turn into NaN.
    """
    specials, lane = special_values(fmt), np.eye(fractal_depth(fmt), dtype=bool)
    rows = [np.where(lane, value, -0.0) for value in (specials["the largest"], -specials["the smallest"])]
    rows.append(np.where(lane, -0.0, 1.0))
    if "infinite" in specials:
        rows += [np.where(lane, sign * math.inf, -0.0) for sign in (1, -1)]
        rows.append(np.where(lane, math.inf, np.where(np.roll(lane, 1, axis=1), -math.inf, -0.0)))
        rows.append(np.where(lane, math.inf, 1.0))
    codes = [codes_of(numbers(each, stored)) for each in rows]
    codes += [np.where(lane, nan, codes[0]) for nan in _nan_codes(stored)]
    return bits(np.stack(codes, axis=1).reshape(-1, len(lane)), stored)


def _nan_codes(fmt: Format) -> list[int]:
    """The one next to +infinity, and the one with all bits set, where those are NaNs; or the only one."""
    if fmt.bits > 8:
        return [sign_bit(fmt) - 2**fmt.fraction_bits + 1, 2**fmt.bits - 1]
    nans = np.flatnonzero(np.isnan(decode(np.arange(2**fmt.bits), fmt))).tolist()
    return sorted({*nans[:1], *nans[-1:]})


def _in_all_lanes(fmt: Format, stored: Format) -> Array:
    partners = column([0, 1, -1, *(value for name, value in special_values(fmt).items() if name != "NaN")])
    return numbers(partners.repeat(fractal_depth(fmt), axis=1), stored)


def _special_accumulators(fmt: Format, stored: Format) -> Tensors:
    """Each starts a sum in each place of a tile. The second block adds 1, or in two more rows 0 or a great product."""
    top, bias = special_values(fmt).get("infinite", largest_magnitude(fmt)), np.tile(_ACCUMULATORS, N0)
    a = np.full((N0 + 2, fractal_depth(fmt) + 1), -0.0)
    a[:, -1] = np.append(np.ones(N0), [-0.0, top])
    b = np.tile(np.repeat([1.0, -1.0], len(bias) // 2), (a.shape[1], 1))
    return {"a": numbers(a, stored), "b": numbers(b, stored), "bias": bits(bias, FLOAT32)}
