/* Numbers with no format and no exponent limits, and the one routine that rounds them. */
#ifndef ASIM_NUMBER_H
#define ASIM_NUMBER_H

#include <stdbool.h>

#include "ascend_sim.h"

enum { KIND_FINITE, KIND_INFINITE, KIND_NAN };

/* A finite number is +-significand * 2^exponent. A NaN keeps its fraction bits at the top of the significand. */
typedef struct {
    uint64_t significand;
    int32_t exponent;
    uint8_t kind;
    bool negative;
} asim_number;

static inline int64_t min_of(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t max_of(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t clamped(int64_t value, int64_t low, int64_t high) { return min_of(max_of(value, low), high); }
static inline int max_exponent(int a, int b) { return a > b ? a : b; }

/* For 1 to 64 bits. */
static inline uint64_t low_bits(uint64_t value, int bits) { return value & (UINT64_MAX >> (64 - bits)); }

/* The two's complement value of the low 1 to 63 bits. */
static inline int64_t sign_extended(uint64_t value, int bits)
{
    uint64_t sign = UINT64_C(1) << (bits - 1);
    return (int64_t)(low_bits(value, bits) ^ sign) - (int64_t)sign;
}

/* The upper 64 bits of a 128-bit product. */
static inline uint64_t high_product(uint64_t a, uint64_t b)
{
    uint64_t a_low = low_bits(a, 32), a_high = a >> 32, b_low = low_bits(b, 32), b_high = b >> 32;
    uint64_t first = a_high * b_low + (a_low * b_low >> 32);
    uint64_t second = a_low * b_high + low_bits(first, 32);
    return a_high * b_high + (first >> 32) + (second >> 32);
}

/* The place of the highest set bit; 0 for a zero. */
static inline int top_bit(uint64_t value)
{
#ifdef __GNUC__
    return 63 - __builtin_clzll(value | 1);
#else
    int place = 0;
    while (value >>= 1) place++;
    return place;
#endif
}

static inline asim_number finite_number(bool negative, uint64_t significand, int exponent)
{
    asim_number x = {significand, exponent, KIND_FINITE, negative};
    return x;
}

static inline asim_number signed_zero(bool negative) { return finite_number(negative, 0, 0); }

static inline asim_number signed_infinity(bool negative)
{
    asim_number x = {0, 0, KIND_INFINITE, negative};
    return x;
}

static inline asim_number nan_with(bool negative, uint64_t payload)
{
    asim_number x = {payload, 0, KIND_NAN, negative};
    return x;
}

static inline asim_number created_nan(void) { return nan_with(false, 0); }

/* value * 2^exponent */
static inline asim_number scaled_integer(int64_t value, int exponent)
{
    return finite_number(value < 0, value < 0 ? 0 - (uint64_t)value : (uint64_t)value, exponent);
}

static inline asim_number whole_number(int64_t value) { return scaled_integer(value, 0); }

static inline asim_number with_sign(asim_number x, bool negative)
{
    x.negative = negative;
    return x;
}

static inline bool is_finite(asim_number x) { return x.kind == KIND_FINITE; }
static inline bool is_nan(asim_number x) { return x.kind == KIND_NAN; }
static inline bool is_zero(asim_number x) { return is_finite(x) && x.significand == 0; }
static inline bool is_ordinary(asim_number x) { return is_finite(x) && x.significand != 0; }
static inline bool is_below_zero(asim_number x) { return x.negative && !is_nan(x) && !is_zero(x); }

/* floor(log2 |x|) of an ordinary number. */
static inline int leading_exponent(asim_number x) { return x.exponent + top_bit(x.significand); }

/* Whether 0 < |x| < 2^exponent. */
static inline bool is_tiny(asim_number x, int exponent) { return is_ordinary(x) && leading_exponent(x) < exponent; }

static inline asim_number flushed_below(asim_number x, int exponent)
{
    return is_tiny(x, exponent) ? signed_zero(x.negative) : x;
}

/* floor(|x| / 2^unit), modulo 2^64. */
static inline uint64_t units_in(asim_number x, int unit)
{
    int shift = x.exponent - unit;
    if (shift >= 64 || shift <= -64) return 0;
    return shift >= 0 ? x.significand << shift : x.significand >> -shift;
}

/* The same with its sign, for fewer than 2^63 units. */
static inline int64_t signed_units_in(asim_number x, int unit)
{
    int64_t units = (int64_t)units_in(x, unit);
    return x.negative ? -units : units;
}

/* Rounds to a multiple of 2^unit, in any mode but ASIM_HYBRID. A zero keeps the sign; inf and NaN pass. */
static inline asim_number round_to_unit(asim_number x, int unit, int32_t mode)
{
    const uint64_t half = UINT64_C(1) << 63;
    int shift = unit - x.exponent;
    if (!is_finite(x) || shift <= 0) return x;

    uint64_t kept = units_in(x, unit);
    uint64_t lost = shift <= 64 ? x.significand << (64 - shift) : (uint64_t)(x.significand != 0);
    switch (mode) {
    case ASIM_RINT: kept += lost > half - (kept & 1); break;
    case ASIM_ROUND: kept += lost >= half; break;
    case ASIM_FLOOR: kept += lost != 0 && x.negative; break;
    case ASIM_CEIL: kept += lost != 0 && !x.negative; break;
    case ASIM_ODD: kept |= lost != 0; break;
    default: break;
    }
    return finite_number(x.negative, kept, unit);
}

/* Rounds to `bits` fraction bits below the number's own leading bit. */
static inline asim_number round_to_precision(asim_number x, int bits, int32_t mode)
{
    return round_to_unit(x, leading_exponent(x) - bits, mode);
}

/* IEEE 754 arithmetic before its rounding, for operands of up to 53 bits. A result that is too long is rounded to
 * odd, which leaves any later rounding to 53 bits or fewer correct. A NaN result has no payload. */
asim_number asim_sum_of(asim_number a, asim_number b);
asim_number asim_product_of(asim_number a, asim_number b);
/* Here the operands have, and the later rounding keeps, at most `precision` bits. */
asim_number asim_quotient_of(asim_number a, asim_number b, int precision);

/* a < b; false if either is NaN. */
bool asim_is_less(asim_number a, asim_number b);

/* Rounds to an integer and clamps it. NaN counts as 0. */
int64_t asim_clamped_integer(asim_number x, int32_t mode, int64_t low, int64_t high);

#endif
