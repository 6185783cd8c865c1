"""Directed cases of DynamicBlockQuant: its scales, its conversion and its special blocks."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ascend_sim.chips.chip import Chip
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32, HIFLOAT8
from ascend_sim.numbers.rounding import largest_finite, smallest_normal
from ascend_sim.numbers.values import decode, sign_bit
from ascend_sim.operators.dynamic_block_quant.case_data import Setup, one_block_to_a_row
from ascend_sim.operators.dynamic_block_quant.geometry_cases import geometry_cases, pairs
from ascend_sim.operators.dynamic_block_quant.operator import HIFLOAT8_FULL_SCALES
from ascend_sim.stimulus import corners as patterns
from ascend_sim.stimulus.recipe import Recipe

_SHORT_ROW = 6
_MOST_MAXIMA = 1024
_SPECIAL_MIN_SCALES = {
    "subnormal": smallest_normal(FLOAT32) / 2,
    "negative-zero": -0.0,
    "huge": largest_finite(FLOAT32),
    "infinite": math.inf,
    "nan": math.nan,
}


def cases(chip: Chip) -> Iterator[Recipe]:
    setups = pairs(chip)
    limited = [replace(s, dst_type_max=limit) for s in setups if s.target == HIFLOAT8 for limit in HIFLOAT8_FULL_SCALES]
    yield from (setup.planted_case("plain", (2, _SHORT_ROW)) for setup in setups)
    yield from map(_boundaries, setups)
    yield from map(_every_exponent, setups + limited)
    yield from geometry_cases(chip)
    yield from map(_ordinary_maxima, setups + limited[:: len(HIFLOAT8_FULL_SCALES) + 1])
    yield from map(_capped, setups + limited[:: len(HIFLOAT8_FULL_SCALES) + 1])
    yield from map(_special_blocks, setups)
    yield from map(_nan_blocks, setups)
    yield from _attributes_in_tall_blocks(chip, setups + limited)
    yield from _each_kernel(chip)
    yield from _unusual_min_scales(setups)


def _as_blocks(setup: Setup, rows: Array) -> Array:
    """Under a taller block size, each row stays a block of its own by being folded into a batch."""
    return rows if setup.rows == 1 else rows.reshape(len(rows), 2, -1)


def _finite_values(codes: Array, setup: Setup) -> Array:
    values = decode(codes, setup.source)
    return values[np.isfinite(values)]


def _quotients(setup: Setup) -> Array:
    source, target = setup.source, setup.target
    parts = (patterns.boundaries(source, target, sticky=True), patterns.crossings(source, target))
    values = _finite_values(patterns.joined(*parts, patterns.edges(source, target)), setup)
    return values[np.argsort(np.abs(values), kind="stable")]


def _in_rows(setup: Setup, values: Array, leader: float) -> Array:
    """Whole blocks of these values, with `leader` at another lane of each."""
    count = -(-len(values) // (setup.cols - 1))
    rows = np.resize(values, (count, setup.cols - 1))
    return np.array([np.insert(row, at * 37 % setup.cols, leader * (-1) ** at) for at, row in enumerate(rows)])


def _boundaries(setup: Setup) -> Recipe:
    """The maximum is F times a power of two, so each element's quotient is the wanted one exactly."""
    quotients = _quotients(setup)
    rows = _in_rows(setup, quotients[np.abs(quotients) <= setup.full_scale], setup.full_scale)
    # Scaling up loses no bit, as far as the source's range goes.
    headroom = math.frexp(largest_finite(setup.source) / setup.full_scale)[1]
    exponents = np.arange(len(rows))[:, np.newaxis] * 5 % min(headroom, 24)
    return setup.pruned_case("boundaries", setup.codes(np.ldexp(rows, exponents)))


