/* ascend-sim: a bit-exact C99 model of the Ascend NPU's quantization numerics. This project ran nothing on silicon,
 * but it reproduces published device results bit for bit.
 *
 * To use it, build with the flags that `ascend-sim dpi --cflags --libs` prints. Or compile every .c file under src/,
 * as C or as C++, with this folder on the include path. That needs no library but libc and no special flags. The
 * host cannot decide a bit: the general code works in integers, and a kernel uses host floats only where the result is
 * exact, or under a control register that it sets itself. The caller's floating-point modes and flags are kept.
 *
 * What holds for every function:
 * - Values are unsigned codes, never host floats. Arrays are contiguous and row-major, in host byte order, with one
 *   code per element. A 4-bit code takes the low nibble of a byte; the other is ignored, and written as 0.
 *   A code passed by value sits in the low bits of its argument, and the bits above it are ignored.
 * - The caller owns every buffer. A `void *` buffer may be unaligned, and may be NULL if it has no elements.
 *   Outputs must not overlap inputs.
 * - The result is a status. Outputs are untouched on an error, except as ASIM_UNDEFINED_* describes.
 * - There is no global state, so any number of threads may call at once. Nothing prints or exits.
 * - Structs hold 32-bit integers only, so a DPI-C caller can pass an array of `int` in their place.
 * - A request that no chip could serve is refused. The types and sizes that one particular chip accepts are not
 *   checked here: the Python package does that.
 */
#ifndef ASCEND_SIM_H
#define ASCEND_SIM_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The library is built with hidden symbols, and exports only these. */
#ifdef __GNUC__
#pragma GCC visibility push(default)
#endif

/* BEGIN DECLARATIONS: the Python binding reads this part, so it holds no preprocessor lines.
 * So does glue.py, which writes the DPI-C package from it. The comments that start with "dpi" are for that script. */

/* ---- Statuses, types and round modes ---- */

typedef int32_t asim_status;
/* dpi: name status */
enum {
    ASIM_OK,
    ASIM_NULL_POINTER,
    ASIM_BAD_CHIP,
    ASIM_BAD_DTYPE,
    ASIM_BAD_MODE,
    ASIM_BAD_SIZE,
    ASIM_BAD_VALUE,
    ASIM_OUT_OF_MEMORY,
    /* The SHLO or nGraph source has undefined behaviour on an element. The elements before it have been written. */
    ASIM_UNDEFINED_NAN,
    ASIM_UNDEFINED_RANGE,
    ASIM_UNDEFINED_OVERFLOW,
    ASIM_BAD_KERNEL
};

/* What a status means, in static storage. Never NULL. */
/* dpi: none */
const char *asim_status_text(asim_status status);

/* The numbers of ge::DataType and aclDataType. */
/* dpi: name dtype */
enum {
    ASIM_FLOAT32 = 0, ASIM_FLOAT16 = 1, ASIM_INT8 = 2, ASIM_INT32 = 3, ASIM_UINT8 = 4, ASIM_INT16 = 6,
    ASIM_UINT16 = 7, ASIM_UINT32 = 8, ASIM_INT64 = 9, ASIM_FLOAT64 = 11, ASIM_BFLOAT16 = 27, ASIM_INT4 = 29,
    ASIM_HIFLOAT8 = 34, ASIM_FLOAT8_E5M2 = 35, ASIM_FLOAT8_E4M3FN = 36, ASIM_FLOAT8_E8M0FNU = 37,
    ASIM_FLOAT4_E2M1FN = 40, ASIM_FLOAT4_E1M2 = 41
};

/* The numbers of the vendor's RoundMode. */
/* dpi: name round_mode */
enum {
    ASIM_RINT = 1, /* nearest, ties to even */
    ASIM_FLOOR,
    ASIM_CEIL,
    ASIM_ROUND,    /* nearest, ties away from zero */
    ASIM_TRUNC,
    ASIM_ODD,      /* toward zero, then the last bit is set if anything was lost */
    ASIM_HYBRID    /* HiFloat8's: outside [2^-3, 16) the threshold comes from the input's own low bits */
};

/* ---- The chip profile ---- */

/* An open question is a rule of the silicon that no public source settles. The field QUESTION of asim_readings
 * holds one of the constants ASIM_<QUESTION>_*. The first, 0, is the default: an assumption like the others. */

/* Fixpipe: how the product is rounded to float32, and how an int32 accumulator becomes a float. */
enum { ASIM_PRODUCT_ROUNDING_RINT, ASIM_PRODUCT_ROUNDING_TRUNC, ASIM_PRODUCT_ROUNDING_EXACT };
enum { ASIM_INT_TO_FLOAT_RINT, ASIM_INT_TO_FLOAT_TRUNC, ASIM_INT_TO_FLOAT_EXACT };
/* Fixpipe, not saturating: overflow of DEQF16, of F322BF16, of a finite product to 16 bits, and of e4m3. */
enum { ASIM_DEQF16_OVERFLOW_CLAMP, ASIM_DEQF16_OVERFLOW_INF };
enum { ASIM_F322BF16_OVERFLOW_INF, ASIM_F322BF16_OVERFLOW_CLAMP };
enum { ASIM_FINITE_OVERFLOW_INF, ASIM_FINITE_OVERFLOW_CLAMP };
enum { ASIM_E4M3_OVERFLOW_AFTER_ROUNDING, ASIM_E4M3_OVERFLOW_BEFORE_ROUNDING };
/* Fixpipe: the sign of a product with a zero factor; what ReLU makes of a negative accumulator and of NaN. */
enum { ASIM_ZERO_PRODUCT_SIGN_IEEE, ASIM_ZERO_PRODUCT_SIGN_POSITIVE };
enum { ASIM_RELU_NEGATIVE_ZERO, ASIM_RELU_NEGATIVE_TIMES_ZERO };
enum { ASIM_RELU_NAN_PASSES, ASIM_RELU_NAN_ZERO };
/* Fixpipe: a NaN product as a float and as a byte. */
enum {
    ASIM_FIXPIPE_NAN_CODE_ALL_ONES, ASIM_FIXPIPE_NAN_CODE_QUIET, ASIM_FIXPIPE_NAN_CODE_SIGNED_QUIET,
    ASIM_FIXPIPE_NAN_CODE_PAYLOAD
};
enum { ASIM_BYTE_NAN_OFFSET, ASIM_BYTE_NAN_ZERO };
/* Fixpipe: whether the saturating mode reaches HiFloat8 and float32. */
enum { ASIM_HIFLOAT8_SATURATION_CLAMPS, ASIM_HIFLOAT8_SATURATION_IGNORED };
enum { ASIM_FLOAT32_SATURATION_IGNORED, ASIM_FLOAT32_SATURATION_CLAMPS };
/* Fixpipe: how a word with MCB set shifts an int32 accumulator, and how the result becomes an int16. */
enum { ASIM_SHIFT_ROUNDING_FLOOR, ASIM_SHIFT_ROUNDING_HALF_UP, ASIM_SHIFT_ROUNDING_BY_N };
enum { ASIM_SHIFT_NARROWING_CLAMP, ASIM_SHIFT_NARROWING_WRAP };
/* Fixpipe: a scale whose exponent field is 0 or 255; magnitudes below 2^-126. */
enum { ASIM_SPECIAL_SCALE_IEEE, ASIM_SPECIAL_SCALE_HIDDEN_BIT };
enum { ASIM_FLOAT32_SUBNORMALS_GRADUAL, ASIM_FLOAT32_SUBNORMALS_FLUSHED };
/* Cube: an int32 sum that leaves its range. */
enum { ASIM_INT32_OVERFLOW_CLAMP_EACH_BLOCK, ASIM_INT32_OVERFLOW_CLAMP_AT_END, ASIM_INT32_OVERFLOW_WRAP };
/* Fixpipe: float32 to float32 with no scale word. */
enum { ASIM_NOQUANT_FLOAT32_COPY, ASIM_NOQUANT_FLOAT32_SCALE_OF_ONE };
/* Cube: whether the runtime launches a matrix kernel in saturating mode; the accumulator's NaN. */
enum { ASIM_RUNTIME_SATURATION_OFF, ASIM_RUNTIME_SATURATION_ON };
enum { ASIM_ACCUMULATOR_NAN_CODE_ALL_ONES, ASIM_ACCUMULATOR_NAN_CODE_QUIET };
/* Cast: the NaN of float16, bfloat16 and float32. */
enum {
    ASIM_CAST_NAN_CODE_ALL_ONES, ASIM_CAST_NAN_CODE_QUIET, ASIM_CAST_NAN_CODE_SIGNED_QUIET, ASIM_CAST_NAN_CODE_PAYLOAD
};
/* Cast and Fixpipe: hybrid rounding from 40960 up to 49152. */
enum { ASIM_HYBRID_OVERFLOW_BAND_INF, ASIM_HYBRID_OVERFLOW_BAND_THRESHOLD };
/* Cast: when rounding toward zero to float16 gives an infinity. */
enum {
    ASIM_FLOAT16_INWARD_OVERFLOW_FROM_65536, ASIM_FLOAT16_INWARD_OVERFLOW_NEVER,
    ASIM_FLOAT16_INWARD_OVERFLOW_ABOVE_65504
};
/* Cast: the zero that float32 to float32 makes of a negative fraction; whether `saturate` reaches float16 to
 * bfloat16 and hifloat8 to float16. */
