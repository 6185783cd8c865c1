"""The bins of the Fixpipe, such as "REQ8: clamped to nine bits, negative". They follow the default readings."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from ascend_sim.calls.call import Call
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.profiles import base_of
from ascend_sim.datapath.convert.model import find_neighbours, hybrid_threshold
from ascend_sim.datapath.fixpipe import model as stages
from ascend_sim.datapath.fixpipe.model import FixpipePlan
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32, HIFLOAT8, INT16, INT32
from ascend_sim.numbers.rounding import largest_finite, leading_power, nearest, quietly, smallest_normal
from ascend_sim.numbers.scale_word import OFFSET_RANGE
from ascend_sim.operators.fixpipe import word_bins
from ascend_sim.operators.fixpipe.variants import Variant, variants
from ascend_sim.stimulus import rounding_bins as rounding
from ascend_sim.stimulus.rounding_bins import SIGNS, by_sign

_PIECE_ELEMENTS = 1 << 16
_LANES = 16  # the columns of a fractal
_SHAPES = ("shape: whole fractals of columns", "shape: a tail of columns", "shape: a tail of rows")

_RELU_STOPS = "ReLU stops a negative accumulator"
_RELU_PASSES = "ReLU passes a negative product"
_INT32_CORNERS = ("accumulator past 2^24 that float32 holds", "accumulator that float32 cannot hold", "end of int32")
_FLOAT32_CORNERS = ("subnormal accumulator",)
_PRODUCT_CORNERS = (
    "product that float32 cannot hold",
    "product past float32",
    "product below the normal float32",
    "tie under a scale that is not a power of two",
    "product under a negative scale",
)
_HYBRID_CORNERS = ("remainder at its threshold", "remainder one under its threshold", "exact value moves up")
_BYTE_CORNERS = ("clamped to nine bits", "nine-bit clamp changes the result", "tie with an odd offset")
_BYTE_ENDS = tuple(
    f"{how} the {end} of the {kind} range"
    for kind in ("signed", "unsigned")
    for end in ("bottom", "top")
    for how in ("exactly at", "clamped to")
)


def reachable(chip: Chip) -> list[str]:
    every = variants(chip)
    names = [f"{_label(variant)}: {corner}" for variant in every for corner in _reachable_corners(variant)]
    lanes = [_lane_name(lane) for lane in range(_LANES)]
    return list(dict.fromkeys([*names, *word_bins.reachable_fields(every), *_SHAPES, *lanes]))


@quietly
def hit(call: Call[FixpipePlan]) -> set[str]:
    if not call.outputs["y"].size:
        return set()
    call = call.under(base_of(call.chip))
    plan, (rows, cols) = call.plan, call.outputs["y"].shape
    variant, words = Variant(call.chip, plan.mode, plan.target), call.optional_codes("scale")
    kind = None if words is None else word_bins.KINDS[len(words) > 1]
    corners = {_controls(variant, kind, plan.relu, bool(plan.saturate))}
    found = set(itertools.compress(_SHAPES, (not cols % _LANES, cols % _LANES, rows > _LANES and rows % _LANES)))
    for piece in call.pieces(_PIECE_ELEMENTS):
        x, words = stages.read_accumulator(piece.call.codes("acc"), plan.source), piece.call.optional_codes("scale")
        if words is not None and kind is not None:
            corners |= word_bins.hit_in_mode(variant, words, kind)
            found |= word_bins.hit_fields(variant, words)
        element_corners, ties = _hit_elements(variant, plan, x, words)
        corners |= element_corners
        lanes = (piece.boxes["y"][1].start + np.flatnonzero(ties.any(axis=0))) % _LANES
        found |= {_lane_name(lane) for lane in np.unique(lanes)}
    return found | {f"{_label(variant)}: {corner}" for corner in corners}


def _label(variant: Variant) -> str:
    return f"NoQuant of {variant.source}" if variant.mode.name == "NoQuant" else variant.mode.name


def _lane_name(lane: int) -> str:
    return f"lane {lane} of {_LANES}: tie"


def _controls(variant: Variant, kind: str | None, relu: bool, saturate: bool) -> str:
    return ", ".join(filter(None, (f"to {variant.target}", kind, "ReLU" * relu, "saturating" * saturate)))


def _with_saturation(name: str, saturate: bool) -> str:
    out_of_range = rounding.corner_of(name) in rounding.OUT_OF_RANGE
    return f"{name}, {'saturating' if saturate else 'not saturating'}" if out_of_range else name


def _signed(corners: Iterable[str]) -> list[str]:
    return [f"{corner}, {sign}" for corner in corners for sign in SIGNS]


def _reachable_corners(variant: Variant) -> Iterator[str]:
    """Nothing checks the scale, so with one a product can be any float32, whatever the accumulator's type."""
    mode = variant.mode
    kinds = word_bins.KINDS if mode.scaled else (None,)
    for kind, relu, saturate in itertools.product(kinds, (False, True), (False, True)):
        yield _controls(variant, kind, relu, saturate)
    yield _RELU_STOPS
    yield from _signed(_INT32_CORNERS if variant.source == INT32 else _FLOAT32_CORNERS)
    if mode.scaled:
        yield from (_RELU_PASSES, *_signed(_PRODUCT_CORNERS), *word_bins.reachable_in_mode(variant))
    if mode.round_mode == "hybrid":
        yield from _signed(_HYBRID_CORNERS)
    if variant.to_byte:
        yield from (*_signed(_BYTE_CORNERS), *_BYTE_ENDS)
        yield from _without_overflow(rounding.rounding_reachable(FLOAT32, INT16, mode.round_mode))
    elif variant.target.is_float:
        names = rounding.rounding_reachable(FLOAT32, variant.target, mode.round_mode)
        yield from (_with_saturation(name, saturate) for name in names for saturate in (False, True))


