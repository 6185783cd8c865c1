"""One rounding, then the range, then the code."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ascend_sim.chips.questions import Readings
from ascend_sim.datapath.forked import Signal
from ascend_sim.datapath.paths import Datapath
from ascend_sim.datapath.stages import Stage, stage
from ascend_sim.numbers.dtypes import Array, code_dtype
from ascend_sim.numbers.formats import FLOAT32, Format
from ascend_sim.numbers.rounding import largest_finite, modulo, patch, spacing
from ascend_sim.numbers.values import decode, default_nan, float_codes, integer_codes, sign_bit

_HYBRID_ZERO_BELOW = math.ldexp(1, -23)
_HYBRID_OVERFLOW_BAND = 40960.0


@dataclass(frozen=True)
class Edges:
    """What a conversion to a float does outside the finite range. The strings are readings of open questions."""

    clamps_overflow: bool = False
    clamps_infinity: bool = False
    zeroes_nan: bool = False
    overflow_from: float = math.inf  # a magnitude that overflows even where rounding would bring it into range
    inward_overflow: str = "from_65536"
    nan_code: str = "all_ones"


SATURATING = Edges(clamps_overflow=True, clamps_infinity=True, zeroes_nan=True)


class Source(NamedTuple):
    """The codes that the values came from, for the sign and payload of those that are NaN."""

    codes: Array
    fmt: Format


class Neighbours(NamedTuple):
    """A magnitude as (lower + remainder) x gap, with `lower` whole and 0 <= remainder < 1."""

    lower: Array
    remainder: Array
    gap: Array


def nearest_mode(fmt: Format) -> str:
    """HiFloat8 has no ties-to-even mode."""
    return "round" if fmt.kind == "tapered" else "rint"


def hybrid_overflow_from(round_mode: str, readings: Readings) -> float:
    return _HYBRID_OVERFLOW_BAND if round_mode == "hybrid" and readings.hybrid_overflow_band == "inf" else math.inf


def quantize(dp: Datapath, values: Signal, fmt: Format, step: Stage[..., Array] | None = None) -> Signal:
    return dp.each(lambda _, each: (step or saturate)(each, fmt), values)


@stage("conversion.saturate")
def saturate(values: Array, fmt: Format) -> Array:
    """One saturating rounding to nearest. A kernel's route to int8, by int16 and float16, gives the same."""
    if fmt.is_float:
        return to_float(values, fmt, nearest_mode(fmt), SATURATING)
    return to_integer(values, fmt, "rint", True)


def to_float(values: Array, fmt: Format, round_mode: str, edges: Edges, source: Source | None = None) -> Array:
    """Codes of a float format. Hybrid rounding needs values that are exact in float32."""
    rounded = round_value(values, fmt, round_mode, source.fmt if source else FLOAT32)
    overflowed = detect_overflow(values, rounded, fmt, round_mode, edges)
    ranged = limit_range(rounded, overflowed, fmt, edges)
    codes = write_code(sign_zero(ranged, fmt), fmt)
    return write_nan(codes, ranged, fmt, edges, source)


def to_integer(values: Array, fmt: Format, round_mode: str, clamps: bool) -> Array:
    """Codes of an integer format."""
    return fit_integer(zero_nan(round_value(values, fmt, round_mode, FLOAT32)), fmt, clamps)


@stage("conversion.round_value")
def round_value(values: Array, fmt: Format, round_mode: str, source: Format) -> Array:
    """Round once, as if the exponent had no upper limit. Only hybrid rounding reads the source format."""
    magnitudes = np.abs(values)
    around = find_neighbours(magnitudes, fmt)
    if round_mode == "hybrid":
        upper = around.remainder >= hybrid_threshold(magnitudes, source)
    else:
        upper = choose_neighbour(around.lower, around.remainder, np.signbit(values), round_mode)
    return np.copysign((around.lower + upper) * around.gap, values)


@stage("conversion.find_neighbours")
def find_neighbours(magnitudes: Array, fmt: Format) -> Neighbours:
    """Place each magnitude between two values of the format."""
    gap = spacing(magnitudes, fmt)
    steps = magnitudes / gap
    lower = np.floor(steps)
    return Neighbours(lower, steps - lower, gap)


@stage("conversion.choose_neighbour")
def choose_neighbour(lower: Array, remainder: Array, negative: Array, round_mode: str) -> Array:
    """Whether the neighbour of larger magnitude is taken."""
    match round_mode:
        case "rint":
            tie = remainder == 0.5
            return (remainder > 0.5) | (tie & (modulo(lower, 2) == 1) if tie.any() else tie)
        case "round":
            return remainder >= 0.5
        case "floor":
            return (remainder > 0) & negative
        case "ceil":
            return (remainder > 0) & ~negative
        case "odd":
            return (remainder > 0) & (modulo(lower, 2) == 0)
        case "trunc":
            return np.zeros(remainder.shape, bool)
    raise ValueError(f"unknown round mode {round_mode!r}")


