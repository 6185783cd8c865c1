"""Faults in the nGraph quantizers. Most repair a quirk that the source has."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ascend_sim.calls.call import Call
from ascend_sim.calls.fault import GIVEN_SCALE_DROPPED, Fault, Site, with_attrs, with_input
from ascend_sim.datapath.fault import after, before, skipped, ties_away
from ascend_sim.datapath.stages import Replacements
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32, INT8, Format
from ascend_sim.numbers.rounding import nearest
from ascend_sim.numbers.values import decode, wrap
from ascend_sim.operators.ngraph import model as ngraph
from ascend_sim.operators.ngraph.model import NGRAPH_ROUND_MODES

_TRUE_NEAREST: dict[str, Callable[[Array], Array]] = {
    "ROUND_NEAREST_TOWARD_INFINITY": ties_away,
    "ROUND_NEAREST_TOWARD_ZERO": lambda q: np.copysign(np.ceil(np.abs(q) - 0.5), q),
    "ROUND_NEAREST_UPWARD": lambda q: np.floor(q + 0.5),
    "ROUND_NEAREST_DOWNWARD": lambda q: np.ceil(q - 0.5),
    "ROUND_NEAREST_TOWARD_EVEN": np.rint,
}


def _ngraph_mode(mode: str) -> Fault:
    return Fault(
        f"ngraph_{mode.lower()}",
        f"rounded by {mode} instead",
        applies=lambda call: call.plan.round_mode != mode,
        recall=with_attrs(round_mode=mode),
    )


def _by_reciprocal(x: Array, scale: Array, real: Format) -> Array:
    return nearest(decode(x, real) * nearest(1 / decode(scale, real), real), real)


def _zero_point_first(site: Site) -> Replacements:
    call = site.piece.call
    spread = ngraph.spread_over_axes.correct(call.codes("zero_point"), call.inputs["x"].shape, call.plan.axes)
    zero_point = decode(spread, call.plan.quantized)
    return {
        **before(ngraph.round_quotient, lambda q, _, real: nearest(q + zero_point, real)),
        **skipped(ngraph.add_zero_point),
    }


def _in_float32(call: Call[Any]) -> bool:
    return call.plan.real == FLOAT32


def _first_for_all(name: str) -> Fault:
    recall = with_input(name, lambda codes: np.full_like(codes, codes.flat[0]))
    return Fault(
        f"ngraph_first_{name}",
        f"the first {name} used for every element",
        applies=lambda call: call.inputs[name].size > 1,
        recall=recall,
    )


_FIRST_FOR_ALL = tuple(map(_first_for_all, ("scale", "zero_point")))
QUANTIZE_FAULTS = (
    GIVEN_SCALE_DROPPED,
    Fault(
        "ngraph_reciprocal",
        "x multiplied by the scale's reciprocal instead of divided",
        {ngraph.divide: _by_reciprocal},
    ),
    Fault(
        "ngraph_half_not_rounded",
        "exact rounding to nearest: the sum with one half is not itself rounded",
        {ngraph.round_quotient: lambda q, mode, _: np.where(np.isfinite(q), _TRUE_NEAREST[mode](q), q)},
        lambda call: call.plan.round_mode in _TRUE_NEAREST,
    ),
    *map(_ngraph_mode, NGRAPH_ROUND_MODES),
    Fault("ngraph_zero_point_first", "the zero point added before rounding", _zero_point_first),
    Fault(
        "ngraph_exact_zero_point",
        "the zero point added as an integer, not in float32",
        {ngraph.add_zero_point: lambda rounded, zero_point, _: rounded + zero_point},
        _in_float32,
    ),
    *_FIRST_FOR_ALL,
)
DEQUANTIZE_FAULTS = (
    GIVEN_SCALE_DROPPED,
    Fault(
        "ngraph_difference_not_rounded",
        "x - zero_point not rounded before the product",
        {ngraph.to_real: lambda integers, _: integers * 1.0},
        _in_float32,
    ),
    Fault(
        "ngraph_difference_wraps",
        "x - zero_point wraps in 8 bits",
        after(ngraph.subtract_zero_point, lambda d, *_: wrap(d, INT8)),
        lambda call: call.plan.quantized.bits == 8,
    ),
    *_FIRST_FOR_ALL,
)
