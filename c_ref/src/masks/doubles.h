/* The host's doubles, for the masks. Each function is without a branch, so that a loop over it vectorizes. */
#ifndef ASIM_MASKS_DOUBLES_H
#define ASIM_MASKS_DOUBLES_H

#include "../kernels/host_floats.h"
#include "../kernels/lanes.h"
#include "sum_masks.h"

#define DOUBLE_SIGN (UINT64_C(1) << 63)
#define DOUBLE_EXPONENT (UINT64_C(0x7FF) << 52)

INLINED uint64_t bits_of_double(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

INLINED double double_of_bits(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

INLINED double two_to(int exponent) { return double_of_bits((uint64_t)(exponent + 1023) << 52); }
INLINED double size_of(double value) { return double_of_bits(bits_of_double(value) & ~DOUBLE_SIGN); }
INLINED double leading_power(double value) { return double_of_bits(bits_of_double(value) & DOUBLE_EXPONENT); }
INLINED double larger(double a, double b) { return a > b ? a : b; }
INLINED double smaller(double a, double b) { return a < b ? a : b; }

INLINED double zero_unless(bool condition, double value)
{
    return double_of_bits(bits_of_double(value) & (0 - (uint64_t)condition));
}

#endif
