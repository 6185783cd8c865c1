/* The sums of a matrix product, on the fast kernels where they apply and else on the general code. */
#ifndef ASIM_MATRIX_PRODUCT_H
#define ASIM_MATRIX_PRODUCT_H

#include "../kernels/fast_mmad.h"

static inline bool are_mmad_operands(int32_t a, int32_t b)
{
    if (is_among(a, OCP_FLOATS)) return is_among(b, OCP_FLOATS);
    return a == b && is_among(a, DTYPE(INT4) | DTYPE(INT8) | DTYPE(HIFLOAT8) | WIDE_FLOATS);
}

static inline bool are_mx_operands(int32_t a, int32_t b)
{
    return is_among(a, OCP_FLOATS) ? is_among(b, OCP_FLOATS) : is_among(a, NIBBLE_FLOATS) && is_among(b, NIBBLE_FLOATS);
}

/* A part of the result. */
typedef struct {
    int64_t row, rows, column, columns;
} asim_region;

/* The arguments have been checked, and the region is not empty. `bias` may be NULL, and its pitch 0. */
asim_status asim_multiply_matrices(int32_t kernel, const asim_adder *adder, const asim_matrices *matrices,
                                   asim_region region, const void *bias, int64_t bias_pitch);

#endif
