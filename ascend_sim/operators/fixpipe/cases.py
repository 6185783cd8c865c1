"""Directed cases of the Fixpipe: each mode's controls, its rounding and the ends of its range."""

import itertools
from collections.abc import Iterator

import numpy as np

from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.codec import encode
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32, INT32
from ascend_sim.numbers.rounding import smallest_normal, spacing
from ascend_sim.numbers.values import decode, sign_bit
from ascend_sim.operators.fixpipe import word_cases as dequant_words
from ascend_sim.operators.fixpipe.aiming import (
    ALL_KINDS,
    accumulators,
    exact_products,
    exponent_of,
    hybrid_thresholds,
    mixed_scales,
    moderate_offsets,
    near_ties,
    rounded_to,
    visible_exponents,
)
from ascend_sim.operators.fixpipe.close_calls import close_calls
from ascend_sim.operators.fixpipe.inner_roundings import inner_roundings
from ascend_sim.operators.fixpipe.variants import WORD_BITS, Grid, Variant, variants
from ascend_sim.stimulus import corners as patterns
from ascend_sim.stimulus.probes import Dice
from ascend_sim.stimulus.recipe import Recipe

_LARGEST_SIDE = 4095  # of the matrix that one Mmad instruction leaves
# By (ReLU, saturation). Widths lie either side of the multiples of a 16-column fractal.
_WIDTHS = {(False, False): 67, (True, False): 31, (False, True): 48, (True, True): 17}
# Short significands reach exact ties. A negative scale tells ReLU before it from ReLU after it.
_SCALAR_SIGNIFICANDS = {(False, False): 1.5, (True, False): -1.25, (False, True): -1709 / 1024, (True, True): 1.0}
_CLOSE_CALL_COLUMNS = {(False, False): 2304, (False, True): 768, (True, False): 384}


def cases(chip: Chip) -> Iterator[Recipe]:
    every = variants(chip)
    scaled = [variant for variant in every if variant.mode.scaled]
    yield from map(_plain, every)
    for variant in every:
        yield from _controls(variant)
    for variant in every:
        yield from _boundaries(variant)
    for variant in scaled:
        yield from dequant_words.word_cases(variant)
    yield from (_accumulator_lengths(variant) for variant in scaled if variant.source == INT32)
    for variant in scaled:
        yield from _close_calls(variant)
    for variant in {variant.target.bits: variant for variant in reversed(scaled) if variant.target.bits < 32}.values():
        yield from _largest_shapes(variant)
    for variant in every:
        yield from _open_corners(variant)
    for variant in scaled:
        yield from inner_roundings(variant)


def _plain(variant: Variant) -> Recipe:
    acc = encode(np.array([[2.0, 4, 6, 10], [-2, 40, -56, 96]]), variant.source)
    words = variant.words(np.array([0.5]), 64 * (variant.target.kind == "unsigned"))
    return variant.case("plain", Grid(acc, words if variant.mode.scaled else None))


def _controls(variant: Variant) -> Iterator[Recipe]:
    """Every way to set the controls, on ties and extremes in every column, with junk in the ignored bits."""
    kinds = ("scalar", "per-channel") if variant.mode.scaled else ("each-column",)
    for kind, saturate, relu in itertools.product(kinds, (False, True), (False, True)):
        name, width = kind + "-relu" * relu + "-saturating" * saturate, _WIDTHS[relu, saturate]
        if kind == "per-channel":
            scales, junk = mixed_scales(variant, name, width), variant.junk(width)
        else:
            scales = np.array([_scalar_scale(variant, relu, saturate) if variant.mode.scaled else 1.0])
            junk = np.array([2**WORD_BITS - 1], np.uint64)
        words = variant.words(scales, moderate_offsets(variant, name, len(scales)) | 1, junk)
        scales = np.broadcast_to(scales, width)
        acc = np.vstack([_ordinary(variant, name, scales), _extremes(variant, scales)])
        yield variant.case(name, Grid(acc, words if variant.mode.scaled else None), relu=relu, saturate=saturate)


def _scalar_scale(variant: Variant, relu: bool, saturate: bool) -> float:
    """An int32 spans too few binades to reach both ends of a float: saturating cases take the upper one."""
    low, high = visible_exponents(variant)
    exponent = -3 if variant.source == FLOAT32 else high - 16 if saturate else (low + high) // 2 - 14
    return _SCALAR_SIGNIFICANDS[relu, saturate] * 2.0**exponent


def _ordinary(variant: Variant, purpose: str, scales: Array) -> Array:
    if variant.mode.name == "NoQuant":
        return variant.draw(purpose, ALL_KINDS * len(scales), 2**variant.source.bits).reshape(ALL_KINDS, -1)
    return near_ties(variant, purpose, scales, ALL_KINDS)


def _extremes(variant: Variant, scales: Array) -> Array:
    """Rows of products around both ends of the target, and of the accumulator's own extremes."""
    target, sign = rounded_to(variant), sign_bit(variant.source)
    largest, least = patterns.largest_magnitude(target), patterns.gap_at(0.0, target)
    magnitudes = np.array([least / 4, largest, largest * 1.5, largest * 2**9])
    aimed = accumulators(variant, np.concatenate([magnitudes, -magnitudes])[:, np.newaxis], scales)
    if variant.source == INT32:
        own = [0, 1, sign - 1, sign, 2 * sign - 1]
    else:
        infinity = int(encode(np.inf, FLOAT32))
        own = [0, infinity, sign + infinity, sign - 1, sign + infinity + 1]
    return np.vstack([aimed, np.array(own, np.uint32)[:, np.newaxis].repeat(len(scales), axis=1)])


