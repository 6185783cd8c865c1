#include "wide_sum.h"

void asim_wide_add(asim_wide_sum *sum, asim_number term)
{
    if (is_zero(term)) return;
    int digit = (term.exponent - WIDE_LOWEST_EXPONENT) / WIDE_DIGIT_BITS;
    int unit = WIDE_LOWEST_EXPONENT + digit * WIDE_DIGIT_BITS;
    int64_t low = (int64_t)low_bits(units_in(term, unit), WIDE_DIGIT_BITS);
    sum->digits[digit] += term.negative ? -low : low;
    sum->digits[digit + 1] += signed_units_in(term, unit + WIDE_DIGIT_BITS);
}

/* Leaves every digit but the top one in [0, 2^32), so the top one has the sum's sign. */
void asim_wide_carry(asim_wide_sum *sum)
{
    for (int i = 0; i < WIDE_DIGITS - 1; i++) {
        int64_t digit = (int64_t)low_bits((uint64_t)sum->digits[i], WIDE_DIGIT_BITS);
        sum->digits[i + 1] += (sum->digits[i] - digit) / (INT64_C(1) << WIDE_DIGIT_BITS);
        sum->digits[i] = digit;
    }
}

asim_number asim_wide_value(asim_wide_sum sum)
{
    asim_wide_carry(&sum);
    bool negative = sum.digits[WIDE_DIGITS - 1] < 0;
    if (negative) {
        for (int i = 0; i < WIDE_DIGITS; i++) sum.digits[i] = -sum.digits[i];
        asim_wide_carry(&sum);
    }

    int top = WIDE_DIGITS - 1;
    while (top > 1 && sum.digits[top] == 0) top--;
    uint64_t significand = (uint64_t)sum.digits[top] << WIDE_DIGIT_BITS | (uint64_t)sum.digits[top - 1];
    for (int i = 0; i < top - 1; i++) significand |= sum.digits[i] != 0;
    return finite_number(negative, significand, WIDE_LOWEST_EXPONENT + (top - 1) * WIDE_DIGIT_BITS);
}
