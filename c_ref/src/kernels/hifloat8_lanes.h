/* From a float32 code to HiFloat8, in the manner of lanes.h. */
#ifndef ASIM_KERNELS_HIFLOAT8_LANES_H
#define ASIM_KERNELS_HIFLOAT8_LANES_H

#include "../units/hifloat8.h"
#include "lanes.h"
#include "narrowing.h"

/* A magnitude rounds up if the top 14 of the bits that it loses reach a threshold. */
enum { THRESHOLD_BITS = 14, THRESHOLD_ONE = 1 << THRESHOLD_BITS, THRESHOLD_HALF = THRESHOLD_ONE / 2 };

enum { LEAST_HIFLOAT8_EXPONENT = -22, HIFLOAT8_OVERFLOW = 0x47200000 /* 40960 */ };

/* Whether the exponent is beyond +-most. */
INLINED bool is_outside(int32_t magnitude, int most)
{
    return (uint32_t)(magnitude - power_of_two(-most)) >= (uint32_t)((2 * most + 1) * BINADE);
}

/* A step of the 3-bit fraction, as large as it is where this magnitude has fewer bits. */
INLINED uint32_t tapered(int32_t magnitude, uint32_t step)
{
    step += kept_if(is_outside(magnitude, 3), step);
    step += kept_if(is_outside(magnitude, 7), step);
    return step + kept_if(magnitude < power_of_two(HIFLOAT8_MIN_EXPONENT), step);
}

INLINED int16_t either16(bool condition, int a, int b) { return (int16_t)(b ^ ((a ^ b) & -(int)condition)); }

/* The code of a rounded magnitude, given as 8 * exponent + the top three fraction bits. In 16 bits, since vectors
 * then hold twice as many. */
INLINED int16_t hifloat8_fields(int16_t eighths)
{
    /* The exponent's magnitude, above the same fraction bits. */
    int16_t fields = either16(eighths < 0, (eighths ^ ~7) + 8, eighths), code = (int16_t)(fields + 0x08);
    code = either16(fields >= 2 * 8, fields + 0x10, code);
    code = either16(fields >= 4 * 8, (fields >> 1) + 0x30, code);
    code = either16(fields >= 8 * 8, (fields >> 2) + 0x50, code);
    code = either16(eighths < 0, code + either16(fields < 2 * 8, 0x08, 0x10), code);
    return either16(fields >= 16 * 8, 1 - LEAST_HIFLOAT8_EXPONENT - (fields >> 3), code);
}

/* Where larger magnitudes are held. An infinity has the slot of 1.5 * 2^15. */
INLINED int32_t hifloat8_ceiling(asim_narrowing_rules rules)
{
    return power_of_two(15) + (rules.limit - (HIFLOAT8_INFINITY - 1)) * (BINADE / 2);
}

/* For a magnitude that is at least in the binade under the least number. */
INLINED int32_t rounded_by_threshold(int32_t magnitude, uint32_t threshold)
{
    const int places = FRACTION_BITS - 3;
    uint32_t increment = tapered(magnitude, (THRESHOLD_ONE - threshold) << (places - THRESHOLD_BITS));
    uint32_t rounded = ((uint32_t)magnitude + increment) & (0 - tapered(magnitude, UINT32_C(1) << places));
    return greater(as_signed(rounded), power_of_two(LEAST_HIFLOAT8_EXPONENT));
}

/* To nearest, with ties away from zero. Zero has no sign. */
INLINED uint8_t hifloat8_code(asim_narrowing_rules rules, uint32_t code)
{
    int32_t magnitude = magnitude_of(code);
    int32_t rounded = rounded_by_threshold(lesser(magnitude, hifloat8_ceiling(rules)), THRESHOLD_HALF);
    uint32_t fields = (uint16_t)hifloat8_fields((int16_t)((rounded >> (FRACTION_BITS - 3)) - 8 * EXPONENT_BIAS));
    bool is_nan = magnitude > rules.nan_above, is_zero = magnitude < power_of_two(LEAST_HIFLOAT8_EXPONENT - 1);
    uint32_t number = kept_if(!is_zero & !is_nan, fields | (code >> 24 & 0x80));
    return (uint8_t)(number | kept_if(is_nan, (uint32_t)rules.nan_code));
}

/* A float32 code for hifloat8_code to finish. `threshold` comes from the input's low bits before any widening. */
INLINED uint32_t hybrid_rounded(uint32_t code, uint32_t threshold)
{
    int32_t magnitude = magnitude_of(code);
    /* In the binade under the least number the hidden bit is lost too. Anything lower is zero. */
    int32_t zero_below = power_of_two(LEAST_HIFLOAT8_EXPONENT - 2) +
                         greater((int32_t)threshold * (2 * BINADE / THRESHOLD_ONE), BINADE);
    uint32_t rounded = kept_if(magnitude >= zero_below, (uint32_t)rounded_by_threshold(magnitude, threshold));
    bool is_hybrid = is_outside(magnitude, 3) & (magnitude < HIFLOAT8_OVERFLOW);
    return code ^ kept_if(is_hybrid, rounded ^ (uint32_t)magnitude);
}

#endif
