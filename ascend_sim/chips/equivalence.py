"""Which accumulator designs give the same bits for every input. Designs that no rule here joins count as different."""

import math
from dataclasses import replace

from ascend_sim.chips.chip import ACCUMULATOR_FAMILY
from ascend_sim.chips.designs import AccumulatorDesign
from ascend_sim.numbers.formats import BFLOAT16, FLOAT32, HIFLOAT8, Format

IDEAL_JOINS = ("exact", "fma")
IGNORED_BY_IDEAL_JOINS = ("block", "fraction_bits", "lost_bits")

_EXTRA_SUM_BITS = 7  # of "after" and "halves"


def fraction_bits_of(fmt: Format) -> int:
    """At most."""
    return 3 if fmt == HIFLOAT8 else fmt.fraction_bits


def canonical(design: AccumulatorDesign, family: str) -> AccumulatorDesign:
    """The design with a fixed value in each field that cannot change a result for this family's operands."""
    fixed = AccumulatorDesign()
    if design.join in IDEAL_JOINS:
        return replace(design, **{name: getattr(fixed, name) for name in IGNORED_BY_IDEAL_JOINS})
    operands = [fmt for fmt, its_family in ACCUMULATOR_FAMILY.items() if its_family == family]
    operand_bits = max(map(fraction_bits_of, operands))
    # A product that has a window to itself, and fits it, loses no bit. These joins floor everything else.
    if design.block <= {"after": 1, "halves": 2}.get(design.join, 0) and design.fraction_bits >= 2 * operand_bits:
        design = replace(design, lost_bits=fixed.lost_bits)
    if design.result_bits >= _widest_sum(design, operand_bits) and not _rounds_subnormals(design, BFLOAT16 in operands):
        design = replace(design, result_bits=fixed.result_bits, result_rounding=fixed.result_rounding)
    return design


def _widest_sum(design: AccumulatorDesign, operand_bits: int) -> int:
    """The most fraction bits that a block's sum can have before it is rounded: the window's, and the carries."""
    if design.join == "separate":
        return design.fraction_bits + 1
    if design.join != "aligned":
        return design.fraction_bits + _EXTRA_SUM_BITS
    # In units of the window's top. Flooring can add one last place to each product, and c is at most 2.
    products = design.block * ((2 - 2.0**-operand_bits) ** 2 + 2.0**-design.fraction_bits)
    return design.fraction_bits + math.frexp(products + 2)[1] - 1


def _rounds_subnormals(design: AccumulatorDesign, has_tiny_products: bool) -> bool:
    """Whether a sum below 2^-126 can have bits past the last place of a subnormal result."""
    if design.subnormal_results == "flushed":
        return False
    # Without tiny products only a bias is that small, and only "separate" places its window by a subnormal's own top.
    if design.join == "separate":
        return has_tiny_products or design.result_bits < FLOAT32.fraction_bits
    return has_tiny_products and design.join == "aligned"
