/* The Cube's accumulator: one element of C, fed a stretch of the reduction axis at a time. */
#ifndef ASIM_ACCUMULATOR_H
#define ASIM_ACCUMULATOR_H

#include "convert.h"
#include "wide_sum.h"

enum { MAX_LANES = 128, MAX_FRACTION_BITS = 32 };

/* A float operand is significand * 2^(exponent - OPERAND_FRACTION_BITS), where a subnormal has the least normal
 * exponent. An integer operand is its significand. */
typedef struct {
    int16_t significand, exponent;
    bool negative; /* a zero has a sign too */
} asim_operand;

enum {
    OPERAND_FRACTION_BITS = 10,
    /* These exponents mark what is not an ordinary number. In a product's exponent, which is a sum of two, a zero
     * loses every maximum, and an infinity or a NaN (whose significand is 0) wins it, even against a zero. */
    ZERO_EXPONENT = -2048,
    SPECIAL_EXPONENT = 8192
};

/* Consecutive operands along k, field by field so that the compiler can vectorise. */
typedef struct {
    int16_t significand[MAX_LANES], exponent[MAX_LANES];
    bool negative[MAX_LANES];
} asim_lanes;

/* What stays the same for every element of one matrix product. */
typedef struct {
    const asim_readings *readings;
    bool is_integer;
    asim_accumulator_design design; /* for integers, only `block` counts */
} asim_adder;

typedef struct {
    int64_t integer;
    asim_number c;      /* for ASIM_JOIN_EXACT only the sign of a zero sum, or an infinity or a NaN */
    asim_wide_sum wide; /* for ASIM_JOIN_EXACT only */
} asim_accumulator;

/* The chip's design for a float operand type, with its defaults filled in. */
asim_accumulator_design asim_design_for(const asim_chip *chip, int32_t operand);

asim_adder asim_adder_for(const asim_chip *chip, int32_t operand);
asim_operand asim_decode_operand(const asim_adder *adder, const asim_format *format, uint64_t code);

void asim_start_sum(const asim_adder *adder, asim_accumulator *acc, uint32_t bias);
/* Adds the products of the first `count` lanes: whole blocks, except in the last call. */
void asim_add_products(const asim_adder *adder, asim_accumulator *acc, const asim_lanes *a, const asim_lanes *b,
                       int count);
uint32_t asim_finish_sum(const asim_adder *adder, const asim_accumulator *acc);

#endif