def _without_overflow(names: Iterable[str]) -> list[str]:
    return [name for name in names if rounding.corner_of(name) not in (rounding.OVERFLOW, rounding.ROUNDED_OVERFLOW)]


def _hit_elements(variant: Variant, plan: FixpipePlan, x: Array, words: Array | None) -> tuple[set[str], Array]:
    """The corners, and which elements are ties."""
    readings, target = variant.chip.readings, plan.target
    found = _hit_accumulators(variant, x) | ({_RELU_STOPS} if plan.relu and (x < 0).any() else set())
    if target == INT32:
        return found, np.zeros(x.shape, bool)
    if variant.shifts and words is not None:
        x = stages.shift_accumulator(x, words, readings)
    scale = np.ones(1) if words is None else stages.unpack_scale(words, readings.special_scale)
    exact = stages.exact_product(nearest(x, FLOAT32), scale, plan.relu, readings)
    product, magnitudes = nearest(exact, FLOAT32), np.abs(exact)
    in_range = magnitudes <= (largest_finite(target) if target.is_float else OFFSET_RANGE[1])
    ties = in_range & (find_neighbours(magnitudes, target).remainder == 0.5)
    if words is not None:
        masks = (
            np.isfinite(product) & (product != exact),
            np.isinf(product) & np.isfinite(exact),
            (magnitudes > 0) & (magnitudes < smallest_normal(FLOAT32)),
            ties & (np.abs(scale) != leading_power(scale)),
            (magnitudes > 0) & (scale < 0),
        )
        found |= by_sign(dict(zip(_PRODUCT_CORNERS, masks, strict=True)), exact < 0)
        found |= {_RELU_PASSES} if plan.relu and (exact < 0).any() else set()
    if variant.to_byte and words is not None:
        return found | _hit_byte(product, words, ties), ties
    found |= {
        _with_saturation(name, bool(plan.saturate))
        for name in rounding.rounding_hit(product, target, plan.mode.round_mode)
    }
    return found | (_hit_hybrid(product) if plan.mode.round_mode == "hybrid" else set()), ties


def _hit_accumulators(variant: Variant, x: Array) -> set[str]:
    if variant.source == FLOAT32:
        return by_sign({_FLOAT32_CORNERS[0]: (x != 0) & (np.abs(x) < smallest_normal(FLOAT32))}, x < 0)
    held = nearest(x, FLOAT32) == x
    masks = (held & (np.abs(x) > 2**24), ~held, np.isin(x, INT32.integer_range))
    return by_sign(dict(zip(_INT32_CORNERS, masks, strict=True)), x < 0)


def _hit_hybrid(product: Array) -> set[str]:
    """Near 1, and below the least tie, hybrid rounding has the fixed threshold of a half."""
    magnitudes = np.abs(product)
    remainder, threshold = find_neighbours(magnitudes, HIFLOAT8).remainder, hybrid_threshold(magnitudes, FLOAT32)
    margin = np.where(
        (threshold != 0.5) & (magnitudes < largest_finite(HIFLOAT8)), np.floor((remainder - threshold) * 2**14), np.nan
    )
    masks = (margin == 0, margin == -1, (margin == 0) & (remainder == 0))
    return by_sign(dict(zip(_HYBRID_CORNERS, masks, strict=True)), product < 0)


def _hit_byte(product: Array, words: Array, ties: Array) -> set[str]:
    """A rounding counts only where no clamp hides it."""
    offsets, signed = stages.unpack_offset(words), stages.unpack_signed(words)
    rounded = stages.round_to_integer(product)
    nine_bits = stages.clamp_to_nine_bits(rounded)
    moved = nine_bits + offsets
    y = stages.clamp_to_byte(moved, signed)
    visible = y == rounded + offsets
    masks = (
        nine_bits != rounded,
        y != stages.clamp_to_byte(rounded + offsets, signed),
        ties & visible & (offsets % 2 == 1),
    )
    found = by_sign(dict(zip(_BYTE_CORNERS, masks, strict=True)), product < 0)
    bottom, top = (stages.clamp_to_byte(np.array(far), signed) for far in (-np.inf, np.inf))
    ends = (moved == bottom, moved < bottom, moved == top, moved > top)
    found |= set(itertools.compress(_BYTE_ENDS, ((kind & end).any() for kind in (signed, ~signed) for end in ends)))
    return found | rounding.rounding_hit(product[visible | ~np.isfinite(product)], INT16, "rint")
