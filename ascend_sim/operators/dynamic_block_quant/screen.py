"""Bounds of DynamicBlockQuant. Each quotient forks on its own: the divider may err either way each time."""

import numpy as np

from ascend_sim.dtypes import Array, Shape
from ascend_sim.formats import FLOAT16, FLOAT32
from ascend_sim.model import block_quant as stages
from ascend_sim.model.bounds.candidates import Candidates, Unsettled
from ascend_sim.model.rounding import quietly, smallest_normal
from ascend_sim.model.values import decode, float_codes
from ascend_sim.plans import BlockQuantPlan

_DIVIDER_QUESTIONS = ("divider", "divider_flush_sign", "divider_flush_test")
# An element passes through two quotients, each up to 1.5 ulp from exact, or one and two roundings: under 2^-21 in all.
_REACH = 2.0**-20
_REACH_ULPS = 32  # twice that, in float32
_BOUNDARY_STEP = 1 << 15  # every rounding boundary of an 8-bit output has at most 9 significant bits


@quietly
def block_quant_bounds(plan: BlockQuantPlan, x: Array) -> tuple[Unsettled, Unsettled]:
    """Of y and of scale."""
    x = np.ascontiguousarray(x)
    amax = stages.block_maximum(stages.magnitude_bits(x, plan.source), plan.block_rows, plan.block_cols)
    blocks = Candidates.of(plan.chip, np.arange(amax.size), amax=stages.widen(amax.ravel(), plan.source))
    min_scale = decode(np.array([plan.min_scale_bits], np.uint32), FLOAT32)
    divides = plan.chip.features.block_quant.method == "divide"
    (_fork_divisors if divides else _fork_multipliers)(plan, blocks, min_scale)
    blocks["code"] = float_codes(blocks["scale"], FLOAT32)

    rows = _exposed_rows(plan, x, amax.shape, blocks, divides)
    if divides:
        rows.fork("scaled", lambda r, said: stages.divide_elements(r["x"], r["factor"], said), *_DIVIDER_QUESTIONS)
    else:
        rows["scaled"] = stages.multiply_elements(rows["x"], rows["factor"])
    rows["y"] = stages.convert(rows["scaled"], plan.target)
    return rows.unsettled("y", plan.target), blocks.unsettled("code", FLOAT32, "scale_nan_code")


def _fork_divisors(plan: BlockQuantPlan, blocks: Candidates, min_scale: Array) -> None:
    blocks.fork("scale", lambda r, said: stages.divide_maximum(r["amax"], plan.full_scale, said), *_DIVIDER_QUESTIONS)
    blocks.fork(
        "scale", lambda r, said: stages.apply_cap(r["scale"], stages.divide_cap(min_scale, said)), *_DIVIDER_QUESTIONS
    )
    blocks["factor"] = blocks["scale"]


def _fork_multipliers(plan: BlockQuantPlan, blocks: Candidates, min_scale: Array) -> None:
    blocks.fork("factor", lambda r, said: stages.invert_maximum(r["amax"], plan.full_scale, said), "divider")
    scale = stages.multiply_maximum(blocks["amax"], plan.full_scale)
    blocks["scale"], blocks["factor"] = stages.cap_scale_and_multiplier(scale, blocks["factor"], min_scale)


def _exposed_rows(plan: BlockQuantPlan, codes: Array, grid: Shape, blocks: Candidates, divides: bool) -> Candidates:
    """A row for each factor that an element's block may have, leaving out the elements far from every boundary."""
    counts = np.bincount(blocks["element"])
    own = blocks["factor"][: len(counts)]
    # Near the ends of float32 an ulp can flush or overflow a factor, or is more than 2^-23 of it.
    wild_blocks = ~((np.abs(own) >= 2.0**-120) & (np.abs(own) <= 2.0**120))
    wild_blocks[blocks["element"][~(np.abs(blocks["factor"] / own[blocks["element"]] - 1) < _REACH / 2)]] = True
    suspects = _suspects(plan, codes, np.where(wild_blocks, np.nan, own).reshape(grid), divides)
    batch, row, column = np.unravel_index(suspects, codes.shape)
    block_of = np.ravel_multi_index((batch, row // plan.block_rows, column // plan.block_cols), grid)
    x = stages.widen(codes.ravel()[suspects], plan.source)
    scaled = x / own[block_of] if divides else x * own[block_of]
    near_boundary = stages.convert(scaled * (1 - _REACH), plan.target) != stages.convert(
        scaled * (1 + _REACH), plan.target
    )
    may_flush = (x != 0) & (np.minimum(np.abs(x), np.abs(scaled)) < 2 * smallest_normal(FLOAT32))
    elements = np.flatnonzero(near_boundary | may_flush | wild_blocks[block_of])

    repeats = counts[block_of[elements]]
    place_in_block = np.arange(repeats.sum()) - np.repeat(np.cumsum(repeats) - repeats, repeats)
    elements = np.repeat(elements, repeats)
    block_rows = np.argsort(blocks["element"], kind="stable")[
        (np.cumsum(counts) - counts)[block_of[elements]] + place_in_block
    ]
    rows = Candidates.of(plan.chip, suspects[elements], x=x[elements], factor=blocks["factor"][block_rows])
    rows["questions"] = blocks["questions"][block_rows]
    return rows


def _suspects(plan: BlockQuantPlan, codes: Array, factors: Array, divides: bool) -> Array:
    """A quick screen in the host's float32. It lets through more than is exposed, however the host rounds or flushes.

    A NaN factor lets its whole block through.
    """
    if plan.source == FLOAT16:
        x = codes.view(np.float16).astype(np.float32)
    else:
        x = (codes.astype(np.uint32) << FLOAT32.bits - plan.source.bits).view(np.float32)
    spread = stages.spread_over_blocks(factors.astype(np.float32), x.shape, plan.block_rows, plan.block_cols)
    scaled = x / spread if divides else x * spread
    near_boundary = (scaled.view(np.uint32) + _REACH_ULPS) % _BOUNDARY_STEP <= 2 * _REACH_ULPS
    return np.flatnonzero(near_boundary | ~(np.minimum(np.abs(x), np.abs(scaled)) > 4 * smallest_normal(FLOAT32)))
