"""Which accumulator designs give the same bits for every input. Designs that no rule here joins count as different."""

import math
from dataclasses import replace

from ascend_sim.chips.chip import ACCUMULATOR_FAMILY
from ascend_sim.chips.designs import AccumulatorDesign
from ascend_sim.numbers.formats import BFLOAT16, FLOAT32, HIFLOAT8, Format

IGNORED_FIELDS = {
    "exact": ("block", "fraction_bits", "lost_bits"),
    "fma": ("block", "fraction_bits", "lost_bits"),
    "exact_block": ("fraction_bits", "lost_bits"),
}

_EXTRA_SUM_BITS = 7  # of "after" and "halves"


def fraction_bits_of(fmt: Format) -> int:
    """At most."""
    return 3 if fmt == HIFLOAT8 else fmt.fraction_bits


def on_ordinary_data(design: AccumulatorDesign, family: str, cuts_c: bool = False) -> AccumulatorDesign:
    """As `canonical`, for sums that meet no subnormal and no -0."""
    design = replace(design, subnormal_operands="kept", subnormal_results="flushed")
    return canonical(replace(design, join="exact_block", block=1) if design.join == "fma" else design, family, cuts_c)


def canonical(design: AccumulatorDesign, family: str, cuts_c: bool = False) -> AccumulatorDesign:
    """The design with a fixed value in each field that cannot change a result for this family's operands.

    `cuts_c` says that `window_c` is known to be "cut". Otherwise a windowed sum may have any number of bits.
    """
    fixed = AccumulatorDesign()
    if design.join in IGNORED_FIELDS:
        return replace(design, **{name: getattr(fixed, name) for name in IGNORED_FIELDS[design.join]})
    if design.join == "windowed" and not cuts_c:
        return design
    operands = [fmt for fmt, its_family in ACCUMULATOR_FAMILY.items() if its_family == family]
    operand_bits = max(map(fraction_bits_of, operands))
    # A product that has a window to itself, and fits it, loses no bit. These joins floor everything else.
    if design.block <= {"after": 1, "halves": 2}.get(design.join, 0) and design.fraction_bits >= 2 * operand_bits:
        design = replace(design, lost_bits=fixed.lost_bits)
    has_tiny_products = BFLOAT16 in operands or operand_bits == FLOAT32.fraction_bits
    if design.result_bits >= _widest_sum(design, operand_bits) and not _rounds_subnormals(design, has_tiny_products):
        design = replace(design, result_bits=fixed.result_bits, result_rounding=fixed.result_rounding)
    return design


def _widest_sum(design: AccumulatorDesign, operand_bits: int) -> int:
    """The most fraction bits that a block's sum can have before it is rounded: the window's, and the carries."""
    if design.join == "separate":
        return design.fraction_bits + 1
    if design.join == "windowed":
        # A product is under twice the window's top, and so is c. Split into pieces, it is a little more.
        per_product = 3 if operand_bits == FLOAT32.fraction_bits else 2
        return design.fraction_bits + math.frexp(design.block * per_product + 2)[1] - 1
    if design.join != "aligned":
        return design.fraction_bits + _EXTRA_SUM_BITS
    # In units of the window's top. Flooring can add one last place to each product, and c is at most 2.
    products = design.block * ((2 - 2.0**-operand_bits) ** 2 + 2.0**-design.fraction_bits)
    return design.fraction_bits + math.frexp(products + 2)[1] - 1


def _rounds_subnormals(design: AccumulatorDesign, has_tiny_products: bool) -> bool:
    """Whether a sum below 2^-126 can have bits past the last place of a subnormal result."""
    if design.subnormal_results == "flushed":
        return False
    # Without tiny products only a bias is that small, and only these place a window by a subnormal's own top.
    if design.join in ("separate", "windowed"):
        return has_tiny_products or design.result_bits < FLOAT32.fraction_bits
    return has_tiny_products and design.join == "aligned"
