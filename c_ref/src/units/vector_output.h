/* The readings that reach the vector unit's quantizers and matmuls alike. */
#ifndef ASIM_VECTOR_OUTPUT_H
#define ASIM_VECTOR_OUTPUT_H

#include "../arguments.h"
#include "vector_alu.h"

static inline bool vector_flushes(const asim_profile *profile)
{
    return profile->later.vector_subnormals == ASIM_VECTOR_SUBNORMALS_FLUSHED;
}

/* To float16, bfloat16, or float32, which never saturates. */
static inline asim_encoding float_output(const asim_profile *profile, int32_t target, bool saturate)
{
    asim_encoding encoding = encoding_of(asim_format_of(target), ASIM_RINT, saturate && target != ASIM_FLOAT32);
    if (profile->later.vector_nan_code == ASIM_VECTOR_NAN_CODE_QUIET) encoding.nan_code = NAN_QUIET;
    return encoding;
}

#endif