enum { ASIM_INTEGRAL_ZERO_SIGN_POSITIVE, ASIM_INTEGRAL_ZERO_SIGN_NEGATIVE };
enum { ASIM_GLOBAL_ONLY_SATURATION_APPLIES, ASIM_GLOBAL_ONLY_SATURATION_IGNORED };
/* Divider: its quotient, the sign after a flush, and when it tests for one; the scale of a block that holds a NaN. */
enum { ASIM_DIVIDER_NEAREST, ASIM_DIVIDER_TOWARD_ZERO, ASIM_DIVIDER_ULP_BELOW, ASIM_DIVIDER_ULP_ABOVE };
enum { ASIM_DIVIDER_FLUSH_SIGN_KEPT, ASIM_DIVIDER_FLUSH_SIGN_POSITIVE };
enum { ASIM_DIVIDER_FLUSH_TEST_BEFORE_ROUNDING, ASIM_DIVIDER_FLUSH_TEST_AFTER_ROUNDING };
enum { ASIM_SCALE_NAN_CODE_ALL_ONES, ASIM_SCALE_NAN_CODE_PAYLOAD };
/* Convolution: head and tail planes when offset_x is below -1; whether inf and NaN reach other merged groups. */
enum { ASIM_NEGATIVE_OFFSET_PADDING_UNIFORM, ASIM_NEGATIVE_OFFSET_PADDING_ODD_LANES_MINUS_ONE };
enum { ASIM_MERGED_GROUP_NAN_SPREADS, ASIM_MERGED_GROUP_NAN_CONTAINED };

typedef struct {
    int32_t product_rounding, int_to_float;
    int32_t deqf16_overflow, f322bf16_overflow, finite_overflow, e4m3_overflow;
    int32_t zero_product_sign, relu_negative, relu_nan;
    int32_t fixpipe_nan_code, byte_nan;
    int32_t hifloat8_saturation, float32_saturation;
    int32_t shift_rounding, shift_narrowing;
    int32_t special_scale, float32_subnormals;
    int32_t int32_overflow, noquant_float32, runtime_saturation, accumulator_nan_code;
    int32_t cast_nan_code, hybrid_overflow_band, float16_inward_overflow, integral_zero_sign, global_only_saturation;
    int32_t divider, divider_flush_sign, divider_flush_test, scale_nan_code;
    int32_t negative_offset_padding, merged_group_nan;
} asim_readings;

/* Where the running sum c meets a block's products. */
enum {
    ASIM_JOIN_SEPARATE, /* the products are summed below the largest one's leading bit, then added to c (950-MX) */
    ASIM_JOIN_ALIGNED,  /* c is aligned with the products (NVIDIA) */
    ASIM_JOIN_AFTER,    /* c is added to the products' sum, and the total keeps 7 more bits (CDNA3, 16-bit) */
    ASIM_JOIN_HALVES,   /* likewise, with even and odd k summed apart (CDNA3, fp8) */
    ASIM_JOIN_EXACT,    /* the exact sum of everything, rounded once */
    ASIM_JOIN_FMA,      /* one fused multiply-add for each product */
    /* As SEPARATE, but the products' sum is not cut to a window of its own: it meets c below the larger of c's leading
     * bit and the largest product's. Published runs on the Ascend 950 show this. */
    ASIM_JOIN_WINDOWED,
    ASIM_JOIN_EXACT_BLOCK /* the exact sum of c and a block, rounded once; fraction_bits and lost_bits are ignored */
};
enum { ASIM_LOST_BITS_TRUNC, ASIM_LOST_BITS_FLOOR };
enum { ASIM_RESULT_ROUNDING_TRUNC, ASIM_RESULT_ROUNDING_RINT };
enum { ASIM_SUBNORMAL_OPERANDS_KEPT, ASIM_SUBNORMAL_OPERANDS_FLUSHED };
enum { ASIM_SUBNORMAL_RESULTS_FLUSHED, ASIM_SUBNORMAL_RESULTS_KEPT };

/* How the Cube adds exact products into a float32. A field of 0 means what is said beside it, or its first constant.
 * That need not be a built-in chip's design. */
typedef struct {
    int32_t join;
    int32_t block;         /* products added at a time, 1 to 128; 0 means 32, or 16 for 16-bit operands */
    int32_t fraction_bits; /* kept below the largest term, 13 to 32; 0 means 23 */
    int32_t lost_bits;
    int32_t result_bits;   /* fraction bits of each new c, 13 to 23; 0 means 23 */
    int32_t result_rounding, subnormal_operands, subnormal_results;
} asim_accumulator_design;

typedef struct {
    asim_accumulator_design float8, hifloat8;
    asim_accumulator_design float16; /* bfloat16 too */
} asim_accumulators;

/* The chips that multiply by a reciprocal also keep subnormals in their divider; the others flush them. */
enum { ASIM_BLOCK_QUANT_METHOD_DIVIDE, ASIM_BLOCK_QUANT_METHOD_RECIPROCAL };

/* This struct and those in it are frozen, since users have stored constants that list every field. */
typedef struct {
    int32_t fixpipe_shift;        /* 1 if bits 36:32 of the scale word act, else 0 */
    int32_t block_quant_method;
    int32_t unified_buffer_bytes; /* decides whether a convolution's groups are merged */
    asim_readings readings;
    asim_accumulators accumulators;
} asim_chip;

/* float32 operands of a windowed design: multiplied piece by piece, or whole. */
enum { ASIM_FLOAT32_OPERANDS_SPLIT, ASIM_FLOAT32_OPERANDS_WHOLE };
/* asim_cast_deq: through float32, as the 950's library does, or by A2/A3's instruction, which always clamps. */
enum { ASIM_DEQ_SCALE_METHOD_TWO_CASTS, ASIM_DEQ_SCALE_METHOD_INSTRUCTION };
/* Every windowed design: whether c is cut to the window before a block's sum is added to it. */
enum { ASIM_WINDOW_C_CUT, ASIM_WINDOW_C_WHOLE };
/* Split operands: the bits in each piece of a, high piece first (b is always 8_8_8); and whether the window hangs from
 * the largest product of two pieces or of two whole operands. */
