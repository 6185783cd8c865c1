/* The vector unit's arithmetic. Operands are values of the format given, and so is each result, after one rounding to
 * nearest even. Nothing is fused. */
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

/* The device's float32 divider. */
asim_number asim_device_quotient(const asim_chip *chip, asim_number numerator, asim_number divisor);

/* x passes if either is NaN. */
static inline asim_number at_most(asim_number x, asim_number limit) { return asim_is_less(limit, x) ? limit : x; }
static inline asim_number at_least(asim_number x, asim_number limit) { return asim_is_less(x, limit) ? limit : x; }

#endif