def _products(variant: Variant) -> Array:
    """The float32 codes that the last step should meet."""
    target = rounded_to(variant)
    parts = [patterns.crossings(FLOAT32, target), patterns.edges(FLOAT32, target)]
    if target.bits == 8:
        parts.append(patterns.boundaries(FLOAT32, target, sticky=True))
    if variant.mode.round_mode == "hybrid":
        parts.append(hybrid_thresholds())
    codes = patterns.joined(*parts)
    return codes[np.isfinite(decode(codes, FLOAT32))]


def _boundaries(variant: Variant) -> Iterator[Recipe]:
    if variant.mode.name == "NoQuant":
        lone = 1 << np.arange(INT32.bits)
        yield variant.case("each-bit", Grid(np.array([lone, ~lone, lone + 1, lone - 1, -lone]), None))
        return
    codes = _products(variant)
    magnitudes, largest = np.abs(decode(codes, FLOAT32)), patterns.largest_magnitude(variant.target)
    yield variant.case("boundaries", exact_products(variant, codes[magnitudes >= smallest_normal(FLOAT32)]))
    if variant.target.is_float and variant.target != FLOAT32:
        top = codes[(magnitudes >= largest / 4) & (magnitudes <= largest * 2**12)]
        yield variant.case("overflow-boundaries-saturating", exact_products(variant, top), saturate=True)


def _accumulator_lengths(variant: Variant) -> Recipe:
    """A column for each length of accumulator and each tie, with one bit added or taken at every position."""
    lengths, odd, sign = np.array(list(itertools.product(range(1, INT32.bits), (0, 1), (1, -1)))).T
    binade = min(visible_exponents(variant)[1], 6)
    gap = float(spacing(np.array([2.0**binade]), variant.target)[0])
    ties = 2.0**binade + gap * (2 * variant.draw("lengths", len(odd), 16) + odd + 0.5)
    scales = np.ldexp(1.0, binade + 1 - lengths)
    # An even value must be left upward, and an odd one downward, for the bit to change the result.
    nudges = np.append(0, 1 << np.arange(INT32.bits - 3))[:, np.newaxis] * (1 - 2 * odd)
    nudges = np.where(exponent_of(nudges) < lengths - 2, nudges, 0)
    acc = encode((np.floor(ties / scales) + nudges) * sign, INT32)
    offsets = moderate_offsets(variant, "lengths", len(odd)) - 64 * sign
    return variant.case("every-accumulator-length", Grid(acc, variant.words(scales, offsets)))


def _close_calls(variant: Variant) -> Iterator[Recipe]:
    for (relu, saturate), columns in _CLOSE_CALL_COLUMNS.items():
        name = "close-calls" + "-relu" * relu + "-saturating" * saturate
        rows = 12 if variant.source == INT32 else 8  # An int32 has a step more to pass.
        grid = close_calls(variant, Dice(variant.mode.name, variant.target.name, name), (rows, columns), columns, relu)
        yield variant.case(name, grid, relu=relu, saturate=saturate)


def _largest_shapes(variant: Variant) -> Iterator[Recipe]:
    for name, (rows, cols) in {"widest": (2, _LARGEST_SIDE), "tallest": (_LARGEST_SIDE, 2)}.items():
        scales = mixed_scales(variant, name, cols)
        words = variant.words(scales, moderate_offsets(variant, name, cols), variant.junk(cols))
        yield variant.case(name, Grid(near_ties(variant, name, scales, rows), words))


def _open_corners(variant: Variant) -> Iterator[Recipe]:
    """What pruning takes from the other cases: overflow, NaN, signed zeros, subnormals and inexact products."""
    if variant.target == INT32:
        return
    grid = _corner_grid(variant)
    yield variant.open_case("range-ends", grid)
    if variant.target.is_float:
        yield variant.open_case("range-ends-saturating", grid, saturate=True)
    yield variant.open_case("range-ends-relu", grid, relu=True)
    if variant.shifts:
        yield dequant_words.shifts(variant)


def _corner_grid(variant: Variant) -> Grid:
    edges, specials = patterns.edges(FLOAT32, rounded_to(variant)), patterns.specials(variant.source)
    acc, words = exact_products(variant, edges[np.isfinite(decode(edges, FLOAT32))])
    height = len(acc)
    specials = np.resize(specials, (-(-len(specials) // height), height)).T
    if words is None:
        return Grid(np.hstack([acc, specials]), None)
    ordinary, forbidden = mixed_scales(variant, "open", 8), dequant_words.forbidden_scales()
    scales = np.concatenate([np.repeat([-1.0, 1.5 * 2**100], specials.shape[1]), ordinary, forbidden])
    powers = encode(np.resize([0.0, 1, -3, 2**30, -(2**30)], (len(forbidden), height)).T, variant.source)
    acc = np.hstack([acc, specials, specials, near_ties(variant, "open", ordinary, height), powers])
    return Grid(acc, np.concatenate([words, variant.words(scales, moderate_offsets(variant, "open", len(scales)))]))
