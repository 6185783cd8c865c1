"""Directed cases for mmad: single products, then lanes and tails, then sums that strain the accumulator."""

from collections.abc import Iterator

from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.accumulate.model import N0, accumulator_format, fractal_depth
from ascend_sim.numbers.dtypes import Shape
from ascend_sim.numbers.formats import FLOAT16, INT8, Format
from ascend_sim.operators.mmad import float_cases as floats
from ascend_sim.operators.mmad import integer_cases as integers
from ascend_sim.operators.mmad.dots import (
    LONGEST_INSTRUCTION,
    Dots,
    each_lane,
    every_product,
    inputs_of,
    pairings,
)
from ascend_sim.operators.mmad.lane_cases import multiplier_cases
from ascend_sim.operators.mmad.long_cases import chained_cases, float32_cases, settled_case
from ascend_sim.operators.mmad.operator import MMAD
from ascend_sim.stimulus.given import given_recipe
from ascend_sim.stimulus.recipe import Recipe


def cases(chip: Chip) -> Iterator[Recipe]:
    for a, b in pairings(chip):
        yield from (_given(a, b, dots) for dots in _products(a, b))
        yield from (_given(a, b, dots) for dots in multiplier_cases(chip, a, b))
        yield from _tails(chip, a, b)
        yield from (_given(a, b, dots) for dots in (_float_sums(a, b) if a.is_float else _integer_sums(a)))
        yield from chained_cases(chip, a) if a == b else ()
    yield from float32_cases(chip)
    a, b = next(pairing for pairing in pairings(chip) if pairing[0].is_float)
    yield from (_given(a, b, dots) for dots in floats.bias_alone())


def _products(a: Format, b: Format) -> Iterator[Dots]:
    if a.bits <= 8:
        yield every_product(a, b)
    else:
        yield floats.short_products(a)
        yield from floats.long_operands(a)
    yield each_lane(a, b)
    if a.is_float and a == b:
        yield floats.zero_operands(a, b)


def _tails(chip: Chip, a: Format, b: Format) -> Iterator[Recipe]:
    """Each type may mask its own lanes, so each has every tail of k. int8 has those of m and n beside them."""
    depth = fractal_depth(a)
    if a != b:
        yield _random(chip, a, b, "k-tail-1", (N0 + 1, 2 * depth + 1, N0 - 1), bias=True)
        return
    if not a.is_float:
        yield _random(chip, a, b, "whole-fractals", (2 * N0, 2 * depth, 2 * N0), bias=False)
    for tail in range(1, depth):
        m, n = (tail % (2 * N0), -tail % (2 * N0)) if a == INT8 or tail in (1, depth - 1) else (3, 2)
        yield _random(chip, a, b, f"k-tail-{tail}", (m, depth + tail, n), bias=tail == 1)
    if a == INT8:
        yield _random(chip, a, b, "many-fractals", (4 * N0 + 3, 4 * depth + 5, 4 * N0 + 7), bias=True)
    yield from _chains(chip, a)


def _chains(chip: Chip, fmt: Format) -> Iterator[Recipe]:
    """Each size past one instruction, where an index may wrap and a bias may be loaded again or not at all."""
    long = LONGEST_INSTRUCTION + 2
    if fmt.is_float:
        yield _random(chip, fmt, fmt, "long-k", (2, long, 2), bias=False)
    yield _random(chip, fmt, fmt, "long-k-with-a-bias", (1, long, 2), bias=True)
    if fmt in (INT8, FLOAT16):  # one type for each kind of accumulator
        yield _random(chip, fmt, fmt, "long-m", (long, 2, 1), bias=True)
        yield _random(chip, fmt, fmt, "long-n", (1, 2, long), bias=True)


def _integer_sums(fmt: Format) -> Iterator[Dots]:
    yield from integers.extremes(fmt)
    yield integers.carry_chains(fmt)
    yield integers.bias_at_the_ends(fmt)
    for bits in integers.product_widths(fmt):
        yield integers.products_to_the_ends(fmt) if bits == integers.SUM_WIDTHS[-1] else integers.past(fmt, bits)
        if bits in integers.round_trip_widths(fmt):
            yield integers.round_trip(fmt, bits)
    yield integers.overflow(fmt)
    yield integers.overflow_everywhere(fmt)


def _float_sums(a: Format, b: Format) -> Iterator[Dots]:
    yield floats.full_width(a, b)
    if a == b:  # The mixed pairings share their accumulator with these.
        yield floats.extremes(a, b)
        yield floats.cancellation(a, b)
        yield floats.long_bias(a, b)
        yield from floats.open_sums(a)


def _given(a: Format, b: Format, dots: Dots) -> Recipe:
    return given_recipe(_name(a, b, dots.name), MMAD, inputs_of(dots, a, b), {}, dots.settled)


def _random(chip: Chip, a: Format, b: Format, corner: str, sizes: tuple[int, int, int], bias: bool) -> Recipe:
    m, k, n = sizes
    types: dict[str, tuple[Format, Shape]] = {"a": (a, (m, k)), "b": (b, (k, n))}
    return settled_case(
        chip, _name(a, b, corner), types | ({"bias": (accumulator_format(a), (n,))} if bias else {}), {}
    )


def _name(a: Format, b: Format, corner: str) -> str:
    return f"mmad-{a}-{corner}" if a == b else f"mmad-{a}-by-{b}-{corner}"
