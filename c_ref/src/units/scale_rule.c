#include "scale_rule.h"

/* Mode 1 flushes subnormals, even one that would round up to a normal. A NaN is only masked, and may become inf. */
static uint64_t scale_field(int32_t round_mode, uint64_t code)
{
    asim_number scale = asim_decode(&asim_float32, code);
    if (round_mode == 1 && is_finite(scale)) {
        scale = round_to_precision(flushed_below(scale, FLOAT32_MIN_EXPONENT), WORD_SCALE_FRACTION_BITS, ASIM_RINT);
        code = asim_nearest_code(&asim_float32, scale);
    }
    return code & WORD_SCALE_MASK;
}

static uint64_t offset_field(uint64_t code)
{
    int64_t offset =
        asim_clamped_integer(asim_decode(&asim_float32, code), ASIM_RINT, WORD_OFFSET_MIN, WORD_OFFSET_MAX);
    return low_bits((uint64_t)offset, WORD_OFFSET_BITS) << WORD_OFFSET_AT;
}

uint64_t asim_word_of(int32_t round_mode, uint32_t scale, uint32_t offset)
{
    return UINT64_C(1) << WORD_SIGNED_AT | scale_field(round_mode, scale) | offset_field(offset);
}
