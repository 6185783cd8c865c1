"""Cases for float32 and HF32 operands, for a bias with a value for each output, and for sums that round.

Those named "-open" are settled as far as the profile knows the accumulator's design.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from ascend_sim.calls.call import Attrs, Tensors
from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.accumulate.model import N0, accumulator_format
from ascend_sim.numbers.dtypes import Array, Shape, from_codes, placeholder
from ascend_sim.numbers.formats import FLOAT32, Format
from ascend_sim.operators.mmad.alignment_cases import alignments
from ascend_sim.operators.mmad.dots import hf32_of, inputs_of
from ascend_sim.operators.mmad.lane_cases import multiplier_cases
from ascend_sim.operators.mmad.operator import MMAD
from ascend_sim.operators.mmad.special_cases import special_cases
from ascend_sim.operators.mmad.stimulus import STIMULI
from ascend_sim.stimulus.given import given_recipe
from ascend_sim.stimulus.probes import Dice, numbers
from ascend_sim.stimulus.recipe import Recipe

_MODES = (None, "rint", "round")


def float32_cases(chip: Chip) -> Iterator[Recipe]:
    for mode in _MODES:
        name, attrs = f"mmad-float32-hf32-{mode}" if mode else "mmad-float32", {"hf32": mode}
        shapes = {"a": (FLOAT32, (17, 35)), "b": (FLOAT32, (35, 18)), "bias": (FLOAT32, (17, 18))}
        yield settled_case(chip, f"{name}-k-tail-3", shapes, attrs)
        for corner, (a, b) in _float32_operands(chip.features.hf32_fraction_bits).items():
            yield given_recipe(f"{name}-{corner}-open", MMAD, {"a": a, "b": b}, attrs)
        yield _rounding_sums(name, FLOAT32, attrs)
        operand = hf32_of(chip) if mode else FLOAT32
        if mode != _MODES[-1]:
            for dots in multiplier_cases(chip, operand, operand):
                yield given_recipe(f"{name}-{dots.name}", MMAD, inputs_of(dots, FLOAT32, FLOAT32), attrs)
            for corner, inputs in accumulator_cases(operand, FLOAT32):
                yield given_recipe(f"{name}-{corner}", MMAD, inputs, attrs)


def chained_cases(chip: Chip, fmt: Format) -> Iterator[Recipe]:
    shapes = {"a": (fmt, (N0 + 1, 34)), "b": (fmt, (34, N0 + 2)), "bias": (accumulator_format(fmt), (N0 + 1, N0 + 2))}
    yield settled_case(chip, f"mmad-{fmt}-bias-for-each-output", shapes, {})
    if fmt.bits == 16:
        yield _rounding_sums(f"mmad-{fmt}", fmt, {})
    for corner, inputs in accumulator_cases(fmt, fmt) if fmt.is_float else ():
        yield given_recipe(f"mmad-{fmt}-{corner}", MMAD, inputs, {})


def accumulator_cases(fmt: Format, stored: Format) -> Iterator[tuple[str, Tensors]]:
    """The names and inputs of what a float accumulator leaves open: lost bits, and special values."""
    dots = alignments(fmt)
    yield dots.name, inputs_of(dots, stored, stored)
    yield from special_cases(fmt, stored)


def settled_case(chip: Chip, name: str, types: Mapping[str, tuple[Format, Shape]], attrs: Attrs) -> Recipe:
    recipe = given_recipe(name, MMAD, {key: placeholder(*each) for key, each in types.items()}, attrs)
    return STIMULI.settled_recipe(recipe, recipe.validate(chip))


def _float32_operands(kept_bits: int) -> dict[str, tuple[Array, Array]]:
    """Single products. In each pair a column meets a row that has the same values, and ones."""
    half = 1 << FLOAT32.fraction_bits - kept_bits - 1
    fractions = [1 << bit for bit in range(FLOAT32.fraction_bits)]
    fractions += [kept * 2 * half + half + step for kept in (0, 1, 2**kept_bits - 1) for step in (-1, 0, 1)]
    finite = np.array([sign | 0x3F800000 | fraction for sign in (0, 1 << 31) for fraction in fractions], np.uint32)
    ends = np.array([1, half, 0x007FFFFF, 0x00800000, 0x7F7FFFFF, 0xFF7FFFFF, 0x7F800000, 0x7F800001, 0], np.uint32)
    with_ones = {"each-bit": finite, "range-ends": ends}
    rows = {
        corner: from_codes(np.append(codes, np.array([0x3F800000, 0xBF800000], np.uint32))[np.newaxis], FLOAT32)
        for corner, codes in with_ones.items()
    }
    return {corner: (row.T, row) for corner, row in rows.items()}


def _rounding_sums(name: str, fmt: Format, attrs: Attrs) -> Recipe:
    """Operands that span a few binades, so that most blocks lose bits; the last row cancels its large products."""
    dice, depth = Dice("sums that round", name), 200
    a, b = (dice.floats(fmt.fraction_bits, -6, 3, shape) for shape in ((12, depth), (depth, 12)))
    b[1::2] = b[::2]
    a[-1, 1::4] = -a[-1, ::4]
    bias = numbers(dice.floats(FLOAT32.fraction_bits, -4, 9, (12, 12)), FLOAT32)
    return given_recipe(
        f"{name}-sums-that-round-open", MMAD, {"a": numbers(a, fmt), "b": numbers(b, fmt), "bias": bias}, attrs
    )
