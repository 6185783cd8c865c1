/* One lane of the Fixpipe. On the default readings its product is IEEE 754's.
 *
 * The others need to know on which side of that product the exact one lies. The low bits of the significands' product
 * tell. For an int32 that a float32 cannot hold, the product in double precision does: 32 bits times 11 are exact.
 * A product that is not rounded at all becomes a float32 rounded to odd, which leaves the rounding to a narrower type
 * correct. All that holds for normal numbers, so a lane with any other, a zero accumulator apart, is rare. */
#ifndef ASIM_KERNELS_FIXPIPE_LANES_H
#define ASIM_KERNELS_FIXPIPE_LANES_H

#include "../units/scale_rule.h"
#include "doubts.h"
#include "lanes.h"

/* A word for each lane, or one for all. The loops take a stride that is a constant. */
INLINED uint64_t word_of(const void *words, int64_t i, int stride) { return load_code(words, i * stride, 8); }

/* A field of the word's upper half, in the low bits. */
INLINED uint32_t field_at(uint64_t word, int at) { return (uint32_t)(word >> 32) >> (at - 32); }

/* The readings, as masks of all ones or none. Of two roundings that are both set, the greater magnitude is taken. */
typedef struct {
    uint32_t relu, relu_sign, clears_zeros;
    uint32_t shifts_further, shift_carry, shift_wraps, doubts_shifts;
    uint32_t integer_nearest, integer_cut, integer_exact;
    uint32_t product_nearest, product_cut, product_sticky;
    int32_t rare_from; /* a product's magnitude */
} fixpipe_rules;

enum { DOUBTS_PRODUCT = 1, DOUBTS_INTEGER = 2, DOUBTS_RELU = 4, DOUBTS_ZERO = 8 };
enum { LOST_BITS = 52 - FRACTION_BITS };

INLINED bool relu_stops(int32_t source, uint32_t acc)
{
    if (source == ASIM_INT32) return acc >> 31;
    return acc - UINT32_C(0x80000001) < (uint32_t)INFINITE_MAGNITUDE; /* neither -0 nor NaN */
}

INLINED uint32_t ieee_product(int32_t source, uint32_t relu, uint32_t acc, uint64_t word)
{
    float x = source == ASIM_INT32 ? (float)as_signed(acc) : as_float(acc);
    return as_code(x * as_float((uint32_t)word & WORD_SCALE_MASK)) & ~kept_if(relu_stops(source, acc), relu);
}

/* Less than zero, since -2^31 is an int32 and 2^31 is not. */
INLINED int32_t negative_magnitude(uint32_t acc) { return lesser(as_signed(acc), as_signed(0 - acc)); }

INLINED double integer_magnitude(fixpipe_rules rules, uint32_t acc)
{
    int32_t exact = negative_magnitude(acc);
    uint32_t code = as_code((float)exact);
    uint32_t cut = code - ((int32_t)as_float(code) < exact);
    int32_t rounded = (int32_t)as_float((code & rules.integer_nearest) | (cut & rules.integer_cut));
    return -(double)lesser(rounded, as_signed((uint32_t)exact & rules.integer_exact));
}

/* A magnitude, rounded to nearest; and a number that has the sign of what the rounding added. */
typedef struct {
    uint32_t nearest;
    int32_t excess;
} rounded_product_lane;

/* The significands' product has 10 or 11 bits more than a float32, as the exponents tell. The excess is at most half a
 * unit, so the low 12 bits of each side give it. They are moved to the top. */
INLINED rounded_product_lane short_product(uint32_t x, uint32_t scale)
{
    uint32_t nearest = as_code(as_float(x) * as_float(scale)), rounded = nearest << 30;
    rounded += rounded & (((nearest ^ x ^ scale) >> FRACTION_BITS & 1) - 1);
    rounded_product_lane product = {nearest, as_signed(rounded - x * ((scale << 7 & 0x3FF00000) | 0x40000000))};
    return product;
}

INLINED rounded_product_lane long_product(double x, uint32_t scale)
{
    double exact = x * as_float(scale);
    uint32_t nearest = as_code((float)exact) & INT32_MAX;
    rounded_product_lane product = {nearest, as_signed(((nearest << LOST_BITS) - (uint32_t)as_wide_code(exact)) << 2)};
    return product;
}

