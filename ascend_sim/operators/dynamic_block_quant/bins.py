"""The bins of DynamicBlockQuant, such as "float16 to int8: tie above an odd value, negative".

They follow the default readings.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from ascend_sim.calls.call import Call
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.profiles import base_of
from ascend_sim.datapath.convert.model import nearest_mode
from ascend_sim.datapath.paths import Datapath
from ascend_sim.numbers.dtypes import Array, code_dtype
from ascend_sim.numbers.formats import FLOAT32, HIFLOAT8, Format, format_named
from ascend_sim.numbers.rounding import leading_power, quietly, smallest_normal
from ascend_sim.numbers.values import decode
from ascend_sim.operators.dynamic_block_quant import geometry_bins as block_geometry
from ascend_sim.operators.dynamic_block_quant import model as stages
from ascend_sim.operators.dynamic_block_quant.model import BlockQuantPlan
from ascend_sim.operators.dynamic_block_quant.operator import HIFLOAT8_FULL_SCALES
from ascend_sim.stimulus import rounding_bins as rounding

_PIECE_ELEMENTS = 1 << 16
_BLOCKS = ("block of zeros", "subnormal maximum", "infinite maximum", "NaN maximum")
_SCALES = ("scale is a power of two", "scale is not a power of two", "cap lowers the scale", "cap is not reached")
_UNDER_A_CAP = ("min_scale: infinite maximum under a cap", "min_scale: NaN maximum under a cap")
_TINY = ("scale below the normal float32", "element below the normal float32, with a normal scale")
_MIN_SCALES = ("zero", "negative zero", "subnormal", "a power of two", "not a power of two", "past 2^126", "NaN")


def reachable(chip: Chip) -> list[str]:
    return list(dict.fromkeys([*_reachable_numbers(chip), *block_geometry.reachable(chip)]))


def _reachable_numbers(chip: Chip) -> Iterator[str]:
    """A cap can be any float32, so a quotient can be too, whatever the source."""
    features = chip.features.block_quant
    for source, target in itertools.product(map(format_named, features.sources), map(format_named, features.targets)):
        corners = rounding.rounding_reachable(FLOAT32, target, nearest_mode(target))
        yield from (_rounding_name(source, target, corner) for corner in corners)
        yield from (f"{source} to {target}: {corner}" for corner in (*_BLOCKS, *_SCALES))
        if smallest_normal(source) <= smallest_normal(FLOAT32):
            yield from (f"{source} to {target}: {corner}" for corner in _TINY)
        if target == HIFLOAT8:
            yield from (_limit_name(source, limit) for limit in (0, *HIFLOAT8_FULL_SCALES))
    yield from (f"min_scale: {kind}" for kind in _MIN_SCALES)
    yield from _UNDER_A_CAP


@quietly
def hit(call: Call[BlockQuantPlan]) -> set[str]:
    call = call.under(base_of(call.chip))
    plan, shape = call.plan, call.outputs["y"].shape
    min_scale = decode(np.array([plan.min_scale_bits], np.uint32), FLOAT32)
    found = {f"min_scale: {_kind_of(float(min_scale[0]))}"}
    if plan.target == HIFLOAT8:
        found.add(_limit_name(plan.source, round(call.attrs["dst_type_max"])))
    # Neighbouring blocks may lie in different pieces. This is no larger than the scale output.
    all_maxima = np.empty(call.outputs["scale"].shape, code_dtype(plan.source))
    for piece in call.pieces(_PIECE_ELEMENTS):
        codes = piece.call.codes("x")
        codes = codes.reshape(-1, *codes.shape[-2:])
        maxima = stages.block_maximum(stages.magnitude_bits(codes, plan.source), plan.block(3))
        all_maxima[piece.boxes["scale"]] = maxima.reshape(piece.call.outputs["scale"].shape)
        found |= _hit_numbers(
            Datapath(call.chip), plan, decode(codes, plan.source), decode(maxima, plan.source), min_scale
        )
        found |= block_geometry.hit_places(plan, codes, maxima)
    return found | block_geometry.hit_shape(plan, shape) | block_geometry.hit_neighbours(plan, all_maxima)


def _rounding_name(source: Format, target: Format, corner: str) -> str:
    """Saturation is the same for every source."""
    out_of_range = rounding.corner_of(corner) in rounding.OUT_OF_RANGE
    return f"quotient to {target}: {corner}" if out_of_range else f"{source} to {target}: {corner}"


def _limit_name(source: Format, limit: int) -> str:
    return f"{source} to {HIFLOAT8}: dst_type_max {limit}"


def _kind_of(min_scale: float) -> str:
    zero, negative_zero, subnormal, power, other, huge, nan = _MIN_SCALES
    if math.isnan(min_scale):
        return nan
    if min_scale < smallest_normal(FLOAT32):
        return subnormal if min_scale else zero if math.copysign(1, min_scale) > 0 else negative_zero
    return huge if min_scale > 1 / smallest_normal(FLOAT32) else power if math.frexp(min_scale)[0] == 0.5 else other


def _hit_numbers(dp: Datapath, plan: BlockQuantPlan, x: Array, amax: Array, min_scale: Array) -> set[str]:
    tiny, ratio = smallest_normal(FLOAT32), amax / plan.full_scale
    ordinary, cap = np.isfinite(ratio) & (ratio >= tiny), 1 / min_scale
    has_cap = np.isfinite(cap) & (min_scale >= tiny)
    capped, exact = ordinary & has_cap & (ratio > cap), ratio == leading_power(ratio)
    blocks = (amax == 0, (amax > 0) & (amax < smallest_normal(plan.source)), np.isinf(amax), np.isnan(amax))
    scales = (ordinary & ~capped & exact, ordinary & ~capped & ~exact, capped, ordinary & has_cap & ~capped)
    small = ((ratio > 0) & (ratio < tiny), (x != 0) & (np.abs(x) < tiny) & _spread(plan, ordinary, x))
    corners = itertools.compress((*_BLOCKS, *_SCALES, *_TINY), (mask.any() for mask in (*blocks, *scales, *small)))
    found = {f"{plan.source} to {plan.target}: {corner}" for corner in corners}
    found |= set(itertools.compress(_UNDER_A_CAP, ((has_cap & mask).any() for mask in blocks[2:])))
    roundings = rounding.rounding_hit(_quotients(dp, plan, x, amax), plan.target, nearest_mode(plan.target))
    return found | {_rounding_name(plan.source, plan.target, corner) for corner in roundings}


def _spread(plan: BlockQuantPlan, per_block: Array, x: Array) -> Array:
    return stages.spread_over_blocks(per_block, x.shape, plan.block(3))


def _quotients(dp: Datapath, plan: BlockQuantPlan, x: Array, amax: Array) -> Array:
    _, factor = stages.scale_and_factor(dp, plan, amax)
    return np.asarray(stages.scale_elements(dp, x, _spread(plan, np.asarray(factor), x)))
