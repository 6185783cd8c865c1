/* What the open questions leave of a sum. */
#ifndef ASCEND_SIM_SUMS_H
#define ASCEND_SIM_SUMS_H

#include "ascend_sim.h"

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __GNUC__
#pragma GCC visibility push(default)
#endif

/* BEGIN DECLARATIONS */

/* How well an accumulator's design is known: the `status` of its table in a profile file. */
/* dpi: name design_status */
enum { ASIM_DESIGN_ASSUMED, ASIM_DESIGN_OBSERVED, ASIM_DESIGN_MEASURED };

/* Whether the result of asim_dot_with is settled, or with scales that of asim_dot_mx. No infinity or NaN is called
 * settled. An asim_profile does not say how well its designs are known, so pass the `status` and `least_fraction_bits`
 * of the operands' family. 0 and 0 take nothing for granted. Neither matters for integers or with scales. */
/* dpi: k = length(a); a: config->a_dtype[k]; b: config->b_dtype[k]; a_scale?: ASIM_FLOAT8_E8M0FNU[parts(k, 64), 2];
 * b_scale?: ASIM_FLOAT8_E8M0FNU[parts(k, 64), 2] */
asim_status asim_dot_settled(const asim_profile *profile, const asim_mmad_config *config, int32_t design_status,
                             int32_t least_fraction_bits, int64_t k, const void *a, const void *b, const void *a_scale,
                             const void *b_scale, uint32_t bias, int32_t *is_settled);

/* ---- For the Python package's masks of sums. These are no part of the interface, and check no argument. ---- */

/* Element (i, j) lies i * row_step + j * column_step bytes from `first`. An absent matrix has a NULL there. */
/* dpi: none */
typedef struct {
    void *first;
    int64_t row_step, column_step;
} asim_matrix;

/* The operands' types, and the Floor of datapath/accumulate/intervals.py. */
/* dpi: none */
typedef struct {
    int32_t a_dtype, b_dtype;
    int32_t dropped_bits; /* from a float32 operand that is rounded to HF32, or 0 */
    int32_t ties;         /* of that rounding: ASIM_RINT to even, ASIM_ROUND away from zero, ASIM_TRUNC toward it */
    int32_t bits, terms_per_product, is_coarse, restarts, may_flush_operands, is_rough;
} asim_interval_config;

/* dpi: none */
typedef struct {
    asim_matrix a, b;             /* codes (m, k) and (n, k) */
    asim_matrix a_scale, b_scale; /* float8_e8m0fnu (m, k / 32) and (n, k / 32), or absent */
    asim_matrix bias;             /* float32 (m, n), or absent */
    /* In the outputs, a row's elements follow one another. */
    asim_matrix low, high;        /* float32 (m, n); both NaN where the sum may be anything */
    asim_matrix has_subnormal_operand, leaves_the_range; /* bytes (m, n) */
} asim_interval_tensors;

/* The bounds of float sums under every design that keeps the floor. */
/* dpi: none */
asim_status asim_sum_intervals(int32_t kernel, const asim_interval_config *config, int64_t m, int64_t k, int64_t n,
                               const asim_interval_tensors *tensors);

/* An element is SETTLED, a SUSPECT, or OPEN. The other flags go with OPEN, and say what may have made it so. */
/* dpi: none */
enum {
    ASIM_SCREEN_SETTLED = 0, ASIM_SCREEN_SUSPECT = 1, ASIM_SCREEN_OPEN = 2,
    ASIM_SCREEN_INTERVAL = 4, ASIM_SCREEN_ZERO = 8, ASIM_SCREEN_OVERFLOW = 16
};

/* dpi: none */
typedef struct {
    int32_t sum_dtype, target;
    int32_t rounds_alike;     /* no open question is about a rounding between the sums and the output */
    int32_t overflow_is_open; /* one is about an overflow of float16 */
    int32_t may_fuse, may_not_fuse; /* if either is set, the terms are a chain of multiply-adds: see masks/screen.c */
} asim_screen_config;

/* Screens outputs that are the sum over g of x[g, i, j] * row_factors[i, g] * column_factors[g, j], plus addends[j],
 * where x is anything from the code `low` to the code `high`. Every tensor has a batch axis in front. It
 * fills in `rows` of the bytes `kinds` (batch * m, n) from `first_row`. */
/* dpi: none */
void asim_screen_sums(int32_t kernel, const asim_screen_config *config, int64_t groups, int64_t m, int64_t n,
                      int64_t first_row, int64_t rows, const uint32_t *const *low, const uint32_t *const *high,
                      const double *row_factors, const double *column_factors, const double *addends, void *kinds);

/* END DECLARATIONS */

#ifdef __GNUC__
#pragma GCC visibility pop
#endif

#ifdef __cplusplus
}
#endif

#endif
