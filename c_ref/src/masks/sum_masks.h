/* For the Python package's masks of sums. These are no part of the interface, and check no argument. */
#ifndef ASIM_MASKS_SUM_MASKS_H
#define ASIM_MASKS_SUM_MASKS_H

#include "ascend_sim.h"

/* BEGIN DECLARATIONS */

/* Element (i, j) lies i * row_step + j * column_step bytes from `first`. An absent matrix has a NULL there. */
typedef struct {
    void *first;
    int64_t row_step, column_step;
} asim_matrix;

/* The operands' types, and the Floor of datapath/accumulate/intervals.py. */
typedef struct {
    int32_t a_dtype, b_dtype;
    int32_t dropped_bits; /* from a float32 operand that is rounded to HF32, or 0 */
    int32_t ties;         /* of that rounding: ASIM_RINT to even, ASIM_ROUND away from zero, ASIM_TRUNC toward it */
    int32_t bits, terms_per_product, is_coarse, restarts, may_flush_operands, is_rough;
} asim_interval_config;

typedef struct {
    asim_matrix a, b;             /* codes (m, k) and (n, k) */
    asim_matrix a_scale, b_scale; /* float8_e8m0fnu (m, k / 32) and (n, k / 32), or absent */
    asim_matrix bias;             /* float32 (m, n), or absent */
    /* In the outputs, a row's elements follow one another. */
    asim_matrix low, high;        /* float32 (m, n); both NaN where the sum may be anything */
    asim_matrix has_subnormal_operand, leaves_the_range; /* bytes (m, n) */
} asim_interval_tensors;

/* The bounds of float sums under every design that keeps the floor. */
asim_status asimpy_sum_intervals(int32_t kernel, const asim_interval_config *config, int64_t m, int64_t k, int64_t n,
                                 const asim_interval_tensors *tensors);

/* An element is SETTLED, a SUSPECT, or OPEN. The other flags go with OPEN, and say what may have made it so. */
enum {
    ASIM_SCREEN_SETTLED = 0, ASIM_SCREEN_SUSPECT = 1, ASIM_SCREEN_OPEN = 2,
    ASIM_SCREEN_INTERVAL = 4, ASIM_SCREEN_ZERO = 8, ASIM_SCREEN_OVERFLOW = 16
};

typedef struct {
    int32_t sum_dtype, target;
    int32_t rounds_alike;     /* no open question is about a rounding between the sums and the output */
    int32_t overflow_is_open; /* one is about an overflow of float16 */
    int32_t may_fuse, may_not_fuse; /* if either is set, the terms are a chain of multiply-adds: see masks/screen.c */
} asim_screen_config;

/* Screens outputs that are the sum over g of x[g, i, j] * row_factors[i, g] * column_factors[g, j], plus addends[j],
 * where x is anything from the code `low` to the code `high`. Every tensor has a batch axis in front. It
 * fills in `rows` of the bytes `kinds` (batch * m, n) from `first_row`. */
void asimpy_screen_sums(int32_t kernel, const asim_screen_config *config, int64_t groups, int64_t m, int64_t n,
                        int64_t first_row, int64_t rows, const uint32_t *const *low, const uint32_t *const *high,
                        const double *row_factors, const double *column_factors, const double *addends, void *kinds);

/* END DECLARATIONS */

#endif
