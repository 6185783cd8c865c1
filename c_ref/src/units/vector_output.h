/* Which readings reach the vector unit's quantizers, and the conversions that end them. */
#ifndef ASIM_VECTOR_OUTPUT_H
#define ASIM_VECTOR_OUTPUT_H

#include "../arguments.h"
#include "vector_alu.h"

static inline bool vector_flushes(const asim_profile *profile)
{
    return profile->later.vector_subnormals == ASIM_VECTOR_SUBNORMALS_FLUSHED;
}

/* The 950 is documented to keep these operators' subnormals. */
static inline asim_alu quantizer_alu(const asim_profile *profile)
{
    return float32_alu(is_a2(profile) && vector_flushes(profile),
                       profile->later.multiply_add == ASIM_MULTIPLY_ADD_FUSED);
}

/* An 8-bit float always saturates. An integer does unless the open question reaches the kernel. */
static inline asim_encoding quantized_output(const asim_profile *profile, int32_t target, int32_t round_mode,
                                             bool may_wrap)
{
    const asim_format *format = asim_format_of(target);
    bool wraps = may_wrap && profile->later.quantizer_overflow == ASIM_QUANTIZER_OVERFLOW_WRAPS;
    return encoding_of(format, round_mode, is_float_format(format) || !wraps);
}

/* To float16, bfloat16, or float32, which never saturates. */
static inline asim_encoding float_output(const asim_profile *profile, int32_t target, bool saturate)
{
    asim_encoding encoding = encoding_of(asim_format_of(target), ASIM_RINT, saturate && target != ASIM_FLOAT32);
    if (profile->later.vector_nan_code == ASIM_VECTOR_NAN_CODE_QUIET) encoding.nan_code = NAN_QUIET;
    return encoding;
}

static inline asim_encoding dequantized_output(const asim_profile *profile, int32_t target)
{
    return float_output(profile, target, profile->later.dequantizer_overflow == ASIM_DEQUANTIZER_OVERFLOW_SATURATES);
}

#endif
