"""The open questions: rules of the silicon that no public source settles, each with its readings."""

from dataclasses import dataclass, field, fields
from typing import Any

from ascend_sim.errors import InvalidArgument, not_one_of


@dataclass(frozen=True)
class Question:
    """One field of `Readings`. `readings` maps each answer to its meaning; the first is the default."""

    name: str
    label: str
    operators: tuple[str, ...]
    asks: str
    readings: dict[str, str]

    @property
    def default(self) -> str:
        return next(iter(self.readings))


def _question(label: str, operators: tuple[str, ...], asks: str, **readings: str) -> Any:
    return field(default=next(iter(readings)), metadata={"question": (label, operators, asks, readings)})


_CAST = ("cast",)
_FIXPIPE = ("fixpipe",)
_DEQUANT = ("fixpipe", "quant_conv3d")
_CUBE = ("mmad", "quant_conv3d")
_CONV = ("quant_conv3d",)
_BLOCK_QUANT = ("dynamic_block_quant",)

# A NaN that an operation creates counts as a quiet NaN with no payload: of the value's sign where an
# infinity turns into float8_e4m3fn's NaN, otherwise positive. So does HiFloat8's NaN, which has no sign.
_NAN_CODES = {
    "all_ones": "positive, with every fraction bit set",
    "quiet": "positive, with only the top fraction bit set",
    "signed_quiet": "the input's sign, with only the top fraction bit set",
    "payload": "the input's sign and leading payload bits, with the top fraction bit set",
}


