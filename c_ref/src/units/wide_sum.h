/* A fixed-point sum that holds any number of Cube products, and a float32 bias, exactly. */
#ifndef ASIM_WIDE_SUM_H
#define ASIM_WIDE_SUM_H

#include "number.h"

/* A float32 product has no bit below 2^-298. 2^63 of them stay below 2^319. */
enum { WIDE_LOWEST_EXPONENT = -298, WIDE_DIGIT_BITS = 32, WIDE_DIGITS = 20 };

/* Lowest digit first. Digits are signed and wider than their base, so that carries can wait. */
typedef struct {
    int64_t digits[WIDE_DIGITS];
} asim_wide_sum;

/* Adds a finite term of up to 48 bits. The sum must be carried at least once in 2^15 terms. */
void asim_wide_add(asim_wide_sum *sum, asim_number term);
void asim_wide_carry(asim_wide_sum *sum);

/* The sum, rounded to odd at 33 bits or more. A zero is +0. */
asim_number asim_wide_value(asim_wide_sum sum);

#endif
