/* The float accumulator designs that add a block of products at a time. */
#ifndef ASIM_BLOCK_SUM_H
#define ASIM_BLOCK_SUM_H

#include "accumulator.h"

enum { PRODUCT_FRACTION_BITS = 2 * OPERAND_FRACTION_BITS };

/* Where ASIM_JOIN_AFTER adds c, the new sum keeps EXTRA_SUM_BITS more than c did. Products that reach further than
 * FINEST_SUM_BITS below c's last bit are too small to cancel it, so those bits would be floored away in any case. */
enum { EXTRA_SUM_BITS = 7, FINEST_SUM_BITS = 12 };

/* The bits of a split significand in each piece, high piece first, by ASIM_FLOAT32_SPLIT_*. */
enum { PIECES = 3 };
extern const uint32_t asim_piece_masks[][PIECES];

/* Exact products, each significand * 2^(exponent - PRODUCT_FRACTION_BITS). Exponents are not renormalised. */
typedef struct {
    const int32_t *a, *b; /* the operands' significands */
    int count, top_exponent;
    int64_t significand[MAX_LANES];
    int32_t exponent[MAX_LANES];
} asim_block;

void asim_multiply_block(asim_block *block, const asim_lanes *a, const asim_lanes *b, int first, int end);

/* The sum of finite products as a separate or windowed design has it, before it meets c. */
asim_number asim_sum_of_block(const asim_accumulator_design *design, const asim_block *block);

/* c plus the block, all finite, as the design adds them before it rounds the result. A zero is +0. */
asim_number asim_join_block(const asim_adder *adder, const asim_block *block, asim_number c);

#endif