enum { ASIM_FLOAT32_SPLIT_8_8_8, ASIM_FLOAT32_SPLIT_12_12, ASIM_FLOAT32_SPLIT_13_11 };
enum { ASIM_FLOAT32_WINDOW_PIECES, ASIM_FLOAT32_WINDOW_PRODUCT };
/* That instruction's product: rounded to float32, as x is; exact; or exact, once x / 2^17 is rounded to float16. */
enum { ASIM_DEQ_SCALE_PRODUCT_FLOAT32, ASIM_DEQ_SCALE_PRODUCT_EXACT, ASIM_DEQ_SCALE_PRODUCT_FLOAT16_FIRST };
/* Where HF32's ASIM_ROUND takes a tie. */
enum { ASIM_HF32_TIE_AWAY, ASIM_HF32_TIE_TOWARD_ZERO };
/* Whose quantizers and quantized matmuls the chip runs: the 950's, which alone have MX, or Atlas A2/A3's. */
enum { ASIM_KERNEL_FAMILY_ARCH35, ASIM_KERNEL_FAMILY_A2 };
/* Their open questions, which docs/evidence.md explains. */
enum {
    ASIM_SCALAR_DIVIDER_NEAREST,
    ASIM_SCALAR_DIVIDER_TOWARD_ZERO,
    ASIM_SCALAR_DIVIDER_ULP_BELOW,
    ASIM_SCALAR_DIVIDER_ULP_ABOVE
};
enum { ASIM_SCALAR_SUBNORMALS_KEPT, ASIM_SCALAR_SUBNORMALS_FLUSHED };
enum { ASIM_VECTOR_SUBNORMALS_KEPT, ASIM_VECTOR_SUBNORMALS_FLUSHED };
enum { ASIM_VECTOR_NAN_CODE_ALL_ONES, ASIM_VECTOR_NAN_CODE_QUIET };
enum { ASIM_MULTIPLY_ADD_APART, ASIM_MULTIPLY_ADD_FUSED };
enum { ASIM_QUANTIZER_BUFFER_RESERVED, ASIM_QUANTIZER_BUFFER_WHOLE };
enum { ASIM_OVERLOOKED_GROUP_PRESENT, ASIM_OVERLOOKED_GROUP_ABSENT };
enum { ASIM_SHORT_SCALE_PRODUCT, ASIM_SHORT_SCALE_RECIPROCAL };
enum { ASIM_QUANTIZER_OVERFLOW_SATURATES, ASIM_QUANTIZER_OVERFLOW_WRAPS };
enum { ASIM_DEQUANTIZER_OVERFLOW_INF, ASIM_DEQUANTIZER_OVERFLOW_SATURATES };
enum { ASIM_TOKEN_SCALE_ORDER_BY_RULE, ASIM_TOKEN_SCALE_ORDER_OPPOSITE };
enum { ASIM_MATMUL_MULTIPLY_ADD_APART, ASIM_MATMUL_MULTIPLY_ADD_FUSED };
enum { ASIM_MATMUL_CAST_OVERFLOW_INF, ASIM_MATMUL_CAST_OVERFLOW_SATURATES };
enum { ASIM_SPLIT_K_NEVER, ASIM_SPLIT_K_HALVES };
enum { ASIM_FLOAT4_NAN_POSITIVE, ASIM_FLOAT4_NAN_SIGNED };
enum { ASIM_MX_FLOAT4_BLOCKS_SINGLY, ASIM_MX_FLOAT4_BLOCKS_IN_PAIRS };
enum { ASIM_MX_OVERFLOW_LASTS, ASIM_MX_OVERFLOW_JUDGED_AT_END, ASIM_MX_OVERFLOW_BLOCK_TOO };
enum { ASIM_MX_OPPOSITE_SIGNS_TOWARD_ZERO, ASIM_MX_OPPOSITE_SIGNS_FLOOR };
enum { ASIM_MX_BIAS_FIRST, ASIM_MX_BIAS_LAST };
enum { ASIM_MX_CARRY_CUT, ASIM_MX_CARRY_ROUNDED };

/* The questions by number, for sets of them. New ones are appended. */
/* dpi: name question */
enum {
    ASIM_QUESTION_PRODUCT_ROUNDING, ASIM_QUESTION_INT_TO_FLOAT, ASIM_QUESTION_DEQF16_OVERFLOW,
    ASIM_QUESTION_F322BF16_OVERFLOW, ASIM_QUESTION_FINITE_OVERFLOW, ASIM_QUESTION_E4M3_OVERFLOW,
    ASIM_QUESTION_ZERO_PRODUCT_SIGN, ASIM_QUESTION_RELU_NEGATIVE, ASIM_QUESTION_RELU_NAN,
    ASIM_QUESTION_FIXPIPE_NAN_CODE, ASIM_QUESTION_BYTE_NAN, ASIM_QUESTION_HIFLOAT8_SATURATION,
    ASIM_QUESTION_FLOAT32_SATURATION, ASIM_QUESTION_SHIFT_ROUNDING, ASIM_QUESTION_SHIFT_NARROWING,
    ASIM_QUESTION_SPECIAL_SCALE, ASIM_QUESTION_FLOAT32_SUBNORMALS, ASIM_QUESTION_INT32_OVERFLOW,
    ASIM_QUESTION_NOQUANT_FLOAT32, ASIM_QUESTION_RUNTIME_SATURATION, ASIM_QUESTION_ACCUMULATOR_NAN_CODE,
    ASIM_QUESTION_CAST_NAN_CODE, ASIM_QUESTION_HYBRID_OVERFLOW_BAND, ASIM_QUESTION_FLOAT16_INWARD_OVERFLOW,
    ASIM_QUESTION_INTEGRAL_ZERO_SIGN, ASIM_QUESTION_GLOBAL_ONLY_SATURATION, ASIM_QUESTION_DIVIDER,
    ASIM_QUESTION_DIVIDER_FLUSH_SIGN, ASIM_QUESTION_DIVIDER_FLUSH_TEST, ASIM_QUESTION_SCALE_NAN_CODE,
    ASIM_QUESTION_NEGATIVE_OFFSET_PADDING, ASIM_QUESTION_MERGED_GROUP_NAN, ASIM_QUESTION_WINDOW_C,
    ASIM_QUESTION_FLOAT32_SPLIT, ASIM_QUESTION_FLOAT32_WINDOW, ASIM_QUESTION_DEQ_SCALE_PRODUCT, ASIM_QUESTION_HF32_TIE,
    ASIM_QUESTION_SCALAR_DIVIDER, ASIM_QUESTION_SCALAR_SUBNORMALS, ASIM_QUESTION_VECTOR_SUBNORMALS,
    ASIM_QUESTION_VECTOR_NAN_CODE, ASIM_QUESTION_MULTIPLY_ADD, ASIM_QUESTION_QUANTIZER_BUFFER,
    ASIM_QUESTION_OVERLOOKED_GROUP, ASIM_QUESTION_SHORT_SCALE, ASIM_QUESTION_QUANTIZER_OVERFLOW,
    ASIM_QUESTION_DEQUANTIZER_OVERFLOW, ASIM_QUESTION_TOKEN_SCALE_ORDER, ASIM_QUESTION_MATMUL_MULTIPLY_ADD,
    ASIM_QUESTION_MATMUL_CAST_OVERFLOW, ASIM_QUESTION_SPLIT_K, ASIM_QUESTION_FLOAT4_NAN, ASIM_QUESTION_MX_FLOAT4_BLOCKS,
    ASIM_QUESTION_MX_OVERFLOW, ASIM_QUESTION_MX_OPPOSITE_SIGNS, ASIM_QUESTION_MX_BIAS, ASIM_QUESTION_MX_CARRY
};

/* What asim_chip has no field for. Fields are only ever appended, and 0 is always the Ascend 950's default, so a
 * constant that names its fields keeps its meaning. A program must be compiled with its library's header. */
typedef struct {
    int32_t float32_operands;
    int32_t hf32_fraction_bits; /* 10 or 11; 0 means 10 */
    int32_t deq_scale_method;
    int32_t window_c, float32_split, float32_window, deq_scale_product;
    /* All zeros is the 950's design: windowed, with a block of 1 and of 8. In any other, 0 means as for float8. */
    asim_accumulator_design float32, hf32;
    int32_t hf32_tie;
    int32_t kernel_family, scalar_divider, scalar_subnormals, vector_subnormals, vector_nan_code, multiply_add;
    int32_t quantizer_buffer, overlooked_group, short_scale, quantizer_overflow, dequantizer_overflow;
    int32_t token_scale_order, matmul_multiply_add, matmul_cast_overflow, split_k;
    int32_t float4_nan, mx_float4_blocks, mx_overflow, mx_opposite_signs, mx_bias, mx_carry;
    /* The questions that a device has answered, which the masks take as closed: bit i of the first for question i, and
     * of the second for question 32 + i. They change no result. */
    uint32_t answered_chip, answered_later;
} asim_later;