@dataclass(frozen=True)
class Readings:
    """One answer to each open question, apart from the float accumulator's design."""

    product_rounding: str = _question(
        "Q1a",
        _DEQUANT,
        "How is the product of accumulator and scale rounded before it is narrowed?",
        rint="to float32, nearest with ties to even",
        trunc="to float32, toward zero, so that it never overflows",
        exact="not at all; hybrid rounding, which needs float32 bits, takes those of rint",
    )
    int_to_float: str = _question(
        "Q1b",
        _DEQUANT,
        "How does an int32 accumulator become a float?",
        rint="to float32, nearest with ties to even",
        trunc="to float32, toward zero",
        exact="with all its bits",
    )
    deqf16_overflow: str = _question(
        "Q2",
        _DEQUANT,
        "What does int32 to float16 give past the range, when not saturating?",
        clamp="+-65504, for an infinite product too",
        inf="+-inf",
    )
    f322bf16_overflow: str = _question(
        "Q2",
        _FIXPIPE,
        "Can float32 to bfloat16 with no scale word give an infinity?",
        inf="yes",
        clamp="no: infinities and overflow give the largest finite value",
    )
    finite_overflow: str = _question(
        "Q3",
        _DEQUANT,
        "What does a finite product past float16 or bfloat16 give, when not saturating (DEQF16 apart)?",
        inf="+-inf",
        clamp="the largest finite value",
    )
    e4m3_overflow: str = _question(
        "Q4",
        _DEQUANT,
        "When does the Fixpipe judge overflow of float8_e4m3fn, when not saturating?",
        after_rounding="magnitudes up to 464 give 448",
        before_rounding="every magnitude above 448 gives NaN",
    )
    zero_product_sign: str = _question(
        "Q5",
        _DEQUANT,
        "Which sign has the product when the accumulator or the scale M1 is zero?",
        ieee="the product of the two signs",
        positive="always +0",
    )
    relu_negative: str = _question(
        "Q5",
        _FIXPIPE,
        "What does ReLU make of a negative accumulator?",
        zero="+0",
        times_zero="its IEEE product with +0: -0, and NaN for -inf",
    )
    relu_nan: str = _question(
        "Q5",
        _FIXPIPE,
        "What does ReLU make of a NaN accumulator?",
        passes="NaN",
        zero="a product of +0",
    )
    fixpipe_nan_code: str = _question(
        "Q6", _DEQUANT, "Which NaN does the Fixpipe write (HiFloat8 has only one)?", **_NAN_CODES
    )
    byte_nan: str = _question(
        "Q6",
        _FIXPIPE,
        "What does a NaN product give as int8 or uint8?",
        offset="the same as a product of zero: the clamped offset",
        zero="0",
    )
    hifloat8_saturation: str = _question(
        "Q7",
        _DEQUANT,
        "Does the Fixpipe's saturating mode clamp HiFloat8?",
        clamps="yes: infinities and overflow give +-32768",
        ignored="no: they give +-inf; NaN still gives 0",
    )
    float32_saturation: str = _question(
        "Q7",
        _DEQUANT,
        "Does the Fixpipe's saturating mode reach a float32 output?",
        ignored="no",
        clamps="yes: infinities and overflow give the largest finite value, and NaN gives +0",
    )
    shift_rounding: str = _question(
        "Q8",
        _FIXPIPE,
        "How does a word with MCB set shift an int32 accumulator, on a chip that has the shift?",
        floor="arithmetically, by N + 1",
        half_up="by N + 1, after adding half of the last kept place",
        by_n="arithmetically, by N",
    )
    shift_narrowing: str = _question(
        "Q8",
        _FIXPIPE,
        "How does the shifted accumulator become an int16?",
        clamp="it is clamped",
        wrap="its low 16 bits are kept",
    )
    special_scale: str = _question(
        "Q9",
        _DEQUANT,
        "What is a scale M1 whose exponent field is 0 or 255?",
        ieee="zero, subnormal, infinite or NaN, as in float32",
        hidden_bit="a normal number: (1 + fraction) x 2^(field - 127)",
    )
    float32_subnormals: str = _question(
        "Q10",
        _DEQUANT,
        "Does the Fixpipe keep magnitudes below 2^-126?",
        gradual="yes",
        flushed="no: such an accumulator, subnormal scale or exact product becomes a zero of its sign",
    )
    int32_overflow: str = _question(
        "Q11",
        _CUBE,
        "What happens when the int32 accumulator leaves its range?",
        clamp_each_block="it is clamped after each exact block of K0 products",
        clamp_at_end="the exact sum is clamped once",
        wrap="it wraps",
    )
    noquant_float32: str = _question(
        "NoQuant",
        _FIXPIPE,
        "What does the float32 to float32 mode with no scale word do?",
        copy="it copies the bits that ReLU lets through, NaN payloads too",
        scale_of_one="it acts as the scaled mode with a scale of 1",
    )
    runtime_saturation: str = _question(
        "CTRL[48]",
        _CUBE,
        "In which mode does the runtime launch a matrix kernel?",
        off="Inf/NaN mode",
        on="saturating: a finished sum of +-inf becomes +-max and NaN +0, and the convolution's Fixpipe saturates",
    )
    accumulator_nan_code: str = _question(
        "Mmad",
        _CUBE,
        "Which NaN does the float32 accumulator hold?",
        all_ones="0x7FFFFFFF",
        quiet="0x7FC00000",
    )
    cast_nan_code: str = _question(
        "Cast", _CAST, "Which NaN does a cast to float16, bfloat16 or float32 write?", **_NAN_CODES
    )
    hybrid_overflow_band: str = _question(
        "Cast",
        ("cast", "fixpipe"),
        "What does hybrid rounding give from 40960 up to 49152, when not saturating?",
        inf="always an infinity",
        threshold="32768 unless the hybrid threshold is reached",
    )
    float16_inward_overflow: str = _question(
        "Cast",
        _CAST,
        "When does rounding toward zero to float16 give an infinity, when not saturating?",
        from_65536="for magnitudes of 65536 and more",
        never="for no finite input, as in IEEE 754",
        above_65504="for every magnitude above 65504",
    )
    integral_zero_sign: str = _question(
        "Cast",
        _CAST,
        "Which zero does float32 to float32 give for a negative fraction that rounds to zero?",
        positive="+0",
        negative="-0",
    )
    global_only_saturation: str = _question(
        "Cast",
        _CAST,
        "Does `saturate` reach float16 to bfloat16 and hifloat8 to float16, which only CTRL[48] sets?",
        applies="yes",
        ignored="no: infinities and NaN are kept",
    )
    divider: str = _question(
        "Div",
        _BLOCK_QUANT,
        "What is a quotient, unless the divisor is a power of two or the significands match?",
        nearest="the correctly rounded quotient",
        toward_zero="the quotient cut toward zero",
        ulp_below="the float32 next below the correctly rounded quotient in magnitude",
        ulp_above="the float32 next above the correctly rounded quotient in magnitude",
    )
    divider_flush_sign: str = _question(
        "Div",
        _BLOCK_QUANT,
        "Which sign has a quotient whose numerator or result was flushed to zero?",
        kept="the product of the two signs",
        positive="always +0",
    )
    divider_flush_test: str = _question(
        "Div",
        _BLOCK_QUANT,
        "When does the divider judge that a quotient is below 2^-126?",
        before_rounding="on the exact quotient",
        after_rounding="on the quotient as IEEE 754 rounds it to float32",
    )
    scale_nan_code: str = _question(
        "Div",
        _BLOCK_QUANT,
        "Which NaN is the scale of a block that holds a NaN?",
        all_ones="0x7FFFFFFF",
        payload="the block's largest magnitude bits, widened to float32",
    )
    negative_offset_padding: str = _question(
        "Conv",
        _CONV,
        "What do the head and tail planes hold when offset_x is below -1?",
        uniform="offset_x, as documented",
        odd_lanes_minus_one="offset_x in even lanes of a 32-channel block and -1 in odd ones, as in the kernel source",
    )
    merged_group_nan: str = _question(
        "Conv",
        _CONV,
        "Does a NaN or an infinity in x spoil the other groups that are merged with its own?",
        spreads="yes: it meets their zero weights and gives NaN",
        contained="no: the other groups' lanes count as +0",
    )

    def __post_init__(self) -> None:
        for name, question in QUESTIONS.items():
            answer = getattr(self, name)
            if not isinstance(answer, str) or answer not in question.readings:
                raise not_one_of(name, answer, question.readings)


