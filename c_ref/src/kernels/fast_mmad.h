/* Mmad on the fast kernels. */
#ifndef ASIM_KERNELS_FAST_MMAD_H
#define ASIM_KERNELS_FAST_MMAD_H

#include "fast_cube.h"

typedef struct {
    const void *a, *b;
    void *c;
    int64_t k, a_pitch, b_pitch, c_pitch; /* a pitch is the elements from one row to the next */
    int bytes;
} asim_matrices;

/* False if the general code should run the product. */
bool asim_plan_fast_mmad(int32_t kernel, const asim_adder *adder, const asim_product *product, asim_method *method);

/* Has the effect of asim_run_cube(cube, product), where the product reads and writes these matrices. */
asim_status asim_run_fast_mmad(const asim_method *method, const asim_matrices *matrices, asim_cube *cube,
                               const asim_product *product);

#endif