/* A function that takes only an asim_chip acts as if `later` were all zeros. */
typedef struct {
    asim_chip chip;
    asim_later later;
} asim_profile;

/* dpi: name builtin */
enum { ASIM_ASCEND950, ASIM_ASCEND910B };

/* Fills in a built-in chip with the default readings and designs. Any field may be changed afterwards. */
asim_status asim_builtin_chip(int32_t which, asim_chip *chip);
asim_status asim_builtin_profile(int32_t which, asim_profile *profile);

/* ---- Cast ---- */

/* Takes the pairs of the Cast instruction, and float16 or bfloat16 to the 8-bit floats. The round modes are ROUND and
 * HYBRID to hifloat8; RINT to the other 8-bit floats; else RINT to TRUNC, and ODD from float32 to float16.
 * float32 to float32 rounds to an integral value. The 4-bit floats and float8_e8m0fnu go to and from bfloat16 only.
 * Flags such as `saturate` are 0 or 1. */
typedef struct {
    int32_t source, target, round_mode, saturate;
} asim_cast_config;

asim_status asim_cast_one(const asim_chip *chip, const asim_cast_config *config, uint64_t x, uint64_t *y);
/* dpi: count = length(x); x: config->source[count]; y: config->target[count] */
asim_status asim_cast(const asim_chip *chip, const asim_cast_config *config, int64_t count, const void *x, void *y);

/* asim_cast_one and asim_cast_on, with a whole profile, which float4_nan needs. */
asim_status asim_cast_one_with(const asim_profile *profile, const asim_cast_config *config, uint64_t x, uint64_t *y);
/* dpi: like asim_cast */
asim_status asim_cast_with(int32_t kernel, const asim_profile *profile, const asim_cast_config *config, int64_t count,
                           const void *x, void *y);

/* int32 to float16, times `deq_scale`, which is the code of a finite float16. Every rounding is to nearest even. */
asim_status asim_cast_deq_one(const asim_profile *profile, int32_t saturate, uint32_t deq_scale, uint32_t x,
                              uint32_t *y);
/* dpi: count = length(x); x: ASIM_INT32[count]; y: ASIM_FLOAT16[count] */
asim_status asim_cast_deq(const asim_profile *profile, int32_t saturate, uint32_t deq_scale, int64_t count,
                          const void *x, void *y);

/* ---- TransQuantParamV2 ---- */

/* Packs a float32 scale and offset into the Fixpipe's 64-bit word. `round_mode` is the operator's own attribute:
 * 0 cuts the scale to 19 bits, and 1 rounds it to nearest even. `offset` holds `count` codes, or is NULL for zeros. */
asim_status asim_pack_word(int32_t round_mode, uint32_t scale, uint32_t offset, uint64_t *word);
/* dpi: count = length(scale); scale: ASIM_FLOAT32[count]; offset?: ASIM_FLOAT32[count]; words: WORD[count] */
asim_status asim_trans_quant_param_v2(int32_t round_mode, int64_t count, const void *scale, const void *offset,
                                      void *words);

/* ---- Mmad ---- */

/* c (m, n) = bias (n) + a (m, k) x b (k, n). Both operands have one type, except that e4m3 and e5m2 may be mixed.
 * c and bias are int32 for int4 and int8 operands, else float32. A NULL bias is zeros; with k = 0, c is the bias.
 * Rows are independent, so a range of them is a call with `a` and `c` advanced. */
/* dpi: a: a_dtype[m, k]; b: b_dtype[k, n]; bias?: SUM[n]; c: SUM[m, n] */
asim_status asim_mmad(const asim_chip *chip, int32_t a_dtype, int32_t b_dtype, int64_t m, int64_t k, int64_t n,
                      const void *a, const void *b, const void *bias, void *c);

/* One element of c, from a row and a column of k codes each. */
/* dpi: k = length(a); a: a_dtype[k]; b: b_dtype[k] */
asim_status asim_dot(const asim_chip *chip, int32_t a_dtype, int32_t b_dtype, int64_t k, const void *a, const void *b,
                     uint32_t bias, uint32_t *c);

typedef struct {
    int32_t a_dtype, b_dtype;
    int32_t hf32;      /* 0; or, for float32 operands, ASIM_RINT or ASIM_ROUND: how they are rounded to HF32 first */
    int32_t full_bias; /* 1 if the bias is (m, n), the first value of each sum; 0 if it is (n) */
} asim_mmad_config;

/* asim_mmad_columns_on and asim_dot, with a whole profile and every mode. */
/* dpi: first = 0; count = n; a: config->a_dtype[m, k]; b: config->b_dtype[k, n];
 * bias?: SUM[config->full_bias ? m : 1, n]; c: SUM[m, n] */
asim_status asim_mmad_with(int32_t kernel, const asim_profile *profile, const asim_mmad_config *config, int64_t m,
                           int64_t k, int64_t n, int64_t first, int64_t count, const void *a, const void *b,
                           const void *bias, void *c);
/* dpi: k = length(a); a: config->a_dtype[k]; b: config->b_dtype[k] */
asim_status asim_dot_with(const asim_profile *profile, const asim_mmad_config *config, int64_t k, const void *a,
                          const void *b, uint32_t bias, uint32_t *c);

/* ---- Fixpipe ---- */

/* source   scaled  target                             the vendor's modes
 * int32    1       float16; int8, uint8; bfloat16     DEQF16; REQ8; QS322BF16_PRE
 * float32  1       int8, uint8; float16; bfloat16     QF322B8_PRE; QF322F16_PRE; QF322BF16_PRE
 * float32  1       float32; float8_e4m3fn; hifloat8   QF322F32_PRE; QF322FP8_PRE; QF322HIF8_PRE(_HYBRID)
 * float32  0       float16; bfloat16                  F322F16; F322BF16
 * either   0       the source                         NoQuant
 *
 * `round_mode` is ROUND or HYBRID for hifloat8, else RINT. Bit 46 of the word, not `target`, sets a byte's range. */
typedef struct {
    int32_t source, target, scaled, round_mode, relu, saturate;
} asim_fixpipe_config;

/* `word` is ignored unless the mode is scaled. */
asim_status asim_fixpipe_one(const asim_chip *chip, const asim_fixpipe_config *config, uint32_t acc, uint64_t word,
                             uint32_t *y);

/* acc and y are (m, n). `word_count` is 1 or n (a word for each column) if the mode is scaled, else 0. */
/* dpi: word_count = !config->scaled ? 0 : length(words) == 1 ? 1 : n; acc: config->source[m, n];
 * words: WORD[word_count]; y: config->target[m, n] */
asim_status asim_fixpipe(const asim_chip *chip, const asim_fixpipe_config *config, int64_t m, int64_t n,
                         const void *acc, int64_t word_count, const void *words, void *y);

/* ---- DynamicBlockQuant ---- */

/* One float32 division on the chip's vector divider. */
asim_status asim_divide(const asim_chip *chip, uint32_t numerator, uint32_t divisor, uint32_t *quotient);

typedef struct {
    int32_t source;      /* float16, bfloat16 or float32 */
    int32_t target;      /* int8 or, on a chip that divides, an 8-bit float */
    int32_t block_rows, block_cols;
    int32_t full_scale;  /* what a block's largest magnitude maps to: 127, 448, 57344, 32768 or dst_type_max */
    uint32_t min_scale;  /* a float32 code, not below zero; 1 / min_scale is an upper limit on the scale */
} asim_block_quant_config;

/* One element x of a block whose largest magnitude is `amax`, both of the source type, and that block's scale. */
asim_status asim_block_quant_one(const asim_chip *chip, const asim_block_quant_config *config, uint32_t amax,
                                 uint32_t x, uint32_t *y, uint32_t *scale);

