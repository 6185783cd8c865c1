/* The vector unit's arithmetic on chunks of float32 codes, one operation to a loop. The host's floats must have been
 * borrowed. They give what the chip does unless it flushes, so callers keep to tame operands. They may give any NaN.
 * A count is a multiple of GROUP, and no result overlaps an operand. */
#ifndef ASIM_KERNELS_FLOAT_LANES_H
#define ASIM_KERNELS_FLOAT_LANES_H

#include "lanes.h"

/* What a reading of the divider makes of the correctly rounded quotient q of tame a and b.
 *
 * Toward zero: q * b - a is less than half of b's significand, in units of the product's last place, so the low 24 bits
 * of the two sides give its sign. Only a's last bit reaches them, and only if its significand is the larger. */
INLINED uint32_t as_divider_gives(int32_t reading, uint32_t a, uint32_t b, uint32_t q)
{
    const uint32_t fraction = BINADE - 1;
    uint32_t top = a & fraction, bottom = b & fraction;
    uint32_t excess = (q | BINADE) * (b | BINADE) - kept_if(as_signed(top) >= as_signed(bottom), a << FRACTION_BITS);
    uint32_t step = reading == ASIM_DIVIDER_TOWARD_ZERO ? 0 - (uint32_t)(as_signed(excess << 8) > 0)
                                                        : (uint32_t)((reading == ASIM_DIVIDER_ULP_ABOVE) -
                                                                     (reading == ASIM_DIVIDER_ULP_BELOW));
    bool is_ordinary = (uint32_t)magnitude_of(q) - 1 < (uint32_t)INFINITE_MAGNITUDE - 1;
    return q + kept_if(is_ordinary & (bottom != 0) & (top != bottom), step);
}

/* Each returns y. */
uint32_t *asim_multiply_lanes(int32_t kernel, int64_t count, const uint32_t *a, const uint32_t *b, uint32_t *y);
uint32_t *asim_add_lanes(int32_t kernel, int64_t count, const uint32_t *a, const uint32_t *b, uint32_t *y);
/* a * b + c, rounded once */
uint32_t *asim_fuse_lanes(int32_t kernel, int64_t count, const uint32_t *a, const uint32_t *b, const uint32_t *c,
                          uint32_t *y);
/* `reading` is an ASIM_DIVIDER_*. */
uint32_t *asim_divide_lanes(int32_t kernel, int32_t reading, int64_t count, const uint32_t *a, const uint32_t *b,
                            uint32_t *y);

/* Elements where they lie, of a float type of 16 or 32 bits, in blocks that share a factor. */
typedef struct {
    const void *codes;
    int32_t dtype;
    int64_t blocks, span; /* the second is a multiple of 32 */
    int64_t ahead;        /* how many bytes further on the same is done next */
} asim_stored_blocks;

/* `divider` is an ASIM_DIVIDER_*, or MULTIPLIES. Not for the portable kernel. */
enum { MULTIPLIES = -1 };

void asim_scale_blocks(int32_t kernel, int32_t divider, const asim_stored_blocks *x, const uint32_t *factors,
                       uint32_t *y);

/* One product, for a block's scale. */
uint32_t asim_host_product(uint32_t a, uint32_t b);

/* To an integer of up to 32 bits, in any mode of the quantizers. Only a clamped one is right from 2^20 on, and only if
 * it has at most 16 bits. */
enum { LEAST_LONG_INTEGER = (EXPONENT_BIAS + 20) * BINADE };

void asim_round_lanes(int32_t kernel, const asim_encoding *encoding, int64_t count, const uint32_t *x, void *y);

/* Integers in the order of the values, with -0 below +0 and each NaN beyond the infinity of its sign. The same mapping
 * leads back. */
INLINED int32_t ordered(uint32_t code) { return as_signed(code ^ (0 - (code >> 31)) >> 1); }

#endif
