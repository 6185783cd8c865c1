"""The open questions: rules of the silicon that no public source settles, each with its readings."""

from dataclasses import dataclass, field, fields
from typing import Any

from ascend_sim.base.errors import not_one_of
from ascend_sim.chips.designs import FAMILIES


@dataclass(frozen=True)
class Question:
    """One field of `Readings`. `readings` maps each answer to its meaning; the first is the default."""

    name: str
    label: str
    asks: str
    readings: dict[str, str]

    @property
    def default(self) -> str:
        return next(iter(self.readings))


def _question(label: str, asks: str, **readings: str) -> Any:
    return field(default=next(iter(readings)), metadata={"question": (label, asks, readings)})


# A NaN that an operation creates counts as a quiet NaN with no payload: of the value's sign where an
# infinity turns into float8_e4m3fn's NaN, otherwise positive. So does HiFloat8's NaN, which has no sign.
_NAN_CODES = {
    "all_ones": "positive, with every fraction bit set",
    "quiet": "positive, with only the top fraction bit set",
    "signed_quiet": "the input's sign, with only the top fraction bit set",
    "payload": "the input's sign and leading payload bits, with the top fraction bit set",
}
_QUOTIENTS = {
    "nearest": "the correctly rounded quotient",
    "toward_zero": "the quotient cut toward zero",
    "ulp_below": "the float32 next below the correctly rounded quotient in magnitude",
    "ulp_above": "the float32 next above the correctly rounded quotient in magnitude",
}
_SUBNORMALS = {"kept": "yes", "flushed": "no: a subnormal operand or rounded result becomes a zero of its sign"}
_FUSION = {"apart": "no: each rounds", "fused": "yes: the two round once"}
_LAST_CAST = {
    "inf": "no: overflow gives +-inf, and NaN stays",
    "saturates": "yes: a 16-bit output takes its largest finite value for overflow and inf, and +0 for NaN",
}


