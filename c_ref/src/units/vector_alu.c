#include "vector_alu.h"

static uint64_t full_significand(asim_number x) { return units_in(x, leading_exponent(x) - 63); }

/* A power-of-two divisor, or equal significands, leave the divider nothing to approximate. */
static bool is_trivial(asim_number numerator, asim_number divisor)
{
    return full_significand(divisor) == full_significand(whole_number(1)) ||
           full_significand(divisor) == full_significand(numerator);
}

/* What another reading of the divider makes of an ordinary, correctly rounded quotient. */
static asim_number approximated(int32_t reading, asim_number exact, asim_number nearest)
{
    asim_encoding toward_zero = encoding_of(&asim_float32, ASIM_TRUNC, false);
    uint64_t code = asim_encode(&toward_zero, reading == ASIM_DIVIDER_TOWARD_ZERO ? exact : nearest);
    if (reading == ASIM_DIVIDER_ULP_BELOW) code--;
    if (reading == ASIM_DIVIDER_ULP_ABOVE) code++;
    return asim_decode(&asim_float32, code);
}

static asim_number flushed_quotient(const asim_readings *readings, asim_number quotient)
{
    return signed_zero(quotient.negative && readings->divider_flush_sign == ASIM_DIVIDER_FLUSH_SIGN_KEPT);
}

static bool underflows(const asim_readings *readings, asim_number exact, asim_number nearest)
{
    if (!is_tiny(exact, FLOAT32_MIN_EXPONENT)) return false;
    return readings->divider_flush_test == ASIM_DIVIDER_FLUSH_TEST_BEFORE_ROUNDING ||
           is_zero(flushed_below(nearest, FLOAT32_MIN_EXPONENT));
}

/* `reading` is an ASIM_DIVIDER_*. */
static asim_number divided(const asim_readings *readings, int32_t reading, bool flushes, asim_number numerator,
                           asim_number divisor)
{
    if (flushes) divisor = flushed_below(divisor, FLOAT32_MIN_EXPONENT);
    if (flushes && is_tiny(numerator, FLOAT32_MIN_EXPONENT)) {
        asim_number quotient = asim_quotient_of(signed_zero(numerator.negative), divisor, FLOAT32_PRECISION);
        return is_nan(quotient) ? quotient : flushed_quotient(readings, quotient);
    }

    asim_number exact = asim_quotient_of(numerator, divisor, FLOAT32_PRECISION);
    asim_number nearest = asim_nearest(&asim_float32, exact);
    if (flushes && underflows(readings, exact, nearest)) return flushed_quotient(readings, exact);
    if (reading == ASIM_DIVIDER_NEAREST || !is_ordinary(nearest) || is_trivial(numerator, divisor)) return nearest;

    asim_number moved = approximated(reading, exact, nearest);
    return flushes && is_tiny(moved, FLOAT32_MIN_EXPONENT) ? flushed_quotient(readings, moved) : moved;
}

asim_number asim_device_quotient(const asim_chip *chip, asim_number numerator, asim_number divisor)
{
    return divided(&chip->readings, chip->readings.divider, divider_flushes(chip), numerator, divisor);
}

asim_number asim_precise_quotient(const asim_chip *chip, asim_number numerator, asim_number divisor)
{
    return divided(&chip->readings, ASIM_DIVIDER_NEAREST, divider_flushes(chip), numerator, divisor);
}

asim_number asim_scalar_quotient(const asim_profile *profile, asim_number numerator, asim_number divisor)
{
    return divided(&profile->chip.readings, profile->later.scalar_divider, false, numerator, divisor);
}

static asim_number admitted(asim_alu alu, asim_number x)
{
    return alu.flushes ? flushed_below(x, alu.format->min_exponent) : x;
}

asim_number asim_multiply(asim_alu alu, asim_number a, asim_number b)
{
    return admitted(alu, rounded_product(alu.format, admitted(alu, a), admitted(alu, b)));
}

asim_number asim_add(asim_alu alu, asim_number a, asim_number b)
{
    return admitted(alu, rounded_sum(alu.format, admitted(alu, a), admitted(alu, b)));
}

asim_number asim_multiply_add(asim_alu alu, asim_number a, asim_number b, asim_number c)
{
    if (!alu.fuses) return asim_add(alu, asim_multiply(alu, a, b), c);
    asim_number product = asim_product_of(admitted(alu, a), admitted(alu, b));
    return admitted(alu, rounded_sum(alu.format, product, admitted(alu, c)));
}
