/* The float accumulator designs that align a block of products to a window and lose what falls below it. */
#ifndef ASIM_BLOCK_SUM_H
#define ASIM_BLOCK_SUM_H

#include "accumulator.h"

enum { PRODUCT_FRACTION_BITS = 2 * OPERAND_FRACTION_BITS };

/* Exact products, each significand * 2^(exponent - PRODUCT_FRACTION_BITS). Exponents are not renormalised. */
typedef struct {
    int count, top_exponent;
    int32_t significand[MAX_LANES], exponent[MAX_LANES];
} asim_block;

void asim_multiply_block(asim_block *block, const asim_lanes *a, const asim_lanes *b, int first, int end);

/* c plus the block, all finite, as the design adds them before it rounds the result. A zero is +0. */
asim_number asim_join_block(const asim_accumulator_design *design, const asim_block *block, asim_number c);

#endif
