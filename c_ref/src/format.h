/* The number formats: from a code to its number and back. */
#ifndef ASIM_FORMAT_H
#define ASIM_FORMAT_H

#include "number.h"

enum {
    LAYOUT_IEEE,
    LAYOUT_NO_INFINITY, /* spends the top exponent on numbers; all ones is NaN */
    LAYOUT_TAPERED,     /* HiFloat8 */
    LAYOUT_SIGNED,
    LAYOUT_UNSIGNED
};

typedef struct {
    int32_t dtype;
    int layout, bits;
    int fraction_bits;
    int min_exponent;  /* of the least normal number */
    uint64_t max_code; /* of the largest finite number */
} asim_format;

extern const asim_format asim_float32;

enum { FLOAT32_MIN_EXPONENT = -126, FLOAT32_OVERFLOW_EXPONENT = 128, FLOAT32_PRECISION = 24 };

/* NULL for an unknown number. */
const asim_format *asim_format_of(int32_t dtype);

static inline bool is_float_format(const asim_format *format) { return format->layout < LAYOUT_SIGNED; }
static inline int bytes_of(const asim_format *format) { return (format->bits + 7) / 8; }
static inline uint64_t sign_bit_of(const asim_format *format) { return UINT64_C(1) << (format->bits - 1); }
static inline int64_t greatest_integer(const asim_format *format) { return (int64_t)format->max_code; }

static inline int64_t least_integer(const asim_format *format)
{
    return format->layout == LAYOUT_SIGNED ? -greatest_integer(format) - 1 : 0;
}

/* Sets of dtypes, as bit masks. */
#define DTYPE(name) (UINT64_C(1) << ASIM_##name)
#define WIDE_FLOATS (DTYPE(FLOAT32) | DTYPE(FLOAT16) | DTYPE(BFLOAT16))
#define OCP_FLOATS (DTYPE(FLOAT8_E4M3FN) | DTYPE(FLOAT8_E5M2))
#define BYTE_FLOATS (OCP_FLOATS | DTYPE(HIFLOAT8))
#define BYTE_INTEGERS (DTYPE(INT8) | DTYPE(UINT8))

static inline bool is_among(int32_t dtype, uint64_t set) { return dtype >= 0 && dtype < 64 && (set >> dtype & 1); }

/* In the order of both ASIM_CAST_NAN_CODE_* and ASIM_FIXPIPE_NAN_CODE_*. */
enum { NAN_ALL_ONES, NAN_QUIET, NAN_SIGNED_QUIET, NAN_PAYLOAD };

/* How a number becomes a code of a float format. */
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

/* The mode that a format rounds with where an operator offers no choice. */
static inline int32_t nearest_mode_of(int32_t dtype) { return dtype == ASIM_HIFLOAT8 ? ASIM_ROUND : ASIM_RINT; }

asim_number asim_decode(const asim_format *format, uint64_t code);
uint64_t asim_encode_float(const asim_encoding *encoding, asim_number x);
uint64_t asim_encode_integer(const asim_format *format, asim_number x, int32_t round_mode, bool saturate);

/* IEEE 754's default rounding, as a code (NaN is all ones) and as a number. */
uint64_t asim_nearest_code(const asim_format *format, asim_number x);
asim_number asim_nearest(const asim_format *format, asim_number x);

/* Whether |x| is above the format's largest finite number. */
bool asim_exceeds(const asim_format *format, asim_number x);

#endif
