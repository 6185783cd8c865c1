#include "convert.h"

#include "hifloat8.h"

static uint64_t encode_nan(const asim_encoding *encoding, asim_number x)
{
    const asim_format *format = encoding->format;
    if (encoding->zeroes_nan || !has_nan(format)) return 0;
    if (format->layout == LAYOUT_TAPERED) return HIFLOAT8_NAN;

    uint64_t code = x.negative && encoding->nan_code >= NAN_SIGNED_QUIET ? sign_bit_of(format) : 0;
    if (encoding->nan_code == NAN_ALL_ONES || !has_infinity(format)) return code | magnitude_mask_of(format);
    if (encoding->nan_code == NAN_PAYLOAD) code |= x.significand >> (64 - format->fraction_bits);
    return code | (format->max_code + 1) | UINT64_C(1) << (format->fraction_bits - 1);
}

/* What an infinity or an overflow becomes. */
static uint64_t encode_too_large(const asim_encoding *encoding, bool negative, bool clamps)
{
    const asim_format *format = encoding->format;
    uint64_t sign = negative ? sign_bit_of(format) : 0;
    if (clamps || !has_nan(format)) return sign | format->max_code;
    return has_infinity(format) ? sign | (format->max_code + 1) : encode_nan(encoding, nan_with(negative, 0));
}

/* The code of |x| as if the exponent field had no upper end. The hidden bit, and any carry, add to that field. */
static uint64_t encode_fields(const asim_format *format, asim_number x, int32_t mode)
{
    int bits = format->fraction_bits, exponent = max_exponent(leading_exponent(x), format->min_exponent);
    uint64_t significand = units_in(round_to_unit(x, exponent - bits, mode), exponent - bits);
    uint64_t code = ((uint64_t)(exponent - format->min_exponent) << bits) + significand;
    return format->has_subnormals ? code : (uint64_t)max_of((int64_t)code - (INT64_C(1) << bits), 0);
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

uint64_t asim_encode_integer(const asim_encoding *encoding, asim_number x)
{
    const asim_format *format = encoding->format;
    if (encoding->clamps_overflow || !is_finite(x)) { /* an infinity never wraps */
        int64_t value = asim_clamped_integer(x, encoding->round_mode, least_integer(format), greatest_integer(format));
        return low_bits((uint64_t)value, format->bits);
    }
    uint64_t magnitude = units_in(round_to_unit(x, 0, encoding->round_mode), 0);
    return low_bits(x.negative ? 0 - magnitude : magnitude, format->bits);
}

uint64_t asim_nearest_code(const asim_format *format, asim_number x)
{
    asim_encoding encoding = encoding_of(format, ASIM_RINT, false);
    return asim_encode_float(&encoding, x);
}

asim_number asim_nearest(const asim_format *format, asim_number x)
{
    if (!is_ordinary(x)) return x;
    int bits = format->fraction_bits, binade = leading_exponent(x) - format->min_exponent;
    /* Away from both ends of the range, there is no need to go through the code. */
    if (format->layout == LAYOUT_FIELDS && binade >= 0 && binade + 1 < (int)(format->max_code >> bits)) {
        x = round_to_precision(x, bits, ASIM_RINT);
        int carry = (int)(x.significand >> bits >> 1);
        return finite_number(x.negative, x.significand >> carry, x.exponent + carry);
    }
    return asim_decode(format, asim_nearest_code(format, x));
}