/* x and y are (batch, m, n). `scale` is float32 (batch, ceil(m / block_rows), ceil(n / block_cols)). */
/* dpi: x: config->source[batch, m, n]; y: config->target[batch, m, n];
 * scale: ASIM_FLOAT32[batch, parts(m, config->block_rows), parts(n, config->block_cols)] */
asim_status asim_dynamic_block_quant(const asim_chip *chip, const asim_block_quant_config *config, int64_t batch,
                                     int64_t m, int64_t n, const void *x, void *y, void *scale);

/* ---- QuantConv3D ---- */

/* x is (batch, in_channels, D, H, W) and the filter (out_channels, in_channels / groups, Kd, Kh, Kw).
 * The output is (batch, out_channels, Do, Ho, Wo). Arrays of three go in the order depth, height, width. */
typedef struct {
    int32_t operand;  /* int8, float8_e4m3fn or hifloat8 */
    int32_t batch, in_channels, out_channels, groups;
    int32_t input_size[3], kernel_size[3], strides[3], dilations[3];
    int32_t pads[6];  /* head, tail, top, bottom, left, right */
    int32_t offset_x; /* what the padding holds: -128 to 127 for int8, else 0 */
} asim_conv3d_config;

/* Writes Do, Ho and Wo. */
/* dpi: size -> depth, height, width */
asim_status asim_conv3d_output_size(const asim_conv3d_config *config, int64_t size[3]);

/* A position is a row-major index into (batch, Do, Ho, Wo). The next two functions fill in every channel of `count`
 * positions from `first`, in an output buffer that always has the whole shape, so threads can share one buffer.
 * The whole operator is first = 0, count = ASIM_ALL_POSITIONS. `bias` is as in asim_mmad, one for each channel. */
/* dpi: none */
enum { ASIM_ALL_POSITIONS = -1 };

/* The accumulator before the Fixpipe, summed in the kernel's order and with groups merged as the kernel does. */
/* dpi: first = 0; count = ASIM_ALL_POSITIONS;
 * x: config->operand[config->batch, config->in_channels, volume(config->input_size)];
 * filter: config->operand[config->out_channels, parts(config->in_channels, config->groups),
 *                         volume(config->kernel_size)];
 * bias?: SUM[config->out_channels]; acc: SUM[config->batch, config->out_channels, output_volume(config)] */
asim_status asim_conv3d_accumulate(const asim_chip *chip, const asim_conv3d_config *config, int64_t first,
                                   int64_t count, const void *x, const void *filter, const void *bias, void *acc);

/* `words` holds a scale word for each output channel. `target` is float16 for int8 operands; else float32, float16,
 * bfloat16 or the operand's type. The chip's runtime_saturation says whether the Fixpipe saturates. */
/* dpi: like asim_conv3d_accumulate; words: WORD[config->out_channels];
 * y: target[config->batch, config->out_channels, output_volume(config)] */
asim_status asim_quant_conv3d(const asim_chip *chip, const asim_conv3d_config *config, int32_t target, int64_t first,
                              int64_t count, const void *x, const void *filter, const void *words, const void *bias,
                              void *y);

/* asim_conv3d_accumulate_on and asim_quant_conv3d_on, with a whole profile. */
/* dpi: like asim_conv3d_accumulate */
asim_status asim_conv3d_accumulate_with(int32_t kernel, const asim_profile *profile, const asim_conv3d_config *config,
                                        int64_t first, int64_t count, const void *x, const void *filter,
                                        const void *bias, void *acc);
/* dpi: like asim_quant_conv3d */
asim_status asim_quant_conv3d_with(int32_t kernel, const asim_profile *profile, const asim_conv3d_config *config,
                                   int32_t target, int64_t first, int64_t count, const void *x, const void *filter,
                                   const void *words, const void *bias, void *y);

/* ---- The operators of quantized layers ----
 *
 * The profile's kernel_family says whose steps they follow. What only the 950 has is refused for A2/A3.
 * `kernel` is an ASIM_KERNEL_*, and changes no bit. A config's flag has_NAME says whether the input NAME is given:
 * if it is 0, that buffer must be NULL, and that code is ignored in a function that ends in _one.
 * A config describes the whole call, so it stays the same when the call is run in pieces. */

/* ---- DynamicQuant and DynamicQuantV2 ---- */

/* In x (batch, m, n), a group is a row, a column of one matrix, or everything. A2/A3 has only the first. */
enum { ASIM_QUANT_MODE_PERTOKEN, ASIM_QUANT_MODE_PERCHANNEL, ASIM_QUANT_MODE_PERTENSOR };

typedef struct {
    int32_t source; /* of x and smooth_scales: float16 or bfloat16 */
    int32_t target; /* int8, int4 or, on the 950, an 8-bit float */
    int32_t quant_mode, has_smooth_scales;
    uint32_t dst_type_max; /* a float32 code from 0 to 32768, for hifloat8; below the float32 1e-6 it means 32768 */
} asim_dynamic_quant_config;

/* Symmetric. x and y are (batch, m, n), with no size of 0; one row is batch = m = 1. smooth_scales is (n), or (m) for
 * PERCHANNEL. `scale` is float32, one for each group: (batch, m), (batch, n) or (1). */
/* dpi: x: config->source[batch, m, n]; y: config->target[batch, m, n];
 * smooth_scales?: config->source[config->quant_mode == ASIM_QUANT_MODE_PERCHANNEL ? m : n];
 * scale: ASIM_FLOAT32[quant_groups(config, batch, m, n)] */
asim_status asim_dynamic_quant(int32_t kernel, const asim_profile *profile, const asim_dynamic_quant_config *config,
                               int64_t batch, int64_t m, int64_t n, const void *x, const void *smooth_scales, void *y,
                               void *scale);

/* DynamicQuantV2 without is_symmetrical. `offset` has the type and shape of `scale`. */
/* dpi: like asim_dynamic_quant; offset: ASIM_FLOAT32[quant_groups(config, batch, m, n)] */
asim_status asim_dynamic_quant_asymmetric(int32_t kernel, const asim_profile *profile,
                                          const asim_dynamic_quant_config *config, int64_t batch, int64_t m, int64_t n,
                                          const void *x, const void *smooth_scales, void *y, void *scale, void *offset);

/* ---- AscendQuantV2, Quantize and AscendAntiQuantV2 ----
 *
 * x and y are (outer, channels, inner), and the scale and the offset are (channels). One scale for the whole tensor is
 * channels = 1. */

typedef struct {
    int32_t source;     /* of x, scale and offset: float32, float16 or bfloat16 */
    int32_t target;     /* int8, int4 or, on the 950, an 8-bit float */
    int32_t round_mode; /* integers: RINT (the operator's "round"), FLOOR, CEIL, TRUNC; else as in asim_cast_config */
    int32_t sqrt_mode;
    int32_t by_row;     /* 1 if several scales run along the second to last axis, and the last is longer than 1 */
    int32_t has_offset;
} asim_ascend_quant_config;

asim_status asim_ascend_quant_one(const asim_profile *profile, const asim_ascend_quant_config *config, uint32_t x,
                                  uint32_t scale, uint32_t offset, uint32_t *y);
/* dpi: x: config->source[outer, channels, inner]; scale: config->source[channels]; offset?: config->source[channels];
 * y: config->target[outer, channels, inner] */
asim_status asim_ascend_quant_v2(int32_t kernel, const asim_profile *profile, const asim_ascend_quant_config *config,
                                 int64_t outer, int64_t channels, int64_t inner, const void *x, const void *scale,
                                 const void *offset, void *y);

typedef struct {
    int32_t source, scale_dtype; /* float32, float16 or bfloat16 */
    int32_t zero_point_dtype;    /* int8, uint8, int32, bfloat16 or float32; ignored without zero points */
    int32_t target;              /* int8, uint8, int32 or, on the 950, an 8-bit float */
    int32_t has_zero_points;
} asim_quantize_config;

asim_status asim_quantize_one(const asim_profile *profile, const asim_quantize_config *config, uint32_t x,
                              uint32_t scale, uint32_t zero_point, uint32_t *y);
