/* The converter: one rounding, from a number to a format's code. */
#ifndef ASIM_CONVERT_H
#define ASIM_CONVERT_H

#include "format.h"

/* In the order of both ASIM_CAST_NAN_CODE_* and ASIM_FIXPIPE_NAN_CODE_*. */
enum { NAN_ALL_ONES, NAN_QUIET, NAN_SIGNED_QUIET, NAN_PAYLOAD };

/* How a number becomes a code. An integer that is not clamped wraps. A float format with no NaN always saturates. */
typedef struct {
    const asim_format *format;
    int32_t round_mode; /* for ASIM_HYBRID the number must have been through asim_round_hybrid */
    int32_t nan_code;
    bool clamps_overflow, clamps_infinity, zeroes_nan;
} asim_encoding;

static inline asim_encoding encoding_of(const asim_format *format, int32_t round_mode, bool saturate)
{
    asim_encoding encoding = {format, round_mode, NAN_ALL_ONES, saturate, saturate, saturate};
    return encoding;
}

uint64_t asim_encode_float(const asim_encoding *encoding, asim_number x);
uint64_t asim_encode_integer(const asim_encoding *encoding, asim_number x);

static inline uint64_t asim_encode(const asim_encoding *encoding, asim_number x)
{
    return is_float_format(encoding->format) ? asim_encode_float(encoding, x) : asim_encode_integer(encoding, x);
}

/* IEEE 754's default rounding to a float format, as a code (NaN is all ones) and as a number. */
uint64_t asim_nearest_code(const asim_format *format, asim_number x);
asim_number asim_nearest(const asim_format *format, asim_number x);

#endif
