#include "hifloat8.h"

enum { DENORMAL_BIAS = 23, LEAST_EXPONENT = 1 - DENORMAL_BIAS, GREATEST_EXPONENT = 15 };

/* Indexed by the exponent's width: its sign, and the bits of its magnitude below a hidden 1. */
static const struct {
    int dot, fraction_bits;
} tapers[] = {{0x08, 3}, {0x10, 3}, {0x20, 3}, {0x40, 2}, {0x60, 1}};

enum { WIDEST = 4 };

static int width_of(int exponent)
{
    return exponent == 0 ? 0 : top_bit((uint64_t)(exponent < 0 ? -exponent : exponent)) + 1;
}

/* The exponent of the step between the two values around an ordinary x. */
static int unit_at(asim_number x)
{
    int exponent = leading_exponent(x);
    if (exponent < HIFLOAT8_MIN_EXPONENT) return max_exponent(exponent, LEAST_EXPONENT);
    return exponent - tapers[min_of(width_of(exponent), WIDEST)].fraction_bits;
}

asim_number asim_decode_hifloat8(uint8_t code)
{
    bool negative = code >> 7;
    int magnitude = code & 0x7F, width = WIDEST;
    if (magnitude == 0) return negative ? created_nan() : signed_zero(false);
    if (magnitude == HIFLOAT8_INFINITY) return signed_infinity(negative);
    if (magnitude < tapers[0].dot) return finite_number(negative, 1, magnitude - DENORMAL_BIAS);

    while (magnitude < tapers[width].dot) width--;
    int bits = tapers[width].fraction_bits, field = (magnitude - tapers[width].dot) >> bits;
    /* The exponent's sign sits where its hidden 1 would. */
    int hidden = 1 << width >> 1, exponent = field & hidden ? -field : field | hidden;
    return finite_number(negative, UINT64_C(1) << bits | low_bits((uint64_t)magnitude, bits), exponent - bits);
}

uint8_t asim_hifloat8_magnitude(asim_number x)
{
    x = round_to_unit(x, unit_at(x), ASIM_ROUND);
    if (is_zero(x)) return 0;
    int exponent = leading_exponent(x);
    if (exponent > GREATEST_EXPONENT) return HIFLOAT8_INFINITY;
    if (exponent < HIFLOAT8_MIN_EXPONENT) return (uint8_t)(exponent + DENORMAL_BIAS);

    int width = width_of(exponent), bits = tapers[width].fraction_bits;
    int field = exponent < 0 ? -exponent : exponent - (1 << width >> 1);
    /* 1.5 * 2^15 comes out as HIFLOAT8_INFINITY, which has its slot. */
    return (uint8_t)(tapers[width].dot | field << bits | (int)low_bits(units_in(x, exponent - bits), bits));
}

asim_number asim_round_hybrid(const asim_readings *readings, const asim_format *source, uint64_t code)
{
    asim_number x = asim_decode(source, code);
    if (!is_ordinary(x)) return x;
    int exponent = leading_exponent(x), unit = unit_at(x);
    if (exponent < LEAST_EXPONENT - 1) return signed_zero(false);
    if (exponent >= -3 && exponent <= 3) return round_to_unit(x, unit, ASIM_ROUND);
    if (exponent >= GREATEST_EXPONENT && readings->hybrid_overflow_band == ASIM_HYBRID_OVERFLOW_BAND_INF &&
        asim_hifloat8_magnitude(x) == HIFLOAT8_INFINITY)
        return signed_infinity(x.negative);

    int bits = source->hybrid_bits;
    uint64_t threshold =
        bits == NARROW_THRESHOLD_BITS ? 2 * (code & 1) + 1 : low_bits(code << (32 - source->bits), bits);
    bool up = low_bits(units_in(x, unit - bits), bits) >= threshold;
    return finite_number(x.negative, units_in(x, unit) + up, unit);
}