@dataclass(frozen=True)
class Readings:
    """One answer to each open question, apart from the float accumulator's design."""

    product_rounding: str = _question(
        "Q1a",
        "How is the product of accumulator and scale rounded before it is narrowed?",
        rint="to float32, nearest with ties to even",
        trunc="to float32, toward zero, so that it never overflows",
        exact="not at all; hybrid rounding, which needs float32 bits, takes those of rint",
    )
    int_to_float: str = _question(
        "Q1b",
        "How does an int32 accumulator become a float?",
        rint="to float32, nearest with ties to even",
        trunc="to float32, toward zero",
        exact="with all its bits",
    )
    deqf16_overflow: str = _question(
        "Q2",
        "What does int32 to float16 give past the range, when not saturating?",
        clamp="+-65504, for an infinite product too",
        inf="an infinity of the same sign",
    )
    f322bf16_overflow: str = _question(
        "Q2",
        "Can float32 to bfloat16 with no scale word give an infinity?",
        inf="yes",
        clamp="no: infinities and overflow give the largest finite value",
    )
    finite_overflow: str = _question(
        "Q3",
        "What does a finite product past float16 or bfloat16 give, when not saturating (DEQF16 apart)?",
        inf="+-inf",
        clamp="the largest finite value",
    )
    e4m3_overflow: str = _question(
        "Q4",
        "When does the Fixpipe judge overflow of float8_e4m3fn, when not saturating?",
        after_rounding="magnitudes up to 464 give 448",
        before_rounding="every magnitude above 448 gives NaN",
    )
    zero_product_sign: str = _question(
        "Q5",
        "Which sign has the product when the accumulator or the scale M1 is zero?",
        ieee="the product of the two signs",
        positive="always +0",
    )
    relu_negative: str = _question(
        "Q5",
        "What does ReLU make of a negative accumulator?",
        zero="+0",
        times_zero="its IEEE product with +0: -0, and NaN for -inf",
    )
    relu_nan: str = _question("Q5", "What does ReLU make of a NaN accumulator?", passes="NaN", zero="a product of +0")
    fixpipe_nan_code: str = _question("Q6", "Which NaN does the Fixpipe write (HiFloat8 has only one)?", **_NAN_CODES)
    byte_nan: str = _question(
        "Q6",
        "What does a NaN product give as int8 or uint8?",
        offset="the same as a product of zero: the clamped offset",
        zero="0",
    )
    hifloat8_saturation: str = _question(
        "Q7",
        "Does the Fixpipe's saturating mode clamp HiFloat8?",
        clamps="yes: infinities and overflow give +-32768",
        ignored="no: they give +-inf; NaN still gives 0",
    )
    float32_saturation: str = _question(
        "Q7",
        "Does the Fixpipe's saturating mode reach a float32 output?",
        ignored="no",
        clamps="yes: infinities and overflow give the largest finite value, and NaN gives +0",
    )
    shift_rounding: str = _question(
        "Q8",
        "How does a word with MCB set shift an int32 accumulator, on a chip that has the shift?",
        floor="arithmetically, by N + 1",
        half_up="by N + 1, after adding half of the last kept place",
        by_n="arithmetically, by N",
    )
    shift_narrowing: str = _question(
        "Q8",
        "How does the shifted accumulator become an int16?",
        clamp="it is clamped",
        wrap="its low 16 bits are kept",
    )
    special_scale: str = _question(
        "Q9",
        "What is a scale M1 whose exponent field is 0 or 255?",
        ieee="zero, subnormal, infinite or NaN, as in float32",
        hidden_bit="a normal number: (1 + fraction) x 2^(field - 127)",
    )
    float32_subnormals: str = _question(
        "Q10",
        "Does the Fixpipe keep magnitudes below 2^-126?",
        gradual="yes",
        flushed="no: such an accumulator, subnormal scale or exact product becomes a zero of its sign",
    )
    int32_overflow: str = _question(
        "Q11",
        "What happens when the int32 accumulator leaves its range?",
        clamp_each_block="it is clamped after each exact block of K0 products",
        clamp_at_end="the exact sum is clamped once",
        wrap="it wraps",
    )
    noquant_float32: str = _question(
        "NoQuant",
        "What does the float32 to float32 mode with no scale word do?",
        copy="it copies the bits that ReLU lets through, NaN payloads too",
        scale_of_one="it acts as the scaled mode with a scale of 1",
    )
    runtime_saturation: str = _question(
        "CTRL[48]",
        "In which mode does the runtime launch a matrix kernel?",
        off="Inf/NaN mode",
        on="saturating: a finished sum of +-inf becomes +-max and NaN +0, and the convolution's Fixpipe saturates",
    )
    accumulator_nan_code: str = _question(
        "Mmad", "Which NaN does the float32 accumulator hold?", all_ones="0x7FFFFFFF", quiet="0x7FC00000"
    )
    cast_nan_code: str = _question("Cast", "Which NaN does a cast to float16, bfloat16 or float32 write?", **_NAN_CODES)
    hybrid_overflow_band: str = _question(
        "Cast",
        "What does hybrid rounding give from 40960 up to 49152, when not saturating?",
        inf="always an infinity",
        threshold="32768 unless the hybrid threshold is reached",
    )
    float16_inward_overflow: str = _question(
        "Cast",
        "When does rounding toward zero to float16 give an infinity, when not saturating?",
        from_65536="for magnitudes of 65536 and more",
        never="for no finite input, as in IEEE 754",
        above_65504="for every magnitude above 65504",
    )
    integral_zero_sign: str = _question(
        "Cast",
        "Which zero does float32 to float32 give for a negative fraction that rounds to zero?",
        positive="+0",
        negative="-0",
    )
    global_only_saturation: str = _question(
        "Cast",
        "Does `saturate` reach float16 to bfloat16 and hifloat8 to float16, which only CTRL[48] sets?",
        applies="yes",
        ignored="no: infinities and NaN are kept",
    )
    divider: str = _question(
        "Div",
        "What is a quotient, unless the divisor is a power of two or the significands match?",
        **_QUOTIENTS,
    )
    divider_flush_sign: str = _question(
        "Div",
        "Which sign has a quotient whose numerator or result was flushed to zero?",
        kept="the product of the two signs",
        positive="always +0",
    )
    divider_flush_test: str = _question(
        "Div",
        "When does the divider judge that a quotient is below 2^-126?",
        before_rounding="on the exact quotient",
        after_rounding="on the quotient as IEEE 754 rounds it to float32",
    )
    scale_nan_code: str = _question(
        "Div",
        "Which NaN is the scale of a block that holds a NaN?",
        all_ones="0x7FFFFFFF",
        payload="the block's largest magnitude bits, widened to float32",
    )
    negative_offset_padding: str = _question(
        "Conv",
        "What do the head and tail planes hold when offset_x is below -1?",
        uniform="offset_x, as documented",
        odd_lanes_minus_one="offset_x in even lanes of a 32-channel block and -1 in odd ones, as in the kernel source",
    )
    merged_group_nan: str = _question(
        "Conv",
        "Does a NaN or an infinity in x spoil the other groups that are merged with its own?",
        spreads="yes: it meets their zero weights and gives NaN",
        contained="no: the other groups' lanes count as +0",
    )
    window_c: str = _question(
        "Mmad",
        "Does a windowed accumulator cut its running sum before it adds a block's sum?",
        cut="yes, to the same window",
        whole="no: only the block's sum is cut",
    )
    float32_split: str = _question(
        "Mmad",
        "Into which pieces is the significand of a float32 in A split, on a chip that splits it?",
        **{"8_8_8": "three of 8 bits", "12_12": "two of 12 bits", "13_11": "13 bits, then 11"},
    )
    float32_window: str = _question(
        "Mmad",
        "Whose leading bit places the window over the pieces of a split float32 product?",
        pieces="that of the largest product of two pieces",
        product="that of the whole product",
    )
    deq_scale_product: str = _question(
        "Cast",
        "How does a chip with one instruction for it multiply an int32 by deq_scale?",
        float32="the integer and the product are each rounded to float32",
        exact="the exact product is rounded once, to float16",
        float16_first="the integer over 2^17 is rounded to float16 first",
    )
    hf32_tie: str = _question(
        "Q12",
        'Where does hf32="round" take a tie?',
        away="away from zero",
        toward_zero="toward zero",
    )
    scalar_divider: str = _question(
        "sdiv",
        "What is a quotient of the scalar unit, unless the divisor is a power of two or the significands match?",
        **_QUOTIENTS,
    )
    scalar_subnormals: str = _question("Scalar", "Does the scalar unit's multiply keep subnormals?", **_SUBNORMALS)
    vector_subnormals: str = _question(
        "Vector",
        "Does the vector unit keep subnormals: in A2's multiply and add, and in the 950's multiply for MX scales?",
        **_SUBNORMALS,
    )
    vector_nan_code: str = _question(
        "Vector",
        "Which NaN does a quantizer, a dequantizer or a matmul's vector path write?",
        all_ones=_NAN_CODES["all_ones"],
        quiet=_NAN_CODES["quiet"],
    )
    multiply_add: str = _question("Quant", "In a quantizer, is a multiply fused with the add after it?", **_FUSION)
    quantizer_buffer: str = _question(
        "Quant",
        "By which buffer size does A2 choose among DynamicQuant's kernels?",
        reserved="196,352 bytes",
        whole="196,608 bytes",
    )
    overlooked_group: str = _question(
        "Quant",
        "Does A2's middle kernel leave 64 columns out of a row's maximum, from 16,448 columns on?",
        present="yes, as in the kernel source",
        absent="no",
    )
    short_scale: str = _question(
        "Quant",
        "Which scale does A2's symmetric kernel for short rows store?",
        product="amax times the float32 nearest to 1 / F",
        reciprocal="1 over the multiplier, as in the source before 2026-01-29",
    )
    quantizer_overflow: str = _question(
        "Quant",
        "What does a quantizer's integer output give past its range?",
        saturates="the nearer end of the range",
        wraps="the low bits of the rounded integer",
    )
    dequantizer_overflow: str = _question("Quant", "Does a dequantizer's last conversion saturate?", **_LAST_CAST)
    token_scale_order: str = _question(
        "M1",
        "In which order does A2 apply a per-token scale, when the call does not say?",
        by_rule="as the rule on the call's shape gives",
        opposite="in the other order",
    )
    matmul_multiply_add: str = _question(
        "M2", "On the 950, is a quantized matmul's multiply fused with the add after it?", **_FUSION
    )
    matmul_cast_overflow: str = _question(
        "M3", "Does the last conversion of a quantized matmul's vector path saturate?", **_LAST_CAST
    )
    split_k: str = _question(
        "M4",
        "Does the 950 split K over cores, for mx calls and for fp8 calls whose scales have length 1?",
        never="no",
        halves="yes, in two; the parts are added in float32",
    )
    float4_nan: str = _question(
        "MX", "Which zero does a NaN give as a 4-bit float?", positive="+0", signed="that of the NaN's sign"
    )
    mx_float4_blocks: str = _question(
        "MmadMx",
        "How do the blocks of 4-bit operands join the running sum?",
        singly="one block of 32 at a time",
        in_pairs="two blocks are summed first",
    )
    mx_overflow: str = _question(
        "MmadMx",
        "When does a sum of scaled blocks overflow?",
        lasts="as soon as the running sum reaches 2^128, and it stays infinite",
        judged_at_end="only if the finished sum does",
        block_too="as soon as the running sum or a scaled block reaches 2^128",
    )
    mx_opposite_signs: str = _question(
        "MmadMx",
        "How are a scaled block and the running sum cut before they are added?",
        toward_zero="toward zero",
        floor="toward -inf",
    )
    mx_bias: str = _question(
        "MmadMx", "Where does the bias join?", first="it starts the sum", last="it is added to the finished sum"
    )
    mx_carry: str = _question(
        "MmadMx",
        "What becomes of the bit that a carry pushes out of the running sum?",
        cut="it is cut off",
        rounded="the sum is rounded to nearest, as in a windowed design of 23 bits",
    )

    def __post_init__(self) -> None:
        for name, question in QUESTIONS.items():
            answer = getattr(self, name)
            if not isinstance(answer, str) or answer not in question.readings:
                raise not_one_of(name, answer, question.readings)


QUESTIONS = {f.name: Question(f.name, *f.metadata["question"]) for f in fields(Readings)}
NAN_QUESTIONS = tuple(name for name in QUESTIONS if name.endswith("_nan_code"))
ACCUMULATOR_QUESTIONS = tuple(f"accumulators.{family}" for family in FAMILIES)
QUESTION_NAMES = (*QUESTIONS, *ACCUMULATOR_QUESTIONS)
