#include "format.h"

#include <stddef.h>

#include "hifloat8.h"

#define FLOAT(name, bits, max_code, fraction_bits, min_exponent, hybrid_bits) \
    {ASIM_##name, LAYOUT_FIELDS, bits, true, max_code, fraction_bits, min_exponent, true, ASIM_RINT, hybrid_bits}
#define INTEGER(name, bits, is_signed, greatest) \
    {ASIM_##name, LAYOUT_INTEGER, bits, is_signed, greatest, 0, 0, false, ASIM_RINT, 0}

const asim_format asim_float32 = FLOAT(FLOAT32, 32, 0x7F7FFFFF, 23, FLOAT32_MIN_EXPONENT, WIDE_THRESHOLD_BITS);

static const asim_format other_formats[] = {
    FLOAT(FLOAT64, 64, UINT64_C(0x7FEFFFFFFFFFFFFF), 52, -1022, 0),
    FLOAT(FLOAT16, 16, 0x7BFF, 10, -14, NARROW_THRESHOLD_BITS),
    FLOAT(BFLOAT16, 16, 0x7F7F, 7, -126, WIDE_THRESHOLD_BITS),
    FLOAT(FLOAT8_E5M2, 8, 0x7B, 2, -14, 0),
    FLOAT(FLOAT8_E4M3FN, 8, 0x7E, 3, -6, 0),
    FLOAT(FLOAT4_E2M1FN, 4, 7, 1, 0, 0),
    FLOAT(FLOAT4_E1M2, 4, 7, 2, 0, 0),
    {ASIM_FLOAT8_E8M0FNU, LAYOUT_FIELDS, 8, false, E8M0_NAN - 1, 0, -E8M0_BIAS, false, ASIM_RINT, 0},
    {ASIM_HIFLOAT8, LAYOUT_TAPERED, 8, true, HIFLOAT8_INFINITY - 1, 0, HIFLOAT8_MIN_EXPONENT, true, ASIM_ROUND, 0},
    INTEGER(INT4, 4, true, 7),
    INTEGER(INT8, 8, true, INT8_MAX),
    INTEGER(INT16, 16, true, INT16_MAX),
    INTEGER(INT32, 32, true, INT32_MAX),
    INTEGER(INT64, 64, true, INT64_MAX),
    INTEGER(UINT8, 8, false, UINT8_MAX),
    INTEGER(UINT16, 16, false, UINT16_MAX),
    INTEGER(UINT32, 32, false, UINT32_MAX),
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
    int bits = format->fraction_bits, binade = (int)(magnitude >> bits) - format->has_subnormals;
    uint64_t hidden_bit = UINT64_C(1) << bits, fraction = magnitude & (hidden_bit - 1);
    if (magnitude > format->max_code) {
        if (magnitude == format->max_code + 1 && has_infinity(format)) return signed_infinity(negative);
        return nan_with(negative, fraction << (63 - bits) << 1);
    }
    if (binade < 0) return finite_number(negative, fraction, format->min_exponent - bits);
    return finite_number(negative, hidden_bit | fraction, format->min_exponent + binade - bits);
}

asim_number asim_decode(const asim_format *format, uint64_t code)
{
    bool sign = (code & sign_bit_of(format)) != 0;
    switch (format->layout) {
    case LAYOUT_FIELDS: return decode_fields(format, sign, low_bits(code, format->bits - format->is_signed));
    case LAYOUT_TAPERED: return asim_decode_hifloat8((uint8_t)code);
    default: return finite_number(sign, low_bits(sign ? 0 - code : code, format->bits), 0);
    }
}

bool asim_exceeds(const asim_format *format, asim_number x)
{
    return asim_is_less(asim_decode(format, format->max_code), with_sign(x, false));
}
