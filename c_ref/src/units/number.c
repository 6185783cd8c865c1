#include "number.h"

/* An ordinary number with its leading bit moved up to `place`. */
static asim_number normalised(asim_number x, int place)
{
    int shift = place - top_bit(x.significand);
    return finite_number(x.negative, x.significand << shift, x.exponent - shift);
}

asim_number asim_sum_of(asim_number a, asim_number b)
{
    if (is_nan(a) || is_nan(b)) return created_nan();
    if (!is_finite(a)) return !is_finite(b) && a.negative != b.negative ? created_nan() : a;
    if (!is_finite(b)) return b;
    if (is_zero(a)) return is_zero(b) ? signed_zero(a.negative && b.negative) : b;
    if (is_zero(b)) return a;

    int unit = max_exponent(leading_exponent(a), leading_exponent(b)) - 61;
    a = round_to_unit(a, unit, ASIM_ODD);
    b = round_to_unit(b, unit, ASIM_ODD);
    return scaled_integer(signed_units_in(a, unit) + signed_units_in(b, unit), unit);
}

asim_number asim_product_of(asim_number a, asim_number b)
{
    bool negative = a.negative != b.negative;
    if (is_nan(a) || is_nan(b)) return created_nan();
    if (!is_finite(a) || !is_finite(b)) return is_zero(a) || is_zero(b) ? created_nan() : signed_infinity(negative);
    if (top_bit(a.significand) + top_bit(b.significand) <= 62)
        return finite_number(negative, a.significand * b.significand, a.exponent + b.exponent);

    a = normalised(a, 63);
    b = normalised(b, 63);
    uint64_t inexact = a.significand * b.significand != 0;
    return finite_number(negative, high_product(a.significand, b.significand) | inexact, a.exponent + b.exponent + 64);
}

asim_number asim_quotient_of(asim_number a, asim_number b, int precision)
{
    bool negative = a.negative != b.negative;
    if (is_nan(a) || is_nan(b) || (is_zero(a) && is_zero(b)) || (!is_finite(a) && !is_finite(b))) return created_nan();
    if (!is_finite(a) || is_zero(b)) return signed_infinity(negative);
    if (is_zero(a) || !is_finite(b)) return signed_zero(negative);

    a = normalised(a, precision - 1);
    b = normalised(b, precision - 1);
    int places = precision + 2;
    uint64_t quotient = 0, remainder = a.significand;
    /* Long division, with digits as wide as 64 bits allow: float32 takes one step. */
    for (int left = places; left > 0;) {
        int step = (int)min_of(left, 64 - precision);
        remainder <<= step;
        quotient = (quotient << step) + remainder / b.significand;
        remainder %= b.significand;
        left -= step;
    }
    return finite_number(negative, quotient | (remainder != 0), a.exponent - b.exponent - places);
}

bool asim_is_less(asim_number a, asim_number b)
{
    return is_below_zero(asim_sum_of(a, with_sign(b, !b.negative)));
}

int64_t asim_clamped_integer(asim_number x, int32_t mode, int64_t low, int64_t high)
{
    x = is_nan(x) ? signed_zero(false) : round_to_unit(x, 0, mode);
    if (!is_zero(x) && !is_tiny(x, 63)) return x.negative ? low : high;
    return clamped(signed_units_in(x, 0), low, high);
}
