"""The bins of shlo_ref, such as "float32 to int8: zero point wraps the sum, positive"."""

import itertools
from collections.abc import Iterator

import numpy as np

from ascend_sim.calls.call import Call
from ascend_sim.chips.chip import Chip
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import BFLOAT16, FLOAT64, INT8, INT16, INT32, Format
from ascend_sim.numbers.rounding import largest_finite, nearest, quietly, smallest_normal
from ascend_sim.numbers.values import decode, decode_integers
from ascend_sim.operators.shlo import model as shlo
from ascend_sim.operators.shlo.cases import container_of, fused_differs
from ascend_sim.operators.shlo.model import ShloPlan
from ascend_sim.operators.shlo.operator import EXPRESSED_TYPES, STORAGE_TYPES
from ascend_sim.operators.shlo.undefined import outside
from ascend_sim.stimulus import rounding_bins as rounding
from ascend_sim.stimulus.rounding_bins import SIGNS, by_sign

PIECE_ELEMENTS = 1 << 16
POSITIONS = (rounding.EXACT, rounding.BELOW_HALF, rounding.TIE_EVEN, rounding.TIE_ODD, rounding.ABOVE_HALF)

_HALF_ROUNDS_UP = "less than a half becomes 1"
_ODD_MOVES = "odd whole number moves to even"
_FUSED = "a fused multiply-add would differ"
_FIRST_CLAMP = "clamped before the zero point"
_ROUNDED_LIMIT = "clamped to a rounded limit"
_WRAPS = "zero point wraps the sum"
_LAST_CLAMP = "clamped after the zero point"
_INFINITE_X = "infinite x"
_SUBNORMAL_X = "subnormal x shows in the result"
_SUBNORMAL_SCALE = "subnormal scale shows in the result"
_NEGATIVE_SCALE = "negative scale"
_PRODUCT_OVERFLOWS = "product overflows"

_ZERO_PRODUCT = "zero difference"
_WIDE_DIFFERENCE = "difference needs one more bit"
_ROUNDED_DIFFERENCE = "difference is rounded"
_TWICE_ROUNDED = "rounding the difference once would differ"
_INFINITE_DIFFERENCE = "difference overflows"
_EXACT_PRODUCT, _TIED_PRODUCT, _ROUNDED_PRODUCT = "exact product", "product is a tie", "product is rounded"
_SUBNORMAL_PRODUCT = "subnormal product"


def reachable(op: str, chip: Chip) -> list[str]:
    names = []
    for expressed, storage in itertools.product(EXPRESSED_TYPES, STORAGE_TYPES):
        if op == "shlo.quantize":
            names += [
                f"{expressed} to {storage}: {c}, {s}" for c in _quantize_corners(expressed, storage) for s in SIGNS
            ]
        else:
            names += dequantize_reachable(storage, expressed)
    return names


@quietly
def hit(call: Call[ShloPlan]) -> set[str]:
    plan, found = call.plan, set[str]()
    for piece in call.pieces(PIECE_ELEMENTS):
        x, zero_point, scale = (piece.call.codes(name).ravel() for name in call.op.input_names)
        if call.op.name == "shlo.quantize":
            found |= {f"{plan.expressed} to {plan.storage}: {c}" for c in _quantize_hit(plan, x, zero_point, scale)}
        else:
            found |= dequantize_hit(x, zero_point, scale, plan.storage, plan.expressed)
    return found


def _quantize_corners(expressed: Format, storage: Format) -> Iterator[str]:
    yield from (*POSITIONS, _HALF_ROUNDS_UP, _FUSED, _FIRST_CLAMP, _LAST_CLAMP, _INFINITE_X, _PRODUCT_OVERFLOWS)
    yield from (_SUBNORMAL_X, _SUBNORMAL_SCALE, _NEGATIVE_SCALE)
    high = storage.integer_range[1]
    if high > 2**expressed.fraction_bits:
        yield _ODD_MOVES
    if high > 2 ** (expressed.fraction_bits + 1):
        yield _ROUNDED_LIMIT
    if storage in (INT8, INT16):  # int4's container has room, and int32's overflow is undefined.
        yield _WRAPS


