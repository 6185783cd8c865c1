/* Mmad on the fast kernels. */
#ifndef ASIM_KERNELS_FAST_MMAD_H
#define ASIM_KERNELS_FAST_MMAD_H

#include "fast_cube.h"

/* Keeps a's packed rows from one product to the next. It starts as zeros, and its owner frees arena.memory. */
typedef struct {
    asim_arena arena;
    const void *a; /* the owner makes this NULL when a's codes change */
    int64_t k, rows;
} asim_kept_rows;

typedef struct {
    const void *a, *b;
    void *c;
    int64_t k, a_pitch, b_pitch, c_pitch; /* a pitch is the elements from one row to the next */
    int bytes;
    bool b_is_along_k;    /* stored as (n, k); only if asim_packs_along_k() */
    asim_kept_rows *kept; /* or NULL */
} asim_matrices;

static inline const void *b_at(const asim_matrices *matrices, int64_t k, int64_t column)
{
    int64_t pitch = matrices->b_pitch;
    return input_at(matrices->b, matrices->b_is_along_k ? column * pitch + k : k * pitch + column, matrices->bytes);
}

/* False if the general code should run the product. */
bool asim_plan_fast_mmad(int32_t kernel, const asim_adder *adder, const asim_product *product, asim_method *method);

/* Has the effect of asim_run_cube(cube, product), where the product reads and writes these matrices. */
asim_status asim_run_fast_mmad(const asim_method *method, const asim_matrices *matrices, asim_cube *cube,
                               const asim_product *product);

#endif
