#include "block_sum.h"

/* Below the exponent of every product, those of zeros included. */
enum { NO_EXPONENT = 4 * ZERO_EXPONENT };

void asim_multiply_block(asim_block *block, const asim_lanes *a, const asim_lanes *b, int first, int end)
{
    int count = end - first, top = NO_EXPONENT;
    for (int k = 0; k < count; k++) {
        block->significand[k] = (int64_t)a->significand[first + k] * b->significand[first + k];
        block->exponent[k] = a->exponent[first + k] + b->exponent[first + k];
        top = max_exponent(top, block->exponent[k]);
    }
    block->a = a->significand + first;
    block->b = b->significand + first;
    block->count = count;
    block->top_exponent = top;
}

static uint64_t magnitude_of(int64_t significand) { return (uint64_t)(significand < 0 ? -significand : significand); }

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
        /* A product has more fraction bits than the widest window, so it only ever moves right. */
        int shift = (int)min_of(unit + PRODUCT_FRACTION_BITS - block->exponent[k], 63);
        int64_t sign = -(int64_t)(block->significand[k] < 0);
        uint64_t away = floors & (uint64_t)sign & ~(UINT64_MAX << shift);
        sum += ((int64_t)((magnitude_of(block->significand[k]) + away) >> shift) ^ sign) - sign;
    }
    return scaled_integer(sum, unit);
}

static int true_exponent(asim_number x) { return is_zero(x) ? NO_EXPONENT : leading_exponent(x); }

/* As a float32 holds it: a subnormal has the least normal exponent. */
static int stored_exponent(asim_number c)
{
    return is_zero(c) ? NO_EXPONENT : max_exponent(leading_exponent(c), FLOAT32_MIN_EXPONENT);
}

/* The exponent of the largest product's leading bit, where the operands are normalised. */
static int top_lead(const asim_block *block)
{
    int top = NO_EXPONENT;
    for (int k = 0; k < block->count; k++) {
        int carry = (int)(magnitude_of(block->significand[k]) >> (PRODUCT_FRACTION_BITS + 1));
        top = max_exponent(top, block->exponent[k] + carry);
    }
    return top;
}

static asim_number product_at(const asim_block *block, int k)
{
    return scaled_integer(block->significand[k], block->exponent[k] - PRODUCT_FRACTION_BITS);
}

asim_number asim_sum_of_block(const asim_accumulator_design *design, const asim_block *block)
{
    asim_number sum = window_sum(design, block, 0, 1, top_lead(block));
    return design->join == ASIM_JOIN_SEPARATE ? round_to_precision(sum, design->fraction_bits, cut_mode(design)) : sum;
}

static asim_number join_separate(const asim_accumulator_design *design, const asim_block *block, asim_number c)
{
    int32_t mode = cut_mode(design);
    asim_number sum = asim_sum_of_block(design, block);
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

/* The last step of the windowed design, for terms that were summed below the exponent `top`. */
static asim_number meet_c(const asim_adder *adder, asim_number sum, int top, asim_number c)
{
    int32_t mode = cut_mode(&adder->design);
    int unit = max_exponent(top, true_exponent(c)) - adder->design.fraction_bits;
    int64_t units = cut(sum, unit, mode);
    if (!adder->cuts_c) return asim_sum_of(c, scaled_integer(units, unit));
    return scaled_integer(units + cut(c, unit, mode), unit);
}

static asim_number join_windowed(const asim_adder *adder, const asim_block *block, asim_number c)
{
    int top = top_lead(block);
    return meet_c(adder, window_sum(&adder->design, block, 0, 1, top), top, c);
}

const uint32_t asim_piece_masks[][PIECES] = {{0xFF0000, 0xFF00, 0xFF}, {0xFFF000, 0xFFF, 0}, {0xFFF800, 0x7FF, 0}};

/* A piece of product k's a, times a piece of its b. */
static asim_number piece_product(const asim_block *block, int k, uint32_t a_mask, uint32_t b_mask)
{
    asim_number term = product_at(block, k);
    term.significand = (magnitude_of(block->a[k]) & a_mask) * (magnitude_of(block->b[k]) & b_mask);
    return term;
}

/* The mask of the highest piece that is not zero, if there is one. */
static uint32_t leading_piece(const uint32_t *masks, int32_t significand)
{
    uint64_t magnitude = magnitude_of(significand);
    return masks[magnitude & masks[0] ? 0 : magnitude & masks[1] ? 1 : 2];
}

static asim_number join_split(const asim_adder *adder, const asim_block *block, asim_number c)
{
    const asim_later *later = &adder->profile->later;
    const uint32_t *a_masks = asim_piece_masks[later->float32_split];
    const uint32_t *b_masks = asim_piece_masks[ASIM_FLOAT32_SPLIT_8_8_8];
    int top = NO_EXPONENT;
    for (int k = 0; k < block->count; k++) {
        asim_number largest = product_at(block, k);
        if (later->float32_window == ASIM_FLOAT32_WINDOW_PIECES)
            largest = piece_product(block, k, leading_piece(a_masks, block->a[k]), leading_piece(b_masks, block->b[k]));
        top = max_exponent(top, true_exponent(largest));
    }

    int32_t mode = cut_mode(&adder->design);
    int unit = top - adder->design.fraction_bits;
    int64_t sum = 0;
    for (int k = 0; k < block->count; k++)
        for (int i = 0; i < PIECES; i++)
            for (int j = 0; j < PIECES; j++) sum += cut(piece_product(block, k, a_masks[i], b_masks[j]), unit, mode);
    return meet_c(adder, scaled_integer(sum, unit), top, c);
}

static asim_number join_exactly(const asim_block *block, asim_number c)
{
    asim_wide_sum sum = {{0}};
    asim_wide_add(&sum, c);
    for (int k = 0; k < block->count; k++) asim_wide_add(&sum, product_at(block, k));
    return asim_wide_value(sum);
}

asim_number asim_join_block(const asim_adder *adder, const asim_block *block, asim_number c)
{
    switch (adder->design.join) {
    case ASIM_JOIN_SEPARATE: return join_separate(&adder->design, block, c);
    case ASIM_JOIN_ALIGNED: return join_aligned(&adder->design, block, c);
    case ASIM_JOIN_WINDOWED: return adder->splits ? join_split(adder, block, c) : join_windowed(adder, block, c);
    case ASIM_JOIN_EXACT_BLOCK: return join_exactly(block, c);
    default: return join_after(&adder->design, block, c);
    }
}