def _every_exponent(setup: Setup) -> Recipe:
    """At the bottom the scale is flushed, and then the maximum itself."""
    exponents = np.array([binade.exponent for binade in patterns.binades(setup.source, FLOAT32)])
    significand = 2 * math.frexp(setup.full_scale)[0]
    maxima = setup.exact_maxima(exponents)
    maxima = maxima[decode(maxima, setup.source) == np.ldexp(significand, exponents)]
    return setup.pruned_case(
        "every-exponent", _as_blocks(setup, one_block_to_a_row(setup, np.repeat(maxima, 2), _SHORT_ROW))
    )


def _ordinary_maxima(setup: Setup) -> Recipe:
    """Every significand of a 16-bit source, and the ends of the range. Most of their scales are inexact."""
    bits = setup.source.fraction_bits
    index = np.arange(min(2**bits, _MOST_MAXIMA), dtype=np.uint64)
    fractions = index if len(index) == 2**bits else setup.stream.fork("fraction").below(index, 2**bits)
    ordinary = (setup.varied_maxima(len(index)) >> bits << bits) + fractions.astype(np.int64)
    least_normal_scale = int(setup.codes(setup.full_scale * smallest_normal(FLOAT32)))
    ends = [1, (1 << bits) - 1, 1 << bits, int(setup.codes(largest_finite(setup.source)))]
    # A quotient that rounds up to the least normal scale is open even when the divisor is a power of two.
    steps = (-2, 1) if setup.settles_any_maximum else (-2, -1, 1)
    ends += [least_normal_scale + step for step in steps if least_normal_scale]
    x = one_block_to_a_row(setup, np.concatenate([ordinary, ends]), 4)
    if setup.settles_any_maximum:
        return setup.pruned_case("ordinary-maxima", x)
    return setup.case("ordinary-maxima", x, settled=False)


def _with_exact_cap(setup: Setup) -> Setup:
    """A cap above 1 where the source has room for it to bite, and otherwise one below 1."""
    return replace(setup, min_scale=0.125 if largest_finite(setup.source) > 64 * setup.full_scale else 16.0)


def _capped(uncapped: Setup) -> Recipe:
    """Maxima under, at and over the cap, and quotients past the end of the target."""
    setup = _with_exact_cap(uncapped)
    quotients, at_cap = _quotients(setup), setup.full_scale / setup.min_scale
    if setup.divides:  # Otherwise only a cap makes the multiplier exact, so all the ties are tested here.
        quotients = quotients[np.abs(quotients) > setup.full_scale * 0.9]
    quotients = quotients[np.abs(quotients) / setup.min_scale <= largest_finite(setup.source)]
    saturating = setup.codes(_in_rows(setup, quotients / setup.min_scale, largest_finite(setup.source)))
    maxima = np.append(setup.codes(np.ldexp(at_cap, np.arange(-3, 3))), setup.codes(at_cap) + 2)
    around = one_block_to_a_row(setup, maxima, setup.cols)
    specials = _special_rows(setup, _settled_specials(setup), setup.cols)
    return setup.pruned_case("capped", _as_blocks(setup, np.concatenate([around, saturating, specials])))


def _settled_specials(setup: Setup) -> list[list[int]]:
    """What each special block holds. One that begins with a zero holds nothing else."""
    sign, infinity = sign_bit(setup.source), int(setup.codes(math.inf))
    zeros = [[0], [sign], [0, sign]]
    lone = [[0, int(setup.exact_maxima(np.array(0))) + side, sign] for side in (0, sign)]
    return [*zeros, *lone, [infinity], [infinity + sign], [infinity, infinity + sign, infinity - 1, 0, sign]]


def _nans(setup: Setup) -> list[list[int]]:
    codes, infinity = patterns.specials(setup.source), int(setup.codes(math.inf))
    nans = codes[np.isnan(decode(codes, setup.source))].tolist()
    return [*([nan] for nan in nans), [nans[0], infinity], [infinity + sign_bit(setup.source), nans[0]]]


def _special_rows(setup: Setup, contents: list[list[int]], width: int) -> Array:
    """A row for each list of codes, at lanes that move on, and an ordinary row after each."""
    x = one_block_to_a_row(setup, setup.varied_maxima(2 * len(contents)), width)
    for at, codes in enumerate(contents):
        if codes[0] % sign_bit(setup.source) == 0:
            x[2 * at] = codes[0]
        x[2 * at, (np.arange(len(codes)) - 1 - 7 * at) % width] = codes
    return x