QUESTIONS = {f.name: Question(f.name, *f.metadata["question"]) for f in fields(Readings)}

MAX_ACCUMULATOR_BLOCK = 128

DESIGN_CHOICES: dict[str, tuple[str, ...] | range] = {
    "join": ("separate", "aligned", "after", "halves", "exact", "fma"),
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

    def __post_init__(self) -> None:
        for name, choices in DESIGN_CHOICES.items():
            value = getattr(self, name)
            if isinstance(choices, range):
                if type(value) is not int or value not in choices:
                    raise InvalidArgument(f"{name} is {value!r}; allowed: {choices[0]} to {choices[-1]}")
            elif value not in choices:
                raise not_one_of(name, value, choices)


@dataclass(frozen=True)
class Accumulators:
    """One design for each family of float operands. Each is an open question named "accumulators.FAMILY"."""

    float8: AccumulatorDesign = AccumulatorDesign()
    hifloat8: AccumulatorDesign = AccumulatorDesign()
    float16: AccumulatorDesign = AccumulatorDesign(block=16)  # bfloat16 too


def _nvidia(block: int, fraction_bits: int, result_bits: int = 23) -> AccumulatorDesign:
    return AccumulatorDesign("aligned", block, fraction_bits, result_bits=result_bits, subnormal_results="kept")


def _rounding_to_nearest(join: str, block: int = 32, fraction_bits: int = 23) -> AccumulatorDesign:
    return AccumulatorDesign(join, block, fraction_bits, result_rounding="rint", subnormal_results="kept")


# Other makers' matrix units as mmasim describes them, and the two ideal ends.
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
}

ACCUMULATOR_QUESTIONS = tuple(f"accumulators.{f.name}" for f in fields(Accumulators))
QUESTION_NAMES = (*QUESTIONS, *ACCUMULATOR_QUESTIONS)
