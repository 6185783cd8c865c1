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
    return flushes ? (floats)((ints)x & ((((ints)x & repeated(EXPONENT_FIELD)) != 0) | INT32_MIN)) : x;
}

VECTORISED doubles odd_multiply_add(floats a, floats b, floats c, int half)
{
    double_pair sum = exact_sum(half_of_floats(a, half) * half_of_floats(b, half), half_of_floats(c, half));
    double_codes is_special = ((double_codes)lead_of(sum.high) + binades(1)) >> 63;
    sum.low = (doubles)((double_codes)sum.low & (is_special - 1));
    return odd_double(sum);
}

VECTORISED floats operand_at(asim_alu alu, asim_lane_operand operand, int64_t first, int64_t count)
{
    uint32_t spare[WIDTH];
    ints x = repeated(as_signed(operand.all));
    if (operand.each) x = load_ints(zero_padded(operand.each + first, count, WIDTH, 4, spare));
    if (operand.are_int32) return nearest_floats(half_of_ints(x, 0), half_of_ints(x, 1));
    return admitted(alu.flushes, (floats)x);
}

/* Of one vector at most. */
VECTORISED void multiply_add_at(asim_alu alu, int64_t first, int64_t count, asim_lane_operand a, asim_lane_operand b,
                                asim_lane_operand c, uint32_t *results)
{
    floats x = operand_at(alu, a, first, count), y = operand_at(alu, b, first, count);
    floats z = operand_at(alu, c, first, count);
    floats sum = alu.fuses ? nearest_floats(odd_multiply_add(x, y, z, 0), odd_multiply_add(x, y, z, 1))
                           : admitted(alu.flushes, x * y) + z;
    uint32_t spare[WIDTH];
    store_ints(count == WIDTH ? results + first : spare, (ints)admitted(alu.flushes, sum));
    if (count < WIDTH) memcpy(results + first, spare, (size_t)count * 4);
}

VECTOR_TARGET static void multiply_add(asim_alu alu, int64_t count, asim_lane_operand a, asim_lane_operand b,
                                       asim_lane_operand c, uint32_t *results)
{
    int64_t first = 0;
    for (; first + WIDTH <= count; first += WIDTH) multiply_add_at(alu, first, WIDTH, a, b, c, results);
    if (first < count) multiply_add_at(alu, first, count - first, a, b, c, results);
}

#endif