/* dpi: x: config->source[outer, channels, inner]; scales: config->scale_dtype[channels];
 * zero_points?: config->zero_point_dtype[channels]; y: config->target[outer, channels, inner] */
asim_status asim_quantize(int32_t kernel, const asim_profile *profile, const asim_quantize_config *config,
                          int64_t outer, int64_t channels, int64_t inner, const void *x, const void *scales,
                          const void *zero_points, void *y);

typedef struct {
    int32_t source;      /* int8, int4 or, on the 950 and without sqrt_mode, an 8-bit float */
    int32_t scale_dtype; /* of scale and offset: float32 or bfloat16 */
    int32_t target;      /* float16 or bfloat16 */
    int32_t sqrt_mode, has_offset;
} asim_anti_quant_config;

asim_status asim_ascend_anti_quant_one(const asim_profile *profile, const asim_anti_quant_config *config, uint32_t x,
                                       uint32_t scale, uint32_t offset, uint32_t *y);
/* dpi: x: config->source[outer, channels, inner]; scale: config->scale_dtype[channels];
 * offset?: config->scale_dtype[channels]; y: config->target[outer, channels, inner] */
asim_status asim_ascend_anti_quant_v2(int32_t kernel, const asim_profile *profile, const asim_anti_quant_config *config,
                                      int64_t outer, int64_t channels, int64_t inner, const void *x, const void *scale,
                                      const void *offset, void *y);

/* ---- DequantBias ---- */

typedef struct {
    int32_t weight_dtype; /* float32 or bfloat16 */
    int32_t bias_dtype;   /* int32, float32, float16 or bfloat16; ignored without a bias */
    int32_t target;       /* float16 or bfloat16 */
    int32_t has_activate_scale, has_bias;
} asim_dequant_bias_config;

asim_status asim_dequant_bias_one(const asim_profile *profile, const asim_dequant_bias_config *config, uint32_t x,
                                  uint32_t weight_scale, uint32_t activate_scale, uint32_t bias, uint32_t *y);
/* x is int32 (m, n), and y is (m, n). weight_scale and bias are (n), and activate_scale is float32 (m). */
/* dpi: x: ASIM_INT32[m, n]; weight_scale: config->weight_dtype[n]; activate_scale?: ASIM_FLOAT32[m];
 * bias?: config->bias_dtype[n]; y: config->target[m, n] */
asim_status asim_dequant_bias(int32_t kernel, const asim_profile *profile, const asim_dequant_bias_config *config,
                              int64_t m, int64_t n, const void *x, const void *weight_scale, const void *activate_scale,
                              const void *bias, void *y);

/* ---- DynamicMxQuant and AntiMxQuant (950) ----
 *
 * MX scales are float8_e8m0fnu, and always paired: the scale of block j is at j / 2 on the blocks' axis, and at j % 2
 * on a last axis of 2. With an odd number of blocks, the last slot is spare. */

typedef struct {
    int32_t source;     /* float32, float16 or bfloat16 */
    int32_t target;     /* float8_e4m3fn, float8_e5m2 or a 4-bit float */
    int32_t round_mode; /* RINT; for a 4-bit float also ROUND or FLOOR */
    int32_t blocksize;  /* a multiple of 32, up to 1024 */
    int32_t scale_alg;  /* 0; 1 for an 8-bit float; 2 for float4_e2m1fn with blocks of 32 */
    int32_t last_axis;  /* 1 if the blocks run along x's last axis, which an `inner` of 1 does not prove */
    uint32_t dst_type_max, max_low_bound; /* float32 codes: 0, or 6 to 12; finite, and 0 unless scale_alg is 1 */
} asim_mx_quant_config;

/* x and y are (outer, size, inner), with blocks along `size`; one block is outer = inner = 1.
 * mxscale is (outer, ceil(size / (2 * blocksize)), inner, 2), and its spare slot is written as 0. */
/* dpi: x: config->source[outer, size, inner]; y: config->target[outer, size, inner];
 * mxscale: ASIM_FLOAT8_E8M0FNU[outer, parts(parts(size, config->blocksize), 2), inner, 2] */
asim_status asim_dynamic_mx_quant(int32_t kernel, const asim_profile *profile, const asim_mx_quant_config *config,
                                  int64_t outer, int64_t size, int64_t inner, const void *x, void *y, void *mxscale);

typedef struct {
    int32_t source; /* float8_e4m3fn, float8_e5m2 or a 4-bit float */
    int32_t target; /* float32, float16 or bfloat16 */
} asim_anti_mx_quant_config;

asim_status asim_anti_mx_quant_one(const asim_profile *profile, const asim_anti_mx_quant_config *config, uint32_t x,
                                   uint32_t mxscale, uint32_t *y);
/* x and y are (m, n), in blocks of 32 along n. mxscale is (m, ceil(n / 64), 2). */
/* dpi: x: config->source[m, n]; mxscale: ASIM_FLOAT8_E8M0FNU[m, parts(n, 64), 2]; y: config->target[m, n] */
asim_status asim_anti_mx_quant(int32_t kernel, const asim_profile *profile, const asim_anti_mx_quant_config *config,
                               int64_t m, int64_t n, const void *x, const void *mxscale, void *y);

/* ---- MmadMx (950) and QuantBatchMatmulV3 ----
 *
 * The left operand is stored as (m, k), or as (k, m) if it is transposed; the right one as (k, n), or (n, k).
 * An operand's pitch is the number of elements from one stored row to the next, so a slice needs no copy; 0 means that
 * the rows follow one another. Every other buffer is contiguous. With P = ceil(k / 64), MX scales are:
 *
 *            not transposed   transposed
 *     left   (m, P, 2)        (P, m, 2)
 *     right  (P, n, 2)        (n, P, 2)
 *
 * Only `count` columns from `first` are filled in, and every buffer has its whole shape, so threads can share one
 * product. The whole is first = 0, count = n. After ASIM_OUT_OF_MEMORY, part of the output may have been written. */

typedef struct {
    int32_t a_dtype, b_dtype; /* float8_e4m3fn or float8_e5m2 in any pairing, or 4-bit floats in any pairing */
    int32_t transpose_a, transpose_b;
    int32_t may_split;        /* 1 to let the profile's split_k act, as in QuantBatchMatmulV3; 0 for the instruction */
} asim_mmad_mx_config;

/* c is float32 (m, n). bias is float32 (n), or NULL. The operands count as filled up with +0 to a multiple of 64, so a
 * spare slot is read: make it 0 when pairing plain scales. With k = 0, c is the bias. */
/* dpi: first = 0; count = n; a_pitch = 0; b_pitch = 0; a: config->a_dtype[m, k]; b: config->b_dtype[k, n];
 * a_scale: ASIM_FLOAT8_E8M0FNU[m, parts(k, 64), 2]; b_scale: ASIM_FLOAT8_E8M0FNU[parts(k, 64), n, 2];
 * bias?: SUM[n]; c: SUM[m, n] */
asim_status asim_mmad_mx(int32_t kernel, const asim_profile *profile, const asim_mmad_mx_config *config, int64_t m,
                         int64_t k, int64_t n, int64_t first, int64_t count, const void *a, int64_t a_pitch,
                         const void *b, int64_t b_pitch, const void *a_scale, const void *b_scale, const void *bias,
                         void *c);

/* One element of c, from k codes and 2P scales on each side. A bias of -0 acts as none under every reading. */
/* dpi: k = length(a); a: config->a_dtype[k]; b: config->b_dtype[k]; a_scale: ASIM_FLOAT8_E8M0FNU[parts(k, 64), 2];
 * b_scale: ASIM_FLOAT8_E8M0FNU[parts(k, 64), 2] */
asim_status asim_dot_mx(const asim_profile *profile, const asim_mmad_mx_config *config, int64_t k, const void *a,
                        const void *b, const void *a_scale, const void *b_scale, uint32_t bias, uint32_t *c);

