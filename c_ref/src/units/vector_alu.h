/* The vector unit's arithmetic. Operands are values of the format given, and so is each result, after one rounding to
 * nearest even. */
#ifndef ASIM_VECTOR_ALU_H
#define ASIM_VECTOR_ALU_H

#include "convert.h"

static inline asim_number rounded_sum(const asim_format *format, asim_number a, asim_number b)
{
    return asim_nearest(format, asim_sum_of(a, b));
}

static inline asim_number rounded_product(const asim_format *format, asim_number a, asim_number b)
{
    return asim_nearest(format, asim_product_of(a, b));
}

/* As a host divides. The device does not promise this. */
static inline asim_number rounded_quotient(const asim_format *format, asim_number a, asim_number b)
{
    return asim_nearest(format, asim_quotient_of(a, b, format->fraction_bits + 1));
}

static inline bool divider_flushes(const asim_chip *chip)
{
    return chip->block_quant_method == ASIM_BLOCK_QUANT_METHOD_DIVIDE;
}

/* The device's float32 dividers: the vector unit's, the same in precision mode, and the scalar unit's. */
asim_number asim_device_quotient(const asim_chip *chip, asim_number numerator, asim_number divisor);
asim_number asim_precise_quotient(const asim_chip *chip, asim_number numerator, asim_number divisor);
asim_number asim_scalar_quotient(const asim_profile *profile, asim_number numerator, asim_number divisor);

/* A unit's multiply and add, with the readings that reach them in one operator. */
typedef struct {
    const asim_format *format;
    bool flushes; /* subnormal operands and rounded results */
    bool fuses;   /* in asim_multiply_add */
} asim_alu;

static inline asim_alu float32_alu(bool flushes, bool fuses)
{
    asim_alu alu = {&asim_float32, flushes, fuses};
    return alu;
}

asim_number asim_multiply(asim_alu alu, asim_number a, asim_number b);
asim_number asim_add(asim_alu alu, asim_number a, asim_number b);
/* a * b + c */
asim_number asim_multiply_add(asim_alu alu, asim_number a, asim_number b, asim_number c);

/* An input as the vector unit takes it. Only an int32 can need the rounding. */
static inline asim_number as_float32(const asim_format *format, uint64_t code)
{
    asim_number x = asim_decode(format, code);
    return format->dtype == ASIM_INT32 ? asim_nearest(&asim_float32, x) : x;
}

static inline asim_number negated(asim_number x) { return with_sign(x, !x.negative); }

/* x passes if either is NaN. */
static inline asim_number at_most(asim_number x, asim_number limit) { return asim_is_less(limit, x) ? limit : x; }
static inline asim_number at_least(asim_number x, asim_number limit) { return asim_is_less(x, limit) ? limit : x; }

#endif
