/* The vector unit's float32 multiply-add, with which a quantized matmul scales its sums.
 *
 * Why its bits are exact: apart, the two operations are IEEE 754's. Fused, the product is an exact double, and the sum
 * is rounded to odd before it is rounded to float32. Flushing is done on the codes. A NaN has any sign and payload. */
#ifndef ASIM_KERNELS_CUBE_SCALING_H
#define ASIM_KERNELS_CUBE_SCALING_H

#include "cube_vectors.h"

VECTORISED floats admitted(bool flushes, floats x)
{
    SEAL(x);
    return flushes ? (floats)((ints)x & ((((ints)x & EXPONENT_FIELD) != 0) | INT32_MIN)) : x;
}

VECTORISED doubles odd_multiply_add(floats a, floats b, floats c, int half)
{
    double_pair sum = exact_sum(half_of_floats(a, half) * half_of_floats(b, half), half_of_floats(c, half));
    double_codes is_special = ((double_codes)lead_of(sum.high) + binades(1)) >> 63;
    sum.low = (doubles)((double_codes)sum.low & (is_special - 1));
    return odd_double(sum);
}

VECTORISED floats operand_at(asim_lane_operand operand, int64_t i)
{
    return operand.each ? load_floats(operand.each + i) : (floats)repeated(as_signed(operand.all));
}

VECTOR_TARGET static void multiply_add(asim_alu alu, int64_t count, asim_lane_operand a, asim_lane_operand b,
                                       asim_lane_operand c, uint32_t *results)
{
    for (int64_t i = 0; i < count; i += WIDTH) {
        floats x = admitted(alu.flushes, operand_at(a, i)), y = admitted(alu.flushes, operand_at(b, i));
        floats z = admitted(alu.flushes, operand_at(c, i));
        floats sum = alu.fuses ? nearest_floats(odd_multiply_add(x, y, z, 0), odd_multiply_add(x, y, z, 1))
                               : admitted(alu.flushes, x * y) + z;
        store_ints(results + i, (ints)admitted(alu.flushes, sum));
    }
}

#endif
