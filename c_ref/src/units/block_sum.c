#include "block_sum.h"

/* Below the exponent of every product, those of zeros included. */
enum { NO_EXPONENT = 4 * ZERO_EXPONENT };

/* Where ASIM_JOIN_AFTER adds c, the new sum keeps EXTRA_SUM_BITS more than c did. Products that reach further than
 * FINEST_SUM_BITS below c's last bit are too small to cancel it, so those bits would be floored away in any case. */
enum { EXTRA_SUM_BITS = 7, FINEST_SUM_BITS = 12 };

void asim_multiply_block(asim_block *block, const asim_lanes *a, const asim_lanes *b, int first, int end)
{
    int count = end - first, top = NO_EXPONENT;
    for (int k = 0; k < count; k++) {
        block->significand[k] = a->significand[first + k] * b->significand[first + k];
        block->exponent[k] = a->exponent[first + k] + b->exponent[first + k];
        top = max_exponent(top, block->exponent[k]);
    }
    block->count = count;
    block->top_exponent = top;
}

static uint64_t magnitude_of(int32_t significand) { return (uint64_t)(significand < 0 ? -significand : significand); }

static int32_t cut_mode(const asim_accumulator_design *design)
{
    return design->lost_bits == ASIM_LOST_BITS_FLOOR ? ASIM_FLOOR : ASIM_TRUNC;
}

/* x cut to a multiple of 2^unit, in those units. */
static int64_t cut(asim_number x, int unit, int32_t mode)
{
    return signed_units_in(round_to_unit(x, unit, mode), unit);
}

/* The sum of every `step`th product from `first`, each cut to `fraction_bits` below the exponent `top`.
 * This is cut() without its branches, since nearly all of a matrix product's time is spent here. */
static inline asim_number window_sum(const asim_accumulator_design *design, const asim_block *block, int first,
                                     int step, int top)
{
    int unit = top - design->fraction_bits;
    uint64_t floors = design->lost_bits == ASIM_LOST_BITS_FLOOR ? UINT64_MAX : 0;
    int64_t sum = 0;
    for (int k = first; k < block->count; k += step) {
        /* Raised by the widest window, a product only ever moves right. */
        uint64_t raised = magnitude_of(block->significand[k]) << MAX_FRACTION_BITS;
        int shift = (int)min_of(unit + MAX_FRACTION_BITS + PRODUCT_FRACTION_BITS - block->exponent[k], 63);
        int64_t sign = -(int64_t)(block->significand[k] < 0);
        uint64_t away = floors & (uint64_t)sign & ~(UINT64_MAX << shift);
        sum += ((int64_t)((raised + away) >> shift) ^ sign) - sign;
    }
    return scaled_integer(sum, unit);
}

static int true_exponent(asim_number x) { return is_zero(x) ? NO_EXPONENT : leading_exponent(x); }

/* As a float32 holds it: a subnormal has the least normal exponent. */
static int stored_exponent(asim_number c)
{
    return is_zero(c) ? NO_EXPONENT : max_exponent(leading_exponent(c), FLOAT32_MIN_EXPONENT);
}

static asim_number join_separate(const asim_accumulator_design *design, const asim_block *block, asim_number c)
{
    int top = NO_EXPONENT;
    for (int k = 0; k < block->count; k++)
        top = max_exponent(top, block->exponent[k] + top_bit(magnitude_of(block->significand[k])));

    int32_t mode = cut_mode(design);
    asim_number sum = window_sum(design, block, 0, 1, top - PRODUCT_FRACTION_BITS);
    sum = round_to_precision(sum, design->fraction_bits, mode);
    int unit = max_exponent(true_exponent(sum), true_exponent(c)) - design->fraction_bits;
    return scaled_integer(cut(sum, unit, mode) + cut(c, unit, mode), unit);
}

static asim_number join_aligned(const asim_accumulator_design *design, const asim_block *block, asim_number c)
{
    int top = max_exponent(block->top_exponent, stored_exponent(c)), unit = top - design->fraction_bits;
    int64_t products = signed_units_in(window_sum(design, block, 0, 1, top), unit);
    return scaled_integer(products + cut(c, unit, cut_mode(design)), unit);
}

static asim_number sum_of_halves(const asim_accumulator_design *design, const asim_block *block)
{
    int unit = block->top_exponent - design->fraction_bits;
    int64_t sum = 0;
    for (int half = 0; half < 2; half++) {
        int top = NO_EXPONENT;
        for (int k = half; k < block->count; k += 2) top = max_exponent(top, block->exponent[k]);
        sum += cut(window_sum(design, block, half, 2, top), unit, ASIM_FLOOR);
    }
    return scaled_integer(sum, unit);
}

static asim_number join_after(const asim_accumulator_design *design, const asim_block *block, asim_number c)
{
    bool halves = design->join == ASIM_JOIN_HALVES;
    asim_number sum = halves ? sum_of_halves(design, block) : window_sum(design, block, 0, 1, block->top_exponent);
    int c_unit = max_exponent(block->top_exponent, stored_exponent(c)) - design->fraction_bits;
    int unit = c_unit - FINEST_SUM_BITS;
    c = halves && stored_exponent(c) < c_unit - 1 ? signed_zero(false) : round_to_unit(c, c_unit, ASIM_FLOOR);
    sum = scaled_integer(cut(sum, unit, ASIM_FLOOR) + signed_units_in(c, unit), unit);
    return round_to_unit(sum, stored_exponent(sum) - design->fraction_bits - EXTRA_SUM_BITS, ASIM_FLOOR);
}

asim_number asim_join_block(const asim_accumulator_design *design, const asim_block *block, asim_number c)
{
    switch (design->join) {
    case ASIM_JOIN_SEPARATE: return join_separate(design, block, c);
    case ASIM_JOIN_ALIGNED: return join_aligned(design, block, c);
    default: return join_after(design, block, c);
    }
}
