"""Source codes that put a conversion at its corners. The source is an IEEE-shaped or an integer format.

Each function returns flat, read-only codes of both signs, by rising magnitude.
"""

import functools
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ascend_sim.calls.operator import Operator
from ascend_sim.calls.settling import masks
from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.codec import encode
from ascend_sim.numbers.dtypes import Array, code_dtype
from ascend_sim.numbers.formats import Format
from ascend_sim.numbers.rounding import largest_finite, smallest_normal, spacing
from ascend_sim.numbers.values import sign_bit
from ascend_sim.stimulus.stream import Stream

_NEAR_BINADES = 3  # how far outside the target's range the patterns stay dense
_BELOW_FLOAT32 = math.ldexp(1, -200)  # stands for zero, which has no exponent to look HiFloat8's spacing up by


class Binade(NamedTuple):
    """The source's magnitudes from 2^exponent up to twice that. Their codes are `first` plus a fraction."""

    exponent: int
    first: int
    fraction_bits: int
    dropped: int  # low bits that lie below the target's last place; it may be negative, or exceed them all


def gap_at(magnitude: float, fmt: Format) -> float:
    """The distance from this magnitude to the format's next, as if the exponent had no upper limit."""
    return float(spacing(np.array([max(magnitude, _BELOW_FLOAT32)]), fmt)[0])


def largest_magnitude(fmt: Format) -> float:
    return largest_finite(fmt) if fmt.is_float else float(max(map(abs, fmt.integer_range)))


@functools.cache
def binades(source: Format, target: Format) -> tuple[Binade, ...]:
    """Every binade of the source. Each subnormal one has a fraction bit fewer than the one above."""
    if source.is_float:
        width, lowest = source.fraction_bits, 1 - source.bias
        found = [(lowest - width + bit, 1 << bit, bit) for bit in range(width)]
        found += [(field - source.bias, field << width, width) for field in range(1, 2**source.exponent_bits - 1)]
    else:
        found = [(bit, 1 << bit, bit) for bit in range(source.bits - (source.kind == "signed"))]
    gaps = spacing(np.ldexp(1.0, [exponent for exponent, _, _ in found]), target)
    places = (np.frexp(gaps)[1] - 1).tolist()
    return tuple(
        Binade(e, first, bits, place - e + bits) for (e, first, bits), place in zip(found, places, strict=True)
    )


def both_signs(magnitudes: Iterable[int], fmt: Format) -> Array:
    """The codes of these magnitude codes, each followed by its negative, where the format has them."""
    ordered = sorted(set(magnitudes))
    if fmt.is_float:
        sign = sign_bit(fmt)
        codes = [code for m in ordered if 0 <= m < sign for code in (m, m | sign)]
    else:
        (low, high), modulus = fmt.integer_range, 2**fmt.bits
        codes = [n % modulus for m in ordered if m >= 0 for n in ((m, -m) if m else (0,)) if low <= n <= high]
    array = np.array(codes, code_dtype(fmt))
    array.flags.writeable = False
    return array


def every_code(fmt: Format) -> Array:
    """For any format of up to 16 bits, in the order of the codes."""
    return np.arange(2**fmt.bits).astype(code_dtype(fmt))


@functools.cache
def specials(fmt: Format) -> Array:
    """Zero and the ends of each range; for a float also inf, and a NaN with each lone payload bit."""
    if not fmt.is_float:
        return both_signs((abs(end) + step for end in (0, *fmt.integer_range) for step in (-1, 0, 1)), fmt)
    normal = 1 << fmt.fraction_bits
    infinity = sign_bit(fmt) - normal
    payloads = (*_lone_bits(fmt.fraction_bits), normal - 1)
    return both_signs((0, 1, normal - 1, normal, infinity - 1, infinity, *(infinity + p for p in payloads)), fmt)


@functools.cache
def edges(source: Format, target: Format) -> Array:
    """Two codes either side of each place where the target underflows, turns normal, overflows or wraps."""
    step, largest = gap_at(0.0, target), largest_magnitude(target)
    gap = gap_at(largest, target)
    places = [step / 2, step, *(largest + gap * halves / 2 for halves in range(-3, 5))]
    places += [smallest_normal(target), smallest_normal(target) - step / 2] if target.is_float else [2.0**target.bits]
    places = [place for place in places if place <= largest_magnitude(source)]
    centres = encode(np.array(places), source, "trunc").tolist() if source.is_float else map(int, places)
    return both_signs((centre + offset for centre in centres for offset in range(-2, 3)), source)