@stage("conversion.hybrid_threshold")
def hybrid_threshold(magnitudes: Array, source: Format) -> Array:
    """The remainder from which hybrid rounding goes up. It comes from the input's own low bits."""
    if source.hybrid_bits == 2:
        threshold = (2 * modulo(magnitudes / spacing(magnitudes, source), 2) + 1) / 4
    else:
        threshold = modulo(magnitudes / spacing(magnitudes, FLOAT32), 2**14) / 2**14
    ties_away = ((magnitudes >= 1 / 8) & (magnitudes < 16)) | (magnitudes < _HYBRID_ZERO_BELOW)
    return np.where(ties_away, 0.5, threshold)


@stage("conversion.detect_overflow")
def detect_overflow(values: Array, rounded: Array, fmt: Format, round_mode: str, edges: Edges) -> Array:
    """Which finite values are too large for the format."""
    magnitudes, largest = np.abs(values), largest_finite(fmt)
    overflowed = (np.abs(rounded) > largest) | (magnitudes >= edges.overflow_from)
    if edges.inward_overflow != "from_65536":
        inward = {"floor": values > 0, "ceil": values < 0}.get(round_mode, round_mode in ("trunc", "odd"))
        overflowed = np.where(inward, (magnitudes > largest) & (edges.inward_overflow == "above_65504"), overflowed)
    return overflowed & np.isfinite(values)


@stage("conversion.limit_range")
def limit_range(rounded: Array, overflowed: Array, fmt: Format, edges: Edges) -> Array:
    """Overflow and infinities each become an infinity or the largest finite value."""
    largest = largest_finite(fmt)
    ranged = np.clip(rounded, -largest, largest)
    if not edges.clamps_overflow:
        ranged = patch(ranged, overflowed, rounded * np.inf)
    if not edges.clamps_infinity:
        ranged = patch(ranged, np.isinf(rounded) & ~overflowed, rounded)
    return ranged


@stage("conversion.sign_zero")
def sign_zero(values: Array, fmt: Format) -> Array:
    """A zero keeps its sign, except in HiFloat8, where the code of -0 is the NaN."""
    return values + 0.0 if fmt.kind == "tapered" else values


@stage("conversion.write_code")
def write_code(values: Array, fmt: Format) -> Array:
    """The code of each value."""
    return float_codes(values, fmt)


@stage("conversion.write_nan")
def write_nan(codes: Array, values: Array, fmt: Format, edges: Edges, source: Source | None) -> Array:
    """Choose the code of each NaN, and of each infinity in a format that has none."""
    nan = ~np.isfinite(values) if fmt.kind == "finite" else np.isnan(values)
    if not nan.any():
        return codes
    if edges.zeroes_nan:
        return np.where(nan, 0, codes)
    if edges.nan_code == "all_ones" or fmt.kind == "tapered":
        return np.where(nan, default_nan(fmt), codes)
    negative, payload = _sign_and_payload(source)
    steps = 2**fmt.fraction_bits
    chosen = np.int64(default_nan(fmt) if fmt.kind == "finite" else sign_bit(fmt) - steps // 2)
    if edges.nan_code == "payload":
        chosen = chosen | np.floor(payload * steps).astype(np.int64)
    if edges.nan_code != "quiet":
        chosen = chosen + (negative | (values == -np.inf)) * sign_bit(fmt)
    return np.where(nan, chosen, codes).astype(codes.dtype)


def _sign_and_payload(source: Source | None) -> tuple[Array, Array]:
    """The sign of each source NaN and its fraction field as a number below 1. Any other NaN is bare and positive."""
    if source is None or source.fmt.kind == "tapered" or not source.fmt.is_float:
        return np.array(False), np.array(0.0)
    codes, fmt = source
    nan, steps = np.isnan(decode(codes, fmt)), 2**fmt.fraction_bits
    return nan & (codes >= sign_bit(fmt)), nan * (codes % steps) / steps


@stage("conversion.zero_nan")
def zero_nan(integers: Array) -> Array:
    """NaN becomes the integer 0."""
    return patch(integers, np.isnan(integers), 0.0)


@stage("conversion.fit_integer")
def fit_integer(integers: Array, fmt: Format, clamps: bool) -> Array:
    """Out of range, a whole number clamps or wraps; an infinity always clamps."""
    low, high = fmt.integer_range
    # high + 1 is a power of two, so it is exact in float64 where a 64-bit `high` is not.
    above = integers >= float(high + 1) if clamps else integers == np.inf
    below = integers < float(low) if clamps else integers == -np.inf
    codes = integer_codes(patch(integers, above | below, 0.0), fmt)
    code = code_dtype(fmt).type
    return patch(patch(codes, above, np.array(code(high))), below, np.array(code(low % 2**fmt.bits)))