def _quantize_hit(plan: ShloPlan, x_codes: Array, zero_point: Array, scale_codes: Array) -> set[str]:
    """The sign is that of x, except for a clamp, where it tells the upper limit from the lower."""
    expressed, container, low, high = plan.expressed, container_of(plan.storage), plan.min_value, plan.max_value
    x, scale = decode(x_codes, expressed), decode(scale_codes, expressed)
    product = shlo.multiply(x, scale, expressed)
    summed = shlo.add_half(product, x, expressed)
    clamped = shlo.clamp_float(summed, low, high, expressed)
    whole = np.trunc(clamped)
    moved = whole + decode_integers(zero_point, plan.storage)
    defined = ~(np.isnan(whole) | outside(whole, container) | outside(moved, INT32))
    wraps, past_limits = outside(moved, container), (moved < low) | (moved > high)
    shows = (clamped == summed) & ~past_limits & (product != 0)
    size, tiny = np.abs(product), smallest_normal(expressed)
    position = rounding.positions(np.floor(size), size - np.floor(size))
    corners = {corner: mask & shows for corner, mask in position.items()} | {
        _HALF_ROUNDS_UP: shows & (size < 0.5) & (whole != 0),
        _ODD_MOVES: shows & position[rounding.EXACT] & (np.abs(whole) > size),
        _FUSED: shows & fused_differs(x, scale, expressed),
        _SUBNORMAL_X: shows & (np.abs(x) < tiny) & (whole != 0),
        _SUBNORMAL_SCALE: shows & (np.abs(scale) < tiny) & (whole != 0),
        _NEGATIVE_SCALE: shows & (scale < 0),
        _INFINITE_X: np.isinf(x),
        _PRODUCT_OVERFLOWS: np.isinf(product) & np.isfinite(x) & np.isfinite(scale),
    }
    cut = defined & (clamped != summed)
    first = {_FIRST_CLAMP: cut, _ROUNDED_LIMIT: cut & (clamped != low) & (clamped != high)}
    last = {_WRAPS: defined & wraps, _LAST_CLAMP: defined & past_limits & ~wraps}
    found = by_sign({corner: mask & defined for corner, mask in corners.items()}, x < 0)
    return found | by_sign(first, summed < clamped) | by_sign(last, moved < low)


def dequantize_reachable(storage: Format, real: Format) -> list[str]:
    """nGraph dequantizes by the same rule, and shares these bins."""
    widest = min(2**storage.bits - 1, INT32.integer_range[1])
    corners = [_ZERO_PRODUCT, _EXACT_PRODUCT, _TIED_PRODUCT, _ROUNDED_PRODUCT, _SUBNORMAL_PRODUCT, _PRODUCT_OVERFLOWS]
    corners += [_WIDE_DIFFERENCE] if storage != INT32 else []
    corners += [_ROUNDED_DIFFERENCE] if widest > 2 ** (real.fraction_bits + 1) else []
    corners += [_INFINITE_DIFFERENCE] if widest > largest_finite(real) else []
    # float32 rounds from 2^24 on, where float16 has long overflowed.
    corners += [_TWICE_ROUNDED] if (storage, real) == (INT32, BFLOAT16) else []
    return [f"{storage} to {real}: {corner}, {sign}" for corner in corners for sign in SIGNS]


def dequantize_hit(x: Array, zero_point: Array, scale_codes: Array, storage: Format, real: Format) -> set[str]:
    """The sign is that of the difference in its own bins, and that of the result in the others."""
    exact = decode_integers(x, storage) - decode_integers(zero_point, storage)
    defined = ~outside(exact, INT32)
    once = nearest(exact.astype(np.float64), real)
    difference = once if real == FLOAT64 else shlo.to_expressed(exact, real)
    half_range = 2 ** (storage.bits - 1)
    differences = {
        _WIDE_DIFFERENCE: (exact < -half_range) | (exact >= half_range),
        _ROUNDED_DIFFERENCE: (difference != exact) & np.isfinite(difference),
        _TWICE_ROUNDED: difference != once,
        _INFINITE_DIFFERENCE: np.isinf(difference),
    }
    scale = decode(scale_codes, real)
    size = np.abs(nearest(difference * scale, real))
    finite = np.isfinite(difference) & np.isfinite(scale)
    normal = finite & np.isfinite(size) & (size >= smallest_normal(real))
    excess = _product_bits(np.where(normal, difference, 1), np.where(normal, scale, 1)) - (real.fraction_bits + 1)
    products = {
        _ZERO_PRODUCT: finite & (exact == 0),
        _EXACT_PRODUCT: normal & (excess <= 0),
        _TIED_PRODUCT: normal & (excess == 1),
        _ROUNDED_PRODUCT: normal & (excess > 1),
        _SUBNORMAL_PRODUCT: (size > 0) & (size < smallest_normal(real)),
        _PRODUCT_OVERFLOWS: finite & np.isinf(size),
    }
    found = by_sign({corner: mask & defined for corner, mask in differences.items()}, exact < 0)
    found |= by_sign({corner: mask & defined for corner, mask in products.items()}, (exact < 0) != np.signbit(scale))
    return {f"{storage} to {real}: {corner}" for corner in found}


def _product_bits(a: Array, b: Array) -> Array:
    """How many significant bits each exact product has. Past 60 the count may be one too high."""
    odd_a, odd_b = _odd_part(a), _odd_part(b)
    estimate = np.frexp(odd_a.astype(np.float64) * odd_b)[1]
    rounded_up = (estimate <= 60) & ((odd_a * odd_b) >> np.minimum(estimate - 1, 60) == 0)
    return estimate - rounded_up


def _odd_part(values: Array) -> Array:
    significands = np.ldexp(np.frexp(np.abs(values))[0], FLOAT64.fraction_bits + 1).astype(np.int64)
    return significands // np.maximum(significands & -significands, 1)