@functools.cache
def boundaries(source: Format, target: Format, sticky: bool = False) -> Array:
    """Every value of a narrow target and every tie between two, with the codes either side.

    With `sticky`, each is also followed by a lone bit at every lower position.
    """
    largest = largest_magnitude(target)
    end = largest + 2 * gap_at(largest, target)
    found: list[int] = []
    for exponent, first, bits, dropped in binades(source, target):
        if math.ldexp(1, exponent) > end or dropped > bits + 1:
            continue
        below_half = min(max(dropped - 1, 0), bits)
        offsets = (-1, 0, 1, *(_lone_bits(below_half) if sticky else ()))
        count = min(2**bits, int(math.ldexp(end, bits - exponent)) - 2**bits + 1)
        found += [first + point + offset for point in range(0, count, 1 << below_half) for offset in offsets]
    return both_signs(found, source)


@functools.cache
def crossings(source: Format, target: Format) -> Array:
    """Every exponent of the source, crossed with ties, a lone sticky bit at each position and carries of each length.

    Far outside the target's range an exponent gets four fractions only.
    """
    all_binades = binades(source, target)
    noise = Stream.named("crossings", source.name, target.name).bits(np.arange(len(all_binades), dtype=np.uint64))
    found: list[int] = []
    for binade, random in zip(all_binades, noise.tolist(), strict=True):
        ones = (1 << binade.fraction_bits) - 1
        fractions = [0, 1, ones, random, *(_fractions(binade, random) if _is_near(binade, target) else ())]
        found += [binade.first + (fraction & ones) for fraction in fractions]
    return both_signs(found, source)


def _is_near(binade: Binade, target: Format) -> bool:
    if binade.dropped > binade.fraction_bits + _NEAR_BINADES:
        return False
    if target.is_float:
        return math.ldexp(1, binade.exponent - _NEAR_BINADES) < largest_finite(target)
    return -binade.dropped < target.bits  # A wrapped integer shows the source's low bits.


def _fractions(binade: Binade, random: int) -> Iterator[int]:
    bits, dropped = binade.fraction_bits, binade.dropped
    if not 0 < dropped <= bits:
        yield from _lone_bits(bits)
        return
    unit, half = 1 << dropped, 1 << dropped - 1
    even = random & -2 * unit
    for kept in (even, even | unit, -unit):
        yield from (kept | rest for rest in (0, 1, half - 1, half, half | 1, unit - 1))
    yield half
    for bit in _lone_bits(dropped - 1):
        yield from (even | bit, even | half | bit)
    for stop in _lone_bits(bits)[dropped:]:
        yield random & -2 * stop | stop - half  # ones from the half up to a zero, where the carry must end


def _lone_bits(count: int) -> list[int]:
    return [1 << position for position in range(count)]


def joined(*parts: Array) -> Array:
    """The parts in order, with each code kept only where it first occurs."""
    codes = np.concatenate(parts)
    return codes[np.sort(np.unique(codes, return_index=True)[1])]


def with_tail(codes: Array, tail: Array) -> Array:
    """`codes`, then `tail`, at an odd length: whatever the vector width, the last vector is partial and not idle."""
    filler = tail[-1:] if (len(codes) + len(tail)) % 2 == 0 else tail[:0]
    return np.concatenate([codes, filler, tail])


def split_settled(
    op: Operator[Any], inputs: Mapping[str, Array], attrs: Mapping[str, Any], chip: Chip
) -> tuple[dict[str, Array], dict[str, Array]]:
    """The inputs of an element-wise call's settled elements, and those of the rest.

    Inputs are typed arrays. Those of the output's shape are split; any other, such as one scale, goes to both.
    """
    is_open = next(iter(masks(op.bind(inputs, attrs, chip)).values())).open

    def chosen(keep: Array) -> dict[str, Array]:
        return {name: tensor[keep] if tensor.shape == keep.shape else tensor for name, tensor in inputs.items()}

    return chosen(~is_open), chosen(is_open)
