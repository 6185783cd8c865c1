/* Mmad on the fast kernels. */
#ifndef ASIM_KERNELS_FAST_MMAD_H
#define ASIM_KERNELS_FAST_MMAD_H

#include "fast_cube.h"

typedef struct {
    const void *a, *b;
    void *c;
    int64_t k, n;
    int bytes;
} asim_matrices;

/* Has the effect of asim_run_cube(cube, product), where the product reads and writes these matrices. */
asim_status asim_run_fast_mmad(const asim_method *method, const asim_matrices *matrices, asim_cube *cube,
                               const asim_product *product);

#endif