/* Its top bit is set if the magnitude is outside [least, end). */
INLINED uint32_t outside(uint32_t magnitude, int32_t least, int32_t end)
{
    return (magnitude - (uint32_t)least) | ((uint32_t)end - 1 - magnitude);
}

/* The top bit says whether a lane is rare, and any other that its int32 may be too long for a float32. */
typedef struct {
    uint32_t lanes[CHUNK], any;
} lane_marks;

enum { UNSCALED, SHORT_PRODUCT, LONG_PRODUCT };

INLINED uint32_t ruled_product(int32_t source, int form, fixpipe_rules rules, uint32_t acc, uint64_t word,
                               uint32_t *mark, uint32_t *any)
{
    uint32_t x = (source == ASIM_INT32 ? as_code((float)as_signed(acc)) : acc) & INT32_MAX;
    if (form == UNSCALED) word = WORD_OF_ONE;
    uint32_t scale = (uint32_t)word & WORD_SCALE_MASK & INT32_MAX, nought = x - 1;
    rounded_product_lane product = {x, 0};
    if (form == SHORT_PRODUCT) product = short_product(x, scale);
    if (form == LONG_PRODUCT) product = long_product(integer_magnitude(rules, acc), scale);
    uint32_t cut = product.nearest - (product.excess > 0);
    cut = (cut | kept_if(product.excess != 0, rules.product_sticky & 1)) & rules.product_cut;
    uint32_t code = (uint32_t)greater(as_signed(product.nearest & rules.product_nearest), as_signed(cut));
    if (form == UNSCALED) code = x;
    code |= (acc ^ (uint32_t)word) & SIGN_BIT & ~(nought & rules.clears_zeros);

    uint32_t unusual = outside(product.nearest, 2 * BINADE, rules.rare_from) | (source == ASIM_INT32 ? 0 : x - BINADE);
    unusual = ((unusual & ~nought) | outside(scale, BINADE, INFINITE_MAGNITUDE)) & SIGN_BIT;
    *any |= *mark = unusual | (source == ASIM_INT32 ? (acc + 2 * BINADE) >> (FRACTION_BITS + 2) : 0);
    uint32_t stopped = (0 - ((acc & ~nought) >> 31)) & rules.relu;
    return (code & ~stopped) | (rules.relu_sign & stopped & SIGN_BIT);
}

/* An upstream question counts against a lane that ReLU leaves unsettled. */
INLINED uint8_t doubts_of(fixpipe_rules rules, bool is_integer, uint32_t acc, uint64_t word, uint32_t mark)
{
    uint32_t kind = as_signed(acc & rules.relu) < 0 ? DOUBTS_RELU : DOUBTS_PRODUCT;
    kind |= kept_if(mark & INT32_MAX, DOUBTS_INTEGER);
    kind = acc << !is_integer ? kind : (uint32_t)DOUBTS_ZERO;
    mark |= field_at(word, WORD_SHIFT_ENABLE_AT) << 31 & rules.doubts_shifts;
    return (uint8_t)(kind | (mark >> 24 & RARE));
}

INLINED uint32_t shifted(fixpipe_rules rules, uint32_t acc, uint64_t word)
{
    uint32_t negative = 0 - (acc >> 31), places = field_at(word, WORD_SHIFT_AT) % (1 << WORD_SHIFT_BITS);
    uint32_t by_n = (acc ^ negative) >> places;
    uint32_t whole = ((by_n >> (rules.shifts_further & 1)) ^ negative) + ((by_n ^ negative) & rules.shift_carry & 1);
    uint32_t wrapped = ((whole & 0xFFFF) ^ 0x8000) - 0x8000;
    uint32_t narrow = (uint32_t)lesser(greater(as_signed(whole), INT16_MIN), INT16_MAX);
    narrow = (wrapped & rules.shift_wraps) | (narrow & ~rules.shift_wraps);
    return field_at(word, WORD_SHIFT_ENABLE_AT) & 1 ? narrow : acc;
}

INLINED uint8_t byte_of(uint32_t scaled, uint64_t word)
{
    const int32_t sign = -WORD_OFFSET_MIN;
    int32_t offset = ((int32_t)(field_at(word, WORD_OFFSET_AT) % (1 << WORD_OFFSET_BITS)) ^ sign) - sign;
    int32_t least = (int32_t)(field_at(word, WORD_SIGNED_AT) & 1) * INT8_MIN;
    return (uint8_t)lesser(greater(nearest_int9(scaled) + offset, least), least + UINT8_MAX);
}

#endif