/* How the sums become y. A "word" is the Fixpipe's, with the scale_dtype ASIM_INT64. "fp8" is as in asim_mmad.
 *
 * path    operands         scale              pertoken_scale     bias            target
 * RAW     int8, int4       not read           none               int32           int32
 * PACKED  int8, int4       word               none               int32           float16, bfloat16, int8
 *         fp8              word               none               float32         float16, bfloat16, float32
 * CUT     int8             one, as in VECTOR  none               int32           bfloat16
 * MERGED  fp8              one float32        one float32        none            float16, bfloat16, float32
 * VECTOR  int8, int4       float32, bfloat16  float32, or none   int32 or float  float16, bfloat16
 *         fp8              float32            float32            float32         float16, bfloat16, float32
 * BLOCK   fp8              float32 blocks     float32 blocks     none            float16, bfloat16, float32
 * MX      as asim_mmad_mx  MX scales of x2    MX scales of x1    float32         float16, bfloat16, float32 */
enum {
    ASIM_PATH_RAW, ASIM_PATH_PACKED, ASIM_PATH_CUT, ASIM_PATH_MERGED, ASIM_PATH_VECTOR, ASIM_PATH_BLOCK, ASIM_PATH_MX
};
/* SCALES_FIRST is only for A2/A3's VECTOR path, with int8 operands and a pertoken_scale. */
enum { ASIM_SCALE_ORDER_ACC_FIRST, ASIM_SCALE_ORDER_SCALES_FIRST };

typedef struct {
    int32_t x1_dtype, x2_dtype, scale_dtype;
    int32_t bias_dtype; /* ignored without a bias */
    int32_t target;
    int32_t transpose_x1, transpose_x2, has_bias, has_pertoken_scale;
    /* 1 if `scale` has a value for each column, and `pertoken_scale` for each row; 0 if there is one for all, as when
     * the whole call's n or m is 1. BLOCK and MX ignore them. With both 0, split_k acts on fp8 operands. */
    int32_t per_channel, per_token;
    int32_t group_m;           /* the rows that share a block's scale, 1 or 128; 0 on every path but BLOCK */
    int32_t path, scale_order; /* taken as they are: token_scale_order acts only in asim_quant_matmul_route */
} asim_quant_matmul_config;

/* The path and the order that the chip takes for a whole call of `batch` products. The config's own are not read. */
asim_status asim_quant_matmul_route(const asim_profile *profile, const asim_quant_matmul_config *config, int64_t batch,
                                    int64_t m, int64_t k, int64_t n, int32_t *path, int32_t *scale_order);

/* One element of y from its finished sum, on any path but BLOCK. A bias that starts the sum must be in `acc` already,
 * so `bias` is read only if it is a float on the VECTOR path. */
asim_status asim_quant_matmul_one(const asim_profile *profile, const asim_quant_matmul_config *config, uint32_t acc,
                                  uint64_t scale, uint32_t bias, uint32_t pertoken_scale, uint32_t *y);

/* One batch entry, with k above 0. y is (m, n), and bias is (n). On the BLOCK path, with G = ceil(k / 128),
 * pertoken_scale is (ceil(m / group_m), G) and scale is (G, ceil(n / 128)); each is transposed if its operand is. */
/* dpi: first = 0; count = n; x1_pitch = 0; x2_pitch = 0; x1: config->x1_dtype[m, k]; x2: config->x2_dtype[k, n];
 * scale?: config->scale_dtype[x2_scale_count(config, k, n)]; bias?: config->bias_dtype[n];
 * pertoken_scale?: x1_scale_dtype(config)[x1_scale_count(config, m, k)]; y: config->target[m, n] */
asim_status asim_quant_batch_matmul(int32_t kernel, const asim_profile *profile, const asim_quant_matmul_config *config,
                                    int64_t m, int64_t k, int64_t n, int64_t first, int64_t count, const void *x1,
                                    int64_t x1_pitch, const void *x2, int64_t x2_pitch, const void *scale,
                                    const void *bias, const void *pertoken_scale, void *y);

/* ---- The framework quantizers: host code, reproduced with its defects ---- */

/* Where the source has undefined behaviour, these return ASIM_UNDEFINED_* and store the element's row-major index in
 * `undefined_at`, which may be NULL. With `x86` set they give what g++ -O2 produces on x86-64 instead.
 * A NaN output is the positive code with every other bit set. A single element is a count of 1, or a rank of 0. */

typedef struct {
    int32_t expressed;            /* float32, float16 or bfloat16 */
    int32_t storage;              /* int4, int8, int16 or int32 */
    int32_t min_value, max_value; /* numbers in the storage type's range, in order; dequantize ignores them */
    int32_t x86;
} asim_shlo_config;

/* `zero_point` is a code of the storage type; `scale_inv` and `scale` are codes of the expressed type. */
/* dpi: count = length(x); x: config->expressed[count]; y: config->storage[count] */
asim_status asim_shlo_quantize(const asim_shlo_config *config, int64_t count, const void *x, uint32_t zero_point,
                               uint32_t scale_inv, void *y, int64_t *undefined_at);
/* dpi: count = length(x); x: config->storage[count]; y: config->expressed[count] */
asim_status asim_shlo_dequantize(const asim_shlo_config *config, int64_t count, const void *x, uint32_t zero_point,
                                 uint32_t scale, void *y, int64_t *undefined_at);

/* In the order of nGraph's enumeration. "Toward infinity" means away from zero. */
/* dpi: name ngraph_round_mode */
enum {
    ASIM_NGRAPH_ROUND_NEAREST_TOWARD_INFINITY, ASIM_NGRAPH_ROUND_NEAREST_TOWARD_ZERO, ASIM_NGRAPH_ROUND_NEAREST_UPWARD,
    ASIM_NGRAPH_ROUND_NEAREST_DOWNWARD, ASIM_NGRAPH_ROUND_NEAREST_TOWARD_EVEN, ASIM_NGRAPH_ROUND_TOWARD_INFINITY,
    ASIM_NGRAPH_ROUND_TOWARD_ZERO, ASIM_NGRAPH_ROUND_UP, ASIM_NGRAPH_ROUND_DOWN
};

typedef struct {
    int32_t real;       /* float32 or float64 */
    int32_t quantized;  /* int8, uint8 or int32 */
    int32_t round_mode; /* dequantize ignores it */
    int32_t x86;
} asim_ngraph_config;

/* x and y have `rank` sizes (0 to 64) in `shape`. Bit i of `axes` is set if the parameters vary along axis i:
 * `scale` (real) and `zero_point` (quantized) have x's sizes on those axes. */
/* dpi: rank = length(shape); shape: ASIM_INT64[rank];
 * x: config->real[extent(rank, shape, ALL_AXES)]; y: config->quantized[extent(rank, shape, ALL_AXES)];
 * scale: config->real[extent(rank, shape, axes)]; zero_point: config->quantized[extent(rank, shape, axes)] */
asim_status asim_ngraph_quantize(const asim_ngraph_config *config, int32_t rank, const int64_t *shape, uint64_t axes,
                                 const void *x, const void *scale, const void *zero_point, void *y,
                                 int64_t *undefined_at);
/* dpi: like asim_ngraph_quantize;
 * x: config->quantized[extent(rank, shape, ALL_AXES)]; y: config->real[extent(rank, shape, ALL_AXES)] */
asim_status asim_ngraph_dequantize(const asim_ngraph_config *config, int32_t rank, const int64_t *shape, uint64_t axes,
                                   const void *x, const void *scale, const void *zero_point, void *y,
                                   int64_t *undefined_at);

/* ---- Masks ----
 *
 * An element is settled if it has the same code under every reading of the questions that the profile leaves open.
 * NAME_settled takes the arguments of NAME. In place of each output's codes it writes a byte for each element: 1 if it
 * is settled, else 0. `questions` is NULL, or has a set for each output, in which bit ASIM_QUESTION_X is set if that
 * question can change an element. */

/* dpi: like asim_cast; y: ASIM_UINT8[count] */
asim_status asim_cast_settled(int32_t kernel, const asim_profile *profile, const asim_cast_config *config,
                              int64_t count, const void *x, void *y, uint64_t *questions);
