"""Directed cases of Cast: every pair, round mode and saturation setting."""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.codec import encode
from ascend_sim.numbers.dtypes import Array, codes_of, from_codes
from ascend_sim.numbers.formats import FLOAT16, FLOAT32, HIFLOAT8, INT32, INT64, Format, format_named
from ascend_sim.numbers.values import decode
from ascend_sim.operators.cast.operator import CAST, round_modes
from ascend_sim.stimulus import corners as patterns
from ascend_sim.stimulus.given import given_recipe
from ascend_sim.stimulus.recipe import Recipe
from ascend_sim.stimulus.stream import Stream

THRESHOLD_BITS = 14  # of hybrid rounding from float32

_PLAIN_VALUES = ((0, 1, 2, 3, 4, 6, 7), (0.5, 1.5, -1.5, -1, -2, -6, 5))
_REGISTER_BYTES = 256
_MOST_LANES = 128
_THRESHOLD_DRAWS = 2
_OPEN_SAMPLE = 8
_DEQ_SCALES = {"one": 1.0, "long": -2047 * 2.0**-20, "subnormal": 3 * 2.0**-24}


class Setting(NamedTuple):
    source: Format
    target: Format
    round_mode: str
    saturate: bool

    def name(self, purpose: str) -> str:
        saturation = "saturate" if self.saturate else "nosaturate"
        return f"cast-{self.source}-to-{self.target}-{self.round_mode}-{saturation}-{purpose}"

    @property
    def attrs(self) -> dict[str, object]:
        return {"dtype": self.target.name, "round_mode": self.round_mode, "saturate": self.saturate}


def pairs(chip: Chip) -> list[tuple[Format, Format]]:
    casts = chip.features.casts
    return [(format_named(source), format_named(target)) for source in casts for target in casts[source]]


def grid_of(source: Format, target: Format) -> Format:
    """The format on whose values the pair rounds: float32 to float32 rounds to whole numbers."""
    return INT64 if source == target == FLOAT32 else target


@functools.cache
def rounds(source: Format, target: Format) -> bool:
    """Whether the round mode can matter."""
    if target.kind == "power":
        return False
    return source.bits > 8 and any(span.dropped > 0 for span in patterns.binades(source, grid_of(source, target)))


def cases(chip: Chip) -> Iterator[Recipe]:
    for kind in (_plain, _corners, _lanes, _every_code):
        for source, target in pairs(chip):
            yield from kind(source, target, chip)
    yield from _dequantizations(chip)


def _dequantizations(chip: Chip) -> Iterator[Recipe]:
    """A scale of 1 shows the last rounding alone. The others bring long integers into range, or make subnormals."""
    x = from_codes(patterns.joined(*(each(INT32, FLOAT16) for each in (patterns.edges, patterns.crossings))), INT32)
    for (purpose, scale), saturate in itertools.product(_DEQ_SCALES.items(), (True, False)):
        setting = Setting(INT32, FLOAT16, "rint", saturate)
        attrs = setting.attrs | {"deq_scale": scale}
        settled, unsettled = patterns.split_settled(CAST, {"x": x}, attrs, chip)
        yield given_recipe(setting.name(f"deq-scale-{purpose}"), CAST, settled, attrs, settled=True)
        if unsettled["x"].size:
            yield given_recipe(setting.name(f"deq-scale-{purpose}-open"), CAST, unsettled, attrs)


def _plain(source: Format, target: Format, chip: Chip) -> Iterator[Recipe]:
    """Small values that most formats hold, as a matrix. A pair that does not round has other short cases."""
    if rounds(source, target):
        setting = Setting(source, target, round_modes(source, target)[0], True)
        yield _case(setting, "plain", encode(np.array(_PLAIN_VALUES), source))


