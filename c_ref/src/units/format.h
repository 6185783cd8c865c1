/* The number formats, as records, and the number that a code stands for. */
#ifndef ASIM_FORMAT_H
#define ASIM_FORMAT_H

#include "number.h"

enum {
    LAYOUT_FIELDS,  /* an exponent field above a fraction field */
    LAYOUT_TAPERED, /* the fields' widths vary: hifloat8.h */
    LAYOUT_INTEGER
};

typedef struct {
    int32_t dtype;
    int layout, bits;
    bool is_signed;
    /* Of the largest finite number. With fields, the codes above it tell what else the format has: none, only a NaN,
     * or an infinity and then NaNs. */
    uint64_t max_code;
    int fraction_bits;
    int min_exponent;     /* of the least normal number */
    bool has_subnormals;  /* and a zero; if not, the exponent field 0 is a binade like the others */
    int32_t nearest_mode; /* how it is rounded to where an operator offers no choice */
    int hybrid_bits;      /* the width of the threshold that hybrid rounding takes from such a code */
} asim_format;

extern const asim_format asim_float32;

enum { FLOAT32_MIN_EXPONENT = -126, FLOAT32_OVERFLOW_EXPONENT = 128, FLOAT32_PRECISION = 24 };
enum { E8M0_BIAS = 127, E8M0_NAN = 0xFF };

/* NULL for an unknown number. */
const asim_format *asim_format_of(int32_t dtype);

static inline bool is_float_format(const asim_format *format) { return format->layout != LAYOUT_INTEGER; }
static inline int bytes_of(const asim_format *format) { return (format->bits + 7) / 8; }

/* 0 if there is no sign. */
static inline uint64_t sign_bit_of(const asim_format *format)
{
    return (uint64_t)format->is_signed << (format->bits - 1);
}

static inline uint64_t magnitude_mask_of(const asim_format *format)
{
    return low_bits(UINT64_MAX, format->bits - format->is_signed);
}

static inline bool has_nan(const asim_format *format) { return magnitude_mask_of(format) > format->max_code; }
static inline bool has_infinity(const asim_format *format) { return magnitude_mask_of(format) > format->max_code + 1; }

static inline int64_t greatest_integer(const asim_format *format) { return (int64_t)format->max_code; }

static inline int64_t least_integer(const asim_format *format)
{
    return format->is_signed ? -greatest_integer(format) - 1 : 0;
}

/* Sets of dtypes, as bit masks. */
#define DTYPE(name) (UINT64_C(1) << ASIM_##name)
#define WIDE_FLOATS (DTYPE(FLOAT32) | DTYPE(FLOAT16) | DTYPE(BFLOAT16))
#define OCP_FLOATS (DTYPE(FLOAT8_E4M3FN) | DTYPE(FLOAT8_E5M2))
#define BYTE_FLOATS (OCP_FLOATS | DTYPE(HIFLOAT8))
#define HALF_FLOATS (DTYPE(FLOAT16) | DTYPE(BFLOAT16))
#define NIBBLE_FLOATS (DTYPE(FLOAT4_E2M1FN) | DTYPE(FLOAT4_E1M2))
#define BYTE_INTEGERS (DTYPE(INT8) | DTYPE(UINT8))

static inline bool is_among(int32_t dtype, uint64_t set) { return dtype >= 0 && dtype < 64 && (set >> dtype & 1); }

asim_number asim_decode(const asim_format *format, uint64_t code);

static inline asim_number float32_value(uint64_t code) { return asim_decode(&asim_float32, code); }

/* The value of an integer format's code. */
static inline int64_t integer_value(const asim_format *format, uint64_t code)
{
    return signed_units_in(asim_decode(format, code), 0);
}

/* Whether |x| is above the format's largest finite number. */
bool asim_exceeds(const asim_format *format, asim_number x);

#endif