/* dpi: like asim_cast_deq; y: ASIM_UINT8[count] */
asim_status asim_cast_deq_settled(const asim_profile *profile, int32_t saturate, uint32_t deq_scale, int64_t count,
                                  const void *x, void *y, uint64_t *questions);
/* dpi: like asim_fixpipe; y: ASIM_UINT8[m, n] */
asim_status asim_fixpipe_settled(int32_t kernel, const asim_profile *profile, const asim_fixpipe_config *config,
                                 int64_t m, int64_t n, const void *acc, int64_t word_count, const void *words, void *y,
                                 uint64_t *questions);
/* dpi: like asim_dynamic_block_quant; y: ASIM_UINT8[batch, m, n];
 * scale: ASIM_UINT8[batch, parts(m, config->block_rows), parts(n, config->block_cols)] */
asim_status asim_dynamic_block_quant_settled(int32_t kernel, const asim_profile *profile,
                                             const asim_block_quant_config *config, int64_t batch, int64_t m, int64_t n,
                                             const void *x, void *y, void *scale, uint64_t *questions);
/* dpi: like asim_dynamic_quant; y: ASIM_UINT8[batch, m, n]; scale: ASIM_UINT8[quant_groups(config, batch, m, n)] */
asim_status asim_dynamic_quant_settled(int32_t kernel, const asim_profile *profile,
                                       const asim_dynamic_quant_config *config, int64_t batch, int64_t m, int64_t n,
                                       const void *x, const void *smooth_scales, void *y, void *scale,
                                       uint64_t *questions);
/* dpi: like asim_dynamic_quant_asymmetric; y: ASIM_UINT8[batch, m, n];
 * scale: ASIM_UINT8[quant_groups(config, batch, m, n)]; offset: ASIM_UINT8[quant_groups(config, batch, m, n)] */
asim_status asim_dynamic_quant_asymmetric_settled(int32_t kernel, const asim_profile *profile,
                                                  const asim_dynamic_quant_config *config, int64_t batch, int64_t m,
                                                  int64_t n, const void *x, const void *smooth_scales, void *y,
                                                  void *scale, void *offset, uint64_t *questions);
/* dpi: like asim_ascend_quant_v2; y: ASIM_UINT8[outer, channels, inner] */
asim_status asim_ascend_quant_v2_settled(int32_t kernel, const asim_profile *profile,
                                         const asim_ascend_quant_config *config, int64_t outer, int64_t channels,
                                         int64_t inner, const void *x, const void *scale, const void *offset, void *y,
                                         uint64_t *questions);
/* dpi: like asim_quantize; y: ASIM_UINT8[outer, channels, inner] */
asim_status asim_quantize_settled(int32_t kernel, const asim_profile *profile, const asim_quantize_config *config,
                                  int64_t outer, int64_t channels, int64_t inner, const void *x, const void *scales,
                                  const void *zero_points, void *y, uint64_t *questions);
/* dpi: like asim_ascend_anti_quant_v2; y: ASIM_UINT8[outer, channels, inner] */
asim_status asim_ascend_anti_quant_v2_settled(int32_t kernel, const asim_profile *profile,
                                              const asim_anti_quant_config *config, int64_t outer, int64_t channels,
                                              int64_t inner, const void *x, const void *scale, const void *offset,
                                              void *y, uint64_t *questions);
/* dpi: like asim_dequant_bias; y: ASIM_UINT8[m, n] */
asim_status asim_dequant_bias_settled(int32_t kernel, const asim_profile *profile,
                                      const asim_dequant_bias_config *config, int64_t m, int64_t n, const void *x,
                                      const void *weight_scale, const void *activate_scale, const void *bias, void *y,
                                      uint64_t *questions);
/* dpi: like asim_dynamic_mx_quant; y: ASIM_UINT8[outer, size, inner];
 * mxscale: ASIM_UINT8[outer, parts(parts(size, config->blocksize), 2), inner, 2] */
asim_status asim_dynamic_mx_quant_settled(int32_t kernel, const asim_profile *profile,
                                          const asim_mx_quant_config *config, int64_t outer, int64_t size,
                                          int64_t inner, const void *x, void *y, void *mxscale, uint64_t *questions);
/* dpi: like asim_anti_mx_quant; y: ASIM_UINT8[m, n] */
asim_status asim_anti_mx_quant_settled(int32_t kernel, const asim_profile *profile,
                                       const asim_anti_mx_quant_config *config, int64_t m, int64_t n, const void *x,
                                       const void *mxscale, void *y, uint64_t *questions);

/* How well an accumulator's design is known: the `status` of its table in a profile file. */
/* dpi: name design_status */
enum { ASIM_DESIGN_ASSUMED, ASIM_DESIGN_OBSERVED, ASIM_DESIGN_MEASURED };

/* Whether the result of asim_dot_with is settled, or with scales that of asim_dot_mx. No infinity or NaN is called
 * settled. An asim_profile does not say how well its designs are known, so pass the `status` and `least_fraction_bits`
 * of the operands' family. 0 and 0 take nothing for granted. Neither matters for integers or with scales. */
/* dpi: k = length(a); a: config->a_dtype[k]; b: config->b_dtype[k]; a_scale?: ASIM_FLOAT8_E8M0FNU[parts(k, 64), 2];
 * b_scale?: ASIM_FLOAT8_E8M0FNU[parts(k, 64), 2] */
asim_status asim_dot_settled(const asim_profile *profile, const asim_mmad_config *config, int32_t design_status,
                             int32_t least_fraction_bits, int64_t k, const void *a, const void *b, const void *a_scale,
                             const void *b_scale, uint32_t bias, int32_t *is_settled);

/* ---- Kernels ---- */

/* Each function NAME_on is NAME on the kernel given, and gives the same bits. NAME itself runs the portable one. */
/* dpi: none */
enum { ASIM_KERNEL_PORTABLE, ASIM_KERNEL_AVX2, ASIM_KERNEL_AVX512 };

/* 1 if this build and this CPU can run the kernel, else 0. */
/* dpi: none */
int32_t asim_has_kernel(int32_t kernel);

asim_status asim_cast_on(int32_t kernel, const asim_chip *chip, const asim_cast_config *config, int64_t count,
                         const void *x, void *y);
asim_status asim_trans_quant_param_v2_on(int32_t kernel, int32_t round_mode, int64_t count, const void *scale,
                                         const void *offset, void *words);
asim_status asim_mmad_on(int32_t kernel, const asim_chip *chip, int32_t a_dtype, int32_t b_dtype, int64_t m, int64_t k,
                         int64_t n, const void *a, const void *b, const void *bias, void *c);
asim_status asim_fixpipe_on(int32_t kernel, const asim_chip *chip, const asim_fixpipe_config *config, int64_t m,
                            int64_t n, const void *acc, int64_t word_count, const void *words, void *y);
asim_status asim_dynamic_block_quant_on(int32_t kernel, const asim_chip *chip, const asim_block_quant_config *config,
                                        int64_t batch, int64_t m, int64_t n, const void *x, void *y, void *scale);
asim_status asim_conv3d_accumulate_on(int32_t kernel, const asim_chip *chip, const asim_conv3d_config *config,
                                      int64_t first, int64_t count, const void *x, const void *filter, const void *bias,
                                      void *acc);
asim_status asim_quant_conv3d_on(int32_t kernel, const asim_chip *chip, const asim_conv3d_config *config,
                                 int32_t target, int64_t first, int64_t count, const void *x, const void *filter,
                                 const void *words, const void *bias, void *y);

/* Fills in only `count` columns from `first`, so that threads can share a product with few rows. Every buffer has
 * its whole shape. */
asim_status asim_mmad_columns_on(int32_t kernel, const asim_chip *chip, int32_t a_dtype, int32_t b_dtype, int64_t m,
                                 int64_t k, int64_t n, int64_t first, int64_t count, const void *a, const void *b,
                                 const void *bias, void *c);

/* END DECLARATIONS */

#ifdef __GNUC__
#pragma GCC visibility pop
#endif

#ifdef __cplusplus
}
#endif

#endif
