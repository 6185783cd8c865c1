"""The bins of nGraph, such as "float32 to int8, ROUND_UP: a reciprocal would differ, negative"."""

import itertools

import numpy as np

from ascend_sim.calls.call import Call
from ascend_sim.chips.chip import Chip
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32, INT32, Format
from ascend_sim.numbers.rounding import quietly
from ascend_sim.numbers.values import decode, sign_bit
from ascend_sim.operators.ngraph import model as ngraph
from ascend_sim.operators.ngraph.cases import by_reciprocal
from ascend_sim.operators.ngraph.model import NGRAPH_ROUND_MODES, NgraphPlan
from ascend_sim.operators.ngraph.operator import QUANTIZED_TYPES, REAL_TYPES
from ascend_sim.operators.shlo.bins import PIECE_ELEMENTS, POSITIONS, dequantize_hit, dequantize_reachable
from ascend_sim.operators.shlo.undefined import outside
from ascend_sim.stimulus import rounding_bins as rounding
from ascend_sim.stimulus.rounding_bins import SIGNS, by_sign

_UNDER_HALF = "last value below a half"
_LARGE_ODD = "odd whole number with no room for a half"
_RECIPROCAL = "a reciprocal would differ"
_CLAMPED = "clamped"
_ROUNDED_SUM = "adding the zero point rounds"
_INFINITE = "infinite quotient"
_UNDERFLOWS = "quotient underflows to zero"
_SUBNORMAL_X, _SUBNORMAL_SCALE, _NEGATIVE_SCALE = "subnormal x", "subnormal scale", "negative scale"
_LAYOUTS = ("none", "all", "leading", "trailing", "inner", "not adjacent")


def reachable(op: str, chip: Chip) -> list[str]:
    names = [f"axes: {layout}" for layout in _LAYOUTS]
    for real, quantized in itertools.product(REAL_TYPES, QUANTIZED_TYPES):
        if op == "ngraph.dequantize":
            names += dequantize_reachable(quantized, real)
        else:
            corners = _quantize_corners(real, quantized)
            names += [f"{real} to {quantized}, {mode}: {c}" for mode in NGRAPH_ROUND_MODES for c in corners]
    return names


@quietly
def hit(call: Call[NgraphPlan]) -> set[str]:
    plan, x = call.plan, call.inputs["x"]
    found = {f"axes: {_layout(plan.axes, x.ndim)}"} if x.size else set()
    for piece in call.pieces(PIECE_ELEMENTS):
        codes = piece.call.codes("x")
        scale, zero_point = (
            ngraph.spread_over_axes(piece.call.codes(name), codes.shape, plan.axes) for name in ("scale", "zero_point")
        )
        if call.op.name == "ngraph.dequantize":
            found |= dequantize_hit(codes.ravel(), zero_point, scale, plan.quantized, plan.real)
        else:
            corners = _quantize_hit(plan, codes.ravel(), scale, decode(zero_point, plan.quantized))
            found |= {f"{plan.real} to {plan.quantized}, {plan.round_mode}: {corner}" for corner in corners}
    return found


def _layout(axes: tuple[int, ...], rank: int) -> str:
    if len(axes) in (0, rank):
        return "all" if axes else "none"
    if axes[-1] - axes[0] >= len(axes):
        return "not adjacent"
    return "leading" if axes[0] == 0 else "trailing" if axes[-1] == rank - 1 else "inner"


def _quantize_corners(real: Format, quantized: Format) -> list[str]:
    corners = [*POSITIONS, _UNDER_HALF, _RECIPROCAL, _CLAMPED, _INFINITE, _UNDERFLOWS]
    corners += [_SUBNORMAL_X, _SUBNORMAL_SCALE, _NEGATIVE_SCALE]
    undefined = []
    if (real, quantized) == (FLOAT32, INT32):
        corners += [_LARGE_ODD, _ROUNDED_SUM]
        undefined = [f"{_CLAMPED}, positive", f"{_INFINITE}, positive"]  # The upper limit rounds to 2^31.
    return [name for corner in corners for sign in SIGNS if (name := f"{corner}, {sign}") not in undefined]


def _quantize_hit(plan: NgraphPlan, x_codes: Array, scale_codes: Array, zero_point: Array) -> set[str]:
    """The sign is that of the quotient, or of the sum in the sum's bins."""
    real, mode = plan.real, plan.round_mode
    quotient = ngraph.divide(x_codes, scale_codes, real)
    rounded = ngraph.round_quotient(quotient, mode, real)
    moved = ngraph.add_zero_point(rounded, zero_point, real)
    clamped = ngraph.clamp(moved, plan.quantized, real)
    defined = ~np.isnan(clamped) & ~outside(clamped, INT32)
    unclamped = defined & (clamped == moved)
    shows, size = unclamped & (quotient != 0), np.abs(quotient)
    x, scale = decode(x_codes, real), decode(scale_codes, real)
    x_size, scale_size = (codes % codes.dtype.type(sign_bit(real)) for codes in (x_codes, scale_codes))
    normal = 2**real.fraction_bits
    lower = np.floor(size)
    corners = rounding.positions(lower, size - lower) | {
        _UNDER_HALF: size == 0.5 - 2.0 ** -(real.fraction_bits + 2),
        _LARGE_ODD: (size > normal) & (size < 2 * normal) & (size % 2 == 1),
        _RECIPROCAL: (scale_size >= normal)
        & (ngraph.round_quotient(by_reciprocal(x, scale, real), mode, real) != rounded),
        _SUBNORMAL_X: x_size < normal,
        _SUBNORMAL_SCALE: scale_size < normal,
        _NEGATIVE_SCALE: np.signbit(scale),
    }
    corners = {corner: mask & shows for corner, mask in corners.items()} | {
        _INFINITE: defined & np.isinf(quotient),
        _UNDERFLOWS: defined & (quotient == 0) & (x_size != 0) & np.isfinite(scale),
    }
    sums = {_CLAMPED: defined & ~unclamped, _ROUNDED_SUM: unclamped & (moved != rounded + zero_point)}
    return by_sign(corners, np.signbit(quotient)) | by_sign(sums, moved < 0)
