"""The designs that a float accumulator may have."""

from dataclasses import dataclass, field, fields

from ascend_sim.base.errors import InvalidArgument, not_one_of

MAX_ACCUMULATOR_BLOCK = 128
UNCUT_JOINS = ("exact", "fma", "exact_block")
DESIGN_CHOICES: dict[str, tuple[str, ...] | range] = {
    "join": ("separate", "aligned", "after", "halves", "exact", "fma", "windowed", "exact_block"),
    "block": range(1, MAX_ACCUMULATOR_BLOCK + 1),
    "fraction_bits": range(13, 33),
    "lost_bits": ("trunc", "floor"),
    "result_bits": range(13, 24),
    "result_rounding": ("trunc", "rint"),
    "subnormal_operands": ("kept", "flushed"),
    "subnormal_results": ("flushed", "kept"),
}


@dataclass(frozen=True)
class AccumulatorDesign:
    """How the Cube adds exact products into a float32. The defaults are the 950-MX profile for 8-bit operands.

    Products go in rising k, `block` at a time. "Cut to F bits below e" means to a multiple of
    2^(e - fraction_bits), toward zero or toward -inf as `lost_bits` says. `join` says where c comes in:

    separate  The products are cut below the largest one's true leading bit and summed; the sum is cut below
              its own; then it and c are cut below the larger of the two and added (950-MX).
    aligned   c and the products are cut below the largest of c's exponent and the products' unnormalised
              exponents, and added. A zero result is +0 (NVIDIA).
    after     The products are cut below their largest unnormalised exponent and summed. c is floored to F bits
              below the larger of that exponent and its own, and added; the total is floored to F + 7 bits below
              its own. A product of 2^128 or more is an infinity (CDNA3, 16-bit).
    halves    As "after", but even and odd k are cut and summed apart and floored to F bits as they merge,
              products cannot overflow, and a c more than F + 1 binades down counts as 0 (CDNA3, fp8).
    exact     The exact sum of c and all products, rounded once. Zeros take their sign as in IEEE 754.
    fma       As "exact", for one product at a time. These two ignore block, fraction_bits and lost_bits.
    windowed  The products are cut below the largest one's true leading bit and summed. That sum and c are cut below
              the larger of that bit and c's, and added. A zero result is +0 (published runs on the Ascend 950).
    exact_block  The exact sum of c and a block's products, rounded once. A zero result is +0. It ignores
              fraction_bits and lost_bits.

    Each new c keeps `result_bits` fraction bits by `result_rounding`, and is infinite from 2^128. With
    `subnormal_results` "kept", those bits count from 2^-126 at the lowest; with "flushed", they count from
    the leading bit, and a result below 2^-126 then becomes a zero of its sign. Flushed operands (HiFloat8's
    denormals among them) become zeros of their sign before they are multiplied.
    """

    join: str = "separate"
    block: int = 32
    fraction_bits: int = 23
    lost_bits: str = "trunc"
    result_bits: int = 23
    result_rounding: str = "trunc"
    subnormal_operands: str = "kept"
    subnormal_results: str = "flushed"

    @property
    def kept_bits(self) -> int:
        """The fewest fraction bits that any of its cuts and roundings keeps."""
        return self.result_bits if self.join in UNCUT_JOINS else min(self.fraction_bits, self.result_bits)

    def __post_init__(self) -> None:
        for name, choices in DESIGN_CHOICES.items():
            value = getattr(self, name)
            if isinstance(choices, range):
                if type(value) is not int or value not in choices:
                    raise InvalidArgument(f"{name} is {value!r}; allowed: {choices[0]} to {choices[-1]}")
            elif value not in choices:
                raise not_one_of(name, value, choices)


def windowed(block: int, fraction_bits: int = 28) -> AccumulatorDesign:
    return AccumulatorDesign("windowed", block, fraction_bits, result_rounding="rint")


def exact_block(block: int) -> AccumulatorDesign:
    return AccumulatorDesign("exact_block", block, result_rounding="rint")


@dataclass(frozen=True)
class Accumulators:
    """One design for each family of float operands. Each is an open question named "accumulators.FAMILY"."""

    float8: AccumulatorDesign = AccumulatorDesign()
    hifloat8: AccumulatorDesign = AccumulatorDesign()
    float16: AccumulatorDesign = field(default=windowed(16))  # bfloat16 too
    float32: AccumulatorDesign = field(default=windowed(1))
    hf32: AccumulatorDesign = field(default=windowed(8))


FAMILIES = tuple(family.name for family in fields(Accumulators))
FEWEST_FRACTION_BITS = 13
# The default of release 0.1.0, which published runs refute for 16-bit operands.
FORMER_DEFAULTS = {"float16": AccumulatorDesign(block=16)}


def _nvidia(block: int, fraction_bits: int, result_bits: int = 23) -> AccumulatorDesign:
    return AccumulatorDesign("aligned", block, fraction_bits, result_bits=result_bits, subnormal_results="kept")


def _rounding_to_nearest(join: str, block: int = 32, fraction_bits: int = 23) -> AccumulatorDesign:
    return AccumulatorDesign(join, block, fraction_bits, result_rounding="rint", subnormal_results="kept")


# Other makers' matrix units as mmasim describes them, the two ideal ends, and the kin of the measured design.
KNOWN_DESIGNS = {
    "ada_fp8": _nvidia(16, 13, 13),
    "hopper_fp8": _nvidia(32, 13, 13),
    "blackwell_fp8": _nvidia(32, 25),
    "cdna3_fp8": _rounding_to_nearest("halves", 16, 24),
    "volta_fp16": _nvidia(4, 23),
    "ampere_fp16": _nvidia(8, 24),
    "hopper_fp16": _nvidia(16, 25),
    "cdna3_fp16": _rounding_to_nearest("after", 8, 24),
    "exact_sum": _rounding_to_nearest("exact"),
    "float32_fma_chain": _rounding_to_nearest("fma"),
    "windowed_blocks_of_16": windowed(16),
    "windowed_blocks_of_32": windowed(32),
    "windowed_23_bits": windowed(32, 23),
    "exact_blocks_of_16": exact_block(16),
    "exact_blocks_of_32": exact_block(32),
}