def _special_blocks(setup: Setup) -> Recipe:
    """Each special block both as a whole block and as a tail, beside an ordinary one."""
    contents = _settled_specials(setup)
    whole, tail = _special_rows(setup, contents, setup.cols), _special_rows(setup, contents, _SHORT_ROW)
    return setup.pruned_case("zeros-and-infinities", np.hstack([whole, np.roll(tail, 1, axis=0)]))


def _nan_blocks(setup: Setup) -> Recipe:
    """NaN of each payload, and negative subnormals, whose sign after a flush is open."""
    tiny = [int(setup.exact_maxima(np.array(12))), sign_bit(setup.source) + 1]
    rows = _special_rows(setup, [*_nans(setup), tiny], _SHORT_ROW + 3)
    return setup.case("nan-and-subnormals", rows, settled=False)


def _attributes_in_tall_blocks(chip: Chip, setups: list[Setup]) -> Iterator[Recipe]:
    """The small and the large kernel each read the types, dst_type_max and the cap for themselves."""
    features = chip.features.block_quant
    for end in (0, -1):
        for rows in [rows for rows in features.row_block_sizes if rows > 1][end:][:1]:
            for setup in setups:
                # A power of two amid the planted scales, so that it caps some blocks and not others.
                min_scale = math.ldexp(1, math.frexp(setup.full_scale)[1] - 5)
                tall = replace(setup, rows=rows, cols=features.col_block_sizes[end], min_scale=min_scale)
                yield tall.planted_case("some-blocks-capped", (6, 3, _SHORT_ROW))


def _each_kernel(chip: Chip) -> Iterator[Recipe]:
    """Single rows, small blocks and large ones each have their own code for inf, NaN, the cap and the divisions."""
    features, setups = chip.features.block_quant, pairs(chip)
    sizes = [(features.row_block_sizes[0], features.col_block_sizes[0])]
    sizes += [(rows, features.col_block_sizes[-1]) for rows in features.row_block_sizes[1::3]]
    for turn, (rows, cols) in enumerate(sizes):
        for source in range(len(features.sources)):
            pair = setups[source * len(features.targets) + (source + turn) % len(features.targets)]
            setup = replace(pair, rows=rows, cols=cols)
            if rows == 1:
                yield _specials_in_each_lane(_with_exact_cap(setup))
            else:
                x = _special_rows(setup, _settled_specials(setup) + _nans(setup), 2 * _SHORT_ROW)
                yield setup.case("special-blocks", _as_blocks(setup, x), settled=False)
                yield _capped(setup) if (source + turn) % 2 else _every_exponent(setup)


def _specials_in_each_lane(setup: Setup) -> Recipe:
    lanes, sign = np.arange(setup.cols), sign_bit(setup.source)
    x = one_block_to_a_row(setup, setup.varied_maxima(setup.cols * 5 // 2), setup.cols)
    x[lanes, lanes] = setup.codes(math.inf) + lanes % 2 * sign
    x[setup.cols + lanes, lanes] = setup.codes(math.nan) + lanes % 2 * sign
    return setup.case("capped-inf-and-nan-in-each-lane", x, settled=False)


def _unusual_min_scales(setups: list[Setup]) -> Iterator[Recipe]:
    for turn, (name, min_scale) in enumerate(({"inexact": 30.0} | _SPECIAL_MIN_SCALES).items()):
        setup = replace(setups[(5 * turn + 2) % len(setups)], min_scale=min_scale)
        # Few elements, since some of these make all of y zero.
        x = _special_rows(setup, _settled_specials(setup)[2::2], 4)
        x = np.concatenate([x, one_block_to_a_row(setup, setup.codes(np.array([setup.full_scale])), 4)])
        if name in ("inexact", "nan"):
            yield setup.case(f"{name}-min-scale", x, settled=False)
        else:
            yield setup.pruned_case(f"{name}-min-scale", x)