def _corners(source: Format, target: Format, chip: Chip) -> Iterator[Recipe]:
    """One case for each mode and setting, and one more where an open question touches some input."""
    modes = round_modes(source, target)
    for mode in modes:
        for saturate in (True, False):
            setting = Setting(source, target, mode, saturate)
            if not rounds(source, target) and mode != modes[0]:
                x = _telling_codes(source, target)
                yield _case(setting, "mode-ignored", _odd_length(x[np.isfinite(decode(x, source))]))
                continue
            purpose, x = _sweep(setting)
            ends, unsettled = _range_ends(source, target), _unsettled(setting, chip)
            yield _case(setting, purpose, patterns.with_tail(x[~np.isin(x, unsettled)], _telling(setting, chip)))
            if len(unsettled):
                sample = unsettled[:: len(unsettled) // _OPEN_SAMPLE | 1]
                yield _case(setting, "open", patterns.joined(ends[np.isin(ends, unsettled)], sample), settled=False)


def _lanes(source: Format, target: Format, chip: Chip) -> Iterator[Recipe]:
    """A list of odd length, repeated, puts each of its corners in each lane of a register."""
    if rounds(source, target) or target.bits < source.bits:
        lanes = min(_REGISTER_BYTES // max(source.itemsize, target.itemsize), _MOST_LANES)
        setting = Setting(source, target, round_modes(source, target)[0], True)
        corners = _telling(setting, chip)
        yield _case(setting, "lanes", np.tile(corners, lanes + 1))


def _every_code(source: Format, target: Format, chip: Chip) -> Iterator[Recipe]:
    """The 16-bit sources whole, except between integers, where there is no decoder to get one code wrong."""
    if source.bits == 16 and (source.is_float or target.is_float):
        for mode in round_modes(source, target)[: 2 if target == HIFLOAT8 else 1]:
            # Saturation settles a float's NaN and overflow, while a wrapped integer shows more of its bits.
            setting = Setting(source, target, mode, target.is_float)
            x = _split(setting, patterns.every_code(source), chip)[0]
            yield _case(setting, "every-code", patterns.with_tail(x, _telling(setting, chip)))


@functools.cache
def _sweep(setting: Setting) -> tuple[str, Array]:
    source, target = setting.source, setting.target
    if source.bits <= 8:
        return "every-code", patterns.every_code(source)
    parts = [_range_ends(source, target), patterns.crossings(source, grid_of(source, target))]
    if target.bits > 8:
        return "exponents" if source.is_float or target.is_float else "bit-patterns", patterns.joined(*parts)
    parts.insert(0, patterns.boundaries(source, target, sticky=target.is_float))
    if (source, setting.round_mode) == (FLOAT32, "hybrid"):
        parts.append(_hybrid_thresholds())
    return "boundaries", patterns.joined(*parts)


def _range_ends(source: Format, target: Format) -> Array:
    if source.bits <= 8:
        return patterns.every_code(source)
    return patterns.joined(patterns.edges(source, grid_of(source, target)), patterns.specials(source))


@functools.cache
def _hybrid_thresholds() -> Array:
    """In every interval of HiFloat8, remainders that equal their own threshold, or miss it by each power of two."""
    top = 2**THRESHOLD_BITS - 1
    misses = [0, 0, *(sign << bit for bit in range(THRESHOLD_BITS) for sign in (1, -1))] * _THRESHOLD_DRAWS
    found: list[int] = []
    for exponent, first, bits, dropped in patterns.binades(FLOAT32, HIFLOAT8):
        if dropped > bits + 1 or math.ldexp(1, exponent) > patterns.largest_magnitude(HIFLOAT8):
            continue
        span = min(dropped, bits)
        lower = np.repeat(np.arange(0, 1 << bits, 1 << span), len(misses))
        miss = np.resize(misses, len(lower))
        noise = Stream.named("hybrid", exponent).below(np.arange(len(lower), dtype=np.uint64), 1 << span)
        fraction = lower + noise.astype(np.int64)
        # The threshold is also the low end of the remainder, so setting it moves the remainder, by less each time.
        for _ in range(3):
            remainder = (fraction + (1 << bits)) % (1 << dropped) >> dropped - THRESHOLD_BITS
            fraction = fraction & ~top | np.clip(remainder + miss, 0, top)
        found += (first + fraction).tolist()
        found += [first + start + (1 << span) - 1 - top for start in range(0, 1 << bits, 1 << span)]
    return patterns.both_signs(found, FLOAT32)


def _telling(setting: Setting, chip: Chip) -> Array:
    """A short settled list of odd length that shows most bugs: specials, overflow, ties, and last a plain value."""
    codes = _telling_codes(setting.source, setting.target)
    return _odd_length(codes[~np.isin(codes, _unsettled(setting, chip))])


def _odd_length(codes: Array) -> Array:
    return codes[1 - len(codes) % 2 :]


@functools.cache
def _telling_codes(source: Format, target: Format) -> Array:
    grid = grid_of(source, target)
    values = [0.0, math.nan, math.inf, 3 * patterns.largest_magnitude(grid), 2.5 * patterns.gap_at(0.0, grid)]
    if rounds(source, target):
        start = _rounding_binade(source, grid)
        gap = patterns.gap_at(start, grid)
        values += [2 * start - gap / 4, *(start + gap * quarters / 4 for quarters in (1, 2, 3, 6))]
    signed = np.array([value * sign for value in (*values, 5.0) for sign in (-1, 1)])
    codes = encode(signed, source, saturate=not source.is_float)
    last = codes[-1:]
    return np.concatenate([patterns.joined(codes[decode(codes, source) != 5]), last])


def _rounding_binade(source: Format, grid: Format) -> float:
    """The power of two nearest to 32 from which the pair drops at least two bits and keeps at least one."""
    spans = patterns.binades(source, grid)
    exponents = [span.exponent for span in spans if 2 <= span.dropped < span.fraction_bits]
    exponents = [e for e in exponents if math.ldexp(2, e) <= patterns.largest_magnitude(grid)]
    return math.ldexp(1, min(exponents, key=lambda exponent: abs(exponent - 5)))


@functools.cache
def _unsettled(setting: Setting, chip: Chip) -> Array:
    """Of the sweep and the short list together, since trying every reading costs as much for few codes as for many."""
    codes = np.concatenate([_sweep(setting)[1], _telling_codes(setting.source, setting.target)])
    return _split(setting, codes, chip)[1]


def _split(setting: Setting, x: Array, chip: Chip) -> tuple[Array, Array]:
    """The codes whose result is settled, and the rest."""
    if not (setting.source.is_float and setting.target.is_float):
        return x, x[:0]
    settled, unsettled = patterns.split_settled(CAST, {"x": from_codes(x, setting.source)}, setting.attrs, chip)
    return codes_of(settled["x"]), codes_of(unsettled["x"])


def _case(setting: Setting, purpose: str, x: Array, settled: bool = True) -> Recipe:
    return given_recipe(setting.name(purpose), CAST, {"x": from_codes(x, setting.source)}, setting.attrs, settled)
