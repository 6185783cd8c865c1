"""The bins of one rounding, such as "tie above an even value, negative". Callers put the conversion in front."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from ascend_sim.datapath.convert.model import find_neighbours, round_value
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32, HIFLOAT8, Format
from ascend_sim.numbers.rounding import leading_power, modulo, quietly, smallest_normal
from ascend_sim.stimulus.corners import binades, gap_at, largest_magnitude

SIGNS = ("positive", "negative")

ZERO = "zero"
EXACT = "exact"
BELOW_HALF = "below half"
TIE_EVEN = "tie above an even value"
TIE_ODD = "tie above an odd value"
ABOVE_HALF = "above half"
STICKY = "lone sticky bit"
TIE_AND_STICKY = "half and a lone sticky bit"
CARRY = "carry into the next power of two"
SUBNORMAL = "subnormal result"
UNDERFLOW = "underflow to zero"
ROUNDED_OVERFLOW = "overflow by rounding"
OVERFLOW = "overflow"
INFINITY = "infinity"
NAN = "NaN"

OUT_OF_RANGE = (ROUNDED_OVERFLOW, OVERFLOW, INFINITY, NAN)  # the corners that saturation acts on


def corner_of(name: str) -> str:
    """A bin's name without its sign."""
    return name.partition(",")[0]


def by_sign(corners: Mapping[str, Array], negative: Array) -> set[str]:
    """The name and sign of each mask that is set somewhere."""
    sides = tuple(zip(SIGNS, (~negative, negative), strict=True))
    return {f"{corner}, {sign}" for corner, mask in corners.items() for sign, side in sides if (mask & side).any()}


def positions(lower: Array, remainder: Array) -> dict[str, Array]:
    """Where each magnitude lies between its two neighbours."""
    tie, odd = remainder == 0.5, modulo(lower, 2) == 1
    return {
        EXACT: remainder == 0,
        BELOW_HALF: (remainder > 0) & (remainder < 0.5),
        TIE_EVEN: tie & ~odd,
        TIE_ODD: tie & odd,
        ABOVE_HALF: remainder > 0.5,
    }


@quietly
def rounding_hit(values: Array, target: Format, round_mode: str, source: Format = FLOAT32) -> set[str]:
    """The bins that these exact float64 values reach. Only hybrid rounding reads `source`."""
    values = values.ravel()
    found = by_sign({INFINITY: np.isinf(values), ZERO: values == 0}, np.signbit(values))
    found |= {NAN} if np.isnan(values).any() else set()
    values = values[np.isfinite(values) & (values != 0)]
    magnitudes, negative = np.abs(values), values < 0
    rounded = np.abs(round_value(values, target, round_mode, source))
    (last, beyond), (negative_last, negative_beyond) = (_range_end(target, sign) for sign in SIGNS)
    last_value, first_beyond = np.where(negative, negative_last, last), np.where(negative, negative_beyond, beyond)
    overflowed = rounded >= first_beyond
    lower, remainder, _ = find_neighbours(magnitudes, target)
    inside = (magnitudes <= last_value) & ~overflowed
    corners = positions(lower, remainder) | {
        STICKY: (remainder < 0.5) & _is_power_of_two(remainder),
        TIE_AND_STICKY: _is_power_of_two(remainder - 0.5),
        CARRY: (lower > 0) & (rounded >= 2 * leading_power(magnitudes)),
        SUBNORMAL: (rounded > 0) & (rounded < (smallest_normal(target) if target.is_float else 0)),
    }
    corners = {corner: mask & inside for corner, mask in corners.items()} | {
        UNDERFLOW: rounded == 0,
        ROUNDED_OVERFLOW: overflowed & (magnitudes < first_beyond),
        OVERFLOW: magnitudes >= first_beyond,
    }
    return found | by_sign(corners, negative)


def rounding_reachable(source: Format, target: Format, round_mode: str) -> list[str]:
    """The bins that some value of `source` reaches."""
    signs = SIGNS if source.has_sign else SIGNS[:1]
    names = [f"{corner}, {sign}" for sign in signs for corner in _corners(source, target, round_mode, sign)]
    return [*names, NAN] if source.has_nan else names


def _corners(source: Format, target: Format, round_mode: str, sign: str) -> Iterator[str]:
    last, beyond = _range_end(target, sign)
    least, greatest = gap_at(0.0, source), _range_end(source, sign)[0]

    def rounded(magnitude: float) -> float:
        value = np.array([magnitude if sign == "positive" else -magnitude])
        return abs(float(round_value(value, target, round_mode, source)[0]))

    # The 8-bit and 4-bit floats are only ever widened, so none of their bits is dropped.
    spans = [] if source.is_float and source.bits <= 8 else binades(source, target)
    inside = [span for span in spans if math.ldexp(1, span.exponent) < last]
    # How many bits go, and how many the source has below its leading one.
    cuts = [(span.dropped, span.fraction_bits) for span in inside]
    inward = round_mode in ("trunc", "odd", "floor" if sign == "positive" else "ceil")
    below_beyond = beyond - gap_at(math.nextafter(beyond, 0), source)
    conditions = {
        ZERO: sign == "positive" or (source.is_float and source != HIFLOAT8),
        EXACT: last > 0,
        BELOW_HALF: any(dropped >= 2 and dropped != bits + 1 for dropped, bits in cuts),
        TIE_EVEN: any(1 <= dropped <= bits + 1 and dropped != bits for dropped, bits in cuts),
        TIE_ODD: any(1 <= dropped <= bits for dropped, bits in cuts),
        ABOVE_HALF: any(2 <= dropped <= bits + 1 for dropped, bits in cuts),
        CARRY: not inward and any(1 <= dropped <= bits for dropped, bits in cuts),
        SUBNORMAL: target.is_float and least < smallest_normal(target),
        UNDERFLOW: rounded(least) == 0,
        ROUNDED_OVERFLOW: last < below_beyond <= greatest and below_beyond < beyond <= rounded(below_beyond),
        OVERFLOW: greatest >= beyond,
        INFINITY: source.kind in ("ieee", "tapered"),
    }
    conditions |= {STICKY: conditions[BELOW_HALF], TIE_AND_STICKY: conditions[ABOVE_HALF]}
    return (corner for corner, reached in conditions.items() if reached)


def _range_end(fmt: Format, sign: str) -> tuple[float, float]:
    """The largest magnitude of this sign, and the first that does not fit."""
    if fmt.is_float:
        last = largest_magnitude(fmt)
        return last, last + gap_at(last, fmt)
    end = abs(fmt.integer_range[sign == "positive"])
    # float64 rounds 2^63 + 1 down, onto a value that fits.
    return float(end), float(end + 1) if float(end + 1) > end else math.nextafter(end, math.inf)


def _is_power_of_two(values: Array) -> Array:
    return (values > 0) & (values == leading_power(values))
