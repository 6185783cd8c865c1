"""The bins of Cast, such as "float32 to hifloat8, round: tie above an odd value, negative"."""

from collections.abc import Iterator

import numpy as np

from ascend_sim.calls.call import Call
from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.convert.model import find_neighbours, hybrid_threshold
from ascend_sim.numbers.chunks import flat_chunks
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT16, FLOAT32, HIFLOAT8, Format
from ascend_sim.numbers.rounding import largest_finite, nearest, quietly, smallest_normal
from ascend_sim.operators.cast.cases import THRESHOLD_BITS, grid_of, pairs, rounds
from ascend_sim.operators.cast.model import CastPlan, read_source
from ascend_sim.operators.cast.operator import round_modes
from ascend_sim.stimulus import rounding_bins as rounding
from ascend_sim.stimulus.corners import largest_magnitude

_PIECE_ELEMENTS = 1 << 16
_SUBNORMAL_INPUT = "subnormal input"
_AT_THRESHOLD = "remainder at its threshold"
_UNDER_THRESHOLD = "remainder one under its threshold"
_EXACT_MOVES = "exact value moves up"


def reachable(chip: Chip) -> list[str]:
    names = [
        _name(source, target, mode, saturate, corner)
        for source, target in pairs(chip)
        for mode in round_modes(source, target)[: None if rounds(source, target) else 1]
        for corner in _reachable_corners(source, target, mode)
        for saturate in (True, False)
        if _applies(source, target, corner)
    ]
    return [*dict.fromkeys(names), *(f"deq_scale: {corner}" for corner in _dequantization_corners(np.zeros(0), 1.0))]


@quietly
def hit(call: Call[CastPlan]) -> set[str]:
    plan, corners = call.plan, set[str]()
    source, target, mode = plan.source, plan.target, plan.round_mode
    if "deq_scale" in call.attrs:
        chunks = (
            _dequantization_corners(read_source(x, source), call.attrs["deq_scale"])
            for x in flat_chunks(call.codes("x"))
        )
        return {f"deq_scale: {name}" for each in chunks for name, where in each.items() if where.any()}
    for piece in call.pieces(_PIECE_ELEMENTS):
        values = read_source(piece.call.codes("x").ravel(), source)
        if "power" in (source.kind, target.kind):
            corners |= {corner for corner, where in _power_corners(values, source).items() if where.any()}
            continue
        corners |= rounding.rounding_hit(values, grid_of(source, target), mode, source)
        if source.is_float:
            subnormal = (values != 0) & (np.abs(values) < smallest_normal(source))
            corners |= rounding.by_sign({_SUBNORMAL_INPUT: subnormal}, values < 0)
        if mode == "hybrid":
            corners |= _hybrid_hit(values, source)
    return {_name(source, target, mode, plan.saturate, c) for c in corners if _applies(source, target, c)}


def _dequantization_corners(x: Array, scale: float) -> dict[str, Array]:
    product = x * scale
    sizes = np.abs(product)
    return {
        "x too long for float32": nearest(x, FLOAT32) != x,
        "product too long for float32": nearest(product, FLOAT32) != product,
        "tie": (sizes < largest_finite(FLOAT16)) & (find_neighbours(sizes, FLOAT16).remainder == 0.5),
        "subnormal result": (sizes > 0) & (sizes < smallest_normal(FLOAT16)),
        "negative zero": (product == 0) & np.signbit(product),
        "overflow": np.isinf(nearest(product, FLOAT16)),
    }


def _power_corners(x: Array, source: Format) -> dict[str, Array]:
    """Of the two casts that only move an exponent field."""
    sizes, significands = np.abs(x), np.frexp(np.abs(x))[0] * 2
    corners = {"code 0": sizes < 2.0**-126, "code 1": sizes == 2.0**-126, "code 254": sizes == 2.0**127}
    dropped = {"sign dropped": x < 0, "fraction above a half dropped": (significands > 1.5) & np.isfinite(x)}
    return (
        corners | {rounding.NAN: np.isnan(x)} | (dropped | {"infinite input": np.isinf(x)} if source.has_sign else {})
    )


def _reachable_corners(source: Format, target: Format, mode: str) -> Iterator[str]:
    if "power" in (source.kind, target.kind):
        yield from _power_corners(np.zeros(0), source)
        return
    yield from rounding.rounding_reachable(source, grid_of(source, target), mode)
    more = [_SUBNORMAL_INPUT] if source.is_float else []
    if mode == "hybrid":
        # From float16 the threshold is never 0. The low bits of a bfloat16 are zeros, so its threshold always is.
        more += [_AT_THRESHOLD]
        more += [_UNDER_THRESHOLD] if source in (FLOAT32, FLOAT16) else []
        more += [_EXACT_MOVES] if source != FLOAT16 else []
    yield from (f"{corner}, {sign}" for corner in more for sign in rounding.SIGNS)


def _hybrid_hit(values: Array, source: Format) -> set[str]:
    """The comparison with the threshold, outside the binades that round ties away."""
    magnitudes = np.abs(values)
    compared = (magnitudes >= 2.0**-23) & (magnitudes < largest_magnitude(HIFLOAT8))
    compared &= (magnitudes < 1 / 8) | (magnitudes >= 16)
    magnitudes, negative = magnitudes[compared], values[compared] < 0
    steps = 4 if source == FLOAT16 else 2**THRESHOLD_BITS
    remainder = find_neighbours(magnitudes, HIFLOAT8).remainder
    margin = np.floor(remainder * steps) - hybrid_threshold(magnitudes, source) * steps
    corners = {_AT_THRESHOLD: margin == 0, _UNDER_THRESHOLD: margin == -1}
    return rounding.by_sign(corners | {_EXACT_MOVES: (remainder == 0) & (margin == 0)}, negative)


def _applies(source: Format, target: Format, corner: str) -> bool:
    """float32 to float32 rounds as to int64, but has no such range."""
    return source != target or rounding.corner_of(corner) != rounding.OVERFLOW


def _name(source: Format, target: Format, mode: str, saturate: bool, corner: str) -> str:
    """The mode and the saturation setting are named only where they can matter."""
    conversion = f"{source} to {target}, {mode}" if rounds(source, target) else f"{source} to {target}"
    if target != FLOAT32 and rounding.corner_of(corner) in rounding.OUT_OF_RANGE:
        return f"{conversion}: {corner}, {'saturating' if saturate else 'not saturating'}"
    return f"{conversion}: {corner}"
