/* Conversions of one code, with no branch and no shift by a variable, so that a loop over them vectorizes even for
 * SSE2. A magnitude is a float32 code less its sign: as integers, magnitudes are in order, with NaN above inf.
 *
 * The host floats here only move bits. Each operation is exact, on and to normal numbers or zero, so no mode of the
 * host affects it and it raises no flag. */
#ifndef ASIM_KERNELS_LANES_H
#define ASIM_KERNELS_LANES_H

#include "groups.h"

enum { FRACTION_BITS = 23, EXPONENT_BIAS = 127, BINADE = 1 << FRACTION_BITS };
enum { INFINITE_MAGNITUDE = 0x7F800000, ALL_ONES_NAN = 0x7FFFFFFF };
#define SIGN_BIT UINT32_C(0x80000000)

INLINED int32_t lesser(int32_t a, int32_t b) { return a < b ? a : b; }
INLINED int32_t greater(int32_t a, int32_t b) { return a > b ? a : b; }

/* Unlike ?:, this keeps gcc from moving a float operation into a branch, where it would not vectorize. */
INLINED uint32_t kept_if(bool condition, uint32_t value) { return value & (0 - (uint32_t)condition); }

INLINED int32_t power_of_two(int exponent) { return (exponent + EXPONENT_BIAS) * BINADE; }
INLINED int32_t magnitude_of(uint32_t code) { return (int32_t)(code & INT32_MAX); }
INLINED uint32_t lane_of(const void *buffer, int64_t i, int bytes) { return (uint32_t)load_code(buffer, i, bytes); }

INLINED int32_t as_signed(uint32_t code)
{
    int32_t value;
    memcpy(&value, &code, sizeof value);
    return value;
}

INLINED float as_float(uint32_t code)
{
    float value;
    memcpy(&value, &code, sizeof value);
    return value;
}

INLINED uint32_t as_code(float value)
{
    uint32_t code;
    memcpy(&code, &value, sizeof code);
    return code;
}

INLINED double as_double(uint64_t code)
{
    double value;
    memcpy(&value, &code, sizeof value);
    return value;
}

INLINED uint64_t as_wide_code(double value)
{
    uint64_t code;
    memcpy(&code, &value, sizeof code);
    return code;
}

INLINED uint32_t widened_float16(uint32_t code)
{
    int32_t magnitude = (int32_t)(code & 0x7FFF);
    uint32_t normal = ((uint32_t)magnitude << 13) + (uint32_t)power_of_two(-15);
    uint32_t subnormal = (uint32_t)greater(as_signed(as_code((float)magnitude)) - 24 * BINADE, 0);
    uint32_t wide = kept_if(magnitude < 0x400, subnormal) | kept_if(magnitude >= 0x400, normal);
    return (code & 0x8000) << 16 | wide | kept_if(magnitude >= 0x7C00, INFINITE_MAGNITUDE);
}

INLINED int wide_float_bytes(int32_t dtype) { return dtype == ASIM_FLOAT32 ? 4 : 2; }

/* The float32 code of a float32, float16 or bfloat16 code. */
INLINED uint32_t widened(int32_t source, uint32_t code)
{
    return source == ASIM_FLOAT32 ? code : source == ASIM_BFLOAT16 ? code << 16 : widened_float16(code);
}

/* A magnitude's code in a narrower format, before rounding: 23 - fraction_bits further bits follow it. What is below a
 * quarter of the least subnormal, even a zero, comes out as a little over nothing. For up to 10 fraction bits. */
INLINED uint32_t unrounded_code(int32_t magnitude, int min_exponent, int fraction_bits)
{
    const int32_t least_normal = power_of_two(min_exponent), low = (BINADE >> (fraction_bits + 1)) - 1;
    int32_t small = lesser(greater(magnitude, power_of_two(min_exponent - fraction_bits - 2)), least_normal);
    /* With its low bits folded into one, it is short enough to be added exactly. The sum aligns it as a subnormal. */
    int32_t folded = (small | ((small & low) + low)) & ~low;
    uint32_t aligned = as_code(as_float((uint32_t)folded) + as_float((uint32_t)least_normal));
    return aligned + (uint32_t)greater(magnitude, least_normal) - 2 * (uint32_t)least_normal;
}

INLINED int32_t shifted_to_nearest_even(uint32_t value, int places)
{
    return (int32_t)((value + (UINT32_C(1) << (places - 1)) - 1 + (value >> places & 1)) >> places);
}

/* To nearest even, and clamped to 9 bits with a sign. NaN counts as 0. */
INLINED int32_t nearest_int9(uint32_t code)
{
    int32_t magnitude = magnitude_of(code);
    uint32_t fixed_point = unrounded_code(lesser(magnitude, power_of_two(8)), 8, 8);
    int32_t whole = shifted_to_nearest_even(kept_if(magnitude <= INFINITE_MAGNITUDE, fixed_point), FRACTION_BITS - 8);
    int32_t negative = -(int32_t)(code >> 31);
    return lesser((whole ^ negative) - negative, 255);
}

#endif
