/* From a float32 code to HiFloat8, in the manner of lanes.h. */
#ifndef ASIM_KERNELS_HIFLOAT8_LANES_H
#define ASIM_KERNELS_HIFLOAT8_LANES_H

#include "../hifloat8.h"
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

INLINED uint8_t hifloat8_code(asim_narrowing_rules rules, uint32_t code, uint32_t threshold)
{
    const int places = FRACTION_BITS - 3;
    const int32_t least = power_of_two(LEAST_HIFLOAT8_EXPONENT);
    const int32_t most = power_of_two(15) + (rules.limit & 1) * (BINADE / 2); /* inf has the slot of 1.5 * 2^15 */
    int32_t magnitude = magnitude_of(code);

    uint32_t increment = tapered(magnitude, (THRESHOLD_ONE - threshold) << (places - THRESHOLD_BITS));
    uint32_t rounded = ((uint32_t)lesser(magnitude, most) + increment) & (0 - tapered(magnitude, 1u << places));
    int32_t held = lesser(greater((int32_t)rounded, least), most);
    uint32_t fields = (uint16_t)hifloat8_fields((int16_t)((held >> places) - 8 * EXPONENT_BIAS));

    /* In the binade under the least number the hidden bit is lost too. Anything lower is zero, which has no sign. */
    int32_t zero_below = least - 2 * BINADE + greater((int32_t)threshold * (2 * BINADE / THRESHOLD_ONE), BINADE);
    bool is_nan = magnitude > rules.nan_above;
    uint32_t number = kept_if((magnitude >= zero_below) & !is_nan, fields | (code >> 24 & 0x80));
    return (uint8_t)(number | kept_if(is_nan, (uint32_t)rules.nan_code));
}

/* `own_threshold` comes from the low bits of the input, as it was before any widening. */
INLINED uint8_t hybrid_hifloat8_code(asim_narrowing_rules rules, uint32_t code, uint32_t own_threshold)
{
    int32_t magnitude = magnitude_of(code);
    bool is_hybrid = is_outside(magnitude, 3) & (magnitude < HIFLOAT8_OVERFLOW);
    return hifloat8_code(rules, code, THRESHOLD_HALF ^ kept_if(is_hybrid, own_threshold ^ THRESHOLD_HALF));
}

#endif
