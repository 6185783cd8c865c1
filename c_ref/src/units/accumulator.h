/* The Cube's accumulator: one element of C, fed a stretch of the reduction axis at a time. */
#ifndef ASIM_ACCUMULATOR_H
#define ASIM_ACCUMULATOR_H

#include "convert.h"
#include "wide_sum.h"

enum { MAX_LANES = 128, MAX_FRACTION_BITS = 32 };

/* A float operand is significand * 2^(exponent - OPERAND_FRACTION_BITS), where a subnormal has the least normal
 * exponent unless the adder normalises it. An integer operand is its significand. */
typedef struct {
    int32_t significand;
    int16_t exponent;
    bool negative; /* a zero has a sign too */
} asim_operand;

enum {
    OPERAND_FRACTION_BITS = 23,
    /* These exponents mark what is not an ordinary number. In a product's exponent, which is a sum of two, a zero
     * loses every maximum, and an infinity or a NaN (whose significand is 0) wins it, even against a zero. */
    ZERO_EXPONENT = -2048,
    SPECIAL_EXPONENT = 8192
};

/* Consecutive operands along k, field by field so that the compiler can vectorise. */
typedef struct {
    int32_t significand[MAX_LANES];
    int16_t exponent[MAX_LANES];
    bool negative[MAX_LANES];
    int16_t whole[MAX_LANES]; /* integers have only this, which is quicker to multiply */
} asim_lanes;

/* What stays the same for every element of one matrix product. */
typedef struct {
    const asim_profile *profile;
    const asim_format *a_format, *b_format;
    int32_t hf32; /* the round mode, or 0 */
    bool is_integer, splits;
    bool normalises; /* the design goes by a product's leading bit, and not by its operands' stored exponents */
    asim_accumulator_design design; /* for integers, only `block` counts */
    bool cuts_c;    /* in a windowed design */
    bool saturates; /* the finished sum */
    bool is_scaled; /* MmadMx: an operand's code has 16 bits, with its block's E8M0 scale in the upper 8 */
    int32_t overflow; /* an ASIM_MX_OVERFLOW_* */
} asim_adder;

typedef struct {
    int64_t integer;
    asim_number c;      /* for ASIM_JOIN_EXACT only the sign of a zero sum, or an infinity or a NaN */
    asim_wide_sum wide; /* for ASIM_JOIN_EXACT only */
} asim_accumulator;

/* What published runs show of the Ascend 950, where the block depends on the operand type. */
static inline asim_accumulator_design measured_design(int32_t block)
{
    asim_accumulator_design design = {ASIM_JOIN_WINDOWED, block, 28, ASIM_LOST_BITS_TRUNC, 23,
                                      ASIM_RESULT_ROUNDING_RINT, ASIM_SUBNORMAL_OPERANDS_KEPT,
                                      ASIM_SUBNORMAL_RESULTS_FLUSHED};
    return design;
}

static inline int32_t hf32_fraction_bits_of(const asim_later *later)
{
    return later->hf32_fraction_bits ? later->hf32_fraction_bits : 10;
}

static inline bool hf32_ties_go_down(const asim_adder *adder)
{
    return adder->hf32 == ASIM_ROUND && adder->profile->later.hf32_tie == ASIM_HF32_TIE_TOWARD_ZERO;
}

/* The profile's design for a float operand type, with what its zeros mean filled in. */
asim_accumulator_design asim_design_for(const asim_profile *profile, int32_t operand, bool is_hf32);

/* The caller has checked the arguments. */
asim_adder asim_adder_for(const asim_profile *profile, int32_t a_dtype, int32_t b_dtype, int32_t hf32);
asim_adder asim_mx_adder_for(const asim_profile *profile, int32_t a_dtype, int32_t b_dtype);

static inline int operand_bytes(const asim_adder *adder) { return adder->is_scaled ? 2 : bytes_of(adder->a_format); }

/* Without its scale. */
asim_operand asim_decode_operand(const asim_adder *adder, const asim_format *format, uint64_t code);

/* A power of two commutes with every cut, so scaling the operands, whose exponents have no limit here, gives the bits
 * of scaling each block's sum. */
static inline asim_operand scaled_operand(asim_operand operand, uint32_t scale)
{
    if (scale == E8M0_NAN) {
        operand.significand = 0;
        operand.exponent = SPECIAL_EXPONENT;
    } else if (operand.significand && operand.exponent != SPECIAL_EXPONENT) {
        operand.exponent = (int16_t)(operand.exponent + (int)scale - E8M0_BIAS);
    }
    return operand;
}

void asim_start_sum(const asim_adder *adder, asim_accumulator *acc, uint32_t bias);
/* Adds the products of the first `count` lanes: whole blocks, except in the last call. */
void asim_add_products(const asim_adder *adder, asim_accumulator *acc, const asim_lanes *a, const asim_lanes *b,
                       int count);
uint32_t asim_finish_sum(const asim_adder *adder, const asim_accumulator *acc);

/* The code of a finished float sum. */
uint32_t asim_sum_code(const asim_adder *adder, asim_number c);

#endif
