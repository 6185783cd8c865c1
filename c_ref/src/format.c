#include "format.h"

#include <stddef.h>

#include "hifloat8.h"

const asim_format asim_float32 = {ASIM_FLOAT32, LAYOUT_IEEE, 32, 23, FLOAT32_MIN_EXPONENT, 0x7F7FFFFF};

static const asim_format other_formats[] = {
    {ASIM_FLOAT64, LAYOUT_IEEE, 64, 52, -1022, UINT64_C(0x7FEFFFFFFFFFFFFF)},
    {ASIM_FLOAT16, LAYOUT_IEEE, 16, 10, -14, 0x7BFF},
    {ASIM_BFLOAT16, LAYOUT_IEEE, 16, 7, -126, 0x7F7F},
    {ASIM_FLOAT8_E5M2, LAYOUT_IEEE, 8, 2, -14, 0x7B},
    {ASIM_FLOAT8_E4M3FN, LAYOUT_NO_INFINITY, 8, 3, -6, 0x7E},
    {ASIM_HIFLOAT8, LAYOUT_TAPERED, 8, 0, HIFLOAT8_MIN_EXPONENT, HIFLOAT8_INFINITY - 1},
    {ASIM_INT4, LAYOUT_SIGNED, 4, 0, 0, 7},
    {ASIM_INT8, LAYOUT_SIGNED, 8, 0, 0, INT8_MAX},
    {ASIM_INT16, LAYOUT_SIGNED, 16, 0, 0, INT16_MAX},
    {ASIM_INT32, LAYOUT_SIGNED, 32, 0, 0, INT32_MAX},
    {ASIM_INT64, LAYOUT_SIGNED, 64, 0, 0, INT64_MAX},
    {ASIM_UINT8, LAYOUT_UNSIGNED, 8, 0, 0, UINT8_MAX},
    {ASIM_UINT16, LAYOUT_UNSIGNED, 16, 0, 0, UINT16_MAX},
    {ASIM_UINT32, LAYOUT_UNSIGNED, 32, 0, 0, UINT32_MAX},
};

const asim_format *asim_format_of(int32_t dtype)
{
    if (dtype == ASIM_FLOAT32) return &asim_float32;
    for (size_t i = 0; i < sizeof other_formats / sizeof *other_formats; i++)
        if (other_formats[i].dtype == dtype) return &other_formats[i];
    return NULL;
}

static asim_number decode_fields(const asim_format *format, bool negative, uint64_t magnitude)
{
    int bits = format->fraction_bits, field = (int)(magnitude >> bits);
    uint64_t fraction = low_bits(magnitude, bits);
    if (magnitude > format->max_code)
        return fraction ? nan_with(negative, fraction << (64 - bits)) : signed_infinity(negative);
    if (field == 0) return finite_number(negative, fraction, format->min_exponent - bits);
    return finite_number(negative, UINT64_C(1) << bits | fraction, format->min_exponent + field - 1 - bits);
}

asim_number asim_decode(const asim_format *format, uint64_t code)
{
    bool sign = (code & sign_bit_of(format)) != 0;
    switch (format->layout) {
    case LAYOUT_UNSIGNED: return finite_number(false, low_bits(code, format->bits), 0);
    case LAYOUT_SIGNED: return finite_number(sign, low_bits(sign ? 0 - code : code, format->bits), 0);
    case LAYOUT_TAPERED: return asim_decode_hifloat8((uint8_t)code);
    default: return decode_fields(format, sign, low_bits(code, format->bits - 1));
    }
}

static uint64_t encode_nan(const asim_encoding *encoding, asim_number x)
{
    const asim_format *format = encoding->format;
    if (encoding->zeroes_nan) return 0;
    if (format->layout == LAYOUT_TAPERED) return HIFLOAT8_NAN;

    uint64_t code = x.negative && encoding->nan_code >= NAN_SIGNED_QUIET ? sign_bit_of(format) : 0;
    if (encoding->nan_code == NAN_ALL_ONES || format->layout == LAYOUT_NO_INFINITY)
        return code | (sign_bit_of(format) - 1);
    if (encoding->nan_code == NAN_PAYLOAD) code |= x.significand >> (64 - format->fraction_bits);
    return code | (format->max_code + 1) | UINT64_C(1) << (format->fraction_bits - 1);
}

/* What an infinity or an overflow becomes. */
static uint64_t encode_too_large(const asim_encoding *encoding, bool negative, bool clamps)
{
    const asim_format *format = encoding->format;
    if (!clamps && format->layout == LAYOUT_NO_INFINITY) return encode_nan(encoding, nan_with(negative, 0));
    return (negative ? sign_bit_of(format) : 0) | (clamps ? format->max_code : format->max_code + 1);
}

/* The code of |x| as if the exponent field had no upper end. The hidden bit, and any carry, add to that field. */
static uint64_t encode_fields(const asim_format *format, asim_number x, int32_t mode)
{
    int exponent = max_exponent(leading_exponent(x), format->min_exponent), unit = exponent - format->fraction_bits;
    uint64_t significand = units_in(round_to_unit(x, unit, mode), unit);
    return ((uint64_t)(exponent - format->min_exponent) << format->fraction_bits) + significand;
}

uint64_t asim_encode_float(const asim_encoding *encoding, asim_number x)
{
    const asim_format *format = encoding->format;
    if (is_nan(x)) return encode_nan(encoding, x);
    if (!is_finite(x)) return encode_too_large(encoding, x.negative, encoding->clamps_infinity);

    uint64_t sign = x.negative ? sign_bit_of(format) : 0, magnitude;
    bool overflows;
    if (format->layout == LAYOUT_TAPERED) {
        magnitude = asim_hifloat8_magnitude(x);
        overflows = magnitude == HIFLOAT8_INFINITY;
        if (magnitude == 0) return 0; /* with a sign it would be NaN */
    } else {
        magnitude = is_zero(x) ? 0 : encode_fields(format, x, encoding->round_mode);
        overflows = magnitude > format->max_code;
    }
    return overflows ? encode_too_large(encoding, x.negative, encoding->clamps_overflow) : sign | magnitude;
}

uint64_t asim_encode_integer(const asim_format *format, asim_number x, int32_t round_mode, bool saturate)
{
    if (saturate || !is_finite(x)) { /* an infinity never wraps */
        int64_t value = asim_clamped_integer(x, round_mode, least_integer(format), greatest_integer(format));
        return low_bits((uint64_t)value, format->bits);
    }
    uint64_t magnitude = units_in(round_to_unit(x, 0, round_mode), 0);
    return low_bits(x.negative ? 0 - magnitude : magnitude, format->bits);
}

uint64_t asim_nearest_code(const asim_format *format, asim_number x)
{
    asim_encoding encoding = encoding_of(format, ASIM_RINT, false);
    return asim_encode_float(&encoding, x);
}

asim_number asim_nearest(const asim_format *format, asim_number x)
{
    return is_ordinary(x) ? asim_decode(format, asim_nearest_code(format, x)) : x;
}

bool asim_exceeds(const asim_format *format, asim_number x)
{
    return asim_is_less(asim_decode(format, format->max_code), with_sign(x, false));
}
