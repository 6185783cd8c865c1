"""Faults in the SHLO and nGraph quantizers. Most repair a quirk that the source has."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ascend_sim.dtypes import Array
from ascend_sim.formats import FLOAT32, INT8, Format
from ascend_sim.model import ngraph, shlo
from ascend_sim.model.rounding import add_to_odd, flush, nearest
from ascend_sim.model.values import decode, wrap
from ascend_sim.ops import Call
from ascend_sim.plans import NGRAPH_ROUND_MODES
from ascend_sim.verify.faults.fault import (
    Fault,
    Replacements,
    Site,
    after,
    before,
    skipped,
    ties_away,
    with_attrs,
    with_input,
)

_SHLO_Q, _SHLO_D, _NGRAPH_Q, _NGRAPH_D = (
    ("shlo.quantize",),
    ("shlo.dequantize",),
    ("ngraph.quantize",),
    ("ngraph.dequantize",),
)
_NGRAPH = (*_NGRAPH_Q, *_NGRAPH_D)
_EXACT_PRODUCT: Replacements = {shlo.multiply: lambda values, factor, _: values * factor}
_TRUE_NEAREST: dict[str, Callable[[Array], Array]] = {
    "ROUND_NEAREST_TOWARD_INFINITY": ties_away,
    "ROUND_NEAREST_TOWARD_ZERO": lambda q: np.copysign(np.ceil(np.abs(q) - 0.5), q),
    "ROUND_NEAREST_UPWARD": lambda q: np.floor(q + 0.5),
    "ROUND_NEAREST_DOWNWARD": lambda q: np.ceil(q - 0.5),
    "ROUND_NEAREST_TOWARD_EVEN": np.rint,
}


def _shlo_rounding(rounding: Callable[[Array], Array]) -> Replacements:
    return {shlo.add_half: lambda product, *_: np.where(np.isfinite(product), rounding(product), product)}


def _ngraph_mode(mode: str) -> Fault:
    return Fault(
        f"ngraph_{mode.lower()}",
        f"rounded by {mode} instead",
        _NGRAPH_Q,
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
        _NGRAPH,
        applies=lambda call: call.inputs[name].size > 1,
        recall=recall,
    )


FAULTS = (
    Fault(
        "shlo_half_not_rounded",
        "exact ties-away rounding: the sum with one half is not itself rounded",
        _SHLO_Q,
        _shlo_rounding(ties_away),
    ),
    Fault("shlo_ties_to_even", "ties rounded to even", _SHLO_Q, _shlo_rounding(np.rint)),
    Fault("shlo_truncates", "no half added before truncation", _SHLO_Q, skipped(shlo.add_half)),
    Fault(
        "shlo_half_follows_product",
        "the half takes the product's sign instead of x's",
        _SHLO_Q,
        {shlo.add_half: lambda product, _, expressed: shlo.add_half.correct(product, product, expressed)},
    ),
    Fault(
        "shlo_fused",
        "the product and the half fused into one rounding",
        _SHLO_Q,
        {
            **_EXACT_PRODUCT,
            shlo.add_half: lambda product, x, expressed: nearest(add_to_odd(product, (x > 0) - 0.5), expressed),
        },
    ),
    Fault(
        "shlo_sum_does_not_wrap",
        "the sum with the zero point saturates instead of wrapping",
        _SHLO_Q,
        skipped(shlo.narrow),
    ),
    Fault(
        "shlo_saturates_properly",
        "one clamp, after the zero point",
        _SHLO_Q,
        {
            shlo.clamp_float: lambda values, *_: values.clip(-(2**40), 2**40),
            shlo.truncate: lambda values, _: np.nan_to_num(values).astype(np.int64),
            **skipped(shlo.narrow),
        },
        recall=with_attrs(on_undefined="x86"),
    ),
    Fault("shlo_last_clamp_missing", "no clamp after the zero point", _SHLO_Q, skipped(shlo.clamp_integer)),
    Fault(
        "shlo_difference_not_rounded",
        "x - zero_point not rounded before the product",
        _SHLO_D,
        {shlo.to_expressed: lambda integers, _: integers * 1.0},
    ),
    Fault(
        "shlo_difference_wraps",
        "x - zero_point wraps in 8 bits",
        _SHLO_D,
        after(shlo.subtract_zero_point, lambda d, *_: wrap(d, INT8)),
        lambda call: call.plan.storage == INT8,
    ),
    Fault(
        "shlo_subnormals_flushed",
        "subnormal results flushed to zero",
        _SHLO_D,
        after(shlo.multiply, lambda y, _, __, expressed: flush(y, expressed)),
    ),
    Fault(
        "shlo_zero_point_added",
        "the zero point added instead of subtracted",
        _SHLO_D,
        {shlo.subtract_zero_point: np.add},
    ),
    Fault(
        "ngraph_reciprocal",
        "x multiplied by the scale's reciprocal instead of divided",
        _NGRAPH_Q,
        {ngraph.divide: _by_reciprocal},
    ),
    Fault(
        "ngraph_half_not_rounded",
        "exact rounding to nearest: the sum with one half is not itself rounded",
        _NGRAPH_Q,
        {ngraph.round_quotient: lambda q, mode, _: np.where(np.isfinite(q), _TRUE_NEAREST[mode](q), q)},
        lambda call: call.plan.round_mode in _TRUE_NEAREST,
    ),
    *map(_ngraph_mode, NGRAPH_ROUND_MODES),
    Fault("ngraph_zero_point_first", "the zero point added before rounding", _NGRAPH_Q, _zero_point_first),
    Fault(
        "ngraph_exact_zero_point",
        "the zero point added as an integer, not in float32",
        _NGRAPH_Q,
        {ngraph.add_zero_point: lambda rounded, zero_point, _: rounded + zero_point},
        _in_float32,
    ),
    Fault(
        "ngraph_difference_not_rounded",
        "x - zero_point not rounded before the product",
        _NGRAPH_D,
        {ngraph.to_real: lambda integers, _: integers * 1.0},
        _in_float32,
    ),
    Fault(
        "ngraph_difference_wraps",
        "x - zero_point wraps in 8 bits",
        _NGRAPH_D,
        after(ngraph.subtract_zero_point, lambda d, *_: wrap(d, INT8)),
        lambda call: call.plan.quantized.bits == 8,
    ),
    *map(_first_for_all, ("scale", "zero_point")),
)
